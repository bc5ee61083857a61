//! Result forwarding: the last two results stay in the CPU's vector registers.
//!
//! Reading back a vector that was just stored takes ten times as long as most operations on it,
//! and GPU code is full of instructions that use the result of the one before.

use crate::Lanes;

/// Where a micro-op finds one of its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Stored,
    Last,
    BeforeLast,
}

/// The origins of a micro-op's first operands. Any more are stored.
pub type Origins = [Origin; 3];

#[derive(Default)]
pub struct Forwarded {
    pub(crate) recent: [Lanes; 2],
    /// Those of the operands not yet read, as digits in base 3. A constant in each handler.
    pub(crate) origins: u8,
}

impl Forwarded {
    /// The micro-op's next operand.
    #[inline(always)]
    pub fn operand(&mut self, stored: &Lanes) -> Lanes {
        let origin = self.origins % 3;
        self.origins /= 3;
        match origin {
            0 => *stored,
            1 => self.recent[0],
            _ => self.recent[1],
        }
    }

    /// Makes `value` the last result.
    #[inline(always)]
    pub fn result(&mut self, value: &Lanes) {
        self.recent = [*value, self.recent[0]];
    }
}

pub(crate) fn digits(origins: Origins) -> u8 {
    origins.iter().rfold(0, |higher, &origin| 3 * higher + origin as u8)
}
