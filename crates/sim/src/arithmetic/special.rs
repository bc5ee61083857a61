//! `MUFU`, the special function unit. Its error is part of a program's results, and so of its
//! branches, so this interpolates as the hardware does. Only `TANH` and the 16-bit forms are
//! rounded from the true function instead, which is within their documented error.

use sass::Value;

use super::coefficients::{EXPONENTIAL, LOGARITHM, RECIPROCAL, RECIPROCAL_ROOT, ROOT, SINE, Table};
use super::convert::Float;
use super::format::{Format, Rounding, low_bits, power_of_two};
use super::interpolation::{Interpolated, Point};
use super::single;
use super::source_modifiers::{Modified, Sign};
use crate::decode::{Decoded, Decoder};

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
        ("RSQ", |d| on_single(d, ReciprocalRoot::<23>)),
        ("SQRT", |d| on_single(d, Root)),
        ("EX2", |d| on_single(d, Exponential)),
        ("LG2", |d| on_single(d, Logarithm)),
        ("SIN", |d| on_single(d, Wave::<false>)),
        ("COS", |d| on_single(d, Wave::<true>)),
        ("RCP64H", |d| on_upper_word(d, Reciprocal::<20>)),
        ("RSQ64H", |d| on_upper_word(d, ReciprocalRoot::<20>)),
    ])?;
    decode(d)
}

fn on_single(d: &mut Decoder, function: impl Interpolated) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.real()?);
    d.map_warp(to, from, function);
    Ok(())
}

/// Every division starts with it, and most divide by the same as the last time.
fn single_reciprocal(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.real()?);
    d.map_memoized(to, from, Reciprocal::<23>);
    Ok(())
}

/// From the upper word of a double to the upper word of another.
fn on_upper_word(d: &mut Decoder, function: impl Interpolated) -> Decoded {
    let (to, source) = (d.destination::<u32>()?, d.source_with_modifiers()?);
    let modifier = Sign::of(source, 1 << 31)?;
    let word = match source.value {
        Value::Register(_) | Value::Constant(_) => d.bind(&source.value)?,
        _ => d.bind_pair::<f64>(&source.value)?.high(),
    };
    d.map_warp(to, Modified { word, modifier }, function);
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

    /// Roots take the exponent's lowest bit along with the fraction.
    #[inline(always)]
    fn root_position(&self) -> u32 {
        ((self.exponent - Self::BIAS) as u32 & 1) << 23 | self.fraction
    }
}

#[derive(Clone, Copy)]
struct Reciprocal<const BITS: u32>;

impl<const BITS: u32> Interpolated for Reciprocal<BITS> {
    const TABLE: &'static Table = &RECIPROCAL;

    #[inline(always)]
    fn position(word: u32) -> u32 {
        Fields::<BITS>::of(word).fraction
    }

    #[inline(always)]
    fn result(word: u32, point: Point) -> u32 {
        let Fields::<BITS> { sign, exponent, is_nan, .. } = Fields::of(word);
        // The significand is at most 2, and its leading bit adds to the exponent.
        let size = ((2 * Fields::<BITS>::BIAS - 2 - exponent) << BITS)
            .wrapping_add(point.leading_bits() >> (26 - BITS));
        let finite = if size < 1 << BITS { 0 } else { size as u32 };
        let size = if exponent == 0 { Fields::<BITS>::INFINITY } else { finite };
        if is_nan { Format::F32.nan() } else { size | sign }
    }
}

#[derive(Clone, Copy)]
struct ReciprocalRoot<const BITS: u32>;

impl<const BITS: u32> Interpolated for ReciprocalRoot<BITS> {
    const TABLE: &'static Table = &RECIPROCAL_ROOT;

    #[inline(always)]
    fn position(word: u32) -> u32 {
        Fields::<BITS>::of(word).root_position()
    }

    #[inline(always)]
    fn result(word: u32, point: Point) -> u32 {
        let Fields::<BITS> { sign, exponent, is_nan, .. } = Fields::of(word);
        let (bias, infinity) = (Fields::<BITS>::BIAS, Fields::<BITS>::INFINITY);
        // The table is a little short of 1 at 1.
        let significand = point.leading_bits().max(i32::from(point.position == 0) << 28);
        let size = ((bias - 2 - ((exponent - bias) >> 1)) << BITS)
            .wrapping_add(significand >> (27 - BITS));
        let positive = if word == infinity { 0 } else { size as u32 };
        let normal = if is_nan | (sign != 0) { Format::F32.nan() } else { positive };
        if exponent == 0 { infinity | sign } else { normal }
    }
}

/// A single, for the functions that are worked out in doubles.
#[inline(always)]
fn widened(word: u32) -> f64 {
    single::flush(f32::from_bits(word)).into()
}

#[inline(always)]
fn truncated(real: f64) -> u32 {
    Format::F32.flush(single::result(f64::from_bits(real.to_bits() & !0 << 29) as f32))
}

#[inline(always)]
fn exponent_of(word: u32) -> i32 {
    Fields::<23>::of(word).exponent - Fields::<23>::BIAS
}

/// `value` for a positive finite number, and the other results by name.
#[inline(always)]
fn for_positive(real: f64, value: f64, at_zero: f64, at_infinity: f64) -> f64 {
    let large = if real == f64::INFINITY { at_infinity } else { value };
    let small = if real == 0.0 { at_zero } else { f64::NAN };
    if real > 0.0 { large } else { small }
}

#[derive(Clone, Copy)]
struct Root;

impl Interpolated for Root {
    const TABLE: &'static Table = &ROOT;

