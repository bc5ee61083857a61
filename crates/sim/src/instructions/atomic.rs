//! Atomic operations and reductions in memory.

use half::{bf16, f16};
use lanes::{ALL, Mask, Simd, Step, lanes_of};
use sass::Opcode::*;

use super::code::Looping;
use super::load_store::{self, CACHE_HINTS, SCOPES};
use super::polls;
use crate::arithmetic::single;
use crate::arithmetic::with_nan;
use crate::decode::{Decoded, Decoder, Flag, Input, Refusal, Word};
use crate::memory::{Places, Site, Width};
use crate::state::State;
use crate::{AccessKind, Space};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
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
enum Number {
    Unsigned,
    Signed,
    F16,
    Bf16,
    F32,
    F64,
}

use {Number::*, Operation::*};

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
    ("BF16x2", (Bf16, 4)), ("BF16x4", (Bf16, 8)), ("BF16x8", (Bf16, 16)),
    ("F32", (F32, 4)), ("F32x2", (F32, 8)), ("F32x4", (F32, 16)), ("F64", (F64, 8)),
];

#[derive(Clone, Copy)]
struct Atomic {
    site: Site,
    operation: Operation,
    number: Number,
    operand: [Word; 4],
    replacement: [Word; 4],
    result: [Word; 4],
    /// False where `CAST` did not store, or where the operation does not exist in the lane's
    /// space, for the code to do it by hand.
    done: Flag,
    /// `SPIN`: of the lanes that address one bank of shared memory, only the first tries. With
    /// 64 bits, the halves of the warp go one after the other.
    one_per_bank: bool,
}

pub(super) fn decode(d: &mut Decoder, looping: Looping) -> Decoded {
    d.hints(CACHE_HINTS);
    d.hints(SCOPES);
    d.hints(&["STRONG", "MMIO", "RN"]);
    let operation = d.choice(OPERATIONS).ok_or_else(|| d.unexpected_operand())?;
    let (number, bytes) = d.choice(TYPES).unwrap_or((Unsigned, 4));
    let is_float = !matches!(number, Unsigned | Signed);
    if operation == Count && !d.modifier("INC") || is_float && !matches!(operation, Add | Min | Max)
    {
        return Err(Refusal("this operation on this type".into()));
    }
    if number == F32 && !d.modifier("FTZ") {
        return Err(Refusal("an atomic on single floats without .FTZ".into()));
    }
    let (width, one_per_bank) = (Width::of(bytes), d.modifier("SPIN"));
    let returns = !matches!(d.opcode(), RED | REDG);
    let done = d.optional_predicate_destination().unwrap_or(Flag::DISCARD);
    let has_result =
        returns && d.unread().first().is_some_and(|operand| operand.register().is_some());
    let first = if has_result { d.register()? } else { sass::Register::Zero };

    let mut result = [d.writable_register(sass::Register::Zero, 0)?; 4];
    for after in 0..width.words() as u8 {
        result[usize::from(after)] = d.writable_register(first, after)?;
    }
    let address = load_store::address(d, load_store::route(d))?;
    let mut value = |present: bool| -> Decoded<[Word; 4]> {
        let words = if present { load_store::sources(d, width.words())? } else { Vec::new() };
        let zero = d.immediate(0);
        Ok(std::array::from_fn(|at| words.get(at).copied().unwrap_or(zero)))
    };
    let compares = matches!(operation, CompareAndSwap | CompareAndStore);
    let (operand, replacement) = (value(operation != Count)?, value(compares)?);
    let site = Site::new(d, address, width);
    let atomic =
        Atomic { site, operation, number, operand, replacement, result, done, one_per_bank };
    d.push(atomic);
    if !d.is_discarded(result[0]) && looping > Looping::Not && operation != CompareAndStore {
        polls::watch(d, site, result[0]);
    }
    if looping >= Looping::Plain
        && (compares || operation == Exchange && !d.is_discarded(result[0]))
    {
        polls::mark_timed(d);
    }
    Ok(())
}

impl Step<State> for Atomic {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let on = self.site.lanes_on(state);
        if on == 0 {
            return true;
        }
        let is_quick =
            self.site.width.bytes <= 8 && self.operation != CompareAndStore && !self.one_per_bank;
        match if is_quick { self.site.places(simd, state, on) } else { None } {
            Some(places) if self.exists_in(places.space) => {
                self.run_together(state, on, &places);
                true
            }
            _ => {
                let outcome = self.run_singly(state, on);
                state.settle(outcome)
            }
        }
    }
}

impl Atomic {
    #[inline(never)]
    fn run_together(&self, state: &mut State, on: Mask, places: &Places) {
        let whole = |old: u64, operand: u64, replacement: u64| {
            self.apply(old.into(), operand.into(), replacement.into()) as u64
        };
        match (self.operation, self.number, self.site.width.bytes) {
            (Add, Unsigned | Signed, 4) => {
                self.update::<1>(state, on, places, |old, by, _| old + by)
            }
            (Count, _, 4) => self.update::<1>(state, on, places, |old, _, _| old + 1),
            (Add, F32, 4) => self.update::<1>(state, on, places, |old, by, _| {
                single::result(single::flush(
                    single::flush(f32::from_bits(old as u32))
                        + single::flush(f32::from_bits(by as u32)),
                ))
                .into()
            }),
            (.., 4) => self.update::<1>(state, on, places, whole),
            _ => self.update::<2>(state, on, places, whole),
        }
        state.masks.write(self.done.slot, on, ALL);
    }

