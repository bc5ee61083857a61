//! What a warp remembers of its polling, by which the scheduler tells waiting from working.

use crate::{TimingCause, TimingKind};

/// The furthest that a warp's recent polls have reached.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    #[default]
    Nothing,
    Shared,
    Global,
}

#[derive(Default)]
pub(crate) struct Polls {
    /// What each polling instruction last saw. Instructions share them by index.
    seen: [u64; MBARRIERS],
    /// A bit for each of those, and for mbarriers, whose last poll was fruitless.
    repeating: u8,
    /// Polls and sleeps in this time slice.
    pub count: u32,
    /// Polls that found nothing new in this time slice, and microseconds of sleep.
    pub fruitless: u32,
    /// In this time slice, some poll started or stopped being fruitless.
    pub has_news: bool,
    pub reach: Reach,
    /// The last poll was in a loop that does nothing else.
    pub is_in_wait_loop: bool,
    /// What the warp waits for may not have had its turn.
    pub holds_clock: bool,
    /// Nothing else can run, so there is no use in giving up the time slice.
    pub is_patient: bool,
    /// The warp did something whose outcome, on a GPU, depends on timing.
    pub timing: Option<TimingCause>,
    /// Time slices that it has given up at the instruction where it stalls.
    stalls: u32,
}

/// The bit of `repeating` after those of `seen`.
const MBARRIERS: usize = 7;

/// After this many time slices a stall times out, since the warp's own lanes may be what it waits
/// for.
const LONGEST_STALL: u32 = 32;

impl Polls {
    #[inline(always)]
    pub fn forget(&mut self) {
        (self.seen, self.repeating, self.stalls) = (Default::default(), 0, 0);
        (self.reach, self.is_in_wait_loop) = (Reach::Nothing, false);
    }

    /// `seen` stands for the address, the value and the lanes.
    #[inline]
    pub fn note_read(&mut self, instruction: u32, seen: u64, reach: Reach, is_in_wait_loop: bool) {
        let entry = instruction as usize % MBARRIERS;
        let is_fruitless = std::mem::replace(&mut self.seen[entry], seen) == seen;
        self.is_in_wait_loop = is_in_wait_loop;
        self.note(entry, is_fruitless, reach);
    }

    pub fn note_mbarrier_test(&mut self, is_waiting: bool) {
        self.is_in_wait_loop = true;
        self.note(MBARRIERS, is_waiting, Reach::Shared);
    }

    #[inline]
    fn note(&mut self, entry: usize, is_fruitless: bool, reach: Reach) {
        let repeating = self.repeating & !(1 << entry) | u8::from(is_fruitless) << entry;
        self.has_news |= std::mem::replace(&mut self.repeating, repeating) != repeating;
        self.count = self.count.wrapping_add(1);
        self.fruitless = self.fruitless.saturating_add(is_fruitless.into());
        self.reach = self.reach.max(reach);
    }

    pub fn note_sleep(&mut self, nanoseconds: u32) {
        let microseconds = if self.reach == Reach::Global { nanoseconds / 1000 } else { 0 };
        self.count = self.count.wrapping_add(1);
        self.fruitless = self.fruitless.saturating_add(microseconds.max(1));
    }

    pub fn is_stalled(&self) -> bool {
        self.stalls > 0
    }

    pub fn note_timing(&mut self, kind: TimingKind, instruction: u32) {
        TimingCause::new(kind, instruction as usize).note(&mut self.timing);
    }

    /// Whether to give up the time slice and try the instruction again, uncounted.
    #[cold]
    pub fn stalls(&mut self, is_waiting: bool, instruction: u32) -> bool {
        let stalls = is_waiting && self.stalls < LONGEST_STALL && !self.is_patient;
        if is_waiting && !stalls {
            self.note_timing(TimingKind::Wait, instruction);
        }
        self.stalls = if stalls { self.stalls + 1 } else { 0 };
        stalls
    }
}
