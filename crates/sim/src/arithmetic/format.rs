//! Floats narrower than a double, and rounding. Every such float is exactly a double, so results
//! are worked out as doubles and rounded once. Nothing here branches on a value.

use crate::decode::Decoder;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn take(d: &mut Decoder) -> Rounding {
        use Rounding::*;
        let names = [
            ("RN", Nearest),
            ("RZ", Zero),
            ("RM", Down),
            ("RP", Up),
            ("TRUNC", Zero),
            ("FLOOR", Down),
            ("CEIL", Up),
        ];
        d.choice(&names).unwrap_or(Nearest)
    }

    /// Whether it moves a number of this sign away from zero, and whether toward it.
    #[inline(always)]
    pub fn directions(self, negative: bool) -> (bool, bool) {
        let away = (self == Rounding::Up) & !negative | (self == Rounding::Down) & negative;
        (away, !away & (self != Rounding::Nearest))
    }

    /// Rounds to a whole number.
    #[inline(always)]
    pub fn to_whole(self, real: f64) -> f64 {
        self.whole_magnitude(real.abs(), real.is_sign_negative()).copysign(real)
    }

    #[inline(always)]
    fn whole_magnitude(self, magnitude: f64, negative: bool) -> f64 {
        let (away, toward) = self.directions(negative);
        let nearest = if magnitude < WHOLE { magnitude + WHOLE - WHOLE } else { magnitude };
        let raised = if away & (nearest < magnitude) { nearest + 1.0 } else { nearest };
        if toward & (nearest > magnitude) { nearest - 1.0 } else { raised }
    }
}

/// 2⁵², from which on every double is whole.
const WHOLE: f64 = (1u64 << 52) as f64;

/// The low bits of a whole number below 2⁵¹ in size. `as` saturates, and so does not vectorise.
#[inline(always)]
pub(crate) fn low_bits(whole: f64) -> u32 {
    (whole + 1.5 * WHOLE).to_bits() as u32
}

#[inline(always)]
pub(crate) fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `a + b`, with its last bit set if it is inexact, so that a second rounding is as good as one.
#[inline(always)]
pub(super) fn sticky_sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    // Rounding down, a sum that cancels is -0.
    let sum = if rounding == Rounding::Down { -(-a - b) } else { a + b };
    let part_of_b = sum - a;
    let error = (a - (sum - part_of_b)) + (b - part_of_b);
    let overshot = (error.to_bits() ^ sum.to_bits()) >> 63;
    if error.abs() > 0.0 { f64::from_bits(sum.to_bits().wrapping_sub(overshot) | 1) } else { sum }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub const F32: Format = Format { exponent_bits: 8, fraction_bits: 23 };
    pub const TF32: Format = Format { exponent_bits: 8, fraction_bits: 10 };
    pub const F16: Format = Format { exponent_bits: 5, fraction_bits: 10 };
    pub const BF16: Format = Format { exponent_bits: 8, fraction_bits: 7 };
    pub const E5M2: Format = Format { exponent_bits: 5, fraction_bits: 2 };
    /// It has no infinity, and all ones is its only NaN.
    pub const E4M3: Format = Format { exponent_bits: 4, fraction_bits: 3 };

    #[inline(always)]
    pub const fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline(always)]
    pub const fn sign(self) -> u32 {
        1 << (self.width() - 1)
    }

    /// The NaN that arithmetic gives, whatever its operands were.
    #[inline(always)]
    pub const fn nan(self) -> u32 {
        self.sign() - 1
    }

    /// The first magnitude that is not finite.
    #[inline(always)]
    pub const fn infinity(self) -> u32 {
        if self.exponent_bits == 4 { self.nan() } else { self.sign() - (1 << self.fraction_bits) }
    }

    #[inline(always)]
    pub const fn least_exponent(self) -> i64 {
        2 - (1 << (self.exponent_bits - 1))
    }

    #[inline(always)]
    pub fn is_nan(self, bits: u32) -> bool {
        (bits & self.nan() > self.infinity()) | (bits & self.nan() == self.nan())
    }

    /// Turns a subnormal into a zero of its sign.
    #[inline(always)]
    pub fn flush(self, bits: u32) -> u32 {
        if bits & self.nan() < 1 << self.fraction_bits { bits & self.sign() } else { bits }
    }

    /// As `flush`, for a result that is still to be rounded. It is kept if, at full precision, it
    /// would round to the least normal number.
    #[inline(always)]
    pub fn flush_exact(self, real: f64, rounding: Rounding) -> f64 {
        let precision = i64::from(self.fraction_bits) + 1;
        let scaled = real.abs() * power_of_two(precision - self.least_exponent());
        let rounded = rounding.whole_magnitude(scaled, real.is_sign_negative());
        if rounded < power_of_two(precision) { 0f64.copysign(real) } else { real }
    }

    /// Reads the low bits of `bits`. A NaN keeps its payload.
    #[inline(always)]
    pub fn decode(self, bits: u32) -> f64 {
        let magnitude = bits & self.nan();
        let above_least = (magnitude >> self.fraction_bits).saturating_sub(1);
        let significand = magnitude - (above_least << self.fraction_bits);
        let exponent =
            i64::from(above_least) + self.least_exponent() - i64::from(self.fraction_bits);
        let finite = f64::from(significand as i32) * power_of_two(exponent);
        let other = f64::INFINITY.to_bits() | u64::from(magnitude) << (52 - self.fraction_bits);
        let size = if magnitude < self.infinity() { finite.to_bits() } else { other };
        f64::from_bits(size | u64::from(bits & self.sign()) << (64 - self.width()))
    }

    #[inline(always)]
    pub fn encode(self, real: f64, rounding: Rounding) -> u32 {
        let negative = real.is_sign_negative();
        let own_exponent = (real.abs().to_bits() >> 52) as i64 - 1023;
        let exponent = own_exponent.max(self.least_exponent()).min(200);
        let scaled = real.abs() * power_of_two(i64::from(self.fraction_bits) - exponent);
        let significand = low_bits(rounding.whole_magnitude(scaled, negative));
        // A significand that rounded up to 2 carries into the exponent by itself.
        let magnitude = (((exponent - self.least_exponent()) as u32) << self.fraction_bits)
            .wrapping_add(significand);
        let stays_finite = rounding.directions(negative).1 & real.is_finite();
        let limit = self.infinity() - u32::from(stays_finite);
        let size = if exponent == 200 { limit } else { magnitude.min(limit) };
        if real.is_nan() { self.nan() } else { size | if negative { self.sign() } else { 0 } }
    }

    /// `.SAT`: clamps to between 0 and 1, and turns NaN into 0.
    #[inline(always)]
    pub fn saturate(self, bits: u32) -> u32 {
        if bits > self.infinity() { 0 } else { bits.min(self.one()) }
    }

    /// `.RELU`: what is negative becomes 0.
    #[inline(always)]
    pub fn rectify(self, bits: u32) -> u32 {
        if bits & self.sign() != 0 { 0 } else { bits }
    }

    #[inline(always)]
    pub const fn one(self) -> u32 {
        ((1 - self.least_exponent()) as u32) << self.fraction_bits
    }
}

