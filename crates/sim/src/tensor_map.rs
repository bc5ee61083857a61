//! Tensor maps: what the Tensor Memory Accelerator is told of a tensor, and of the box to copy.
//!
//! Compiled code edits the 128 bytes of a `CUtensorMap` itself (`tensormap.replace`), so each field
//! lies where that code puts it. No instruction edits the fields of im2col, whose places here are
//! lanescope's own.

use crate::FaultKind;

pub(crate) const MAP_BYTES: usize = 128;
const MOST_AXES: usize = 5;
/// A multiprocessor's shared memory.
const MOST_BOX_BYTES: u64 = 228 * 1024;

/// In the order of `CUtensorMapDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F64,
    BF16,
    F32Ftz,
    TF32,
    TF32Ftz,
}

use Element::*;

/// By their numbers in a map, where another bit makes a float a TF32.
const ELEMENT_CODES: [Element; 11] = [U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, BF16];

/// Bits of a map. Some fields have a value for each axis, side by side.
#[derive(Clone, Copy)]
struct Field {
    start: usize,
    bits: usize,
}

const ADDRESS: Field = Field { start: 0, bits: 64 };
const RANK: Field = Field { start: 68, bits: 3 };
const ELEMENT: Field = Field { start: 71, bits: 4 };
const INTERLEAVE: Field = Field { start: 75, bits: 2 };
const SWIZZLE: Field = Field { start: 77, bits: 2 };
const FILL: Field = Field { start: 79, bits: 1 };
const IS_TF32: Field = Field { start: 80, bits: 1 };
/// Blackwell's ways to swizzle.
const WIDE_ATOMS: Field = Field { start: 83, bits: 3 };
const STRIDES: Field = Field { start: 96, bits: 32 };
const STRIDE_TOPS: Field = Field { start: 224, bits: 4 };
const SIZES: Field = Field { start: 256, bits: 32 };
const STEPS: Field = Field { start: 416, bits: 3 };
const BOX: Field = Field { start: 440, bits: 8 };
/// Zero in a tiled map.
const PIXELS: Field = Field { start: 512, bits: 16 };
const LOWER: Field = Field { start: 528, bits: 16 };
const UPPER: Field = Field { start: 576, bits: 16 };

impl Field {
    /// No value crosses from one 16 bytes of the map into the next.
    fn get(self, map: &[u8; MAP_BYTES], nth: usize) -> u64 {
        let start = self.start + nth * self.bits;
        let chunk = u128::from_le_bytes(map.as_chunks().0[start / 128]);
        (chunk >> (start % 128) & ((1 << self.bits) - 1)) as u64
    }

    fn set(self, map: &mut [u8; MAP_BYTES], nth: usize, value: u64) {
        let start = self.start + nth * self.bits;
        let change = u128::from(value ^ self.get(map, nth)) & ((1 << self.bits) - 1);
        let chunk = &mut map.as_chunks_mut().0[start / 128];
        *chunk = (u128::from_le_bytes(*chunk) ^ change << (start % 128)).to_le_bytes();
    }
}

impl Element {
    pub const ALL: [Element; 13] =
        [U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16, F32Ftz, TF32, TF32Ftz];

    pub fn bytes(self) -> u32 {
        match self {
            U8 => 1,
            U16 | F16 | BF16 => 2,
            U32 | S32 | F32 | F32Ftz | TF32 | TF32Ftz => 4,
            U64 | S64 | F64 => 8,
        }
    }

    fn is_float(self) -> bool {
        !matches!(self, U8 | U16 | U32 | S32 | U64 | S64)
    }
}

/// Axis 0 is contiguous. Entries for axes past the rank are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorMap {
    pub address: u64,
    pub element: Element,
    pub rank: usize,
    pub sizes: [u64; MOST_AXES],
    /// In bytes, for the axes from 1 on.
    pub strides: [u64; MOST_AXES - 1],
    pub shape: BoxShape,
    /// Every how many elements one is copied. That of axis 0 has no effect.
    pub steps: [u32; MOST_AXES],
    /// The bytes within which 16-byte chunks are swizzled: 32, 64 or 128, or 16 for none.
    pub swizzle: u32,
    /// What lies outside the tensor reads as NaN rather than as zero.
    pub fills_with_nan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxShape {
    Tiled([u32; MOST_AXES]),
    /// Pixel after pixel of a batch of images, within bounds that are offsets from their corners.
    Im2col {
        channels: u32,
        pixels: u32,
        lower: [i32; 3],
        upper: [i32; 3],
    },
}

