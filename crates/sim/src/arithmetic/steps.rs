//! Two shapes of step that only arithmetic needs.

use lanes::{ALL, Mask, Relay, RelayStep, Simd, Step, WIDTH, lanes_of};

use crate::decode::{Captured, Decoder, Flag, Input, Output, Sink};
use crate::registers::MaskSlot;
use crate::state::State;

impl Decoder<'_, '_> {
    /// Sets a predicate by whether `holds`.
    pub(super) fn test<I: Input>(
        &mut self,
        verdict: impl Into<Verdict>,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        self.push_test::<_, 0>(verdict.into(), input, holds);
    }

    /// What `map_common` is to `map`.
    pub(super) fn test_common<I: Input>(
        &mut self,
        verdict: impl Into<Verdict>,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        self.push_test::<_, 2>(verdict.into(), input, holds);
    }

    fn push_test<I: Input, const RELAYED: usize>(
        &mut self,
        verdict: Verdict,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        self.push_relayed(Flag::new(verdict.output), input, move |Sink { on, .. }| Test::<
            _,
            _,
            RELAYED,
        > {
            on,
            verdict,
            input,
            holds,
        });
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

/// The predicate that a test sets, and what becomes of its outcome on the way there.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    output: MaskSlot,
    flip_outcome: Mask,
    and: Flag,
    flip_output: Mask,
}

impl From<Flag> for Verdict {
    fn from(output: Flag) -> Verdict {
        Verdict::and(output, Flag::TRUE)
    }
}

impl Verdict {
    pub fn and(output: Flag, with: Flag) -> Verdict {
        let flip_output = if output == Flag::new(output.slot) { 0 } else { ALL };
        Verdict { output: output.slot, flip_outcome: 0, and: with, flip_output }
    }

    pub fn or(output: Flag, with: Flag) -> Verdict {
        Verdict::and(output.negated(), with.negated()).of_opposite()
    }

    /// The same verdict, from the opposite test.
    pub fn of_opposite(self) -> Verdict {
        Verdict { flip_outcome: !self.flip_outcome, ..self }
    }
}

#[derive(Clone, Copy)]
struct Test<I, F, const RELAYED: usize> {
    on: MaskSlot,
    verdict: Verdict,
    input: I,
    holds: F,
}

impl<I: Input, F: Fn(I::Value) -> bool + Captured, const RELAYED: usize> RelayStep<State>
    for Test<I, F, RELAYED>
{
    const RELAYED: usize = RELAYED;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, relay: &mut Relay) -> bool {
        let inputs = self.input.load(simd, state, relay);
        let holds = simd.mask_where(
            #[inline(always)]
            |lane| (self.holds)(I::pick(&inputs, lane)),
        );
        let Verdict { output, flip_outcome, and, flip_output } = self.verdict;
        let verdict = (holds ^ flip_outcome) & and.mask(state) ^ flip_output;
        state.masks.write(output, state.masks[self.on], verdict);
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
        let relay = &mut Relay::default();
        let inputs = self.input.load(simd, state, relay);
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
            self.output.store(simd, state, relay, Sink { on: self.on, stores: true }, &results);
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
