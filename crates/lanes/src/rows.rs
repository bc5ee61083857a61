//! Moves a warp's words between memory and lanes, by the accesses of one path.
//!
//! Other threads may be using the memory, as [`racy`] explains. The bytes of one lane always go in
//! one instruction.

use crate::by_lane::{by_word, load_lane};
use crate::{ALL, Lanes, Mask, Simd, WIDTH, lanes_of, racy};

/// As [`Simd::gather`], where all lanes' words lie side by side.
///
/// # Safety
/// `128 * N` bytes are readable.
#[inline(always)]
pub unsafe fn load_side_by_side<const N: usize>(simd: impl Simd, start: *const u8) -> [Lanes; N] {
    let mut rows = [Lanes::splat(0); N];
    for row in 0..N {
        // SAFETY: the caller vouches for each row.
        rows[row] = unsafe { simd.load_row(start.add(128 * row), ALL) };
    }
    // SAFETY: both types are `128 * N` bytes of plain integers.
    by_word(unsafe { &*rows.as_ptr().cast() })
}

/// Undoes [`load_side_by_side`].
///
/// # Safety
/// `128 * N` bytes are writable.
#[inline(always)]
pub unsafe fn store_side_by_side<const N: usize>(
    simd: impl Simd,
    start: *mut u8,
    words: [&Lanes; N],
) {
    let mut rows = [Lanes::splat(0); N];
    // SAFETY: both types are `128 * N` bytes of plain integers.
    let by_lane: &mut [[u32; N]; WIDTH] = unsafe { &mut *rows.as_mut_ptr().cast() };
    for lane in 0..WIDTH {
        for word in 0..N {
            by_lane[lane][word] = words[word][lane];
        }
    }
    for row in 0..N {
        // SAFETY: the caller vouches for each row.
        unsafe { simd.store_row(start.add(128 * row), ALL, &rows[row]) };
    }
}

/// Reads 1 or 2 `bytes` for every lane, side by side, with zeros above them.
///
/// # Safety
/// `32 * bytes` are readable.
#[inline(always)]
pub unsafe fn load_parts(simd: impl Simd, start: *const u8, bytes: u32) -> Lanes {
    // SAFETY: the caller vouches for the bytes, and the types are plain integers.
    unsafe {
        let low = [simd.load_quad(start), simd.load_quad(start.add(16))];
        if bytes == 1 {
            let parts: [u8; WIDTH] = std::mem::transmute(low);
            return Lanes::from_fn(|lane| parts[lane].into());
        }
        let high = [simd.load_quad(start.add(32)), simd.load_quad(start.add(48))];
        let parts: [u16; WIDTH] = std::mem::transmute([low, high]);
        Lanes::from_fn(|lane| parts[lane].into())
    }
}

/// Undoes [`load_parts`].
///
/// # Safety
/// `32 * bytes` are writable.
#[inline(always)]
pub unsafe fn store_parts(simd: impl Simd, start: *mut u8, bytes: u32, words: &Lanes) {
    // SAFETY: the caller vouches for the bytes, and the types are plain integers.
    unsafe {
        if bytes == 1 {
            let quads: [[u32; 4]; 2] =
                std::mem::transmute(Lanes::from_fn(|lane| words[lane] as u8).0);
            for quad in 0..2 {
                simd.store_quad(start.add(16 * quad), quads[quad]);
            }
        } else {
            let quads: [[u32; 4]; 4] =
                std::mem::transmute(Lanes::from_fn(|lane| words[lane] as u16).0);
            for quad in 0..4 {
                simd.store_quad(start.add(16 * quad), quads[quad]);
            }
        }
    }
}

/// Undoes [`Simd::gather_parts`]. The lowest lane is the last to store.
///
/// # Safety
/// That many `bytes` are writable at each offset.
#[inline(always)]
pub unsafe fn scatter_parts(
    start: *mut u8,
    bytes: u32,
    offsets: &Lanes,
    mask: Mask,
    words: &Lanes,
) {
    for lane in lanes_of(mask.reverse_bits()).map(|lane| WIDTH - 1 - lane) {
        // SAFETY: the caller vouches for each lane's offset.
        unsafe { racy::store(start.add(offsets[lane] as usize), bytes, words[lane].into()) };
    }
}

/// As [`Simd::gather`] of all lanes, where each eight have one offset.
///
/// # Safety
/// As for [`Simd::gather`].
#[inline(always)]
pub unsafe fn load_eights<const N: usize>(
    simd: impl Simd,
    start: *const u8,
    offsets: &Lanes,
) -> [Lanes; N] {
    let mut words = [Lanes::splat(0); N];
    for group in 0..WIDTH / 8 {
        // SAFETY: the caller vouches for this lane's offset.
        let read: [u32; N] = unsafe { load_lane(simd, start.add(offsets[8 * group] as usize)) };
        for word in 0..N {
            words[word].0.as_chunks_mut().0[group] = [read[word]; 8];
        }
    }
    words
}

/// As [`Simd::gather`] of one word for all lanes, where each four lie side by side.
///
/// # Safety
/// As for [`Simd::gather`].
#[inline(always)]
pub unsafe fn load_fours(simd: impl Simd, start: *const u8, offsets: &Lanes) -> Lanes {
    let mut quads = [[0; 4]; WIDTH / 4];
    for group in 0..WIDTH / 4 {
        // SAFETY: the caller vouches for these lanes' offsets.
        quads[group] = unsafe { simd.load_quad(start.add(offsets[4 * group] as usize)) };
    }
    simd.concatenate(quads)
}

/// Undoes [`load_fours`]. The lowest lanes are the last to store.
///
/// # Safety
/// As for [`Simd::scatter`].
#[inline(always)]
pub unsafe fn store_fours(simd: impl Simd, start: *mut u8, offsets: &Lanes, words: &Lanes) {
    for group in (0..WIDTH / 4).rev() {
        // SAFETY: the caller vouches for these lanes' offsets.
        unsafe {
            simd.store_quad(start.add(offsets[4 * group] as usize), words.0.as_chunks().0[group])
        };
    }
}

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch(at: *const u8) {
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(at.cast())
    };
    // SAFETY: a prefetch never faults.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) at, options(nostack, preserves_flags, readonly))
    };
}
