//! CUDA arrays: the memory behind textures and surfaces. Their elements lie row by row, unpadded.

use super::transfer::Region;
use crate::error::{Result, require};
use crate::handle::Handle;

// `cudaChannelFormatKind`
pub const SIGNED: u32 = 0;
pub const UNSIGNED: u32 = 1;
pub const FLOAT: u32 = 2;
pub const NO_KIND: u32 = 3;

/// `cudaExtent`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

/// `cudaChannelFormatDesc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Format {
    pub bits: [u32; 4],
    pub kind: u32,
}

#[derive(Clone, Copy)]
pub struct Array {
    pub context: Handle,
    pub address: u64,
    pub format: Format,
    /// In elements, with 0 for a dimension that it lacks.
    pub extent: Extent,
    pub flags: u32,
}

impl Format {
    pub fn channels(self) -> u32 {
        self.bits.iter().filter(|&&bits| bits > 0).count() as u32
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.channels() * self.bits[0] / 8)
    }

    pub fn with(kind: u32, bits: u32, channels: u32) -> Format {
        Format { bits: [0, 1, 2, 3].map(|channel| if channel < channels { bits } else { 0 }), kind }
    }

    /// One, two or four channels, all of one size that its kind has.
    pub(crate) fn is_valid(self) -> bool {
        let is_even = self.bits == Format::with(self.kind, self.bits[0], self.channels()).bits;
        let is_number =
            matches!((self.kind, self.bits[0]), (SIGNED | UNSIGNED, 8) | (..=FLOAT, 16 | 32));
        is_even && is_number && self.channels() != 3
    }
}

impl Array {
    /// Elements in a row, rows, and slices, layers or faces.
    pub fn size(&self) -> [u64; 3] {
        self.extent.0.map(|side| side.max(1))
    }

    /// One side of a copy. Both arguments count bytes along a row.
    pub fn region(&self, position: [u64; 3], extent: [u64; 3]) -> Result<Region> {
        let [width, rows, slices] = self.size();
        let size = [width * self.format.bytes(), rows, slices];
        require((0..3).all(|axis| position[axis].saturating_add(extent[axis]) <= size[axis]))?;
        Ok(Region { address: self.address, pitch: size[0], rows, on_device: true }.at(position))
    }
}
