//! Instructions through which the lanes of a quad or a wave see one another.

use rspirv::spirv::{GroupOperation, Op};

use super::builder::words;
use super::{Lowering, Num, Parts};
use crate::error::{Result, unsupported};
use crate::hazard::Hazard;
use crate::ir::{self, Builtin, Extent};
use crate::module::{Instruction, Language, Stage};
use crate::operations::Alu;

/// The operation, and the value that it leaves others unchanged with.
fn reduction(op: Op) -> Option<(Alu, u32)> {
    Some(match op {
        Op::GroupNonUniformIAdd => (Alu::IAdd, 0),
        Op::GroupNonUniformFAdd => (Alu::FAdd, 0),
        Op::GroupNonUniformIMul => (Alu::IMul, 1),
        Op::GroupNonUniformFMul => (Alu::FMul, 1f32.to_bits()),
        Op::GroupNonUniformSMin => (Alu::SMin, i32::MAX as u32),
        Op::GroupNonUniformUMin => (Alu::UMin, u32::MAX),
        Op::GroupNonUniformFMin => (Alu::FMin, f32::INFINITY.to_bits()),
        Op::GroupNonUniformSMax => (Alu::SMax, i32::MIN as u32),
        Op::GroupNonUniformUMax => (Alu::UMax, 0),
        Op::GroupNonUniformFMax => (Alu::FMax, f32::NEG_INFINITY.to_bits()),
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => (Alu::And, !0),
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => (Alu::Or, 0),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => (Alu::Xor, 0),
        _ => return None,
    })
}

