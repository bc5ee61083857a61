//! The control-flow graph of a kernel and of all that it may call.
//!
//! A call leads to its callee, and a return to wherever that function is called from. An indirect
//! jump may reach any label of its section, and an indirect call any function.

use std::collections::BTreeSet;
use std::ops::Range;

use sass::{Instruction, Opcode::*, Operand, Predicate, Section};

pub(super) struct BasicBlock {
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

/// A section, and the index of its first instruction among those of all sections.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub section: &'a Section,
    pub first: usize,
}

impl<'a> Placed<'a> {
    pub fn all(sections: &'a [Section]) -> Vec<Placed<'a>> {
        let place = |next: &mut usize, section: &'a Section| {
            let first = std::mem::replace(next, *next + section.instructions.len());
            Some(Placed { section, first })
        };
        sections.iter().scan(0, place).collect()
    }

    pub fn index_of(self, offset: u32) -> Option<usize> {
        let found = self.section.instructions.binary_search_by_key(&offset, |it| it.offset);
        found.ok().map(|index| self.first + index)
    }

    pub fn instructions(self) -> impl Iterator<Item = (usize, &'a Instruction)> {
        (self.first..).zip(&self.section.instructions)
    }

    fn functions(self) -> impl Iterator<Item = usize> {
        let inner = self.section.functions.iter().filter_map(move |it| self.index_of(it.offset));
        inner.chain([self.first])
    }
}

pub(super) fn of(sections: &[Section]) -> Vec<BasicBlock> {
    let sections = Placed::all(sections);
    let end = sections.last().map_or(0, |last| last.first + last.section.instructions.len());
    let functions: BTreeSet<usize> = sections.iter().flat_map(|it| it.functions()).collect();
    // Each flow instruction with where it leads, and each call's callee with its return site.
    let (mut jumps, mut calls, mut returns) = (Vec::new(), Vec::new(), Vec::new());
    for &placed in &sections {
        for (at, instruction) in placed.instructions().filter(|(_, it)| it.opcode.is_flow()) {
            let is_indirect = instruction.operands.iter().any(|it| it.register().is_some());
            let mut targets: Vec<usize> = match (instruction.opcode, instruction.operands.last()) {
                (EXIT | RET | KILL, _) => Vec::new(),
                (CALL, _) if is_indirect => functions.iter().skip(1).copied().collect(),
                (_, Some(Operand::Function(name))) => {
                    let named = sections.iter().filter(|it| it.section.name == *name);
                    named.map(|it| it.first).collect()
                }
                (BRA | JMP | CALL, _) => {
                    instruction.target().and_then(|it| placed.index_of(it)).into_iter().collect()
                }
                _ => placed.section.labels.iter().filter_map(|&it| placed.index_of(it)).collect(),
            };
            match instruction.opcode {
                CALL => calls.extend(targets.iter().map(|&callee| (callee, at + 1))),
                RET => returns.push(jumps.len()),
                _ => {}
            }
            // An external function has no code here.
            let is_external = instruction.opcode == CALL && (is_indirect || targets.is_empty());
            if is_external || is_conditional(instruction) {
                targets.push(at + 1);
            }
            jumps.push((at, targets));
        }
    }
    for jump in returns {
        let (at, targets) = &mut jumps[jump];
        let function = functions.range(..=*at).next_back();
        let callers = calls.iter().filter(|(callee, _)| Some(callee) == function);
        targets.extend(callers.map(|&(_, site)| site));
    }

    let ends = jumps.iter().flat_map(|(at, targets)| targets.iter().copied().chain([at + 1]));
    let leaders: BTreeSet<usize> = ends.chain(functions).chain([end]).collect();
    let leaders: Vec<usize> = leaders.into_iter().collect();
    let block_at = |&at: &usize| leaders.binary_search(&at).ok().filter(|_| at < end);
    let blocks = leaders.windows(2).map(|pair| {
        let jump = jumps.binary_search_by_key(&(pair[1] - 1), |(at, _)| *at);
        let targets = jump.map_or(&pair[1..], |jump| &jumps[jump].1);
        let successors = targets.iter().filter_map(block_at).collect();
        BasicBlock { instructions: pair[0]..pair[1], successors, predecessors: Vec::new() }
    });
    let mut blocks: Vec<_> = blocks.collect();
    for number in 0..blocks.len() {
        for next in blocks[number].successors.clone() {
            blocks[next].predecessors.push(number);
        }
    }
    blocks
}

fn is_conditional(instruction: &Instruction) -> bool {
    instruction.guard != Predicate::TRUE
        || instruction.operands.iter().any(|operand| operand.predicate().is_some())
        || instruction.has_modifier("DIV")
        || instruction.has_modifier("CONV")
}