    #[inline(always)]
    fn position(word: u32) -> u32 {
        Fields::<23>::of(word).root_position()
    }

    #[inline(always)]
    fn result(word: u32, point: Point) -> u32 {
        let (real, scale) = (widened(word), power_of_two((exponent_of(word) >> 1).into()));
        truncated(for_positive(real, point.value() * scale, real, real))
    }
}

#[derive(Clone, Copy)]
struct Logarithm;

impl Interpolated for Logarithm {
    const TABLE: &'static Table = &LOGARITHM;

    #[inline(always)]
    fn position(word: u32) -> u32 {
        word & FRACTION
    }

    #[inline(always)]
    fn result(word: u32, point: Point) -> u32 {
        let (real, exponent) = (widened(word), exponent_of(word));
        // The sum has 36 bits after the point, and a negative one is in ones' complement.
        let part = Rounding::Zero.to_whole(point.value() * power_of_two(36));
        let sum =
            f64::from(exponent) + (part + if exponent < 0 { 1.0 } else { 0.0 }) * power_of_two(-36);
        truncated(for_positive(real, if real == 1.0 { 0.0 } else { sum }, f64::NEG_INFINITY, real))
    }
}

#[derive(Clone, Copy)]
struct Exponential;

impl Interpolated for Exponential {
    const TABLE: &'static Table = &EXPONENTIAL;

    /// The operand in fixed point. The table ignores its whole part.
    #[inline(always)]
    fn position(word: u32) -> u32 {
        let real = widened(word);
        let size = if real.abs() < 200.0 { real.abs() } else { 200.0 };
        let fixed = low_bits(Rounding::Zero.to_whole(size * power_of_two(23)));
        // Ones' complement again, except for whole numbers.
        if real < 0.0 { (!fixed).wrapping_add((fixed & FRACTION == 0).into()) } else { fixed }
    }

    #[inline(always)]
    fn result(word: u32, point: Point) -> u32 {
        let value = point.value() * power_of_two((point.position as i32 >> 23).into());
        if f32::from_bits(word).is_nan() { Format::F32.nan() } else { truncated(value) }
    }
}

/// The sine or cosine of a number of turns.
#[derive(Clone, Copy)]
struct Wave<const COSINE: bool>;

impl<const COSINE: bool> Interpolated for Wave<COSINE> {
    const TABLE: &'static Table = &SINE;

    /// The table has a quarter turn, and ignores the bit for the second half.
    #[inline(always)]
    fn position(word: u32) -> u32 {
        let turns = widened(word).abs();
        let part = turns - Rounding::Zero.to_whole(turns);
        let phase = low_bits(Rounding::Zero.to_whole(part * power_of_two(25)))
            .wrapping_add(u32::from(COSINE) << 23);
        phase & 1 << 24 | if phase >> 23 & 1 == 0 { phase } else { !phase } & FRACTION
    }

    #[inline(always)]
    fn result(word: u32, point: Point) -> u32 {
        let sign = (point.position << 7 ^ if COSINE { 0 } else { word }) & 1 << 31;
        let is_finite = f32::from_bits(word).is_finite();
        if is_finite { truncated(point.value()) ^ sign } else { Format::F32.nan() }
    }
}

#[cfg(test)]
mod tests {
    use lanes::{Lanes, Portable};

    use super::*;
    use crate::arithmetic::shapes::WarpFunction;

    fn exponent_and_fraction(real: f64) -> (i64, u32) {
        ((real.abs().to_bits() >> 52) as i64 - 1023, (real.to_bits() >> 29) as u32 & FRACTION)
    }

    fn reciprocal(real: f64) -> f64 {
        let (exponent, fraction) = exponent_and_fraction(real);
        for_positive(
            real.abs(),
            Point::at(&RECIPROCAL, fraction).value() * power_of_two(-exponent),
            f64::INFINITY,
            0.0,
        )
        .copysign(real)
    }

    fn reciprocal_root(real: f64) -> f64 {
        let (exponent, fraction) = exponent_and_fraction(real);
        let (exponent, position) = (exponent >> 1, (exponent as u32 & 1) << 23 | fraction);
        let value = if position == 0 { 1.0 } else { Point::at(&RECIPROCAL_ROOT, position).value() };
        for_positive(real, value * power_of_two(-exponent), f64::INFINITY.copysign(real), 0.0)
    }

    fn compare(function: fn(f64) -> f64, single: impl WarpFunction, upper: impl WarpFunction) {
        let flush = |real: f64| if real.is_subnormal() { 0f64.copysign(real) } else { real };
        let edges = (0..4096).flat_map(|top| [0, 1, 0xf_ffff].map(|fraction| top << 20 | fraction));
        let words: Vec<u32> = edges.chain((0..=u32::MAX).step_by(2039)).collect();
        for words in words.as_chunks().0.iter().map(|&words| Lanes(words)) {
            let singles = words.0.map(|word| truncated(function(widened(word))));
            let uppers = words.0.map(|word| {
                let double = flush(function(flush(f64::from_bits(u64::from(word) << 32))));
                if double.is_nan() { Format::F32.nan() } else { (double.to_bits() >> 32) as u32 }
            });
            let got = [single.apply(Portable, &words).0, upper.apply(Portable, &words).0];
            assert_eq!(got, [singles, uppers], "{:#x?}", words.0);
        }
    }

    #[test]
    fn the_functions_in_words_are_those_in_doubles() {
        compare(reciprocal, Reciprocal::<23>, Reciprocal::<20>);
        compare(reciprocal_root, ReciprocalRoot::<23>, ReciprocalRoot::<20>);
    }
}
