//! The micro-op behind guards and probes.

use lanes::{Forwarded, ForwardingOp, Simd};

use super::Flag;
use crate::registers::MaskReg;
use crate::state::State;

/// Notes the lanes in which a predicate holds, and the rest, for guarded micro-ops and the
/// observer.
#[derive(Clone, Copy)]
pub(super) struct SplitMask {
    pub lanes: MaskReg,
    pub flag: Flag,
    pub into: MaskReg,
    pub rest: MaskReg,
}

impl ForwardingOp<State> for SplitMask {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State, _: &mut Forwarded) -> bool {
        let (lanes, holds) = (state.masks[self.lanes], self.flag.mask(state));
        state.masks[self.into] = lanes & holds;
        state.masks[self.rest] = lanes & !holds;
        true
    }
}
