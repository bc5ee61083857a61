//! Images, their smaller levels, and filtering.

use crate::buffer::Buffer;

/// Rows of RGBA bytes, from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub size: [u32; 2],
    pub rgba: Vec<u8>,
}

impl Picture {
    /// The same, upside down.
    pub fn flipped(&self) -> Picture {
        let rows = self.rgba.chunks(4 * self.size[0].max(1) as usize).rev();
        Picture { size: self.size, rgba: rows.flatten().copied().collect() }
    }
}

/// An image to be sampled, as precise as its file.
#[derive(Clone, Debug)]
pub struct Texture {
    /// Width, height, and layers or depth.
    pub size: [u32; 3],
    /// The full size, then any mipmaps, each half as wide and high as the last.
    pub levels: Vec<Texels>,
}

/// Rows of RGBA from the top, layer after layer.
#[derive(Clone, Debug)]
pub enum Texels {
    /// They read as floats from 0 to 1, or as the integers themselves. `white` is 255 or 65,535.
    Normalised {
        rgba: Vec<u16>,
        white: u16,
    },
    Float(Vec<f32>),
    Integer(Vec<u32>),
}

impl Texture {
    pub fn level_size(&self, level: usize) -> [u32; 3] {
        let [width, height, layers] = self.size;
        [(width >> level).max(1), (height >> level).max(1), layers]
    }
}

impl Texels {
    /// As integers or as floats. `None` if they are only the other.
    pub(crate) fn words(&self, integer: bool) -> Option<Vec<u32>> {
        Some(match (self, integer) {
            (Texels::Normalised { rgba, .. }, true) => {
                rgba.iter().map(|&channel| channel.into()).collect()
            }
            (Texels::Normalised { rgba, white }, false) => rgba
                .iter()
                .map(|&channel| (f32::from(channel) / f32::from(*white)).to_bits())
                .collect(),
            (Texels::Float(rgba), false) => rgba.iter().map(|channel| channel.to_bits()).collect(),
            (Texels::Integer(rgba), true) => rgba.clone(),
            _ => return None,
        })
    }
}

/// The defaults are Shadertoy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    pub filter: Filter,
    pub wrap: Wrap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
    /// Linear, within and between levels.
    #[default]
    Mipmap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
}

#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub buffer: usize,
    pub levels: Vec<Level>,
    /// Words in a texel.
    pub channels: usize,
    /// Its texels are integers, not floats.
    pub integer: bool,
    pub sampler: Sampler,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    /// Layers are the third side.
    pub size: [u32; 3],
    /// Its first word in the buffer.
    pub start: usize,
}

/// What a colour channel is as a byte.
fn to_byte(channel: f32) -> u8 {
    (channel * 255.0 + 0.5) as u8
}

/// Where a sample is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SamplePoint {
    pub coordinates: [f32; 3],
    pub offsets: [i32; 3],
    /// The third coordinate numbers a layer.
    pub layered: bool,
}

impl Image {
    /// Appends ever smaller levels, in which each texel is the mean of four.
    pub fn add_levels(&mut self, buffer: &mut Buffer) {
        while let Some(&above) =
            self.levels.last().filter(|last| last.size[0].max(last.size[1]) > 1)
        {
            let [width, height, layers] = above.size;
            let size = [(width / 2).max(1), (height / 2).max(1), layers];
            self.levels.push(Level { size, start: buffer.words.len() });
            for index in 0..size[0] * size[1] * layers {
                let [x, y] = [index % size[0], index / size[0] % size[1]].map(|at| at as f32 + 0.5);
                let layer = (index / size[0] / size[1]) as f32;
                let coordinates = [x / size[0] as f32, y / size[1] as f32, layer];
                let point = SamplePoint { coordinates, offsets: [0; 3], layered: true };
                let mean = self.linear(buffer, &above, point);
                buffer
                    .words
                    .extend(mean[..self.channels].iter().map(|channel| channel.to_bits().into()));
            }
        }
    }

    /// A level's three sides, and the number of levels.
    pub fn measure(&self, level: u32) -> [u32; 4] {
        let [width, height, depth] =
            self.levels.get(level as usize).map_or([0; 3], |level| level.size);
        [width, height, depth, self.levels.len() as u32]
    }

    /// The first word of a texel, if it exists.
    pub fn address(&self, level: u32, at: [u32; 3]) -> Option<usize> {
        let level = self.levels.get(level as usize)?;
        (0..3).all(|axis| at[axis] < level.size[axis]).then(|| self.address_in(level, at))
    }

    #[inline(always)]
    fn address_in(&self, level: &Level, [x, y, z]: [u32; 3]) -> usize {
        let [width, height, _] = level.size.map(|side| side as usize);
        level.start + ((z as usize * height + y as usize) * width + x as usize) * self.channels
    }

