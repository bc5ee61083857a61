//! The locations of all lanes of one access, for instructions that then go lane by lane.

use std::marker::PhantomData;

use lanes::{ALL, Lanes, Mask, Simd, WIDTH, first_lane, lanes_of, racy};

use super::Site;
use crate::memory::{AddressSpaces, Location};
use crate::registers::RegisterFile;
use crate::space::StateSpace;
use crate::state::State;
use crate::{AccessKind, Space};

pub(crate) struct Locations<'a> {
    start: *mut u8,
    offsets: Lanes,
    on: Mask,
    space: Space,
    bytes: u32,
    spaces: PhantomData<&'a AddressSpaces>,
}

impl<'a> Locations<'a> {
    pub fn space(&self) -> Space {
        self.space
    }

    /// Atomically replaces each lane's one or two `WORDS` by `change` of the lane and them, lowest
    /// lane first. `change` may be asked again for a lane, and then its last answer counts.
    #[inline(always)]
    pub fn update<const WORDS: usize>(&self, mut change: impl FnMut(usize, u64) -> u64) {
        let bytes = 4 * WORDS as u32;
        assert!(self.bytes == bytes && matches!(self.space, Space::Global | Space::Shared));
        let at = |lane: usize| self.start.wrapping_add(self.offsets[lane] as usize);
        let (first, kept) = (at(first_lane(self.on)), u64::MAX >> (64 - 8 * bytes));
        // SAFETY: each lane that is on was checked, and both spaces are flat and writable.
        unsafe {
            if self.space == Space::Shared {
                // No other thread sees it.
                let mut update =
                    |lane| racy::store(at(lane), bytes, change(lane, racy::load(at(lane), bytes)));
                if self.on == ALL {
                    (0..WIDTH).for_each(&mut update)
                } else {
                    lanes_of(self.on).for_each(update)
                }
            } else if lanes_of(self.on).all(|lane| at(lane) == first) {
                // One locked instruction serves a counter that the whole warp adds to.
                racy::update(first, bytes, |old| {
                    lanes_of(self.on).fold(old, |old, lane| change(lane, old) & kept)
                });
            } else {
                for lane in lanes_of(self.on) {
                    racy::update(at(lane), bytes, |old| change(lane, old));
                }
            }
        }
    }

    /// Reads a lane's 16 bytes.
    #[inline(always)]
    pub fn quad(&self, simd: impl Simd, lane: usize) -> [u32; 4] {
        assert!(self.on >> lane & 1 != 0 && self.bytes == 16);
        // SAFETY: the lane was checked.
        unsafe { simd.load_quad(self.start.add(self.offsets[lane] as usize)) }
    }

    #[inline(always)]
    pub fn of(&self, lane: usize) -> Location<'a> {
        assert!(self.on >> lane & 1 != 0);
        // SAFETY: `Site::locate_all` checked each lane that is on, in a span that is aligned to 16.
        unsafe {
            Location::new(self.start.add(self.offsets[lane] as usize), 4, self.space, self.bytes)
        }
    }
}

impl Site {
    /// The lanes' locations, if all lie in one span, and the registers to use beside them.
    #[inline(always)]
    pub fn locate_all<'a>(
        &self,
        simd: impl Simd,
        state: &'a mut State,
        on: Mask,
        kind: AccessKind,
    ) -> Option<(Locations<'a>, &'a mut RegisterFile)> {
        let (state_space, bytes) = (self.address.state_space, self.width.bytes.into());
        let (start, offsets) = match state_space {
            _ if bytes > 16 => None,
            StateSpace::Global | StateSpace::Generic => {
                self.fit_or_refill::<true>(simd, state, on, bytes)
            }
            _ => self.fit_or_refill::<false>(simd, state, on, bytes),
        }?;
        let space = self.space_of(self.address.of(&state.file, first_lane(on)));
        self.record(state, on, kind);
        let locations = Locations { start, offsets, on, space, bytes, spaces: PhantomData };
        Some((locations, &mut state.file))
    }
}
