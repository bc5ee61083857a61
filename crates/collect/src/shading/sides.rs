//! What the sides of each conditional cost, when needed and if always run.

use std::collections::{BTreeMap, BTreeSet};

use profile::{Obstacle, Sides, Work};
use shader::{Program, Side};

use super::tally::Tally;

/// A blend is a conditional only if waves could skip at least this share of the shader's work.
const WORTH_SKIPPING: f64 = 0.01;

pub(super) fn measure(program: &Program, tally: &Tally) -> Vec<Sides> {
    let issued = |side: &Side| -> Work {
        side.work.iter().map(|&(block, work)| work * tally.blocks[block].executed as f64).sum()
    };
    let mut all = BTreeMap::new();
    for (block, own) in program.blocks.iter().zip(&tally.blocks).filter(|(_, own)| own.executed > 0)
    {
        let Some(branch) = &block.branch else { continue };
        let needed_by = [own.taken, own.not_taken].map(|alone| alone + own.diverged);
        let when_needed = branch.sides.each_ref().map(issued);
        let always = [0, 1].map(|side| match needed_by[side] {
            0 => branch.sides[side].work.iter().map(|&(_, work)| work * own.executed as f64).sum(),
            needed => when_needed[side] * (own.executed as f64 / needed as f64),
        });
        let unseen = (0..2).any(|side| needed_by[side] == 0 && branch.sides[side].has_loop);
        let obstacle = branch.obstacle.or(unseen.then_some(Obstacle::UnseenLoop));
        let (instruction, choices) = (branch.instruction, branch.choices as u64 * own.executed);
        add(&mut all, Sides { instruction, needed_by, when_needed, always, choices, obstacle });
    }
    let mut written = BTreeSet::new();
    for (gate, own) in program.gates.iter().zip(&tally.gates) {
        let evaluated = tally.blocks[gate.block].executed;
        let always = gate.sides.each_ref().map(issued);
        let when_needed = [0, 1]
            .map(|side| always[side] * (own.needed_by[side] as f64 / evaluated.max(1) as f64));
        let (instruction, choices) = (gate.instruction, gate.choices as u64 * evaluated);
        written.extend((!gate.blends).then_some(instruction));
        add(
            &mut all,
            Sides {
                instruction,
                needed_by: own.needed_by,
                when_needed,
                always,
                choices,
                obstacle: None,
            },
        );
    }
    let blocks = program.blocks.iter().zip(&tally.blocks);
    let whole: f64 = blocks.map(|(block, own)| block.work.operations * own.executed as f64).sum();
    let is_conditional = |sides: &Sides| {
        let unused =
            (0..2).map(|side| sides.always[side].operations - sides.when_needed[side].operations);
        program.instructions()[sides.instruction].flow.is_some()
            || written.contains(&sides.instruction)
            || unused.sum::<f64>() > WORTH_SKIPPING * whole
    };
    all.into_values().filter(is_conditional).collect()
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
    sum.choices += copy.choices;
    sum.obstacle = sum.obstacle.or(copy.obstacle);
}
