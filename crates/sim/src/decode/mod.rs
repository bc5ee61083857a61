//! Turns instructions into steps. Each family of instructions reads its modifiers and operands
//! from a [`Decoder`], and whatever it leaves unread makes the instruction a refusal.

mod builder;
mod decoder;
mod operands;
mod shapes;
mod sources;
mod wiring;

pub(crate) use builder::{Builder, Content};
pub(crate) use decoder::{Decoded, Decoder, Refusal};
pub(crate) use operands::{Flag, Input, Keep, Narrow, Output, Pair, Sink, Word};
pub(crate) use shapes::Captured;
pub(crate) use wiring::{Role, Successors};
