//! Functions without calls or branches, so that they vectorise. Each is a truncated series after
//! a reduction of range, and is closer to the true value than Vulkan requires.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

/// Adding this to a small whole number leaves that number in the low bits.
const LOW_BITS: f32 = (3 << 22) as f32;

/// Coefficients from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    let mut index = 1;
    while index < N {
        sum = sum.mul_add(x, coefficients[index]);
        index += 1;
    }
    sum
}

/// The sine of `x` plus some quarter turns. Shaders hash with its last bits, at large `x`.
#[inline(always)]
pub fn sine(x: f32, quarter_turns: u32) -> f32 {
    const REST: f64 = std::f64::consts::FRAC_PI_2 - FRAC_PI_2 as f64;
    const LAST: f32 = (REST - REST as f32 as f64) as f32;
    let quarters = (x * FRAC_2_PI).round_ties_even();
    let r =
        quarters.mul_add(-LAST, quarters.mul_add(-REST as f32, quarters.mul_add(-FRAC_PI_2, x)));
    // Past 2^23 the reduction fails, and the result need only stay in range.
    let r = r.clamp(-1.5, 1.5);
    let square = r * r;
    let odd = polynomial(square, [1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0]);
    let even = [-1.0 / 3_628_800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    let quadrant = (quarters + LOW_BITS).to_bits().wrapping_add(quarter_turns);
    let value =
        if quadrant & 1 == 0 { (r * square).mul_add(odd, r) } else { polynomial(square, even) };
    f32::from_bits(value.to_bits() ^ (quadrant & 2) << 30)
}

/// Results below 2^-126 are zero, as on GPUs. Denormals would also be slow.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let bounded = x.clamp(-125.0, 128.0);
    let whole = bounded.round_ties_even();
    let series = [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let half_scale = f32::from_bits((whole + LOW_BITS).to_bits().wrapping_add(126) << 23);
    let value = polynomial((bounded - whole) * LN_2, series) * 2.0 * half_scale;
    if x < -125.0 { 0.0 } else { value }
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let exponent = x.to_bits().wrapping_sub((SQRT_2 / 2.0).to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    let value = (s * series).mul_add(LOG2_E, exponent as f32);
    let value = if x < f32::INFINITY { value } else { x };
    let value = if x < 0.0 { f32::NAN } else { value };
    if x.abs() < f32::MIN_POSITIVE { f32::NEG_INFINITY } else { value }
}

/// A negative base is undefined, and gives NaN. Compilers multiply out small whole powers, though,
/// and shaders rely on it.
#[inline(always)]
pub fn pow(base: f32, power: f32) -> f32 {
    let value = exp2(power * log2(base));
    let value = if power == 1.0 { base } else { value };
    let value = if power == 2.0 { base * base } else { value };
    if power == 4.0 { (base * base) * (base * base) } else { value }
}

#[inline(always)]
pub fn atan2(y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let past_eighth = small > large * (SQRT_2 - 1.0);
    let (above, below) = if past_eighth { (small - large, small + large) } else { (small, large) };
    let t = if below == 0.0 { 0.0 } else { above / below };
    let series =
        [-1.0 / 15.0, 1.0 / 13.0, -1.0 / 11.0, 1.0 / 9.0, -1.0 / 7.0, 1.0 / 5.0, -1.0 / 3.0, 1.0];
    let angle = t.mul_add(polynomial(t * t, series), if past_eighth { FRAC_PI_4 } else { 0.0 });
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    (if x < 0.0 { PI - angle } else { angle }).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The largest error over a range, relative to the true value where that exceeds 1.
    fn worst(from: f32, to: f32, ours: impl Fn(f32) -> f32, exact: impl Fn(f64) -> f64) -> f64 {
        let samples = (0..=5000).map(|step| from + (to - from) * step as f32 / 5000.0);
        let error =
            |x: f32| (f64::from(ours(x)) - exact(x.into())).abs() / exact(x.into()).abs().max(1.0);
        samples.map(error).max_by(f64::total_cmp).unwrap()
    }

    #[test]
    fn errors_are_a_few_units_in_the_last_place() {
        assert!(worst(-1e5, 1e5, |x| sine(x, 0), f64::sin) < 2e-7);
        assert!(worst(-10.0, 10.0, |x| sine(x, 1), f64::cos) < 2e-7);
        assert!(worst(-120.0, 127.9, exp2, f64::exp2) < 2e-7);
        assert!(worst(1e-3, 4.0, log2, f64::log2) < 2e-7);
        assert!(worst(-9.0, 9.0, |y| atan2(y, -1.5), |y| y.atan2(-1.5)) < 2e-7);
        assert!(worst(-9.0, 9.0, |x| atan2(0.5, x), |x| 0.5f64.atan2(x)) < 2e-7);
    }

    #[test]
    fn edges_are_those_of_a_gpu() {
        assert_eq!([exp2(-200.0), exp2(3.0), exp2(200.0)], [0.0, 8.0, f32::INFINITY]);
        assert_eq!([log2(0.0), log2(8.0)], [f32::NEG_INFINITY, 3.0]);
        assert_eq!([pow(0.0, 2.5), pow(-3.0, 2.0), atan2(0.0, 0.0)], [0.0, 9.0, 0.0]);
        assert!(log2(-1.0).is_nan() && pow(-1.0, 2.5).is_nan() && exp2(f32::NAN).is_nan());
        assert!(sine(1e20, 0).abs() <= 1.0);
    }
}
