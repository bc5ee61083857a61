//! Where each of a run's values is kept. Idle lanes may need what a register holds, so a write to
//! one is a merge. A value that ends within its run can go whole into a spare slot, or nowhere.

use fixedbitset::FixedBitSet;
use lanes::Source;

use super::{Role, Uses};
use crate::decode::Keep;
use crate::registers::{Layout, Slot};

pub(super) fn choose_sources(steps: &mut [Uses]) {
    let mut recent: [Option<Slot>; 2] = [None; 2];
    for step in steps {
        for (source, &read) in step.sources.iter_mut().zip(&step.reads).take(step.relayed) {
            if let Some(at) = recent.iter().position(|&held| held == Some(read)) {
                *source = [Source::Last, Source::BeforeLast][at];
            }
        }
        if step.role == Role::Opaque {
            recent = [None; 2];
        }
        for &result in &step.results {
            recent = [Some(result), recent[0].filter(|&held| held != result)];
        }
    }
}

/// What a slot holds from one write of all active lanes to the next, guarded writes included.
struct Value {
    slot: Slot,
    /// The step that made it, and which of its results it is.
    origin: (usize, usize),
    last_step: usize,
    is_loaded: bool,
    /// It must be in its own slot.
    is_pinned: bool,
}

/// `live` is what may be read after the steps. `spares` are shared by all runs.
pub(super) fn place_results(
    steps: &mut [Uses],
    live: &FixedBitSet,
    spares: &mut Vec<Slot>,
    layout: &mut Layout,
) {
    for step in &mut *steps {
        step.keeps = vec![Keep::Merged; step.results.len()];
    }
    // For each spare, the first step at which it is free.
    let mut free_from = vec![0; spares.len()];
    for value in values(steps, live).into_iter().filter(|value| !value.is_pinned) {
        let (first, result) = value.origin;
        let spare = free_from.iter().position(|&free| free <= first).unwrap_or_else(|| {
            spares.push(layout.add());
            free_from.push(0);
            spares.len() - 1
        });
        free_from[spare] = value.last_step + 1;
        steps[first].results[result] = spares[spare];
        steps[first].keeps[result] = if value.is_loaded { Keep::Whole } else { Keep::Nowhere };
        for step in &mut steps[first + 1..=value.last_step] {
            let amended = if step.overwrites() { &mut [] } else { &mut step.results[..] };
            for slot in step.reads.iter_mut().chain(amended).filter(|slot| **slot == value.slot) {
                *slot = spares[spare];
            }
        }
    }
}

/// In order of origin.
fn values(steps: &[Uses], live: &FixedBitSet) -> Vec<Value> {
    let mut values: Vec<Value> = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let sources = step.sources.into_iter().chain(std::iter::repeat(Source::Stored));
        let amended = step.results.iter().filter(|_| !step.overwrites());
        for (&slot, source) in
            step.reads.iter().zip(sources).chain(amended.map(|slot| (slot, Source::Stored)))
        {
            if let Some(value) = values.iter_mut().rfind(|value| value.slot == slot) {
                value.last_step = at;
                value.is_loaded |= source == Source::Stored;
                value.is_pinned |= step.role == Role::Opaque;
            }
        }
        for (result, &slot) in step.results.iter().enumerate().filter(|_| step.overwrites()) {
            let origin = (at, result);
            values.push(Value { slot, origin, last_step: at, is_loaded: false, is_pinned: false });
        }
    }
    let mut unclaimed = live.clone();
    for value in values.iter_mut().rev() {
        value.is_pinned |= unclaimed[value.slot.index()];
        unclaimed.remove(value.slot.index());
    }
    values
}
