//! The generic micro-ops. An instruction's meaning is a scalar function of one lane's operands;
//! these wrap it in a loop over the lanes, which the compiler vectorises for each path.

use lanes::{Forwarded, ForwardingOp, Lanes, Mask, MicroOp, Simd, WIDTH, lanes_of};

use super::{Decoder, Flag, Input, OpKind, Output, Word, Writeback};
use crate::fault::Trap;
use crate::registers::MaskReg;
use crate::state::State;

/// What a micro-op may capture.
pub(crate) trait Captured: Copy + Send + Sync + 'static {}

impl<T: Copy + Send + Sync + 'static> Captured for T {}

impl Decoder<'_, '_> {
    /// Vectorises `function` for each path. It also runs on the stale values of idle lanes, so
    /// it must not panic, whatever its inputs.
    pub fn map<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_map::<_, _, 0>(O::KIND, output, input, function);
    }

    /// As `map`, for the forms that most of any program is made of: it is compiled again for each
    /// way in which its inputs can be forwarded.
    pub fn map_common<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_map::<_, _, 3>(O::KIND, output, input, function);
    }

    /// As `map_common`, but only the first input can be forwarded.
    pub fn map_after<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_map::<_, _, 1>(O::KIND, output, input, function);
    }

    fn push_map<O: Output, I: Input, const FORWARDED: usize>(
        &mut self,
        kind: OpKind,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_with_operands(kind, (output, input), move |writeback, output, input| Map::<
            _,
            _,
            _,
            FORWARDED,
        > {
            writeback,
            output,
            input,
            function,
        });
    }

    /// Calls `function` lane by lane. For rare or branchy forms: it costs next to no compile time.
    pub fn map_by_lane<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.warp_wide(move |state, on| {
            for lane in lanes_of(on) {
                output.set(state, lane, function(input.get(state, lane)));
            }
            Ok(())
        });
    }

    /// Computes predicates from predicates, a whole mask at a time.
    pub fn map_masks<const I: usize, const O: usize>(
        &mut self,
        outputs: [Flag; O],
        inputs: [Flag; I],
        function: impl Fn([Mask; I]) -> [Mask; O] + Captured,
    ) {
        self.push_on_masks(MapMasks { on: self.on(), outputs, inputs, function });
    }

    pub fn copy(&mut self, into: Word, from: Word) {
        self.push_map::<_, _, 1>(OpKind::Copy, into, from, |bits| bits);
    }

    /// Gives every lane that is on the one value that `function` finds for them.
    pub fn broadcast(&mut self, into: Word, function: impl Fn(&State, Mask) -> u32 + Captured) {
        self.push(Broadcast { on: self.on(), into, function });
    }

    /// Hands `function` the whole warp and the lanes that are on, if there are any.
    pub fn warp_wide(
        &mut self,
        function: impl Fn(&mut State, Mask) -> Result<(), Trap> + Captured,
    ) {
        self.push(WarpWide { on: self.on(), instruction: self.index(), function });
    }
}

#[derive(Clone, Copy)]
struct Map<O, I, F, const FORWARDED: usize> {
    writeback: Writeback,
    output: O,
    input: I,
    function: F,
}

impl<O: Output, I: Input, F: Fn(I::Value) -> O::Value + Captured, const FORWARDED: usize>
    ForwardingOp<State> for Map<O, I, F, FORWARDED>
{
    const FORWARDED: usize = if I::VREGS < FORWARDED { I::VREGS } else { FORWARDED };

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let inputs = self.input.load(simd, state, forwarded);
        let mut results = O::EMPTY;
        let mut lane = 0;
        while lane < WIDTH {
            O::put(&mut results, lane, (self.function)(I::pick(&inputs, lane)));
            lane += 1;
        }
        self.output.store(simd, state, forwarded, &mut { self.writeback }, &results);
        true
    }
}

#[derive(Clone, Copy)]
struct MapMasks<const I: usize, const O: usize, F> {
    on: MaskReg,
    outputs: [Flag; O],
    inputs: [Flag; I],
    function: F,
}

impl<const I: usize, const O: usize, F: Fn([Mask; I]) -> [Mask; O] + Captured> ForwardingOp<State>
    for MapMasks<I, O, F>
{
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State, _: &mut Forwarded) -> bool {
        let results = (self.function)(self.inputs.map(|input| input.mask(state)));
        for (output, result) in self.outputs.iter().zip(results) {
            state.masks.write(output.vreg, state.masks[self.on], result);
        }
        true
    }
}

#[derive(Clone, Copy)]
struct Broadcast<F> {
    on: MaskReg,
    into: Word,
    function: F,
}

impl<F: Fn(&State, Mask) -> u32 + Captured> MicroOp<State> for Broadcast<F> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let on = state.masks[self.on];
        let value = (self.function)(state, on);
        state.file.write(simd, self.into.0, on, &Lanes::splat(value));
        true
    }
}

#[derive(Clone, Copy)]
struct WarpWide<F> {
    on: MaskReg,
    instruction: u32,
    function: F,
}

impl<F: Fn(&mut State, Mask) -> Result<(), Trap> + Captured> WarpWide<F> {
    /// Out of line, so that the paths share one copy.
    #[inline(never)]
    fn call(&self, state: &mut State) -> bool {
        let on = state.masks[self.on];
        state.instruction = self.instruction;
        on == 0 || {
            let outcome = (self.function)(state, on);
            state.settle(outcome)
        }
    }
}

impl<F: Fn(&mut State, Mask) -> Result<(), Trap> + Captured> MicroOp<State> for WarpWide<F> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State) -> bool {
        self.call(state)
    }
}
