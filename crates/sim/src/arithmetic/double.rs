//! Double-precision arithmetic.

use rustc_apfloat::{Float, Round, ieee::Double};

use super::format::Rounding;
use super::marks::Sign;
use crate::decode::{Captured, Decoded, Decoder, Pair};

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
    let round = match Rounding::take(d) {
        Rounding::Nearest => {
            let quick = move |(a, b, c)| {
                nearest(x.apply_to_double(a), y.apply_to_double(b), z.apply_to_double(c))
            };
            return d.map_checked(to, (a, b, c), quick, f64::is_nan, move |inputs| {
                with_nan(inputs, quick(inputs))
            });
        }
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    };
    d.map_singly(to, (a, b, c), move |(a, b, c)| {
        let soft = [(a, x), (b, y), (c, z)]
            .map(|(real, sign)| Double::from_bits(sign.apply_to_double(real).to_bits().into()));
        with_nan((a, b, c), f64::from_bits(directed(soft, round).to_bits() as u64))
    });
}

/// Unlike a single, a NaN operand passes through, quietened and untouched by its marks.
pub(crate) fn with_nan((a, b, c): (f64, f64, f64), result: f64) -> f64 {
    match [b, c, a].into_iter().find(|operand| operand.is_nan()) {
        Some(nan) => f64::from_bits(nan.to_bits() | QUIET),
        None if result.is_nan() => f64::from_bits(INVALID),
        None => result,
    }
}
