//! `SULD` and `SUST`: plain loads and stores, addressed by byte, row and slice.

use sass::{Address, Opcode, Operand, Register};

use super::object::{each_lane, object};
use crate::arithmetic::Integer;
use crate::decode::{Decoded, Decoder, Input, Output};
use crate::space::StateSpace;
use crate::{AccessKind, FaultKind};

#[derive(Clone, Copy, PartialEq)]
enum Outside {
    Clamp,
    Ignore,
    Trap,
}

pub(super) fn decode(d: &mut Decoder) -> Decoded {
    d.hints(&["STRONG", "CTA", "SM", "GPU", "SYS", "EF", "EL", "LU"]);
    d.required(&[("D", ())])?;
    d.required(&[("BA", ())])?;
    // Which register after the first holds each of x, y and z.
    let positions = d.required(&[
        ("1D", [Some(0), None, None]),
        ("1D_ARRAY", [Some(0), None, Some(1)]),
        ("2D", [Some(0), Some(1), None]),
        ("2D_ARRAY", [Some(0), Some(1), Some(2)]),
        ("3D", [Some(0), Some(1), Some(2)]),
    ])?;
    let narrow = d.choice(&Integer::NAMES[..4]);
    let bytes = narrow
        .map_or_else(|| d.choice(&[("64", 8), ("128", 16)]).unwrap_or(4), |narrow| narrow.bits / 8);
    let outside =
        d.choice(&[("IGN", Outside::Ignore), ("TRAP", Outside::Trap)]).unwrap_or(Outside::Clamp);
    let loads = d.opcode() == Opcode::SULD;
    let (data, base) = if loads {
        (d.register()?, d.operand(bracketed)?)
    } else {
        let base = d.operand(bracketed)?;
        (d.register()?, base)
    };
    let handle = object(d)?;

    let (mut coordinates, mut words) = ([d.immediate::<u32>(0); 3], [d.immediate(0); 4]);
    for (coordinate, after) in coordinates.iter_mut().zip(positions) {
        *coordinate = after.map_or(Ok(*coordinate), |after| d.readable_register(base, after))?;
    }
    let count = bytes.div_ceil(4) as usize;
    for (word, after) in words[..count].iter_mut().zip(0..) {
        *word = if loads {
            d.writable_register(data, after)?
        } else {
            d.readable_register(data, after)?
        };
    }
    let kind = if loads { AccessKind::Load } else { AccessKind::Store };
    d.warp_wide(move |state, on| {
        each_lane(state, on, handle, |state, surface, lane| {
            let (level, wanted) =
                (&surface.levels[0], coordinates.map(|word| word.get(state, lane) as i32));
            let size = [level.size[0] * surface.channels.bytes(), level.size[1], level.size[2]];
            let last = [size[0].saturating_sub(bytes), size[1] - 1, size[2] - 1];
            let nearest: [i32; 3] =
                std::array::from_fn(|axis| wanted[axis].clamp(0, last[axis] as i32));
            let address = match outside {
                Outside::Trap if nearest != wanted => {
                    return Err(FaultKind::OutsideSurface { at: wanted, size });
                }
                Outside::Ignore if nearest != wanted => None,
                _ => Some(level.address_of(nearest.map(|index| index as u64))),
            };
            let location = address
                .map(|address| state.spaces.locate(StateSpace::Global, kind, address, bytes, lane))
                .transpose()?;
            if loads {
                for (word, bits) in
                    words[..count].iter().zip(location.map_or([0; 8], |location| location.read()))
                {
                    word.set(state, lane, narrow.map_or(bits, |narrow| narrow.extend(bits)));
                }
            } else if let Some(location) = location {
                location.write(&words.map(|word| state.file[word.0][lane]));
            }
            Ok(())
        })
    });
    Ok(())
}

fn bracketed(operand: &Operand) -> Option<Register> {
    match operand {
        Operand::Address(Address {
            base,
            uniform: Register::Zero,
            offset: 0,
            scale: 1,
            symbol: None,
            ..
        }) => Some(*base),
        _ => None,
    }
}
