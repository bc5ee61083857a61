//! The path for any CPU.

use crate::Simd;

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Simd for Portable {
    const PATH: crate::Path = crate::Path::PORTABLE;
}
