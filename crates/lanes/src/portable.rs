//! The path for any CPU.

use crate::{Quads, Simd};

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Quads for Portable {}

impl Simd for Portable {
    const PATH: crate::Path = crate::Path::PORTABLE;
}
