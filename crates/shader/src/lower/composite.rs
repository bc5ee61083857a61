//! Building vectors, arrays and structures, and taking them apart. Most of it takes no inst.

use std::ops::Range;

use rspirv::spirv::Op;

use super::builder::words;
use super::{Data, Lowering, Num, Parts};
use crate::error::{OrMalformed, Result, malformed};
use crate::module::Instruction;
use crate::operations::Alu;
use crate::types::Type;

impl<'a> Lowering<'a> {
    pub(super) fn composite(&self, instruction: &Instruction) -> Parts<'a> {
        let operand = |index| self.operand(instruction, index);
        Ok(Some(match instruction.op {
            Op::Undef | Op::ConstantNull => self.zeros(&*self.result_type(instruction)?)?,
            Op::CopyLogical | Op::SampledImage | Op::Image | Op::ExpectKHR => {
                operand(0)?.parts.to_vec()
            }
            Op::Bitcast => self.bit_cast(operand(0)?, &*self.result_type(instruction)?)?,
            Op::ConvertUToPtr => {
                let address = self.scalar(instruction, 0)?;
                vec![address.half(0).with_high(address.half(1))]
            }
            Op::ConvertPtrToU if self.result_type(instruction)?.words == 1 => {
                vec![self.scalar(instruction, 0)?.half(0)]
            }
            Op::ConvertPtrToU => vec![self.scalar(instruction, 0)?],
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

    /// Packs the scalars' bits into words, lowest first, and cuts those up again.
    fn bit_cast(&self, from: &Data<'a>, to: &Type) -> Result<Vec<Num<'a>>> {
        let (Some(old), Some(new)) = (from.of.scalar(), to.scalar()) else {
            // One is a buffer reference.
            return self.assemble(to, &words(&from.parts));
        };
        self.builder.for_free(|| {
            let pack = |fields: &[Num<'a>]| {
                let shifts = (0..32).step_by(8 * old.bytes() as usize);
                let placed = fields
                    .iter()
                    .zip(shifts)
                    .map(|(field, by)| shifted(field.encoded(old), Alu::ShiftLeft, by));
                placed
                    .reduce(|word, field| word.with(Alu::Or, field))
                    .expect("chunks are not empty")
            };
            let packed = words(&from.parts);
            let packed = packed.chunks(4 / old.bytes().min(4) as usize).map(pack);
            let cut = |word: Num<'a>| {
                let shifts = (0..32).step_by(8 * new.bytes() as usize);
                shifts.map(move |by| match new.bytes() {
                    size @ (1 | 2) => shifted(word, Alu::ShiftRight, by)
                        .with_word(Alu::And, (1 << (8 * size)) - 1),
                    _ => word,
                })
            };
            self.decode(to, &packed.flat_map(cut).take(to.words as usize).collect::<Vec<_>>())
        })
    }
}

fn shifted(word: Num, op: Alu, by: u32) -> Num {
    if by == 0 { word } else { word.with_word(op, by) }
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
