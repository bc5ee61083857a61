//! The core instructions that work component by component.

use rspirv::spirv::Op;

use super::{Lowering, Num, Parts, dot};
use crate::error::{OrMalformed, Result, unsupported};
use crate::ir;
use crate::module::{Instruction, Language};
use crate::operations::Alu;
use crate::types::Scalar;

/// The operation, and its number of operands.
fn direct(op: Op) -> Option<(Alu, usize)> {
    Some(match op {
        Op::FNegate => (Alu::FNeg, 1),
        Op::Not | Op::LogicalNot => (Alu::Not, 1),
        Op::BitCount => (Alu::BitCount, 1),
        Op::BitReverse => (Alu::BitReverse, 1),
        Op::FAdd => (Alu::FAdd, 2),
        Op::FSub => (Alu::FSub, 2),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => (Alu::FMul, 2),
        Op::FDiv => (Alu::FDiv, 2),
        Op::FMod => (Alu::FMod, 2),
        Op::FRem => (Alu::FRem, 2),
        Op::IAdd => (Alu::IAdd, 2),
        Op::ISub => (Alu::ISub, 2),
        Op::IMul => (Alu::IMul, 2),
        Op::UDiv => (Alu::UDiv, 2),
        Op::SDiv => (Alu::SDiv, 2),
        Op::UMod => (Alu::UMod, 2),
        Op::SRem => (Alu::SRem, 2),
        Op::SMod => (Alu::SMod, 2),
        Op::ShiftLeftLogical => (Alu::ShiftLeft, 2),
        Op::ShiftRightLogical => (Alu::ShiftRight, 2),
        Op::ShiftRightArithmetic => (Alu::ShiftRightSigned, 2),
        Op::BitwiseAnd | Op::LogicalAnd => (Alu::And, 2),
        Op::BitwiseOr | Op::LogicalOr => (Alu::Or, 2),
        Op::BitwiseXor | Op::LogicalNotEqual => (Alu::Xor, 2),
        Op::IEqual | Op::LogicalEqual => (Alu::IEqual, 2),
        Op::INotEqual => (Alu::IUnequal, 2),
        Op::ULessThan => (Alu::ULess, 2),
        Op::ULessThanEqual => (Alu::UAtMost, 2),
        Op::SLessThan => (Alu::SLess, 2),
        Op::SLessThanEqual => (Alu::SAtMost, 2),
        Op::FOrdEqual => (Alu::FEqual, 2),
        Op::FOrdNotEqual => (Alu::FApart, 2),
        Op::FUnordNotEqual => (Alu::FUnequal, 2),
        Op::FOrdLessThan => (Alu::FLess, 2),
        Op::FOrdLessThanEqual => (Alu::FAtMost, 2),
        Op::Select => (Alu::Select, 3),
        _ => return None,
    })
}

/// Another comparison, whether to swap its operands, and whether to negate its result.
fn comparison(op: Op) -> Option<(Alu, bool, bool)> {
    Some(match op {
        Op::UGreaterThan => (Alu::ULess, true, false),
        Op::UGreaterThanEqual => (Alu::UAtMost, true, false),
        Op::SGreaterThan => (Alu::SLess, true, false),
        Op::SGreaterThanEqual => (Alu::SAtMost, true, false),
        Op::FOrdGreaterThan => (Alu::FLess, true, false),
        Op::FOrdGreaterThanEqual => (Alu::FAtMost, true, false),
        Op::FUnordEqual => (Alu::FApart, false, true),
        Op::FUnordLessThan => (Alu::FAtMost, true, true),
        Op::FUnordLessThanEqual => (Alu::FLess, true, true),
        Op::FUnordGreaterThan => (Alu::FAtMost, false, true),
        Op::FUnordGreaterThanEqual => (Alu::FLess, false, true),
        _ => return None,
    })
}

