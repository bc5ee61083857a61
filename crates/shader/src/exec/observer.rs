//! What a run reports as it goes.

use std::ops::Range;

use crate::hazard::Hazard;

/// Lanes that wait at a later block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub lanes: u64,
    /// The block whose branch parted them from the lanes that run.
    pub cause: u32,
    pub(super) block: u32,
}

/// One for each thread. It may order the groups and end the run, and never steers a wave.
/// Bit 0 of a mask is lane 0.
pub trait Observer: Send {
    /// Later events are of this wave. Waves are numbered group after group.
    fn wave(&mut self, number: u64);
    fn block(&mut self, block: usize, active: u64, waiting: &[Waiting]);
    /// The block's branch sent lanes to this many targets. `first` is whether any took the first.
    fn branch(&mut self, block: usize, ways: u32, first: bool);
    /// `needing` are the lanes that use each side.
    fn gate(&mut self, gate: usize, needing: [u64; 2], split: bool);
    /// An instruction met a hazard in this many lanes, quads or waves.
    fn hazard(&mut self, instruction: usize, hazard: Hazard, times: u32);

    /// The thread wants about this many more groups. `None` leaves them to the simulator, which goes
    /// in order. Observers that answer must do so for the whole run, until they give an empty range.
    fn claim(&mut self, _wanted: u64) -> Option<Range<u64>> {
        None
    }

    /// Asked before each round of a group's time slices.
    fn gives_up(&mut self) -> bool {
        false
    }
}
