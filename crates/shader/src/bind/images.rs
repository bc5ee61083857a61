//! Textures and storage images, from pictures or arrays.

use rspirv::spirv::Dim;

use super::{Binder, Bound, Resource, Value};
use crate::error::{Result, unsupported, usage};
use crate::memory::Buffer;
use crate::texture::{Filter, Image, Level, Picture, Sampler, Wrap};
use crate::types::{self, Scalar};

const MAX_ELEMENTS: u32 = 256;

impl Binder<'_> {
    /// The elements of an array of images are called `name[0]` and so on.
    pub(super) fn images(&mut self, resource: &Resource, kind: types::Image) -> Result<Bound> {
        let count = resource.of.count;
        if !(1..=MAX_ELEMENTS).contains(&count) {
            return unsupported(format!(
                "an array of images that is open or over {MAX_ELEMENTS} long"
            ));
        }
        let mut indices = Vec::new();
        for element in 0..count {
            let indexed = |name: &String| {
                if count == 1 { name.clone() } else { format!("{name}[{element}]") }
            };
            let names: Vec<_> = resource.names.iter().map(indexed).collect();
            let is_texture = |value: &Value| matches!(value, Value::Texture(..));
            let given = self.named(&names).or_else(|| {
                let picture_next =
                    self.unnamed().next().is_some_and(|(_, value)| is_texture(value));
                if picture_next { self.next_unnamed(is_texture) } else { self.next_spare_array() }
            });
            let Some(image) = self.image(resource, kind, given)? else {
                let name = names.first().map_or("NAME", String::as_str);
                return Ok(Bound::Missing(match kind.dimension {
                    Dim::DimBuffer => format!("buffer {resource}: give it with --arg"),
                    _ => format!(
                        "texture {resource}: give it with --texture {name}=FILE, or {name}=noise"
                    ),
                }));
            };
            let index = self.memory.images.len();
            if kind.storage && resource.writable && kind.axes() > 1 {
                self.memory.canvas.get_or_insert(index);
            }
            self.memory.images.push(image);
            indices.push(index as u32);
        }
        Ok(Bound::Images(indices))
    }

    fn image(
        &mut self,
        resource: &Resource,
        kind: types::Image,
        given: Option<(usize, &Value)>,
    ) -> Result<Option<Image>> {
        let [width, height] = self.inputs.size;
        let integer = kind.texel != Scalar::F32;
        let (buffer, size, channels, mut sampler) = match given {
            Some((_, Value::Texture(picture, sampler))) => {
                let size = stacked_size(picture, kind);
                let turned = self.upward && !kind.is_layered() && kind.axes() == 2;
                let rgba = if turned { picture.flipped().rgba } else { picture.rgba.clone() };
                let word = |byte: u8| {
                    if integer { byte.into() } else { (f32::from(byte) / 255.0).to_bits() }
                };
                (self.memory.add(rgba.into_iter().map(word).collect()), size, 4, *sampler)
            }
            Some((input, Value::Array { bytes, shape })) => {
                let Some((size, channels)) = self.array_size(kind, bytes.len(), shape) else {
                    return usage(format!(
                        "image {resource} needs 32-bit elements, shaped [height, width] or \
                         [height, width, channels], but was given the shape {shape:?}"
                    ));
                };
                (self.add_array(input, bytes), size, channels, Sampler::default())
            }
            Some(_) => return usage(format!("{resource} is an image: give it with --texture")),
            None if kind.storage && resource.writable && kind.axes() == 2 => {
                let buffer = Buffer::zeroed(width as usize * height as usize * kind.channels());
                (self.memory.add(buffer), [width, height, 1], kind.channels(), Sampler::default())
            }
            None => return Ok(None),
        };
        if kind.dimension == Dim::DimCube {
            sampler.wrap = Wrap::Clamp;
        }
        let levels = vec![Level { size, start: 0 }];
        let mut image = Image { buffer, levels, channels, integer, sampler };
        if sampler.filter == Filter::Mipmap && !kind.storage && !integer && kind.axes() == 2 {
            image.add_levels(&mut self.memory.buffers[buffer]);
        }
        Ok(Some(image))
    }

    /// Sides and channels. A flat array fits a flat image, or one of the picture's size.
    fn array_size(
        &self,
        kind: types::Image,
        bytes: usize,
        shape: &[usize],
    ) -> Option<([u32; 3], usize)> {
        let words: usize = shape.iter().product();
        let axes = kind.axes() + usize::from(kind.is_layered());
        let [width, height] = self.inputs.size.map(|side| side as usize);
        let (sides, channels) = match shape {
            [_] if axes == 1 => (vec![words / kind.channels()], kind.channels()),
            [_] => (vec![height, width], words / (width * height).max(1)),
            [sides @ .., channels] if sides.len() == axes => (sides.to_vec(), *channels),
            _ => (shape.to_vec(), 1),
        };
        let mut size = [1; 3];
        for (side, given) in size.iter_mut().zip(sides.iter().rev()) {
            *side = i32::try_from(*given).ok()? as u32;
        }
        if kind.is_layered() && kind.axes() == 1 {
            size.swap(1, 2);
        }
        let whole = sides.iter().product::<usize>() * channels == words && bytes == 4 * words;
        (whole && words > 0 && sides.len() <= axes && channels <= 4).then_some((size, channels))
    }
}

/// A column of squares is a stack of layers, for an image that has them.
fn stacked_size(picture: &Picture, kind: types::Image) -> [u32; 3] {
    let [width, height] = picture.size;
    let deep = kind.is_layered() || kind.axes() == 3;
    if deep && height % width == 0 { [width, width, height / width] } else { [width, height, 1] }
}
