//! What is known of a shader's conditionals before it runs.

use std::ops::RangeInclusive;

use profile::{Construct, Hint, Obstacle, Work};

#[derive(Debug)]
pub struct Branch {
    pub instruction: usize,
    pub construct: Construct,
    /// For a true condition, then for a false one. Empty if they do not simply meet again.
    pub sides: [Side; 2],
    /// Scalars that depend on the side taken.
    pub choices: usize,
    pub obstacle: Option<Obstacle>,
    pub hint: Option<Hint>,
    /// The block where all its lanes meet again, if no others run the blocks between.
    pub merge: Option<usize>,
    /// Until its lanes meet again, they only compute values.
    pub is_pure: bool,
}

#[derive(Debug)]
pub struct Loop {
    pub blocks: RangeInclusive<usize>,
    pub counted: Option<Counted>,
}

/// A loop's first test, where it ends the loop after a constant number of trips.
#[derive(Debug)]
pub struct Counted {
    pub test: usize,
    /// The block that it leaves through, if that is one of the loop's.
    pub way_out: Option<usize>,
    pub trips: u64,
}

/// A conditional without a branch, which computes both sides and keeps one: a select, a `mix` or a
/// product with a `step`.
#[derive(Debug)]
pub struct Gate {
    pub instruction: usize,
    pub construct: Construct,
    pub block: usize,
    /// For a true condition or a weight of 1, then for the opposite.
    pub sides: [Side; 2],
    pub choices: usize,
    /// It is arithmetic to its author, and a conditional only if waves turn out to skip a side.
    pub blends: bool,
}

#[derive(Debug, Default)]
pub struct Side {
    /// Its part of one run of each block.
    pub work: Vec<(usize, Work)>,
    pub has_loop: bool,
}
