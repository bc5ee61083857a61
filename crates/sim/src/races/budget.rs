//! Rations the check over a kernel's launches, so that it stays a small part of the work.
//!
//! Costs are in instructions, as many as could be simulated in that time. Nothing here depends on
//! the clock or on the number of threads, so what is checked repeats from run to run.

use crate::{Dim3, Launch};

/// What one launch may spend.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// Until then, every block that starts is checked, and one thread runs them all in order.
    pub in_order: u64,
    /// Until then, the blocks that have started are followed on.
    in_all: u64,
    blocks: u64,
    is_on_credit: bool,
}

impl Allowance {
    /// Whether to follow on, once `checked` blocks have issued `instructions`. The launch's other
    /// blocks will issue about as many each, so in a large grid they pay for one of any length.
    pub fn covers(&self, spent: u64, instructions: u64, checked: usize) -> bool {
        spent <= self.in_all || {
            let expected = instructions.saturating_mul(self.blocks / checked as u64);
            spent - self.in_all <= expected / INSTRUCTIONS_PER_CREDIT
        }
    }
}

const IN_ORDER: u64 = 200_000;
/// With `n` accesses sampled, two of them meet in an array of up to about `n²` elements.
const IN_ORDER_WITH_SUSPECTS: u64 = 1_000_000;
const IN_ALL: u64 = 2_000_000;
/// What a kernel has in hand for its later launches, and how many instructions earn one more.
const FIRST_CREDIT: i64 = 300_000;
const INSTRUCTIONS_PER_CREDIT: u64 = 64;
/// The first launch with each of this many sizes of block is checked for nothing.
const FREE_SHAPES: usize = 4;

pub(super) struct Budget {
    launches: u64,
    /// Checks grow rarer, since each holds up all other threads.
    next_due: u64,
    credit: i64,
    /// As the last check found it.
    instructions_per_warp: u64,
    shapes: Vec<Dim3>,
}

impl Budget {
    pub fn new() -> Budget {
        Budget {
            launches: 0,
            next_due: 0,
            credit: FIRST_CREDIT,
            instructions_per_warp: 0,
            shapes: Vec::new(),
        }
    }

    /// `None` if this launch is not to be checked.
    pub fn next_launch(&mut self, launch: &Launch, has_suspects: bool) -> Option<Allowance> {
        self.launches += 1;
        let blocks = launch.blocks();
        let earned =
            launch.warps().saturating_mul(self.instructions_per_warp) / INSTRUCTIONS_PER_CREDIT;
        self.credit = self.credit.saturating_add_unsigned(earned).min(2 * IN_ALL as i64);
        let in_order = if has_suspects { IN_ORDER_WITH_SUSPECTS } else { IN_ORDER };
        if self.shapes.len() < FREE_SHAPES && !self.shapes.contains(&launch.block) {
            self.shapes.push(launch.block);
            return Some(Allowance { in_order, in_all: IN_ALL, blocks, is_on_credit: false });
        }
        let credit = u64::try_from(self.credit).ok().filter(|&credit| credit >= IN_ORDER)?;
        (self.launches >= self.next_due).then(|| {
            self.next_due = self.launches + self.launches / 4 + 1;
            Allowance {
                in_order: in_order.min(credit),
                in_all: credit.min(IN_ALL),
                blocks,
                is_on_credit: true,
            }
        })
    }

    pub fn pay(&mut self, allowance: Allowance, spent: u64, instructions_per_warp: u64) {
        if allowance.is_on_credit {
            self.credit -= spent as i64;
        }
        self.instructions_per_warp = instructions_per_warp;
    }
}
