//! SASS listing text to typed instructions, with source positions. Knows nothing of execution.

mod instruction;
mod listing;
mod opcode;
mod operand;

pub use instruction::{Instruction, SourceLine};
pub use listing::{Arch, Function, Listing, Section};
pub use opcode::Opcode;
pub use operand::{
    Address, Constant, Half, Immediate, Operand, Predicate, Register, Source, Symbol, Value,
};
