//! The clock of one launch: when it counts as long, and when its counts so far are due to be saved.

use std::time::{Duration, Instant};

/// A launch that is over sooner runs its blocks in order.
pub(crate) const LONG: Duration = Duration::from_millis(500);
/// The same, if the deadline is nearer than [`FIRST_CHECKPOINT`].
const LONG_NEAR_DEADLINE: Duration = Duration::from_millis(100);

/// Each later checkpoint is this many times as late, so even an hour's launch has few.
const FIRST_CHECKPOINT: Duration = Duration::from_secs(1);
const CHECKPOINT_GROWTH: f64 = 1.2;
/// One more is taken this long before the deadline.
const LAST_CHECKPOINT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub started: Instant,
    pub deadline: Option<Instant>,
}

impl Pace {
    pub fn is_long(&self, now: Instant) -> bool {
        let is_near = self.time_left(now).is_some_and(|left| left < FIRST_CHECKPOINT);
        now - self.started >= if is_near { LONG_NEAR_DEADLINE } else { LONG }
    }

    /// Whether, at its rate so far, the rest would take more than twice the time that is left.
    pub fn is_hopeless(&self, now: Instant, done: u64, all: u64) -> bool {
        let needed = (now - self.started).as_secs_f64() * (all - done) as f64 / done as f64;
        self.time_left(now).is_some_and(|left| needed > 2.0 * left.as_secs_f64())
    }

    /// How many checkpoints have been due until then.
    pub fn checkpoints(&self, now: Instant) -> u32 {
        let age = now - self.started;
        let regular = match age.div_duration_f64(FIRST_CHECKPOINT) {
            ..1.0 => 0,
            times => times.log(CHECKPOINT_GROWTH) as u32 + 1,
        };
        let is_last = self.time_left(now).is_some_and(|left| left < LAST_CHECKPOINT);
        regular + u32::from(is_last && age > 2 * LONG_NEAR_DEADLINE)
    }

    fn time_left(&self, now: Instant) -> Option<Duration> {
        self.deadline.map(|deadline| deadline - now)
    }
}
