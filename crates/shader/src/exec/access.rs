//! Checking indices, and reading and writing private variables and images.

use lanes::{Lanes, Simd};

use super::context::Context;
use super::fault::{Fault, FaultKind};
use super::wave::{Wave, halves_of, lanes_in};

use crate::ir::{Inst, Op, Space, Value};
use crate::memory::Memory;
use crate::texture::SamplePoint;

impl Wave {
    #[inline(always)]
    pub(super) fn check_index<S: Simd, O>(
        &mut self,
        simd: S,
        inst: &Inst,
        length: u32,
        context: &mut Context<O>,
    ) -> Result<(), Fault> {
        let (index, last) = (inst.operands[0], length.saturating_sub(1));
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
            let kind = FaultKind::IndexOutOfRange { index: self.get(index, lane), length };
            self.overrun(kind, inst, lane, context)?;
        }
        for half in &mut self.halves {
            let indices = half.registers[index as usize];
            half.registers[inst.results[0] as usize] =
                Lanes::from_fn(|lane| (indices[lane] as i32).max(0).cast_unsigned().min(last));
        }
        Ok(())
    }

    /// Fails, unless overruns are tolerated.
    #[cold]
    pub(super) fn overrun<O>(
        &self,
        kind: FaultKind,
        inst: &Inst,
        lane: usize,
        context: &mut Context<O>,
    ) -> Result<(), Fault> {
        let instruction = inst.origin.instruction.map(|instruction| instruction as usize);
        let fault = Fault { kind, instruction, wave: self.number, lane: lane as u32 };
        if !context.shared.launch.tolerate_overruns {
            return Err(fault);
        }
        context.overrun.get_or_insert(fault);
        Ok(())
    }

    /// The address, if all active lanes have the same one.
    #[inline(always)]
    pub(super) fn common_address<S: Simd>(&self, simd: S, address: Value) -> Option<usize> {
        let first = self.get(address, self.active.trailing_zeros() as usize);
        (self.lanes_equal(simd, address as usize, first) == self.active).then_some(first as usize)
    }

    #[inline(always)]
    pub(super) fn load<S: Simd, O>(
        &mut self,
        simd: S,
        inst: &Inst,
        space: Space,
        offsets: &[u32],
        context: &Context<O>,
    ) {
        let executable = &context.shared.program.executable;
        let common = self.common_address(simd, inst.operands[0]);
        for half in &mut self.halves {
            let addresses = half.registers[inst.operands[0] as usize];
            for (&offset, &result) in offsets.iter().zip(&inst.results) {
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
                    (Space::Table(table), _) => {
                        let word =
                            |at: usize| executable.tables[table].get(at).copied().unwrap_or(0);
                        match common {
                            Some(address) => Lanes::splat(word(address + offset as usize)),
                            None => Lanes::from_fn(|lane| word(at(lane))),
                        }
                    }
                };
            }
        }
    }

    #[inline(always)]
    pub(super) fn store<S: Simd, O>(
        &mut self,
        simd: S,
        inst: &Inst,
        space: Space,
        offsets: &[u32],
        context: &Context<O>,
    ) {
        let (address, words) = (inst.operands[0], offsets.iter().zip(&inst.operands[1..]));
        let Space::Private(variable) = space else { unreachable!("tables are constant") };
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
    pub(super) fn read_image(&mut self, inst: &Inst, memory: &Memory) {
        for lane in lanes_in(self.active) {
            let [image, x, y, z, level, offsets @ ..] = self.operands::<8>(inst, lane);
            let Some(image) = memory.images.get(image as usize) else { continue };
            let buffer = &memory.buffers[image.buffer];
            let words = match inst.op {
                Op::Sample { layered, gather } => {
                    let coordinates = [x, y, z].map(f32::from_bits);
                    let point = SamplePoint {
                        coordinates,
                        offsets: offsets.map(u32::cast_signed),
                        layered,
                    };
                    match gather {
                        Some(channel) => image.gather(buffer, point, channel),
                        None => image.sample(buffer, point, f32::from_bits(level)),
                    }
                }
                // Outside an image, reads give zeros and writes do nothing.
                Op::Fetch => {
                    image.address(level, [x, y, z]).map_or([0; 4], |at| image.texel(buffer, at))
                }
                _ => image.measure(x),
            };
            self.give(inst, lane, &words);
        }
    }

    pub(super) fn write_image(&self, inst: &Inst, lane: usize, memory: &Memory) {
        let [image, x, y, z, texel @ ..] = self.operands::<8>(inst, lane);
        if let Some(image) = memory.images.get(image as usize)
            && let Some(start) = image.address(0, [x, y, z])
        {
            for (channel, &word) in texel[..image.channels].iter().enumerate() {
                memory.buffers[image.buffer].set(start + channel, word);
            }
        }
    }
}
