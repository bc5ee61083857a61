//! Constant folding, copy propagation through trivial phis, value numbering within each basic block,
//! and dead-code elimination.
//!
//! The control-flow graph never changes, and no two selects are merged, so that conditionals are
//! counted as they were written.

use std::collections::HashMap;

use crate::ir::{Code, Inst, Op, Phi, Value};
use crate::operations::Alu;

/// Loops pass a simplification on by one round each, so a few rounds find nearly all.
const ROUNDS: usize = 4;

#[derive(Default)]
pub(super) struct Replacements(HashMap<Value, Value>);

impl Replacements {
    pub fn add(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.0.insert(old, new);
        }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value) {
            value = next;
        }
        value
    }

    pub fn apply(&self, code: &mut Code) {
        code.for_each_use(|value| *value = self.resolve(*value));
    }
}

pub(crate) fn simplify(code: &mut Code) {
    for _ in 0..ROUNDS {
        let mut replacements = Replacements::default();
        for block in 0..code.blocks.len() {
            code.blocks[block].phis.retain(|phi| keep_phi(phi, &mut replacements));
            let mut seen = HashMap::new();
            let mut insts = std::mem::take(&mut code.blocks[block].insts);
            insts.retain_mut(|inst| {
                inst.operands.iter_mut().for_each(|value| *value = replacements.resolve(*value));
                let known = known_result(inst, code, &mut seen);
                known.inspect(|&known| replacements.add(inst.results[0], known)).is_none()
            });
            code.blocks[block].insts = insts;
        }
        if replacements.0.is_empty() {
            break;
        }
        replacements.apply(code);
    }
    eliminate_dead_code(code);
}

fn keep_phi(phi: &Phi, replacements: &mut Replacements) -> bool {
    let incoming = phi.incoming.iter().map(|&(_, value)| replacements.resolve(value));
    let others: Vec<_> = incoming.filter(|&value| value != phi.result).collect();
    match others.split_first() {
        Some((&first, rest)) if rest.iter().all(|&value| value == first) => {
            replacements.add(phi.result, first);
            false
        }
        _ => true,
    }
}

fn known_result(
    inst: &Inst,
    code: &mut Code,
    seen: &mut HashMap<(Alu, Vec<Value>), Value>,
) -> Option<Value> {
    match inst.op {
        Op::CheckIndex { length } => code
            .constant(inst.operands[0])
            .filter(|&index| index < length)
            .map(|_| inst.operands[0]),
        // Each of these is a conditional of its own.
        Op::Alu(op @ (Alu::Select | Alu::Mix)) => code.fold(op, &inst.operands),
        Op::Alu(op) => code.fold(op, &inst.operands).or_else(|| {
            let first = *seen.entry((op, inst.operands.clone())).or_insert(inst.results[0]);
            (first != inst.results[0]).then_some(first)
        }),
        _ => None,
    }
}

pub(super) fn eliminate_dead_code(code: &mut Code) {
    let mut needs: Vec<&[Value]> = vec![&[]; code.kinds.len()];
    let mut phis = HashMap::new();
    let mut wanted = Vec::new();
    for block in &code.blocks {
        phis.extend(block.phis.iter().map(|phi| (phi.result, &phi.incoming)));
        wanted.extend(block.exit.operand);
        for inst in &block.insts {
            inst.results.iter().for_each(|&result| needs[result as usize] = &inst.operands);
            if inst.op.has_effect() {
                wanted.extend(&inst.operands);
            }
        }
    }
    let mut used = vec![false; code.kinds.len()];
    while let Some(value) = wanted.pop() {
        if !std::mem::replace(&mut used[value as usize], true) {
            wanted.extend(needs[value as usize]);
            wanted.extend(phis.get(&value).into_iter().copied().flatten().map(|&(_, value)| value));
        }
    }
    for block in &mut code.blocks {
        block.phis.retain(|phi| used[phi.result as usize]);
        block.insts.retain(|inst| {
            inst.op.has_effect() || inst.results.iter().any(|&result| used[result as usize])
        });
    }
}