    #[inline(always)]
    fn update<const WORDS: usize>(
        &self,
        state: &mut State,
        on: Mask,
        places: &Places,
        change: impl Fn(u64, u64, u64) -> u64,
    ) {
        for lane in lanes_of(on) {
            let value = |words: &[Word; 4]| {
                words[..WORDS]
                    .iter()
                    .rfold(0, |high, word| high << 32 | u64::from(word.get(state, lane)))
            };
            let (operand, replacement) = (value(&self.operand), value(&self.replacement));
            let old =
                places.of(lane).update_narrow::<WORDS>(|old| change(old, operand, replacement));
            for word in 0..WORDS {
                state.file[self.result[word].0][lane] = (old >> (32 * word)) as u32;
            }
        }
    }

    #[inline(never)]
    fn run_singly(&self, state: &mut State, on: Mask) -> Result<(), crate::fault::Trap> {
        let mut banks_tried = 0u64;
        let words = self.site.width.words();
        self.site.each_lane(state, on, AccessKind::Atomic, |state, lane, place| {
            let value = |registers: &[Word; 4]| {
                registers[..words]
                    .iter()
                    .rfold(0, |high, word| high << 32 | u128::from(word.get(state, lane)))
            };
            let (operand, replacement) = (value(&self.operand), value(&self.replacement));
            let bank = if self.one_per_bank {
                1 << (self.site.address.of(state, lane) / 4 % 32
                    + (lane * words / 32 * 32) as u64 % 64)
            } else {
                0
            };
            let exists = place.is_none_or(|place| self.exists_in(place.space));
            let place = place.filter(|_| exists && banks_tried & bank == 0);
            banks_tried |= bank;
            let old = place.map(|place| place.update(|old| self.apply(old, operand, replacement)));

            let (result, done) = match self.operation {
                CompareAndStore => ((old == Some(operand)).into(), old == Some(operand)),
                _ => (old.unwrap_or(0), exists),
            };
            for (register, shift) in self.result[..words].iter().zip([0, 32, 64, 96]) {
                state.file[register.0][lane] = (result >> shift) as u32;
            }
            state.masks.write(self.done.slot, 1 << lane, u32::from(done) << lane);
        })
    }

    fn exists_in(&self, space: Space) -> bool {
        let swaps = matches!(self.operation, Exchange | CompareAndSwap | CompareAndStore);
        let is_word = matches!(self.number, Unsigned | Signed) && self.site.width.bytes == 4;
        self.done == Flag::DISCARD
            || space == Space::Global
            || space == Space::Shared && (swaps || is_word)
    }

    #[inline]
    fn apply(&self, old: u128, operand: u128, replacement: u128) -> u128 {
        let sign = if self.number == Signed { 1 << (8 * self.site.width.bytes - 1) } else { 0 };
        match (self.operation, self.number) {
            (_, F16 | Bf16) => self.elementwise(16, old, operand),
            (_, F32) => self.elementwise(32, old, operand),
            (_, F64) => self.elementwise(64, old, operand),
            (Add, _) => old.wrapping_add(operand),
            (Count, _) => old + 1,
            (Min, _) => (old ^ sign).min(operand ^ sign) ^ sign,
            (Max, _) => (old ^ sign).max(operand ^ sign) ^ sign,
            (Increment, _) => {
                if old >= operand {
                    0
                } else {
                    old + 1
                }
            }
            (Decrement, _) => {
                if old == 0 || old > operand {
                    operand
                } else {
                    old - 1
                }
            }
            (And, _) => old & operand,
            (Or, _) => old | operand,
            (Xor, _) => old ^ operand,
            (Exchange, _) => operand,
            (CompareAndSwap | CompareAndStore, _) => {
                if old == operand {
                    replacement
                } else {
                    old
                }
            }
        }
    }

    fn elementwise(&self, bits: u32, old: u128, operand: u128) -> u128 {
        let shifts = (0..8 * u32::from(self.site.width.bytes)).step_by(bits as usize);
        shifts.fold(0, |all, shift| {
            all | u128::from(self.float((old >> shift) as u64, (operand >> shift) as u64)) << shift
        })
    }

    /// The sum of two narrower floats in `f64` rounds to the same as their exact sum.
    fn float(&self, a: u64, b: u64) -> u64 {
        let flush = |value: f32| if value.is_subnormal() { 0f32.copysign(value) } else { value };
        let [a, b] = [a, b].map(|bits| match self.number {
            F16 => f16::from_bits(bits as u16).to_f64(),
            Bf16 => bf16::from_bits(bits as u16).to_f64(),
            F32 => flush(f32::from_bits(bits as u32)).into(),
            _ => f64::from_bits(bits),
        });
        let exact = match self.operation {
            Add => a + b,
            _ if a.is_nan() || b.is_nan() => a.min(b),
            Min => std::cmp::min_by(a, b, f64::total_cmp),
            _ => std::cmp::max_by(a, b, f64::total_cmp),
        };
        match self.number {
            F16 | Bf16 if exact.is_nan() => 0x7fff,
            F32 if exact.is_nan() => 0x7fff_ffff,
            F16 => f16::from_f64(exact).to_bits().into(),
            Bf16 => bf16::from_f64(exact).to_bits().into(),
            F32 => flush(exact as f32).to_bits().into(),
            // Unlike `DADD`, this leaves a signalling NaN as it is.
            _ => [b, a]
                .into_iter()
                .find(|real| real.is_nan())
                .unwrap_or(with_nan((a, b, b), exact))
                .to_bits(),
        }
    }
}
