//! `MUFU`, the special function unit. Its error is part of a program's results, and so of its
//! branches, so this interpolates as the hardware does. Only `TANH` and the 16-bit forms are
//! rounded from the true function instead, which is within their documented error.

use sass::Value;

use super::coefficients::{EXPONENTIAL, LOGARITHM, RECIPROCAL, RECIPROCAL_ROOT, ROOT, SINE, Table};
use super::convert::Float;
use super::format::{Format, Rounding, low_bits, power_of_two};
use super::single;
use super::source_modifiers::{Sign, SourceModifier};
use crate::decode::{Captured, Decoded, Decoder};

/// A function passed by name would be called through a shim, lane by lane.
macro_rules! inlined {
    ($function:ident) => {
        |d| {
            on_single(
                d,
                #[inline(always)]
                |real| $function(real),
            )
        }
    };
}

#[expect(clippy::redundant_closure, reason = "a function passed by name would not inline")]
pub(super) fn mufu(d: &mut Decoder) -> Decoded {
    let format = d.choice(&[("F16", Format::F16), ("BF16", Format::BF16)]);
    if d.modifier("TANH") {
        return rounded(d, format.unwrap_or(Format::F32), false, f64::tanh);
    }
    if let Some(format) = format {
        d.required(&[("EX2", ())])?;
        return rounded(d, format, format == Format::BF16, f64::exp2);
    }
    let decode = d.required::<fn(&mut Decoder) -> Decoded>(&[
        ("RCP", single_reciprocal),
        ("RSQ", single_reciprocal_root),
        ("SQRT", inlined!(root)),
        ("EX2", inlined!(exponential)),
        ("LG2", inlined!(logarithm)),
        ("SIN", inlined!(sine)),
        ("COS", inlined!(cosine)),
        ("RCP64H", |d| {
            on_upper_word(
                d,
                #[inline(always)]
                |word| reciprocal_in::<20>(word),
            )
        }),
        ("RSQ64H", |d| {
            on_upper_word(
                d,
                #[inline(always)]
                |word| reciprocal_root_in::<20>(word),
            )
        }),
    ])?;
    decode(d)
}

#[inline(always)]
fn truncated(real: f64) -> u32 {
    Format::F32.flush(single::result(f64::from_bits(real.to_bits() & !0 << 29) as f32))
}

fn on_single(d: &mut Decoder, function: impl Fn(f64) -> f64 + Captured) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.real()?);
    d.map(
        to,
        from,
        #[inline(always)]
        move |real| truncated(function(single::flush(real).into())),
    );
    Ok(())
}

/// Every division starts with it, and most divide by the same as the last time.
fn single_reciprocal(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.real()?);
    #[expect(clippy::redundant_closure, reason = "a function passed by name would not inline")]
    d.map_memoized(
        to,
        from,
        #[inline(always)]
        |bits| reciprocal_in::<23>(bits),
    );
    Ok(())
}

fn single_reciprocal_root(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.real()?);
    d.map(
        to,
        from,
        #[inline(always)]
        |real| reciprocal_root_in::<23>(real.to_bits()),
    );
    Ok(())
}

/// The fields of a word with `BITS` of fraction: a single, or the upper word of a double. Divisions
/// and roots are common enough to be worked out in words, of which a vector holds twice as many.
struct Fields<const BITS: u32> {
    sign: u32,
    exponent: i32,
    /// Widened to a single's.
    fraction: u32,
    is_nan: bool,
}

impl<const BITS: u32> Fields<BITS> {
    const BIAS: i32 = (1 << (30 - BITS)) - 1;
    const INFINITY: u32 = (2 * Self::BIAS as u32 + 1) << BITS;

    #[inline(always)]
    fn of(word: u32) -> Self {
        let magnitude = word & !(1 << 31);
        Fields {
            sign: word ^ magnitude,
            exponent: (magnitude >> BITS) as i32,
            fraction: word << (23 - BITS) & FRACTION,
            is_nan: magnitude as i32 > Self::INFINITY as i32,
        }
    }
}

#[inline(always)]
fn reciprocal_in<const BITS: u32>(word: u32) -> u32 {
    let Fields::<BITS> { sign, exponent, fraction, is_nan } = Fields::of(word);
    // The significand is at most 2, and its leading bit adds to the exponent.
    let size = ((2 * Fields::<BITS>::BIAS - 2 - exponent) << BITS)
        .wrapping_add(RECIPROCAL.leading_bits(fraction, 16) >> (26 - BITS));
    let finite = if size < 1 << BITS { 0 } else { size as u32 };
    let size = if exponent == 0 { Fields::<BITS>::INFINITY } else { finite };
    if is_nan { Format::F32.nan() } else { size | sign }
}

