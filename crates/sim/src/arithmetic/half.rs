//! Arithmetic on pairs of halves or bfloat16s.

use sass::{Immediate, Operand, Source, Value};

use super::compare::{BoolOp, Relation, two_outputs};
use super::format::{Extreme, Format, Rounding, sticky_sum};
use super::single;
use super::source_modifiers::{Modified, Sign, SourceModifier, selector};
use crate::decode::{Decoded, Decoder, Flag, Word};

const BOTH: u32 = 0x1_0001;

/// Which halves of a word an operand reads, and its signs.
#[derive(Clone, Copy, PartialEq)]
struct Swizzle {
    low_from: u32,
    high_from: u32,
    /// `.H0_NH1` negates only the upper half.
    flip: u32,
    sign: Sign,
}

impl SourceModifier for Swizzle {
    type Value = u32;
    const NONE: Swizzle = Swizzle { low_from: 0, high_from: 16, flip: 0, sign: Sign::NONE };

    #[inline(always)]
    fn apply(self, bits: u32) -> u32 {
        self.sign.apply(
            bits.wrapping_shr(self.low_from) & 0xffff | bits.wrapping_shr(self.high_from) << 16,
        ) ^ self.flip
    }
}

type Halves = Modified<Swizzle>;

fn take_format(d: &mut Decoder) -> Format {
    // `.MMA` only chooses a pipe.
    d.hints(&["MMA"]);
    if d.modifier("BF16_V2") { Format::BF16 } else { Format::F16 }
}

fn halves(d: &mut Decoder, format: Format) -> Decoded<Halves> {
    // An immediate is written as two numbers, the upper one first.
    if let Some(high) = d.optional(|operand| literal(operand, format, 16)) {
        let low = d.operand(|operand| literal(operand, format, 0))?;
        return Ok(d.immediate(high << 16 | low).into());
    }
    let source = d.source_with_modifiers()?;
    let mut word = d.bind(&source.value)?;
    let (low_from, high_from, flip) = if source.selectors == ["F32"] {
        let single = std::mem::replace(&mut word, d.temporary());
        d.map_by_lane(word, single, move |bits| {
            format.encode(Format::F32.decode(bits), Rounding::Zero)
        });
        (0, 0, 0)
    } else {
        let swizzles = [
            ("H1_H0", (0, 16, 0)),
            ("H0_H0", (0, 0, 0)),
            ("H1_H1", (16, 16, 0)),
            ("H0_NH1", (16, 0, 1 << 15)),
        ];
        selector(source, &swizzles)?.unwrap_or(swizzles[0].1)
    };
    Ok(Modified {
        word,
        modifier: Swizzle { low_from, high_from, flip, sign: Sign::of(source, BOTH << 15)? },
    })
}

fn literal(operand: &Operand, format: Format, start: u32) -> Option<u32> {
    let Operand::Value(Source { value: Value::Immediate(immediate), .. }) = operand else {
        return None;
    };
    match *immediate {
        Immediate::Real(real) => Some(format.encode(real, Rounding::Nearest)),
        Immediate::Nan { field, .. } => {
            Some(field.map_or(format.nan(), |field| field >> start & 0xffff))
        }
        Immediate::Integer(_) => None,
    }
}

#[inline(always)]
fn each_half(function: impl Fn(u32) -> u32) -> u32 {
    function(0) | function(16) << 16
}

pub(super) fn hadd2(d: &mut Decoder) -> Decoded {
    let (format, to) = (take_format(d), d.destination()?);
    let inputs = (halves(d, format)?, d.immediate(format.one() * BOTH).into(), halves(d, format)?);
    fuse(d, format, to, inputs);
    Ok(())
}

pub(super) fn hmul2(d: &mut Decoder) -> Decoded {
    let (format, to) = (take_format(d), d.destination()?);
    let inputs = (halves(d, format)?, halves(d, format)?, d.immediate(format.sign() * BOTH).into());
    fuse(d, format, to, inputs);
    Ok(())
}

pub(super) fn hfma2(d: &mut Decoder) -> Decoded {
    let (format, to) = (take_format(d), d.destination()?);
    let inputs = (halves(d, format)?, halves(d, format)?, halves(d, format)?);
    fuse(d, format, to, inputs);
    Ok(())
}

#[inline(always)]
fn fused(format: Format, [a, b, c]: [u32; 3], at: u32) -> f64 {
    sticky_sum(
        format.decode(a >> at) * format.decode(b >> at),
        format.decode(c >> at),
        Rounding::Nearest,
    )
}

#[inline(always)]
fn fused_pair(format: Format, flush: bool, inputs: [u32; 3]) -> u32 {
    let (low, high) = (fused(format, inputs, 0), fused(format, inputs, 16));
    let (low, high) = if flush {
        (format.flush_exact(low, Rounding::Nearest), format.flush_exact(high, Rounding::Nearest))
    } else {
        (low, high)
    };
    format.encode(low, Rounding::Nearest) | format.encode(high, Rounding::Nearest) << 16
}

