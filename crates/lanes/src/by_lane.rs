//! Memory accesses one lane at a time, for what no vector instruction does.

use crate::{Lanes, Mask, WIDTH, first_lane, lanes_of, lowest_lanes, racy};

/// A path's 16-byte accesses, which keep one lane's four words together.
pub trait Quads: Copy {
    /// # Safety
    /// 16 bytes are readable.
    #[inline(always)]
    unsafe fn load_quad(self, at: *const u8) -> [u32; 4] {
        // SAFETY: the same contract.
        unsafe { racy::load_quad(at) }
    }

    /// # Safety
    /// 16 bytes are writable.
    #[inline(always)]
    unsafe fn store_quad(self, at: *mut u8, words: [u32; 4]) {
        // SAFETY: the same contract.
        unsafe { racy::store_quad(at, words) }
    }
}

/// Reads one lane's `N` words.
///
/// # Safety
/// They are readable.
#[inline(always)]
pub unsafe fn load_lane<const N: usize>(simd: impl Quads, at: *const u8) -> [u32; N] {
    const { assert!(matches!(N, 1 | 2 | 4)) };
    // SAFETY: the caller vouches for the words.
    let read = unsafe {
        if N == 4 {
            simd.load_quad(at)
        } else {
            let pair = racy::load(at, 4 * N as u32);
            [pair as u32, (pair >> 32) as u32, 0, 0]
        }
    };
    let mut words = [0; N];
    words.copy_from_slice(&read[..N]);
    words
}

/// # Safety
/// As for [`crate::Simd::gather`].
#[inline(always)]
pub(crate) unsafe fn gather_by_lane<const N: usize>(
    simd: impl Quads,
    start: *const u8,
    offsets: &Lanes,
    mask: Mask,
) -> [Lanes; N] {
    let mut by_lane = [[0; N]; WIDTH];
    for lane in lanes_of(mask) {
        // SAFETY: the caller vouches for this lane's offset.
        by_lane[lane] = unsafe { load_lane(simd, start.add(offsets[lane] as usize)) };
    }
    by_word(&by_lane)
}

#[inline(always)]
pub(crate) fn by_word<const N: usize>(by_lane: &[[u32; N]; WIDTH]) -> [Lanes; N] {
    let mut words = [Lanes::splat(0); N];
    for lane in 0..WIDTH {
        for word in 0..N {
            words[word][lane] = by_lane[lane][word];
        }
    }
    words
}

/// # Safety
/// As for [`crate::Simd::scatter`].
#[inline(always)]
pub(crate) unsafe fn scatter_by_lane<const N: usize>(
    simd: impl Quads,
    start: *mut u8,
    offsets: &Lanes,
    mask: Mask,
    words: [&Lanes; N],
) {
    const { assert!(matches!(N, 1 | 2 | 4)) };
    let flip = WIDTH / N - 1;
    // With each batch's lanes reversed, the order of `next_to_store` is the plain one.
    let mut reversed = mask.reverse_bits();
    if N > 1 {
        reversed = if N == 2 { reversed.rotate_left(16) } else { reversed.swap_bytes() };
    }
    for lane in lanes_of(reversed) {
        let lane = lane ^ flip;
        let mut value = [0; 4];
        for word in 0..N {
            value[word] = words[word][lane];
        }
        // SAFETY: the caller vouches for this lane's offset.
        unsafe {
            let at = start.add(offsets[lane] as usize);
            if N == 4 {
                simd.store_quad(at, value);
            } else {
                racy::store(at, 4 * N as u32, u64::from(value[1]) << 32 | u64::from(value[0]));
            }
        }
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

/// # Safety
/// As for [`crate::Simd::gather_parts`].
#[inline(always)]
pub(crate) unsafe fn gather_parts_by_lane(
    start: *const u8,
    bytes: u32,
    offsets: &Lanes,
    mask: Mask,
) -> Lanes {
    let mut parts = Lanes::splat(0);
    // SAFETY: the caller vouches for each lane's offset.
    unsafe {
        // A loop for each width, so that neither tests it.
        if bytes == 1 {
            for lane in lanes_of(mask) {
                parts[lane] = racy::load(start.add(offsets[lane] as usize), 1) as u32;
            }
        } else {
            for lane in lanes_of(mask) {
                parts[lane] = racy::load(start.add(offsets[lane] as usize), 2) as u32;
            }
        }
    }
    parts
}
