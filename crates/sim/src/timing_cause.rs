//! Why a GPU would not repeat a launch's counts.

/// Of several, the least is the one to tell of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimingCause {
    pub kind: TimingKind,
    /// Index in [`crate::Program::instructions`].
    pub instruction: usize,
    /// For a race, the write that the instruction races with, if that is known.
    pub write: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimingKind {
    /// A loop waits for another thread, or retries a compare-and-swap.
    Wait,
    Clock,
    /// What an atomic returns reaches a branch, a guard or an address.
    Atomic,
    /// So does a load that may or may not see another warp's write.
    Race,
    /// Lanes yield to others, where a profiler changes which of them run together.
    Yield,
}

impl TimingCause {
    pub(crate) fn new(kind: TimingKind, instruction: usize) -> TimingCause {
        TimingCause { kind, instruction, write: None }
    }

    /// Keeps the one to tell of, whichever was found first.
    pub(crate) fn note(self, known: &mut Option<TimingCause>) {
        *known = Some(known.map_or(self, |known| known.min(self)));
    }
}
