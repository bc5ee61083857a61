//! Two shapes of step that only arithmetic needs.

use lanes::{ALL, Mask, Simd, Step, WIDTH, lanes_of};

use crate::decode::{Captured, Decoder, Flag, Input, Output};
use crate::registers::MaskSlot;
use crate::state::State;

impl Decoder<'_, '_> {
    /// Sets a predicate where `holds`. Unlike in `map`, `output` may be negated.
    pub(super) fn test<I: Input>(
        &mut self,
        output: Flag,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        let flip = if output == Flag::new(output.slot) { 0 } else { ALL };
        self.push(Test { on: self.on(), output: output.slot, flip, input, holds });
    }

    /// Like `map` with `quick`, but if any lane's result is `doubtful`, all take `exact` instead.
    pub(super) fn map_checked<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        quick: impl Fn(I::Value) -> O::Value + Captured,
        doubtful: impl Fn(O::Value) -> bool + Captured,
        exact: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push(Checked { on: self.on(), output, input, quick, doubtful, exact });
    }
}

#[derive(Clone, Copy)]
struct Test<I, F> {
    on: MaskSlot,
    output: MaskSlot,
    flip: Mask,
    input: I,
    holds: F,
}

impl<I: Input, F: Fn(I::Value) -> bool + Captured> Step<State> for Test<I, F> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let inputs = self.input.load(simd, state);
        let holds = simd.mask_where(
            #[inline(always)]
            |lane| (self.holds)(I::pick(&inputs, lane)),
        );
        state.masks.write(self.output, state.masks[self.on], holds ^ self.flip);
        true
    }
}

#[derive(Clone, Copy)]
struct Checked<O, I, Q, D, E> {
    on: MaskSlot,
    output: O,
    input: I,
    quick: Q,
    doubtful: D,
    exact: E,
}

impl<O: Output, I: Input, Q, D, E> Step<State> for Checked<O, I, Q, D, E>
where
    Q: Fn(I::Value) -> O::Value + Captured,
    D: Fn(O::Value) -> bool + Captured,
    E: Fn(I::Value) -> O::Value + Captured,
{
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let inputs = self.input.load(simd, state);
        let mut results = O::EMPTY;
        for lane in 0..WIDTH {
            O::put(&mut results, lane, (self.quick)(I::pick(&inputs, lane)));
        }
        let doubts = simd.mask_where(
            #[inline(always)]
            |lane| (self.doubtful)(O::pick(&results, lane)),
        );
        let on = state.masks[self.on];
        if doubts & on == 0 {
            self.output.store(simd, state, on, &results);
        } else {
            singly(state, on, &self.output, &self.input, &self.exact);
        }
        true
    }
}

#[inline(never)]
fn singly<O: Output, I: Input>(
    state: &mut State,
    on: Mask,
    output: &O,
    input: &I,
    function: &impl Fn(I::Value) -> O::Value,
) {
    for lane in lanes_of(on) {
        output.set(state, lane, function(input.get(state, lane)));
    }
}
