//! The shapes of step that only arithmetic needs.

use lanes::{ALL, Lanes, Mask, Relay, RelayStep, Simd, WIDTH, lanes_of};

use crate::decode::{Captured, Content, Decoder, Flag, Input, Output, Role, Sink, Word};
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
        self.push_wired(Role::Effect, (Flag::DISCARD, input), move |Sink { on, .. }, _, input| {
            let is_plain = (on, verdict.and) == (MaskSlot::ACTIVE, Flag::TRUE);
            let verdict = if is_plain {
                Verdict { flip_outcome: verdict.flip_outcome ^ verdict.flip_output, ..verdict }
            } else {
                verdict
            };
            Test::<_, _, RELAYED> { on, is_plain, verdict, input, holds }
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
        self.push_wired(O::ROLE, (output, input), move |sink, output, input| Checked {
            sink,
            output,
            input,
            quick,
            doubtful,
            exact,
        });
    }

    /// Like `map`, for a costly function whose input seldom changes.
    pub(super) fn map_remembering<I: Input<Vectors = Lanes>>(
        &mut self,
        output: Word,
        input: I,
        function: impl Fn(u32) -> u32 + Captured,
    ) {
        let instruction = self.index();
        let memo = [(0, 0), (1, function(0))]
            .map(|(part, at_first)| self.word(Content::Memo { instruction, part, at_first }));
        self.push_wired(Role::Pure, (output, input), move |sink, output, input| Remembering {
            sink,
            output,
            input,
            memo,
            function,
        });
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
    /// It has no guard and no join, and `flip_outcome` is the only flip.
    is_plain: bool,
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
        if self.is_plain {
            state.masks.write(output, state.masks[MaskSlot::ACTIVE], holds ^ flip_outcome);
        } else {
            let verdict = (holds ^ flip_outcome) & and.mask(state) ^ flip_output;
            state.masks.write(output, state.masks[self.on], verdict);
        }
        true
    }
}

#[derive(Clone, Copy)]
struct Checked<O, I, Q, D, E> {
    sink: Sink,
    output: O,
    input: I,
    quick: Q,
    doubtful: D,
    exact: E,
}

impl<O: Output, I: Input, Q, D, E> RelayStep<State> for Checked<O, I, Q, D, E>
where
    Q: Fn(I::Value) -> O::Value + Captured,
    D: Fn(O::Value) -> bool + Captured,
    E: Fn(I::Value) -> O::Value + Captured,
{
    const DECLINES: bool = true;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, relay: &mut Relay) -> bool {
        let inputs = self.input.load(simd, state, relay);
        let mut results = O::EMPTY;
        for lane in 0..WIDTH {
            O::put(&mut results, lane, (self.quick)(I::pick(&inputs, lane)));
        }
        let doubts = simd.mask_where(
            #[inline(always)]
            |lane| (self.doubtful)(O::pick(&results, lane)),
        );
        if doubts & state.masks[self.sink.on] != 0 {
            return false;
        }
        self.output.store(simd, state, relay, &mut { self.sink }, &results);
        true
    }

    #[inline(always)]
    fn otherwise<S: Simd>(&self, simd: S, state: &mut State, relay: &mut Relay) -> bool {
        singly(state, state.masks[self.sink.on], &self.output, &self.input, &self.exact);
        self.output.pass_on(simd, state, relay);
        true
    }
}

#[derive(Clone, Copy)]
struct Remembering<I, F> {
    sink: Sink,
    output: Word,
    input: I,
    /// The last inputs, and the function of them.
    memo: [Word; 2],
    function: F,
}

impl<I: Input<Vectors = Lanes>, F: Fn(u32) -> u32 + Captured> RelayStep<State>
    for Remembering<I, F>
{
    const DECLINES: bool = true;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, relay: &mut Relay) -> bool {
        let (inputs, [known, results]) = (self.input, self.memo).load(simd, state, relay);
        let changed = simd.mask_where(
            #[inline(always)]
            |lane| inputs[lane] != known[lane],
        );
        if changed & state.masks[self.sink.on] != 0 {
            return false;
        }
        self.output.store(simd, state, relay, &mut { self.sink }, &results);
        true
    }

    #[inline(always)]
    fn otherwise<S: Simd>(&self, simd: S, state: &mut State, relay: &mut Relay) -> bool {
        let inputs = self.input.load(simd, state, relay);
        let results = Lanes::from_fn(
            #[inline(always)]
            |lane| (self.function)(inputs[lane]),
        );
        (state.file[self.memo[0].0], state.file[self.memo[1].0]) = (inputs, results);
        self.output.store(simd, state, relay, &mut { self.sink }, &results);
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