fn fuse(d: &mut Decoder, format: Format, to: Word, (a, b, c): (Halves, Halves, Halves)) {
    let flush = d.modifier("FTZ");
    let [a, b, c] = [a, b, c].map(|input| if flush { flushed(d, format, input) } else { input });
    // With `.F32` the result is one single, from the lower halves: this is how a half is widened.
    if d.modifier("F32") {
        d.map(to, (a, b, c), move |(a, b, c)| single::result(fused(format, [a, b, c], 0) as f32));
        return single::saturate(d, to);
    }
    // The compiler loads constants with `HFMA2 R0, -RZ, RZ, 1.875, 0`.
    if let [Some(a), Some(b), Some(c)] =
        [a, b, c].map(|input| Some(input.modifier.apply(d.known(input.word)?)))
    {
        let constant = d.immediate(fused_pair(format, flush, [a, b, c]));
        d.copy(to, constant);
    } else {
        d.map(to, (a, b, c), move |(a, b, c)| fused_pair(format, flush, [a, b, c]));
    }
    let (saturate, rectify) = (d.modifier("SAT"), d.modifier("RELU"));
    let finishes =
        [(saturate, Format::saturate as fn(Format, u32) -> u32), (rectify, Format::rectify)];
    for (_, finish) in finishes.into_iter().filter(|&(wanted, _)| wanted) {
        d.map_by_lane(to, to, move |bits| each_half(|at| finish(format, bits >> at & 0xffff)));
    }
}

fn flushed(d: &mut Decoder, format: Format, input: Halves) -> Halves {
    let to = d.temporary();
    d.map(to, input, move |bits| each_half(|at| format.flush(bits >> at & 0xffff)));
    to.into()
}

pub(super) fn hmnmx2(d: &mut Decoder) -> Decoded {
    let (format, how, to) = (take_format(d), Extreme::take(d), d.destination()?);
    let inputs = (halves(d, format)?, halves(d, format)?, d.predicate()?);
    extreme(d, format, how, to, inputs);
    Ok(())
}

pub(super) fn vhmnmx(d: &mut Decoder) -> Decoded {
    let (format, how, to, first) =
        (take_format(d), Extreme::take(d), d.destination()?, d.temporary());
    let (a, b, c, least) =
        (halves(d, format)?, halves(d, format)?, halves(d, format)?, d.predicate()?);
    extreme(d, format, how, first, (a, b, least));
    extreme(d, format, how, to, (first.into(), c, least));
    Ok(())
}

fn extreme(
    d: &mut Decoder,
    format: Format,
    how: Extreme,
    to: Word,
    mut inputs: (Halves, Halves, Flag),
) {
    if how.xor_sign {
        (inputs.0.modifier.sign, inputs.1.modifier.sign) = (Sign::NONE, Sign::NONE);
    }
    d.map(to, inputs, move |(a, b, least)| {
        how.choose(format, a & 0xffff, b & 0xffff, least)
            | how.choose(format, a >> 16, b >> 16, least) << 16
    });
}

/// Gives 1.0 with `.BF`, and otherwise all ones, in each half.
pub(super) fn hset2(d: &mut Decoder) -> Decoded {
    let (format, to) = (take_format(d), d.destination::<u32>()?);
    let truth = if d.modifier("BF") { format.one() } else { 0xffff };
    let holds = [d.temporary_flag(), d.temporary_flag()];
    compare(d, format, holds)?;
    d.map(to, (holds[0], holds[1]), move |(low, high)| {
        (u32::from(low) | u32::from(high) << 16) * truth
    });
    Ok(())
}

pub(super) fn hsetp2(d: &mut Decoder) -> Decoded {
    let (format, outputs) = (take_format(d), two_outputs(d)?);
    compare(d, format, outputs)
}

/// One predicate for each half; or with `.H_AND`, whether both hold, and its negation.
fn compare(d: &mut Decoder, format: Format, outputs: [Flag; 2]) -> Decoded {
    let (relation, bool_op, flush) = (Relation::take(d)?, BoolOp::take(d)?, d.modifier("FTZ"));
    let ([a, b], with) = ([halves(d, format)?, halves(d, format)?], d.predicate()?);
    let [a, b] = [a, b].map(|input| if flush { flushed(d, format, input) } else { input });
    let outcome = [d.temporary_flag(), d.temporary_flag()];
    for (to, at) in outcome.into_iter().zip([0, 16]) {
        d.test(to, (a, b), move |(a, b)| {
            relation.holds(format.decode(a.wrapping_shr(at)), format.decode(b.wrapping_shr(at)))
        });
    }
    if d.modifier("H_AND") {
        d.map_masks(outcome, outcome, |[low, high]| [low & high, !(low & high)]);
    }
    bool_op.both(d, outputs, outcome, with);
    Ok(())
}
