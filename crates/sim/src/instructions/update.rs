//! What an atomic makes of the value in memory.

use crate::arithmetic::{Extreme, Format, Rounding, with_nan};
use crate::decode::{Decoded, Decoder, Refusal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Add,
    Min,
    Max,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
    /// `CAST`: as compare-and-swap, but gives whether it stored.
    CompareAndStore,
    /// `POPC.INC`: adds one for each lane.
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Unsigned,
    Signed,
    Float(Format),
    Double,
}

use {Number::*, Operation::*};

const F16: Number = Float(Format::F16);
const BF16: Number = Float(Format::BF16);
pub(super) const F32: Number = Float(Format::F32);

#[rustfmt::skip]
const OPERATIONS: &[(&str, Operation)] = &[
    ("ADD", Add), ("MIN", Min), ("MAX", Max), ("INC", Increment), ("DEC", Decrement), ("AND", And),
    ("OR", Or), ("XOR", Xor), ("EXCH", Exchange), ("CAS", CompareAndSwap), ("CAST", CompareAndStore),
    ("POPC", Count),
];

#[rustfmt::skip]
const TYPES: &[(&str, (Number, u8))] = &[
    ("32", (Unsigned, 4)), ("U32", (Unsigned, 4)), ("S32", (Signed, 4)),
    ("64", (Unsigned, 8)), ("U64", (Unsigned, 8)), ("S64", (Signed, 8)), ("128", (Unsigned, 16)),
    ("F16x2", (F16, 4)), ("F16x4", (F16, 8)), ("F16x8", (F16, 16)),
    ("BF16x2", (BF16, 4)), ("BF16x4", (BF16, 8)), ("BF16x8", (BF16, 16)),
    ("F32", (F32, 4)), ("F32x2", (F32, 8)), ("F32x4", (F32, 16)), ("F64", (Double, 8)),
];

#[derive(Clone, Copy)]
pub(super) struct Update {
    pub operation: Operation,
    pub number: Number,
    pub bytes: u8,
    /// Subnormal operands and results become zeros.
    pub flushes: bool,
}

impl Operation {
    /// Of a bulk reduction.
    pub fn take_bulk(d: &mut Decoder) -> Decoded<Operation> {
        d.required(&OPERATIONS[..8])
    }
}

impl Update {
    pub fn take(d: &mut Decoder) -> Decoded<Update> {
        let operation = d.required(OPERATIONS)?;
        let (number, bytes) = d.choice(TYPES).unwrap_or((Unsigned, 4));
        if operation == Count {
            d.required(&[("INC", ())])?;
        }
        if number == F32 {
            d.required(&[("FTZ", ())])?;
        }
        Update { operation, number, bytes, flushes: number == F32 }.if_it_exists()
    }

    /// `UBLKRED`, which takes halves in pairs.
    pub fn take_bulk(d: &mut Decoder) -> Decoded<Update> {
        let operation = Operation::take_bulk(d)?;
        let halves = d.choice(&[("F16", (F16, 4)), ("BF16", (BF16, 4))]);
        let (number, bytes) = halves.or_else(|| d.choice(TYPES)).unwrap_or((Unsigned, 4));
        d.hints(&["RN"]);
        Update { operation, number, bytes, flushes: false }.if_it_exists()
    }

    fn if_it_exists(self) -> Decoded<Update> {
        match (self.number, self.operation) {
            (Unsigned | Signed, _) | (Float(_), Add | Min | Max) | (Double, Add) => Ok(self),
            _ => Err(Refusal("this operation on this type".into())),
        }
    }

    pub fn compares(self) -> bool {
        matches!(self.operation, CompareAndSwap | CompareAndStore)
    }

    pub fn exists_in_shared_memory(self) -> bool {
        let is_native = self.is_integer() && (self.bytes == 4 || self.operation == Add);
        is_native || self.compares() || self.operation == Exchange
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Unsigned | Signed)
    }

    #[inline]
    pub fn apply(self, old: u128, operand: u128, replacement: u128) -> u128 {
        let sign = if self.number == Signed { 1 << (8 * self.bytes - 1) } else { 0 };
        match (self.operation, self.number) {
            (_, Float(format)) => (0..8 * self.bytes)
                .step_by(format.width() as usize)
                .map(|at| {
                    let [a, b] = [old, operand].map(|packed| (packed >> at) as u32);
                    u128::from(self.of_floats(format, a, b)) << at
                })
                .sum(),
            (_, Double) => sum_of_doubles(old as u64, operand as u64).into(),
            (Add, _) => old.wrapping_add(operand),
            (Count, _) => old + 1,
            (Min, _) => (old ^ sign).min(operand ^ sign) ^ sign,
            (Max, _) => (old ^ sign).max(operand ^ sign) ^ sign,
            (Increment, _) if old >= operand => 0,
            (Increment, _) => old + 1,
            (Decrement, _) if old == 0 || old > operand => operand,
            (Decrement, _) => old - 1,
            (And, _) => old & operand,
            (Or, _) => old | operand,
            (Xor, _) => old ^ operand,
            (Exchange, _) => operand,
            (CompareAndSwap | CompareAndStore, _) if old == operand => replacement,
            (CompareAndSwap | CompareAndStore, _) => old,
        }
    }

    /// The sum of two such floats in `f64` rounds to the same as their exact sum.
    fn of_floats(self, format: Format, a: u32, b: u32) -> u32 {
        let flush = |bits| if self.flushes { format.flush(bits) } else { bits };
        let [a, b] = [a, b].map(|bits| flush(bits & (format.sign() | format.nan())));
        match self.operation {
            Add => flush(format.encode(format.decode(a) + format.decode(b), Rounding::Nearest)),
            operation => Extreme::PLAIN.choose(format, a, b, operation == Min),
        }
    }
}

/// Unlike `DADD`, this leaves a signalling NaN as it is.
fn sum_of_doubles(old: u64, operand: u64) -> u64 {
    let [a, b] = [old, operand].map(f64::from_bits);
    let nan = [b, a].into_iter().find(|real| real.is_nan());
    nan.unwrap_or_else(|| with_nan((a, b, b), a + b)).to_bits()
}
