//! Sets, saves and restores the convergence barriers at which lanes rejoin.

use lanes::{Relay, RelayStep, Simd, first_lane};
use sass::Operand;

use crate::decode::{Decoded, Decoder, Input};
use crate::registers::MaskSlot;
use crate::state::State;

pub(super) fn convergence_barrier(d: &mut Decoder) -> Decoded<u8> {
    d.operand(
        |operand| if let Operand::Barrier(number @ ..16) = operand { Some(*number) } else { None },
    )
}

/// `BSSY`, which adds the lanes to a barrier: both sides of a branch may use one.
#[derive(Clone, Copy)]
pub(super) struct Expect {
    pub on: MaskSlot,
    pub barrier: u8,
}

impl RelayStep<State> for Expect {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State, _: &mut Relay) -> bool {
        state.joins[usize::from(self.barrier) % 16] |= state.masks[self.on];
        true
    }
}

pub(super) fn expect_lanes(d: &mut Decoder) -> Decoded {
    d.hints(&["RECONVERGENT", "RELIABLE"]);
    let barrier = convergence_barrier(d)?;
    d.operand(|operand| matches!(operand, Operand::Target(_)).then_some(()))?;
    d.push_on_masks(Expect { on: d.on(), barrier });
    Ok(())
}

/// `BMOV`, which saves a barrier across a call and restores it.
pub(super) fn move_barrier(d: &mut Decoder) -> Decoded {
    d.hints(&["32"]);
    let (barrier, value) = if let [Operand::Barrier(_), ..] = d.unread() {
        (usize::from(convergence_barrier(d)?), d.source::<u32>()?)
    } else {
        let (saved, barrier) = (d.destination()?, usize::from(convergence_barrier(d)?));
        d.broadcast(saved, move |state, _| state.joins[barrier]);
        if !d.modifier("CLEAR") {
            return Ok(());
        }
        (barrier, d.immediate(0))
    };
    d.warp_wide(move |state, on| {
        state.joins[barrier] = value.get(state, first_lane(on));
        Ok(())
    });
    Ok(())
}