/// Where the chunk at a shared address is stored.
#[inline(always)]
pub(crate) fn swizzled(address: u32, span: u32) -> u32 {
    address ^ address >> 3 & (span - 16)
}

impl TensorMap {
    /// `None` if it breaks a limit of the driver's.
    pub fn encode(&self) -> Option<[u8; MAP_BYTES]> {
        if !self.is_valid() {
            return None;
        }
        let mut map = [0; MAP_BYTES];
        let mut set = |field: Field, nth, value: u64| field.set(&mut map, nth, value);
        let stored_as = match self.element {
            TF32 => F32,
            TF32Ftz => F32Ftz,
            other => other,
        };
        set(ADDRESS, 0, self.address);
        set(RANK, 0, self.rank as u64 - 1);
        set(ELEMENT, 0, ELEMENT_CODES.iter().position(|&code| code == stored_as)? as u64);
        set(IS_TF32, 0, (stored_as != self.element).into());
        set(SWIZZLE, 0, (self.swizzle / 16).ilog2().into());
        set(FILL, 0, self.fills_with_nan.into());
        for axis in 0..self.rank {
            set(SIZES, axis, self.sizes[axis] - 1);
            set(STEPS, axis, u64::from(self.steps[axis]) - 1);
        }
        for (axis, stride) in self.strides[..self.rank - 1].iter().enumerate() {
            set(STRIDES, axis, stride >> 4);
            set(STRIDE_TOPS, axis, stride >> 36);
        }
        match self.shape {
            BoxShape::Tiled(sizes) => {
                (0..self.rank).for_each(|axis| set(BOX, axis, u64::from(sizes[axis]) - 1));
            }
            BoxShape::Im2col { channels, pixels, lower, upper } => {
                set(BOX, 0, u64::from(channels) - 1);
                set(PIXELS, 0, pixels.into());
                for axis in 0..self.rank - 2 {
                    set(LOWER, axis, lower[axis] as u64);
                    set(UPPER, axis, upper[axis] as u64);
                }
            }
        }
        Some(map)
    }

    /// Gives an encoded map another tensor of the same shape. False if that is misaligned.
    #[must_use]
    pub fn replace_address(map: &mut [u8; MAP_BYTES], address: u64) -> bool {
        address.is_multiple_of(16).then(|| ADDRESS.set(map, 0, address)).is_some()
    }

    pub(crate) fn decode(map: &[u8; MAP_BYTES]) -> Result<TensorMap, FaultKind> {
        use std::array::from_fn;
        let get = |field: Field, nth| field.get(map, nth);
        if get(INTERLEAVE, 0) != 0 {
            return Err(FaultKind::Unsupported("an interleaved tensor map".into()));
        }
        let element = match (ELEMENT_CODES.get(get(ELEMENT, 0) as usize), get(IS_TF32, 0)) {
            (Some(F32), 1) => TF32,
            (Some(F32Ftz), 1) => TF32Ftz,
            (Some(&element), _) if get(WIDE_ATOMS, 0) == 0 => element,
            _ => {
                return Err(FaultKind::Unsupported("a tensor map with Blackwell's formats".into()));
            }
        };
        let sizes = from_fn(|axis| get(BOX, axis) as u32 + 1);
        let corners = |field| from_fn(|axis| (get(field, axis) as i16).into());
        let map = TensorMap {
            address: get(ADDRESS, 0),
            element,
            rank: get(RANK, 0) as usize + 1,
            sizes: from_fn(|axis| get(SIZES, axis) + 1),
            strides: from_fn(|axis| get(STRIDE_TOPS, axis) << 36 | get(STRIDES, axis) << 4),
            shape: match get(PIXELS, 0) as u32 {
                0 => BoxShape::Tiled(sizes),
                pixels => {
                    let (lower, upper) = (corners(LOWER), corners(UPPER));
                    BoxShape::Im2col { channels: sizes[0], pixels, lower, upper }
                }
            },
            steps: from_fn(|axis| get(STEPS, axis) as u32 + 1),
            swizzle: 16 << get(SWIZZLE, 0),
            fills_with_nan: get(FILL, 0) == 1,
        };
        let invalid = FaultKind::IllegalInstruction("a tensor copy was given no valid tensor map");
        map.is_valid().then_some(map).ok_or(invalid)
    }

