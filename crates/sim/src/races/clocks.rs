//! Happens-before within one block, as vector clocks on two levels.
//!
//! Each warp numbers its accesses. Between warps, a clock has an entry for each warp: a release by
//! one lane publishes all that its warp has done, and an acquire serves the whole warp. Within a
//! warp, lanes have clocks of their own only once a part of the warp has synchronised.
//!
//! Every shortcut adds order. It may hide a race, and never invents one.

use lanes::{Mask, WIDTH, lanes_of};

/// For each warp, or each lane, the time of its last access that is known of.
pub(super) type Clock = [u32; WIDTH];

/// The time of an asynchronous store that has not been waited for.
pub(super) const IN_FLIGHT: u32 = u32::MAX;

pub(super) struct WarpClock {
    warp: usize,
    now: u32,
    /// What all of its lanes know.
    known: Clock,
    /// What each lane knows of the others besides.
    lanes: Option<Box<[Clock; WIDTH]>>,
    /// The lanes that last met, and when. Shuffles come in long series.
    last_meeting: (Mask, u32),
}

impl WarpClock {
    pub fn new(warp: usize) -> WarpClock {
        WarpClock { warp, now: 0, known: [0; WIDTH], lanes: None, last_meeting: (0, 0) }
    }

    /// Returns the time of a new access, which is never 0.
    pub fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }

    /// Whether what `thread` of the block did at `time` happens before what `lane` does now.
    #[inline]
    pub fn has_seen(&self, lane: usize, thread: usize, time: u32) -> bool {
        let (its_warp, its_lane) = (thread / WIDTH % WIDTH, thread % WIDTH);
        time <= self.known[its_warp]
            || its_warp == self.warp
                && (its_lane == lane && time != IN_FLIGHT
                    || self.lanes.as_ref().is_some_and(|lanes| time <= lanes[lane][its_lane]))
    }

    /// `lanes` learn all that each other has done and knows.
    pub fn meet(&mut self, lanes: Mask) {
        if lanes == lanes::ALL {
            self.known[self.warp] = self.now;
        } else if std::mem::replace(&mut self.last_meeting, (lanes, self.now)) != (lanes, self.now)
        {
            let clocks = self.lanes.get_or_insert_with(|| Box::new([[0; WIDTH]; WIDTH]));
            let mut joined = [0; WIDTH];
            for lane in lanes_of(lanes) {
                join(&mut joined, &clocks[lane]);
                joined[lane] = self.now;
            }
            lanes_of(lanes).for_each(|lane| clocks[lane] = joined);
        }
    }

    pub fn release(&self, into: &mut Clock) {
        join(into, &self.known);
        into[self.warp] = self.now;
    }

    pub fn acquire(&mut self, from: &Clock) {
        join(&mut self.known, from);
    }
}

fn join(into: &mut Clock, from: &Clock) {
    for (entry, &other) in into.iter_mut().zip(from) {
        *entry = other.max(*entry);
    }
}
