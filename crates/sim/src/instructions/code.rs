//! The map of a program's code: where its runs begin, what each address means, and its loops.

use std::ops::Range;

use sass::{Arch, Instruction, Opcode, Operand, Section};

use super::Control;
use crate::program::Linkage;

pub(crate) struct Code {
    instruction_bytes: u64,
    sections: Vec<Placed>,
    externals: Vec<(String, Option<u64>)>,
    looping: Vec<Looping>,
}

struct Placed {
    name: String,
    address: u64,
    /// The offset of the first instruction, which in a pasted excerpt need not be 0.
    origin: u32,
    /// For each instruction, the run that starts there.
    entries: Vec<Option<u32>>,
    /// From each of Fermi's `SSY`s to the place that it names.
    joins: Vec<Range<u32>>,
}

/// Where a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    Run(u32),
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
    /// It does nothing but read one place and test what is there.
    Spinning,
}

impl Code {
    pub fn new(arch: Arch, sections: &[Section], linkage: &Linkage, longest_run: usize) -> Code {
        let bytes = arch.instruction_bytes();
        let (mut placed, mut looping, mut runs) = (Vec::new(), Vec::new(), 0);
        for (number, section) in sections.iter().enumerate() {
            let origin = section.instructions.first().map_or(0, |instruction| instruction.offset);
            let index_of = |offset: u32| (offset.wrapping_sub(origin) / bytes) as usize;
            let mut length = 0;
            let entries = run_starts(section, index_of).into_iter().map(|starts| {
                length = if starts || length == longest_run { 1 } else { length + 1 };
                runs += u32::from(length == 1);
                (length == 1).then(|| runs - 1)
            });
            let entries = entries.collect();
            let address = (linkage.address_of)(&section.name).unwrap_or((number as u64 + 1) << 32);
            let joins = section.instructions.iter().filter(|own| own.opcode == Opcode::SSY);
            let joins = joins.filter_map(|own| Some(own.offset + 1..own.target()?)).collect();
            placed.push(Placed { name: section.name.clone(), address, origin, entries, joins });
            looping.extend(loops(section, number == 0, index_of));
            // The empty run that catches a warp falling off the end.
            runs += 1;
        }
        let externals = linkage
            .externals
            .iter()
            .map(|&name| (name.to_owned(), (linkage.address_of)(name)))
            .collect();
        Code { instruction_bytes: bytes.into(), sections: placed, externals, looping }
    }

    /// Each run's instructions, by index within the section.
    pub fn runs_of(&self, section: usize) -> Vec<Range<usize>> {
        let entries = &self.sections[section].entries;
        let starts: Vec<_> =
            (0..entries.len()).filter(|&at| entries[at].is_some()).chain([entries.len()]).collect();
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    pub fn address(&self, section: usize, offset: u32) -> u64 {
        self.sections[section].address.wrapping_add(offset.into())
    }

    /// Where lanes at `offset` are due to rejoin, outermost first.
    pub fn open_joins(&self, section: usize, offset: u32) -> Vec<u32> {
        let joins = self.sections[section].joins.iter();
        joins.filter(|join| join.contains(&offset)).map(|join| join.end).collect()
    }

    pub fn address_of(&self, name: &str) -> Option<u64> {
        self.sections.iter().find(|section| section.name == name).map(|section| section.address)
    }

    pub fn run_at(&self, address: u64) -> Option<u32> {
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
        self.run_at(address)
            .map(Callee::Run)
            .or_else(|| self.external(|(_, at)| *at == Some(address)))
    }

    pub fn callee_named(&self, name: &str) -> Option<Callee> {
        self.address_of(name)
            .and_then(|address| self.callee_at(address))
            .or_else(|| self.external(|(own, _)| own == name))
    }

    pub fn external_name(&self, external: u32) -> &str {
        &self.externals[external as usize].0
    }

    pub fn looping(&self, instruction: u32) -> Looping {
        self.looping[instruction as usize]
    }

    fn external(&self, matches: impl Fn(&(String, Option<u64>)) -> bool) -> Option<Callee> {
        self.externals.iter().position(matches).map(|at| Callee::External(at as u32))
    }
}

/// For each instruction, whether lanes may arrive there from anywhere but the one before.
fn run_starts(section: &Section, index_of: impl Fn(u32) -> usize) -> Vec<bool> {
    let has = |opcodes: &[Opcode]| {
        section.instructions.iter().any(|instruction| opcodes.contains(&instruction.opcode))
    };
    let mut starts = vec![false; section.instructions.len()];
    let mut mark = |index: usize| starts.get_mut(index).map(|start| *start = true);
    mark(0);
    for (index, instruction) in section.instructions.iter().enumerate() {
        if Control::ends_run(instruction) {
            mark(index + 1);
        }
        if Control::is_retried(instruction) {
            mark(index);
        }
        // Nothing jumps to the place that `BSSY` names.
        for operand in instruction.operands.iter().filter(|_| instruction.opcode != Opcode::BSSY) {
            if let Operand::Target(offset) = operand {
                mark(index_of(*offset));
            }
        }
    }
    for function in &section.functions {
        mark(index_of(function.offset));
    }
    let jumps_anywhere = has(&[Opcode::BRX, Opcode::BRXU, Opcode::JMX, Opcode::JMXU]);
    let calls_by_pointer = section.instructions.iter().any(|instruction| {
        instruction.opcode == Opcode::CALL
            && instruction.operands.iter().any(|operand| operand.register().is_some())
    });
    if jumps_anywhere || calls_by_pointer {
        for &label in &section.labels {
            mark(index_of(label));
        }
        if section.labels.is_empty() {
            starts.fill(true);
        }
    }
    starts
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
        for place in &mut looping[start..=end] {
            *place = kind.max(*place);
        }
    }
    looping
}

/// The compiler would have hoisted such a load out of its loop, were it not volatile.
fn spins(body: &[Instruction]) -> bool {
    use Opcode::*;
    let is_written = |register| body.iter().any(|own| own.written_registers().contains(&register));
    let reads_one_place = |own: &Instruction| {
        matches!(own.opcode, LD | LDG | LDS) && !own.read_registers().into_iter().any(is_written)
    };
    let only_tests = |own: &Instruction| {
        matches!(own.opcode, ISETP | FSETP | LOP3 | PLOP3 | PRMT | CCTL | NANOSLEEP | YIELD)
    };
    body.len() < 8
        && body.iter().any(reads_one_place)
        && body.iter().all(|own| reads_one_place(own) || only_tests(own))
}
