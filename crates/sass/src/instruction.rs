//! One instruction, and where it came from.

use std::sync::Arc;

use crate::{Opcode, Operand, Predicate};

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
        self.modifiers.iter().any(|written| written == modifier)
    }

    /// The opcode and its modifiers as written: `IMAD.WIDE.U32`.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default()
    }

    /// The rows, columns and depth of a modifier such as `64x128x16`.
    pub fn matrix_shape(&self) -> Option<[u32; 3]> {
        self.modifiers.iter().find_map(|modifier| {
            let sizes: Option<Vec<_>> = modifier.split('x').map(|size| size.parse().ok()).collect();
            sizes?.try_into().ok()
        })
    }

    /// The place in its section that it jumps to or names.
    pub fn target(&self) -> Option<u32> {
        self.operands.iter().find_map(|operand| match operand {
            Operand::Target(offset) => Some(*offset),
            _ => None,
        })
    }
}
