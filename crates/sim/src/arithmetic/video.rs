//! Integer extremes and differences, on words or on the halves or bytes packed in them.

use super::add::{Carries, sum};
use super::source_modifiers::{Complement, SourceModifier, Term, Unmodified};
use crate::decode::{Decoded, Decoder, Flag, Word, refuse};

/// An integer type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub const S32: Integer = Integer::signed(32);
    pub const U32: Integer = Integer::unsigned(32);
    /// Narrowest first.
    pub const NAMES: [(&str, Integer); 8] = [
        ("S8", Integer::signed(8)),
        ("U8", Integer::unsigned(8)),
        ("S16", Integer::signed(16)),
        ("U16", Integer::unsigned(16)),
        ("S32", Integer::S32),
        ("U32", Integer::U32),
        ("S64", Integer::signed(64)),
        ("U64", Integer::unsigned(64)),
    ];

    pub const fn signed(bits: u32) -> Integer {
        Integer { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Integer {
        Integer { bits, signed: false }
    }

    /// Extends the low bits of a word to all of it.
    #[inline(always)]
    pub fn extend(self, word: u32) -> u32 {
        let spare = 32u32.wrapping_sub(self.bits);
        let on_top = word.wrapping_shl(spare);
        if self.signed {
            (on_top as i32).wrapping_shr(spare) as u32
        } else {
            on_top.wrapping_shr(spare)
        }
    }

    #[inline(always)]
    pub fn read(self, word: u32) -> i64 {
        if self.signed { (self.extend(word) as i32).into() } else { self.extend(word).into() }
    }

    pub fn range(self) -> (i128, i128) {
        let least = if self.signed { -1 << (self.bits - 1) } else { 0 };
        (least, least + (1 << self.bits) - 1)
    }

    pub fn clamp(self, value: i64) -> i64 {
        let (least, greatest) = self.range();
        i128::from(value).clamp(least, greatest) as i64
    }

    /// Applies `function` to each of the elements packed in `words`.
    fn each<const N: usize>(
        self,
        words: [u32; N],
        mut function: impl FnMut([i64; N]) -> i64,
    ) -> u32 {
        let element = |at| {
            Integer::unsigned(self.bits)
                .extend(function(words.map(|word| self.read(word >> at))) as u32)
                << at
        };
        (0..32).step_by(self.bits as usize).map(element).sum()
    }
}

fn element_type(d: &mut Decoder) -> Integer {
    let packed = [
        ("16x2", Integer::signed(16)),
        ("S16x2", Integer::signed(16)),
        ("U16x2", Integer::unsigned(16)),
        ("S8x4", Integer::signed(8)),
        ("U8x4", Integer::unsigned(8)),
    ];
    d.choice(&packed).or_else(|| d.choice(&Integer::NAMES[4..])).unwrap_or(Integer::S32)
}

pub(super) fn viadd(d: &mut Decoder) -> Decoded {
    let (element, saturate) = (element_type(d), d.modifier("ISAT"));
    let (to, a, b) = (d.destination()?, d.term()?, d.term()?);
    add(d, element, saturate, to, a, b)
}

fn add(d: &mut Decoder, element: Integer, saturate: bool, to: Word, a: Term, b: Term) -> Decoded {
    if element.bits == 32 && !saturate {
        let zero = d.immediate(0).into();
        sum(d, to, [a, b, zero], Carries::NONE);
        return Ok(());
    }
    let sign = |modifier: Complement| match modifier {
        Complement::NONE => Ok(1),
        Complement { carry: 1, .. } => Ok(-1),
        _ => refuse("~ on packed integers"),
    };
    let (x, y) = (sign(a.modifier)?, sign(b.modifier)?);
    let limit = if saturate { element } else { Integer::signed(64) };
    d.map_by_lane(to, (a.word, b.word), move |(a, b)| {
        element.each([a, b], |[a, b]| limit.clamp(x * a + y * b))
    });
    Ok(())
}

/// The last predicate asks for the least. Any written ones say whether `a` won, for each element.
pub(super) fn vimnmx(d: &mut Decoder) -> Decoded {
    let (element, rectify) = (element_type(d), d.modifier("RELU"));
    if element.bits == 64 {
        return extreme_of_pairs(d, element.signed);
    }
    let (to, [low_won, high_won]) = (d.destination()?, Carries::take_outputs(d).out);
    let (a, b, least) = (d.source()?, d.source()?, d.predicate()?);
    if [low_won, high_won] == [Flag::DISCARD; 2] {
        extreme(d, element, rectify, to, (a, b, least));
        return Ok(());
    }
    d.map_by_lane((to, low_won, high_won), (a, b, least), move |(a, b, least)| {
        let chosen = packed_extreme(element, false, a, b, least);
        let won = |at: u32| element.extend((chosen ^ a) >> at) == 0;
        (packed_extreme(element, rectify, a, b, least), won(0), won(element.bits % 32))
    });
    Ok(())
}

pub(super) fn vimnmx3(d: &mut Decoder) -> Decoded {
    let (element, rectify, first) = (element_type(d), d.modifier("RELU"), d.temporary());
    let (to, a, b, c, least) =
        (d.destination()?, d.source()?, d.source()?, d.source()?, d.predicate()?);
    extreme(d, element, false, first, (a, b, least));
    extreme(d, element, rectify, to, (first, c, least));
    Ok(())
}

pub(super) fn viaddmnmx(d: &mut Decoder) -> Decoded {
    let (element, rectify, total) = (element_type(d), d.modifier("RELU"), d.temporary());
    let (to, a, b, c, least) = (d.destination()?, d.term()?, d.term()?, d.term()?, d.predicate()?);
    let Some(c) = c.plain() else { return refuse("a source modifier on the third source") };
    add(d, element, false, total, a, b)?;
    extreme(d, element, rectify, to, (total, c, least));
    Ok(())
}

fn extreme(
    d: &mut Decoder,
    element: Integer,
    rectify: bool,
    to: Word,
    (a, b, least): (Word, Word, Flag),
) {
    match (element, least, rectify) {
        (Integer::U32, Flag::TRUE, false) => d.map(to, (a, b), |(a, b)| a.min(b)),
        (Integer::U32, Flag::FALSE, false) => d.map(to, (a, b), |(a, b)| a.max(b)),
        (Integer::S32, Flag::TRUE, false) => {
            d.map(to, (a, b), |(a, b)| (a as i32).min(b as i32) as u32)
        }
        (Integer::S32, Flag::FALSE, false) => {
            d.map(to, (a, b), |(a, b)| (a as i32).max(b as i32) as u32)
        }
        _ => d.map_by_lane(to, (a, b, least), move |(a, b, least)| {
            packed_extreme(element, rectify, a, b, least)
        }),
    }
}

fn packed_extreme(element: Integer, rectify: bool, a: u32, b: u32, least: bool) -> u32 {
    let floor = if rectify { 0 } else { i64::MIN };
    element.each([a, b], |[a, b]| if least { a.min(b) } else { a.max(b) }.max(floor))
}

fn extreme_of_pairs(d: &mut Decoder, signed: bool) -> Decoded {
    let (unused, to) = (Carries::take_outputs(d), d.destination_pair::<u64>()?);
    let inputs = (d.source_pair::<u64>()?, d.source_pair::<u64>()?, d.predicate()?);
    if unused != Carries::NONE || d.optional_predicate().is_some_and(|last| last != Flag::FALSE) {
        return refuse("a 64-bit form that uses its other predicates");
    }
    let bias = u64::from(signed) << 63;
    d.map(to, inputs, move |(a, b, least)| if (a ^ bias < b ^ bias) == least { a } else { b });
    Ok(())
}

pub(super) fn vabsdiff(d: &mut Decoder) -> Decoded {
    let bias = if d.modifier("U32") { 0 } else { 1 << 31 };
    let (to, inputs) =
        (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?, d.source::<u32>()?));
    d.map(to, inputs, move |(a, b, c)| (a ^ bias).abs_diff(b ^ bias).wrapping_add(c));
    Ok(())
}

pub(super) fn vabsdiff4(d: &mut Decoder) -> Decoded {
    let (element, accumulate) =
        (d.choice(&Integer::NAMES[..2]).unwrap_or(Integer::signed(8)), d.modifier("ACC"));
    let (to, inputs) =
        (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?, d.source::<u32>()?));
    d.map_by_lane(to, inputs, move |(a, b, c)| {
        let differences = element.each([a, b], |[a, b]| (a - b).abs());
        if accumulate {
            differences.to_le_bytes().iter().fold(c, |sum, &byte| sum.wrapping_add(byte.into()))
        } else {
            differences
        }
    });
    Ok(())
}
