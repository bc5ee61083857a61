//! A kernel, decoded once into basic blocks of micro-ops.
//!
//! Counting is by basic block: all its instructions are issued for the same active lanes, so one
//! count serves them all, and the optimiser is free to remove or merge micro-ops.

use std::ops::Range;

use lanes::{Entry, Path, ThreadedCode};
use sass::{Arch, Instruction, Opcode, Operand, Section};

use crate::constant_banks::block_shared_bytes;
use crate::decode::{Builder, Content, Decoder, Flag, Successors};
use crate::instructions::{self, CodeMap, Terminator, ends_basic_block};
use crate::races::Races;
use crate::registers::{Layout, VReg};
use crate::state::State;
use crate::{Launch, Linkage, Probes};

/// Bounds both a basic block's probes and, in an unoptimised build, the stack that its micro-ops
/// take.
const LONGEST_BASIC_BLOCK: usize = 100;

pub struct Program {
    pub(crate) arch: Arch,
    pub(crate) path: Path,
    pub(crate) code: CodeMap,
    pub(crate) basic_blocks: Vec<BasicBlock>,
    pub(crate) threaded_code: ThreadedCode<State>,
    pub(crate) layout: Layout,
    pub(crate) contents: Vec<(VReg, Content, u32)>,
    pub(crate) races: Races,
    sections: Vec<Section>,
    probes: Vec<Probes>,
    refusals: Vec<(usize, String)>,
}

/// Instructions that are always issued together: only the first is jumped to, and only the last
/// may change which lanes are active.
pub struct BasicBlock {
    pub(crate) micro_ops: Entry,
    pub(crate) guard: Flag,
    pub(crate) probes: u8,
    pub(crate) first: u32,
    pub(crate) len: u32,
    pub(crate) terminator: Terminator,
    /// The target and condition, if `terminator` is a plain branch or, as one never taken, nothing.
    pub(crate) plain_branch: Option<(u32, Flag)>,
}

impl BasicBlock {
    fn close(
        builder: &mut Builder,
        number: usize,
        span: Range<u32>,
        guard: Flag,
        terminator: Terminator,
    ) -> BasicBlock {
        let next = Some(number as u32 + 1);
        let unless = |condition| next.filter(|_| (guard, condition) != (Flag::TRUE, Flag::TRUE));
        let successors = match terminator {
            Terminator::Branch { target, condition } => {
                Successors::Known([unless(condition), Some(target)])
            }
            Terminator::BranchTogether { target, .. }
            | Terminator::BranchOnConvergence { target, .. } => {
                Successors::Known([next, Some(target)])
            }
            Terminator::Exit { condition } => Successors::Known([unless(condition), None]),
            Terminator::FellOff => Successors::Known([None; 2]),
            Terminator::Next
            | Terminator::Bsync { .. }
            | Terminator::Break { .. }
            | Terminator::SyncWarp { .. }
            | Terminator::Barrier(_)
            | Terminator::Yield => Successors::Known([next, None]),
            _ => Successors::Unknown,
        };
        let plain_branch = match terminator {
            Terminator::Branch { target, condition } => Some((target, condition)),
            Terminator::Next => Some((0, Flag::FALSE)),
            _ => None,
        };
        let probes = builder.close_basic_block(successors, !matches!(terminator, Terminator::Next));
        let (first, len) = (span.start, span.len() as u32);
        BasicBlock {
            micro_ops: Entry::default(),
            guard,
            probes,
            first,
            len,
            terminator,
            plain_branch,
        }
    }

    /// Indices in [`Program::instructions`].
    pub fn instructions(&self) -> Range<usize> {
        self.first as usize..(self.first + self.len) as usize
    }

    pub fn probe_count(&self) -> usize {
        self.probes.into()
    }

    /// Whether [`crate::Issue::on`] is about its last instruction.
    pub fn has_terminator(&self) -> bool {
        !matches!(self.terminator, Terminator::Next)
    }

