//! The code that a kernel may run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use catalog::demangle;
use sass::{Arch, Instruction, Listing, Opcode, Operand, Section, Value};
use toolchain::{Disassembly, Toolchain};

use crate::{Error, Result, services};

/// For a listing that names no architecture.
pub fn likely_arch(listing: &str) -> Arch {
    // Every Fermi kernel starts by reading its stack pointer from there, and no later one does.
    if listing.contains("c[0x1][0x100]") { Arch::FERMI } else { Arch::HOPPER }
}

/// A module's code.
pub(crate) enum Code {
    /// The functions are read once, for all kernels.
    Cubin {
        disassembly: Disassembly,
        functions: OnceLock<Vec<Section>>,
    },
    Listing(Vec<Section>),
}

impl Code {
    /// A kernel's own section, then those of the functions that it may call.
    pub fn sections_of<'a>(
        &self,
        kernel: &str,
        arch: Arch,
        toolchain: impl FnOnce() -> Result<&'a Toolchain>,
    ) -> Result<Vec<Section>> {
        let (disassembly, functions) = match self {
            Code::Cubin { disassembly, functions } => (disassembly, functions),
            Code::Listing(sections) => return reachable(sections, sections, kernel),
        };
        let toolchain = toolchain()?;
        let parse = |listings: Vec<String>| {
            let parsed = listings.iter().map(|text| Ok(Listing::parse(text, arch)?.sections));
            parsed.collect::<Result<Vec<_>>>().map(|sections| sections.concat())
        };
        let kernels = parse(disassembly.kernels(toolchain, &[kernel])?)?;
        let functions = match functions.get() {
            Some(functions) => functions,
            None => {
                let parsed = parse(disassembly.functions(toolchain)?)?;
                functions.get_or_init(|| parsed)
            }
        };
        reachable(&kernels, functions, kernel)
    }
}

fn reachable(kernels: &[Section], all: &[Section], kernel: &str) -> Result<Vec<Section>> {
    let callable =
        |section: &&Section| !section.is_kernel && !services::is_stood_in_for(&section.name);
    let functions: BTreeMap<_, _> = all.iter().filter(callable).map(|it| (&*it.name, it)).collect();
    let entry = kernels.iter().find(|section| section.name == kernel);
    let entry = entry.ok_or_else(|| Error::NoCode(demangle(kernel)))?;
    let mut pending = vec![entry];
    let mut reached = BTreeSet::new();
    let mut calls_pointers = false;
    while let Some(section) = pending.pop() {
        if reached.insert(section.name.clone()) {
            let named = section.instructions.iter().flat_map(|it| &it.operands).filter_map(name_in);
            pending.extend(named.filter_map(|name| functions.get(name)));
            if !calls_pointers && section.instructions.iter().any(is_indirect_call) {
                calls_pointers = true;
                // Another kernel may have taken any function's address and left it in memory.
                pending.extend(functions.values());
            }
        }
    }
    let called = all.iter().filter(|it| it.name != kernel && reached.contains(&it.name));
    Ok([entry].into_iter().chain(called).cloned().collect())
}

fn name_in(operand: &Operand) -> Option<&str> {
    match operand {
        Operand::Function(name) => Some(name),
        Operand::Value(sass::Source { value: Value::Symbol(symbol), .. }) => Some(&symbol.name),
        _ => None,
    }
}

fn is_indirect_call(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::CALL
        && instruction.operands.iter().any(|operand| matches!(operand, Operand::Value(_)))
}
