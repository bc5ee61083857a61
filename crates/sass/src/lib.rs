//! SASS listing text to typed instructions, with source positions. Knows nothing of execution.

mod arch;
mod dataflow;
mod instruction;
mod listing;
mod opcode;
mod operand;
mod parse;

pub use arch::{Arch, UnsupportedArch};
pub use instruction::{Instruction, SourceLine};
pub use listing::{Function, Listing, Section};
pub use opcode::{Class, Opcode};
pub use operand::{
    Address, Constant, Half, Immediate, Operand, Predicate, Register, Source, Symbol, Value,
};
pub use parse::{MAX_INSTRUCTION_BYTES, MAX_LISTING_BYTES, ParseError, Problem};
