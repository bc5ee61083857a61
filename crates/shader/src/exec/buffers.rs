//! Reading and writing buffers and workgroup memory.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::SeqCst;

use lanes::{Lanes, Simd};

use super::context::Context;
use super::fault::{Fault, FaultKind};
use super::wave::{Wave, halves_of, lanes_in};
use crate::ir::{Field, Inst, WORKGROUP};
use crate::operations::{Alu, wide};

impl Wave {
    pub(super) fn check_address<O>(
        &mut self,
        inst: &Inst,
        offset: u32,
        size: u32,
        context: &mut Context<O>,
    ) -> Result<(), Fault> {
        for lane in lanes_in(self.active) {
            let [buffer, address] = self.operands(inst, lane);
            let start = address.wrapping_add(offset);
            // No reference leads to workgroup memory.
            let held = if buffer == WORKGROUP { 0 } else { context.buffer(buffer).size() };
            let fits = start as usize + size as usize <= held;
            if !fits && self.helpers >> lane & 1 == 0 {
                let address = u64::from(buffer) << 32 | u64::from(start);
                self.overrun(
                    FaultKind::OutsideBuffer { address, size: held },
                    inst,
                    lane,
                    context,
                )?;
            }
            self.give(inst, lane, &[address]);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn load_buffer<S: Simd, O>(
        &mut self,
        simd: S,
        inst: &Inst,
        fields: &[Field],
        context: &Context<O>,
    ) {
        let buffer =
            self.common_address(simd, inst.operands[0]).map(|number| context.buffer(number as u32));
        let common = self.common_address(simd, inst.operands[1]);
        for half in &mut self.halves {
            let [buffers, addresses] =
                [0, 1].map(|operand| half.registers[inst.operands[operand] as usize]);
            for (&Field { offset, size }, &result) in fields.iter().zip(&inst.results) {
                let at = |lane: usize| addresses[lane].wrapping_add(offset);
                half.registers[result as usize] = match (buffer, common) {
                    (Some(buffer), Some(address)) => {
                        Lanes::splat(buffer.read((address as u32).wrapping_add(offset), size))
                    }
                    (Some(buffer), None) => Lanes::from_fn(|lane| buffer.read(at(lane), size)),
                    (None, _) => {
                        Lanes::from_fn(|lane| context.buffer(buffers[lane]).read(at(lane), size))
                    }
                };
            }
        }
    }

    #[inline(always)]
    pub(super) fn store_buffer<O>(&self, inst: &Inst, fields: &[Field], context: &Context<O>) {
        for lane in lanes_in(self.writers()) {
            let [buffer, address] = self.operands(inst, lane);
            for (&Field { offset, size }, &word) in fields.iter().zip(&inst.operands[2..]) {
                context.buffer(buffer).write(
                    address.wrapping_add(offset),
                    size,
                    self.get(word, lane),
                );
            }
        }
    }

    /// Lowest lane first.
    pub(super) fn atomic<O>(
        &mut self,
        inst: &Inst,
        combine: Alu,
        is_wide: bool,
        context: &Context<O>,
    ) {
        let _lock = is_wide
            .then(|| context.shared.wide_atomic.lock().unwrap_or_else(PoisonError::into_inner));
        for lane in lanes_in(self.writers()) {
            let [buffer, address, values @ ..] = self.operands::<6>(inst, lane);
            let (buffer, index) = (context.buffer(buffer), address as usize / 4);
            let old = if is_wide {
                let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
                let old = pair(buffer.get(index), buffer.get(index + 1));
                let operands = [old, pair(values[0], values[1]), pair(values[2], values[3])];
                let [low, high] = halves_of(
                    wide::apply(combine, operands).expect("every atomic has a wide form"),
                );
                buffer.set(index, low);
                buffer.set(index + 1, high);
                old
            } else {
                let update = |old| combine.apply([old, values[0], values[1]]);
                buffer.words.get(index).map_or(0, |word| word.update(SeqCst, SeqCst, update)).into()
            };
            self.give(inst, lane, &halves_of(old));
        }
    }
}
