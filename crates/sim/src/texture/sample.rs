//! From coordinates to texels.

use super::filter::{Texel, WHOLE_WEIGHT, weights};
use super::{AddressMode, Level, Number, Texture};
use crate::arithmetic::{Rounding, power_of_two};
use crate::fault::{AccessKind, FaultKind};
use crate::memory::{Route, Spaces};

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

/// Two neighbouring texels along an axis, and the second one's weight. `None` is the border.
struct Neighbours([Option<u64>; 2], u32);

pub(super) struct Sampler<'a> {
    pub texture: &'a Texture,
    pub spaces: &'a mut Spaces,
}

impl Sampler<'_> {
    /// Unfiltered, by whole coordinates. Outside the texture are zeros.
    pub fn load(&mut self, at: [u32; 3]) -> Sampled {
        let level = &self.texture.levels[0];
        if (0..3).any(|axis| at[axis] >= level.size[axis]) {
            return Ok([0.0; 4]);
        }
        self.texel(level, at.map(|index| Some(index.into())))
    }

    /// One channel of the four texels that linear filtering would blend, anticlockwise.
    pub fn gather(&mut self, point: Point, channel: usize) -> Sampled {
        let level = &self.texture.levels[0];
        let [x, y, z] = self.locate(level, point, true);
        let texels = self.square(level, &x, &y, z.0[0])?;
        Ok([2, 3, 1, 0].map(|at| texels[at][channel]))
    }

    /// The registers for the usual fetch, which lands on one texel of a flat texture of words or
    /// integers. `None` leaves it to `sample`, which takes ten times as long.
    #[inline(always)]
    pub fn plain(&mut self, x: f32, y: f32) -> Option<[u32; 4]> {
        let Texture { levels, channels, linear, normalized_coordinates, .. } = self.texture;
        let [level] = &levels[..] else { return None };
        let is_float = channels.number == Number::Float;
        if if is_float { channels.bits != 32 } else { *linear || self.texture.read_normalized } {
            return None;
        }
        let on_one = |axis, coordinate| match self.along(
            level,
            axis,
            coordinate,
            *normalized_coordinates,
            *linear,
        ) {
            Neighbours([index, _], 0) => index,
            _ => None,
        };
        let (x, y, bytes) = (on_one(0, x)?, on_one(1, y)?, channels.bytes());
        let address = level.address_of([x * u64::from(bytes), y, 0]);
        let words =
            self.spaces.place(Route::Global, AccessKind::Load, address, bytes, 0).ok()?.read();
        let mut registers = [0; 4];
        for (start, register) in (0..8 * bytes).step_by(channels.bits as usize).zip(&mut registers)
        {
            *register = self.texture.integer().extend(words[start as usize / 32] >> (start % 32));
        }
        let is_unchanged = |bits: &u32| *bits == 0 || f32::from_bits(*bits).is_normal();
        (!is_float || registers.iter().all(is_unchanged)).then_some(registers)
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
            let nearest = self.locate(&levels[first], point, false).map(|axis| axis.0[0]);
            return self.texel(&levels[first], nearest);
        }
        let mut sum = [0.0; 4];
        for (level, share) in levels[first..].iter().zip([WHOLE_WEIGHT - coarser, coarser]) {
            let [x, y, Neighbours(slices, deeper)] = self.locate(level, point, *linear);
            let deeper = weights(share, deeper, 0)[1];
            for (z, share) in
                slices.into_iter().zip([share - deeper, deeper]).filter(|&(_, share)| share != 0)
            {
                let part =
                    self.texture.blend(self.square(level, &x, &y, z)?, weights(share, x.1, y.1));
                sum = std::array::from_fn(|channel| sum[channel] + part[channel]);
            }
        }
        Ok(sum.map(|value| self.texture.round_blended(value)))
    }

    fn locate(&self, level: &Level, point: Point, linear: bool) -> [Neighbours; 3] {
        let normalized = self.texture.normalized_coordinates || point.on_face;
        let along = |axis, coordinate| self.along(level, axis, coordinate, normalized, linear);
        let slices = match point.slice {
            Slice::Depth(z) => along(2, z),
            Slice::Layer(layer) => Neighbours([Some(layer.min(level.size[2] - 1).into()); 2], 0),
        };
        [along(0, point.x), along(1, point.y), slices]
    }

    #[inline(always)]
    fn along(
        &self,
        level: &Level,
        axis: usize,
        coordinate: f32,
        normalized: bool,
        linear: bool,
    ) -> Neighbours {
        let mode = match self.texture.address_modes[axis] {
            AddressMode::Wrap | AddressMode::Mirror if !normalized => AddressMode::Clamp,
            mode => mode,
        };
        neighbours(coordinate, level.size[axis], normalized, mode, linear)
    }

    fn square(
        &mut self,
        level: &Level,
        x: &Neighbours,
        y: &Neighbours,
        z: Option<u64>,
    ) -> Result<[Texel; 4], FaultKind> {
        let mut corner = |column: usize, row: usize| self.texel(level, [x.0[column], y.0[row], z]);
        Ok([corner(0, 0)?, corner(1, 0)?, corner(0, 1)?, corner(1, 1)?])
    }

    fn texel(&mut self, level: &Level, at: [Option<u64>; 3]) -> Sampled {
        let [Some(x), Some(y), Some(z)] = at else { return Ok(self.texture.border_texel()) };
        let bytes = self.texture.channels.bytes();
        let address = level.address_of([x * u64::from(bytes), y, z]);
        Ok(self
            .texture
            .unpack(self.spaces.place(Route::Global, AccessKind::Load, address, bytes, 0)?.read()))
    }
}

/// A normalised coordinate keeps 21 bits after the point.
fn truncated(coordinate: f64) -> f64 {
    Rounding::Down.to_whole(coordinate * power_of_two(21)) * power_of_two(-21)
}

#[inline(always)]
fn neighbours(
    coordinate: f32,
    size: u32,
    normalized: bool,
    mode: AddressMode,
    linear: bool,
) -> Neighbours {
    let (size, whole) = (i64::from(size), f64::from(WHOLE_WEIGHT));
    let coordinate = match f64::from(coordinate) {
        _ if coordinate.is_nan() || coordinate.is_subnormal() => 0.0,
        // Every float past this is even, so it wraps and mirrors as this does.
        real => real.clamp(-f64::from(1 << 24), f64::from(1 << 24)),
    };
    let scaled = whole * if normalized { truncated(coordinate) * size as f64 } else { coordinate };
    let fixed =
        Rounding::Down.to_whole(if linear { scaled - whole / 2.0 + 0.5 } else { scaled }) as i64;

    let place = |index: i64| match mode {
        _ if (0..size).contains(&index) => Some(index),
        AddressMode::Clamp => Some(index.clamp(0, size - 1)),
        AddressMode::Wrap => Some(index.rem_euclid(size)),
        AddressMode::Mirror => Some(index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size))),
        AddressMode::Border => None,
    };
    let (first, fraction) =
        (fixed.div_euclid(WHOLE_WEIGHT.into()), fixed.rem_euclid(WHOLE_WEIGHT.into()));
    let weight = if linear { fraction as u32 } else { 0 };
    if (0..size - 1).contains(&first) {
        return Neighbours([Some(first as u64), Some(first as u64 + 1)], weight);
    }
    let is_clamped = matches!(mode, AddressMode::Clamp);
    Neighbours(
        [first, first + 1].map(|index| place(index).map(|index| index as u64)),
        if is_clamped { 0 } else { weight },
    )
}
