//! Checks the table in `docs/supported.md` against the decoder.

use libtest_mimic::Failed;
use sass::{Arch, Class, Listing, Opcode};
use sim::{Linkage, Path, Program};

const HEADING: &str = "| Kind | Simulated | Only on sm_21 | Refused |\n|---|---|---|---|\n";

pub fn check() -> Result<(), Failed> {
    let mut classes: Vec<Class> = Opcode::ALL.iter().map(|opcode| opcode.class()).collect();
    classes.dedup();
    let table = HEADING.to_owned() + &classes.into_iter().map(row).collect::<String>();
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/supported.md");
    if std::fs::read_to_string(page)?.contains(&table) {
        return Ok(());
    }
    Err(format!("docs/supported.md should hold this table:\n\n{table}").into())
}

fn row(class: Class) -> String {
    let mut columns = [const { Vec::new() }; 3];
    for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.class() == class) {
        let column = [Arch::HOPPER, Arch::FERMI].iter().position(|&arch| is_known(opcode, arch));
        columns[column.unwrap_or(2)].push(opcode.name());
    }
    let cells = columns.map(|mut names| {
        names.sort_unstable();
        names.join(" ")
    });
    format!("| {class:?} | {} |\n", cells.join(" | "))
}

/// Given no operands, a decoder that knows an opcode complains of something else.
fn is_known(opcode: Opcode, arch: Arch) -> bool {
    // Fermi's logic is known only with its operators.
    ["", ".AND.AND"].iter().any(|modifiers| {
        let text = format!("{}{modifiers} ;", opcode.name());
        let sections = Listing::parse(&text, arch).unwrap().sections;
        let program = Program::link(arch, sections, &Linkage::NONE, Path::PORTABLE);
        program.refusals().all(|(_, reason)| !reason.starts_with("the opcode"))
    })
}
