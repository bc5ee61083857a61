//! Atomic operations of 32 and 64 bits.

use rspirv::spirv::Op;

use super::{Lowering, Parts, Root};
use crate::error::{Result, malformed, unsupported};
use crate::ir;
use crate::module::Instruction;
use crate::operations::Alu;

impl<'a> Lowering<'a> {
    pub(super) fn atomic(&self, instruction: &Instruction) -> Parts<'a> {
        let given = |index| self.scalar(instruction, index);
        let (zero, one) = (self.builder.word(0), self.builder.word(1));
        let is_wide = || -> Result<bool> { Ok(self.pointer(instruction, 0)?.of.size == 8) };
        let (combine, values) = match instruction.op {
            // A plain access of two words could be torn.
            Op::AtomicLoad if is_wide()? => (Alu::Or, vec![zero]),
            Op::AtomicStore if is_wide()? => (Alu::Exchange, vec![given(3)?]),
            Op::AtomicLoad => return self.load(&self.pointer(instruction, 0)?).map(Some),
            Op::AtomicStore => {
                self.store(&self.pointer(instruction, 0)?, &[given(3)?])?;
                return Ok(Some(Vec::new()));
            }
            Op::AtomicIIncrement => (Alu::IAdd, vec![one]),
            Op::AtomicIDecrement => (Alu::ISub, vec![one]),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                (Alu::CompareExchange, vec![given(4)?, given(5)?])
            }
            op => match combination(op) {
                Some(combine) => (combine, vec![given(3)?]),
                None => return Ok(None),
            },
        };
        let pointer = self.pointer(instruction, 0)?;
        if pointer.of.count != 1 || pointer.of.size < 4 {
            return unsupported("an atomic operation on 8 or 16 bits");
        } else if matches!(pointer.root, Root::Private(_)) {
            return malformed("an atomic operation is on a private variable");
        }
        let (words, [buffer, address]) = (pointer.of.words as usize, self.locate(&pointer)?);
        let mut operands = vec![buffer, address.with_word(Alu::IAdd, pointer.offset)];
        operands.extend(values.iter().flat_map(|value| (0..words).map(|half| value.half(half))));
        let old = self.builder.emit(ir::Op::Atomic { combine, wide: words == 2 }, &operands, words);
        self.assemble(&pointer.of, &old).map(Some)
    }
}

fn combination(op: Op) -> Option<Alu> {
    Some(match op {
        Op::AtomicExchange => Alu::Exchange,
        Op::AtomicIAdd => Alu::IAdd,
        Op::AtomicISub => Alu::ISub,
        Op::AtomicSMin => Alu::SMin,
        Op::AtomicUMin => Alu::UMin,
        Op::AtomicSMax => Alu::SMax,
        Op::AtomicUMax => Alu::UMax,
        Op::AtomicAnd => Alu::And,
        Op::AtomicOr => Alu::Or,
        Op::AtomicXor => Alu::Xor,
        Op::AtomicFAddEXT => Alu::FAdd,
        Op::AtomicFMinEXT => Alu::FMin,
        Op::AtomicFMaxEXT => Alu::FMax,
        _ => return None,
    })
}
