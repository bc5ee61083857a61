//! From a coordinate to the texels beside it. Nothing here branches on a lane's values.

use super::filter::WHOLE_WEIGHT;
use crate::arithmetic::{low_bits, power_of_two};
use crate::{AddressMode, Level, Texture};

/// The index of a texel that lies in the border.
pub(super) const BORDER: u32 = u32::MAX;

/// Two neighbouring texels along an axis.
#[derive(Clone, Copy)]
pub(super) struct Neighbours {
    pub indices: [u32; 2],
    /// Of the second.
    pub weight: u32,
}

/// How one axis of one level is addressed.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub mode: AddressMode,
    size: u32,
    normalized: bool,
    linear: bool,
}

/// A normalised coordinate keeps 21 bits after the point.
#[inline(always)]
pub(super) fn truncated(coordinate: f64) -> f64 {
    (coordinate * power_of_two(21)).floor() * power_of_two(-21)
}

impl Axis {
    pub fn new(
        texture: &Texture,
        level: &Level,
        axis: usize,
        normalized: bool,
        linear: bool,
    ) -> Axis {
        let mode = match texture.address_modes[axis] {
            AddressMode::Wrap | AddressMode::Mirror if !normalized => AddressMode::Clamp,
            mode => mode,
        };
        Axis { mode, size: level.size[axis], normalized, linear }
    }

    #[inline(always)]
    pub fn with_mode(self, mode: AddressMode) -> Axis {
        Axis { mode, ..self }
    }

    /// Each index is below the size, or is [`BORDER`].
    #[inline(always)]
    pub fn neighbours(self, coordinate: f32) -> Neighbours {
        // Every float past this is even, so it wraps and mirrors as this does.
        const FAR: f32 = (1 << 24) as f32;
        let (size, whole) = (f64::from(self.size), f64::from(WHOLE_WEIGHT));
        let normal = if coordinate.abs() >= f32::MIN_POSITIVE { coordinate } else { 0.0 };
        let real = f64::from(normal.clamp(-FAR, FAR));
        let scaled = whole * if self.normalized { truncated(real) * size } else { real };
        let fixed = if self.linear { scaled - whole / 2.0 + 0.5 } else { scaled }.floor();
        let first = (fixed / whole).floor();
        let weight = if self.linear { low_bits(fixed - whole * first) } else { 0 };

        let last = self.size - 1;
        let in_period = |period: u32| {
            let at = low_bits(first - f64::from(period) * (first / f64::from(period)).floor());
            [at, if at.wrapping_add(1) == period { 0 } else { at.wrapping_add(1) }]
        };
        let near = low_bits(if first < -2.0 {
            -2.0
        } else if first > size {
            size
        } else {
            first
        });
        let next = near.wrapping_add(1);
        match self.mode {
            AddressMode::Wrap => Neighbours { indices: in_period(self.size), weight },
            AddressMode::Mirror => {
                let [a, b] = in_period(2 * self.size);
                let folded = |at: u32| at.min((2 * last + 1).wrapping_sub(at));
                Neighbours { indices: [folded(a), folded(b)], weight }
            }
            AddressMode::Clamp => {
                let clamped = |at: u32| ((at as i32).max(0) as u32).min(last);
                let weight = if near < last { weight } else { 0 };
                Neighbours { indices: [clamped(near), clamped(next)], weight }
            }
            AddressMode::Border => {
                let inside = |at: u32| if at <= last { at } else { BORDER };
                Neighbours { indices: [inside(near), inside(next)], weight }
            }
        }
    }
}
