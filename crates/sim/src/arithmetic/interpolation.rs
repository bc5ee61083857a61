//! Piecewise quadratic interpolation, as the special function unit does it.
//!
//! A warp goes in three stages: positions, table look-ups, and arithmetic. In one loop the look-ups
//! would keep the compiler from vectorising the rest for AVX2.

use lanes::{Lanes, Simd};

use super::coefficients::{Table, unpacked};
use super::format::power_of_two;
use super::shapes::WarpFunction;
use crate::decode::Captured;

pub(super) trait Interpolated: Captured {
    const TABLE: &'static Table;

    /// Range reduction: where the operand falls in the table.
    fn position(word: u32) -> u32;

    fn result(word: u32, point: Point) -> u32;
}

impl<F: Interpolated> WarpFunction for F {
    #[inline(always)]
    fn apply(self, simd: impl Simd, words: &Lanes) -> Lanes {
        let positions = Lanes::from_fn(
            #[inline(always)]
            |lane| F::position(words[lane]),
        );
        let [low, high] = simd.split(&Lanes::from_fn(
            #[inline(always)]
            |lane| F::TABLE.segment(positions[lane]),
        ));
        Lanes::from_fn(
            #[inline(always)]
            |lane| {
                let (position, coefficients) = (positions[lane], unpacked(low[lane], high[lane]));
                F::result(words[lane], Point { table: F::TABLE, position, coefficients })
            },
        )
    }
}

/// A position, with the coefficients of its segment.
#[derive(Clone, Copy)]
pub(super) struct Point {
    table: &'static Table,
    pub position: u32,
    coefficients: [i32; 3],
}

impl Point {
    #[cfg(test)]
    pub fn at(table: &'static Table, position: u32) -> Point {
        let segment = table.segment(position);
        Point { table, position, coefficients: unpacked(segment as u32, (segment >> 32) as u32) }
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        let ([c0, c1, c2], [x, squared]) = (self.coefficients, self.powers());
        let term = |coefficient: i32, factor: i32| f64::from(coefficient) * f64::from(factor);
        (term(c0, 4096) + f64::from(self.table.bias) + term(c1, x) + term(c2, squared))
            * power_of_two(-self.table.scale)
    }

    /// The sum of `value` before it is scaled, less its low 12 bits.
    #[inline(always)]
    pub fn leading_bits(self) -> i32 {
        let ([c0, c1, c2], [x, squared]) = (self.coefficients, self.powers());
        let low = c1 * (x & 0xfff) + c2 * squared + self.table.bias;
        c0 + c1 * (x >> 12) + (low >> 12)
    }

    #[inline(always)]
    fn powers(self) -> [i32; 2] {
        let x = self.position & ((1 << self.table.bits) - 1);
        [x as i32, square(x << (17 - self.table.bits)) as i32]
    }
}

/// `x² / 2¹⁹` for 17 bits, from a multiplier that lacks the partial products below that.
#[inline(always)]
fn square(x: u32) -> u32 {
    let row = |bit: u32| {
        if x >> bit & 1 == 0 { 0 } else { (2 * (x & ((1 << bit) - 1)) + (1 << bit)) >> (19 - bit) }
    };
    row(10) + row(11) + row(12) + row(13) + row(14) + row(15) + row(16)
}
