//! Read-modify-write of checked places.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use lanes::{Lanes, Mask, Simd, Span, first_lane};

use super::{Place, Route, Site, Spaces};
use crate::state::State;
use crate::{AccessKind, Space};

/// Stable Rust has no 128-bit atomics, so those take turns.
static WIDEST: Mutex<()> = Mutex::new(());

impl Place {
    /// Replaces 4, 8 or 16 bytes by `change` of them, and returns what was there.
    #[inline]
    pub fn update(self, change: impl Fn(u128) -> u128) -> u128 {
        let narrow = |old: u64| change(old.into()) as u64;
        match self.bytes {
            4 => self.update_narrow::<1>(narrow).into(),
            8 => self.update_narrow::<2>(narrow).into(),
            _ => {
                let _turn = (self.space == Space::Global).then(|| WIDEST.lock());
                let old =
                    self.read()[..4].iter().rfold(0, |high, &word| high << 32 | u128::from(word));
                let new = change(old);
                self.write(&[0, 32, 64, 96].map(|shift| (new >> shift) as u32));
                old
            }
        }
    }

    /// As `update`, for a place of one or two `WORDS`.
    #[inline(always)]
    pub fn update_narrow<const WORDS: usize>(self, change: impl Fn(u64) -> u64) -> u64 {
        assert_eq!(self.bytes as usize, 4 * WORDS);
        // Only global memory is seen by other threads.
        if self.space != Space::Global {
            let [low, high, ..] = self.read();
            let old = u64::from(high) << 32 | u64::from(low);
            let new = change(old);
            self.write(&[new as u32, (new >> 32) as u32]);
            return old;
        }
        if WORDS == 1 {
            // SAFETY: the place was checked for size and alignment.
            let cell = unsafe { AtomicU32::from_ptr(self.start.cast()) };
            let (Ok(old) | Err(old)) =
                cell.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as u32));
            return old.into();
        }
        // SAFETY: as above.
        let cell = unsafe { AtomicU64::from_ptr(self.start.cast()) };
        let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, |old| Some(change(old)));
        old
    }
}

/// Where the lanes of one checked access land. Valid as long as a [`Place`] is.
pub(crate) struct Places {
    pub space: Space,
    span: Span,
    offsets: Lanes,
    on: Mask,
    bytes: u32,
}

impl Places {
    #[inline(always)]
    pub fn of(&self, lane: usize) -> Place {
        assert!(self.on >> lane & 1 != 0);
        let start = self.span.start.wrapping_add(self.offsets[lane] as usize);
        Place { start, stride: 4, space: self.space, bytes: self.bytes }
    }
}

impl Site {
    /// The places of an atomic access, if all lie in one window.
    #[inline(always)]
    pub fn places(&self, simd: impl Simd, state: &mut State, on: Mask) -> Option<Places> {
        let (route, bytes) = (self.address.route, self.width.bytes.into());
        let (span, offsets) = match route {
            Route::Global | Route::Generic => {
                self.fit_or_aim::<true>(simd, state, on, bytes, bytes)
            }
            _ => self.fit_or_aim::<false>(simd, state, on, bytes, bytes),
        }?;
        let route = if route == Route::Generic {
            Spaces::route_of(self.address.of(state, first_lane(on))).0
        } else {
            route
        };
        self.record(state, on, AccessKind::Atomic);
        Some(Places { space: route.space(), span, offsets, on, bytes })
    }
}
