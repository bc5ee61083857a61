//! Notices a warp that reads the same thing from the same place again and again: it is waiting
//! for another thread, which must be given its turn.

use lanes::first_lane;

use crate::decode::{Decoder, Input, Word};
use crate::memory::Site;
use crate::state::State;

#[derive(Default)]
pub(crate) struct Polls {
    /// What each polling instruction last saw. Instructions share them by index.
    seen: [u64; 7],
    /// Reads that found nothing new, since the scheduler last looked.
    pub fruitless: u32,
    /// The warp did something whose outcome, on a GPU, depends on timing.
    pub timed: bool,
}

impl Polls {
    pub fn forget(&mut self) {
        (self.seen, self.fruitless) = ([0; 7], 0);
    }
}

/// Follows the step that read `value` through `site`.
pub(super) fn watch(d: &mut Decoder, site: Site, value: Word) {
    let place = d.index() as usize % 7;
    d.warp_wide(move |state, on| {
        let lane = first_lane(on);
        let seen = site.address.of(state, lane).rotate_left(32)
            ^ u64::from(value.get(state, lane))
            ^ u64::from(on) << 16;
        state.polls.fruitless +=
            u32::from(std::mem::replace(&mut state.polls.seen[place], seen) == seen);
        Ok(())
    });
}

/// The warp found that what it waits for has not happened yet.
pub(super) fn wait(state: &mut State) {
    state.polls.fruitless += 1;
    state.polls.timed = true;
}

pub(super) fn mark_timed(d: &mut Decoder) {
    d.warp_wide(|state, _| {
        state.polls.timed = true;
        Ok(())
    });
}
