//! A kernel, decoded once into straight-line runs of steps.

use std::ops::Range;

use lanes::{Chains, Entry, Path};
use sass::{Arch, Instruction, Opcode, Operand, Section};

use crate::decode::{Builder, Content, Decoder, Flag, Successors};
use crate::instructions::{self, Code, Control};
use crate::registers::{Layout, Slot};
use crate::state::State;

/// Bounds both a run's probes and, in an unoptimised build, the stack that its steps take.
const LONGEST_RUN: usize = 100;

/// The addresses that a loader gave to things.
pub struct Linkage<'a> {
    /// Of any symbol: a variable, a code section or an external function. Code needs addresses
    /// only where it is called or pointed to, and they need not be memory.
    pub address_of: &'a dyn Fn(&str) -> Option<u64>,
    /// The functions to leave to [`crate::Externals`].
    pub externals: &'a [&'a str],
}

impl Linkage<'_> {
    /// For code that refers to nothing outside its one section.
    pub const NONE: Linkage<'static> = Linkage { address_of: &|_| None, externals: &[] };
}

pub struct Program {
    pub(crate) arch: Arch,
    pub(crate) path: Path,
    pub(crate) code: Code,
    pub(crate) runs: Vec<Run>,
    pub(crate) chains: Chains<State>,
    pub(crate) layout: Layout,
    pub(crate) contents: Vec<(Slot, Content, u32)>,
    sections: Vec<Section>,
    probes: Vec<Probes>,
    refusals: Vec<(usize, String)>,
}

/// Instructions that are always issued together: only the first is jumped to, and only the last
/// may change which lanes are active.
pub struct Run {
    pub(crate) steps: Entry,
    pub(crate) guard: Flag,
    pub(crate) probes: u8,
    pub(crate) first: u32,
    pub(crate) len: u32,
    pub(crate) control: Control,
    /// The target and condition, if `control` is a plain branch or, as one never taken, nothing.
    pub(crate) plain_branch: Option<(u32, Flag)>,
}

/// Where in [`crate::Issue::probes`] an instruction's predicates are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    /// `None` without a guard, and for a control instruction, whose guard is [`crate::Issue::on`].
    pub guard: Option<Probe>,
    /// The predicate by which a `SEL` or `FSEL` chooses.
    pub selector: Option<Probe>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    pub index: u8,
    /// The predicate holds in the active lanes in which the probe does not.
    pub negated: bool,
}

impl Run {
    fn close(
        builder: &mut Builder,
        number: usize,
        span: Range<u32>,
        guard: Flag,
        control: Control,
    ) -> Run {
        let next = Some(number as u32 + 1);
        let unless = |condition| next.filter(|_| (guard, condition) != (Flag::TRUE, Flag::TRUE));
        let successors = match control {
            Control::Branch { target, condition } => {
                Successors::Runs([unless(condition), Some(target)])
            }
            Control::BranchTogether { target, .. }
            | Control::BranchOnConvergence { target, .. } => Successors::Runs([next, Some(target)]),
            Control::Exit { condition } => Successors::Runs([unless(condition), None]),
            Control::FellOff => Successors::Runs([None; 2]),
            Control::Next
            | Control::Join { .. }
            | Control::Break { .. }
            | Control::SyncWarp { .. }
            | Control::Barrier(_)
            | Control::Yield { .. } => Successors::Runs([next, None]),
            _ => Successors::Unknown,
        };
        let plain_branch = match control {
            Control::Branch { target, condition } => Some((target, condition)),
            Control::Next => Some((0, Flag::FALSE)),
            _ => None,
        };
        let probes = builder.close_run(successors, !matches!(control, Control::Next));
        let (first, len) = (span.start, span.len() as u32);
        Run { steps: Entry::default(), guard, probes, first, len, control, plain_branch }
    }

    /// Indices in [`Program::instructions`].
    pub fn instructions(&self) -> Range<usize> {
        self.first as usize..(self.first + self.len) as usize
    }

    pub fn probe_count(&self) -> usize {
        self.probes.into()
    }

    /// Whether [`crate::Issue::on`] is about its last instruction.
    pub fn ends_in_control(&self) -> bool {
        !matches!(self.control, Control::Next)
    }

    pub(crate) fn last(&self) -> u32 {
        (self.first + self.len).saturating_sub(1)
    }
}

impl Program {
    /// The kernel is the first section; the rest are what it may call. This cannot fail: whatever
    /// is not understood is refused when a warp reaches it.
    pub fn link(arch: Arch, sections: Vec<Section>, linkage: &Linkage, path: Path) -> Program {
        let code = Code::new(arch, &sections, linkage, LONGEST_RUN);
        let mut builder = Builder::new(arch, linkage, path);
        let (mut runs, mut probes) = (Vec::new(), Vec::new());
        for (number, section) in sections.iter().enumerate() {
            let base = probes.len() as u32;
            for range in code.runs_of(number) {
                let (mut control, mut guard) = (Control::Next, Flag::TRUE);
                for instruction in &section.instructions[range.clone()] {
                    builder.start_instruction(probes.len() as u32);
                    let mut decoder = Decoder::new(instruction, &mut builder);
                    probes.push(probe(&mut decoder));
                    if Control::ends_run(instruction) {
                        guard = decoder.guard();
                    }
                    control = instructions::decode(&mut decoder, &code, number);
                }
                let span = base + range.start as u32..base + range.end as u32;
                runs.push(Run::close(&mut builder, runs.len(), span, guard, control));
            }
            let end = probes.len() as u32;
            runs.push(Run::close(&mut builder, runs.len(), end..end, Flag::TRUE, Control::FellOff));
        }
        for (run, steps) in runs.iter_mut().zip(builder.emit()) {
            run.steps = steps;
        }
        let Builder { chains, layout, contents, refusals, .. } = builder;
        Program { arch, path, code, runs, chains, layout, contents, sections, probes, refusals }
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// Those of every section, in order. Runs, faults and accesses refer to them by index.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.sections.iter().flat_map(|section| &section.instructions)
    }

    /// For each instruction.
    pub fn probes(&self) -> &[Probes] {
        &self.probes
    }

    /// In order of instruction. An empty one follows each section.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// R4 onward, where the code uses them.
    pub(crate) fn argument_slots(&self) -> [Option<Slot>; 12] {
        std::array::from_fn(|at| {
            let wanted = Content::General(4 + at as u8);
            self.contents.iter().find(|(_, content, _)| *content == wanted).map(|&(slot, ..)| slot)
        })
    }

    /// Each instruction that would stop a warp, with what of it is not implemented.
    pub fn refusals(&self) -> impl Iterator<Item = (usize, &str)> {
        self.refusals.iter().map(|(instruction, reason)| (*instruction, reason.as_str()))
    }
}

fn probe(decoder: &mut Decoder) -> Probes {
    let instruction = decoder.instruction;
    if Control::ends_run(instruction) {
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
