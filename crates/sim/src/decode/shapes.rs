//! The shapes of step that join a scalar function to its operands.

use lanes::{Lanes, Mask, Relay, RelayStep, Simd, Step, WIDTH, lanes_of};

use super::{Decoder, Flag, Input, Output, Role, Sink, Word};
use crate::fault::Trap;
use crate::registers::MaskSlot;
use crate::state::State;

/// What a step may capture.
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
        self.push_map::<_, _, 0>(O::ROLE, output, input, function);
    }

    /// As `map`, for the forms that most of any program is made of: it is compiled again for each
    /// way in which its inputs can come from the relay.
    pub fn map_common<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_map::<_, _, 3>(O::ROLE, output, input, function);
    }

    /// As `map_common`, but only the first input can come from the relay.
    pub fn map_after<O: Output, I: Input>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_map::<_, _, 1>(O::ROLE, output, input, function);
    }

    fn push_map<O: Output, I: Input, const RELAYED: usize>(
        &mut self,
        role: Role,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        self.push_wired(
            role,
            (output, input),
            move |sink, output, input| Map::<_, _, _, RELAYED> { sink, output, input, function },
        );
    }

    /// Calls `function` lane by lane. For rare or branchy forms: it costs next to no compile time.
    pub fn map_singly<O: Output, I: Input>(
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
        self.push_map::<_, _, 1>(Role::Copy, into, from, |bits| bits);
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
struct Map<O, I, F, const RELAYED: usize> {
    sink: Sink,
    output: O,
    input: I,
    function: F,
}

impl<O: Output, I: Input, F: Fn(I::Value) -> O::Value + Captured, const RELAYED: usize>
    RelayStep<State> for Map<O, I, F, RELAYED>
{
    const RELAYED: usize = if I::SLOTS < RELAYED { I::SLOTS } else { RELAYED };

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, relay: &mut Relay) -> bool {
        let inputs = self.input.load(simd, state, relay);
        let mut results = O::EMPTY;
        let mut lane = 0;
        while lane < WIDTH {
            O::put(&mut results, lane, (self.function)(I::pick(&inputs, lane)));
            lane += 1;
        }
        self.output.store(simd, state, relay, &mut { self.sink }, &results);
        true
    }
}

#[derive(Clone, Copy)]
struct MapMasks<const I: usize, const O: usize, F> {
    on: MaskSlot,
    outputs: [Flag; O],
    inputs: [Flag; I],
    function: F,
}

impl<const I: usize, const O: usize, F: Fn([Mask; I]) -> [Mask; O] + Captured> RelayStep<State>
    for MapMasks<I, O, F>
{
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State, _: &mut Relay) -> bool {
        let results = (self.function)(self.inputs.map(|input| input.mask(state)));
        for (output, result) in self.outputs.iter().zip(results) {
            state.masks.write(output.slot, state.masks[self.on], result);
        }
        true
    }
}

#[derive(Clone, Copy)]
struct Broadcast<F> {
    on: MaskSlot,
    into: Word,
    function: F,
}

impl<F: Fn(&State, Mask) -> u32 + Captured> Step<State> for Broadcast<F> {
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
    on: MaskSlot,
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

impl<F: Fn(&mut State, Mask) -> Result<(), Trap> + Captured> Step<State> for WarpWide<F> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State) -> bool {
        self.call(state)
    }
}

/// Notes the lanes in which a predicate holds, and the rest, for guarded steps and the observer.
#[derive(Clone, Copy)]
pub(super) struct Divide {
    pub lanes: MaskSlot,
    pub flag: Flag,
    pub into: MaskSlot,
    pub rest: MaskSlot,
}

impl RelayStep<State> for Divide {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State, _: &mut Relay) -> bool {
        let (lanes, holds) = (state.masks[self.lanes], self.flag.mask(state));
        state.masks[self.into] = lanes & holds;
        state.masks[self.rest] = lanes & !holds;
        true
    }
}
