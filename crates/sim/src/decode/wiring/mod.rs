//! Decides how values pass between a program's steps: through the relay, through a spare slot, or
//! through the register that the code names. Counts come from runs, not steps, so a step whose
//! result nobody reads can go.

mod copies;
mod liveness;
mod placing;

use lanes::Sources;

use super::Keep;
use crate::registers::{Layout, MaskSlot, Slot};

/// What a step does with the register file.
#[derive(Debug)]
pub(super) struct Uses {
    pub role: Role,
    /// The lanes that it works on.
    pub on: MaskSlot,
    /// In the order in which it reads them.
    pub reads: Vec<Slot>,
    /// How many of the first of those it can take from the relay.
    pub relayed: usize,
    pub sources: Sources,
    /// What it writes and gives to the relay, in order.
    pub results: Vec<Slot>,
    pub keeps: Vec<Keep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Its one result is its one read.
    Copy,
    /// It does nothing but compute its results.
    Pure,
    /// It also sets a predicate, or reaches memory.
    Effect,
    /// It may read or write any of its `reads`, which cannot be changed. It empties the relay.
    Opaque,
    Dropped,
}

/// One run's steps, and what may follow them.
pub(super) struct RunUses {
    pub steps: Vec<Uses>,
    /// What its control instruction reads.
    pub operands: Vec<Slot>,
    pub successors: Successors,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Successors {
    Runs([Option<u32>; 2]),
    /// Any register may be read next.
    Unknown,
}

impl Uses {
    pub fn new(role: Role, on: MaskSlot, reads: Vec<Slot>, results: Vec<Slot>) -> Uses {
        Uses {
            role,
            on,
            reads,
            relayed: 0,
            sources: Sources::default(),
            results,
            keeps: Vec::new(),
        }
    }

    fn leave_out(&mut self) {
        *self = Uses::new(Role::Dropped, self.on, Vec::new(), Vec::new());
    }

    /// Whether no active lane keeps what its results held before.
    fn overwrites(&self) -> bool {
        self.on == MaskSlot::ACTIVE
    }
}

/// `scratch` are the slots that carry nothing from one run to another.
pub(super) fn wire(runs: &mut [RunUses], scratch: &[Slot], layout: &mut Layout) {
    runs.iter_mut().for_each(|run| copies::bypass(&mut run.steps));
    let live_after = liveness::after_each(runs, scratch, layout);
    let mut spares = Vec::new();
    for (run, live) in runs.iter_mut().zip(live_after) {
        liveness::drop_unread(&mut run.steps, live.clone());
        placing::choose_sources(&mut run.steps);
        placing::place_results(&mut run.steps, &live, &mut spares, layout);
    }
}
