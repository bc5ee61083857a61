//! `TEX`, `TLD`, `TLD4` and `TXQ`.

use lanes::{Lanes, Mask, MicroOp, Simd, first_lane};
use sass::Opcode;

use super::filter::Encoding;
use super::object::{each_lane, object};
use super::sample::{Point, Sampler, Slice};
use super::together::WarpSampler;
use crate::Texture;
use crate::decode::{Decoded, Decoder, Input, Output, Refusal, Word};
use crate::fault::{FaultKind, Trap};
use crate::registers::MaskReg;
use crate::state::State;

#[derive(Clone, Copy)]
enum Fetch {
    Sample,
    Load,
    Gather { channel: usize },
    Size,
}

#[derive(Clone, Copy, Default)]
struct Geometry {
    coordinates: usize,
    layered: bool,
    cube: bool,
}

impl Geometry {
    fn named(name: &str) -> Decoded<Geometry> {
        let shape = name.strip_prefix("ARRAY_");
        let (coordinates, cube) = match shape.unwrap_or(name) {
            "1D" | "TEX_HEADER_DIMENSION" => (1, false),
            "2D" => (2, false),
            "3D" => (3, false),
            "CUBE" => (3, true),
            _ => return Err(Refusal(name.into())),
        };
        Ok(Geometry { coordinates, layered: shape.is_some(), cube })
    }
}

/// The micro-op. An operand that the instruction lacks is zero.
#[derive(Clone, Copy)]
struct TextureFetch {
    on: MaskReg,
    instruction: u32,
    fetch: Fetch,
    geometry: Geometry,
    handle: Word,
    layer: Word,
    coordinates: [Word; 3],
    detail: Word<f32>,
    outputs: [Option<Word>; 4],
}

pub(super) fn decode(d: &mut Decoder) -> Decoded {
    d.hints(&["NODEP", "NDV", "T", "P", "LZ"]);
    let fetch = match d.opcode() {
        Opcode::TEX => Fetch::Sample,
        Opcode::TLD => Fetch::Load,
        Opcode::TLD4 => {
            Fetch::Gather { channel: d.required(&[("R", 0), ("G", 1), ("B", 2), ("A", 3)])? }
        }
        _ => Fetch::Size,
    };
    let has_detail = matches!(fetch, Fetch::Sample) && d.modifier("LL");
    let (handle_in_registers, split_evenly) = (d.modifier("B"), d.modifier("SCR"));
    // The first two channels that are asked for go to the second register.
    let (later, earlier) = (d.register()?, d.register()?);
    let first = d.register()?;
    let is_general = |operand: &sass::Operand| {
        operand.register().filter(|register| !matches!(register, sass::Register::Uniform(_)))
    };
    let second = d.optional(is_general).unwrap_or(sass::Register::Zero);
    let query = matches!(fetch, Fetch::Size).then(|| d.name()).transpose()?;
    let named_object = (!handle_in_registers).then(|| object(d)).transpose()?;
    let geometry = Geometry::named(query.map_or_else(|| d.name(), Ok)?)?;
    let wanted = d.optional(sass::Operand::integer).unwrap_or(0xf);

    let leading = usize::from(geometry.layered) + geometry.coordinates;
    let count = leading + usize::from(handle_in_registers) + usize::from(has_detail);
    let in_first = if split_evenly {
        count.div_ceil(2)
    } else if query.is_some() {
        count
    } else {
        leading
    };
    let words = (0..count).map(|at| {
        if at < in_first {
            d.readable_register(first, at as u8)
        } else {
            d.readable_register(second, (at - in_first) as u8)
        }
    });
    let mut words = words.collect::<Decoded<Vec<Word>>>()?;
    // A query has its handle before its level.
    if query.is_some() {
        words.reverse();
    }
    let (mut words, zero) = (words.into_iter(), d.immediate(0));
    let mut next_if = |present: bool| present.then(|| words.next()).flatten().unwrap_or(zero);
    let layer = next_if(geometry.layered);
    let coordinates = [0, 1, 2].map(|axis| next_if(axis < geometry.coordinates));
    let handle = named_object.unwrap_or_else(|| next_if(true));
    let detail = next_if(has_detail).cast::<f32>();

    let mut outputs = [None; 4];
    for (nth, channel) in (0..4).filter(|channel| wanted >> channel & 1 != 0).enumerate() {
        outputs[channel] =
            Some(d.writable_register(if nth < 2 { earlier } else { later }, nth as u8 % 2)?);
    }
    let (on, instruction) = (d.on(), d.index());
    d.push(TextureFetch {
        on,
        instruction,
        fetch,
        geometry,
        handle,
        layer,
        coordinates,
        detail,
        outputs,
    });
    Ok(())
}

