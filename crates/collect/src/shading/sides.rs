//! What the sides of each conditional cost, when needed and if always run.

use std::collections::{BTreeMap, BTreeSet};

use profile::{Obstacle, Sides, Work};
use shader::{Hazard, Program, Side};

use super::selects::Selects;
use super::tally::Tally;
use crate::tally::BasicBlockTally;

/// A blend is a conditional only if waves could skip at least this share of the shader's work.
const WORTH_SKIPPING: f64 = 0.01;

/// `blocks` are the counts with flattened branches as selects, and `tally` has them as written.
pub(super) fn measure(
    program: &Program,
    tally: &Tally,
    blocks: &[BasicBlockTally],
    selects: &Selects,
) -> Vec<Sides> {
    let issued = |side: &Side| -> Work {
        side.work.iter().map(|&(block, work)| work * blocks[block].issues as f64).sum()
    };
    let mut all = BTreeMap::new();
    for (block, branch) in program.branches().filter(|&(block, _)| blocks[block].issues > 0) {
        let (counted, evaluated) = (&tally.blocks[block], blocks[block].issues);
        let needed_by =
            [counted.taken(), counted.not_taken()].map(|alone| alone + counted.diverged);
        let (instruction, choices) = (branch.instruction, branch.choices as u64 * evaluated);
        let sides = Sides { instruction, needed_by, choices, ..Sides::default() };
        let ran = branch.sides.each_ref().map(issued);
        if selects.covers(block) {
            let obstacle = branch.obstacle.filter(|&obstacle| obstacle == Obstacle::Leaves);
            let when_needed = if_skipped(ran, needed_by, evaluated);
            add(&mut all, Sides { when_needed, always: ran, obstacle, ..sides });
            continue;
        }
        let always = [0, 1].map(|side| match needed_by[side] {
            0 => branch.sides[side].work.iter().map(|&(_, work)| work * evaluated as f64).sum(),
            needed => ran[side] * (evaluated as f64 / needed as f64),
        });
        let unseen = (0..2).any(|side| needed_by[side] == 0 && branch.sides[side].has_loop);
        let obstacle = branch.obstacle.or(unseen.then_some(Obstacle::UnseenLoop));
        add(&mut all, Sides { when_needed: ran, always, obstacle, ..sides });
    }
    let mut written = BTreeSet::new();
    for (gate, counted) in program.gates.iter().zip(&tally.gates) {
        let evaluated = blocks[gate.block].issues;
        let always = gate.sides.each_ref().map(issued);
        let when_needed = if_skipped(always, counted.needed_by, evaluated);
        let (instruction, choices) = (gate.instruction, gate.choices as u64 * evaluated);
        written.extend((!gate.blends).then_some(instruction));
        add(
            &mut all,
            Sides {
                instruction,
                needed_by: counted.needed_by,
                when_needed,
                always,
                choices,
                obstacle: None,
                leaks_nan: tally.hazards.contains_key(&(instruction, Hazard::NanInBlend)),
            },
        );
    }
    let blocks = program.blocks.iter().zip(blocks);
    let whole: f64 =
        blocks.map(|(block, counted)| block.work.operations * counted.issues as f64).sum();
    let is_conditional = |sides: &Sides| {
        let unused =
            (0..2).map(|side| sides.always[side].operations - sides.when_needed[side].operations);
        program.instructions()[sides.instruction].flow.is_some()
            || written.contains(&sides.instruction)
            || unused.sum::<f64>() > WORTH_SKIPPING * whole
    };
    all.into_values().filter(is_conditional).collect()
}

/// The work of sides that always run, if each ran only when it is needed.
fn if_skipped(always: [Work; 2], needed_by: [u64; 2], evaluated: u64) -> [Work; 2] {
    [0, 1].map(|side| always[side] * (needed_by[side] as f64 / evaluated.max(1) as f64))
}

/// Sums the inlined copies of a conditional.
fn add(all: &mut BTreeMap<usize, Sides>, copy: Sides) {
    let sum = all
        .entry(copy.instruction)
        .or_insert(Sides { instruction: copy.instruction, ..Sides::default() });
    for side in 0..2 {
        sum.needed_by[side] += copy.needed_by[side];
        sum.when_needed[side] += copy.when_needed[side];
        sum.always[side] += copy.always[side];
    }
    sum.leaks_nan |= copy.leaks_nan;
    sum.choices += copy.choices;
    sum.obstacle = sum.obstacle.or(copy.obstacle);
}
