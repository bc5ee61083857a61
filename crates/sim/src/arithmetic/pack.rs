//! Conversions to and from narrow numbers that share a word.

use super::convert::ToInteger;
use super::format::{Format, Rounding};
use super::video::Integer;
use crate::decode::{Decoded, Decoder, Word, refuse};

fn narrow_integer(d: &mut Decoder) -> Decoded<Integer> {
    let tiny = [
        ("S4", Integer::signed(4)),
        ("U4", Integer::unsigned(4)),
        ("S2", Integer::signed(2)),
        ("U2", Integer::unsigned(2)),
    ];
    d.choice(&tiny).map_or_else(|| d.required(&Integer::NAMES[..4]), Ok)
}

/// `a` above `b`, each `width` bits wide, with the low bits of `rest` above both.
#[inline(always)]
fn pack(width: u32, rest: u32, a: u32, b: u32) -> u32 {
    let field = Integer::unsigned(width);
    rest.unbounded_shl(2 * width) | field.extend(a).wrapping_shl(width) | field.extend(b)
}

fn clamped_word(d: &mut Decoder) -> Decoded<(Integer, impl Fn(i32) -> u32 + Copy + use<>)> {
    let integer = narrow_integer(d)?;
    d.required(&[("S32", ())])?;
    d.required(&[("SAT", ())])?;
    let (least, greatest) = integer.range();
    let (least, greatest) = (least as i32, greatest as i32);
    Ok((integer, move |value: i32| value.max(least).min(greatest) as u32))
}

pub(super) fn i2i(d: &mut Decoder) -> Decoded {
    let ((_, clamp), to, from) = (clamped_word(d)?, d.destination::<u32>()?, d.source::<i32>()?);
    d.map(to, from, clamp);
    Ok(())
}

pub(super) fn i2ip(d: &mut Decoder) -> Decoded {
    let ((integer, clamp), to) = (clamped_word(d)?, d.destination::<u32>()?);
    let inputs = (d.source::<i32>()?, d.source::<i32>()?, d.source::<u32>()?);
    d.map_by_lane(to, inputs, move |(a, b, rest)| pack(integer.bits, rest, clamp(a), clamp(b)));
    Ok(())
}

pub(super) fn f2ip(d: &mut Decoder) -> Decoded {
    let integer = narrow_integer(d)?;
    d.required(&[("F32", ())])?;
    let (how, to) = (ToInteger::take(d, integer), d.destination::<u32>()?);
    let inputs = (d.real()?, d.real()?, d.source::<u32>()?);
    d.map(to, inputs, move |(a, b, rest)| {
        pack(integer.bits, rest, how.word(a.into()), how.word(b.into()))
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct Narrowing {
    format: Format,
    rounding: Rounding,
    rectify: bool,
    /// `.SATFINITE`: the greatest finite number takes the place of infinity.
    finite: bool,
}

impl Narrowing {
    #[inline(always)]
    fn apply(self, real: f64) -> u32 {
        let (format, bits) = (self.format, self.format.encode(real, self.rounding));
        let bits = bits
            - u32::from(self.finite & !real.is_nan() & (bits & format.nan() == format.infinity()));
        if self.rectify { format.rectify(bits) } else { bits }
    }
}

pub(super) fn f2fp(d: &mut Decoder) -> Decoded {
    let formats = [
        ("F32", Format::F32),
        ("TF32", Format::TF32),
        ("F16", Format::F16),
        ("BF16", Format::BF16),
        ("E4M3", Format::E4M3),
        ("E5M2", Format::E5M2),
    ];
    let (format, source) =
        (d.choice(&formats).unwrap_or(Format::F16), d.choice(&formats).unwrap_or(Format::F32));
    let how = Narrowing {
        format,
        rounding: Rounding::take(d),
        rectify: d.modifier("RELU"),
        finite: d.modifier("SATFINITE"),
    };
    let (to, width) = (d.destination::<u32>()?, format.width());
    let rest = |d: &mut Decoder, merges| -> Decoded<Word> {
        if merges { d.source() } else { Ok(d.immediate(0)) }
    };

    if let Some(merges) = d.choice(&[("PACK_AB", false), ("PACK_AB_MERGE_C", true)]) {
        let inputs = (d.real()?, d.real()?, rest(d, merges)?);
        d.map(to, inputs, move |(a, b, rest)| {
            pack(width, rest, how.apply(a.into()), how.apply(b.into()))
        });
    } else if let Some(merges) = d.choice(&[("UNPACK_B", false), ("UNPACK_B_MERGE_C", true)]) {
        let ((pair, start), rest) = (d.integer_part()?, rest(d, merges)?);
        d.map_by_lane(to, (pair, rest), move |(pair, rest)| {
            let [a, b] = [source.width(), 0]
                .map(|at| how.apply(source.decode(pair.unbounded_shr(start + at))));
            pack(width, rest, a, b)
        });
    } else {
        let merges = d.required(&[("PACK_B", false), ("MERGE_C", true)])?;
        let (from, rest) = (d.real()?, rest(d, merges)?);
        if d.known(rest) != Some(0) {
            return refuse("merging one number into a register");
        }
        let start = if format == Format::TF32 { 32 - width } else { 0 };
        d.map_by_lane(to, from, move |real| how.apply(real.into()) << start);
    }
    Ok(())
}
