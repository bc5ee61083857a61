//! Comparisons.

use lanes::Mask;

use super::shapes::PredicateOutput;
use super::source_modifiers::{Real, Unmodified};
use super::video::Integer;
use super::{moves, single};
use crate::decode::{Decoded, Decoder, Flag, Input, Word};

/// The orders for which a comparison holds, one bit each.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Relation(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Relation {
    pub fn take(d: &mut Decoder) -> Decoded<Relation> {
        let names = [
            "F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU",
            "NEU", "GEU", "T",
        ];
        d.required(&std::array::from_fn::<_, 16, _>(|bits| (names[bits], Relation(bits as u8))))
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let has = |order: u8| self.0 & order != 0;
        less & has(LESS)
            | equal & has(EQUAL)
            | greater & has(GREATER)
            | !(less | equal | greater) & has(UNORDERED)
    }

    /// Swaps the operands and negates the result as needed to use one of three micro-ops.
    fn test<I: Input<Value: PartialOrd>>(self, d: &mut Decoder, to: PredicateOutput, a: I, b: I) {
        let (to, orders) =
            if self.0 & UNORDERED == 0 { (to, self.0) } else { (to.of_opposite(), !self.0 & 7) };
        let inputs = if orders & GREATER == 0 { (a, b) } else { (b, a) };
        match orders {
            LESS | GREATER => d.test_common(to, inputs, |(a, b)| a < b),
            EQUAL => d.test_common(to, inputs, |(a, b)| a == b),
            _ if [LESS, GREATER].contains(&(orders ^ EQUAL)) => {
                d.test_common(to, inputs, |(a, b)| a <= b)
            }
            _ => d.test(to, (a, b), move |(a, b)| Relation(orders).holds(a, b)),
        }
    }

    /// Integers are never unordered, so `NE` may be the negation of `EQ`.
    fn for_integers(self) -> Relation {
        if self.0 == LESS | GREATER { Relation(self.0 | UNORDERED) } else { self }
    }
}

/// How a comparison's result is joined with its last predicate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BoolOp {
    And,
    Or,
    Xor,
}

impl BoolOp {
    pub fn take(d: &mut Decoder) -> Decoded<BoolOp> {
        d.required(&[("AND", BoolOp::And), ("OR", BoolOp::Or), ("XOR", BoolOp::Xor)])
    }

    #[inline(always)]
    pub fn apply(self, a: Mask, b: Mask) -> Mask {
        match self {
            BoolOp::And => a & b,
            BoolOp::Or => a | b,
            BoolOp::Xor => a ^ b,
        }
    }

    /// As `around`, for a comparison that is one test and can do the usual boolean operations
    /// itself.
    fn around_test(
        self,
        d: &mut Decoder,
        outputs: [Flag; 2],
        with: Flag,
        compare: impl FnOnce(&mut Decoder, PredicateOutput),
    ) {
        match (self, outputs) {
            (BoolOp::And, [to, Flag::DISCARD]) => compare(d, PredicateOutput::and(to, with)),
            (BoolOp::Or, [to, Flag::DISCARD]) => compare(d, PredicateOutput::or(to, with)),
            _ => self.around(d, outputs, with, |d, to| compare(d, to.into())),
        }
    }

    /// Has `compare` write a predicate, then combines it into the first output and its negation
    /// into the second.
    pub fn around(
        self,
        d: &mut Decoder,
        outputs: [Flag; 2],
        with: Flag,
        compare: impl FnOnce(&mut Decoder, Flag),
    ) {
        if (self, with, outputs[1]) == (BoolOp::And, Flag::TRUE, Flag::DISCARD) {
            return compare(d, outputs[0]);
        }
        let outcome = d.temporary_flag();
        compare(d, outcome);
        self.both(d, outputs, [outcome, outcome.negated()], with);
    }

    pub fn both(self, d: &mut Decoder, outputs: [Flag; 2], [first, second]: [Flag; 2], with: Flag) {
        d.map_masks(outputs, [first, second, with], move |[first, second, with]| {
            [self.apply(first, with), self.apply(second, with)]
        });
    }
}

pub(super) fn two_outputs(d: &mut Decoder) -> Decoded<[Flag; 2]> {
    Ok([d.predicate_destination()?, d.predicate_destination()?])
}

