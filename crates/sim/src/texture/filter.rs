//! The arithmetic of the texture unit: reading a channel, and blending with weights in 256ths.

use super::{Number, Texture};
use crate::arithmetic::{Format, Integer, Rounding, power_of_two};

/// A channel each: floats as they are, and integers unscaled.
pub(super) type Texel = [f64; 4];

pub(super) const WHOLE_WEIGHT: u32 = 256;

/// Shares `total` among four texels, row by row, as the fractions `across` and `down` ask.
pub(super) fn weights(total: u32, across: u32, down: u32) -> [u32; 4] {
    let part = |whole: u32, fraction: u32| (whole * fraction + WHOLE_WEIGHT / 2) / WHOLE_WEIGHT;
    let right = part(total, across);
    let left = total - right;
    let (first, last) = (part(left, WHOLE_WEIGHT - down), part(right, down));
    [first, right - last, left - first, last]
}

/// The place of a number's highest bit.
fn exponent(real: f64) -> i64 {
    ((real.abs().to_bits() >> 52) as i64 - 1023).clamp(-200, 200)
}

impl Texture {
    fn float_format(&self) -> Option<Format> {
        let format = if self.channels.bits == 16 { Format::F16 } else { Format::F32 };
        (self.channels.number == Number::Float).then_some(format)
    }

    pub(super) fn integer(&self) -> Integer {
        Integer { bits: self.channels.bits, signed: self.channels.number == Number::Signed }
    }

    /// The integer that reads as 1.0.
    fn unit(&self) -> f64 {
        self.integer().range().1 as f64
    }

    fn each_channel(&self, value: impl Fn(usize) -> f64) -> Texel {
        std::array::from_fn(|channel| {
            if channel < self.channels.count as usize { value(channel) } else { 0.0 }
        })
    }

    pub(super) fn unpack(&self, words: [u32; 8]) -> Texel {
        self.each_channel(|channel| {
            let start = channel * self.channels.bits as usize;
            let bits = words[start / 32] >> (start % 32);
            match self.float_format() {
                Some(format) => format.decode(bits),
                None if self.read_normalized => {
                    let value = self.integer().read(bits) as f64;
                    if self.srgb && channel < 3 {
                        from_srgb(value / self.unit()) * self.unit()
                    } else {
                        value
                    }
                }
                None => self.integer().read(bits) as f64,
            }
        })
    }

    /// The border colour, as a texel could hold it.
    pub(super) fn border_texel(&self) -> Texel {
        self.each_channel(|channel| {
            let colour = self.border[channel];
            match self.float_format() {
                Some(format) => format.decode(format.encode(colour.into(), Rounding::Nearest)),
                None if self.read_normalized => {
                    let least = if self.integer().signed { -1.0 } else { 0.0 };
                    (f64::from(colour).clamp(least, 1.0) * self.unit()).round()
                }
                None => self.integer().read(colour.to_bits()) as f64,
            }
        })
    }

    /// Floats are first cut to four bits more than their format has, counted from the largest.
    pub(super) fn blend(&self, texels: [Texel; 4], weights: [u32; 4]) -> Texel {
        self.each_channel(|channel| {
            let terms =
                (0..4).filter(|&at| weights[at] != 0).map(|at| (texels[at][channel], weights[at]));
            let largest = terms.clone().map(|(value, _)| exponent(value)).max().unwrap_or(0);
            let cut = |value: f64| match self.float_format() {
                Some(format) => {
                    let unit = largest - i64::from(format.fraction_bits) - 4;
                    Rounding::Zero.to_whole(value * power_of_two(-unit)) * power_of_two(unit)
                }
                None => value,
            };
            terms.map(|(value, weight)| cut(value) * f64::from(weight)).sum::<f64>()
                / f64::from(WHOLE_WEIGHT)
        })
    }

    /// Blended floats keep their format's precision, and blended integers have 16 bits.
    pub(super) fn round_blended(&self, value: f64) -> f64 {
        match self.float_format() {
            Some(format) => {
                let unit =
                    exponent(value).max(format.least_exponent()) - i64::from(format.fraction_bits);
                (value * power_of_two(-unit)).round() * power_of_two(unit)
            }
            None if self.read_normalized => {
                let finer = Integer { bits: 16, ..self.integer() }.range().1 as f64 / self.unit();
                if self.integer() != Integer::signed(8) {
                    return (value * finer + 0.5).floor() / finer;
                }
                // Hardware multiplies by 32767 / 32512 with shifts, a little short.
                let sum = (value * f64::from(WHOLE_WEIGHT)) as i32;
                f64::from(sum + ((sum + (sum >> 12 << 4) + 64) >> 7)) / finer
            }
            None => value,
        }
    }

    /// What a register gets for a channel.
    pub(super) fn register_bits(&self, value: f64) -> u32 {
        match self.float_format() {
            Some(_) => (value as f32).to_bits(),
            None if self.read_normalized => ((value / self.unit()).max(-1.0) as f32).to_bits(),
            None => value as i64 as u32,
        }
    }
}

fn from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}