    pub(crate) fn last(&self) -> u32 {
        (self.first + self.len).saturating_sub(1)
    }
}

impl Program {
    /// The kernel is the first section; the rest are what it may call. This cannot fail: whatever
    /// is not understood is refused when a warp reaches it.
    pub fn link(arch: Arch, sections: Vec<Section>, linkage: &Linkage, path: Path) -> Program {
        let code = CodeMap::new(arch, &sections, linkage, LONGEST_BASIC_BLOCK);
        let mut builder = Builder::new(arch, linkage, path);
        let (mut basic_blocks, mut probes) = (Vec::new(), Vec::new());
        for (number, section) in sections.iter().enumerate() {
            let base = probes.len() as u32;
            for range in code.basic_blocks_of(number) {
                let (mut terminator, mut guard) = (Terminator::Next, Flag::TRUE);
                for instruction in &section.instructions[range.clone()] {
                    builder.start_instruction(probes.len() as u32);
                    let mut decoder = Decoder::new(instruction, &mut builder);
                    probes.push(probe(&mut decoder));
                    if ends_basic_block(instruction) {
                        guard = decoder.guard();
                    }
                    terminator = instructions::decode(&mut decoder, &code, number);
                }
                let span = base + range.start as u32..base + range.end as u32;
                basic_blocks.push(BasicBlock::close(
                    &mut builder,
                    basic_blocks.len(),
                    span,
                    guard,
                    terminator,
                ));
            }
            let end = probes.len() as u32;
            basic_blocks.push(BasicBlock::close(
                &mut builder,
                basic_blocks.len(),
                end..end,
                Flag::TRUE,
                Terminator::FellOff,
            ));
        }
        for (basic_block, micro_ops) in basic_blocks.iter_mut().zip(builder.emit()) {
            basic_block.micro_ops = micro_ops;
        }
        let Builder { threaded_code, layout, contents, refusals, .. } = builder;
        let races = Races::new(arch, &sections, basic_blocks.iter().map(BasicBlock::instructions));
        Program {
            arch,
            path,
            code,
            basic_blocks,
            threaded_code,
            layout,
            contents,
            races,
            sections,
            probes,
            refusals,
        }
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// Those of every section, in order. Basic blocks, faults and accesses refer to them by index.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.sections.iter().flat_map(|section| &section.instructions)
    }

    /// For each instruction.
    pub fn probes(&self) -> &[Probes] {
        &self.probes
    }

    /// In order of instruction. An empty one follows each section.
    pub fn basic_blocks(&self) -> &[BasicBlock] {
        &self.basic_blocks
    }

    /// The size of one block's shared memory.
    pub(crate) fn shared_bytes(&self, launch: &Launch) -> u32 {
        block_shared_bytes(self.arch, launch, |offset| {
            let constant = Content::Constant { bank: 0, offset };
            self.contents.iter().any(|&(_, content, _)| content == constant)
        })
    }

    /// Where a general register is, if the code uses it.
    pub(crate) fn vreg_of(&self, register: u8) -> Option<VReg> {
        let wanted = Content::General(register);
        self.contents.iter().find(|(_, content, _)| *content == wanted).map(|&(vreg, ..)| vreg)
    }

    /// Each instruction that would stop a warp, with what of it is not implemented.
    pub fn refusals(&self) -> impl Iterator<Item = (usize, &str)> {
        self.refusals.iter().map(|(instruction, reason)| (*instruction, reason.as_str()))
    }
}

fn probe(decoder: &mut Decoder) -> Probes {
    let instruction = decoder.instruction;
    if ends_basic_block(instruction) {
        return Probes::default();
    }
    let selector = match (instruction.opcode, instruction.operands.last()) {
        (Opcode::SEL | Opcode::FSEL, Some(&Operand::Predicate(predicate))) => {
            Some(decoder.probe(predicate))
        }
        _ => None,
    };
    Probes { guard: decoder.probe_guard(), selector }
}
