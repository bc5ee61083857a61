//! Steps that touch memory or other lanes. They write only the active lanes' registers.

use std::sync::atomic::Ordering::SeqCst;

use lanes::{Lanes, Mask, Simd, WIDTH};

use super::group::Context;
use super::wave::{QUADS, Wave};
use super::{Fault, FaultKind, Observer};
use crate::ir::{Extent, Op, Space, Step, Value};
use crate::memory::{Buffer, Memory};
use crate::operations::{Alu, wide};
use crate::texture::{Spot, to_byte};

/// The lanes of a wave's mask, lowest first.
#[inline(always)]
fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl<O> Context<'_, O> {
    fn buffer(&self, space: Space) -> &Buffer {
        match space {
            Space::Buffer(index) => &self.shared.memory.buffers[index],
            _ => &self.workgroup,
        }
    }
}

impl Wave {
    #[inline(always)]
    pub fn effect<S: Simd, O: Observer>(
        &mut self,
        simd: S,
        step: &Step,
        context: &mut Context<O>,
    ) -> Result<(), Fault> {
        let Step { operands, results, .. } = step;
        match &step.op {
            Op::Probe { gate, unused_at } => {
                self.probe(simd, *gate, operands, *unused_at, &mut context.observer)
            }
            Op::CheckIndex { length } => return self.check_index(simd, step, *length, context),
            Op::Load { space, offsets } => self.load(simd, step, *space, offsets, context),
            Op::Store { space, offsets } => self.store(simd, step, *space, offsets, context),
            Op::Clear(variable) => {
                let private = &context.shared.program.executable.private;
                for (half, active) in self.halves.iter_mut().zip(halves_of(self.active)) {
                    for words in &mut half.private[private[*variable]..private[variable + 1]] {
                        *words = simd.select(active, &Lanes::splat(0), words);
                    }
                }
            }
            Op::Derivatives { coarse } => {
                self.note_split_quads(step, &mut context.observer);
                self.derivatives(operands, results, *coarse);
            }
            Op::Sample { .. } | Op::Fetch | Op::ImageSize => {
                self.read_image(step, context.shared.memory)
            }
            _ => self.rare_effect(step, context),
        }
        Ok(())
    }

    /// The active lanes that may write memory.
    fn writers(&self) -> u64 {
        self.active & !self.helpers
    }

    /// Missing operands read as 0.
    #[inline(always)]
    fn operands<const N: usize>(&self, step: &Step, lane: usize) -> [u32; N] {
        let mut words = [0; N];
        for (word, &register) in words.iter_mut().zip(&step.operands) {
            *word = self.get(register, lane);
        }
        words
    }

