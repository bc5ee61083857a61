//! The accesses that a sampled warp made.

use lanes::{Lanes, WIDTH, lanes_of};
use sim::{Access, Space};

use super::plan::Plan;

/// Past this many, a warp keeps only each instruction's first two.
const MANY: usize = 512;
const MOST: usize = 2048;
/// Watching slows a warp, so it pauses after this many accesses in a row that were not kept.
const PATIENCE: u32 = 512;

/// Each instruction's first accesses, up to its quota in the [`Plan`].
#[derive(Clone)]
pub(super) struct Requests {
    pub kept: Vec<Access>,
    /// For each instruction that accesses memory, how many are kept.
    counts: Vec<u8>,
    ignored: u32,
}

impl Requests {
    pub fn new(plan: &Plan) -> Requests {
        Requests { kept: Vec::new(), counts: vec![0; plan.quotas.len()], ignored: 0 }
    }

    pub fn wants_more(&self) -> bool {
        self.ignored < PATIENCE && self.kept.len() < MOST
    }

    /// The warp has reached code that it had not run before.
    pub fn expect_more(&mut self) {
        self.ignored = 0;
    }

    pub fn add(&mut self, plan: &Plan, access: &Access) {
        let Some(site) = plan.access_site(access.instruction) else { return };
        let quota = if self.kept.len() < MANY { plan.quotas[site] } else { 2 };
        if self.counts[site] < quota {
            self.counts[site] += 1;
            self.kept.push(access.clone());
            self.ignored = 0;
        } else {
            self.ignored += 1;
        }
    }

    /// Each thread's part in them. Threads that share a warp share a request if it is the same
    /// instruction's, and they had made that access equally often.
    pub fn by_thread(&self, plan: &Plan) -> Vec<Vec<Part<'_>>> {
        let mut threads = vec![Vec::new(); WIDTH];
        let mut repetitions = vec![[0u8; WIDTH]; plan.quotas.len()];
        for access in self.kept.iter().filter(|access| access.space == Space::Global) {
            let Some(site) = plan.access_site(access.instruction) else { continue };
            for lane in lanes_of(access.lanes) {
                let key = (site as u32) << 8 | u32::from(repetitions[site][lane]);
                repetitions[site][lane] += 1;
                threads[lane].push(Part { access, key, lane: lane as u8 });
            }
        }
        threads
    }
}

/// One thread's part in an access.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    access: &'a Access,
    /// The instruction's site and the thread's repetition of it.
    key: u32,
    lane: u8,
}

/// Deals threads into warps, and makes the requests that those warps would.
pub(super) struct Dealer {
    /// For each key, one more than the index of its request, or 0.
    requests: Vec<u32>,
}

impl Dealer {
    pub fn new(plan: &Plan) -> Dealer {
        Dealer { requests: vec![0; plan.quotas.len() << 8] }
    }

    pub fn warp<'a>(&mut self, threads: impl Iterator<Item = &'a [Part<'a>]>) -> Vec<Access> {
        let (mut made, mut keys) = (Vec::<Access>::new(), Vec::new());
        for (lane, parts) in threads.enumerate() {
            for part in parts {
                let request = &mut self.requests[part.key as usize];
                if *request == 0 {
                    made.push(Access { lanes: 0, addresses: Lanes::splat(0), ..*part.access });
                    keys.push(part.key);
                    *request = made.len() as u32;
                }
                let access = &mut made[*request as usize - 1];
                access.lanes |= 1 << lane;
                access.addresses[lane] = part.access.addresses[part.lane.into()];
            }
        }
        keys.into_iter().for_each(|key| self.requests[key as usize] = 0);
        made
    }
}
