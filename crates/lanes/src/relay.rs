//! The last two results of a chain, kept in CPU registers.
//!
//! Reading back a vector that was just stored takes ten times as long as most operations on it,
//! and GPU code is full of instructions that use the result of the one before.

use crate::Lanes;

/// Where a step finds one of its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    Stored,
    Last,
    BeforeLast,
}

/// The sources of a step's first operands. Any more are stored.
pub type Sources = [Source; 3];

#[derive(Default)]
pub struct Relay {
    pub(crate) recent: [Lanes; 2],
    /// Those of the operands not yet read, as digits in base 3. A constant in each handler.
    pub(crate) sources: u8,
}

impl Relay {
    /// The step's next operand.
    #[inline(always)]
    pub fn operand(&mut self, stored: &Lanes) -> Lanes {
        let source = self.sources % 3;
        self.sources /= 3;
        match source {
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

pub(crate) fn digits(sources: Sources) -> u8 {
    sources.iter().rfold(0, |higher, &source| 3 * higher + source as u8)
}
