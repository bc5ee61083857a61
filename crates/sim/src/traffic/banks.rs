//! Shared memory: 32 banks, each of which gives one word in a wavefront.
//!
//! Lanes go in groups that move 128 bytes: the whole warp, its halves at 8 bytes a lane, or its
//! quarters at 16. Call a lane's bytes, or the word around them, its *cell*, and the banks that
//! hold a cell its *column*. A group takes as many wavefronts as its fullest column has cells. A
//! wide load may serve two groups in one wavefront, as [`may_merge`] says.

use lanes::{Lanes, Mask, Simd, WIDTH, first_lane, lanes_of, lowest_lanes};

use super::counts::{Traffic, distinct, groups_on, ideal, in_units};

pub(super) const ROW_BYTES: u32 = 128;

/// How an instruction treats lanes that name one cell of shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Banking {
    /// They share it, and groups may merge.
    Load,
    /// They share it. So it is for matrices' rows, and for the atomic that counts lanes.
    Store,
    /// They take turns.
    Atomic,
    /// They take turns, and each turn is two wavefronts.
    CompareAndSwap,
    /// As that, but each group has one turn, and the code loops for the lanes that missed it.
    Spin,
    /// An atomic on floats, which shared memory lacks and which takes no wavefront.
    Absent,
}

impl Traffic {
    /// An access at `offsets` in shared memory.
    #[inline(always)]
    pub fn shared(
        simd: impl Simd,
        offsets: &Lanes,
        on: Mask,
        bytes: u32,
        banking: Banking,
    ) -> Traffic {
        let taken = match bytes {
            _ if banking == Banking::Absent => 0,
            _ if banking == Banking::Spin => groups_on(on, ROW_BYTES / bytes.max(4)),
            ..=4 => wavefronts::<32>(simd, offsets, on, banking),
            8 => wavefronts::<16>(simd, offsets, on, banking),
            _ => wavefronts::<8>(simd, offsets, on, banking),
        };
        let traffic = Traffic::of_wavefronts(taken, on, bytes);
        let compares = matches!(banking, Banking::CompareAndSwap | Banking::Spin);
        if compares { traffic + traffic } else { traffic }
    }

    #[inline(always)]
    pub(crate) fn of_wavefronts(wavefronts: u32, on: Mask, bytes: u32) -> Traffic {
        let ideal_wavefronts = ideal(wavefronts, on, bytes, ROW_BYTES).into();
        Traffic { wavefronts: wavefronts.into(), ideal_wavefronts, ..Traffic::default() }
    }
}

/// A wavefront brings at most 256 bytes to the lanes.
#[inline(always)]
fn broadcasts(on: Mask, bytes: u32) -> u32 {
    (on.count_ones() * bytes).div_ceil(2 * ROW_BYTES)
}

/// For groups of `SIZE` lanes, which have that many columns.
#[inline(always)]
fn wavefronts<const SIZE: usize>(
    simd: impl Simd,
    offsets: &Lanes,
    on: Mask,
    banking: Banking,
) -> u32 {
    let bytes = ROW_BYTES / SIZE as u32;
    // A cell, above two bits for the group.
    let keys = Lanes::from_fn(|lane| in_units(offsets[lane], bytes) << 2 | (lane / SIZE) as u32);
    let shares = matches!(banking, Banking::Load | Banking::Store);
    let (served, keys) = if shares { distinct(simd, &keys, on) } else { (on, keys) };
    let columns =
        Lanes::from_fn(|lane| keys[lane] % 4 * SIZE as u32 + keys[lane] / 4 % SIZE as u32);
    let cells = simd.histogram(&columns, served);
    let mut depths = [0u8; 4];
    for group in 0..WIDTH / SIZE {
        for column in 0..SIZE {
            depths[group] = depths[group].max(cells[group * SIZE + column]);
        }
    }
    let mut taken = depths.iter().map(|&depth| u32::from(depth)).sum();
    if banking != Banking::Load || SIZE == WIDTH {
        return taken;
    }
    let first = offsets[first_lane(on)];
    if on & simd.mask_where(|lane| offsets[lane] != first) == 0 {
        return broadcasts(on, bytes);
    }
    let merges = may_merge(simd, offsets, on, SIZE as u32);
    for pair in 0..WIDTH / SIZE / 2 {
        if merges[pair] && depths[2 * pair] == 1 && depths[2 * pair + 1] == 1 {
            let lanes = on & lowest_lanes(2 * SIZE as u32) << (16 * pair);
            taken -= u32::from(has_no_conflict::<SIZE>(offsets, lanes));
        }
    }
    taken
}

#[inline(always)]
fn has_no_conflict<const SIZE: usize>(offsets: &Lanes, lanes: Mask) -> bool {
    let column = |lane: usize| (offsets[lane] % ROW_BYTES) as usize * SIZE / ROW_BYTES as usize;
    let mut served = [0; SIZE];
    lanes_of(lanes).for_each(|lane| served[column(lane)] = offsets[lane]);
    lanes_of(lanes).all(|lane| served[column(lane)] == offsets[lane])
}

/// Whether the first two groups of `size` lanes, and the next two, share a wavefront if they have
/// no conflict. They do if each lane reads what its partner does, or has none that is on, where
/// partners are either all 1 lane apart or all 2.
///
/// For the first two of four groups, Nsight Compute asks whether lane 31 is on where it means the
/// partner. That is followed here, so that its counts and these are equal.
#[inline(always)]
fn may_merge(simd: impl Simd, offsets: &Lanes, on: Mask, size: u32) -> [bool; 2] {
    let agreeing = [
        simd.mask_where(|lane| offsets[lane] == offsets[lane ^ 1]),
        simd.mask_where(|lane| offsets[lane] == offsets[lane ^ 2]),
    ];
    let partnered = [
        on >> 1 & 0x5555_5555 | (on & 0x5555_5555) << 1,
        on >> 2 & 0x3333_3333 | (on & 0x3333_3333) << 2,
    ];
    let either = |lanes: Mask, odd: [Mask; 2]| (lanes & odd[0] == 0) | (lanes & odd[1] == 0);
    let differing = [partnered[0] & !agreeing[0], partnered[1] & !agreeing[1]];
    if size == 16 {
        return [either(on, differing), false];
    }
    let unmatched = [!(partnered[0] & agreeing[0]), !(partnered[1] & agreeing[1])];
    [(on >> 31 == 0) | either(on & 0xffff, unmatched), either(on & !0xffff, differing)]
}
