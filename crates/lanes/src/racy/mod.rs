//! Loads, stores and updates of memory that other threads may be using at the same time.
//!
//! A kernel may race, and may mix widths at one address. Rust leaves the first undefined for its
//! plain accesses and the second for its atomics, while x86-64 and AArch64 define both. So each
//! access here, and each of [`crate::Simd`], is the CPU's own instruction in inline assembly.
//!
//! An access that is aligned to its width is single-copy atomic: no thread sees a part of it. Loads
//! and stores are relaxed, and updates are acquire-release.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod cpu;
#[cfg(target_arch = "x86_64")]
pub(crate) mod vector;

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

// It finds out whether this CPU keeps a 16-byte move whole, and otherwise compares and swaps.
use portable_atomic::AtomicU128;

pub use cpu::{load, store};
pub(crate) use cpu::{load_quad, store_quad};

/// Replaces 4 or 8 bytes by `change` of them, and returns what was there.
///
/// # Safety
/// The bytes are writable, and aligned to their width.
#[inline(always)]
pub unsafe fn update(at: *mut u8, bytes: u32, mut change: impl FnMut(u64) -> u64) -> u64 {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        let mut old = load(at, bytes);
        loop {
            let found = cpu::compare_and_swap(at, bytes, old, change(old));
            if found == old {
                return old;
            }
            old = found;
        }
    }
}

/// # Safety
/// 16 bytes are writable, and aligned to 16.
#[inline]
pub unsafe fn load_128(at: *mut u8) -> u128 {
    // SAFETY: the caller vouches for the bytes.
    unsafe { AtomicU128::from_ptr(at.cast()) }.load(Relaxed)
}

/// # Safety
/// As for [`load_128`].
#[inline]
pub unsafe fn store_128(at: *mut u8, value: u128) {
    // SAFETY: the caller vouches for the bytes.
    unsafe { AtomicU128::from_ptr(at.cast()) }.store(value, Relaxed);
}

/// As [`update`], for 16 bytes.
///
/// # Safety
/// As for [`load_128`].
#[inline]
pub unsafe fn update_128(at: *mut u8, change: impl Fn(u128) -> u128) -> u128 {
    // SAFETY: the caller vouches for the bytes.
    let cell = unsafe { AtomicU128::from_ptr(at.cast()) };
    let (Ok(old) | Err(old)) = cell.fetch_update(AcqRel, Acquire, |old| Some(change(old)));
    old
}

/// # Safety
/// As many bytes are readable at `from` as `into` has.
#[inline]
pub unsafe fn load_bytes(from: *const u8, into: &mut [u8]) {
    let (words, rest) = into.as_chunks_mut::<8>();
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        for (index, word) in words.iter_mut().enumerate() {
            *word = load(from.add(8 * index), 8).to_le_bytes();
        }
        for (index, byte) in rest.iter_mut().enumerate() {
            *byte = load(from.add(8 * words.len() + index), 1) as u8;
        }
    }
}

/// # Safety
/// As many bytes are writable at `into` as `from` has.
#[inline]
pub unsafe fn store_bytes(into: *mut u8, from: &[u8]) {
    let (words, rest) = from.as_chunks::<8>();
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        for (index, &word) in words.iter().enumerate() {
            store(into.add(8 * index), 8, u64::from_le_bytes(word));
        }
        for (index, &byte) in rest.iter().enumerate() {
            store(into.add(8 * words.len() + index), 1, byte.into());
        }
    }
}