impl<'a> Lowering<'a> {
    /// One operation on the `count` operands from `first` on.
    pub(super) fn directly(
        &self,
        instruction: &Instruction,
        first: usize,
        (op, count): (Alu, usize),
    ) -> Result<Vec<Num<'a>>> {
        match count {
            1 => self.each::<1, _>(instruction, first, |operands| self.builder.alu(op, &operands)),
            2 => self.each::<2, _>(instruction, first, |operands| self.builder.alu(op, &operands)),
            _ => self.each::<3, _>(instruction, first, |operands| self.builder.alu(op, &operands)),
        }
    }

    pub(super) fn arithmetic(&self, instruction: &Instruction) -> Parts<'a> {
        let needs_whole_words = matches!(
            instruction.op,
            Op::BitReverse
                | Op::IAddCarry
                | Op::UMulExtended
                | Op::SMulExtended
                | Op::UDotAccSat
                | Op::SDotAccSat
                | Op::SUDotAccSat
        );
        if needs_whole_words
            && self.result_type(instruction)?.scalars().iter().any(|scalar| scalar.is_narrow())
        {
            return unsupported(format!("Op{:?} on 8 or 16 bits", instruction.op));
        }
        match direct(instruction.op) {
            Some((op @ (Alu::UDiv | Alu::SDiv | Alu::UMod | Alu::SRem), _))
                if self.module.language == Language::Wgsl =>
            {
                let divide = |[a, b]: [Num<'a>; 2]| {
                    let nonzero = || b.with(Alu::IEqual, b.bits_like(0)).select(b.bits_like(1), b);
                    a.with(op, self.builder.for_free(nonzero))
                };
                return self.each(instruction, 0, divide).map(Some);
            }
            Some(operation) => return self.directly(instruction, 0, operation).map(Some),
            None => {}
        }
        let unary = |f: &dyn Fn(Num<'a>) -> Num<'a>| self.each(instruction, 0, |[a]| f(a));
        if let Some((op, swapped, negated)) = comparison(instruction.op) {
            let compare = |[a, b]: [Num<'a>; 2]| {
                let holds = if swapped { b.with(op, a) } else { a.with(op, b) };
                if negated { holds.map(Alu::Not) } else { holds }
            };
            return self.each(instruction, 0, compare).map(Some);
        }
        let reduced = |op| {
            let parts = self.vector(instruction, 0)?;
            Ok(vec![parts[1..].iter().fold(parts[0], |so_far, &part| so_far.with(op, part))])
        };
        // A structure of two vectors.
        let paired = |f: &dyn Fn(Num<'a>, Num<'a>) -> (Num<'a>, Num<'a>)| {
            let pairs = self.each(instruction, 0, |[a, b]| f(a, b))?;
            let (first, second): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            Ok([first, second].concat())
        };
        let as_one = |holds: Num<'a>| holds.with_word(Alu::And, 1);
        match instruction.op {
            Op::SNegate => unary(&|a| a.bits_like(0).with(Alu::ISub, a)),
            Op::IsNan => unary(&|a| a.with(Alu::FUnequal, a)),
            Op::IsInf => unary(&|a| a.map(Alu::FAbs).with(Alu::FEqual, a.like(f64::INFINITY))),
            Op::QuantizeToF16 => unary(&|a| a.map(Alu::RoundToHalf)),
            Op::Any => reduced(Alu::Or),
            Op::All => reduced(Alu::And),
            Op::Dot => Ok(vec![dot(self.vector(instruction, 0)?, self.vector(instruction, 1)?)]),
            Op::UDot | Op::SDot | Op::SUDot => Ok(vec![self.integer_dot(instruction)?]),
            Op::UDotAccSat | Op::SDotAccSat | Op::SUDotAccSat => {
                let add = if instruction.op == Op::UDotAccSat {
                    Alu::UAddSaturated
                } else {
                    Alu::SAddSaturated
                };
                let (dot, start) = (self.integer_dot(instruction)?, self.scalar(instruction, 2)?);
                Ok(vec![self.builder.for_free(|| dot.with(add, start))])
            }
            Op::IAddCarry => paired(&|a, b| {
                let sum = a.with(Alu::IAdd, b);
                (sum, as_one(sum.with(Alu::ULess, a)))
            }),
            Op::ISubBorrow => paired(&|a, b| (a.with(Alu::ISub, b), as_one(a.with(Alu::ULess, b)))),
            Op::UMulExtended => paired(&|a, b| (a.with(Alu::IMul, b), a.with(Alu::UMulHigh, b))),
            Op::SMulExtended => paired(&|a, b| (a.with(Alu::IMul, b), a.with(Alu::SMulHigh, b))),
            Op::BitFieldInsert => self.each(instruction, 0, |[base, field, offset, count]| {
                let mask = count.map(Alu::LowBits).with(Alu::ShiftLeft, offset);
                mask.select(field.with(Alu::ShiftLeft, offset), base)
            }),
            Op::BitFieldUExtract => self.each(instruction, 0, |[base, offset, count]| {
                base.with(Alu::ShiftRight, offset).with(Alu::And, count.map(Alu::LowBits))
            }),
            Op::BitFieldSExtract => self.each(instruction, 0, |[base, offset, count]| {
                let rest = self.builder.word(32).with(Alu::ISub, count);
                let at_top = base.with(Alu::ShiftLeft, rest.with(Alu::ISub, offset));
                at_top
                    .with(Alu::ShiftRightSigned, rest)
                    .with(Alu::And, count.with_word(Alu::IUnequal, 0))
            }),
            _ => return self.conversion(instruction),
        }
        .map(Some)
    }

    /// Of two vectors, or of two words that hold four bytes each.
    fn integer_dot(&self, instruction: &Instruction) -> Result<Num<'a>> {
        let components = |operand, signed| -> Result<Vec<_>> {
            let down = if signed { Alu::ShiftRightSigned } else { Alu::ShiftRight };
            Ok(match self.vector(instruction, operand)? {
                [word] => self.builder.for_free(|| {
                    [0, 8, 16, 24]
                        .map(|by| word.with_word(Alu::ShiftLeft, by).with_word(down, 24))
                        .into()
                }),
                vector if signed => vector.iter().map(|part| part.sign_extended()).collect(),
                vector => vector.into(),
            })
        };
        if self.result_type(instruction)?.words > 1 {
            return unsupported("an integer dot product of 64 bits");
        }
        let a = components(0, !matches!(instruction.op, Op::UDot | Op::UDotAccSat))?;
        let b = components(1, matches!(instruction.op, Op::SDot | Op::SDotAccSat))?;
        let sum = self.builder.for_free(|| {
            let products = a.iter().zip(b).map(|(a, b)| a.with(Alu::IMul, b));
            products.fold(self.builder.word(0), |sum, product| sum.with(Alu::IAdd, product))
        });
        // A GPU has one instruction for all of that, which this stands for.
        Ok(sum.with_word(Alu::Or, 0))
    }

    fn conversion(&self, instruction: &Instruction) -> Parts<'a> {
        const FLOAT: [Scalar; 2] = [Scalar::F32, Scalar::F64];
        const SIGNED: [Scalar; 2] = [Scalar::I32, Scalar::I64];
        const UNSIGNED: [Scalar; 2] = [Scalar::U32, Scalar::U64];
        let (from, to, narrow) = match instruction.op {
            Op::ConvertFToS => (FLOAT, SIGNED, Alu::FToS),
            Op::ConvertFToU => (FLOAT, UNSIGNED, Alu::FToU),
            Op::ConvertSToF => (SIGNED, FLOAT, Alu::SToF),
            Op::ConvertUToF => (UNSIGNED, FLOAT, Alu::UToF),
            Op::FConvert => (FLOAT, FLOAT, Alu::Copy),
            Op::SConvert => (SIGNED, SIGNED, Alu::Copy),
            Op::UConvert => (UNSIGNED, UNSIGNED, Alu::Copy),
            _ => return Ok(None),
        };
        let result =
            self.result_type(instruction)?.scalar().or_malformed("a conversion is to no number")?;
        let to = to[result.words() as usize - 1];
        let convert = |[a]: [Num<'a>; 1]| {
            let a = if from == SIGNED { a.sign_extended() } else { a };
            if a.high.is_none() && to.words() == 1 {
                return a.map(narrow);
            }
            let op = ir::Op::Convert { from: from[usize::from(a.high.is_some())], to };
            let result = self.builder.emit(op, &[a.half(0), a.half(1)], 2);
            if to.words() == 1 { result[0] } else { result[0].with_high(result[1]) }
        };
        self.each(instruction, 0, convert).map(Some)
    }
}
