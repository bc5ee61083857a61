//! Integer addition, with its carries.

use super::shift;
use super::source_modifiers::{Complement, Modified, SourceModifier, Term, Unmodified};
use crate::decode::{Decoded, Decoder, Flag, Pair, Word, refuse};

/// An addition's carry predicates. Three terms can carry twice.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Carries {
    pub out: [Flag; 2],
    pub into: [Flag; 2],
}

impl Carries {
    pub const NONE: Carries = Carries { out: [Flag::DISCARD; 2], into: [Flag::FALSE; 2] };

    /// Takes those that follow the destination.
    pub fn take_outputs(d: &mut Decoder) -> Carries {
        let out = [(); 2].map(|()| d.optional_predicate_destination().unwrap_or(Flag::DISCARD));
        Carries { out, ..Carries::NONE }
    }

    /// Takes those that follow the sources of an `.X` form.
    pub fn take_inputs(mut self, d: &mut Decoder) -> Decoded<Carries> {
        if d.modifier("X") {
            self.into = [d.predicate()?, d.optional_predicate().unwrap_or(Flag::FALSE)];
        }
        Ok(self)
    }
}

pub(super) fn iadd(d: &mut Decoder) -> Decoded {
    add::<2>(d)
}

pub(super) fn iadd3(d: &mut Decoder) -> Decoded {
    add::<3>(d)
}

fn add<const TERMS: usize>(d: &mut Decoder) -> Decoded {
    if d.modifier("64") {
        return add_pairs(d, TERMS);
    }
    let (to, carries) = (d.destination()?, Carries::take_outputs(d));
    let terms = [d.term()?, d.term()?, if TERMS == 3 { d.term()? } else { d.immediate(0).into() }];
    let carries = carries.take_inputs(d)?;
    sum(d, to, terms, carries);
    Ok(())
}

pub(super) fn sum(d: &mut Decoder, to: Word, mut terms: [Term; 3], carries: Carries) {
    terms.sort_by_key(|&term| d.known_plain(term) == Some(0));
    let [a, b, c] = terms;
    let two_terms = d.known_plain(c) == Some(0);
    match (carries.out, carries.into) {
        _ if carries == Carries::NONE => match a.plain() {
            Some(a) if d.known_plain(b) == Some(0) => d.copy(to, a),
            _ if two_terms => d.map_modified(to, (a, b), |(a, b)| a.wrapping_add(b)),
            _ => d.map_modified(to, (a, b, c), |(a, b, c)| a.wrapping_add(b).wrapping_add(c)),
        },
        ([Flag::DISCARD, Flag::DISCARD], [carry, Flag::FALSE]) if two_terms => {
            d.map_modified(to, (a, b, carry), |(a, b, carry)| {
                a.wrapping_add(b).wrapping_add(carry.into())
            });
        }
        ([carry, Flag::DISCARD], [Flag::FALSE, Flag::FALSE])
            if two_terms && let Some(plain) = (a, b).plain() =>
        {
            d.map_common((to, carry), plain, |(a, b)| carrying_sum(a, b));
        }
        // The words of a longer sum or difference.
        ([once, Flag::DISCARD], [carry, Flag::FALSE]) if two_terms => {
            let ([x, y], negations) =
                ([a.modifier.flip, b.modifier.flip], a.modifier.carry + b.modifier.carry);
            d.map((to, once), (a.word, b.word, carry), move |(a, b, carry)| {
                let (sum, first) = carrying_sum(a ^ x, b ^ y);
                let (sum, second) = carrying_sum(sum, negations + u32::from(carry));
                (sum, first | second)
            });
        }
        ([once, twice], [p, q]) => {
            let [x, y, z] = terms.map(|term| term.modifier.flip);
            let negations: u32 = terms.iter().map(|term| term.modifier.carry).sum();
            d.map((to, once, twice), (a.word, b.word, c.word, p, q), move |(a, b, c, p, q)| {
                let (sum, first) = carrying_sum(a ^ x, b ^ y);
                let (sum, second) = carrying_sum(sum, c ^ z);
                let (sum, third) = carrying_sum(sum, negations + u32::from(p) + u32::from(q));
                (sum, first | second | third, first & second | third & (first | second))
            });
        }
    }
}

/// `overflowing_add`, in a form that vectorises.
#[inline(always)]
pub(super) fn carrying_sum(a: u32, b: u32) -> (u32, bool) {
    (a.wrapping_add(b), a.wrapping_add(b) < a)
}

/// As two additions of words, with the carries between them in temporaries.
fn add_pairs(d: &mut Decoder, count: usize) -> Decoded {
    let (to, carries): (Pair, _) = (d.destination_pair()?, Carries::take_outputs(d));
    let mut terms = [(d.immediate_pair(0), Complement::NONE); 3];
    for term in &mut terms[..count] {
        *term = d.term_pair()?;
    }
    let carries = carries.take_inputs(d)?;
    let lows = terms.map(|(pair, modifier)| Modified { word: pair.low(), modifier });
    let highs = terms.map(|(pair, modifier)| Modified {
        word: pair.high(),
        modifier: Complement { carry: 0, ..modifier },
    });
    let (first, second) = (d.temporary_flag(), (count == 3).then(|| d.temporary_flag()));
    sum(d, to.low(), lows, Carries { out: [first, second.unwrap_or(Flag::DISCARD)], ..carries });
    sum(d, to.high(), highs, Carries { into: [first, second.unwrap_or(Flag::FALSE)], ..carries });
    Ok(())
}

/// Adds `b` to a word of a shifted pair. A modifier on `a` applies after the shift.
pub(super) fn lea(d: &mut Decoder) -> Decoded {
    let (high_word, extend_sign) = (d.modifier("HI"), d.modifier("SX32"));
    let (to, carries) = (d.destination()?, Carries::take_outputs(d));
    let (a, b) = (d.term()?, d.term()?);
    let above = if high_word && !extend_sign { d.source()? } else { a.word };
    let Ok(by @ 0..32) = u32::try_from(d.integer()?) else { return refuse("a shift past 31") };
    let carries = carries.take_inputs(d)?;
    match ((a, b).plain(), carries.out, carries.into) {
        (Some(plain), ..) if !high_word && carries == Carries::NONE => {
            d.map_common(to, plain, move |(a, b)| a.wrapping_shl(by).wrapping_add(b));
        }
        (Some(plain), [carry, Flag::DISCARD], [Flag::FALSE, _]) if !high_word => {
            d.map_common((to, carry), plain, move |(a, b)| carrying_sum(a.wrapping_shl(by), b));
        }
        (Some((a, b)), [Flag::DISCARD, _], [carry, Flag::FALSE])
            if high_word && !extend_sign && by > 0 =>
        {
            d.map(to, (a, b, above, carry), move |(a, b, above, carry)| {
                shift::funnel(a, above, 32 - by).wrapping_add(b).wrapping_add(carry.into())
            });
        }
        _ => {
            let (shifted, start) =
                (d.temporary(), if high_word { 32 - by as i32 } else { -(by as i32) });
            if extend_sign && high_word {
                shift::extract_word(d, shifted, Pair::new(above, above), 32 + start, true);
            } else {
                shift::extract_word(d, shifted, Pair::new(a.word, above), start, false);
            }
            let terms =
                [Modified { word: shifted, modifier: a.modifier }, b, d.immediate(0).into()];
            sum(d, to, terms, carries);
        }
    }
    Ok(())
}

pub(super) fn iabs(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.source::<i32>()?);
    d.map(to, from, i32::unsigned_abs);
    Ok(())
}