pub(super) fn isetp(d: &mut Decoder) -> Decoded {
    let (relation, bool_op) = (Relation::take(d)?.for_integers(), BoolOp::take(d)?);
    let (Integer { bits, signed }, outputs) =
        (d.choice(&Integer::NAMES[4..]).unwrap_or(Integer::S32), two_outputs(d)?);
    if bits == 64 {
        let (a, b, with) = (d.source_pair::<u64>()?, d.source_pair::<u64>()?, d.predicate()?);
        let lower = d.temporary_flag();
        relation.test(d, lower.into(), a.low(), b.low());
        bool_op.around(d, outputs, with, |d, to| {
            upper_words(d, relation, signed, to, (a.high(), b.high(), lower))
        });
        return Ok(());
    }
    let (a, b, with) = (d.source::<u32>()?, d.source::<u32>()?, d.predicate()?);
    if d.modifier("EX") {
        let lower = d.predicate()?;
        bool_op
            .around(d, outputs, with, |d, to| upper_words(d, relation, signed, to, (a, b, lower)));
    } else {
        bool_op.around_test(d, outputs, with, |d, to| words(d, relation, signed, to, (a, b)));
    }
    Ok(())
}

fn words(
    d: &mut Decoder,
    relation: Relation,
    signed: bool,
    to: PredicateOutput,
    (a, b): (Word, Word),
) {
    if signed {
        relation.test(d, to, a.cast::<i32>(), b.cast())
    } else {
        relation.test(d, to, a, b)
    }
}

/// Where the upper words are equal, the comparison of the lower ones stands.
fn upper_words(
    d: &mut Decoder,
    relation: Relation,
    signed: bool,
    to: Flag,
    (a, b, lower): (Word, Word, Flag),
) {
    // Both are `RZ` where narrow numbers were widened.
    if a == b {
        if to != lower {
            d.map_masks([to], [lower], |lower| lower);
        }
        return;
    }
    let equal = |d: &mut Decoder, to| Relation(EQUAL).test(d, to, a, b);
    match relation.0 & (LESS | GREATER) {
        0 => equal(d, PredicateOutput::and(to, lower)),
        strict @ (LESS | GREATER) => {
            let tied = d.temporary_flag();
            equal(d, PredicateOutput::and(tied, lower));
            words(d, Relation(strict), signed, PredicateOutput::or(to, tied), (a, b));
        }
        _ => equal(d, PredicateOutput::or(to, lower).of_opposite()),
    }
}

pub(super) fn fsetp(d: &mut Decoder) -> Decoded {
    let outputs = two_outputs(d)?;
    compare_singles(d, outputs)
}

/// Gives 1.0 with `.BF`, and otherwise all ones.
pub(super) fn fset(d: &mut Decoder) -> Decoded {
    let truth = if d.modifier("BF") { 1f32.to_bits() } else { !0 };
    let (to, holds) = (d.destination()?, d.temporary_flag());
    compare_singles(d, [holds, Flag::DISCARD])?;
    let (truth, zero) = (d.immediate(truth), d.immediate(0));
    moves::select(d, to, truth.into(), zero.into(), holds);
    Ok(())
}

fn compare_singles(d: &mut Decoder, outputs: [Flag; 2]) -> Decoded {
    let (relation, bool_op) = (Relation::take(d)?, BoolOp::take(d)?);
    let (mut a, mut b, with) = (d.real()?, d.real()?, d.predicate()?);
    // Against a normal number, a subnormal compares as zero does.
    if d.modifier("FTZ") && !d.known(b.word).is_some_and(|bits| f32::from_bits(bits).is_normal()) {
        [a, b] = [a, b].map(|real| Real::from(single::flushed(d, real)));
    }
    bool_op.around_test(d, outputs, with, |d, to| match (a, b).plain() {
        Some((a, b)) => relation.test(d, to, a, b),
        None => relation.test(d, to, a, b),
    });
    Ok(())
}

pub(super) fn dsetp(d: &mut Decoder) -> Decoded {
    let (bool_op, outputs) = (BoolOp::take(d)?, two_outputs(d)?);
    let ((a, x), (b, y), with) = (d.real_pair()?, d.real_pair()?, d.predicate()?);
    // For `fmin` and `fmax`: whether `a` is the one to pick, and whether both are NaN.
    if let Some(least) = d.choice(&[("MIN", true), ("MAX", false)]) {
        let outcome = [d.temporary_flag(), d.temporary_flag()];
        d.map((outcome[0], outcome[1]), (a, b), move |(a, b)| {
            let (a, b) = (x.apply_to_double(a), y.apply_to_double(b));
            (
                !a.is_nan() & (b.is_nan() | (a.total_cmp(&b).is_lt() == least)),
                a.is_nan() & b.is_nan(),
            )
        });
        bool_op.both(d, outputs, outcome, with);
        return Ok(());
    }
    let relation = Relation::take(d)?;
    bool_op.around_test(d, outputs, with, |d, to| {
        d.test(to, (a, b), move |(a, b)| relation.holds(x.apply_to_double(a), y.apply_to_double(b)))
    });
    Ok(())
}
