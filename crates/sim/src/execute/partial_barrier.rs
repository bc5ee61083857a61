//! Finds out whether only some of a block's threads reached a barrier that is for all of them.
//!
//! CUDA leaves `__syncthreads()` undefined under a condition that differs between threads. The
//! compiler copies barriers, so two instructions are one barrier if they come from one source line.

use super::convergence::Group;
use crate::instructions::Terminator;
use crate::{BasicBlock, Dim3, Fault, FaultKind, Program};

/// `waiting` is each group at barrier `id`, with the number of its warp.
pub(super) fn find(
    program: &Program,
    block: Dim3,
    threads: u32,
    id: usize,
    waiting: &[(u32, Group)],
) -> Option<Fault> {
    let barrier =
        |group: Group| program.basic_blocks[group.basic_block as usize - 1].last() as usize;
    let source = |group| program.instructions().nth(barrier(group)).map(|barrier| &barrier.source);
    let in_line = || waiting.iter().filter(|&&(_, group)| !is_out_of_line(program, group));
    let &(warp, first) = in_line().next().or(waiting.first())?;
    // `__syncthreads()` is barrier 0. PTX that names another may mean to meet from two places.
    let elsewhere = in_line().filter(|&&(_, group)| id == 0 && source(group) != source(first));
    let count = |(_, group): &(u32, Group)| group.lanes.count_ones();
    let (elsewhere, present): (u32, u32) =
        (elsewhere.map(count).sum(), waiting.iter().map(count).sum());
    let (arrived, exited) = (present - elsewhere, threads - present);
    let kind = FaultKind::PartialBarrier { arrived, elsewhere, exited };
    (arrived < threads).then(|| Fault {
        kind,
        instruction: barrier(first),
        block,
        warp,
        lanes: first.lanes,
    })
}

/// Whether it is the compiler's copy for warps that arrive in parts, which has no line of its own.
fn is_out_of_line(program: &Program, group: Group) -> bool {
    matches!(
        program.basic_blocks[group.basic_block as usize],
        BasicBlock { terminator: Terminator::EndCollective, .. }
            | BasicBlock { len: 1, terminator: Terminator::Indirect { .. }, .. }
    )
}
