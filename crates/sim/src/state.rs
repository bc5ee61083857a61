//! What a warp's micro-ops can reach.

use lanes::Mask;

use crate::fault::{FaultKind, Trap};
use crate::memory::AddressSpaces;
use crate::observer::Access;
use crate::polls::Polls;
use crate::races::WarpCheck;
use crate::registers::{Masks, RegisterFile};
use crate::traffic::Meter;

/// The convergence barriers: for each, the lanes that `BSSY` has named and that it waits for.
pub(crate) type ConvergenceBarriers = [Mask; 16];

pub(crate) struct State {
    pub masks: Masks,
    pub file: RegisterFile,
    pub convergence_barriers: ConvergenceBarriers,
    pub spaces: AddressSpaces,
    /// The worker's, during the warp's time slice.
    pub meter: Box<Meter>,
    pub polls: Polls,
    /// What the last `BAR.RED` gave.
    pub barrier_result: u32,
    /// Advances only when it is read, so that runs repeat.
    pub clock: u64,
    /// The instruction at work. Only micro-ops that may fault keep it current.
    pub instruction: u32,
    pub trap: Option<Trap>,
    /// The first from each instruction.
    pub warnings: Vec<(u32, Trap)>,
    /// Collects global accesses while the observer watches them.
    pub accesses: Option<Vec<Access>>,
    /// While its block is checked for races.
    pub check: Option<Box<WarpCheck>>,
    /// Whether it has `accesses` or `check`: the one flag that the hot paths test.
    pub is_watched: bool,
}

impl State {
    pub fn new(file: RegisterFile, spaces: AddressSpaces) -> State {
        State {
            masks: Masks::new(),
            file,
            convergence_barriers: [0; 16],
            spaces,
            meter: Box::default(),
            polls: Polls::default(),
            barrier_result: 0,
            clock: 0,
            instruction: 0,
            trap: None,
            warnings: Vec::new(),
            accesses: None,
            check: None,
            is_watched: false,
        }
    }

    /// Keeps a micro-op's fault for the executor. Returns whether to go on.
    #[inline(always)]
    pub fn settle(&mut self, outcome: Result<(), Trap>) -> bool {
        outcome.map_err(|trap| self.trap = Some(trap)).is_ok()
    }

    #[cold]
    pub fn warn(&mut self, kind: FaultKind, lanes: Mask) {
        if self.warnings.iter().all(|&(instruction, _)| instruction != self.instruction) {
            self.warnings.push((self.instruction, Trap { kind, lanes }));
        }
    }
}
