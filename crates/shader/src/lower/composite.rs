//! Building vectors, arrays and structures, and taking them apart. None of it takes a step.

use std::ops::Range;

use rspirv::spirv::Op;

use super::builder::words;
use super::{Lowering, Parts};
use crate::error::{OrMalformed, Result, malformed, unsupported};
use crate::module::Instruction;
use crate::operations::Alu;
use crate::types::{Scalar, Type};

impl<'a> Lowering<'a> {
    pub(super) fn composite(&self, instruction: &Instruction) -> Parts<'a> {
        let operand = |index| self.operand(instruction, index);
        Ok(Some(match instruction.op {
            Op::Undef | Op::ConstantNull => self.zeros(&*self.result_type(instruction)?)?,
            Op::CopyLogical | Op::SampledImage | Op::Image | Op::ExpectKHR => {
                operand(0)?.parts.to_vec()
            }
            Op::Bitcast => {
                let (from, to) = (operand(0)?, self.result_type(instruction)?);
                if [&from.of, &to].iter().any(|own| own.scalar() == Some(Scalar::F16)) {
                    return unsupported("a bit cast of 16-bit floats");
                }
                self.assemble(&to, &words(&from.parts))?
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                let count = self.result_type(instruction)?.count as usize;
                let mut parts = Vec::new();
                for &id in &instruction.operands {
                    if parts.len() <= count {
                        parts.extend_from_slice(&self.data(id)?.parts);
                    }
                }
                parts
            }
            Op::CompositeExtract => {
                let whole = operand(0)?;
                whole.parts[span(&whole.of, instruction.words_from(1))?].to_vec()
            }
            Op::CompositeInsert => {
                let mut parts = operand(1)?.parts.to_vec();
                let span = span(&operand(1)?.of, instruction.words_from(2))?;
                parts.splice(span, operand(0)?.parts.iter().copied());
                parts
            }
            Op::VectorShuffle => {
                let both = [self.vector(instruction, 0)?, self.vector(instruction, 1)?].concat();
                let pick = |&index: &u32| {
                    both.get(if index == u32::MAX { 0 } else { index as usize }).copied()
                };
                let picked = instruction.words_from(2).iter().map(pick).collect::<Option<_>>();
                picked.or_malformed("a shuffle picks a missing component")?
            }
            Op::VectorExtractDynamic => {
                let vector = self.vector(instruction, 0)?;
                let index = self.checked(self.scalar(instruction, 1)?, vector.len() as u32);
                let pick =
                    |so_far, (&part, at)| index.with_word(Alu::IEqual, at).select(part, so_far);
                vec![vector.iter().zip(0..).skip(1).fold(vector[0], pick)]
            }
            Op::VectorInsertDynamic => {
                let (vector, new) = (self.vector(instruction, 0)?, self.scalar(instruction, 1)?);
                let index = self.checked(self.scalar(instruction, 2)?, vector.len() as u32);
                let put = |(&old, at)| index.with_word(Alu::IEqual, at).select(new, old);
                vector.iter().zip(0..).map(put).collect()
            }
            _ => return Ok(None),
        }))
    }
}

/// The scalars that a list of indices leads to.
fn span(mut of: &Type, indices: &[u32]) -> Result<Range<usize>> {
    let mut start = 0;
    for &index in indices {
        let Some((part, first)) = of.part(index) else {
            return malformed(format!("a composite has no part {index}"));
        };
        (of, start) = (part, start + first as usize);
    }
    Ok(start..start + of.count as usize)
}
