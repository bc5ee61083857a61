//! Copy propagation within a basic block: a micro-op reads a value where it came from, rather than
//! where it was moved to. A guarded copy is not propagated, since it leaves some lanes as they
//! were.

use super::uses::OpUses;
use crate::decode::OpKind;
use crate::registers::VReg;

pub(super) fn propagate(ops: &mut [OpUses]) {
    // Each copy that still equals its original.
    let mut available: Vec<(VReg, VReg)> = Vec::new();
    for op in ops {
        if op.kind != OpKind::Opaque {
            for read in &mut op.reads {
                if let Some(&(_, original)) = available.iter().find(|(copy, _)| copy == read) {
                    *read = original;
                }
            }
        }
        if op.kind == OpKind::Copy && op.reads == op.results {
            op.leave_out();
        }
        let changed = if op.kind == OpKind::Opaque { &op.reads } else { &op.results };
        available.retain(|(copy, original)| !changed.contains(copy) && !changed.contains(original));
        if op.kind == OpKind::Copy && op.overwrites() {
            available.push((op.results[0], op.reads[0]));
        }
    }
}
