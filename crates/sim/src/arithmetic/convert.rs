//! Conversions between floats and integers, one number at a time.

use super::double::QUIET;
use super::format::{Format, Rounding, low_bits};
use super::shapes::EachLane;
use super::single;
use super::source_modifiers::{PARTS, Sign, SourceModifier, selector};
use super::video::Integer;
use crate::decode::{Decoded, Decoder, Pair, Word};

/// `None` stands for a double.
type Precision = Option<Format>;

const SINGLE: Precision = Some(Format::F32);
const PRECISIONS: [(&str, Precision); 4] =
    [("F16", Some(Format::F16)), ("BF16", Some(Format::BF16)), ("F32", SINGLE), ("F64", None)];

/// A float source of any precision.
#[derive(Clone, Copy)]
pub(super) struct Float {
    precision: Precision,
    start: u32,
    sign: Sign,
    flush: bool,
}

impl Float {
    /// A narrower float is in the pair's low word.
    pub fn take(d: &mut Decoder, precision: Precision, flush: bool) -> Decoded<(Pair, Float)> {
        let Some(format) = precision else {
            let (pair, sign) = d.real_pair()?;
            return Ok((pair.cast(), Float { precision, start: 0, sign, flush }));
        };
        let source = d.source_with_modifiers()?;
        let start =
            selector(source, if format.width() == 16 { &PARTS[4..] } else { &[] })?.unwrap_or(0);
        let word = match source.value {
            sass::Value::Immediate(sass::Immediate::Real(real)) => {
                d.immediate(format.encode(real, Rounding::Nearest))
            }
            _ => d.bind(&source.value)?,
        };
        Ok((
            Pair::new(word, word),
            Float { precision, start, sign: Sign::of(source, format.sign())?, flush },
        ))
    }

    #[inline(always)]
    pub fn read(self, bits: u64) -> f64 {
        let Some(format) = self.precision else { return self.read_double(bits) };
        let bits = self.sign.apply((bits as u32).wrapping_shr(self.start));
        format.decode(if self.flush { format.flush(bits) } else { bits })
    }

    /// Source modifiers leave a double's NaN alone.
    #[inline(always)]
    fn read_double(self, bits: u64) -> f64 {
        let real = f64::from_bits(bits);
        if real.is_nan() { real } else { self.sign.apply_to_double(real) }
    }

    /// As `read_double`, where a NaN's sign does not matter. This form vectorises for AVX2.
    #[inline(always)]
    fn read_number(self, bits: u64) -> f64 {
        self.sign.apply_to_double(f64::from_bits(bits))
    }

    #[inline(always)]
    fn read_single(self, bits: u32) -> f32 {
        let real = f32::from_bits(self.sign.apply(bits));
        if self.flush { single::flush(real) } else { real }
    }
}

/// A narrower result goes in the pair's low word.
fn destination(d: &mut Decoder, wide: bool) -> Decoded<Pair> {
    if wide { d.destination_pair() } else { Ok(Pair::new(d.destination()?, d.temporary())) }
}

/// A NaN keeps its sign and payload on its way to or from a double, and otherwise does not.
#[inline(always)]
fn write(real: f64, from: Precision, to: Precision, rounding: Rounding) -> u64 {
    let bits = real.to_bits() | if real.is_nan() { QUIET } else { 0 };
    let Some(format) = to else { return bits };
    let payload = ((bits & !(1 << 63)) >> (52 - format.fraction_bits)) as u32 & format.nan();
    let nan = payload | if real.is_sign_negative() { format.sign() } else { 0 };
    if real.is_nan() & from.is_none() { nan } else { format.encode(real, rounding) }.into()
}

pub(super) fn f2f(d: &mut Decoder) -> Decoded {
    let (result, source, flush) =
        (d.required(&PRECISIONS)?, d.required(&PRECISIONS)?, d.modifier("FTZ"));
    let (rounding, to) = (Rounding::take(d), destination(d, result.is_none())?);
    let (from, float) = Float::take(d, source, flush && source == SINGLE)?;
    let exact = move |bits| {
        let bits = write(float.read(bits), source, result, rounding);
        if flush && result == SINGLE { Format::F32.flush(bits as u32).into() } else { bits }
    };
    match (result, source, rounding) {
        (None, SINGLE, _) => {
            let quick = move |bits| f64::from(float.read_single(bits));
            d.map_checked(to.cast(), from.low(), quick, f64::is_nan, move |bits| {
                f64::from_bits(exact(bits.into()))
            });
        }
        (SINGLE, None, Rounding::Nearest) if !flush => {
            let quick = move |bits| float.read_number(bits) as f32;
            d.map_checked(to.low().cast(), from, quick, f32::is_nan, move |bits| {
                f32::from_bits(exact(bits) as u32)
            });
        }
        _ => d.map_by_lane(to, from, exact),
    }
    Ok(())
}

