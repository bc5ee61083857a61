//! The shapes of micro-op that only arithmetic needs.

use lanes::{ALL, Forwarded, ForwardingOp, Lanes, Mask, Portable, Simd, WIDTH, lanes_of};

use crate::decode::{Captured, Content, Decoder, Flag, Input, OpKind, Output, Word, Writeback};
use crate::registers::MaskReg;
use crate::state::State;

/// A function of each lane's word that may take several loops over the lanes.
pub(super) trait WarpFunction: Captured {
    /// Mark it `#[inline(always)]`.
    fn apply(self, simd: impl Simd, words: &Lanes) -> Lanes;
}

/// The one that takes a single loop.
#[derive(Clone, Copy)]
pub(super) struct EachLane<F>(pub F);

impl<F: Fn(u32) -> u32 + Captured> WarpFunction for EachLane<F> {
    #[inline(always)]
    fn apply(self, _: impl Simd, words: &Lanes) -> Lanes {
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.0(words[lane]),
        )
    }
}

impl Decoder<'_, '_> {
    /// Sets a predicate by whether `holds`.
    pub(super) fn test<I: Input>(
        &mut self,
        predicate: impl Into<PredicateOutput>,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        self.push_test::<_, 0>(predicate.into(), input, holds);
    }

    /// What `map_common` is to `map`.
    pub(super) fn test_common<I: Input>(
        &mut self,
        predicate: impl Into<PredicateOutput>,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        self.push_test::<_, 2>(predicate.into(), input, holds);
    }

    fn push_test<I: Input, const FORWARDED: usize>(
        &mut self,
        predicate: PredicateOutput,
        input: I,
        holds: impl Fn(I::Value) -> bool + Captured,
    ) {
        self.push_with_operands(
            OpKind::SideEffect,
            (Flag::DISCARD, input),
            move |Writeback { on, .. }, _, input| {
                let is_plain = (on, predicate.and) == (MaskReg::ACTIVE, Flag::TRUE);
                let predicate = if is_plain {
                    PredicateOutput {
                        flip_outcome: predicate.flip_outcome ^ predicate.flip_output,
                        ..predicate
                    }
                } else {
                    predicate
                };
                Test::<_, _, FORWARDED> { on, is_plain, predicate, input, holds }
            },
        );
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
        self.push_with_operands(O::KIND, (output, input), move |writeback, output, input| {
            Checked { writeback, output, input, quick, doubtful, exact }
        });
    }

    pub(super) fn map_warp<I: Input<Vectors = Lanes>>(
        &mut self,
        output: Word,
        input: I,
        function: impl WarpFunction,
    ) {
        self.push_with_operands(OpKind::Pure, (output, input), move |writeback, output, input| {
            MapWarp { writeback, output, input, function }
        });
    }

    /// Like `map_warp`, for a costly function whose input seldom changes.
    pub(super) fn map_memoized<I: Input<Vectors = Lanes>>(
        &mut self,
        output: Word,
        input: I,
        function: impl WarpFunction,
    ) {
        let instruction = self.index();
        let memo = [(0, 0), (1, function.apply(Portable, &Lanes::splat(0))[0])]
            .map(|(part, at_first)| self.word(Content::Memo { instruction, part, at_first }));
        self.push_with_operands(OpKind::Pure, (output, input), move |writeback, output, input| {
            Memoized { writeback, output, input, memo, function }
        });
    }
}

/// The predicate that a test sets, and what becomes of its outcome on the way there.
#[derive(Clone, Copy)]
pub(super) struct PredicateOutput {
    output: MaskReg,
    flip_outcome: Mask,
    and: Flag,
    flip_output: Mask,
}

impl From<Flag> for PredicateOutput {
    fn from(output: Flag) -> PredicateOutput {
        PredicateOutput::and(output, Flag::TRUE)
    }
}

impl PredicateOutput {
    pub fn and(output: Flag, with: Flag) -> PredicateOutput {
        let flip_output = if output == Flag::new(output.vreg) { 0 } else { ALL };
        PredicateOutput { output: output.vreg, flip_outcome: 0, and: with, flip_output }
    }

    pub fn or(output: Flag, with: Flag) -> PredicateOutput {
        PredicateOutput::and(output.negated(), with.negated()).of_opposite()
    }

