//! The two sides of each branch, and whether if-conversion could replace it with a select.
//!
//! It could if the branch heads a diamond: two single-entry regions that meet at its immediate
//! post-dominator, and that have no side effects.

use std::ops::Range;

use profile::{Construct, Obstacle, Work};

use super::bounds::Bounds;
use super::cfg::Cfg;
use crate::conditionals::{Branch, Side};
use crate::ir::{Choice, Code, Op, Space};
use crate::module::Listing;
use crate::operations::Alu;

pub(crate) fn describe(
    bounds: &Bounds,
    listing: &Listing,
    work: &[Work],
    at: usize,
) -> Option<Branch> {
    let Bounds { code, cfg, .. } = *bounds;
    let block = &code.blocks[at];
    let instruction = *block.listed.last().filter(|_| block.exit.choice != Choice::Jump)?;
    let construct = construct(code, cfg, at, listing.line(instruction).unwrap_or_default());
    let rejoin = cfg.post_dominator[at].filter(|&merge| merge > at);
    let under = || {
        let blocks = at + 1..rejoin.unwrap_or(at);
        blocks.flat_map(|block| code.blocks[block].insts.iter().map(move |inst| (block, inst)))
    };
    let mut branch = Branch {
        hint: listing.hints.get(&instruction).copied(),
        merge: rejoin.filter(|&merge| {
            block.exit.targets.iter().all(|&to| to > at)
                && is_closed(code, cfg, at, at + 1..merge, merge)
        }),
        is_pure: rejoin.is_some() && under().all(|(_, inst)| effect(&inst.op).is_none()),
        instruction: instruction as usize,
        construct,
        sides: Default::default(),
        choices: 0,
        obstacle: Some(Obstacle::Leaves),
    };
    if let Some((sides, merge)) = diamond(code, cfg, at) {
        let may_guard = || {
            under().any(|(block, inst)| {
                matches!(inst.op, Op::CheckAddress { .. })
                    || matches!(inst.op, Op::CheckIndex { length }
                    if !bounds.holds_either_way(inst.operands[0], length, block, at))
            })
        };
        let effects = under().filter_map(|(_, inst)| effect(&inst.op));
        branch.obstacle = (effects.min_by_key(|&obstacle| obstacle != Obstacle::Leaves))
            .or_else(|| may_guard().then_some(Obstacle::GuardedIndex));
        branch.choices = code.blocks[merge].phis.len();
        branch.sides = sides.map(|blocks| Side {
            has_loop: blocks.clone().any(|block| cfg.loop_end[block].is_some()),
            work: blocks.map(|block| (block, work[block])).collect(),
        });
    }
    Some(branch)
}

/// Each side's blocks and the block where they meet, if nothing else enters or leaves them.
fn diamond(code: &Code, cfg: &Cfg, at: usize) -> Option<([Range<usize>; 2], usize)> {
    let exit = &code.blocks[at].exit;
    let (Choice::Branch, &[yes, no]) = (&exit.choice, exit.targets.as_slice()) else { return None };
    let merge = cfg.post_dominator[at]?;
    let (early, late) = (yes.min(no), yes.max(no));
    let closed = |side: &Range<usize>| is_closed(code, cfg, at, side.clone(), merge);
    let mut sides = [early..late, late..merge];
    if early != at + 1 || late > merge || !sides.iter().all(closed) {
        return None;
    }
    sides.rotate_left(usize::from(yes > no));
    Some((sides, merge))
}

/// Whether only the block `from` enters these blocks, and they leave only for `merge`.
fn is_closed(code: &Code, cfg: &Cfg, from: usize, blocks: Range<usize>, merge: usize) -> bool {
    blocks.clone().all(|block| {
        code.blocks[block].exit.targets.iter().all(|to| blocks.contains(to) || *to == merge)
            && cfg.predecessors[block]
                .iter()
                .all(|before| blocks.contains(before) || *before == from)
    })
}

fn effect(op: &Op) -> Option<Obstacle> {
    match op {
        // If only one side draws the pixel, the other discards it.
        Op::Demote | Op::Output => Some(Obstacle::Leaves),
        Op::Clear(_) | Op::Store { space: Space::Private(_), .. } => None,
        Op::Ballot | Op::Shuffle | Op::Reduce { .. } => Some(Obstacle::SideEffect),
        _ => op.has_effect().then_some(Obstacle::SideEffect),
    }
}

/// SPIR-V tells loops and switches apart. For the rest, the source line has to help.
fn construct(code: &Code, cfg: &Cfg, at: usize, line: &str) -> Construct {
    let exit = &code.blocks[at].exit;
    if matches!(exit.choice, Choice::Switch(_)) {
        return Construct::Switch;
    }
    let line = line.split("//").next().unwrap_or_default();
    let has_word =
        |word| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|token| token == word);
    if let Some(blocks) = cfg.loops_around(at).next() {
        let leaves =
            |block: usize| code.blocks[block].exit.targets.iter().any(|to| !blocks.contains(to));
        // naga writes a loop's condition as `if (condition) {} else { break; }`.
        let breaks = |&to: &usize| code.blocks[to].listed.len() == 1 && leaves(to);
        let is_first =
            code.blocks[*blocks.start()..at].iter().all(|block| block.exit.choice == Choice::Jump);
        let in_header = (has_word("for") || has_word("while")) && (is_first || !has_word("if"));
        if leaves(at) || in_header && exit.targets.iter().any(breaks) {
            return Construct::Loop;
        }
    }
    // A short-circuit operator's own condition is one of the values that its sides choose between.
    let merge = cfg.post_dominator[at].map(|merge| &code.blocks[merge]);
    let is_truth =
        |value| Some(value) == exit.operand || matches!(code.constant(value), Some(0 | u32::MAX));
    let negated = code.blocks[at].insts.last().filter(|inst| inst.op == Op::Alu(Alu::Not));
    let is_condition =
        |value| is_truth(value) || negated.is_some_and(|inst| inst.operands[0] == value);
    let yields_truth = merge.is_some_and(|merge| {
        matches!(merge.phis.as_slice(), [phi] if phi.incoming.iter().any(|&(_, value)| is_condition(value)))
    });
    // glslang negates the left side of `||`, and Slang gives true in place of the right side.
    let gives_true = merge.and_then(|merge| merge.phis.first()).is_some_and(|phi| {
        phi.incoming.iter().any(|&(_, value)| code.constant(value) == Some(u32::MAX))
    });
    let is_or = negated.is_some() || gives_true;
    match (line.contains("&&"), line.contains("||")) {
        (_, true) if yields_truth && (is_or || !line.contains("&&")) => Construct::Or,
        (true, _) if yields_truth => Construct::And,
        _ if line.contains('?') && !has_word("if") => Construct::Ternary,
        _ => Construct::If,
    }
}