pub(super) fn frnd(d: &mut Decoder) -> Decoded {
    let (precision, rounding, flush) =
        (d.choice(&PRECISIONS).unwrap_or(SINGLE), Rounding::take(d), d.modifier("FTZ"));
    let (to, (from, float)) =
        (destination(d, precision.is_none())?, Float::take(d, precision, flush)?);
    let exact =
        move |bits| write(rounding.to_whole(float.read(bits)), precision, precision, rounding);
    match precision {
        SINGLE => d.map(to.low(), from.low(), move |bits| {
            single::result(rounding.to_whole(float.read_single(bits).into()) as f32)
        }),
        None => {
            let quick = move |bits| rounding.to_whole(float.read_number(bits));
            d.map_checked(to.cast(), from, quick, f64::is_nan, move |bits| {
                f64::from_bits(exact(bits))
            });
        }
        _ => d.map_by_lane(to, from, exact),
    }
    Ok(())
}

/// Rounds a float and clamps it to an integer type.
#[derive(Clone, Copy)]
pub(super) struct ToInteger {
    rounding: Rounding,
    least: f64,
    greatest: f64,
    /// Zero with `.NTZ`, and otherwise the type's highest bit.
    nan: u64,
}

impl ToInteger {
    pub fn take(d: &mut Decoder, integer: Integer) -> ToInteger {
        let nan = if d.modifier("NTZ") {
            0
        } else if integer.signed {
            !0 << (integer.bits - 1)
        } else {
            1 << (integer.bits - 1)
        };
        let (least, greatest) = integer.range();
        ToInteger {
            rounding: Rounding::take(d),
            least: least as f64,
            greatest: greatest as f64,
            nan,
        }
    }

    #[inline(always)]
    pub fn word(self, real: f64) -> u32 {
        let whole = self.rounding.to_whole(real);
        let raised = if whole > self.least { whole } else { self.least };
        let clamped = if raised < self.greatest { raised } else { self.greatest };
        if real.is_nan() { self.nan as u32 } else { low_bits(clamped) }
    }

    /// As `word` when rounding toward zero, with no detour through doubles.
    #[inline(always)]
    fn truncated(self, bits: u32, [most_below, most_above]: [u32; 2]) -> u32 {
        let (exponent, negative) = (bits >> 23 & 0xff, (bits as i32) < 0);
        let whole = (bits << 8 | 1 << 31).unbounded_shr(158u32.wrapping_sub(exponent));
        let size = if exponent > 158 { u32::MAX } else { whole };
        let clamped =
            if negative { size.min(most_below).wrapping_neg() } else { size.min(most_above) };
        if f32::from_bits(bits).is_nan() { self.nan as u32 } else { clamped }
    }

    /// As `pair` for an unsigned result, when rounding a single toward zero.
    #[inline(always)]
    fn truncated_long(self, bits: u32) -> u64 {
        let exponent = bits >> 23;
        let whole = (u64::from(bits) << 40 | 1 << 63).unbounded_shr(190u32.wrapping_sub(exponent));
        let size = if (191..256).contains(&exponent) { u64::MAX } else { whole };
        if f32::from_bits(bits).is_nan() { self.nan } else { size }
    }

    fn pair(self, real: f64) -> u64 {
        match self.rounding.to_whole(real) {
            whole if whole.is_nan() => self.nan,
            whole if self.least < 0.0 => whole as i64 as u64,
            whole => whole as u64,
        }
    }
}

