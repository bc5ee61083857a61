//! A kernel's name, and the code that it may run.

use std::collections::{BTreeMap, BTreeSet};

use sass::{Arch, Instruction, Listing, Opcode, Operand, Section, Value};
use toolchain::Toolchain;

use crate::cubin::Cubin;
use crate::{Error, Result, services};

/// With its parameters' types. A name that is not mangled comes back as it is.
pub fn demangle(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let name = parsed.and_then(|it| it.demangle(&options).ok());
    // Numba's tags are hashes of its settings, longer than the rest of the name.
    let mut parts = name.as_deref().unwrap_or(symbol).split("[abi:");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |name, tagged| name + tagged.split_once(']').map_or(tagged, |it| it.1))
}

/// For a listing that names no architecture.
pub fn likely_arch(listing: &str) -> Arch {
    // Every Fermi kernel starts by reading its stack pointer from there, and no later one does.
    if listing.contains("c[0x1][0x100]") { Arch::FERMI } else { Arch::HOPPER }
}

/// Disassembles a kernel: its own section, then those of the functions that it may call.
pub fn sections_of(
    toolchain: &Toolchain,
    cubin: &[u8],
    symbol: &str,
) -> Result<(Arch, Vec<Section>)> {
    let parsed = Cubin::parse(cubin)?;
    let listing = Listing::parse(&toolchain.disassemble(cubin, symbol)?, parsed.arch)?;
    Ok((parsed.arch, reachable(listing.sections, symbol)?))
}

pub(crate) fn reachable(all: Vec<Section>, kernel: &str) -> Result<Vec<Section>> {
    let callable =
        |section: &&Section| !section.is_kernel && !services::is_stood_in_for(&section.name);
    let functions: BTreeMap<_, _> = all.iter().filter(callable).map(|it| (&*it.name, it)).collect();
    let own = all.iter().find(|section| section.name == kernel);
    let mut pending = vec![own.ok_or_else(|| Error::NoCode(demangle(kernel)))?];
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
    let mut sections: Vec<_> = all.into_iter().filter(|it| reached.contains(&it.name)).collect();
    sections.sort_by_key(|section| section.name != kernel);
    Ok(sections)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_the_source() {
        assert_eq!(demangle("_Z4scanILi128EEvPKj"), "scan<128>(unsigned int const*)");
        assert_eq!(demangle("_ZN8__main__4stepB2v1B3cw5Ei"), "__main__::step(int)");
        assert_eq!(demangle("f"), "f");
    }
}
