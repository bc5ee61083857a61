//! Finds each predicate's definition and the instructions that it guards or steers.
//!
//! Uses are grouped by their reaching definition, and each group is one site: a conditional as the
//! machine code has it. Every use belongs to exactly one site.

use std::collections::BTreeMap;

use sass::{Instruction, Opcode, Operand, Predicate};

use super::{Code, Dependence, Spans, is_indirect};
use crate::Fate;

/// A conditional, as far as the code alone tells.
#[derive(Clone, Debug)]
pub struct Site {
    /// `None` for a branch through a table or a pointer, and for a predicate that nothing sets.
    pub definition: Option<usize>,
    /// In order of instruction; never empty.
    pub uses: Vec<Use>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub instruction: usize,
    /// What this use alone would make the conditional.
    pub fate: Fate,
    pub negated: bool,
    /// The instruction's counts of splits and its idle lanes are about this predicate. They are
    /// not for the guard of a select, or for the second predicate of a branch.
    pub counted: bool,
}

/// What a site does, which tells whose it is on a line with several statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    EndsLoop,
    /// Any other branch or exit.
    Steers,
    /// It only selects or predicates.
    Chooses,
}

impl Use {
    /// Whether it is a branch or an exit.
    pub fn steers(&self) -> bool {
        self.fate <= Fate::Exit
    }
}

impl Site {
    /// Its first use, which is where it lies among the branches.
    pub fn start(&self) -> usize {
        self.uses[0].instruction
    }

    /// What its outcome depends on.
    pub fn dependence(&self, code: &Code) -> Dependence {
        code.dependences()[self.definition.unwrap_or(self.start())]
    }

    /// The instruction whose line places it.
    pub fn anchor(&self, code: &Code) -> usize {
        self.definition.map_or(self.start(), |at| code.comparison(at))
    }

    pub fn branches(&self) -> impl Iterator<Item = usize> {
        self.uses.iter().filter(|usage| usage.fate == Fate::Branch).map(|usage| usage.instruction)
    }

    pub fn purpose(&self, code: &Code) -> Purpose {
        let mut steering = self.uses.iter().filter(|used| used.steers()).peekable();
        if steering.peek().is_none() {
            Purpose::Chooses
        } else if steering.any(|usage| code.controls_loop(usage.instruction)) {
            Purpose::EndsLoop
        } else {
            Purpose::Steers
        }
    }

    /// The instructions that only some lanes may run because of it, and its selects.
    pub fn extent(&self, code: &Code) -> Spans {
        let mut ranges = Vec::new();
        for used in &self.uses {
            match used.steers() {
                true => ranges.extend(code.apart_after(used.instruction).ranges()),
                false => ranges.push(used.instruction..used.instruction + 1),
            }
        }
        ranges.into_iter().collect()
    }

    /// Its [`Site::extent`], listed in order.
    pub fn controlled(&self, code: &Code) -> Vec<usize> {
        self.extent(code).iter().collect()
    }
}

/// In order of definition.
pub fn find_sites(code: &Code) -> Vec<Site> {
    let mut sites = BTreeMap::new();
    for (at, instruction) in code.instructions.iter().enumerate() {
        for (position, (predicate, fate)) in predicates_of(instruction).into_iter().enumerate() {
            let predicate = predicate.filter(|read| !read.is_constant());
            let definition = predicate.and_then(|read| code.definition(at, read));
            // `R2P` and a comparison's two results define several predicates at once.
            let key = (definition.unwrap_or(at), definition.and(predicate).map(|read| read.index));
            let negated = predicate.is_some_and(|read| read.negated);
            let site = sites.entry(key).or_insert(Site { definition, uses: Vec::new() });
            site.uses.push(Use { instruction: at, fate, negated, counted: position == 0 });
        }
    }
    sites.into_values().collect()
}

/// What decides which lanes do what, the one that the counts are about first.
fn predicates_of(instruction: &Instruction) -> Vec<(Option<Predicate>, Fate)> {
    let opcode = instruction.opcode;
    let guard = Some(instruction.guard).filter(|&guard| guard != Predicate::TRUE);
    let operand =
        |operand: Option<&Operand>| operand?.predicate().filter(|read| !read.is_constant());
    let mut found = Vec::new();
    if opcode.is_flow() {
        let fate =
            if matches!(opcode, Opcode::EXIT | Opcode::KILL) { Fate::Exit } else { Fate::Branch };
        if is_indirect(instruction) {
            found.push((None, fate));
        }
        let second = operand(instruction.operands.first());
        found.extend(guard.into_iter().chain(second).map(|read| (Some(read), fate)));
    } else {
        if matches!(opcode.lane_twin(), Opcode::SEL | Opcode::FSEL) {
            found.extend(
                operand(instruction.operands.last()).map(|read| (Some(read), Fate::Select)),
            );
        }
        found.extend(guard.map(|read| (Some(read), Fate::Predicated)));
    }
    found
}
