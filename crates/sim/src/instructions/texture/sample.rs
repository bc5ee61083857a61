//! One lane's fetch, of any kind: from coordinates to texels.

use super::addressing::{Axis, BORDER, Neighbours, truncated};
use super::filter::{Encoding, WHOLE_WEIGHT, weights};
use crate::memory::AddressSpaces;
use crate::space::StateSpace;
use crate::{AccessKind, FaultKind, Level, Texture};

/// The value of each channel.
type Texel = [f64; 4];
type Sampled = Result<Texel, FaultKind>;

/// Where a fetch looks.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub x: f32,
    pub y: f32,
    pub slice: Slice,
    /// A cube's face is a texture by itself, with coordinates from 0 to 1.
    pub on_face: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Slice {
    Depth(f32),
    Layer(u32),
}

impl Point {
    /// The point on the cube that a direction meets. Its longest part is 1 or -1 already.
    pub fn on_cube([x, y, z]: [f32; 3], cube: u32) -> Point {
        let (axis, along, across, down) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            (2, z, x * z.signum(), -y)
        } else if y.abs() >= x.abs() {
            (1, y, x, z * y.signum())
        } else {
            (0, x, -z * x.signum(), -y)
        };
        let [x, y] = [across, down].map(|part| (truncated(f64::from(part) * 0.5) + 0.5) as f32);
        Point {
            x,
            y,
            slice: Slice::Layer(6 * cube + 2 * axis + u32::from(along < 0.0)),
            on_face: true,
        }
    }
}

pub(super) struct Sampler<'a> {
    pub texture: &'a Texture,
    pub spaces: &'a mut AddressSpaces,
}

impl Sampler<'_> {
    /// Unfiltered, by whole coordinates. Outside the texture are zeros.
    pub fn load(&mut self, at: [u32; 3]) -> Sampled {
        let level = &self.texture.levels[0];
        if (0..3).any(|axis| at[axis] >= level.size[axis]) {
            return Ok([0.0; 4]);
        }
        self.texel(level, at)
    }

    /// One channel of the four texels that linear filtering would blend, anticlockwise.
    pub fn gather(&mut self, point: Point, channel: usize) -> Sampled {
        let level = &self.texture.levels[0];
        let [x, y, z] = self.locate(level, point, true);
        let texels = self.square(level, &x, &y, z.indices[0])?;
        Ok([2, 3, 1, 0].map(|at| texels[at][channel]))
    }

    pub fn sample(&mut self, point: Point, detail: f32) -> Sampled {
        let Texture { levels, mipmap, linear, .. } = self.texture;
        let last = (levels.len() - 1) as f32;
        let detail = (detail + mipmap.bias)
            .max(mipmap.least_level)
            .min(mipmap.greatest_level)
            .min(last)
            .max(0.0);
        let fixed = (detail * WHOLE_WEIGHT as f32) as u32;
        let fixed =
            if mipmap.linear { fixed } else { (fixed + WHOLE_WEIGHT / 2) & !(WHOLE_WEIGHT - 1) };
        let (first, coarser) = ((fixed / WHOLE_WEIGHT) as usize, fixed % WHOLE_WEIGHT);
        if !linear && coarser == 0 {
            let nearest = self.locate(&levels[first], point, false).map(|axis| axis.indices[0]);
            return self.texel(&levels[first], nearest);
        }
        let (encoding, mut sum) = (Encoding::of(self.texture), [0.0; 4]);
        for (level, share) in levels[first..].iter().zip([WHOLE_WEIGHT - coarser, coarser]) {
            let [x, y, z] = self.locate(level, point, *linear);
            let deeper = weights(share, z.weight, 0)[1];
            let slices = z.indices.into_iter().zip([share - deeper, deeper]);
            for (z, share) in slices.filter(|&(_, share)| share != 0) {
                let (texels, weights) =
                    (self.square(level, &x, &y, z)?, weights(share, x.weight, y.weight));
                for channel in 0..self.texture.channels.count as usize {
                    sum[channel] += encoding.blend(texels.map(|texel| texel[channel]), weights);
                }
            }
        }
        Ok(sum.map(|value| encoding.round_blended(value)))
    }

    fn locate(&self, level: &Level, point: Point, linear: bool) -> [Neighbours; 3] {
        let normalized = self.texture.normalized_coordinates || point.on_face;
        let along = |axis, coordinate| {
            Axis::new(self.texture, level, axis, normalized, linear).neighbours(coordinate)
        };
        let slices = match point.slice {
            Slice::Depth(z) => along(2, z),
            Slice::Layer(layer) => {
                Neighbours { indices: [layer.min(level.size[2] - 1); 2], weight: 0 }
            }
        };
        [along(0, point.x), along(1, point.y), slices]
    }

    fn square(
        &mut self,
        level: &Level,
        x: &Neighbours,
        y: &Neighbours,
        z: u32,
    ) -> Result<[Texel; 4], FaultKind> {
        let mut corner =
            |column: usize, row: usize| self.texel(level, [x.indices[column], y.indices[row], z]);
        Ok([corner(0, 0)?, corner(1, 0)?, corner(0, 1)?, corner(1, 1)?])
    }

    fn texel(&mut self, level: &Level, at: [u32; 3]) -> Sampled {
        let Texture { channels, border, srgb, .. } = *self.texture;
        let (encoding, mut texel) = (Encoding::of(self.texture), [0.0; 4]);
        let values = texel.iter_mut().enumerate().take(channels.count as usize);
        if at.contains(&BORDER) {
            values.for_each(|(channel, value)| {
                *value = encoding.value(encoding.border_bits(border[channel]))
            });
            return Ok(texel);
        }
        let ([x, y, z], bytes) = (at.map(u64::from), channels.bytes());
        let address = level.address_of([x * u64::from(bytes), y, z]);
        let words =
            self.spaces.locate(StateSpace::Global, AccessKind::Load, address, bytes, 0)?.read();
        for (channel, value) in values {
            let start = channel * channels.bits as usize;
            let bits = words[start / 32] >> (start % 32);
            *value = if srgb && channel < 3 {
                encoding.value_from_srgb(bits)
            } else {
                encoding.value(bits)
            };
        }
        Ok(texel)
    }
}