impl<'a> Lowering<'a> {
    pub(super) fn subgroup(&self, instruction: &Instruction) -> Parts<'a> {
        use Op::*;
        if let Some((combine, identity)) = reduction(instruction.op) {
            return self.reduce(instruction, combine, identity).map(Some);
        }
        // The older extensions' instructions have no scope before their operands.
        let older = matches!(
            instruction.op,
            SubgroupBallotKHR
                | SubgroupFirstInvocationKHR
                | SubgroupReadInvocationKHR
                | SubgroupAllKHR
                | SubgroupAnyKHR
                | SubgroupAllEqualKHR
        );
        let first = usize::from(!older);
        let scalar = |index| self.scalar(instruction, first + index);
        let mask =
            |index| self.fixed::<4>(instruction, first + index).map(|[low, high, ..]| [low, high]);
        let from = |lane: Num<'a>| {
            let value = self.operand(instruction, first)?;
            let operands = [vec![lane.half(0)], words(&value.parts)].concat();
            self.assemble(
                &value.of,
                &self.builder.emit(ir::Op::Shuffle, &operands, operands.len() - 1),
            )
        };
        let from_relative = |op| from(self.lane().with(op, scalar(1)?));
        let zero = self.builder.word(0);
        Ok(Some(match instruction.op {
            GroupNonUniformElect => vec![self.lane().with(Alu::IEqual, self.first_active())],
            GroupNonUniformAny | SubgroupAnyKHR => vec![self.any(scalar(0)?)],
            GroupNonUniformAll | SubgroupAllKHR => {
                vec![self.any(scalar(0)?.map(Alu::Not)).map(Alu::Not)]
            }
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                let value = self.operand(instruction, first)?;
                let is_float = value.of.scalar().is_some_and(|scalar| scalar.is_float());
                let unequal = if is_float { Alu::FUnequal } else { Alu::IUnequal };
                let pairs = from(self.first_active())?.into_iter().zip(value.parts.iter());
                let differs = pairs
                    .fold(zero, |any, (first, &part)| any.with(Alu::Or, first.with(unequal, part)));
                vec![self.any(differs).map(Alu::Not)]
            }
            GroupNonUniformBallot | SubgroupBallotKHR => self.padded_mask(self.ballot(scalar(0)?)),
            GroupNonUniformInverseBallot => vec![bit(mask(0)?, self.lane())],
            GroupNonUniformBallotBitExtract => vec![bit(mask(0)?, scalar(1)?)],
            GroupNonUniformBallotFindLSB => vec![lowest(self.below(mask(0)?, self.width()))],
            GroupNonUniformBallotFindMSB => {
                let [low, high] = self.below(mask(0)?, self.width());
                let in_high = high.map(Alu::HighestBit).with_word(Alu::IAdd, 32);
                vec![high.with_word(Alu::IEqual, 0).select(low.map(Alu::HighestBit), in_high)]
            }
            GroupNonUniformBallotBitCount => {
                let end = match instruction.named(1, GroupOperation::from_u32)? {
                    GroupOperation::ExclusiveScan => self.lane(),
                    GroupOperation::InclusiveScan => self.lane().with_word(Alu::IAdd, 1),
                    _ => self.width(),
                };
                let [low, high] = self.below(mask(1)?, end).map(|word| word.map(Alu::BitCount));
                vec![low.with(Alu::IAdd, high)]
            }
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
                from(self.first_active())?
            }
            GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupReadInvocationKHR => {
                from(scalar(1)?)?
            }
            GroupNonUniformShuffleXor => from_relative(Alu::Xor)?,
            GroupNonUniformShuffleUp => from_relative(Alu::ISub)?,
            GroupNonUniformShuffleDown => from_relative(Alu::IAdd)?,
            GroupNonUniformQuadSwap => {
                from(self.lane().with(Alu::Xor, scalar(1)?.with_word(Alu::IAdd, 1)))?
            }
            GroupNonUniformQuadBroadcast => {
                from(self.builder.word(3).select(scalar(1)?, self.lane()))?
            }
            GroupNonUniformRotateKHR => {
                let cluster =
                    if instruction.operands.len() > 3 { scalar(2)? } else { self.width() };
                let moved = self.lane().with(Alu::IAdd, scalar(1)?);
                from(cluster.with_word(Alu::ISub, 1).select(moved, self.lane()))?
            }
            _ => return self.quad(instruction),
        }))
    }

    fn quad(&self, instruction: &Instruction) -> Parts<'a> {
        use Op::*;
        let coarse = matches!(instruction.op, DPdxCoarse | DPdyCoarse | FwidthCoarse);
        let differences = || match self.module.stage() {
            Stage::Fragment => {
                Ok(self.derivatives(self.vector(instruction, 0)?, coarse, Hazard::Derivative))
            }
            Stage::Compute => unsupported("a derivative in a compute shader"),
            Stage::Vertex => unsupported("a derivative in a vertex shader"),
        };
        Ok(Some(match instruction.op {
            DPdx | DPdxFine | DPdxCoarse => differences()?[0].clone(),
            DPdy | DPdyFine | DPdyCoarse => differences()?[1].clone(),
            Fwidth | FwidthFine | FwidthCoarse => {
                let [across, down] = differences()?;
                across.iter().zip(down).map(|(x, y)| x.map(Alu::FAbs) + y.map(Alu::FAbs)).collect()
            }
            DemoteToHelperInvocation => self.builder.emit(ir::Op::Demote, &[], 0),
            IsHelperInvocationEXT => vec![self.is_helper()],
            _ => return Ok(None),
        }))
    }

    /// Along x, and along y.
    pub(super) fn derivatives(
        &self,
        values: &[Num<'a>],
        coarse: bool,
        purpose: Hazard,
    ) -> [Vec<Num<'a>>; 2] {
        let values: Vec<_> = values.iter().map(|value| value.half(0)).collect();
        let mut across =
            self.builder.emit(ir::Op::Derivatives { coarse, purpose }, &values, 2 * values.len());
        let down = across.split_off(values.len());
        [across, down]
    }

    fn reduce(
        &self,
        instruction: &Instruction,
        combine: Alu,
        identity: u32,
    ) -> Result<Vec<Num<'a>>> {
        let extent = match instruction.named(1, GroupOperation::from_u32)? {
            GroupOperation::Reduce => Extent::Cluster(64),
            GroupOperation::InclusiveScan => Extent::Inclusive,
            GroupOperation::ExclusiveScan => Extent::Exclusive,
            GroupOperation::ClusteredReduce => {
                Extent::Cluster(self.constant(instruction, 3)?.clamp(1, 64))
            }
            other => return unsupported(format!("the group operation {other:?}")),
        };
        if self.vector(instruction, 2)?.iter().any(|part| part.high.is_some()) {
            return unsupported("a subgroup reduction on 64 bits");
        }
        self.each(instruction, 2, |[part]| {
            let (part, identity) = match part.narrow.filter(|_| combine.is_signed()) {
                Some(scalar) => {
                    (part.sign_extended(), (identity as i32 >> (32 - 8 * scalar.bytes())) as u32)
                }
                None => (part, identity),
            };
            let part = self.unless_left_out(part, identity);
            self.builder.emit(ir::Op::Reduce { combine, identity, extent }, &[part], 1)[0]
        })
    }

    fn width(&self) -> Num<'a> {
        self.builder.builtin(Builtin::WaveWidth)
    }

    pub(super) fn lane(&self) -> Num<'a> {
        let index = self.builder.builtin(Builtin::LocalIndex);
        self.builder.for_free(|| index.with(Alu::And, self.width().with_word(Alu::ISub, 1)))
    }

    pub(super) fn is_helper(&self) -> Num<'a> {
        self.builder.emit(ir::Op::IsHelper, &[], 1)[0]
    }

    fn leaves_helpers_out(&self) -> bool {
        self.module.language == Language::Hlsl && self.module.stage() == Stage::Fragment
    }

    /// What a lane puts into an operation of the whole wave: its value, or else `neutral`.
    fn unless_left_out(&self, value: Num<'a>, neutral: u32) -> Num<'a> {
        if !self.leaves_helpers_out() {
            return value;
        }
        self.builder.for_free(|| self.is_helper().select(self.builder.word(neutral), value))
    }

    fn ballot(&self, holds: Num<'a>) -> [Num<'a>; 2] {
        self.ballot_with_helpers(self.unless_left_out(holds, 0))
    }

    fn ballot_with_helpers(&self, holds: Num<'a>) -> [Num<'a>; 2] {
        let words = self.builder.emit(ir::Op::Ballot, &[holds], 2);
        [words[0], words[1]]
    }

    fn any(&self, holds: Num<'a>) -> Num<'a> {
        let [low, high] = self.ballot(holds);
        self.builder.for_free(|| low.with(Alu::Or, high).with_word(Alu::IUnequal, 0))
    }

    fn first_active(&self) -> Num<'a> {
        let all = self.builder.word(!0);
        let active @ [low, high] = self.ballot(all);
        self.builder.for_free(|| {
            if !self.leaves_helpers_out() {
                return lowest(active);
            }
            // Helpers that are alone elect one of their own, or a loop over lanes would never end.
            let are_alone = low.with(Alu::Or, high).with_word(Alu::IEqual, 0);
            are_alone.select(lowest(self.ballot_with_helpers(all)), lowest(active))
        })
    }

    /// The bits of a mask for lanes below `end`.
    fn below(&self, [low, high]: [Num<'a>; 2], end: Num<'a>) -> [Num<'a>; 2] {
        let past_low = end.with_word(Alu::ISub, 32);
        [low.with(Alu::And, end.map(Alu::LowBits)), high.with(Alu::And, past_low.map(Alu::LowBits))]
    }

    /// As the four words of a ballot.
    pub(super) fn lanes_between(&self, start: Num<'a>, end: Num<'a>) -> Vec<Num<'a>> {
        let before = self.below([self.builder.word(!0); 2], start);
        self.padded_mask(self.below(before.map(|word| word.map(Alu::Not)), end))
    }

    fn padded_mask(&self, [low, high]: [Num<'a>; 2]) -> Vec<Num<'a>> {
        vec![low, high, self.builder.word(0), self.builder.word(0)]
    }
}

fn bit<'a>([low, high]: [Num<'a>; 2], lane: Num<'a>) -> Num<'a> {
    let word = lane.with_word(Alu::ULess, 32).select(low, high);
    word.with(Alu::ShiftRight, lane).with_word(Alu::And, 1).with_word(Alu::IUnequal, 0)
}

fn lowest([low, high]: [Num; 2]) -> Num {
    let in_high = high.map(Alu::LowestBit).with_word(Alu::IAdd, 32);
    low.with_word(Alu::IEqual, 0).select(in_high, low.map(Alu::LowestBit))
}
