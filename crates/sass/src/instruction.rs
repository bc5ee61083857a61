//! One instruction, and where it came from.

use std::sync::Arc;

use crate::{Class, Opcode, Operand, Predicate};

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// Bytes from the start of its section.
    pub offset: u32,
    /// [`Predicate::TRUE`] when the listing shows none.
    pub guard: Predicate,
    pub opcode: Opcode,
    /// The dotted words after the opcode, in order.
    pub modifiers: Vec<String>,
    pub operands: Vec<Operand>,
    /// Guard, mnemonic and operands, with labels as offsets, so that it parses on its own.
    pub text: String,
    /// Its line, then each line that it was inlined at. Empty without line information.
    pub source: Arc<[SourceLine]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
}

impl Instruction {
    pub fn has_modifier(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }

    /// The opcode and its modifiers as written: `IMAD.WIDE.U32`.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default()
    }

    /// Whether the program's meaning depends, through it, on which threads share a warp or a block.
    /// `file` is that of its innermost line. It tells what the programmer asked for from what the
    /// compiler adds to rejoin lanes and to merge their atomics.
    pub fn involves_other_threads(&self, file: Option<&str>) -> bool {
        use Opcode::{ATOMS, BAR, LDGSTS, LDS, LDSM, STS, STSM, SYNCS, VOTEU, WARPSYNC};
        let is_in = |header| file.map(|own| own.contains(header));
        match (self.opcode, self.opcode.class()) {
            (ATOMS | BAR | LDGSTS | LDS | LDSM | STS | STSM | SYNCS, _) | (_, Class::Tensor) => {
                true
            }
            (WARPSYNC, _) => is_in("intrinsics") != Some(false),
            (VOTEU, _) | (_, Class::Warp) => is_in("atomic_functions") != Some(true),
            _ => false,
        }
    }

    /// The place in its section that it jumps to or names.
    pub fn target(&self) -> Option<u32> {
        self.operands.iter().find_map(|operand| match operand {
            Operand::Target(offset) => Some(*offset),
            _ => None,
        })
    }
}
