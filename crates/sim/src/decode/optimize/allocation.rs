//! Result forwarding and linear-scan register allocation within a basic block.
//!
//! Inactive lanes may still need what a register holds, so writing one takes a load, a blend and a
//! store. A value that dies within its basic block needs none of that: it goes whole into a spare
//! register, or nowhere if it is forwarded to all its readers.

use fixedbitset::FixedBitSet;
use lanes::Origin;

use super::uses::OpUses;
use crate::decode::{OpKind, WriteMode};
use crate::registers::{Layout, VReg};

pub(super) fn choose_origins(ops: &mut [OpUses]) {
    let mut recent: [Option<VReg>; 2] = [None; 2];
    for op in ops {
        for (origin, &read) in op.origins.iter_mut().zip(&op.reads).take(op.forwardable) {
            if let Some(at) = recent.iter().position(|&held| held == Some(read)) {
                *origin = [Origin::Last, Origin::BeforeLast][at];
            }
        }
        if op.kind == OpKind::Opaque {
            recent = [None; 2];
        }
        for &result in &op.results {
            recent = [Some(result), recent[0].filter(|&held| held != result)];
        }
    }
}

/// What a virtual register holds from one write of all active lanes to the next, guarded writes
/// included.
struct Value {
    vreg: VReg,
    /// The micro-op that made it, and which of its results it is.
    definition: (usize, usize),
    last_op: usize,
    is_loaded: bool,
    /// It must be in its own virtual register.
    is_pinned: bool,
}

/// `live` is what may be read after the micro-ops. `spares` are shared by all basic blocks.
pub(super) fn allocate_results(
    ops: &mut [OpUses],
    live: &FixedBitSet,
    spares: &mut Vec<VReg>,
    layout: &mut Layout,
) {
    for op in &mut *ops {
        op.modes = vec![WriteMode::Merged; op.results.len()];
    }
    // For each spare, the first micro-op at which it is free.
    let mut free_from = vec![0; spares.len()];
    for value in values(ops, live).into_iter().filter(|value| !value.is_pinned) {
        let (first, result) = value.definition;
        let spare = free_from.iter().position(|&free| free <= first).unwrap_or_else(|| {
            spares.push(layout.add());
            free_from.push(0);
            spares.len() - 1
        });
        free_from[spare] = value.last_op + 1;
        ops[first].results[result] = spares[spare];
        ops[first].modes[result] =
            if value.is_loaded { WriteMode::Whole } else { WriteMode::ForwardOnly };
        for op in &mut ops[first + 1..=value.last_op] {
            let amended = if op.overwrites() { &mut [] } else { &mut op.results[..] };
            for vreg in op.reads.iter_mut().chain(amended).filter(|vreg| **vreg == value.vreg) {
                *vreg = spares[spare];
            }
        }
    }
}

/// In order of origin.
fn values(ops: &[OpUses], live: &FixedBitSet) -> Vec<Value> {
    let mut values: Vec<Value> = Vec::new();
    for (at, op) in ops.iter().enumerate() {
        let origins = op.origins.into_iter().chain(std::iter::repeat(Origin::Stored));
        let amended = op.results.iter().filter(|_| !op.overwrites());
        for (&vreg, origin) in
            op.reads.iter().zip(origins).chain(amended.map(|vreg| (vreg, Origin::Stored)))
        {
            if let Some(value) = values.iter_mut().rfind(|value| value.vreg == vreg) {
                value.last_op = at;
                value.is_loaded |= origin == Origin::Stored;
                value.is_pinned |= op.kind == OpKind::Opaque;
            }
        }
        for (result, &vreg) in op.results.iter().enumerate().filter(|_| op.overwrites()) {
            let definition = (at, result);
            values.push(Value {
                vreg,
                definition,
                last_op: at,
                is_loaded: false,
                is_pinned: false,
            });
        }
    }
    let mut unclaimed = live.clone();
    for value in values.iter_mut().rev() {
        value.is_pinned |= unclaimed[value.vreg.index()];
        unclaimed.remove(value.vreg.index());
    }
    values
}
