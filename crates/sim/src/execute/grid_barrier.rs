//! The driver's barrier across a cooperative grid, behind `cudaCGSynchronize`, which Numba calls.
//!
//! A block first meets at its own barrier 0, then arrives here and runs no more until the last
//! block has. Like the driver's other functions, this issues no instructions that are counted.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

pub(super) const GET_HANDLE: &str = "__cuda_syscall_CGS_get_intrinsic_handle";
pub(super) const SYNCHRONIZE: &str = "__cuda_syscall_CGS_sync";

/// One thread calls for its whole block, between two barriers of its own.
pub(super) const FOR_THE_BLOCK: u32 = 1;

#[derive(Default)]
pub(super) struct GridBarrier {
    /// Over all of its rounds.
    arrivals: AtomicU64,
    is_abandoned: AtomicBool,
}

pub(super) enum Passage {
    Open,
    Shut,
    /// A block has ended without arriving.
    Never,
}

impl GridBarrier {
    /// Returns the number of arrivals that ends this round.
    pub fn arrive(&self, blocks: u64) -> u64 {
        (self.arrivals.fetch_add(1, AcqRel) + 1).next_multiple_of(blocks)
    }

    pub fn note_ended_block(&self) {
        self.is_abandoned.store(true, Release);
    }

    pub fn passage(&self, awaited: u64) -> Passage {
        // Read first: a block that ended after this round has been counted in it.
        let is_abandoned = self.is_abandoned.load(Acquire);
        match self.arrivals.load(Acquire) >= awaited {
            true => Passage::Open,
            false if is_abandoned => Passage::Never,
            false => Passage::Shut,
        }
    }
}
