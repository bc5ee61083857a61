//! The optimiser of micro-ops: copy propagation, dead-code elimination, result forwarding and
//! register allocation, in that order.
//!
//! Counts come from basic blocks, not micro-ops, so a micro-op may be removed. The passes keep two
//! invariants: at the end of a basic block each live register holds what the GPU's would, and
//! inactive lanes keep all that they held.

mod allocation;
mod copy_propagation;
mod liveness;

mod uses;

pub(crate) use uses::{BasicBlockUses, OpUses, Successors};

use crate::registers::{Layout, VReg};

/// `scratch` are the virtual registers that carry nothing from one basic block to another.
pub(super) fn optimize(basic_blocks: &mut [BasicBlockUses], scratch: &[VReg], layout: &mut Layout) {
    basic_blocks
        .iter_mut()
        .for_each(|basic_block| copy_propagation::propagate(&mut basic_block.ops));
    let live_after = liveness::after_each(basic_blocks, scratch, layout);
    let mut spares = Vec::new();
    for (basic_block, live) in basic_blocks.iter_mut().zip(live_after) {
        liveness::drop_unread(&mut basic_block.ops, live.clone());
        allocation::choose_origins(&mut basic_block.ops);
        allocation::allocate_results(&mut basic_block.ops, &live, &mut spares, layout);
    }
}
