//! The order of a launch's blocks: as numbered at first, and scattered once the launch proves long,
//! so that whenever it is ended, the blocks that ran are a fair sample of the rest.
//!
//! The rest is cut into chunks of neighbouring blocks, which keeps the host's caches useful. Chunks
//! are visited along a golden-ratio sequence (a rank-1 lattice), every prefix of which is spread
//! evenly. Those with warps that are traced or followed come first; they are a fair sample too.
//! Each block is handed out exactly once.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::pace::Pace;

/// Chunks are as large as leaves this many of them, but take about a millisecond at most.
const CHUNKS: u64 = 1 << 16;
/// Under a time limit, a finer sample is worth more than the caches.
const CHUNKS_WITH_DEADLINE: u64 = 1 << 18;
const CHUNKS_BEFORE_LONG: u64 = 512;
/// The first blocks may be far quicker than the next, so no claim is sized by them alone.
const MAX_CLAIMED_WARPS: u64 = 1024;

/// What another order of its blocks could do to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reordering {
    /// Nothing, unless it has a data race.
    Harmless,
    /// Its results could differ as they do on a GPU. It is scattered only if it cannot end in time.
    ChangesResults,
    /// A block may wait for an earlier one, so it is never scattered.
    MayHang,
}

pub(crate) struct Dispatcher {
    pub pace: Pace,
    reordering: Reordering,
    blocks: u64,
    max_claim: u64,
    unit: u64,
    order: Mutex<Order>,
}

enum Order {
    Numbered {
        next: u64,
    },
    /// Chunks of `chunk` blocks, by their numbers. The blocks before `from` are left out.
    Scattered {
        from: u64,
        chunk: u64,
        chunks: Box<dyn Iterator<Item = u64> + Send>,
    },
}

pub(crate) struct Claim {
    /// Empty if none is left.
    pub blocks: Range<u64>,
    pub is_scattered: bool,
}

impl Dispatcher {
    /// A chunk holds whole units of `unit` blocks.
    pub fn new(
        pace: Pace,
        reordering: Reordering,
        blocks: u64,
        warps_per_block: u64,
        unit: u64,
    ) -> Dispatcher {
        let max_claim = (MAX_CLAIMED_WARPS / warps_per_block).max(1);
        let order = Mutex::new(Order::Numbered { next: 0 });
        Dispatcher { pace, reordering, blocks, max_claim, unit, order }
    }

    /// `None` where blocks must keep the simulator's order. `sampled` lists the blocks to put first.
    pub fn claim(&self, wanted: u64, sampled: impl FnOnce() -> Vec<u64>) -> Option<Claim> {
        if self.reordering == Reordering::MayHang {
            return None;
        }
        let order = &mut *self.order.lock().unwrap_or_else(PoisonError::into_inner);
        if let Order::Numbered { next } = *order
            && self.should_scatter(next)
        {
            *order = self.scatter(next, sampled());
        }
        Some(match order {
            Order::Numbered { next } => {
                let blocks = *next..self.blocks.min(*next + wanted.min(self.max_claim));
                *next = blocks.end;
                Claim { blocks, is_scattered: false }
            }
            Order::Scattered { from, chunk, chunks } => {
                let first = chunks.next().map_or(self.blocks, |number| number * *chunk);
                let blocks = first.max(*from)..self.blocks.min(first + *chunk);
                Claim { blocks, is_scattered: true }
            }
        })
    }

    fn should_scatter(&self, claimed: u64) -> bool {
        (1..self.blocks).contains(&claimed) && {
            let now = Instant::now();
            self.pace.is_long(now)
                && (self.reordering == Reordering::Harmless
                    || self.pace.is_hopeless(now, claimed, self.blocks))
        }
    }

    fn scatter(&self, from: u64, sampled: Vec<u64>) -> Order {
        let chunks = if self.pace.deadline.is_some() { CHUNKS_WITH_DEADLINE } else { CHUNKS };
        let chunk = (self.blocks / chunks).min(from / CHUNKS_BEFORE_LONG).clamp(1, self.max_claim);
        let chunk = chunk.next_multiple_of(self.unit);
        let left = from / chunk..self.blocks.div_ceil(chunk);
        let sampled = sampled.into_iter().map(|block| block / chunk);
        let sampled: BTreeSet<_> = sampled.filter(|chunk| left.contains(chunk)).collect();
        let listed = Vec::from_iter(sampled.iter().copied());
        let first = lattice(0..listed.len() as u64).map(move |index| listed[index as usize]);
        let rest = lattice(left).filter(move |chunk| !sampled.contains(chunk));
        Order::Scattered { from, chunk, chunks: Box::new(first.chain(rest)) }
    }
}

/// Each number of the range once.
fn lattice(range: Range<u64>) -> impl Iterator<Item = u64> {
    let count = range.end - range.start;
    let mut step = ((count as f64 * (5f64.sqrt() - 1.0) / 2.0) as u64).max(1);
    while gcd(step, count) > 1 && count > 0 {
        step += 1;
    }
    (0..count).scan(0, move |offset, _| {
        *offset = (*offset + step) % count;
        Some(range.start + *offset)
    })
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The claims of a launch that has run for a minute, until none is left.
    fn claims(reordering: Reordering, time_left: Option<u64>, blocks: u64) -> Vec<Range<u64>> {
        let now = Instant::now();
        let deadline = time_left.map(|seconds| now + Duration::from_secs(seconds));
        let pace = Pace { started: now - Duration::from_secs(60), deadline };
        let dispatcher = Dispatcher::new(pace, reordering, blocks, 8, 2);
        let claim = || Some(dispatcher.claim(3, || vec![0, blocks / 2, blocks / 2 + 1])?.blocks);
        std::iter::from_fn(claim).take_while(|blocks| !blocks.is_empty()).collect()
    }

    #[test]
    fn each_block_is_handed_out_once() {
        for blocks in (1..60).chain([1024, 300_001]) {
            let all = claims(Reordering::Harmless, None, blocks).into_iter().flatten();
            let mut all: Vec<_> = all.collect();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..blocks), "{blocks}");
        }
    }

    #[test]
    fn sampled_blocks_come_first_and_the_rest_spread_evenly() {
        let claims = claims(Reordering::Harmless, None, 100_000);
        assert_eq!(claims[..2], [0..3, 50_000..50_002]);
        for tenth in 0..10 {
            let within = claims[2..202].iter().filter(|blocks| blocks.start / 10_000 == tenth);
            assert!((18..=22).contains(&within.count()), "{tenth}");
        }
    }

    #[test]
    fn results_that_depend_on_the_order_keep_it_while_the_launch_can_end() {
        let is_in_order =
            |left| claims(Reordering::ChangesResults, left, 90).is_sorted_by_key(|it| it.start);
        assert!(is_in_order(None) && is_in_order(Some(3600)) && !is_in_order(Some(60)));
        assert_eq!(claims(Reordering::MayHang, Some(1), 90), []);
    }
}
