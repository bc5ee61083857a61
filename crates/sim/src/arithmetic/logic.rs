//! Any function of three bits, by its truth table.

use sass::Operand;

use super::source_modifiers::selector;
use crate::decode::{Decoded, Decoder, Flag, Word, refuse};

/// Bit `4a + 2b + c` of `table` is the result for `a`, `b` and `c`.
#[inline(always)]
fn look_up(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let entry = |at: u32| u32::from(table >> at & 1).wrapping_neg();
    choose(
        [entry(0), entry(1), entry(2), entry(3), entry(4), entry(5), entry(6), entry(7)],
        a,
        b,
        c,
    )
}

/// As `look_up`, with each bit of the table spread over a word.
#[inline(always)]
fn choose(entries: [u32; 8], a: u32, b: u32, c: u32) -> u32 {
    let pick = |by: u32, set: u32, clear: u32| by & set | !by & clear;
    let by_c = |at: usize| pick(c, entries[at + 1], entries[at]);
    pick(a, pick(b, by_c(6), by_c(4)), pick(b, by_c(2), by_c(0)))
}

pub(super) const AND: u8 = 0xc0;

pub(super) fn lop3(d: &mut Decoder) -> Decoded {
    d.required(&[("LUT", ())])?;
    let both = d.modifier("PAND");
    let (nonzero, to) = (d.optional_predicate_destination(), d.destination()?);
    let (inputs, table) = ((d.source()?, d.source()?, d.source()?), d.integer()? as u8);
    let other = d.optional_predicate().unwrap_or(Flag::FALSE);
    let Some(nonzero) = nonzero else {
        apply(d, to, inputs, table);
        return Ok(());
    };
    let alone = other == Flag::FALSE && !both;
    let outcome = if alone { nonzero } else { d.temporary_flag() };
    if table == AND && d.is_discarded(to) {
        any_common_bit(d, outcome, inputs.0, inputs.1);
    } else {
        apply(d, to, inputs, table);
        any_common_bit(d, outcome, to, to);
    }
    if !alone {
        d.map_masks([nonzero], [outcome, other], move |[outcome, other]| {
            [if both { outcome & other } else { outcome | other }]
        });
    }
    Ok(())
}

pub(super) fn apply(d: &mut Decoder, to: Word, inputs: (Word, Word, Word), table: u8) {
    let (a, b, _) = inputs;
    macro_rules! specialised {
        ($($common:literal)*) => {
            match table {
                AND => d.map_common(to, (a, b), |(a, b)| a & b),
                0xfc => d.map_common(to, (a, b), |(a, b)| a | b),
                0x3c => d.map_common(to, (a, b), |(a, b)| a ^ b),
                $($common => d.map(to, inputs, |(a, b, c)| look_up($common, a, b, c)),)*
                _ => d.map(to, inputs, move |(a, b, c)| look_up(table, a, b, c)),
            }
        };
    }
    // The tables that compiled code uses most.
    specialised!(0x33 0x0c 0x30 0x96 0xf8 0x78 0xfe 0xb8 0xe2 0x80)
}

pub(super) fn any_common_bit(d: &mut Decoder, to: Flag, a: Word, b: Word) {
    d.test_common(to, (a, b), |(a, b)| a & b != 0);
}

pub(super) fn plop3(d: &mut Decoder) -> Decoded {
    d.required(&[("LUT", ())])?;
    let outputs = [d.predicate_destination()?, d.predicate_destination()?];
    let inputs = [predicate_or_sign(d)?, predicate_or_sign(d)?, predicate_or_sign(d)?];
    let (first, second) = (d.integer()? as u8, d.integer()? as u8);
    let entries = |table: u8| std::array::from_fn(|at| -((table >> at & 1) as i8));
    let (first, second) = (entries(first), entries(second));
    if outputs[1] == Flag::DISCARD {
        d.map_masks([outputs[0]], inputs, move |[a, b, c]| {
            [choose(first.map(|entry| entry as u32), a, b, c)]
        });
    } else {
        d.map_masks(outputs, inputs, move |[a, b, c]| {
            [first, second].map(|table| choose(table.map(|entry| entry as u32), a, b, c))
        });
    }
    Ok(())
}

/// Takes a predicate, or `R0.SIGN`.
fn predicate_or_sign(d: &mut Decoder) -> Decoded<Flag> {
    if !matches!(d.unread(), [Operand::Value(_), ..]) {
        return d.predicate();
    }
    let source = d.source_with_modifiers()?;
    if selector(source, &[("SIGN", ())])?.is_none()
        || source.negated
        || source.inverted
        || source.absolute
    {
        return refuse("a register as a predicate");
    }
    let (negative, bits, sign) = (d.temporary_flag(), d.bind(&source.value)?, d.immediate(1 << 31));
    any_common_bit(d, negative, bits, sign);
    Ok(negative)
}
