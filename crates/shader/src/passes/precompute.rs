//! What depends only on uniforms is worked out once, before the run. This saves our time alone:
//! the shader's work has been counted by now.

use super::simplify::{Replacements, drop_unused};
use crate::ir::{Code, Op, Source, Step};
use crate::memory::Memory;

pub(crate) fn precompute(code: &mut Code, memory: &Memory) {
    let mut replacements = Replacements::default();
    for block in 0..code.blocks.len() {
        let mut steps = std::mem::take(&mut code.blocks[block].steps);
        steps.retain_mut(|step| {
            step.operands.iter_mut().for_each(|value| *value = replacements.resolve(*value));
            let Some(words) = results(step, code, memory) else { return true };
            for (&result, word) in step.results.iter().zip(words) {
                replacements.add(result, code.value(Source::Uniform(word)));
            }
            false
        });
        code.blocks[block].steps = steps;
    }
    replacements.apply(code);
    drop_unused(code);
}

fn results(step: &Step, code: &Code, memory: &Memory) -> Option<[u32; 4]> {
    let mut words = [0; 3];
    for (word, &operand) in words.iter_mut().zip(&step.operands) {
        let (Source::Constant(known) | Source::Uniform(known)) = code.sources[operand as usize]
        else {
            return None;
        };
        *word = known;
    }
    match step.op {
        Op::Alu(op) => Some([op.apply(words); 4]),
        Op::ImageSize => Some(memory.images.get(words[0] as usize)?.measure(words[1])),
        _ => None,
    }
}
