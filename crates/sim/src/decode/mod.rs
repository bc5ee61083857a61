//! Turns instructions into micro-ops.
//!
//! Each family of instructions takes its modifiers and operands from a [`Decoder`]. Whatever it
//! leaves unread makes the instruction a refusal, so no modifier is ever ignored by accident.

mod builder;
mod decoder;
mod effects;
mod operands;
mod optimize;
mod shapes;
mod sources;
mod split_mask;

pub(crate) use builder::{Builder, Content};
pub(crate) use decoder::{Decoded, Decoder, Refusal, refuse};
pub(crate) use effects::{OpKind, WriteMode};
pub(crate) use operands::{Flag, Input, Narrow, Output, Pair, Word, Writeback};
pub(crate) use optimize::Successors;
pub(crate) use shapes::Captured;
