//! The operations that each path writes by hand. The defaults are the portable definitions.

use crate::{Lanes, Mask, Path, WIDTH, first_lane, lanes_of, lowest_lanes};

/// Bytes that may be read. Gathers read whole rows of it where that is quicker than single words.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: *mut u8,
    /// Below 2³¹, as x86 takes signed offsets.
    pub len: u32,
}

/// A value of this type proves that the CPU has its path's features.
pub trait Simd: Copy + 'static {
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
        if mask != crate::ALL {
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

    /// The low and the high words of each lane's product.
    #[inline(always)]
    fn multiply_wide<const SIGNED: bool>(self, a: &Lanes, b: &Lanes) -> [Lanes; 2] {
        let widen = |word: u32| if SIGNED { word as i32 as u64 } else { word.into() };
        [
            Lanes::from_fn(|lane| a[lane].wrapping_mul(b[lane])),
            Lanes::from_fn(|lane| (widen(a[lane]).wrapping_mul(widen(b[lane])) >> 32) as u32),
        ]
    }

    /// As [`Simd::gather`], from a row of 32 words.
    ///
    /// # Safety
    /// `128 + 4 * (N - 1)` bytes at `row` are readable. In the lanes of `mask`, `offsets` are
    /// multiples of 4 below 128.
    #[inline(always)]
    unsafe fn read_row<const N: usize>(
        self,
        row: *mut u8,
        offsets: &Lanes,
        mask: Mask,
    ) -> [Lanes; N] {
        let mut words = [Lanes::splat(0); N];
        // SAFETY: every read lies within the row.
        unsafe {
            if mask & self.mask_where(|lane| offsets[lane] != 0) == 0 {
                for word in 0..N {
                    words[word] = Lanes::splat(row.cast::<u32>().add(word).read_unaligned());
                }
            } else if N == 1 && mask & self.mask_where(|lane| offsets[lane] != 4 * lane as u32) == 0
            {
                words[0] = Lanes(row.cast::<[u32; WIDTH]>().read_unaligned());
            } else {
                words = permuted(self, row, offsets);
            }
        }
        words
    }

    /// Writes the words of `mask` in a row of 32.
    ///
    /// # Safety
    /// Those words are writable.
    #[inline(always)]
    unsafe fn write_row(self, row: *mut u8, mask: Mask, words: &Lanes) {
        // SAFETY: only the words of `mask` are written.
        unsafe {
            if mask == crate::ALL {
                return row.cast::<[u32; WIDTH]>().write_unaligned(words.0);
            }
            for lane in lanes_of(mask) {
                row.cast::<u32>().add(lane).write_unaligned(words[lane]);
            }
        }
    }

    /// Reads `N` consecutive words for each lane of `mask`. Other lanes get arbitrary values.
    ///
    /// # Safety
    /// All of `span` is readable. In the lanes of `mask`, `offsets` are multiples of 4, with
    /// `4 * N` bytes of `span` at each.
    #[inline(always)]
    unsafe fn gather<const N: usize>(self, span: Span, offsets: &Lanes, mask: Mask) -> [Lanes; N] {
        let mut words = [Lanes::splat(0); N];
        for lane in lanes_of(mask) {
            // SAFETY: the caller vouches for this lane's offset.
            let read = unsafe {
                span.start.add(offsets[lane] as usize).cast::<[u32; N]>().read_unaligned()
            };
            for word in 0..N {
                words[word][lane] = read[word];
            }
        }
        words
    }

    /// Writes `N` consecutive words for each lane of `mask`, in the order of [`next_to_store`].
    ///
    /// # Safety
    /// As for [`Simd::gather`], and those bytes are writable.
    #[inline(always)]
    unsafe fn scatter<const N: usize>(
        self,
        span: Span,
        offsets: &Lanes,
        mask: Mask,
        words: [&Lanes; N],
    ) {
        // SAFETY: the same contract.
        unsafe { scatter_singly(span, offsets, mask, words) }
    }
}

/// # Safety
/// As for [`Simd::read_row`].
#[inline(always)]
pub(crate) unsafe fn permuted<const N: usize>(
    simd: impl Simd,
    row: *mut u8,
    offsets: &Lanes,
) -> [Lanes; N] {
    let indices = Lanes::from_fn(|lane| offsets[lane] >> 2);
    let mut words = [Lanes::splat(0); N];
    for word in 0..N {
        // SAFETY: the caller vouches for the row.
        let table = unsafe { row.add(4 * word).cast::<[u32; WIDTH]>().read_unaligned() };
        words[word] = simd.permute(&Lanes(table), &indices);
    }
    words
}

/// # Safety
/// As for [`Simd::scatter`].
#[inline(always)]
pub(crate) unsafe fn scatter_singly<const N: usize>(
    span: Span,
    offsets: &Lanes,
    mask: Mask,
    words: [&Lanes; N],
) {
    let flip = WIDTH / N - 1;
    // With each batch's lanes reversed, the order of `next_to_store` is the plain one.
    let mut reversed = mask.reverse_bits();
    if N > 1 {
        reversed = if N == 2 { reversed.rotate_left(16) } else { reversed.swap_bytes() };
    }
    const { assert!(matches!(N, 1 | 2 | 4)) };
    for lane in lanes_of(reversed) {
        let lane = lane ^ flip;
        let mut value = [0; N];
        for word in 0..N {
            value[word] = words[word][lane];
        }
        // SAFETY: the caller vouches for this lane's offset.
        unsafe { span.start.add(offsets[lane] as usize).cast::<[u32; N]>().write_unaligned(value) };
    }
}

/// The order in which a GPU's lanes store, which decides who wins a place that several write:
/// 32 words at a time, and among those the lowest lane last.
#[inline(always)]
pub fn next_to_store(left: Mask, words: usize) -> usize {
    let together = WIDTH / words;
    let batch = left & lowest_lanes(together as u32) << (first_lane(left) / together * together);
    (batch | 1).ilog2() as usize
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
