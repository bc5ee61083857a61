//! The dot product of Hopper's tensor cores, for sixteen rows at once.
//!
//! It is a fused sum in block floating point. The products are exact and not normalised. Every term
//! is aligned to the largest exponent and truncated, the terms are added as integers, and the sum is
//! rounded once. Finite inputs take no branch, so the loops over rows vectorise.

use super::{Format, Rounding, power_of_two};

pub(crate) const ROWS: usize = 16;

/// Bits after the point of a term, and the right factor's share of them. Sixteen products at this
/// precision still fit in an `i32`.
const POINT: u32 = 25;
const RIGHT_POINT: u32 = 10;
const COARSE_POINT: u32 = 13;

/// Exponents that stay out of range whatever the other factor's is.
const OF_ZERO: i32 = -1000;
const OF_NOT_FINITE: i32 = 3000;
/// No sum is aligned to an exponent below this.
const LEAST_EXPONENT: i32 = -133;

/// Floats taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Unpacked<const N: usize> {
    bits: [u32; N],
    significands: [i32; N],
    exponents: [i32; N],
}

impl<const N: usize> Unpacked<N> {
    #[inline(always)]
    fn new(format: Format, bits: [u32; N], point: u32) -> Self {
        let (mut significands, mut exponents) = ([0; N], [0; N]);
        for at in 0..N {
            let magnitude = bits[at] & format.nan();
            let above_least = (magnitude >> format.fraction_bits).max(1) - 1;
            let significand = magnitude - (above_least << format.fraction_bits);
            let size = (significand << (point - format.fraction_bits)) as i32;
            significands[at] = if bits[at] & format.sign() == 0 { size } else { -size };
            let exponent = above_least as i32 + format.least_exponent() as i32;
            let exponent = if magnitude < format.infinity() { exponent } else { OF_NOT_FINITE };
            exponents[at] = if magnitude == 0 { OF_ZERO } else { exponent };
        }
        Unpacked { bits, significands, exponents }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DotProduct {
    pub left: Format,
    pub right: Format,
    pub sum: Format,
    /// `wgmma` on 8-bit floats keeps 13 bits after the point, in its terms and in its sum.
    pub is_coarse: bool,
}

impl DotProduct {
    /// Prepares one column of the left matrix.
    #[inline(always)]
    pub fn unpack_left(self, column: [u32; ROWS]) -> Unpacked<ROWS> {
        Unpacked::new(self.left, column, POINT - RIGHT_POINT)
    }

    /// Each row of `left` times `right`, plus that row's addend.
    #[inline(always)]
    pub fn of<const K: usize>(
        self,
        left: &[Unpacked<ROWS>; K],
        right: [u32; K],
        addends: [u32; ROWS],
    ) -> [u32; ROWS] {
        let right = Unpacked::new(self.right, right, RIGHT_POINT);
        let addends = Unpacked::new(self.sum, addends, POINT);
        let mut largest = addends.exponents;
        for k in 0..K {
            for row in 0..ROWS {
                largest[row] = largest[row].max(left[k].exponents[row] + right.exponents[k]);
            }
        }
        let kept_bits = if self.is_coarse { COARSE_POINT } else { POINT };
        let mut aligned_to = [0; ROWS];
        for row in 0..ROWS {
            aligned_to[row] = largest[row].max(LEAST_EXPONENT) + (POINT - kept_bits) as i32;
        }
        let mut totals = [0.0; ROWS];
        for row in 0..ROWS {
            let shift = aligned_to[row] - addends.exponents[row];
            totals[row] = f64::from(truncate(addends.significands[row], shift));
        }
        for part in 0..K.div_ceil(16) {
            let mut sums = [0i32; ROWS];
            for k in 16 * part..K.min(16 * part + 16) {
                for row in 0..ROWS {
                    let product = left[k].significands[row].wrapping_mul(right.significands[k]);
                    let shift = aligned_to[row] - right.exponents[k] - left[k].exponents[row];
                    sums[row] = sums[row].wrapping_add(truncate(product, shift));
                }
            }
            for row in 0..ROWS {
                totals[row] += f64::from(sums[row]);
            }
        }
        let mut results = [0; ROWS];
        let sum = |row: usize| totals[row] * power_of_two((aligned_to[row] - POINT as i32).into());
        if self.sum == Format::F32 {
            let kept = if self.is_coarse { !0 << (52 - COARSE_POINT) } else { !0 };
            for row in 0..ROWS {
                results[row] = to_single(f64::from_bits(sum(row).to_bits() & kept));
            }
        } else {
            for row in 0..ROWS {
                results[row] = Format::F16.encode(sum(row), Rounding::Nearest);
            }
        }
        for row in 0..ROWS {
            results[row] = if results[row] == self.sum.sign() { 0 } else { results[row] };
        }
        if largest.iter().fold(0, |all, &exponent| all.max(exponent)) > OF_NOT_FINITE / 2 {
            for row in (0..ROWS).filter(|&row| largest[row] > OF_NOT_FINITE / 2) {
                results[row] = self.not_finite(left, row, &right.bits, addends.bits[row]);
            }
        }
        results
    }

    #[cold]
    fn not_finite(self, left: &[Unpacked<ROWS>], row: usize, right: &[u32], addend: u32) -> u32 {
        let product =
            |(a, &b): (&Unpacked<ROWS>, &u32)| self.left.decode(a.bits[row]) * self.right.decode(b);
        let sum = left.iter().zip(right).map(product).sum::<f64>() + self.sum.decode(addend);
        self.sum.encode(sum, Rounding::Nearest)
    }
}

/// Rounds toward zero, yet a sum that is too large becomes infinite.
#[inline(always)]
fn to_single(sum: f64) -> u32 {
    let nearest = sum as f32;
    let went_up = (f64::from(nearest).abs() > sum.abs()) & (sum.abs() < power_of_two(128));
    nearest.to_bits().wrapping_sub(went_up.into())
}

/// Divides by a power of two, toward zero.
#[inline(always)]
fn truncate(term: i32, shift: i32) -> i32 {
    let size = term.unsigned_abs().unbounded_shr(shift as u32) as i32;
    if term < 0 { size.wrapping_neg() } else { size }
}
