//! `TEX`, `TLD`, `TLD4` and `TXQ`.

use sass::Opcode;

use super::sample::{Point, Sampler, Slice};
use super::{Texture, each_lane, object};
use crate::decode::{Decoded, Decoder, Input, Output, Refusal, Word};
use crate::fault::FaultKind;
use crate::memory::Spaces;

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

/// What a lane passes, with zeros for what its instruction lacks.
struct Arguments {
    layer: u32,
    coordinates: [u32; 3],
    detail: f32,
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
        operand.register().filter(|own| !matches!(own, sass::Register::Uniform(_)))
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
    d.warp_wide(move |state, on| {
        each_lane(state, on, handle, |state, texture, lane| {
            let coordinates = coordinates.map(|word| word.get(state, lane));
            let arguments = Arguments {
                layer: layer.get(state, lane),
                coordinates,
                detail: detail.get(state, lane),
            };
            let results = fetch.run(texture, &mut state.spaces, geometry, arguments)?;
            for (output, result) in outputs.into_iter().zip(results) {
                output.inspect(|output| output.set(state, lane, result));
            }
            Ok(())
        })
    });
    Ok(())
}

impl Fetch {
    fn run(
        self,
        texture: &Texture,
        spaces: &mut Spaces,
        geometry: Geometry,
        arguments: Arguments,
    ) -> Result<[u32; 4], FaultKind> {
        let Arguments { layer, coordinates: [x, y, z], detail } = arguments;
        let point = || match [x, y, z].map(f32::from_bits) {
            direction if geometry.cube => Point::on_cube(
                direction,
                layer.min((texture.levels[0].size[2] / 6).saturating_sub(1)),
            ),
            [x, y, z] if geometry.coordinates == 3 => {
                Point { x, y, slice: Slice::Depth(z), on_face: false }
            }
            [x, y, _] => Point { x, y, slice: Slice::Layer(layer), on_face: false },
        };
        let mut sampler = Sampler { texture, spaces };
        if matches!(
            (self, geometry),
            (Fetch::Sample, Geometry { coordinates: 1 | 2, layered: false, .. })
        ) && let Some(registers) = sampler.plain(f32::from_bits(x), f32::from_bits(y))
        {
            return Ok(registers);
        }
        let texel = match self {
            Fetch::Sample => sampler.sample(point(), detail)?,
            Fetch::Gather { channel } => sampler.gather(point(), channel)?,
            Fetch::Load => sampler.load([x, y, if geometry.layered { layer } else { z }])?,
            Fetch::Size => {
                let [width, height, depth] =
                    texture.levels.get(x as usize).map_or([0; 3], |level| level.size);
                return Ok([width, height, depth, texture.levels.len() as u32]);
            }
        };
        Ok(texel.map(|value| texture.register_bits(value)))
    }
}
