//! Instructions that reach beyond one lane's registers, and the way in to all the others.

mod atomic;
mod barrier;
mod bulk_copy;
mod code;
mod control;
mod convergence_barrier;
mod copy;
mod fermi;
mod head_starts;
mod leaders;
mod load_store;
mod matrix;
mod matrix_descriptor;
mod matrix_product;
mod mbarrier;
mod polls;
mod remote;
mod special;
mod tensor;
mod tensor_copy;
mod texture;
mod update;
mod wait_loops;
mod warp;
mod warpgroup;

use lanes::{MicroOp, Simd};
use sass::Opcode::*;

pub(crate) use barrier::{Barrier, Reduction, Scope};
pub(crate) use code::{Callee, CodeMap};
pub(crate) use control::Terminator;
pub(crate) use leaders::ends_basic_block;

use crate::decode::{Decoded, Decoder};
use crate::fault::{FaultKind, Trap};
use crate::registers::MaskReg;
use crate::state::State;

/// Emits the instruction's micro-ops, or one that refuses it, and returns what follows them.
pub(crate) fn decode(d: &mut Decoder, code: &CodeMap, section: usize) -> Terminator {
    let decoded = if d.arch() == sass::Arch::FERMI && !d.opcode().is_flow() {
        fermi::decode(d, code, section)
    } else if ends_basic_block(d.instruction) {
        control::decode(d, code, section)
    } else {
        straight(d, code, section).map(|()| Terminator::Next)
    };
    decoded.and_then(|terminator| d.finish().map(|()| terminator)).unwrap_or_else(|refusal| {
        d.push(Refuse { instruction: d.index() });
        d.refuse(refusal);
        Terminator::Next
    })
}

fn straight(d: &mut Decoder, code: &CodeMap, section: usize) -> Decoded {
    let looping = code.looping(d.index());
    match d.opcode() {
        LD | LDG | LDS | LDL => load_store::load(d, looping),
        ST | STG | STS | STL => load_store::store(d),
        LDC | ULDC | LDCU => load_store::load_constant(d),
        LDGSTS => copy::to_shared(d),
        UBLKCP | UBLKRED => bulk_copy::decode(d),
        UBLKPF | UTMAPF | UTMACCTL => bulk_copy::control_cache(d),
        UTMALDG => tensor_copy::load(d),
        UTMASTG | UTMAREDG => tensor_copy::store(d),
        STAS | REDAS => remote::decode(d),
        SYNCS => mbarrier::decode(d),
        ARRIVES => mbarrier::arrive_after_copies(d),
        ATOMS if d.modifier("ARRIVE") => mbarrier::arrive_by_atomic(d),
        QSPC => load_store::query_space(d),
        MEMBAR | FENCE | ERRBAR | CGAERRBAR | CCTL | DEPBAR | LDGDEPBAR | UTMACMDFLUSH => {
            load_store::order(d)
        }
        ATOM | ATOMG | ATOMS | RED | REDG => atomic::decode(d, looping),
        LDSM | STSM => matrix::transfer(d),
        MOVM => matrix::transpose(d),
        HMMA | IMMA | DMMA | BMMA | QMMA => tensor::decode(d),
        HGMMA | QGMMA | IGMMA | BGMMA => warpgroup::multiply(d),
        WARPGROUP => d.required(&[("ARRIVE", ())]),
        USETMAXREG => warpgroup::set_register_limit(d),
        TEX | TLD | TLD4 | TXQ | SULD | SUST => texture::decode(d),
        S2R | S2UR | CS2R | CS2UR => special::read(d),
        SHFL => warp::shuffle(d),
        VOTE | VOTEU => warp::vote(d),
        MATCH => warp::match_values(d),
        REDUX | CREDUX => warp::reduce(d),
        R2UR => warp::to_uniform(d),
        ELECT => warp::elect(d),
        BSSY => convergence_barrier::bssy(d),
        BMOV => convergence_barrier::move_barrier(d),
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
        // The executor fills in the reason, which a micro-op cannot hold.
        state.settle(Err(Trap {
            kind: FaultKind::Unsupported(String::new()),
            lanes: state.masks[MaskReg::ACTIVE],
        }))
    }
}

impl MicroOp<State> for Refuse {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State) -> bool {
        self.stop(state)
    }
}
