//! Textures and surfaces. Addressing and filtering round as Hopper's texture unit does.

mod addressing;
mod fetch;
mod filter;
mod object;
mod sample;
mod surface;
mod together;

use sass::Opcode;

use crate::decode::{Decoded, Decoder};

pub(crate) fn decode(d: &mut Decoder) -> Decoded {
    match d.opcode() {
        Opcode::SULD | Opcode::SUST => surface::decode(d),
        _ => fetch::decode(d),
    }
}
