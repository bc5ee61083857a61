//! Operations on 64-bit scalars. Shaders seldom have them, so they run a lane at a time.

use super::Alu;
use crate::types::Scalar;

pub(crate) fn is_comparison(op: Alu) -> bool {
    use Alu::*;
    matches!(
        op,
        FEqual
            | FUnequal
            | FApart
            | FLess
            | FAtMost
            | IEqual
            | IUnequal
            | ULess
            | UAtMost
            | SLess
            | SAtMost
    )
}

/// `None` for an operation that has no 64-bit form.
pub(crate) fn apply(op: Alu, [a, b, c]: [u64; 3]) -> Option<u64> {
    let [x, y, z] = [a, b, c].map(f64::from_bits);
    let (i, j) = (a as i64, b as i64);
    let truth = |holds: bool| if holds { u64::MAX } else { 0 };
    let remainder = if j == 0 { i } else { i.wrapping_rem(j) };
    Some(match op {
        Alu::FEqual => truth(x == y),
        Alu::FUnequal => truth(x != y),
        Alu::FApart => truth(x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        Alu::FLess => truth(x < y),
        Alu::FAtMost => truth(x <= y),
        Alu::IEqual => truth(a == b),
        Alu::IUnequal => truth(a != b),
        Alu::ULess => truth(a < b),
        Alu::UAtMost => truth(a <= b),
        Alu::SLess => truth(i < j),
        Alu::SAtMost => truth(i <= j),
        Alu::IAdd => a.wrapping_add(b),
        Alu::ISub => a.wrapping_sub(b),
        Alu::IMul => a.wrapping_mul(b),
        Alu::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
        Alu::UMod => a.checked_rem(b).unwrap_or(a),
        Alu::SDiv => (if j == 0 { -1 } else { i.wrapping_div(j) }) as u64,
        Alu::SMod if remainder != 0 && (remainder ^ j) < 0 => remainder.wrapping_add(j) as u64,
        Alu::SRem | Alu::SMod => remainder as u64,
        Alu::UMin => a.min(b),
        Alu::UMax => a.max(b),
        Alu::SMin => i.min(j) as u64,
        Alu::SMax => i.max(j) as u64,
        Alu::SAbs => i.unsigned_abs(),
        Alu::And => a & b,
        Alu::Or => a | b,
        Alu::Xor => a ^ b,
        Alu::Not => !a,
        Alu::ShiftLeft => a.wrapping_shl(b as u32),
        Alu::ShiftRight => a.wrapping_shr(b as u32),
        Alu::ShiftRightSigned => i.wrapping_shr(b as u32) as u64,
        Alu::Exchange => b,
        Alu::CompareExchange => {
            if a == c {
                b
            } else {
                a
            }
        }
        _ => float(op, x, y, z)?.to_bits(),
    })
}

fn float(op: Alu, x: f64, y: f64, z: f64) -> Option<f64> {
    Some(match op {
        Alu::FAdd => x + y,
        Alu::FSub => x - y,
        Alu::FMul => x * y,
        Alu::FDiv => x / y,
        Alu::FNeg => -x,
        Alu::FAbs => x.abs(),
        Alu::FMin => x.min(y),
        Alu::FMax => x.max(y),
        Alu::FClamp => x.max(y).min(z),
        Alu::FMod => x - y * (x / y).floor(),
        Alu::FRem => x % y,
        Alu::Fma => x.mul_add(y, z),
        Alu::Floor => x.floor(),
        Alu::Ceil => x.ceil(),
        Alu::Trunc => x.trunc(),
        Alu::RoundEven => x.round_ties_even(),
        Alu::Fract => x - x.floor(),
        Alu::FSign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        Alu::Step => f64::from(y >= x),
        Alu::Mix => x * (1.0 - z) + y * z,
        Alu::Sqrt => x.sqrt(),
        Alu::InverseSqrt => 1.0 / x.sqrt(),
        _ => return None,
    })
}

pub(crate) fn convert(bits: u64, from: Scalar, to: Scalar) -> u64 {
    macro_rules! cast {
        ($value:expr) => {
            match to {
                Scalar::I8 | Scalar::I16 | Scalar::I32 => u64::from($value as i32 as u32),
                Scalar::Bool | Scalar::U8 | Scalar::U16 | Scalar::U32 => u64::from($value as u32),
                Scalar::F16 | Scalar::F32 => u64::from(($value as f32).to_bits()),
                Scalar::I64 => $value as i64 as u64,
                Scalar::U64 => $value as u64,
                Scalar::F64 => ($value as f64).to_bits(),
            }
        };
    }
    match from {
        Scalar::I8 => cast!(bits as i8),
        Scalar::I16 => cast!(bits as i16),
        Scalar::I32 => cast!(bits as i32),
        Scalar::Bool | Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => cast!(bits),
        Scalar::I64 => cast!(bits as i64),
        Scalar::F16 | Scalar::F32 => cast!(f32::from_bits(bits as u32)),
        Scalar::F64 => cast!(f64::from_bits(bits)),
    }
}
