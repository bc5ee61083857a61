//! `STAS` and `REDAS`: stores and reductions in another block's shared memory, which then count
//! their bytes on an mbarrier there. Each is done at once.

use sass::{Opcode, Operand, Register};

use super::load_store;
use super::mbarrier::{self, Layout};
use super::update::{Number, Operation, Update};
use crate::AccessKind;
use crate::access::{Address, Site, Width};
use crate::decode::{Decoded, Decoder, Pair, Word};
use crate::space::StateSpace;

pub(super) fn decode(d: &mut Decoder) -> Decoded {
    let update = if d.opcode() == Opcode::REDAS {
        Update::take(d)?
    } else {
        let bytes = d.choice(&[("64", 8), ("128", 16)]).unwrap_or(4);
        Update { operation: Operation::Exchange, number: Number::Unsigned, bytes, flushes: false }
    };
    // A pair of registers holds the two shared addresses.
    let (pair, offset) = d.operand(|operand| match operand {
        &Operand::Address(sass::Address {
            base,
            uniform: Register::Zero,
            offset,
            scale: 1,
            symbol: None,
            ..
        }) => Some((base, offset as i32)),
        _ => None,
    })?;
    let mut address = |part| -> Decoded<Address> {
        let base = Pair::new(d.readable_register(pair, part)?, d.immediate(0));
        Ok(Address { base, offset, state_space: StateSpace::Shared })
    };
    let (data, barrier) = (address(0)?, address(1)?);
    let width = Width::of(update.bytes);
    let sources = load_store::sources(d, width.words())?;
    let value: [Word; 4] = std::array::from_fn(|at| sources[at % sources.len()]);
    let (data, barrier) = (Site::new(d, data, width), mbarrier::site(d, barrier));
    let layout = Layout::of(d.arch());
    d.warp_wide(move |state, on| {
        data.each_lane(state, on, AccessKind::Atomic, |file, lane, location| {
            let words = value[..width.words()].iter();
            let operand = words.rfold(0, |high, word| high << 32 | u128::from(file[word.0][lane]));
            location.map(|location| location.update(|old| update.apply(old, operand, 0)));
        })?;
        barrier.each_lane(state, on, AccessKind::Atomic, |_, _, location| {
            location.map(|location| layout.count(location, [0, 0, update.bytes.into()]));
        })
    });
    Ok(())
}
