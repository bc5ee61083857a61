//! The first accesses to global memory of each thread of a sampled warp.

use lanes::{Mask, WIDTH, lanes_of};
use sim::{Access, AccessKind, Space};

/// How many of each thread's accesses are kept.
const MAX_ACCESSES: usize = 16;
const SECTOR_BYTES: u64 = 32;

pub(super) struct Touches {
    /// The lanes that have room for more.
    open: Mask,
    counts: [u8; WIDTH],
    /// For each lane, a hash of each access: its instruction, how often the thread had issued that
    /// before, and its sector. Lanes of one warp with equal hashes share a request.
    requests: Vec<[u64; MAX_ACCESSES]>,
    /// The accesses so far: the instruction, and the lanes that made it.
    history: Vec<(usize, Mask)>,
    /// Each sector, doubled, plus 1 if it was written. Some are there several times.
    pub sectors: Vec<u64>,
}

impl Touches {
    pub fn new(lanes: Mask) -> Touches {
        Touches {
            open: lanes,
            counts: [0; WIDTH],
            requests: vec![[0; MAX_ACCESSES]; WIDTH],
            history: Vec::new(),
            sectors: Vec::new(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.open != 0
    }

    pub fn add(&mut self, access: &Access) {
        let lanes = access.lanes & self.open;
        if access.space != Space::Global || lanes == 0 {
            return;
        }
        let mut repetitions = [0; WIDTH];
        for (_, earlier) in self.history.iter().filter(|(own, _)| *own == access.instruction) {
            (0..WIDTH).for_each(|lane| repetitions[lane] += earlier >> lane & 1);
        }
        self.history.push((access.instruction, lanes));
        for lane in lanes_of(lanes) {
            let sector = access.addresses[lane] / SECTOR_BYTES;
            let issue = (access.instruction * MAX_ACCESSES) as u64 + u64::from(repetitions[lane]);
            let count = usize::from(self.counts[lane]);
            self.requests[lane][count] = issue.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ sector;
            self.counts[lane] += 1;
            if count + 1 == MAX_ACCESSES {
                self.open &= !(1 << lane);
            }
            let touched = sector << 1 | u64::from(access.kind != AccessKind::Load);
            if self.sectors.last() != Some(&touched) {
                self.sectors.push(touched);
            }
        }
    }

    pub fn of_lane(&self, lane: usize) -> &[u64] {
        &self.requests[lane][..self.counts[lane].into()]
    }
}
