//! Sets, saves and restores the convergence barriers at which lanes rejoin.

use lanes::{Forwarded, ForwardingOp, Simd, first_lane};
use sass::Operand;

use crate::decode::{Decoded, Decoder, Input};
use crate::registers::MaskReg;
use crate::state::State;

pub(super) fn convergence_barrier(d: &mut Decoder) -> Decoded<u8> {
    d.operand(
        |operand| if let Operand::Barrier(number @ ..16) = operand { Some(*number) } else { None },
    )
}

/// `BSSY`, which adds the lanes to a barrier: both sides of a branch may use one.
#[derive(Clone, Copy)]
pub(super) struct Bssy {
    pub on: MaskReg,
    pub barrier: u8,
}

impl ForwardingOp<State> for Bssy {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State, _: &mut Forwarded) -> bool {
        state.convergence_barriers[usize::from(self.barrier) % 16] |= state.masks[self.on];
        true
    }
}

pub(super) fn bssy(d: &mut Decoder) -> Decoded {
    d.hints(&["RECONVERGENT", "RELIABLE"]);
    let barrier = convergence_barrier(d)?;
    d.operand(|operand| matches!(operand, Operand::Target(_)).then_some(()))?;
    d.push_on_masks(Bssy { on: d.on(), barrier });
    Ok(())
}

/// `BMOV`, which saves a barrier across a call and restores it.
pub(super) fn move_barrier(d: &mut Decoder) -> Decoded {
    d.hints(&["32"]);
    let (barrier, value) = if let [Operand::Barrier(_), ..] = d.unread() {
        (usize::from(convergence_barrier(d)?), d.source::<u32>()?)
    } else {
        let (saved, barrier) = (d.destination()?, usize::from(convergence_barrier(d)?));
        d.broadcast(saved, move |state, _| state.convergence_barriers[barrier]);
        if !d.modifier("CLEAR") {
            return Ok(());
        }
        (barrier, d.immediate(0))
    };
    d.warp_wide(move |state, on| {
        state.convergence_barriers[barrier] = value.get(state, first_lane(on));
        Ok(())
    });
    Ok(())
}
