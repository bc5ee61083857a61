//! Finds the texture or surface object that an instruction names.

use std::sync::Arc;

use lanes::{Mask, lanes_of};
use sass::{Constant, Opcode, Register, Value};

use crate::Texture;
use crate::decode::{Decoded, Decoder, Input, Word};
use crate::fault::{FaultKind, Trap};
use crate::state::State;

/// Takes the operands that name a texture or surface object.
pub(super) fn object(d: &mut Decoder) -> Decoded<Word> {
    // Before sm_90, a constant bank and the number of a word in it.
    if let Some(bank) = d.optional(sass::Operand::integer) {
        let offset = (d.integer()? as i32).wrapping_mul(4);
        return d.bind(&Value::Constant(Constant {
            bank: bank as u8,
            index: Register::Zero,
            offset,
        }));
    }
    let handle = d.source()?;
    if d.arch() == sass::Arch::HOPPER || d.opcode() == Opcode::TXQ {
        d.operand(|index| index.integer().filter(|&index| index == 0))?;
    }
    Ok(handle)
}

/// Calls `function` for each lane that is on, with the object that the lane names.
pub(super) fn each_lane(
    state: &mut State,
    on: Mask,
    handle: Word,
    function: impl Fn(&mut State, &Texture, usize) -> Result<(), FaultKind>,
) -> Result<(), Trap> {
    let context = Arc::clone(state.spaces.context());
    let mut last = None;
    lanes_of(on).try_for_each(|lane| {
        let handle = handle.get(state, lane);
        last = last.filter(|&(known, _)| known == handle).or_else(|| {
            context.textures.get_key_value(&handle).map(|(&known, texture)| (known, texture))
        });
        last.ok_or(FaultKind::UnknownTexture { handle })
            .and_then(|(_, texture)| function(state, texture, lane))
            .map_err(|kind| Trap { kind, lanes: 1 << lane })
    })
}