#[inline(always)]
fn reciprocal_root_in<const BITS: u32>(word: u32) -> u32 {
    let Fields::<BITS> { sign, exponent, fraction, is_nan } = Fields::of(word);
    let (bias, infinity) = (Fields::<BITS>::BIAS, Fields::<BITS>::INFINITY);
    let position = ((exponent - bias) as u32 & 1) << 23 | fraction;
    // The table is a little short of 1 at 1.
    let significand =
        RECIPROCAL_ROOT.leading_bits(position, 17).max(i32::from(position == 0) << 28);
    let size =
        ((bias - 2 - ((exponent - bias) >> 1)) << BITS).wrapping_add(significand >> (27 - BITS));
    let positive = if word == infinity { 0 } else { size as u32 };
    let normal = if is_nan | (sign != 0) { Format::F32.nan() } else { positive };
    if exponent == 0 { infinity | sign } else { normal }
}

/// From the upper word of a double to the upper word of another.
fn on_upper_word(d: &mut Decoder, function: impl Fn(u32) -> u32 + Captured) -> Decoded {
    let (to, source) = (d.destination::<u32>()?, d.source_with_modifiers()?);
    let sign = Sign::of(source, 1 << 31)?;
    let from = match source.value {
        Value::Register(_) | Value::Constant(_) => d.bind(&source.value)?,
        _ => d.bind_pair::<f64>(&source.value)?.high(),
    };
    d.map(
        to,
        from,
        #[inline(always)]
        move |word| function(sign.apply(word)),
    );
    Ok(())
}

fn rounded(d: &mut Decoder, format: Format, flush: bool, function: fn(f64) -> f64) -> Decoded {
    let (to, (from, float)) = (d.destination::<u32>()?, Float::take(d, Some(format), flush)?);
    d.map_by_lane(to, from, move |bits| {
        let bits = format.encode(function(float.read(bits)), Rounding::Nearest);
        if flush { format.flush(bits) } else { bits }
    });
    Ok(())
}

/// The bits of a single's fraction.
const FRACTION: u32 = (1 << 23) - 1;

impl<const SEGMENTS: usize> Table<SEGMENTS> {
    /// The low `bits` of `position` are the place within a segment, and the rest choose it.
    #[inline(always)]
    fn at(&self, position: u32, bits: u32) -> f64 {
        let (coefficients, x) = (self.coefficients(position >> bits), position & ((1 << bits) - 1));
        let term =
            |index: usize, factor: u32| f64::from(coefficients[index]) * f64::from(factor as i32);
        (term(0, 4096) + f64::from(self.bias) + term(1, x) + term(2, square(x << (17 - bits))))
            * power_of_two(-self.scale)
    }

    /// The sum of `at` before it is scaled, less its low 12 bits.
    #[inline(always)]
    fn leading_bits(&self, position: u32, bits: u32) -> i32 {
        let ([c0, c1, c2], x) = (self.coefficients(position >> bits), position & ((1 << bits) - 1));
        let low = c1 * (x & 0xfff) as i32 + c2 * square(x << (17 - bits)) as i32 + self.bias;
        c0 + c1 * (x >> 12) as i32 + (low >> 12)
    }
}

/// `x² / 2¹⁹` for 17 bits, from a multiplier that lacks the partial products below that.
#[inline(always)]
fn square(x: u32) -> u32 {
    let row = |bit: u32| {
        if x >> bit & 1 == 0 { 0 } else { (2 * (x & ((1 << bit) - 1)) + (1 << bit)) >> (19 - bit) }
    };
    row(10) + row(11) + row(12) + row(13) + row(14) + row(15) + row(16)
}

#[inline(always)]
fn exponent_and_fraction(real: f64) -> (i64, u32) {
    ((real.abs().to_bits() >> 52) as i64 - 1023, (real.to_bits() >> 29) as u32 & FRACTION)
}

/// Roots take the exponent's lowest bit along with the fraction.
#[inline(always)]
fn half_exponent_and_position(real: f64) -> (i64, u32) {
    let (exponent, fraction) = exponent_and_fraction(real);
    (exponent >> 1, (exponent as u32 & 1) << 23 | fraction)
}

