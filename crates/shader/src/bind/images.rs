//! Textures and storage images, from pictures or arrays.

use rspirv::spirv::Dim;

use super::{Array, Binder, Bound, InputKind, MAX_DESCRIPTORS, Named, Resource, Value};
use crate::buffer::Buffer;
use crate::error::{Result, usage};
use crate::texture::{Filter, Image, Level, Sampler, Texture, Wrap};
use crate::types::{self, Kind, Scalar};

/// Each with its index among the inputs.
enum Given<'a> {
    Picture(usize, &'a Texture, Sampler),
    Array(usize, &'a Array),
}

impl Resource {
    /// The elements of an array of images are called `name[0]` and so on.
    pub(super) fn element_names(&self) -> impl Iterator<Item = Vec<String>> {
        let is_array = matches!(self.of.kind, Kind::Sequence { .. });
        (0..self.of.count.min(MAX_DESCRIPTORS)).map(move |element| {
            let indexed =
                self.names.iter().filter(|_| is_array).map(|name| format!("{name}[{element}]"));
            indexed.chain(self.names.iter().filter(|_| self.of.count == 1).cloned()).collect()
        })
    }

    /// Whether it is a storage image that need not be given.
    pub(super) fn starts_black(&self, kind: types::Image) -> bool {
        kind.storage && self.writable && kind.axes() == 2
    }
}

impl<'a> Binder<'a> {
    /// Unless it `takes_turn`, it gets only what is given by its name.
    pub(super) fn images(
        &mut self,
        resource: &Resource,
        kind: types::Image,
        takes_turn: bool,
    ) -> Result<Bound> {
        let (mut indices, mut missing) = (Vec::new(), None);
        for names in resource.element_names() {
            let given = self.given_image(&names, takes_turn);
            let name = names.first().map_or("NAME", String::as_str);
            if given.is_none() {
                let about = if kind.storage { "storage image" } else { "texture" };
                let name = names.first().map_or("", String::as_str);
                self.declare(
                    InputKind::Texture,
                    name,
                    "noise".into(),
                    about.into(),
                    resource.starts_black(kind),
                );
            }
            let Some(image) = self.image(resource, name, kind, given)? else {
                missing.get_or_insert(match kind.dimension {
                    Dim::DimBuffer => format!("buffer {resource}: give it with --arg"),
                    _ => format!(
                        "texture {resource}: give it with --texture {name}=FILE, or {name}=noise"
                    ),
                });
                continue;
            };
            let index = self.memory.images.len();
            if kind.storage && resource.writable && kind.axes() > 1 {
                self.memory.canvas.get_or_insert(index);
            }
            self.image_sizes.insert(name.into(), image.levels[0].size);
            self.memory.images.push(image);
            indices.push(index as u32);
        }
        Ok(missing.map_or(Bound::Images(indices), Bound::Missing))
    }

    /// The length that an open array of images has by the names that were given, if any were.
    pub(super) fn elements_named(&self, array: &Resource) -> Option<u32> {
        let name = array.names.first()?;
        let length = |given: &String| match given.strip_prefix(name)? {
            "" => Some(1),
            index => {
                index.strip_prefix('[')?.strip_suffix(']')?.parse::<u32>().ok()?.checked_add(1)
            }
        };
        self.inputs.list.iter().filter_map(|input| length(input.name.as_ref()?)).max()
    }

    pub(super) fn add_target(&mut self) -> Result<()> {
        let Some(target) = &self.inputs.target else { return Ok(()) };
        let turned = self.module.upward();
        let Some((buffer, levels)) = self.add_texture(target, 1, false, turned) else {
            return usage("a target must hold floats");
        };
        self.memory.target = Some((self.memory.images.len(), turned));
        self.memory.images.push(Image {
            buffer,
            levels,
            channels: 4,
            integer: false,
            sampler: Sampler::default(),
        });
        Ok(())
    }

    /// Copies up to so many levels into a new buffer. `None` if its texels are of the wrong kind.
    fn add_texture(
        &mut self,
        texture: &Texture,
        most: usize,
        integer: bool,
        turned: bool,
    ) -> Option<(usize, Vec<Level>)> {
        let (mut words, mut levels) = (Vec::new(), Vec::new());
        for (level, texels) in texture.levels.iter().enumerate().take(most) {
            let (size, texels) = (texture.level_size(level), texels.words(integer)?);
            levels.push(Level { size, start: words.len() });
            let mut rows: Vec<_> = texels.chunks(4 * size[0].max(1) as usize).collect();
            if turned {
                rows.reverse();
            }
            rows.into_iter().for_each(|row| words.extend_from_slice(row));
        }
        Some((self.memory.add(words.into_iter().collect()), levels))
    }

    fn given_image(&mut self, names: &[String], takes_turn: bool) -> Option<Given<'a>> {
        let named = self.named(names, Named::Texture);
        let is_free = |value: &Value| self.spare_arrays > 0 || matches!(value, Value::Texture(..));
        let next = self.unnamed().find(|(_, value)| takes_turn && is_free(value));
        match named.or(next)? {
            (input, Value::Texture(texture, sampler)) => {
                self.taken[input] = true;
                Some(Given::Picture(input, texture, *sampler))
            }
            _ => self.next_spare_array().map(|(input, array)| Given::Array(input, array)),
        }
    }

    fn image(
        &mut self,
        resource: &Resource,
        name: &str,
        kind: types::Image,
        given: Option<Given>,
    ) -> Result<Option<Image>> {
        let [width, height] = self.inputs.size;
        let integer = kind.texel != Scalar::F32;
        // Rows are given from the top, and a shader whose y runs upward must show them upright.
        let turned = self.module.upward() && !kind.is_layered() && kind.axes() == 2;
        let one_level = |size| vec![Level { size, start: 0 }];
        let (buffer, levels, channels, mut sampler) = match given {
            Some(Given::Picture(input, texture, sampler)) => {
                let deep = kind.is_layered() || kind.axes() == 3;
                let layers = texture.size[2];
                if layers > 1 && !deep {
                    return usage(format!(
                        "texture {resource} has no layers, but was given {layers}"
                    ));
                }
                let size = if deep { stacked_size(texture) } else { texture.size };
                let keeps_levels = size == texture.size && kind.axes() < 3 && !kind.storage;
                let most = if keeps_levels { usize::MAX } else { 1 };
                let Some((buffer, mut levels)) = self.add_texture(texture, most, integer, turned)
                else {
                    let [holds, given] =
                        if integer { ["integers", "floats"] } else { ["floats", "integers"] };
                    return usage(format!(
                        "texture {resource} holds {holds}, but was given {given}"
                    ));
                };
                levels[0].size = size;
                self.note_stand_in(input, name, Some(buffer));
                (buffer, levels, 4, sampler)
            }
            Some(Given::Array(input, array @ Array { bytes, shape, .. })) => {
                array.check_type(&format!("image {resource}"), &[kind.texel])?;
                let Some((size, channels)) = self.array_size(kind, bytes.len(), shape) else {
                    return usage(format!(
                        "image {resource} needs 32-bit elements, shaped [height, width] or \
                         [height, width, channels], but was given the shape {shape:?}"
                    ));
                };
                let row = turned.then_some(4 * channels * size[0] as usize);
                (
                    self.add_array(input, name, bytes, row),
                    one_level(size),
                    channels,
                    Sampler::default(),
                )
            }
            None if resource.starts_black(kind) => {
                let buffer = Buffer::zeroed(width as usize * height as usize * kind.channels());
                let buffer = self.memory.add(buffer);
                self.make_up(name, "black", Some(buffer));
                (buffer, one_level([width, height, 1]), kind.channels(), Sampler::default())
            }
            None => return Ok(None),
        };
        if kind.dimension == Dim::DimCube {
            sampler.wrap = Wrap::Clamp;
        }
        let lacks_levels = levels.len() == 1 && sampler.filter == Filter::Mipmap;
        let mut image = Image { buffer, levels, channels, integer, sampler };
        if lacks_levels && !kind.storage && !integer && kind.axes() == 2 {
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

/// A column of squares is a stack of layers.
fn stacked_size(texture: &Texture) -> [u32; 3] {
    match texture.size {
        [width, height, 1] if height % width == 0 => [width, width, height / width],
        size => size,
    }
}