    /// Channels that the image lacks read as opaque black.
    #[inline(always)]
    pub fn texel(&self, buffer: &Buffer, address: usize) -> [u32; 4] {
        let mut texel = [0, 0, 0, if self.integer { 1 } else { 1f32.to_bits() }];
        for (channel, word) in texel.iter_mut().enumerate() {
            if channel < self.channels {
                *word = buffer.get(address + channel);
            }
        }
        texel
    }

    #[inline(always)]
    pub fn sample(&self, buffer: &Buffer, point: SamplePoint, level: f32) -> [u32; 4] {
        if self.integer || self.sampler.filter == Filter::Nearest {
            let first = &self.levels[0];
            let at = [0, 1, 2].map(|axis| self.neighbours(first, point, axis, 0.0).0[0]);
            return self.texel(buffer, self.address_in(first, at));
        }
        let blends_levels = level > 0.0 && self.sampler.filter == Filter::Mipmap;
        let level = if blends_levels { level.min((self.levels.len() - 1) as f32) } else { 0.0 };
        let mut colour = self.linear(buffer, &self.levels[level as usize], point);
        if level.fract() > 0.0 {
            let smaller = self.linear(buffer, &self.levels[level as usize + 1], point);
            colour = blend(colour, smaller, level.fract());
        }
        colour.map(f32::to_bits)
    }

    /// One channel of the four texels that a linear sample would blend.
    pub fn gather(&self, buffer: &Buffer, point: SamplePoint, channel: usize) -> [u32; 4] {
        let first = &self.levels[0];
        let [x, y, z] = [0, 1, 2].map(|axis| self.neighbours(first, point, axis, 0.5).0);
        [(0, 1), (1, 1), (1, 0), (0, 0)]
            .map(|(i, j)| self.texel(buffer, self.address_in(first, [x[i], y[j], z[0]]))[channel])
    }

    #[inline(always)]
    fn linear(&self, buffer: &Buffer, level: &Level, point: SamplePoint) -> [f32; 4] {
        let (x, across) = self.neighbours(level, point, 0, 0.5);
        let (y, down) = self.neighbours(level, point, 1, 0.5);
        let (z, inward) = self.neighbours(level, point, 2, 0.5);
        let texel =
            |x, y, z| self.texel(buffer, self.address_in(level, [x, y, z])).map(f32::from_bits);
        let row = |y, z| blend(texel(x[0], y, z), texel(x[1], y, z), across);
        let plane = |z| blend(row(y[0], z), row(y[1], z), down);
        if z[0] == z[1] { plane(z[0]) } else { blend(plane(z[0]), plane(z[1]), inward) }
    }

    /// The two texels around a point along an axis, and the weight of the second.
    #[inline(always)]
    fn neighbours(
        &self,
        level: &Level,
        point: SamplePoint,
        axis: usize,
        centre: f32,
    ) -> ([u32; 2], f32) {
        let (side, coordinate) = (level.size[axis] as i32, point.coordinates[axis]);
        if side == 1 || axis == 2 && point.layered {
            return ([(coordinate.round_ties_even() as u32).min(side as u32 - 1); 2], 0.0);
        }
        let position = coordinate * side as f32 - centre;
        let first = (position.floor() as i32).saturating_add(point.offsets[axis]);
        let wrapped = |index: i32| match self.sampler.wrap {
            Wrap::Repeat if side.count_ones() == 1 => index & (side - 1),
            Wrap::Repeat => index.rem_euclid(side),
            Wrap::Clamp => index.clamp(0, side - 1),
        } as u32;
        let weight = if position.is_finite() { position - position.floor() } else { 0.0 };
        ([wrapped(first), wrapped(first.saturating_add(1))], weight)
    }

    /// The first layer of the first level.
    pub fn to_picture(&self, buffer: &Buffer) -> Picture {
        let [width, height, _] = self.levels[0].size;
        let texels =
            (0..width as usize * height as usize).map(|at| self.texel(buffer, at * self.channels));
        let byte = |word: u32| {
            if self.integer { word.min(255) as u8 } else { to_byte(f32::from_bits(word)) }
        };
        let opaque = |mut rgba: [u8; 4]| {
            rgba[3] = if self.channels < 4 { 255 } else { rgba[3] };
            rgba
        };
        Picture {
            size: [width, height],
            rgba: texels.flat_map(|texel| opaque(texel.map(byte))).collect(),
        }
    }
}

#[inline(always)]
fn blend(a: [f32; 4], b: [f32; 4], weight: f32) -> [f32; 4] {
    [0, 1, 2, 3].map(|channel| a[channel] + (b[channel] - a[channel]) * weight)
}
