//! Liveness, by backward data flow to a fixed point, and dead-code elimination.
//!
//! Each lane has its own word of every register and follows one path of the control-flow graph, so
//! the scalar algorithm holds however the lanes diverge. A guarded write does not kill a register.

use fixedbitset::FixedBitSet;

use super::uses::{BasicBlockUses, OpUses, Successors};
use crate::decode::OpKind;
use crate::registers::{Layout, VReg};

/// For each basic block, the virtual registers that may be read after its micro-ops.
pub(super) fn after_each(
    basic_blocks: &[BasicBlockUses],
    scratch: &[VReg],
    layout: &Layout,
) -> Vec<FixedBitSet> {
    let none = FixedBitSet::with_capacity(layout.len());
    let mut lasting = none.clone();
    lasting.insert_range(..);
    scratch.iter().for_each(|vreg| lasting.remove(vreg.index()));

    let (mut before, mut after) =
        (vec![none.clone(); basic_blocks.len()], vec![none; basic_blocks.len()]);
    let mut changed = true;
    while changed {
        changed = false;
        for (at, basic_block) in basic_blocks.iter().enumerate().rev() {
            let mut live = after[at].clone();
            match basic_block.successors {
                Successors::Known(next) => {
                    next.into_iter().flatten().for_each(|next| live |= &before[next as usize])
                }
                Successors::Unknown => live.insert_range(..),
            }
            live &= &lasting;
            live.extend(basic_block.operands.iter().map(|vreg| vreg.index()));
            after[at].clone_from(&live);
            for op in basic_block.ops.iter().rev() {
                undo(op, &mut live);
            }
            changed |= live != before[at];
            before[at] = live;
        }
    }
    after
}

/// `live` is what may be read after the micro-ops.
pub(super) fn drop_unread(ops: &mut [OpUses], mut live: FixedBitSet) {
    for op in ops.iter_mut().rev() {
        if !undo(op, &mut live) {
            op.leave_out();
        }
    }
}

/// Turns what is live after a micro-op into what is live before. Returns whether the micro-op is
/// needed.
fn undo(op: &OpUses, live: &mut FixedBitSet) -> bool {
    let is_read = op.results.iter().any(|result| live[result.index()]);
    if matches!(op.kind, OpKind::Copy | OpKind::Pure) && !is_read {
        return false;
    }
    if op.overwrites() {
        op.results.iter().for_each(|result| live.remove(result.index()));
    }
    live.extend(op.reads.iter().map(|read| read.index()));
    true
}
