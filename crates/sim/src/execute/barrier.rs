//! A block's barriers. They count whole warps, however few of a warp's lanes are left.

use crate::instructions::Reduction;

/// Those that `BAR` names come first, and then one for each warpgroup.
pub(super) const NAMED_BARRIERS: u32 = 16;
pub(super) const BARRIERS: usize = NAMED_BARRIERS as usize + 8;
/// The id of an [`Arrival`] at the cluster's barrier.
pub(super) const CLUSTER_BARRIER: u32 = BARRIERS as u32;

/// A warp all of whose lanes have reached a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Arrival {
    pub id: u32,
    /// Zero means the whole block.
    pub threads: u32,
    pub waits: bool,
    pub reduction: Option<Reduction>,
    /// Lanes whose predicate held, and lanes whose predicate did not.
    pub votes: [u32; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockBarrier {
    pub arrived_warps: u32,
    /// A bit for each warp that waits here.
    pub waiting: u32,
    threads: u32,
    reduction: Option<Reduction>,
    votes: [u32; 2],
    /// The basic block that all who have arrived go on with, if that is one.
    resumes_at: Option<u32>,
}

pub(super) struct Opening {
    /// A bit for each warp to wake.
    pub woken: u32,
    /// Of a reduction.
    pub result: Option<u32>,
    /// It was for the whole block, but not all threads came, or not to one instruction.
    pub is_suspect: bool,
}

impl BlockBarrier {
    #[inline]
    pub fn arrive(&mut self, warp: u32, arrival: Arrival, resumes_at: Option<u32>) {
        self.resumes_at =
            resumes_at.filter(|_| self.arrived_warps == 0 || self.resumes_at == resumes_at);
        self.arrived_warps += 1;
        self.waiting |= u32::from(arrival.waits) << warp;
        self.threads = arrival.threads;
        self.reduction = self.reduction.or(arrival.reduction);
        self.votes = [0, 1].map(|side| self.votes[side] + arrival.votes[side]);
    }

    /// `live` has a bit for each warp that has not ended.
    #[inline]
    pub fn expected_warps(&self, live: u32) -> u32 {
        if self.threads == 0 { live.count_ones() } else { self.threads.div_ceil(32) }
    }

    /// If all have arrived, empties it.
    #[inline]
    pub fn open(&mut self, live: u32, threads_in_block: u32) -> Option<Opening> {
        if self.arrived_warps == 0 || self.arrived_warps < self.expected_warps(live) {
            return None;
        }
        let BlockBarrier { waiting, reduction, votes: [yes, no], threads, resumes_at, .. } =
            std::mem::take(self);
        let result = reduction.map(|reduction| match reduction {
            Reduction::Count => yes,
            Reduction::All => u32::from(no == 0),
            Reduction::Any => u32::from(yes > 0),
        });
        let is_suspect = threads == 0 && (yes + no < threads_in_block || resumes_at.is_none());
        Some(Opening { woken: waiting, result, is_suspect })
    }
}
