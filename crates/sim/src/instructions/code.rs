//! A program's code map: the basic block at each address, and the kind of loop around each
//! instruction.

use std::num::NonZeroU32;
use std::ops::Range;

use sass::{Arch, Instruction, Opcode, Section};

use super::leaders::leaders;
use super::{head_starts, wait_loops};
use crate::Linkage;

pub(crate) struct CodeMap {
    instruction_bytes: u64,
    sections: Vec<LinkedSection>,
    externals: Vec<(String, Option<u64>)>,
    looping: Vec<Looping>,
    /// For each basic block, the [head start](head_starts) of a warp that leaves a barrier there.
    head_starts: Vec<Option<NonZeroU32>>,
}

struct LinkedSection {
    name: String,
    address: u64,
    /// The offset of the first instruction, which in a pasted excerpt need not be 0.
    origin: u32,
    /// For each instruction, the basic block that starts there.
    entries: Vec<Option<u32>>,
    /// From each of Fermi's `SSY`s to the place that it names.
    ssy_regions: Vec<Range<u32>>,
}

/// Where a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    BasicBlock(u32),
    External(u32),
}

/// What kind of loop holds an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Looping {
    Not,
    /// In a subroutine, which a loop may call.
    Perhaps,
    Plain,
    /// With a `YIELD`, which the compiler puts where lanes might wait on one another.
    Yielding,
    /// The instruction is a poll of a [wait loop](wait_loops).
    Waiting {
        yields: bool,
    },
    /// It does nothing but read one place and test what is there.
    Spinning,
}

impl Looping {
    pub fn only_waits(self) -> bool {
        self > Looping::Yielding
    }
}

impl CodeMap {
    pub fn new(arch: Arch, sections: &[Section], linkage: &Linkage, longest: usize) -> CodeMap {
        let bytes = arch.instruction_bytes();
        let (mut linked, mut looping, mut basic_blocks) = (Vec::new(), Vec::new(), 0);
        let mut head_starts = Vec::new();
        for (number, section) in sections.iter().enumerate() {
            let origin = section.instructions.first().map_or(0, |instruction| instruction.offset);
            let index_of = |offset: u32| (offset.wrapping_sub(origin) / bytes) as usize;
            let (mut leaders, mut length) = (leaders(section, index_of), 0);
            let found = head_starts::find(&section.instructions, index_of);
            found.iter().filter_map(|it| it.until).for_each(|at| leaders[at] = true);
            let entries = leaders.into_iter().map(|starts| {
                length = if starts || length == longest { 1 } else { length + 1 };
                basic_blocks += u32::from(length == 1);
                (length == 1).then(|| basic_blocks - 1)
            });
            let entries: Vec<_> = entries.collect();
            head_starts.resize(basic_blocks as usize + 1, None);
            for head_start in found {
                if let Some(basic_block) = entries[head_start.from] {
                    head_starts[basic_block as usize] = NonZeroU32::new(head_start.instructions);
                }
            }
            let address = (linkage.address_of)(&section.name).unwrap_or((number as u64 + 1) << 32);
            let ssy_regions =
                section.instructions.iter().filter(|instruction| instruction.opcode == Opcode::SSY);
            let ssy_regions = ssy_regions
                .filter_map(|instruction| Some(instruction.offset + 1..instruction.target()?))
                .collect();
            linked.push(LinkedSection {
                name: section.name.clone(),
                address,
                origin,
                entries,
                ssy_regions,
            });
            looping.extend(loops(section, number == 0, index_of));
            // The empty basic block that catches a warp falling off the end.
            basic_blocks += 1;
        }
        let externals = linkage
            .externals
            .iter()
            .map(|&name| (name.to_owned(), (linkage.address_of)(name)))
            .collect();
        CodeMap {
            instruction_bytes: bytes.into(),
            sections: linked,
            externals,
            looping,
            head_starts,
        }
    }

