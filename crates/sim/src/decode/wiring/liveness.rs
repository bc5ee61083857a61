//! Which slots a lane may yet read. Each lane has its own words, so it does not matter here how
//! the lanes part and join.

use fixedbitset::FixedBitSet;

use super::{Role, RunUses, Successors, Uses};
use crate::registers::{Layout, Slot};

/// For each run, the slots that may be read after its steps.
pub(super) fn after_each(runs: &[RunUses], scratch: &[Slot], layout: &Layout) -> Vec<FixedBitSet> {
    let none = FixedBitSet::with_capacity(layout.len());
    let mut lasting = none.clone();
    lasting.insert_range(..);
    scratch.iter().for_each(|slot| lasting.remove(slot.index()));

    let (mut before, mut after) = (vec![none.clone(); runs.len()], vec![none; runs.len()]);
    let mut changed = true;
    while changed {
        changed = false;
        for (at, run) in runs.iter().enumerate().rev() {
            let mut live = after[at].clone();
            match run.successors {
                Successors::Runs(next) => {
                    next.into_iter().flatten().for_each(|next| live |= &before[next as usize])
                }
                Successors::Unknown => live.insert_range(..),
            }
            live &= &lasting;
            live.extend(run.operands.iter().map(|slot| slot.index()));
            after[at].clone_from(&live);
            for step in run.steps.iter().rev() {
                step_back(step, &mut live);
            }
            changed |= live != before[at];
            before[at] = live;
        }
    }
    after
}

/// `live` is what may be read after the steps.
pub(super) fn drop_unread(steps: &mut [Uses], mut live: FixedBitSet) {
    for step in steps.iter_mut().rev() {
        if !step_back(step, &mut live) {
            step.leave_out();
        }
    }
}

/// Turns what is live after a step into what is live before. Returns whether the step is needed.
fn step_back(step: &Uses, live: &mut FixedBitSet) -> bool {
    let is_read = step.results.iter().any(|result| live[result.index()]);
    if matches!(step.role, Role::Copy | Role::Pure) && !is_read {
        return false;
    }
    if step.overwrites() {
        step.results.iter().for_each(|result| live.remove(result.index()));
    }
    live.extend(step.reads.iter().map(|read| read.index()));
    true
}
