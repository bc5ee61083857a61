//! Insts that are not pure arithmetic: those that need memory, other lanes or the observer.

use lanes::{Lanes, Simd, WIDTH};

use super::context::Context;
use super::fault::Fault;
use super::observer::Observer;
use super::wave::{QUADS, Wave, halves_of, lanes_in};
use crate::hazard::Hazard;
use crate::ir::{Extent, Inst, Op, Value};
use crate::operations::{Alu, wide};

impl Wave {
    #[inline(always)]
    pub fn effect<S: Simd, O: Observer>(
        &mut self,
        simd: S,
        inst: &Inst,
        context: &mut Context<O>,
    ) -> Result<(), Fault> {
        let Inst { operands, results, .. } = inst;
        match &inst.op {
            Op::Probe { gate, unused_at } => {
                self.probe(simd, *gate, operands, *unused_at, &mut context.observer)
            }
            Op::CheckBlend => self.check_blend(simd, inst, &mut context.observer),
            Op::CheckIndex { length } => return self.check_index(simd, inst, *length, context),
            Op::Load { space, offsets } => self.load(simd, inst, *space, offsets, context),
            Op::Store { space, offsets } => self.store(simd, inst, *space, offsets, context),
            Op::CheckAddress { offset, size } => {
                return self.check_address(inst, *offset, *size, context);
            }
            Op::LoadBuffer(fields) => self.load_buffer(simd, inst, fields, context),
            Op::StoreBuffer(fields) => self.store_buffer(inst, fields, context),
            Op::Clear(variable) => {
                let private = &context.shared.program.executable.private;
                for (half, active) in self.halves.iter_mut().zip(halves_of(self.active)) {
                    for words in &mut half.private[private[*variable]..private[variable + 1]] {
                        *words = simd.select(active, &Lanes::splat(0), words);
                    }
                }
            }
            Op::Derivatives { coarse, purpose } => {
                self.note_split_quads(inst, *purpose, &mut context.observer);
                self.derivatives(operands, results, *coarse);
            }
            Op::Sample { .. } | Op::Fetch | Op::ImageSize => {
                self.read_image(inst, context.shared.memory)
            }
            _ => self.rare_effect(inst, context),
        }
        Ok(())
    }

    /// The active lanes that may write memory.
    pub(super) fn writers(&self) -> u64 {
        self.active & !self.helpers
    }

    /// Missing operands read as 0.
    #[inline(always)]
    pub(super) fn operands<const N: usize>(&self, inst: &Inst, lane: usize) -> [u32; N] {
        let mut words = [0; N];
        for (word, &register) in words.iter_mut().zip(&inst.operands) {
            *word = self.get(register, lane);
        }
        words
    }

    #[inline(always)]
    pub(super) fn give(&mut self, inst: &Inst, lane: usize, words: &[u32]) {
        for (&register, &word) in inst.results.iter().zip(words) {
            self.set(register, lane, word);
        }
    }

    #[inline(always)]
    fn probe<S: Simd>(
        &self,
        simd: S,
        gate: usize,
        weights: &[Value],
        unused_at: [u32; 2],
        observer: &mut impl Observer,
    ) {
        let (mut needing, mut split) = ([0; 2], false);
        for &weight in weights {
            for side in 0..2 {
                let without = self.lanes_equal(simd, weight as usize, unused_at[side]);
                needing[side] |= self.active & !without;
                split |= without != 0 && without != self.active;
            }
        }
        observer.gate(gate, needing, split);
    }

    #[inline(always)]
    fn check_blend<S: Simd>(&self, simd: S, inst: &Inst, observer: &mut impl Observer) {
        const EXPONENT: u32 = f32::INFINITY.to_bits();
        let mut spoiled = 0;
        for &[weight, at_one, at_zero] in inst.operands.as_chunks().0 {
            let mut unbounded = [0; 2];
            for (lanes, side) in unbounded.iter_mut().zip([at_one, at_zero]) {
                *lanes = self.lanes_where(
                    side as usize,
                    #[inline(always)]
                    |values| {
                        simd.mask_where(
                            #[inline(always)]
                            |lane| values[lane] & EXPONENT == EXPONENT,
                        )
                    },
                );
            }
            let [first, second] = unbounded;
            if first != second {
                spoiled |= first & !second & self.lanes_equal(simd, weight as usize, 0);
                spoiled |=
                    second & !first & self.lanes_equal(simd, weight as usize, 1f32.to_bits());
            }
        }
        spoiled &= self.writers();
        if let Some(instruction) = inst.origin.instruction.filter(|_| spoiled != 0) {
            observer.hazard(instruction as usize, Hazard::NanInBlend, spoiled.count_ones());
        }
    }

