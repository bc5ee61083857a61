//! Tells waiting from working, by what a warp's polls found in its last time slice.
//!
//! A warp that reads the same value from the same address again gives up its time slice. If it is in
//! a wait loop it is idle, and need hardly run. If not, it may be checking a flag as it works, so
//! its time slices double. A poll that starts or stops repeating shows that the warp has got
//! somewhere, however its time slice then ended.

/// What a warp, a block or a worker did. That of several is the greatest of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    /// Nothing but wait.
    #[default]
    Idle,
    /// It polled in vain, and may have worked in between.
    Polling,
    Advancing,
}

/// What came of giving some warps a time slice each.
#[derive(Clone, Copy, Default)]
pub(super) struct Round {
    pub activity: Activity,
    /// The most that one warp made in vain in global memory. A microsecond's sleep counts as one.
    pub polls: u32,
}

impl Round {
    pub const ADVANCING: Round = Round { activity: Activity::Advancing, polls: 0 };

    #[inline(always)]
    pub fn add(&mut self, other: Round) {
        self.activity = self.activity.max(other.activity);
        self.polls = self.polls.max(other.polls);
    }
}

/// How to run the warps that wait. [`super::pacing`] chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    /// Their clocks all but stand still, and idle ones make as few polls as they can.
    Held,
    RealTime,
    /// Those with this activity use up their limit on instructions, and one of them runs ahead.
    GivingUp(Activity),
}

/// Fruitless polls that show a loop round a barrier to be waiting.
const POLLS_OF_WAITING: u32 = 8;
/// Such a loop has no more instructions than this for each warp.
const LONGEST_BARRIER_LOOP: u64 = 100;

/// Notices a block that waits as a whole, as in `while (__syncthreads_or(*flag == 0))`. There no
/// time slice has more than one poll, and most warps make none.
#[derive(Default)]
pub(super) struct BarrierLoop {
    fruitless: u32,
    issued_since_poll: u64,
}

impl BarrierLoop {
    #[inline(always)]
    pub fn is_suspected(&self) -> bool {
        self.fruitless > 0
    }

    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        self.fruitless >= POLLS_OF_WAITING
    }

    /// Notes a time slice that ended at a barrier, and in which no poll found anything new.
    pub fn note(&mut self, fruitless: u32, issued: u64, warps: u32) -> Activity {
        self.issued_since_poll += issued;
        if self.issued_since_poll > LONGEST_BARRIER_LOOP * u64::from(warps) {
            *self = BarrierLoop::default();
        } else if fruitless > 0 {
            (self.fruitless, self.issued_since_poll) = (self.fruitless.saturating_add(1), 0);
        }
        if self.is_waiting() { Activity::Polling } else { Activity::Advancing }
    }
}
