//! The operations that each path writes by hand. The defaults are the portable definitions.

use crate::by_lane::{Quads, gather_by_lane, gather_parts_by_lane, scatter_by_lane};
use crate::{ALL, Lanes, Mask, Path, WIDTH, lanes_of, racy};

/// A value of this type proves that the CPU has its path's features.
///
/// Its accesses of memory may race with those of other threads, as [`racy`] explains.
pub trait Simd: Quads + 'static {
    const PATH: Path;

    /// `chosen` in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    fn select(self, mask: Mask, chosen: &Lanes, other: &Lanes) -> Lanes {
        let on = self.expand(mask);
        Lanes::from_fn(|lane| chosen[lane] & on[lane] | other[lane] & !on[lane])
    }

    /// Gives the lanes outside `mask` what is `stored`, so that `value` can be stored there whole.
    #[inline(always)]
    fn merge(self, mask: Mask, value: &mut Lanes, stored: &Lanes) {
        if mask != ALL {
            *value = self.select(mask, value, stored);
        }
    }

    /// Changes only the lanes of `mask`.
    #[inline(always)]
    fn store(self, mask: Mask, value: &Lanes, into: &mut Lanes) {
        let mut value = *value;
        self.merge(mask, &mut value, into);
        *into = value;
    }

    /// All ones in the lanes of `mask`, and zero in the rest.
    #[inline(always)]
    fn expand(self, mask: Mask) -> Lanes {
        Lanes::from_fn(|lane| if mask & LANE_BITS[lane] != 0 { !0 } else { 0 })
    }

    /// The lanes whose highest bit is set.
    #[inline(always)]
    fn signs(self, values: &Lanes) -> Mask {
        let mut mask = 0;
        for lane in 0..WIDTH {
            mask |= (values[lane] as i32 >> 31) as u32 & LANE_BITS[lane];
        }
        mask
    }

    /// The lanes for which `holds`.
    #[inline(always)]
    fn mask_where(self, mut holds: impl FnMut(usize) -> bool) -> Mask {
        self.signs(&Lanes::from_fn(
            #[inline(always)]
            |lane| if holds(lane) { !0 } else { 0 },
        ))
    }

    /// Whether it `holds` in every lane of `mask`.
    #[inline(always)]
    fn all(self, mask: Mask, holds: impl FnMut(usize) -> bool) -> bool {
        mask & !self.mask_where(holds) == 0
    }

    /// Whether any lane's bits are those of a NaN.
    #[inline(always)]
    fn any_nan(self, reals: &Lanes) -> bool {
        let mut found = false;
        for lane in 0..WIDTH {
            found |= f32::from_bits(reals[lane]).is_nan();
        }
        found
    }

    /// `table[index % 32]` in each lane.
    #[inline(always)]
    fn permute(self, table: &Lanes, indices: &Lanes) -> Lanes {
        Lanes::from_fn(|lane| table[indices[lane] as usize % WIDTH])
    }

    /// Four lanes from each.
    #[inline(always)]
    fn concatenate(self, quads: [[u32; 4]; WIDTH / 4]) -> Lanes {
        Lanes::from_fn(|lane| quads[lane / 4][lane % 4])
    }

    /// How many lanes of `mask` have each value of `bin % 32`.
    #[inline(always)]
    fn histogram(self, bins: &Lanes, mask: Mask) -> [u8; WIDTH] {
        let mut counts = [0; WIDTH];
        for lane in lanes_of(mask) {
            counts[bins[lane] as usize % WIDTH] += 1;
        }
        counts
    }

    /// The lanes whose key a lower lane has too.
    #[inline(always)]
    fn repeats(self, keys: &Lanes) -> Mask {
        // A hash set with linear probing. A bucket holds one more than its lane, or 0.
        let (mut buckets, mut repeated) = ([0u8; 256], 0);
        for lane in 0..WIDTH {
            let mut bucket = (keys[lane].wrapping_mul(0x9e37_79b9) >> 24) as usize;
            while buckets[bucket] != 0 && keys[usize::from(buckets[bucket] - 1)] != keys[lane] {
                bucket = (bucket + 1) % buckets.len();
            }
            repeated |= Mask::from(buckets[bucket] != 0) << lane;
            buckets[bucket] = lane as u8 + 1;
        }
        repeated
    }

    /// Each lane's two words as one number.
    #[inline(always)]
    fn join(self, low: &Lanes, high: &Lanes) -> Lanes<u64> {
        Lanes::from_fn(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
    }

    /// Undoes [`Simd::join`].
    #[inline(always)]
    fn split(self, pairs: &Lanes<u64>) -> [Lanes; 2] {
        [
            Lanes::from_fn(|lane| pairs[lane] as u32),
            Lanes::from_fn(|lane| (pairs[lane] >> 32) as u32),
        ]
    }

    /// As [`Simd::join`], with the lanes in whatever order is quickest: enough for arithmetic.
    #[inline(always)]
    fn join_unordered(self, low: &Lanes, high: &Lanes) -> Lanes<u64> {
        self.join(low, high)
    }

    /// Undoes [`Simd::join_unordered`].
    #[inline(always)]
    fn split_unordered(self, pairs: &Lanes<u64>) -> [Lanes; 2] {
        self.split(pairs)
    }

    /// The low and the high words of each lane's product.
    #[inline(always)]
    fn multiply_wide<const SIGNED: bool>(self, a: &Lanes, b: &Lanes) -> [Lanes; 2] {
        let widen = |word: u32| if SIGNED { word as i32 as u64 } else { word.into() };
        [
            Lanes::from_fn(|lane| a[lane].wrapping_mul(b[lane])),
            Lanes::from_fn(|lane| (widen(a[lane]).wrapping_mul(widen(b[lane])) >> 32) as u32),
        ]
    }

    /// Reads the words of `mask` in a row of 32. The other lanes get zero.
    ///
    /// # Safety
    /// Those words are readable.
    #[inline(always)]
    unsafe fn load_row(self, row: *const u8, mask: Mask) -> Lanes {
        let mut words = Lanes::splat(0);
        // SAFETY: only the words of `mask` are read.
        unsafe {
            if mask == ALL {
                for quad in 0..WIDTH / 4 {
                    words.0.as_chunks_mut().0[quad] = self.load_quad(row.add(16 * quad));
                }
            } else {
                for lane in lanes_of(mask) {
                    words[lane] = racy::load(row.add(4 * lane), 4) as u32;
                }
            }
        }
        words
    }

    /// Writes the words of `mask` in a row of 32.
    ///
    /// # Safety
    /// Those words are writable.
    #[inline(always)]
    unsafe fn store_row(self, row: *mut u8, mask: Mask, words: &Lanes) {
        // SAFETY: only the words of `mask` are written.
        unsafe {
            if mask == ALL {
                for quad in 0..WIDTH / 4 {
                    self.store_quad(row.add(16 * quad), words.0.as_chunks().0[quad]);
                }
            } else {
                for lane in lanes_of(mask) {
                    racy::store(row.add(4 * lane), 4, words[lane].into());
                }
            }
        }
    }

    /// Reads `N` consecutive words for each lane of `mask`. Other lanes get arbitrary values.
    ///
    /// # Safety
    /// In the lanes of `mask`, `offsets` are multiples of 4 with `4 * N` readable bytes at each.
    /// They are below 2³¹, as x86 takes them with a sign.
    #[inline(always)]
    unsafe fn gather<const N: usize>(
        self,
        start: *const u8,
        offsets: &Lanes,
        mask: Mask,
    ) -> [Lanes; N] {
        // SAFETY: the same contract.
        unsafe { gather_by_lane(self, start, offsets, mask) }
    }

    /// As [`Simd::gather`], for 1 or 2 `bytes` with zeros above them.
    ///
    /// # Safety
    /// In the lanes of `mask`, that many bytes are readable at each offset.
    #[inline(always)]
    unsafe fn gather_parts(
        self,
        start: *const u8,
        bytes: u32,
        offsets: &Lanes,
        mask: Mask,
    ) -> Lanes {
        // SAFETY: the same contract.
        unsafe { gather_parts_by_lane(start, bytes, offsets, mask) }
    }

    /// Writes `N` consecutive words for each lane of `mask`, in the order of
    /// [`crate::next_to_store`].
    ///
    /// # Safety
    /// As for [`Simd::gather`], and those bytes are writable.
    #[inline(always)]
    unsafe fn scatter<const N: usize>(
        self,
        start: *mut u8,
        offsets: &Lanes,
        mask: Mask,
        words: [&Lanes; N],
    ) {
        // SAFETY: the same contract.
        unsafe { scatter_by_lane(self, start, offsets, mask, words) }
    }
}

const LANE_BITS: [u32; WIDTH] = {
    let mut bits = [0; WIDTH];
    let mut lane = 0;
    while lane < WIDTH {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};