    fn is_valid(&self) -> bool {
        let rank = self.rank;
        let has_valid_box = || match self.shape {
            BoxShape::Tiled(sizes) => sizes[..rank].iter().all(|size| (1..=256).contains(size)),
            BoxShape::Im2col { channels, pixels, lower, upper } => {
                let fits = |axis: usize| {
                    let limit = 1 << (self.offset_bits() - 1);
                    [lower[axis], upper[axis]].iter().all(|corner| (-limit..limit).contains(corner))
                        && !self.bounds(axis + 1).is_empty()
                };
                rank >= 3
                    && (1..=256).contains(&channels)
                    && (1..=1024).contains(&pixels)
                    && (0..rank - 2).all(fits)
            }
        };
        (1..=MOST_AXES).contains(&rank)
            && self.address.is_multiple_of(16)
            && self.sizes[..rank].iter().all(|size| (1..=1 << 32).contains(size))
            && self.strides[..rank - 1].iter().all(|&stride| stride % 16 == 0 && stride < 1 << 40)
            && self.steps[..rank].iter().all(|step| (1..=8).contains(step))
            && (self.element.is_float() || !self.fills_with_nan)
            && has_valid_box()
            && self.row_bytes().is_multiple_of(16)
            && (self.swizzle == 16
                || matches!(self.swizzle, 32 | 64 | 128) && self.row_bytes() <= self.swizzle)
            && self.row_count() * u64::from(self.row_bytes()) <= MOST_BOX_BYTES
    }

    /// A row is the part of the box along axis 0.
    pub(crate) fn row_bytes(&self) -> u32 {
        let (BoxShape::Tiled([elements, ..]) | BoxShape::Im2col { channels: elements, .. }) =
            self.shape;
        elements * self.element.bytes()
    }

    /// From one row to the next in shared memory.
    pub(crate) fn pitch(&self) -> u32 {
        self.row_bytes().max(self.swizzle)
    }

    pub(crate) fn row_count(&self) -> u64 {
        match self.shape {
            BoxShape::Tiled(sizes) => (1..self.rank)
                .map(|axis| u64::from(sizes[axis].div_ceil(self.steps[axis])))
                .product(),
            BoxShape::Im2col { pixels, .. } => pixels.into(),
        }
    }

    /// The corners and offsets of an im2col map share 16 bits among its spatial axes.
    fn offset_bits(&self) -> usize {
        16 / (self.rank - 2)
    }

    /// Where an im2col map's pixels lie along a spatial axis.
    fn bounds(&self, axis: usize) -> std::ops::Range<i64> {
        match self.shape {
            BoxShape::Im2col { lower, upper, .. } if axis + 1 < self.rank => {
                lower[axis - 1].into()..self.sizes[axis] as i64 + i64::from(upper[axis - 1])
            }
            _ => i64::MIN..i64::MAX,
        }
    }

    /// Whether a box may start here. Only an im2col map has bounds for that.
    pub(crate) fn may_start_at(&self, start: [i32; MOST_AXES]) -> bool {
        (1..self.rank).all(|axis| self.bounds(axis).contains(&start[axis].into()))
    }

    /// For each row of the box, the address of the tensor's row that it is part of, if it lies in
    /// one. `offsets` are those of an im2col copy.
    pub(crate) fn rows(
        &self,
        start: [i32; MOST_AXES],
        offsets: u16,
    ) -> impl Iterator<Item = Option<u64>> {
        let mut at = start.map(i64::from);
        let (mut ranges, mut shifts) = ([const { 0..0 }; MOST_AXES], [0; MOST_AXES]);
        for axis in 1..self.rank {
            ranges[axis] = match self.shape {
                BoxShape::Tiled(sizes) => at[axis]..at[axis] + i64::from(sizes[axis]),
                BoxShape::Im2col { .. } => self.bounds(axis),
            };
            if matches!(self.shape, BoxShape::Im2col { .. }) && axis + 1 < self.rank {
                let bits = self.offset_bits();
                shifts[axis] = i64::from(offsets) >> (bits * (axis - 1)) & ((1 << bits) - 1);
            }
        }
        (0..self.row_count()).map(move |_| {
            let address = (1..self.rank).try_fold(self.address, |address, axis| {
                let index = u64::try_from(at[axis] + shifts[axis]).ok()?;
                let offset = index.wrapping_mul(self.strides[axis - 1]);
                (index < self.sizes[axis]).then_some(address.wrapping_add(offset))
            });
            // As an odometer counts.
            for axis in 1..self.rank {
                at[axis] += i64::from(self.steps[axis]);
                if at[axis] < ranges[axis].end {
                    break;
                }
                at[axis] = ranges[axis].start;
            }
            address
        })
    }
}
