//! The counts themselves, and the arithmetic that the rules share.

use std::ops::{Add, AddAssign};

use lanes::{Lanes, Mask, Simd, first_lane};
use sass::Opcode;

use crate::Space;

/// The counts of one issue, or a sum of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The 32-byte sectors of global memory that were asked for.
    pub sectors: u64,
    pub ideal_sectors: u64,
    /// Passes over the banks of shared memory.
    pub wavefronts: u64,
    pub ideal_wavefronts: u64,
    pub local_sectors: u64,
}

impl Traffic {
    /// The spaces in which an opcode's traffic is counted.
    pub fn spaces(opcode: Opcode) -> &'static [Space] {
        use Opcode::*;
        match opcode {
            LDG | STG | ATOMG | REDG => &[Space::Global],
            LDS | STS | ATOMS | LDSM | STSM => &[Space::Shared],
            HGMMA | QGMMA | IGMMA | BGMMA => &[Space::Shared],
            LDL | STL => &[Space::Local],
            LDGSTS => &[Space::Global, Space::Shared],
            LD | ST | ATOM | RED => &[Space::Global, Space::Shared, Space::Local],
            _ => &[],
        }
    }
}

impl Add for Traffic {
    type Output = Traffic;

    #[inline(always)]
    fn add(self, other: Traffic) -> Traffic {
        Traffic {
            sectors: self.sectors + other.sectors,
            ideal_sectors: self.ideal_sectors + other.ideal_sectors,
            wavefronts: self.wavefronts + other.wavefronts,
            ideal_wavefronts: self.ideal_wavefronts + other.ideal_wavefronts,
            local_sectors: self.local_sectors + other.local_sectors,
        }
    }
}

impl AddAssign for Traffic {
    #[inline(always)]
    fn add_assign(&mut self, other: Traffic) {
        *self = *self + other;
    }
}

/// One lane for each distinct key among the lanes that are `on`, and the keys by which to read it.
#[inline(always)]
pub(super) fn distinct(simd: impl Simd, keys: &Lanes, on: Mask) -> (Mask, Lanes) {
    // Lanes that are off borrow a key, and so add none.
    let keys = simd.select(on, keys, &Lanes::splat(keys[first_lane(on)]));
    (if on == 0 { 0 } else { !simd.repeats(&keys) }, keys)
}

/// Divides with the sign, so that places just before the origin stay near those after it. Keys that
/// lie close together are quicker to compare.
#[inline(always)]
pub(super) fn in_units(offset: u32, bytes: u32) -> u32 {
    (offset as i32 >> bytes.ilog2()) as u32
}

/// How many pieces of `size` bytes the lanes' data would fill, but no more than were `taken`.
#[inline(always)]
pub(super) fn ideal(taken: u32, on: Mask, bytes: u32, size: u32) -> u32 {
    taken.min((on.count_ones() * bytes).div_ceil(size))
}

/// How many groups of `size` consecutive lanes have one that is on.
#[inline(always)]
pub(super) fn groups_on(on: Mask, size: u32) -> u32 {
    let group = lanes::lowest_lanes(size);
    let mut groups = 0;
    for first in 0..32 / size {
        groups += u32::from(on >> (first * size) & group != 0);
    }
    groups
}
