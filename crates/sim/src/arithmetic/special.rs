//! The special function unit's approximations.

use std::f64::consts::TAU;

use super::convert::Float;
use super::format::{Format, Rounding};
use crate::decode::{Decoded, Decoder};

pub(super) fn mufu(d: &mut Decoder) -> Decoded {
    let to = d.destination::<u32>()?;
    if let Some(function) =
        d.choice::<fn(f64) -> f64>(&[("RCP64H", f64::recip), ("RSQ64H", |x| x.sqrt().recip())])
    {
        let source = d.marked_source()?;
        let sign = super::marks::Sign::of(source, 1 << 31)?;
        let high = match source.value {
            sass::Value::Immediate(_) => d.bind_pair::<f64>(&source.value)?.high(),
            _ => d.bind(&source.value)?,
        };
        d.map_singly(to, high, move |high| {
            let flush = |x: f64| if x.is_subnormal() { 0f64.copysign(x) } else { x };
            let result =
                flush(function(flush(sign.apply_to_double(f64::from_bits(u64::from(high) << 32)))));
            if result.is_nan() { 0x7fff_ffff } else { (result.to_bits() >> 32) as u32 }
        });
        return Ok(());
    }
    let function = d.required::<fn(f64) -> f64>(&[
        ("RCP", f64::recip),
        ("RSQ", |x| x.sqrt().recip()),
        ("SQRT", f64::sqrt),
        ("EX2", f64::exp2),
        ("LG2", f64::log2),
        ("SIN", |turns| (turns.fract() * TAU).sin()),
        ("COS", |turns| (turns.fract() * TAU).cos()),
        ("TANH", f64::tanh),
    ])?;
    let format = d.choice(&[("F16", Format::F16), ("BF16", Format::BF16)]).unwrap_or(Format::F32);
    let flush = format != Format::F16;
    let (from, float) = Float::take(d, Some(format), flush)?;
    d.map_singly(to, from, move |bits| {
        let bits = format.encode(function(float.read(bits)), Rounding::Nearest);
        if flush { format.flush(bits) } else { bits }
    });
    Ok(())
}