pub(super) fn f2i(d: &mut Decoder) -> Decoded {
    let (integer, precision) = (
        d.choice(&Integer::NAMES).unwrap_or(Integer::S32),
        d.choice(&PRECISIONS).unwrap_or(SINGLE),
    );
    let (how, flush, to) =
        (ToInteger::take(d, integer), d.modifier("FTZ"), destination(d, integer.bits == 64)?);
    let (from, float) = Float::take(d, precision, flush)?;
    match precision {
        SINGLE if (integer.bits, integer.signed, how.rounding) == (64, false, Rounding::Zero) => {
            d.map(to, from.low(), move |bits| how.truncated_long(float.sign.apply(bits)))
        }
        _ if integer.bits == 64 => d.map_by_lane(to, from, move |bits| how.pair(float.read(bits))),
        SINGLE if how.rounding == Rounding::Zero => {
            let limits = [-how.least as u32, how.greatest as u32];
            d.map_after(to.low(), from.low(), move |bits| {
                how.truncated(float.sign.apply(bits), limits)
            })
        }
        SINGLE => d.map(to.low(), from.low(), move |bits| how.word(float.read_single(bits).into())),
        None => d.map(to.low(), from, move |bits| how.word(float.read_number(bits))),
        _ => d.map_by_lane(to.low(), from, move |bits| how.word(float.read(bits))),
    }
    Ok(())
}

pub(super) fn i2f(d: &mut Decoder) -> Decoded {
    let (precision, integer) = (
        d.choice(&PRECISIONS).unwrap_or(SINGLE),
        d.choice(&Integer::NAMES).unwrap_or(Integer::S32),
    );
    let (rounding, to) = (Rounding::take(d), destination(d, precision.is_none())?);
    if integer.bits == 64 {
        let from = d.source_pair::<u64>()?;
        if precision == SINGLE {
            // Every 64-bit division starts with one of these.
            d.map(
                to.low(),
                from,
                #[inline(always)]
                move |bits| long_to_float(bits, integer.signed, SINGLE, rounding) as u32,
            );
        } else {
            d.map_by_lane(to, from, move |bits| {
                long_to_float(bits, integer.signed, precision, rounding)
            });
        }
        return Ok(());
    }
    let (from, start): (Word, _) = d.integer_part()?;
    let read = move |bits: u32| {
        let word = integer.extend(bits.wrapping_shr(start));
        if integer.signed { f64::from(word as i32) } else { f64::from(word) }
    };
    match (precision, integer, rounding) {
        (SINGLE, Integer::S32, Rounding::Nearest) => {
            d.map(to.low(), from, |bits| (bits as i32 as f32).to_bits())
        }
        (SINGLE, Integer::U32, Rounding::Nearest) => {
            d.map(to.low(), from, |bits| (bits as f32).to_bits())
        }
        (SINGLE, Integer::S32 | Integer::U32, _) => {
            let sign = u32::from(integer.signed) << 31;
            d.map_memoized(
                to.low(),
                from,
                EachLane(
                    #[inline(always)]
                    move |bits| directed_single(bits, bits & sign, rounding),
                ),
            )
        }
        (Some(format), ..) => {
            d.map(to.low(), from, move |bits| format.encode(read(bits), rounding))
        }
        (None, ..) => d.map(to, from, move |bits| read(bits).to_bits()),
    }
    Ok(())
}

/// Every integer division starts with one of these.
#[inline(always)]
fn directed_single(bits: u32, sign: u32, rounding: Rounding) -> u32 {
    let size = if sign != 0 { bits.wrapping_neg() } else { bits };
    let (high, low) = ((size >> 8) as i32 as f32 * 256.0, (size & 0xff) as i32 as f32);
    let nearest = high + low;
    let lost = low - (nearest - high);
    let (away, toward) = rounding.directions(sign != 0);
    let ulps = u32::from(away & (lost > 0.0)).wrapping_sub((toward & (lost < 0.0)).into());
    nearest.to_bits().wrapping_add(ulps) | sign
}

#[inline(always)]
fn long_to_float(bits: u64, signed: bool, precision: Precision, rounding: Rounding) -> u64 {
    let negative = signed && (bits as i64) < 0;
    let magnitude = if negative { bits.wrapping_neg() } else { bits };
    let lost = magnitude & !(!0 << 11u32.saturating_sub(magnitude.leading_zeros()));
    let (truncated, inexact) = (((magnitude - lost) as f64).to_bits(), u64::from(lost != 0));
    let sign = u64::from(negative) << 63;
    match (precision, rounding.directions(negative)) {
        (Some(format), _) => {
            format.encode(f64::from_bits(sign | truncated | inexact), rounding).into()
        }
        (None, (true, _)) => sign | (truncated + inexact),
        (None, (_, true)) => sign | truncated,
        (None, _) => sign | (magnitude as f64).to_bits(),
    }
}
