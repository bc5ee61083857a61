//! Decides which operands of a run's steps come from the relay, and which results need no storing.

use lanes::{Source, Sources};

use crate::registers::{MaskSlot, Slot};

/// What a step does with the register file.
#[derive(Clone, Debug)]
pub(super) struct Uses {
    /// The lanes that it works on.
    pub on: MaskSlot,
    /// In the order in which it reads them.
    pub reads: Vec<Slot>,
    /// How many of the first of those it can take from the relay.
    pub relayed: usize,
    /// What it writes and gives to the relay, in order. `None` if it empties the relay.
    pub results: Option<Vec<Slot>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Wiring {
    pub sources: Sources,
    /// False if only the relay's readers see its results.
    pub stores: bool,
}

/// `dead` are the slots that nothing reads after the run.
pub(super) fn wire(steps: &[Uses], mut dead: Vec<Slot>) -> Vec<Wiring> {
    let mut wirings = sources(steps);
    for (step, wiring) in steps.iter().zip(&mut wirings).rev() {
        let results = step.results.as_deref().unwrap_or_default();
        wiring.stores = !results.iter().all(|result| dead.contains(result));
        if step.on == MaskSlot::ACTIVE {
            dead.extend(results);
        }
        let sources = wiring.sources.into_iter().chain(std::iter::repeat(Source::Stored));
        for (read, _) in step.reads.iter().zip(sources).filter(|&(_, from)| from == Source::Stored)
        {
            dead.retain(|slot| slot != read);
        }
    }
    wirings
}

fn sources(steps: &[Uses]) -> Vec<Wiring> {
    // What the relay holds, and the lanes in which that is the slot's value.
    let mut recent: [Option<(Slot, MaskSlot)>; 2] = [None; 2];
    let wire = |step: &Uses| {
        let mut sources = Sources::default();
        for (source, &read) in sources.iter_mut().zip(&step.reads).take(step.relayed) {
            let serves = |held: &Option<_>| {
                *held == Some((read, MaskSlot::ACTIVE))
                    || *held == Some((read, step.on)) && step.on.is_probe()
            };
            if let Some(at) = recent.iter().position(serves) {
                *source = [Source::Last, Source::BeforeLast][at];
            }
        }
        match &step.results {
            None => recent = [None; 2],
            Some(results) => {
                for &result in results {
                    recent = [Some((result, step.on)), recent[0].filter(|held| held.0 != result)];
                }
            }
        }
        Wiring { sources, stores: true }
    };
    steps.iter().map(wire).collect()
}
