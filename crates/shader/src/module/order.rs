//! The order of a function's basic blocks, which decides where lanes reconverge.
//!
//! It is a structured reverse post-order. Each construct's blocks are consecutive, a loop's continue
//! block follows its body, and a merge block follows the whole construct.

use std::collections::HashMap;

use rspirv::spirv::Op;

use super::{Block, Function};
use crate::error::{OrMalformed, Result, malformed};

/// Reverse post-order, with each header's merge and continue blocks visited first so that they come
/// last. Blocks that nothing refers to are dropped.
pub(super) fn sort_blocks(function: &mut Function) -> Result<()> {
    let blocks = &function.blocks;
    let index_of: HashMap<_, _> =
        (0..blocks.len()).map(|index| (blocks[index].label, index)).collect();
    let mut unvisited = Vec::new();
    for block in blocks {
        let indices = followers(block)?.into_iter().map(|label| index_of.get(&label).copied());
        let indices = indices.collect::<Option<Vec<_>>>();
        unvisited.push(Some(indices.or_malformed("a branch leads to a missing block")?));
    }
    let first = unvisited.first_mut().and_then(Option::take).or_malformed("a function is empty")?;
    let mut path = vec![(0, first)];
    let mut finished = Vec::new();
    while let Some((index, rest)) = path.last_mut() {
        match rest.pop() {
            Some(next) => path.extend(unvisited[next].take().map(|rest| (next, rest))),
            None => {
                finished.push(*index);
                path.pop();
            }
        }
    }
    let mut blocks: Vec<_> = function.blocks.drain(..).map(Some).collect();
    function.blocks = finished.iter().rev().filter_map(|&index| blocks[index].take()).collect();
    Ok(())
}

/// In the order that they should run.
fn followers(block: &Block) -> Result<Vec<u32>> {
    let Some(last) = block.instructions.last() else {
        return malformed(format!("block %{} is empty", block.label));
    };
    let mut labels = last.targets();
    if let Some(merge) = &block.merge {
        if merge.op == Op::LoopMerge {
            labels.push(merge.word(1)?);
        }
        labels.push(merge.word(0)?);
    }
    Ok(labels)
}
