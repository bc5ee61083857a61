//! The arithmetic of the texture unit: reading a channel, and blending with weights in 256ths.
//! Nothing here branches on a lane's values, so that a loop over the lanes vectorises.

use crate::arithmetic::{Format, Integer, Rounding, low_bits, power_of_two};
use crate::{Number, Texture};

pub(super) const WHOLE_WEIGHT: u32 = 256;

/// Shares `total` among four texels, row by row, as the fractions `across` and `down` ask.
#[inline(always)]
pub(super) fn weights(total: u32, across: u32, down: u32) -> [u32; 4] {
    let part = |whole: u32, fraction: u32| (whole * fraction + WHOLE_WEIGHT / 2) / WHOLE_WEIGHT;
    let right = part(total, across);
    let left = total - right;
    let (first, last) = (part(left, WHOLE_WEIGHT - down), part(right, down));
    [first, right - last, left - first, last]
}

/// What the bits of a channel mean. Its *value* is a float as it is, or an integer unscaled.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Float(Format),
    /// `one` is the integer that reads as 1.0.
    Normalized {
        integer: Integer,
        one: f64,
    },
    Whole(Integer),
}

impl Encoding {
    pub fn of(texture: &Texture) -> Encoding {
        let (bits, number) = (texture.channels.bits, texture.channels.number);
        let integer = Integer { bits, signed: number == Number::Signed };
        match number {
            Number::Float => Encoding::Float(if bits == 16 { Format::F16 } else { Format::F32 }),
            _ if texture.read_normalized => {
                Encoding::Normalized { integer, one: f64::from(integer.range().1 as u32) }
            }
            _ => Encoding::Whole(integer),
        }
    }

    /// Of the low bits of a word.
    #[inline(always)]
    pub fn value(self, bits: u32) -> f64 {
        match self {
            Encoding::Float(Format::F32) => f32::from_bits(bits).into(),
            Encoding::Float(format) => format.decode(bits),
            Encoding::Normalized { integer, .. } => (integer.extend(bits) as i32).into(),
            Encoding::Whole(integer) => integer.read(bits) as f64,
        }
    }

    /// The value for a colour channel of an sRGB texture.
    pub fn value_from_srgb(self, bits: u32) -> f64 {
        let Encoding::Normalized { one, .. } = self else { return self.value(bits) };
        match self.value(bits) / one {
            dark @ ..=0.04045 => dark / 12.92 * one,
            light => ((light + 0.055) / 1.055).powf(2.4) * one,
        }
    }

    /// One channel of the border colour, as a texel could hold it.
    pub fn border_bits(self, colour: f32) -> u32 {
        match self {
            Encoding::Float(format) => format.encode(colour.into(), Rounding::Nearest),
            Encoding::Normalized { integer, one } => {
                let least = if integer.signed { -1.0 } else { 0.0 };
                (f64::from(colour).clamp(least, 1.0) * one).round() as i32 as u32
            }
            Encoding::Whole(_) => colour.to_bits(),
        }
    }

    /// Floats are first cut to four bits more than their format has, counted from the largest.
    #[inline(always)]
    pub fn blend(self, mut values: [f64; 4], weights: [u32; 4]) -> f64 {
        if let Encoding::Float(format) = self {
            let mut largest = power_of_two(-200);
            for at in 0..4 {
                values[at] = if weights[at] == 0 { 0.0 } else { values[at] };
                largest = greater(highest_bit(values[at]), largest);
            }
            let unit = largest * power_of_two(-i64::from(format.fraction_bits) - 4);
            for at in 0..4 {
                values[at] = (values[at] * inverse(unit)).trunc() * unit;
            }
        }
        let term = |at: usize| values[at] * f64::from(weights[at] as i32);
        (term(0) + term(1) + term(2) + term(3)) / f64::from(WHOLE_WEIGHT)
    }

    /// Blended floats keep their format's precision, and blended integers have 16 bits.
    #[inline(always)]
    pub fn round_blended(self, value: f64) -> f64 {
        match self {
            Encoding::Float(format) => {
                let unit = greater(highest_bit(value), power_of_two(format.least_exponent()))
                    * power_of_two(-i64::from(format.fraction_bits));
                (value * inverse(unit)).round() * unit
            }
            Encoding::Normalized { integer, one } => {
                let finer = if integer.signed { 32767.0 } else { 65535.0 } / one;
                // For signed bytes, hardware multiplies by 32767 / 32512 with shifts, a little short.
                let sum = low_bits((value * f64::from(WHOLE_WEIGHT)).trunc()) as i32;
                let by_shifts = f64::from(sum + ((sum + (sum >> 12 << 4) + 64) >> 7));
                let nearest = (value * finer + 0.5).floor();
                (if integer == Integer::signed(8) { by_shifts } else { nearest }) / finer
            }
            Encoding::Whole(_) => value,
        }
    }

    /// What a register gets for a value.
    #[inline(always)]
    pub fn register_bits(self, value: f64) -> u32 {
        match self {
            Encoding::Float(_) => (value as f32).to_bits(),
            Encoding::Normalized { one, .. } => (greater(value / one, -1.0) as f32).to_bits(),
            Encoding::Whole(_) => low_bits(value.trunc()),
        }
    }
}

/// The greatest power of two within a number's size: zero for zero, and 2²⁰⁰ if it is not finite.
#[inline(always)]
fn highest_bit(real: f64) -> f64 {
    let power = f64::from_bits(real.to_bits() & f64::INFINITY.to_bits());
    if power < power_of_two(200) { power } else { power_of_two(200) }
}

/// Of a power of two.
#[inline(always)]
fn inverse(power: f64) -> f64 {
    f64::from_bits((2 * 1f64.to_bits()).wrapping_sub(power.to_bits()))
}

/// `f64::max` without its care for NaN, and so one instruction.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
