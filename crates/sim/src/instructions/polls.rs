//! Micro-ops that tell [`crate::polls`] what a warp read in a loop, and how long it slept.

use lanes::first_lane;

use super::code::Looping;
use crate::access::Site;
use crate::decode::{Decoder, Input, Word};
use crate::polls::Reach;
use crate::{Space, TimingKind};

/// A GPU sleeps no longer than this many nanoseconds at once.
const LONGEST_SLEEP: u32 = 1_000_000;

/// Follows the micro-op that read `value` through `site`.
pub(super) fn watch(d: &mut Decoder, site: Site, value: Word, looping: Looping) {
    let (instruction, is_in_wait_loop) = (d.index(), looping.only_waits());
    d.warp_wide(move |state, on| {
        let lane = first_lane(on);
        let address = site.address_of(&state.file, lane);
        let seen =
            address.rotate_left(32) ^ u64::from(value.get(state, lane)) ^ u64::from(on) << 16;
        let is_global = site.space_of(address) == Space::Global;
        let reach = if is_global { Reach::Global } else { Reach::Shared };
        state.polls.note_read(instruction, seen, reach, is_in_wait_loop);
        Ok(())
    });
}

/// `NANOSLEEP`. It takes no time here, but the clock moves on.
pub(super) fn sleep(d: &mut Decoder, nanoseconds: Word) {
    d.probe_guard();
    d.warp_wide(move |state, on| {
        let nanoseconds = nanoseconds.get(state, first_lane(on)).min(LONGEST_SLEEP);
        state.clock += if state.polls.holds_clock { 0 } else { nanoseconds.into() };
        state.polls.note_sleep(nanoseconds);
        Ok(())
    });
}

pub(super) fn mark_timed(d: &mut Decoder) {
    let instruction = d.index();
    d.warp_wide(move |state, _| {
        state.polls.note_timing(TimingKind::Wait, instruction);
        Ok(())
    });
}
