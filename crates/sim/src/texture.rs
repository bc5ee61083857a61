//! What the host says of a texture or surface object.

use std::collections::BTreeMap;
use std::sync::Arc;

/// By the value that a kernel is given for the object.
pub type Textures = Arc<BTreeMap<u32, Texture>>;

/// A surface uses only `levels[0]` and `channels`.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    /// At least one, largest first.
    pub levels: Vec<Level>,
    pub channels: Channels,
    /// Integers are read as floats from 0 or -1 to 1.
    pub read_normalized: bool,
    pub srgb: bool,
    /// Coordinates run from 0 to 1, rather than to the size.
    pub normalized_coordinates: bool,
    pub address_modes: [AddressMode; 3],
    /// For a texture that is read as integers, the bits of integers.
    pub border: [f32; 4],
    pub linear: bool,
    pub mipmap: Mipmap,
}

/// Texels in device memory, row after row and slice after slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub address: u64,
    /// Each is at least 1. The third is the depth, or the number of layers times their faces.
    pub size: [u32; 3],
    pub row_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channels {
    /// 1, 2 or 4.
    pub count: u32,
    /// 8, 16 or 32.
    pub bits: u32,
    pub number: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mipmap {
    pub linear: bool,
    pub bias: f32,
    pub least_level: f32,
    pub greatest_level: f32,
}

impl Channels {
    pub fn bytes(self) -> u32 {
        self.count * self.bits / 8
    }
}

impl Level {
    /// `x` is in bytes.
    pub(crate) fn address_of(&self, [x, y, z]: [u64; 3]) -> u64 {
        self.address + (z * u64::from(self.size[1]) + y) * self.row_bytes + x
    }
}
