//! Where a predicate's value comes from, and whether a register's is still needed.

use std::collections::HashSet;

use sass::{Instruction, Opcode, Predicate, Register};

use super::Code;

impl Code {
    /// The instruction that gives `predicate` the value read at `at`. Where several may, it is the
    /// nearest comparison before it.
    pub fn definition(&self, at: usize, predicate: Predicate) -> Option<usize> {
        let is_it =
            |own: &Predicate| (own.index, own.uniform) == (predicate.index, predicate.uniform);
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting = self.predecessors(at).to_vec();
        while let Some(earlier) = waiting.pop() {
            if !seen.insert(earlier) {
                continue;
            }
            if self.instructions[earlier].written_predicates().iter().any(is_it) {
                found.push(earlier);
            } else {
                waiting.extend(self.predecessors(earlier));
            }
        }
        let rank = |&own: &usize| (!is_predicate_logic(&self.instructions[own]), own < at, own);
        found.into_iter().max_by_key(rank)
    }

    /// Looks through negations, copies and combinations to the last comparison behind a definition.
    pub fn comparison(&self, definition: usize) -> usize {
        let mut at = definition;
        while is_predicate_logic(&self.instructions[at]) {
            match self.inputs(at).into_iter().filter(|&input| input < at).max() {
                Some(input) => at = input,
                None => break,
            }
        }
        at
    }

    /// The definitions of an instruction's predicate operands.
    pub fn inputs(&self, at: usize) -> Vec<usize> {
        let read = self.instructions[at].read_predicates().into_iter();
        read.filter_map(|predicate| self.definition(at, predicate)).collect()
    }

    /// Whether the value that `register` has on reaching `at` may be read.
    pub fn is_live(&self, at: usize, register: Register) -> bool {
        let mut seen = HashSet::new();
        let mut waiting = vec![at];
        while let Some(later) = waiting.pop() {
            let own = &self.instructions[later];
            if own.read_registers().contains(&register) {
                return true;
            }
            let overwrites =
                own.guard == Predicate::TRUE && own.written_registers().contains(&register);
            if !overwrites && seen.insert(later) {
                waiting.extend(self.successors(later));
            }
        }
        false
    }
}

fn is_predicate_logic(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.lane_twin(), Opcode::PLOP3 | Opcode::PSETP)
}
