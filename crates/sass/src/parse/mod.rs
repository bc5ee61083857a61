//! Reads listings as nvdisasm and cuobjdump print them, and as people paste them.

mod instruction;
mod line;
mod listing;
mod operand;
mod path;
mod section;

use crate::{Arch, UnsupportedArch};

pub const MAX_LISTING_BYTES: usize = 1 << 30;
/// An instruction may name two mangled symbols, and templates make those long.
pub const MAX_INSTRUCTION_BYTES: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ParseError {
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: Problem },
    #[error("it holds no SASS instruction")]
    Empty,
    #[error("it is larger than the limit of {} MiB", MAX_LISTING_BYTES >> 20)]
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("`{0}` is not an instruction")]
    NotAnInstruction(String),
    #[error("`{0}` does not end in `;`; is the listing cut short?")]
    Unterminated(String),
    #[error("the instruction is longer than the limit of {MAX_INSTRUCTION_BYTES} bytes")]
    TooLong,
    #[error(
        "this instruction is at {found:#x}, but {expected:#x} comes next; \
         lines are missing, or the code is not for {arch}"
    )]
    Gap { found: u32, expected: u32, arch: Arch },
    #[error("the label `{0}` is not defined; is the listing cut short?")]
    UndefinedLabel(String),
    #[error(transparent)]
    Arch(#[from] UnsupportedArch),
}

impl Problem {
    fn at(self, line: usize) -> ParseError {
        ParseError::Line { line, problem: self }
    }
}

/// As much of a line as an error message should repeat.
fn excerpt(text: &str) -> String {
    text.chars().take(60).flat_map(char::escape_debug).collect()
}
