//! Instructions that reach beyond one lane's registers, and the way in to all the others.

mod atomic;
mod barrier;
mod code;
mod control;
mod copy;
mod fermi;
mod joins;
mod load_store;
mod matrix;
mod phases;
mod polls;
mod special;
mod tensor;
mod update;
mod warp;

use lanes::{Simd, Step};
use sass::Opcode::*;

pub(crate) use barrier::{Barrier, Reduction};
pub(crate) use code::{Callee, Code};
pub(crate) use control::Control;
pub(crate) use polls::Polls;
pub(crate) use special::{Special, Vary};

use crate::decode::{Decoded, Decoder};
use crate::fault::{FaultKind, Trap};
use crate::registers::MaskSlot;
use crate::state::State;

/// Emits the instruction's steps, or one that refuses it, and returns what follows them.
pub(crate) fn decode(d: &mut Decoder, code: &Code, section: usize) -> Control {
    let decoded = if d.arch() == sass::Arch::FERMI && !d.opcode().is_flow() {
        fermi::decode(d, code, section)
    } else if Control::ends_run(d.instruction) {
        control::decode(d, code, section)
    } else {
        straight(d, code, section).map(|()| Control::Next)
    };
    decoded.and_then(|control| d.finish().map(|()| control)).unwrap_or_else(|refusal| {
        d.push(Refuse { instruction: d.index() });
        d.refuse(refusal);
        Control::Next
    })
}

fn straight(d: &mut Decoder, code: &Code, section: usize) -> Decoded {
    let looping = code.looping(d.index());
    match d.opcode() {
        LD | LDG | LDS | LDL => load_store::load(d, looping),
        ST | STG | STS | STL => load_store::store(d),
        LDC | ULDC | LDCU => load_store::load_constant(d),
        LDGSTS => copy::to_shared(d),
        UBLKCP => copy::in_bulk(d),
        SYNCS => phases::decode(d),
        ARRIVES => phases::arrive_after_copies(d),
        ATOMS if d.modifier("ARRIVE") => phases::arrive_by_atomic(d),
        QSPC => load_store::query_space(d),
        MEMBAR | FENCE | ERRBAR | CGAERRBAR | CCTL | DEPBAR | LDGDEPBAR | UTMACMDFLUSH => {
            load_store::order(d)
        }
        ATOM | ATOMG | ATOMS | RED | REDG => atomic::decode(d, looping),
        LDSM | STSM => matrix::transfer(d),
        MOVM => matrix::transpose(d),
        HMMA | IMMA | DMMA | BMMA | QMMA => tensor::decode(d),
        TEX | TLD | TLD4 | TXQ | SULD | SUST => crate::texture::decode(d),
        S2R | S2UR | CS2R | CS2UR => special::read(d),
        SHFL => warp::shuffle(d),
        VOTE | VOTEU => warp::vote(d),
        MATCH => warp::match_values(d),
        REDUX | CREDUX => warp::reduce(d),
        R2UR => warp::to_uniform(d),
        ELECT => warp::elect(d),
        BSSY => joins::expect_lanes(d),
        BMOV => joins::move_barrier(d),
        B2R => barrier::result(d),
        LEPC | ULEPC => control::load_address(d, code, section),
        RPCMOV => control::move_return_address(d),
        BPT => control::trap(d),
        NOP | PMTRIG | ACQBULK | PREEXIT => {
            // Launches run one at a time, so none waits on another.
            d.optional(sass::Operand::integer);
            Ok(())
        }
        _ => crate::arithmetic::decode(d),
    }
}

/// Stops the warp whatever its guard, which an unknown instruction might not obey as others do.
#[derive(Clone, Copy)]
struct Refuse {
    instruction: u32,
}

impl Refuse {
    #[cold]
    fn stop(&self, state: &mut State) -> bool {
        state.instruction = self.instruction;
        // The executor fills in the reason, which a step cannot hold.
        state.settle(Err(Trap {
            kind: FaultKind::Unsupported(String::new()),
            lanes: state.masks[MaskSlot::ACTIVE],
        }))
    }
}

impl Step<State> for Refuse {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State) -> bool {
        self.stop(state)
    }
}