impl MicroOp<State> for TextureFetch {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let on = state.masks[self.on];
        let Some(results) = self.together(simd, state, on) else {
            let outcome = self.by_lane(state, on);
            return state.settle(outcome);
        };
        for (output, result) in self.outputs.iter().zip(&results) {
            if let Some(output) = output {
                state.file.write(simd, output.0, on, result);
            }
        }
        true
    }
}

impl TextureFetch {
    #[inline(always)]
    fn together(&self, simd: impl Simd, state: &State, on: Mask) -> Option<[Lanes; 4]> {
        let (context, handles) = (state.spaces.context(), &state.file[self.handle.0]);
        let handle = handles[first_lane(on)];
        if on == 0
            || self.geometry.cube
            || on & simd.mask_where(|lane| handles[lane] != handle) != 0
        {
            return None;
        }
        let sampler = WarpSampler::new(simd, context.textures.get(&handle)?, &context.memory, on)?;
        let ([x, y, z], layers) =
            (self.coordinates.map(|word| &state.file[word.0]), &state.file[self.layer.0]);
        match self.fetch {
            Fetch::Sample => {
                Some(sampler.sample([x, y, z], (self.geometry.coordinates < 3).then_some(layers)))
            }
            Fetch::Load => {
                Some(sampler.load([x, y, if self.geometry.layered { layers } else { z }]))
            }
            Fetch::Gather { .. } | Fetch::Size => None,
        }
    }

    #[inline(never)]
    fn by_lane(&self, state: &mut State, on: Mask) -> Result<(), Trap> {
        state.instruction = self.instruction;
        each_lane(state, on, self.handle, |state, texture, lane| {
            for (output, result) in
                self.outputs.into_iter().zip(self.in_lane(state, texture, lane)?)
            {
                output.inspect(|output| output.set(state, lane, result));
            }
            Ok(())
        })
    }

    fn in_lane(
        &self,
        state: &mut State,
        texture: &Texture,
        lane: usize,
    ) -> Result<[u32; 4], FaultKind> {
        let (layer, [x, y, z], detail) =
            (self.layer, self.coordinates, self.detail).get(state, lane);
        let geometry = self.geometry;
        let point = match [x, y, z].map(f32::from_bits) {
            direction if geometry.cube => Point::on_cube(
                direction,
                layer.min((texture.levels[0].size[2] / 6).saturating_sub(1)),
            ),
            [x, y, z] if geometry.coordinates == 3 => {
                Point { x, y, slice: Slice::Depth(z), on_face: false }
            }
            [x, y, _] => Point { x, y, slice: Slice::Layer(layer), on_face: false },
        };
        let mut sampler = Sampler { texture, spaces: &mut state.spaces };
        let texel = match self.fetch {
            Fetch::Sample => sampler.sample(point, detail)?,
            Fetch::Gather { channel } => sampler.gather(point, channel)?,
            Fetch::Load => sampler.load([x, y, if geometry.layered { layer } else { z }])?,
            Fetch::Size => {
                let [width, height, depth] =
                    texture.levels.get(x as usize).map_or([0; 3], |level| level.size);
                return Ok([width, height, depth, texture.levels.len() as u32]);
            }
        };
        Ok(texel.map(|value| Encoding::of(texture).register_bits(value)))
    }
}
