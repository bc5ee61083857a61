//! What the observer needs to know of a program, worked out once.

use std::ops::Range;

use catalog::{flow_of, involves_other_threads};
use profile::Flow;
use sass::{Class, Instruction, Opcode};
use sim::{Probes, Program};

use super::reordering;
use crate::order::Reordering;

/// Each loop's share of a sampled warp's requests.
const REQUESTS_PER_LOOP: usize = 128;
/// What is kept of an instruction outside any loop, which may still be called again and again.
const REQUESTS_ELSEWHERE: u8 = 8;

pub(super) struct Plan {
    pub basic_blocks: Vec<BasicBlockPlan>,
    /// For each probe of each basic block.
    pub probes: Vec<ProbePlan>,
    /// For each instruction.
    pub probed: Vec<Probes>,
    /// Some instruction involves other threads, so moving threads between warps means nothing.
    pub cooperates: bool,
    pub reordering: Reordering,
    /// For each instruction.
    pub flows: Vec<Option<Flow>>,
    /// For each access site, an instruction that may reach global or constant memory: how many of
    /// its requests a sampled warp keeps.
    pub quotas: Vec<u8>,
    /// For each instruction, its number as an access site.
    access_sites: Vec<Option<u32>>,
}

pub(super) struct BasicBlockPlan {
    pub first: u32,
    pub len: u32,
    /// Where its probes start in [`Plan::probes`].
    pub first_probe: u32,
    /// What its last instruction is, if that is flow control.
    pub flow: Option<Flow>,
    /// Whether it ends in a control instruction that has a guard.
    pub guarded_end: bool,
    pub jumps_back: bool,
    /// Whether it ends in a jump or call through a register.
    pub is_indirect: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ProbePlan {
    pub basic_block: usize,
    /// The first instruction that uses it.
    pub instruction: Option<usize>,
    /// How many instructions it guards, and how many its negation does.
    pub guards: [u32; 2],
}

impl Plan {
    pub fn new(program: &Program) -> Plan {
        let instructions: Vec<_> = program.instructions().collect();
        let (mut basic_blocks, mut probes) = (Vec::new(), Vec::new());
        for basic_block in program.basic_blocks() {
            let (range, first_probe) = (basic_block.instructions(), probes.len());
            let unused = ProbePlan { basic_block: basic_blocks.len(), ..ProbePlan::default() };
            probes.resize(first_probe + basic_block.probe_count(), unused);
            for index in range.clone() {
                let Probes { guard, selector } = program.probes()[index];
                for probe in guard.into_iter().chain(selector) {
                    probes[first_probe + usize::from(probe.index)].instruction.get_or_insert(index);
                }
                if let Some(probe) = guard {
                    probes[first_probe + usize::from(probe.index)].guards
                        [usize::from(probe.negated)] += 1;
                }
            }
            let control =
                instructions[range.clone()].last().filter(|_| basic_block.has_terminator());
            basic_blocks.push(BasicBlockPlan {
                first: range.start as u32,
                len: range.len() as u32,
                first_probe: first_probe as u32,
                flow: control.and_then(|last| flow_of(last.opcode)),
                guarded_end: control.is_some_and(|last| last.guard != sass::Predicate::TRUE),
                jumps_back: control.is_some_and(|last| loop_start(last).is_some()),
                is_indirect: control.is_some_and(|last| {
                    last.opcode != Opcode::RET && !last.read_registers().is_empty()
                }),
            });
        }
        let cooperates = instructions
            .iter()
            .any(|code| involves_other_threads(code, code.source.first().map(|line| &*line.file)));
        let (access_sites, quotas) = access_sites(&instructions);
        Plan {
            basic_blocks,
            probes,
            probed: program.probes().to_vec(),
            cooperates,
            reordering: reordering::of(&instructions),
            flows: instructions.iter().map(|instruction| flow_of(instruction.opcode)).collect(),
            quotas,
            access_sites,
        }
    }

    /// The sites that can split are the probes, and then the end of each basic block.
    pub fn sites(&self) -> usize {
        self.probes.len() + self.basic_blocks.len()
    }

    pub fn access_site(&self, instruction: usize) -> Option<usize> {
        self.access_sites[instruction].map(|site| site as usize)
    }
}

/// The offset that a branch goes back to.
fn loop_start(instruction: &Instruction) -> Option<u32> {
    let target = instruction.target().filter(|_| instruction.opcode == Opcode::BRA);
    target.filter(|&target| target < instruction.offset)
}

/// Each instruction's number as a site, and each site's quota: its share of its innermost loop's.
fn access_sites(instructions: &[&Instruction]) -> (Vec<Option<u32>>, Vec<u8>) {
    use Opcode::{ATOMS, LDL, LDS, LDSM, STL, STS, STSM};
    let (mut sites, mut quotas) = (Vec::new(), Vec::new());
    // The sites of this section that no loop has taken yet, with their offsets.
    let mut open: Vec<(usize, u32)> = Vec::new();
    for instruction in instructions {
        let is_site = match instruction.opcode.class() {
            Class::Load | Class::Store | Class::Atomic => {
                ![ATOMS, LDL, LDS, LDSM, STL, STS, STSM].contains(&instruction.opcode)
            }
            Class::Constant => !instruction.read_registers().is_empty(),
            _ => false,
        };
        sites.push(is_site.then_some(quotas.len() as u32));
        if instruction.offset == 0 {
            open.clear();
        }
        if is_site {
            open.push((quotas.len(), instruction.offset));
            quotas.push(REQUESTS_ELSEWHERE);
        }
        if let Some(start) = loop_start(instruction) {
            let inside = open.split_off(open.partition_point(|&(_, offset)| offset < start));
            let quota = (REQUESTS_PER_LOOP / inside.len().max(1)).max(2) as u8;
            inside.into_iter().for_each(|(site, _)| quotas[site] = quota);
        }
    }
    (sites, quotas)
}

impl BasicBlockPlan {
    pub fn instructions(&self) -> Range<usize> {
        self.first as usize..(self.first + self.len) as usize
    }

    pub fn last(&self) -> usize {
        self.instructions().end.saturating_sub(1)
    }
}