    /// The same verdict, from the opposite test.
    pub fn of_opposite(self) -> PredicateOutput {
        PredicateOutput { flip_outcome: !self.flip_outcome, ..self }
    }
}

#[derive(Clone, Copy)]
struct Test<I, F, const FORWARDED: usize> {
    on: MaskReg,
    /// It has no guard and no boolean operation, and `flip_outcome` is the only flip.
    is_plain: bool,
    predicate: PredicateOutput,
    input: I,
    holds: F,
}

impl<I: Input, F: Fn(I::Value) -> bool + Captured, const FORWARDED: usize> ForwardingOp<State>
    for Test<I, F, FORWARDED>
{
    const FORWARDED: usize = FORWARDED;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let inputs = self.input.load(simd, state, forwarded);
        let holds = simd.mask_where(
            #[inline(always)]
            |lane| (self.holds)(I::pick(&inputs, lane)),
        );
        let PredicateOutput { output, flip_outcome, and, flip_output } = self.predicate;
        if self.is_plain {
            state.masks.write(output, state.masks[MaskReg::ACTIVE], holds ^ flip_outcome);
        } else {
            let predicate = (holds ^ flip_outcome) & and.mask(state) ^ flip_output;
            state.masks.write(output, state.masks[self.on], predicate);
        }
        true
    }
}

#[derive(Clone, Copy)]
struct Checked<O, I, Q, D, E> {
    writeback: Writeback,
    output: O,
    input: I,
    quick: Q,
    doubtful: D,
    exact: E,
}

impl<O: Output, I: Input, Q, D, E> ForwardingOp<State> for Checked<O, I, Q, D, E>
where
    Q: Fn(I::Value) -> O::Value + Captured,
    D: Fn(O::Value) -> bool + Captured,
    E: Fn(I::Value) -> O::Value + Captured,
{
    const HAS_SLOW_PATH: bool = true;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let inputs = self.input.load(simd, state, forwarded);
        let mut results = O::EMPTY;
        for lane in 0..WIDTH {
            O::put(&mut results, lane, (self.quick)(I::pick(&inputs, lane)));
        }
        let doubts = simd.mask_where(
            #[inline(always)]
            |lane| (self.doubtful)(O::pick(&results, lane)),
        );
        if doubts & state.masks[self.writeback.on] != 0 {
            return false;
        }
        self.output.store(simd, state, forwarded, &mut { self.writeback }, &results);
        true
    }

    #[inline(always)]
    fn slow_path<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        by_lane(state, state.masks[self.writeback.on], &self.output, &self.input, &self.exact);
        self.output.pass_on(simd, state, forwarded);
        true
    }
}

#[derive(Clone, Copy)]
struct MapWarp<I, F> {
    writeback: Writeback,
    output: Word,
    input: I,
    function: F,
}

impl<I: Input<Vectors = Lanes>, F: WarpFunction> ForwardingOp<State> for MapWarp<I, F> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let results = self.function.apply(simd, &self.input.load(simd, state, forwarded));
        self.output.store(simd, state, forwarded, &mut { self.writeback }, &results);
        true
    }
}

#[derive(Clone, Copy)]
struct Memoized<I, F> {
    writeback: Writeback,
    output: Word,
    input: I,
    /// The last inputs, and the function of them.
    memo: [Word; 2],
    function: F,
}

impl<I: Input<Vectors = Lanes>, F: WarpFunction> ForwardingOp<State> for Memoized<I, F> {
    const HAS_SLOW_PATH: bool = true;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let (inputs, [known, results]) = (self.input, self.memo).load(simd, state, forwarded);
        let changed = simd.mask_where(
            #[inline(always)]
            |lane| inputs[lane] != known[lane],
        );
        if changed & state.masks[self.writeback.on] != 0 {
            return false;
        }
        self.output.store(simd, state, forwarded, &mut { self.writeback }, &results);
        true
    }

    #[inline(always)]
    fn slow_path<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let inputs = self.input.load(simd, state, forwarded);
        let results = self.function.apply(simd, &inputs);
        (state.file[self.memo[0].0], state.file[self.memo[1].0]) = (inputs, results);
        self.output.store(simd, state, forwarded, &mut { self.writeback }, &results);
        true
    }
}

#[inline(never)]
fn by_lane<O: Output, I: Input>(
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
