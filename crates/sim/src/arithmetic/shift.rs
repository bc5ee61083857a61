//! The funnel shift, which is every shift: one word of a shifted pair.

use crate::decode::{Decoded, Decoder, Pair, Word};

#[derive(Clone, Copy)]
pub(super) struct Shift {
    pub right: bool,
    pub signed: bool,
    /// 32 or 64: where the amount is clamped, or wraps.
    pub limit: u32,
    pub wrap: bool,
    pub high_word: bool,
}

pub(super) fn shf(d: &mut Decoder) -> Decoded {
    let right = d.required(&[("L", false), ("R", true)])?;
    let (signed, limit) = d.required(&[
        ("U32", (false, 32)),
        ("S32", (true, 32)),
        ("U64", (false, 64)),
        ("S64", (true, 64)),
    ])?;
    let shift = Shift { right, signed, limit, wrap: d.modifier("W"), high_word: d.modifier("HI") };
    let (to, low, amount, high) = (d.destination()?, d.source()?, d.source()?, d.source()?);
    shift.apply(d, to, Pair::new(low, high), amount);
    Ok(())
}

impl Shift {
    pub fn apply(self, d: &mut Decoder, to: Word, pair: Pair, by: Word) {
        let (kept, limit) = (if self.wrap { self.limit - 1 } else { !0 }, self.limit);
        let amount = move |by: u32| (by & kept).min(limit);
        let base = if self.high_word { 32 } else { 0 };
        if let Some(by) = d.known(by).map(|by| amount(by) as i32) {
            return extract_word(
                d,
                to,
                pair,
                if self.right { base + by } else { base - by },
                self.signed,
            );
        }
        match (self.right, self.high_word, self.signed) {
            (false, false, _) => {
                d.map(to, (pair.low(), by), move |(a, by)| a.unbounded_shl(amount(by)))
            }
            (true, true, false) => {
                d.map(to, (pair.high(), by), move |(a, by)| a.unbounded_shr(amount(by)))
            }
            (true, true, true) => {
                d.map(to, (pair.high(), by), move |(a, by)| (a as i32 >> amount(by).min(31)) as u32)
            }
            (false, true, _) => {
                d.map(to, (pair, by), move |(a, by)| (a.unbounded_shl(amount(by)) >> 32) as u32)
            }
            (true, false, false) => {
                d.map(to, (pair, by), move |(a, by)| a.unbounded_shr(amount(by)) as u32)
            }
            (true, false, true) => {
                d.map(to, (pair, by), move |(a, by)| (a as i64).unbounded_shr(amount(by)) as u32)
            }
        }
    }
}

/// The 32 bits of `pair` from bit `start` up. Below the pair are zeros, and above it its extension.
pub(super) fn extract_word(d: &mut Decoder, to: Word, pair: Pair, start: i32, signed: bool) {
    let (low, high, by) = (pair.low(), pair.high(), start.unsigned_abs() % 32);
    match start {
        -31..0 => {
            let by = d.immediate::<u32>(by);
            d.map_after(to, (low, by), |(a, by)| a.unbounded_shl(by))
        }
        0 => d.copy(to, low),
        1..32 => d.map_common(to, (low, high), move |(low, high)| funnel(low, high, by)),
        32.. if signed => {
            let by = d.immediate::<u32>(if start < 64 { by } else { 31 });
            d.map_after(to, (high, by), |(a, by)| (a as i32).unbounded_shr(by) as u32);
        }
        32 => d.copy(to, high),
        33..64 => {
            let by = d.immediate::<u32>(by);
            d.map_after(to, (high, by), |(a, by)| a.unbounded_shr(by))
        }
        _ => {
            let zero = d.immediate(0);
            d.copy(to, zero);
        }
    }
}

/// `start` is from 1 to 31.
#[inline(always)]
pub(super) fn funnel(low: u32, high: u32, start: u32) -> u32 {
    low.wrapping_shr(start) | high.wrapping_shl(start.wrapping_neg())
}
