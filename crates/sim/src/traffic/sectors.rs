//! Global and local memory, which are reached in aligned sectors of 32 bytes.

use lanes::{Lanes, Mask, Simd, first_lane, lanes_of};

use super::counts::{Traffic, distinct, groups_on, ideal, in_units};

pub(super) const SECTOR_BYTES: u32 = 32;
/// Local memory keeps each word of all lanes together, so this many share a sector.
const LANES_IN_SECTOR: u32 = SECTOR_BYTES / 4;

impl Traffic {
    /// A load, store or atomic in global memory: each sector that any lane names, once.
    #[inline(always)]
    pub fn global(simd: impl Simd, addresses: &Lanes<u64>, on: Mask, bytes: u32) -> Traffic {
        let [low, high] = simd.split(addresses);
        let page = high[first_lane(on)];
        if on & simd.mask_where(|lane| high[lane] != page) == 0 {
            return Traffic::nearby(simd, &low, on, bytes);
        }
        Traffic::of_sectors(far_sectors(addresses, on), on, bytes)
    }

    /// A load or store at `offsets` in each lane's own local memory.
    #[inline(always)]
    pub fn local(simd: impl Simd, offsets: &Lanes, on: Mask, bytes: u32) -> Traffic {
        let sectors = Lanes::from_fn(|lane| offsets[lane] & !3 | (lane as u32 / LANES_IN_SECTOR));
        Traffic::of_local_words(distinct(simd, &sectors, on).0.count_ones(), bytes)
    }

    /// As [`Traffic::global`], from a place at the start of a sector and less than 4 GiB away.
    #[inline(always)]
    pub(crate) fn nearby(simd: impl Simd, offsets: &Lanes, on: Mask, bytes: u32) -> Traffic {
        let sectors = Lanes::from_fn(|lane| in_units(offsets[lane], SECTOR_BYTES));
        Traffic::of_sectors(distinct(simd, &sectors, on).0.count_ones(), on, bytes)
    }

    /// As [`Traffic::global`], where lane 0 would be at `origin` and each follows the one before.
    #[inline(always)]
    pub(crate) fn linear(origin: u32, on: Mask, bytes: u32) -> Traffic {
        // A bit for each lane, in fields of one sector. Adding carries into the top of each field
        // that has a bit set below it.
        const TOPS: [u64; 5] = [
            0x8000_0000_8000_0000,
            0x8000_8000_8000_8000,
            0x8080_8080_8080_8080,
            0x8888_8888_8888_8888,
            0xaaaa_aaaa_aaaa_aaaa,
        ];
        let tops = TOPS[bytes.ilog2() as usize];
        let lanes = u64::from(on) << ((origin % SECTOR_BYTES) >> bytes.ilog2());
        Traffic::of_sectors(((((lanes & !tops) + !tops) | lanes) & tops).count_ones(), on, bytes)
    }

    /// As [`Traffic::local`], where all lanes have one offset.
    #[inline(always)]
    pub(crate) fn on_stack(on: Mask, bytes: u32) -> Traffic {
        Traffic::of_local_words(groups_on(on, LANES_IN_SECTOR), bytes)
    }

    #[inline(always)]
    pub(crate) fn of_sectors(sectors: u32, on: Mask, bytes: u32) -> Traffic {
        let ideal_sectors = ideal(sectors, on, bytes, SECTOR_BYTES).into();
        Traffic { sectors: sectors.into(), ideal_sectors, ..Traffic::default() }
    }

    #[inline(always)]
    fn of_local_words(sectors_a_word: u32, bytes: u32) -> Traffic {
        Traffic { local_sectors: (sectors_a_word * bytes.div_ceil(4)).into(), ..Traffic::default() }
    }
}

#[inline(never)]
fn far_sectors(addresses: &Lanes<u64>, on: Mask) -> u32 {
    let sector = |lane: usize| addresses[lane] / u64::from(SECTOR_BYTES);
    let is_new = |&lane: &usize| {
        lanes_of(on & !(Mask::MAX << lane)).all(|lower| sector(lower) != sector(lane))
    };
    lanes_of(on).filter(is_new).count() as u32
}

#[cfg(test)]
mod tests {
    use lanes::Portable;

    use super::*;

    #[test]
    fn the_closed_form_for_linear_lanes_is_the_general_rule() {
        let masks =
            (1..300u32).map(|seed| seed.wrapping_mul(0x9e37_79b9) & seed.pow(3).reverse_bits());
        for on in masks.chain([1, 1 << 31, !0]) {
            for bytes in [1, 2, 4, 8, 16] {
                for origin in (0..64).step_by(bytes as usize) {
                    let offsets = Lanes::from_fn(|lane| origin + bytes * lane as u32);
                    let expected = Traffic::nearby(Portable, &offsets, on, bytes);
                    assert_eq!(Traffic::linear(origin, on, bytes), expected);
                }
            }
        }
    }
}
