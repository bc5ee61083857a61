//! Constant propagation with the uniforms' values, which a driver's compiler does not know.
//!
//! This only makes the simulation faster. It must run after the shader's work has been counted.

use super::simplify::{Replacements, eliminate_dead_code};
use crate::ir::{Code, Inst, Op, ValueKind};
use crate::memory::Memory;

pub(crate) fn precompute(code: &mut Code, memory: &Memory) {
    let mut replacements = Replacements::default();
    for block in 0..code.blocks.len() {
        let mut insts = std::mem::take(&mut code.blocks[block].insts);
        insts.retain_mut(|inst| {
            inst.operands.iter_mut().for_each(|value| *value = replacements.resolve(*value));
            let Some(words) = results(inst, code, memory) else { return true };
            for (&result, word) in inst.results.iter().zip(words) {
                replacements.add(result, code.value(ValueKind::Uniform(word)));
            }
            false
        });
        code.blocks[block].insts = insts;
    }
    replacements.apply(code);
    eliminate_dead_code(code);
}

fn results(inst: &Inst, code: &Code, memory: &Memory) -> Option<[u32; 4]> {
    let mut words = [0; 3];
    for (word, &operand) in words.iter_mut().zip(&inst.operands) {
        *word = code.kinds[operand as usize].word()?;
    }
    match inst.op {
        Op::Alu(op) => Some([op.apply(words); 4]),
        Op::ImageSize => Some(memory.images.get(words[0] as usize)?.measure(words[1])),
        _ => None,
    }
}