/// `value` for a positive finite number, and the other results by name.
#[inline(always)]
fn for_positive(real: f64, value: f64, at_zero: f64, at_infinity: f64) -> f64 {
    let large = if real == f64::INFINITY { at_infinity } else { value };
    let small = if real == 0.0 { at_zero } else { f64::NAN };
    if real > 0.0 { large } else { small }
}

#[inline(always)]
fn root(real: f64) -> f64 {
    let (exponent, position) = half_exponent_and_position(real);
    for_positive(real, ROOT.at(position, 17) * power_of_two(exponent), real, real)
}

#[inline(always)]
fn logarithm(real: f64) -> f64 {
    let (exponent, fraction) = exponent_and_fraction(real);
    // The sum has 36 bits after the point, and a negative one is in ones' complement.
    let part = Rounding::Zero.to_whole(LOGARITHM.at(fraction, 17) * power_of_two(36));
    let sum = f64::from(exponent as i32)
        + (part + if exponent < 0 { 1.0 } else { 0.0 }) * power_of_two(-36);
    for_positive(real, if real == 1.0 { 0.0 } else { sum }, f64::NEG_INFINITY, real)
}

#[inline(always)]
fn exponential(real: f64) -> f64 {
    let size = if real.abs() < 200.0 { real.abs() } else { 200.0 };
    let fixed = low_bits(Rounding::Zero.to_whole(size * power_of_two(23)));
    // Ones' complement again, except for whole numbers.
    let fixed =
        if real < 0.0 { (!fixed).wrapping_add((fixed & FRACTION == 0).into()) } else { fixed };
    let value = EXPONENTIAL.at(fixed & FRACTION, 17) * power_of_two((fixed as i32 >> 23).into());
    if real.is_nan() { real } else { value }
}

#[inline(always)]
fn sine(turns: f64) -> f64 {
    wave(turns.abs(), 0) * 1f64.copysign(turns)
}

#[inline(always)]
fn cosine(turns: f64) -> f64 {
    wave(turns.abs(), 1)
}

#[inline(always)]
fn wave(turns: f64, quarters_ahead: u32) -> f64 {
    let part = turns - Rounding::Zero.to_whole(turns);
    let phase = low_bits(Rounding::Zero.to_whole(part * power_of_two(25)))
        .wrapping_add(quarters_ahead << 23);
    let value = SINE.at(if phase >> 23 & 1 == 0 { phase } else { !phase } & FRACTION, 17);
    if part.is_nan() {
        part
    } else if phase >> 24 & 1 == 0 {
        value
    } else {
        -value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reciprocal(real: f64) -> f64 {
        let (exponent, fraction) = exponent_and_fraction(real);
        for_positive(
            real.abs(),
            RECIPROCAL.at(fraction, 16) * power_of_two(-exponent),
            f64::INFINITY,
            0.0,
        )
        .copysign(real)
    }

    fn reciprocal_root(real: f64) -> f64 {
        let (exponent, position) = half_exponent_and_position(real);
        let value = if position == 0 { 1.0 } else { RECIPROCAL_ROOT.at(position, 17) };
        for_positive(real, value * power_of_two(-exponent), f64::INFINITY.copysign(real), 0.0)
    }

    #[test]
    fn the_functions_in_words_are_those_in_doubles() {
        type InWords = fn(u32) -> u32;
        type InDoubles = fn(f64) -> f64;
        let functions: [(InDoubles, InWords, InWords); 2] = [
            (reciprocal, reciprocal_in::<23>, reciprocal_in::<20>),
            (reciprocal_root, reciprocal_root_in::<23>, reciprocal_root_in::<20>),
        ];
        let flush = |real: f64| if real.is_subnormal() { 0f64.copysign(real) } else { real };
        let edges = (0..4096).flat_map(|top| [0, 1, 0xf_ffff].map(|fraction| top << 20 | fraction));
        for word in edges.chain((0..=u32::MAX).step_by(2039)) {
            for (function, of_single, of_upper_word) in functions {
                let single = truncated(function(single::flush(f32::from_bits(word)).into()));
                let double = flush(function(flush(f64::from_bits(u64::from(word) << 32))));
                let upper = if double.is_nan() {
                    Format::F32.nan()
                } else {
                    (double.to_bits() >> 32) as u32
                };
                assert_eq!((of_single(word), of_upper_word(word)), (single, upper), "{word:#x}");
            }
        }
    }
}
