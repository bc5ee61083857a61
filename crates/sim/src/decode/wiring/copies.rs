//! Lets a step read a value where it came from, rather than where it was moved to.

use super::{Role, Uses};
use crate::registers::Slot;

pub(super) fn bypass(steps: &mut [Uses]) {
    // Each copy that still equals its original.
    let mut copies: Vec<(Slot, Slot)> = Vec::new();
    for step in steps {
        if step.role != Role::Opaque {
            for read in &mut step.reads {
                if let Some(&(_, original)) = copies.iter().find(|(copy, _)| copy == read) {
                    *read = original;
                }
            }
        }
        if step.role == Role::Copy && step.reads == step.results {
            step.leave_out();
        }
        let changed = if step.role == Role::Opaque { &step.reads } else { &step.results };
        copies.retain(|(copy, original)| !changed.contains(copy) && !changed.contains(original));
        if step.role == Role::Copy && step.overwrites() {
            copies.push((step.results[0], step.reads[0]));
        }
    }
}