    /// Each basic block's instructions, by index within the section.
    pub fn basic_blocks_of(&self, section: usize) -> Vec<Range<usize>> {
        let entries = &self.sections[section].entries;
        let starts: Vec<_> =
            (0..entries.len()).filter(|&at| entries[at].is_some()).chain([entries.len()]).collect();
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    pub fn address(&self, section: usize, offset: u32) -> u64 {
        self.sections[section].address.wrapping_add(offset.into())
    }

    /// Where lanes at `offset` are due to rejoin, outermost first.
    pub fn open_ssy_regions(&self, section: usize, offset: u32) -> Vec<u32> {
        let ssy_regions = self.sections[section].ssy_regions.iter();
        ssy_regions.filter(|region| region.contains(&offset)).map(|region| region.end).collect()
    }

    pub fn address_of(&self, name: &str) -> Option<u64> {
        self.sections.iter().find(|section| section.name == name).map(|section| section.address)
    }

    pub fn basic_block_at(&self, address: u64) -> Option<u32> {
        self.sections.iter().find_map(|section| {
            let offset =
                address.checked_sub(section.address.wrapping_add(section.origin.into()))?;
            let entry = section
                .entries
                .get((offset >> self.instruction_bytes.trailing_zeros()) as usize)?;
            entry.filter(|_| offset & (self.instruction_bytes - 1) == 0)
        })
    }

    pub fn callee_at(&self, address: u64) -> Option<Callee> {
        self.basic_block_at(address)
            .map(Callee::BasicBlock)
            .or_else(|| self.external(|(_, at)| *at == Some(address)))
    }

    pub fn callee_named(&self, name: &str) -> Option<Callee> {
        self.address_of(name)
            .and_then(|address| self.callee_at(address))
            .or_else(|| self.external(|(known, _)| known == name))
    }

    pub fn external_name(&self, external: u32) -> &str {
        &self.externals[external as usize].0
    }

    pub fn looping(&self, instruction: u32) -> Looping {
        self.looping[instruction as usize]
    }

    #[inline(always)]
    pub fn head_start(&self, basic_block: u32) -> Option<NonZeroU32> {
        self.head_starts[basic_block as usize]
    }

    fn external(&self, matches: impl Fn(&(String, Option<u64>)) -> bool) -> Option<Callee> {
        self.externals.iter().position(matches).map(|at| Callee::External(at as u32))
    }
}

fn loops(section: &Section, is_kernel: bool, index_of: impl Fn(u32) -> usize) -> Vec<Looping> {
    let instructions = &section.instructions;
    let subroutines =
        section.functions.iter().map(|function| index_of(function.offset)).find(|&start| start > 0);
    let mut looping = vec![Looping::Perhaps; instructions.len()];
    if is_kernel {
        looping[..subroutines.unwrap_or(usize::MAX).min(instructions.len())].fill(Looping::Not);
    }
    for (end, instruction) in
        instructions.iter().enumerate().filter(|(_, instruction)| instruction.opcode == Opcode::BRA)
    {
        let Some(start) = instruction.target().map(&index_of).filter(|&start| start <= end) else {
            continue;
        };
        // Without a guard, this is as likely the way back from an out-of-line block.
        let yields =
            instructions[start..end].iter().any(|instruction| instruction.opcode == Opcode::YIELD);
        let kind = if spins(&instructions[start..end]) {
            Looping::Spinning
        } else if yields && !instruction.guard.is_constant() {
            Looping::Yielding
        } else {
            Looping::Plain
        };
        for known in &mut looping[start..=end] {
            *known = kind.max(*known);
        }
        for poll in wait_loops::polls_of(&instructions[start..=end]) {
            let known = &mut looping[start + poll];
            *known = Looping::Waiting { yields: *known == Looping::Yielding }.max(*known);
        }
    }
    looping
}

/// The compiler would have hoisted such a load out of its loop, were it not volatile.
fn spins(body: &[Instruction]) -> bool {
    use Opcode::*;
    let is_written = |register| {
        body.iter().any(|instruction| instruction.written_registers().contains(&register))
    };
    let reads_one_place = |instruction: &Instruction| {
        matches!(instruction.opcode, LD | LDG | LDS)
            && !instruction.read_registers().into_iter().any(is_written)
    };
    let only_tests = |instruction: &Instruction| {
        matches!(instruction.opcode, ISETP | FSETP | LOP3 | PLOP3 | PRMT | CCTL | NANOSLEEP | YIELD)
    };
    body.len() < 8
        && body.iter().any(reads_one_place)
        && body.iter().all(|instruction| reads_one_place(instruction) || only_tests(instruction))
}
