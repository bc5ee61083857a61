//! What the simulator tells those who watch it. They may choose the order of blocks, and never
//! steer a warp.

use std::ops::Range;

use lanes::{Lanes, Mask};

use crate::{AccessKind, Space, Traffic};

/// Each worker thread has its own. A block stays with one worker, but its warps, and at times
/// several blocks, take turns there.
pub trait Observer: Send {
    /// What the observer keeps for one warp.
    type Warp;

    /// Whether to count [`crate::Outcome::traffic`].
    const WANTS_TRAFFIC: bool = true;

    fn start_warp(&mut self, location: WarpId, lanes: Mask) -> Self::Warp;

    /// The warp has issued one basic block. This is the hot path: mark it `#[inline(always)]`.
    fn issue(&mut self, warp: &mut Self::Warp, issue: Issue);

    /// Asked after each issue: whether to watch the warp's accesses again.
    #[inline(always)]
    fn resumes_watching(&self, _warp: &Self::Warp) -> bool {
        false
    }

    /// Not called for a warp that a fault cut short.
    fn finish_warp(&mut self, warp: Self::Warp);

    /// Asked for each warp until it says no. Accesses are slower to simulate while watched.
    fn watches_accesses(&self, _warp: &Self::Warp) -> bool {
        false
    }

    /// An access to global or constant memory, told just before the `issue` of its basic block.
    fn access(&mut self, _warp: &mut Self::Warp, _access: &Access) {}

    /// The worker wants about this many more blocks. `None` leaves them to the simulator, which goes
    /// in order. Observers that answer must do so for the whole launch, and hand out each block once
    /// and then an empty range. `traffic` is the worker's so far.
    fn claim(&mut self, _wanted: u64, _traffic: &[Traffic]) -> Option<Range<u64>> {
        None
    }

    /// Called between time slices, about once a millisecond, with what the worker has found so far.
    fn tick(&mut self, _traffic: &[Traffic], _depends_on_timing: bool) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WarpId {
    /// Counted along x, then y, then z.
    pub block: u64,
    pub warp: u32,
}

/// Every instruction of one [`crate::BasicBlock`], issued once for the same active lanes.
#[derive(Clone, Copy, Debug)]
pub struct Issue<'a> {
    /// Index in [`crate::Program::basic_blocks`].
    pub basic_block: usize,
    /// How many instructions that is.
    pub len: u32,
    pub active: Mask,
    /// The active lanes in which each of the basic block's probed predicates held.
    pub probes: &'a [Mask],
    /// If the basic block ends in a control instruction, the lanes whose guard held there; else
    /// `active`.
    pub on: Mask,
    /// The lanes that jumped, called, returned or exited there. Zero at any other instruction.
    pub jumped: Mask,
    /// How many places the lanes went on to, less one. Zero at an `EXIT`.
    pub divergent_targets: u32,
    /// Whether `jumped` is lanes that exited.
    pub exited: bool,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// Index in [`crate::Program::instructions`].
    pub instruction: usize,
    pub space: Space,
    pub kind: AccessKind,
    pub lanes: Mask,
    pub bytes: u32,
    pub addresses: Lanes<u64>,
}

/// Watches nothing, for launches that are run but not profiled.
impl Observer for () {
    type Warp = ();

    const WANTS_TRAFFIC: bool = false;

    fn start_warp(&mut self, _: WarpId, _: Mask) {}

    #[inline(always)]
    fn issue(&mut self, (): &mut (), _: Issue) {}

    fn finish_warp(&mut self, (): ()) {}
}

/// Where in [`Issue::probes`] an instruction's predicates are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    /// `None` without a guard, and for a control instruction, whose guard is [`Issue::on`].
    pub guard: Option<Probe>,
    /// The predicate by which a `SEL` or `FSEL` chooses.
    pub selector: Option<Probe>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    pub index: u8,
    /// The predicate holds in the active lanes in which the probe does not.
    pub negated: bool,
}