    #[inline(always)]
    fn note_split_quads(&self, inst: &Inst, hazard: Hazard, observer: &mut impl Observer) {
        let in_quads = |lanes: u64| (lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & QUADS;
        let split = in_quads(self.writers()) & in_quads(!self.active);
        if let Some(instruction) = inst.origin.instruction.filter(|_| split != 0) {
            observer.hazard(instruction as usize, hazard, split.count_ones());
        }
    }

    #[inline(always)]
    fn derivatives(&mut self, operands: &[Value], results: &[Value], coarse: bool) {
        let kept = if coarse { !3 } else { !0 };
        for half in &mut self.halves {
            for (index, &result) in results.iter().enumerate() {
                let values = half.registers[operands[index % operands.len()] as usize];
                let along = if index < operands.len() { 1 } else { 2 };
                let at = |lane: usize| f32::from_bits(values[lane % WIDTH]);
                half.registers[result as usize] = Lanes::from_fn(|lane| {
                    (at(lane & kept | along) - at(lane & kept & !along)).to_bits()
                });
            }
        }
    }

    fn rare_effect<O>(&mut self, inst: &Inst, context: &Context<O>) {
        match inst.op {
            Op::Demote => {
                let holds = |&lane: &usize| inst.operands.iter().all(|&it| self.get(it, lane) != 0);
                let lanes =
                    lanes_in(self.active).filter(holds).fold(0, |all, lane| all | 1 << lane);
                self.helpers |= lanes;
            }
            Op::Output => {
                for lane in lanes_in(self.writers()) {
                    context.shared.pixels.set(self.pixels[lane], self.get(inst.operands[0], lane));
                }
            }
            Op::Write => lanes_in(self.writers())
                .for_each(|lane| self.write_image(inst, lane, context.shared.memory)),
            Op::Atomic { combine, wide } => self.atomic(inst, combine, wide, context),
            Op::BufferSize => {
                for lane in lanes_in(self.active) {
                    let size = context.buffer(self.get(inst.operands[0], lane)).size();
                    self.give(inst, lane, &[size as u32]);
                }
            }
            Op::Reduce { combine, identity, extent } => {
                self.reduce(inst, combine, identity, extent)
            }
            Op::Ballot => {
                let holding =
                    lanes_in(self.active).filter(|&lane| self.get(inst.operands[0], lane) != 0);
                let ballot = holding.fold(0, |ballot, lane| ballot | 1 << lane);
                lanes_in(self.active).for_each(|lane| self.give(inst, lane, &halves_of(ballot)));
            }
            _ => lanes_in(self.active).for_each(|lane| self.lane_effect(inst, lane)),
        }
    }

    fn lane_effect(&mut self, inst: &Inst, lane: usize) {
        let words: [u32; 6] = self.operands(inst, lane);
        let pairs = [0, 2, 4].map(|low| u64::from(words[low + 1]) << 32 | u64::from(words[low]));
        let result = match inst.op {
            Op::Wide(op) => wide::apply(op, pairs).expect("lowering refuses the others"),
            Op::Convert { from, to } => wide::convert(pairs[0], from, to),
            Op::IsHelper => (self.helpers >> lane & 1).wrapping_neg(),
            Op::Shuffle => {
                // From a lane that is inactive the value is undefined. NVIDIA's gives a lane its own.
                let asked = words[0] as usize;
                let from = if asked < 64 && self.active >> asked & 1 == 1 { asked } else { lane };
                for (&result, &operand) in inst.results.iter().zip(&inst.operands[1..]) {
                    self.set(result, lane, self.get(operand, from));
                }
                return;
            }
            _ => unreachable!("{:?} is run elsewhere", inst.op),
        };
        self.give(inst, lane, &halves_of(result));
    }

    fn reduce(&mut self, inst: &Inst, combine: Alu, identity: u32, extent: Extent) {
        let size = if let Extent::Cluster(size) = extent { size } else { 64 };
        for first in (0..64).step_by(size as usize) {
            let cluster = self.active & u64::MAX >> (64 - size) << first;
            let mut total = identity;
            for lane in lanes_in(cluster) {
                let before = total;
                total = combine.apply([total, self.get(inst.operands[0], lane), 0]);
                self.give(inst, lane, &[if extent == Extent::Exclusive { before } else { total }]);
            }
            if matches!(extent, Extent::Cluster(_)) {
                lanes_in(cluster).for_each(|lane| self.give(inst, lane, &[total]));
            }
        }
    }
}
