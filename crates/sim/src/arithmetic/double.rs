//! Double-precision arithmetic.

use lanes::{Forwarded, ForwardingOp, Lanes, Simd, lanes_of};
use rustc_apfloat::{Float, Round, ieee::Double};

use super::format::Rounding;
use super::source_modifiers::{Sign, SourceModifier};
use crate::decode::{Captured, Decoded, Decoder, Input, OpKind, Output, Pair, Writeback};
use crate::state::State;

pub(super) const QUIET: u64 = 1 << 51;
/// The NaN of an invalid operation.
const INVALID: u64 = 0xfff8 << 48;

pub(super) fn dadd(d: &mut Decoder) -> Decoded {
    let (to, a, b) = (d.destination_pair()?, d.real_pair()?, d.real_pair()?);
    compute(d, to, [a, b, b], |a, b, _| a + b, |[a, b, _], round| a.add_r(b, round).value);
    Ok(())
}

pub(super) fn dmul(d: &mut Decoder) -> Decoded {
    let (to, a, b) = (d.destination_pair()?, d.real_pair()?, d.real_pair()?);
    compute(d, to, [a, b, b], |a, b, _| a * b, |[a, b, _], round| a.mul_r(b, round).value);
    Ok(())
}

pub(super) fn dfma(d: &mut Decoder) -> Decoded {
    let (to, inputs) = (d.destination_pair()?, [d.real_pair()?, d.real_pair()?, d.real_pair()?]);
    compute(d, to, inputs, f64::mul_add, |[a, b, c], round| a.mul_add_r(b, c, round).value);
    Ok(())
}

fn compute(
    d: &mut Decoder,
    to: Pair<f64>,
    [(a, x), (b, y), (c, z)]: [(Pair<f64>, Sign); 3],
    nearest: impl Fn(f64, f64, f64) -> f64 + Captured,
    directed: fn([Double; 3], Round) -> Double,
) {
    let round =
        match Rounding::take(d) {
            Rounding::Nearest => {
                let (operands, signs) = ((to, (a, b, c)), [x, y, z]);
                return if signs == [Sign::NONE; 3] {
                    d.push_with_operands(OpKind::Pure, operands, move |writeback, to, inputs| {
                        Nearest::<_, false> { writeback, to, inputs, signs, function: nearest }
                    })
                } else {
                    d.push_with_operands(OpKind::Pure, operands, move |writeback, to, inputs| {
                        Nearest::<_, true> { writeback, to, inputs, signs, function: nearest }
                    })
                };
            }
            Rounding::Zero => Round::TowardZero,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
        };
    d.map_by_lane(to, (a, b, c), move |(a, b, c)| {
        let soft = [(a, x), (b, y), (c, z)]
            .map(|(real, sign)| Double::from_bits(sign.apply_to_double(real).to_bits().into()));
        with_nan((a, b, c), f64::from_bits(directed(soft, round).to_bits() as u64))
    });
}

/// A micro-op that computes in the CPU's own doubles, and corrects the NaNs if there are any.
#[derive(Clone, Copy)]
struct Nearest<F, const MODIFIED: bool> {
    writeback: Writeback,
    to: Pair<f64>,
    inputs: (Pair<f64>, Pair<f64>, Pair<f64>),
    signs: [Sign; 3],
    function: F,
}

impl<F: Fn(f64, f64, f64) -> f64 + Captured, const MODIFIED: bool> Nearest<F, MODIFIED> {
    #[inline(always)]
    fn read(simd: impl Simd, state: &State, pair: Pair<f64>, sign: Sign) -> Lanes<u64> {
        let high = &state.file[pair.1];
        let high = if MODIFIED { &Lanes::from_fn(|lane| sign.apply(high[lane])) } else { high };
        simd.join_unordered(&state.file[pair.0], high)
    }

    #[cold]
    #[inline(never)]
    fn run_by_lane(&self, state: &mut State) {
        let [x, y, z] = self.signs;
        for lane in lanes_of(state.masks[self.writeback.on]) {
            let (a, b, c) = self.inputs.get(state, lane);
            let result =
                (self.function)(x.apply_to_double(a), y.apply_to_double(b), z.apply_to_double(c));
            self.to.set(state, lane, with_nan((a, b, c), result));
        }
    }
}

impl<F: Fn(f64, f64, f64) -> f64 + Captured, const MODIFIED: bool> ForwardingOp<State>
    for Nearest<F, MODIFIED>
{
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let ((a, b, c), [x, y, z]) = (self.inputs, self.signs);
        let a = Self::read(simd, state, a, x);
        let b = Self::read(simd, state, b, y);
        let c = Self::read(simd, state, c, z);
        let words = simd.split_unordered(&Lanes::from_fn(
            #[inline(always)]
            |lane| {
                let real = f64::from_bits;
                (self.function)(real(a[lane]), real(b[lane]), real(c[lane])).to_bits()
            },
        ));
        // A computed NaN is quiet, which its high word shows.
        let is_plain = simd.all(
            state.masks[self.writeback.on],
            #[inline(always)]
            |lane| (words[1][lane] & 0x7fff_ffff) as i32 <= 0x7ff0_0000,
        );
        let to = [self.to.low(), self.to.high()];
        if is_plain {
            to.store(simd, state, forwarded, &mut { self.writeback }, &words);
        } else {
            self.run_by_lane(state);
            to.pass_on(simd, state, forwarded);
        }
        true
    }
}

/// Unlike a single, a NaN operand passes through, quietened and untouched by its source modifiers.
pub(crate) fn with_nan((a, b, c): (f64, f64, f64), result: f64) -> f64 {
    match [b, c, a].into_iter().find(|operand| operand.is_nan()) {
        Some(nan) => f64::from_bits(nan.to_bits() | QUIET),
        None if result.is_nan() => f64::from_bits(INVALID),
        None => result,
    }
}