    #[inline(always)]
    fn give(&mut self, step: &Step, lane: usize, words: &[u32]) {
        for (&register, &word) in step.results.iter().zip(words) {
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
    fn check_index<S: Simd, O>(
        &mut self,
        simd: S,
        step: &Step,
        length: u32,
        context: &mut Context<O>,
    ) -> Result<(), Fault> {
        let (index, last) = (step.operands[0], length.saturating_sub(1));
        let outside = self.lanes_where(
            index as usize,
            #[inline(always)]
            |indices| {
                simd.mask_where(
                    #[inline(always)]
                    |lane| indices[lane] >= length,
                )
            },
        );
        if let Some(lane) = lanes_in(outside & !self.helpers).next() {
            let fault = Fault {
                kind: FaultKind::IndexOutOfRange { index: self.get(index, lane), length },
                instruction: step.origin.instruction.map(|instruction| instruction as usize),
                wave: self.number,
                lane: lane as u32,
            };
            if !context.shared.launch.tolerate_overruns {
                return Err(fault);
            }
            context.overrun.get_or_insert(fault);
        }
        for half in &mut self.halves {
            let indices = half.registers[index as usize];
            half.registers[step.results[0] as usize] =
                Lanes::from_fn(|lane| (indices[lane] as i32).max(0).cast_unsigned().min(last));
        }
        Ok(())
    }

    /// The address, if all active lanes have the same one.
    #[inline(always)]
    fn common_address<S: Simd>(&self, simd: S, address: Value) -> Option<usize> {
        let first = self.get(address, self.active.trailing_zeros() as usize);
        (self.lanes_equal(simd, address as usize, first) == self.active).then_some(first as usize)
    }

    #[inline(always)]
    fn load<S: Simd, O>(
        &mut self,
        simd: S,
        step: &Step,
        space: Space,
        offsets: &[u32],
        context: &Context<O>,
    ) {
        let executable = &context.shared.program.executable;
        let common = self.common_address(simd, step.operands[0]);
        let buffer = context.buffer(space);
        let shared_word = |at: usize| match space {
            Space::Table(table) => executable.tables[table].get(at).copied().unwrap_or(0),
            _ => buffer.get(at),
        };
        for half in &mut self.halves {
            let addresses = half.registers[step.operands[0] as usize];
            for (&offset, &result) in offsets.iter().zip(&step.results) {
                let at = |lane: usize| addresses[lane] as usize + offset as usize;
                half.registers[result as usize] = match (space, common) {
                    (Space::Private(variable), _) => {
                        let words = &half.private[executable.private[variable]..];
                        match common {
                            Some(address) => {
                                words.get(address + offset as usize).copied().unwrap_or_default()
                            }
                            None => Lanes::from_fn(|lane| {
                                words.get(at(lane)).map_or(0, |words| words[lane])
                            }),
                        }
                    }
                    (_, Some(address)) => Lanes::splat(shared_word(address + offset as usize)),
                    (_, None) => Lanes::from_fn(|lane| shared_word(at(lane))),
                };
            }
        }
    }

    #[inline(always)]
    fn store<S: Simd, O>(
        &mut self,
        simd: S,
        step: &Step,
        space: Space,
        offsets: &[u32],
        context: &Context<O>,
    ) {
        let (address, words) = (step.operands[0], offsets.iter().zip(&step.operands[1..]));
        let Space::Private(variable) = space else {
            for lane in lanes_in(self.writers()) {
                let start = self.get(address, lane) as usize;
                for (&offset, &word) in words.clone() {
                    context.buffer(space).set(start + offset as usize, self.get(word, lane));
                }
            }
            return;
        };
        let common = self.common_address(simd, address);
        for (half, active) in self.halves.iter_mut().zip(halves_of(self.active)) {
            let private = &mut half.private[context.shared.program.executable.private[variable]..];
            for (&offset, &word) in words.clone() {
                let new = &half.registers[word as usize];
                if let Some(old) =
                    common.and_then(|address| private.get_mut(address + offset as usize))
                {
                    *old = simd.select(active, new, old);
                    continue;
                }
                for lane in lanes::lanes_of(active) {
                    let at = half.registers[address as usize][lane] as usize + offset as usize;
                    if let Some(old) = private.get_mut(at) {
                        old[lane] = new[lane];
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn note_split_quads(&self, step: &Step, observer: &mut impl Observer) {
        let in_quads = |lanes: u64| (lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & QUADS;
        let split = in_quads(self.writers()) & in_quads(!self.active);
        if let Some(instruction) = step.origin.instruction.filter(|_| split != 0) {
            observer.split_quads(instruction as usize, split.count_ones());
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

    #[inline(always)]
    fn read_image(&mut self, step: &Step, memory: &Memory) {
        for lane in lanes_in(self.active) {
            let [image, x, y, z, level, offsets @ ..] = self.operands::<8>(step, lane);
            let Some(image) = memory.images.get(image as usize) else { continue };
            let buffer = &memory.buffers[image.buffer];
            let words = match step.op {
                Op::Sample { layered, gather } => {
                    let coordinates = [x, y, z].map(f32::from_bits);
                    let spot =
                        Spot { coordinates, offsets: offsets.map(u32::cast_signed), layered };
                    match gather {
                        Some(channel) => image.gather(buffer, spot, channel),
                        None => image.sample(buffer, spot, f32::from_bits(level)),
                    }
                }
                // Outside an image, reads give zeros and writes do nothing.
                Op::Fetch => {
                    image.address(level, [x, y, z]).map_or([0; 4], |at| image.texel(buffer, at))
                }
                _ => {
                    let [width, height, depth] =
                        image.levels.get(x as usize).map_or([0; 3], |level| level.size);
                    [width, height, depth, image.levels.len() as u32]
                }
            };
            self.give(step, lane, &words);
        }
    }

    fn rare_effect<O>(&mut self, step: &Step, context: &Context<O>) {
        match step.op {
            Op::Demote => self.helpers |= self.active,
            Op::Output => {
                for lane in lanes_in(self.writers()) {
                    let rgba =
                        self.operands(step, lane).map(|channel| to_byte(f32::from_bits(channel)));
                    context.shared.pixels.set(self.pixels[lane], u32::from_le_bytes(rgba));
                }
            }
            Op::Write => lanes_in(self.writers())
                .for_each(|lane| self.write_image(step, lane, context.shared.memory)),
            Op::Atomic { space, combine } => {
                for lane in lanes_in(self.writers()) {
                    let [address, a, b] = self.operands(step, lane);
                    let word = context.buffer(space).0.get(address as usize);
                    let update = |old| Some(combine.apply([old, a, b]));
                    let old = word.and_then(|word| word.fetch_update(SeqCst, SeqCst, update).ok());
                    self.give(step, lane, &[old.unwrap_or(0)]);
                }
            }
            Op::Reduce { combine, identity, extent } => {
                self.reduce(step, combine, identity, extent)
            }
            Op::Ballot => {
                let holding =
                    lanes_in(self.active).filter(|&lane| self.get(step.operands[0], lane) != 0);
                let ballot = holding.fold(0, |ballot, lane| ballot | 1 << lane);
                lanes_in(self.active).for_each(|lane| self.give(step, lane, &halves_of(ballot)));
            }
            _ => lanes_in(self.active).for_each(|lane| self.lane_effect(step, lane)),
        }
    }

    fn lane_effect(&mut self, step: &Step, lane: usize) {
        let words: [u32; 6] = self.operands(step, lane);
        let pairs = [0, 2, 4].map(|low| u64::from(words[low + 1]) << 32 | u64::from(words[low]));
        let result = match step.op {
            Op::Wide(op) => wide::apply(op, pairs).expect("lowering refuses the others"),
            Op::Convert { from, to } => wide::convert(pairs[0], from, to),
            Op::IsHelper => (self.helpers >> lane & 1).wrapping_neg(),
            Op::Shuffle => {
                // From a lane that is inactive the value is undefined. NVIDIA's gives a lane its own.
                let asked = words[0] as usize;
                let from = if asked < 64 && self.active >> asked & 1 == 1 { asked } else { lane };
                for (&result, &operand) in step.results.iter().zip(&step.operands[1..]) {
                    self.set(result, lane, self.get(operand, from));
                }
                return;
            }
            _ => unreachable!("{:?} is run elsewhere", step.op),
        };
        self.give(step, lane, &halves_of(result));
    }

    fn write_image(&self, step: &Step, lane: usize, memory: &Memory) {
        let [image, x, y, z, texel @ ..] = self.operands::<8>(step, lane);
        if let Some(image) = memory.images.get(image as usize)
            && let Some(start) = image.address(0, [x, y, z])
        {
            for (channel, &word) in texel[..image.channels].iter().enumerate() {
                memory.buffers[image.buffer].set(start + channel, word);
            }
        }
    }

    fn reduce(&mut self, step: &Step, combine: Alu, identity: u32, extent: Extent) {
        let size = if let Extent::Cluster(size) = extent { size } else { 64 };
        for first in (0..64).step_by(size as usize) {
            let cluster = self.active & u64::MAX >> (64 - size) << first;
            let mut total = identity;
            for lane in lanes_in(cluster) {
                let before = total;
                total = combine.apply([total, self.get(step.operands[0], lane), 0]);
                self.give(step, lane, &[if extent == Extent::Exclusive { before } else { total }]);
            }
            if matches!(extent, Extent::Cluster(_)) {
                lanes_in(cluster).for_each(|lane| self.give(step, lane, &[total]));
            }
        }
    }
}

#[inline(always)]
fn halves_of(lanes: u64) -> [Mask; 2] {
    [lanes as Mask, (lanes >> WIDTH) as Mask]
}
