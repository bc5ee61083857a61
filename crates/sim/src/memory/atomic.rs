//! Read-modify-write of one checked place.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use super::Place;
use crate::Space;

/// Stable Rust has no 128-bit atomics, so those take turns.
static WIDEST: Mutex<()> = Mutex::new(());

impl Place {
    /// Replaces 4, 8 or 16 bytes by `change` of them, and returns what was there.
    #[inline]
    pub fn update(self, change: impl Fn(u128) -> u128) -> u128 {
        // Only global memory is seen by other threads.
        match (self.space, self.bytes) {
            (Space::Global, 4) => {
                // SAFETY: the place was checked for size and alignment.
                let cell = unsafe { AtomicU32::from_ptr(self.start.cast()) };
                let (Ok(old) | Err(old)) =
                    cell.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as u32));
                old.into()
            }
            (Space::Global, 8) => {
                // SAFETY: as above.
                let cell = unsafe { AtomicU64::from_ptr(self.start.cast()) };
                let (Ok(old) | Err(old)) =
                    cell.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as u64));
                old.into()
            }
            (space, _) => {
                let _turn = (space == Space::Global).then(|| WIDEST.lock());
                let old =
                    self.read()[..4].iter().rfold(0, |high, &word| high << 32 | u128::from(word));
                let new = change(old);
                self.write(&[0, 32, 64, 96].map(|shift| (new >> shift) as u32));
                old
            }
        }
    }
}