/// How `FMNMX` and its kin choose. -0 is less than +0.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Extreme {
    flush: bool,
    /// One NaN makes the result NaN, rather than the other operand.
    nan: bool,
    /// The result's sign is the product of the operands' signs, before `| |`.
    pub xor_sign: bool,
}

impl Extreme {
    pub const PLAIN: Extreme = Extreme { flush: false, nan: false, xor_sign: false };

    pub fn take(d: &mut Decoder) -> Extreme {
        Extreme {
            flush: d.modifier("FTZ"),
            nan: d.modifier("NAN"),
            xor_sign: d.modifier("XORSIGN"),
        }
    }

    #[inline(always)]
    pub fn choose(self, format: Format, a: u32, b: u32, least: bool) -> u32 {
        let (sign, keep) =
            if self.xor_sign { ((a ^ b) & format.sign(), format.nan()) } else { (0, !0) };
        let read = |bits: u32| if self.flush { format.flush(bits & keep) } else { bits & keep };
        let (a, b) = (read(a), read(b));
        let rank = |bits: u32| if bits & format.sign() != 0 { !(bits & format.nan()) } else { bits } as i32;
        let (a_nan, b_nan) = (format.is_nan(a), format.is_nan(b));
        let chosen = if b_nan | !a_nan & ((rank(a) < rank(b)) == least) { a } else { b };
        if a_nan & b_nan | self.nan & (a_nan | b_nan) { format.nan() } else { chosen | sign }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use rustc_apfloat::{Float, Round, ieee::Single};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn fused_results_round_once(a: u32, b: u32, c: u32, cancel: bool) {
            let c = if cancel { (-f32::from_bits(a) * f32::from_bits(b)).to_bits() ^ (c % 4) } else { c };
            let [x, y, z] = [a, b, c].map(|bits| Format::F32.decode(bits));
            let [a, b, c] = [a, b, c].map(|bits| Single::from_bits(bits.into()));
            for (ours, theirs) in [
                (Rounding::Nearest, Round::NearestTiesToEven),
                (Rounding::Zero, Round::TowardZero),
                (Rounding::Down, Round::TowardNegative),
                (Rounding::Up, Round::TowardPositive),
            ] {
                let reference = a.mul_add_r(b, c, theirs).value;
                let expected = if reference.is_nan() { Format::F32.nan() } else { reference.to_bits() as u32 };
                prop_assert_eq!(Format::F32.encode(sticky_sum(x * y, z, ours), ours), expected);
            }
        }
    }

    #[test]
    fn every_small_float_survives_a_round_trip() {
        for format in [Format::F16, Format::BF16, Format::E5M2, Format::E4M3] {
            for bits in 0..1 << format.width() {
                let expected = if format.is_nan(bits) { format.nan() } else { bits };
                assert_eq!(format.encode(format.decode(bits), Rounding::Nearest), expected);
            }
        }
    }
}
