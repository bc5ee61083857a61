//! The path that each thread of a sampled warp took, and for some warps their requests.
//!
//! A path is kept as a count of visits to each basic block, and a polynomial rolling hash of their
//! order. Both are run-length encoded: lanes are updated only when the active mask changes.

use lanes::{Lanes, Mask};
use sim::{Issue, WarpId};

use super::plan::Plan;
use super::requests::Requests;

const MULTIPLIER: u32 = 0x9e37_79b1;

#[derive(Clone)]
pub(super) struct WarpPaths {
    pub id: WarpId,
    pub lanes: Mask,
    /// For each basic block of the kernel, one more than its place in `visits`, or 0.
    visit_indices: Vec<u32>,
    pub visits: Vec<Visits>,
    /// A hash of the basic blocks that each lane issued, in order.
    pub signatures: Lanes<u32>,
    /// The same hash for the issues since the active lanes last changed, yet to be given to them.
    stretch: Stretch,
    /// From which basic block to which lanes went, where an indirect jump parted them.
    pub indirect_jumps: Vec<(usize, usize)>,
    /// The latest such jump, and the lanes that have issued nothing since.
    jumping: (usize, Mask),
    pub requests: Option<Requests>,
}

/// The issues of one basic block.
#[derive(Clone)]
pub(super) struct Visits {
    pub basic_block: usize,
    pub issues: u64,
    pub by_lane: Lanes<u32>,
    /// The latest `repeats` issues were all by these lanes, and are not in `by_lane` yet.
    latest: Mask,
    repeats: u32,
}

#[derive(Clone, Copy)]
struct Stretch {
    lanes: Mask,
    hash: u32,
    /// The multiplier to the power of the stretch's length.
    shift: u32,
}

impl WarpPaths {
    pub fn new(plan: &Plan, id: WarpId, lanes: Mask, keeps_requests: bool) -> WarpPaths {
        WarpPaths {
            id,
            lanes,
            visit_indices: vec![0; plan.basic_blocks.len()],
            visits: Vec::new(),
            signatures: Lanes::splat(0),
            stretch: Stretch { lanes, hash: 0, shift: 1 },
            indirect_jumps: Vec::new(),
            jumping: (0, 0),
            requests: keeps_requests.then(|| Requests::new(plan)),
        }
    }

    #[inline(always)]
    pub fn issue(&mut self, plan: &Plan, issue: &Issue) {
        let Issue { basic_block, active, .. } = *issue;
        if active != self.stretch.lanes {
            self.end_stretch(active);
            if self.jumping.1 & active != 0 {
                self.land(basic_block, active);
            }
        }
        if issue.divergent_targets != 0 && plan.basic_blocks[basic_block].is_indirect {
            self.jumping = (basic_block, active);
        }
        let Stretch { hash, shift, .. } = &mut self.stretch;
        *hash = hash.wrapping_mul(MULTIPLIER).wrapping_add(basic_block as u32 + 1);
        *shift = shift.wrapping_mul(MULTIPLIER);

        if self.visit_indices[basic_block] == 0 {
            self.first_visit(basic_block);
        }
        let visits = &mut self.visits[self.visit_indices[basic_block] as usize - 1];
        if active != visits.latest || visits.repeats == u32::MAX {
            visits.settle(active);
        }
        visits.repeats += 1;
    }

    #[cold]
    fn land(&mut self, basic_block: usize, active: Mask) {
        self.jumping.1 &= !active;
        if !self.indirect_jumps.contains(&(self.jumping.0, basic_block)) {
            self.indirect_jumps.push((self.jumping.0, basic_block));
        }
    }

    #[cold]
    fn first_visit(&mut self, basic_block: usize) {
        self.visits.push(Visits {
            basic_block,
            issues: 0,
            by_lane: Lanes::splat(0),
            latest: 0,
            repeats: 0,
        });
        self.visit_indices[basic_block] = self.visits.len() as u32;
        self.requests.iter_mut().for_each(Requests::expect_more);
    }

    #[inline(always)]
    fn end_stretch(&mut self, next: Mask) {
        let Stretch { lanes, hash, shift } = self.stretch;
        self.signatures = Lanes::from_fn(|lane| {
            let before = self.signatures[lane];
            if lanes >> lane & 1 != 0 {
                before.wrapping_mul(shift).wrapping_add(hash)
            } else {
                before
            }
        });
        self.stretch = Stretch { lanes: next, hash: 0, shift: 1 };
    }

    pub fn finish(mut self) -> WarpPaths {
        self.end_stretch(0);
        for visits in &mut self.visits {
            visits.settle(0);
        }
        self.visit_indices = Vec::new();
        self
    }
}

impl Visits {
    #[inline(always)]
    fn settle(&mut self, next: Mask) {
        let (latest, repeats) = (self.latest, self.repeats);
        self.by_lane = Lanes::from_fn(|lane| {
            self.by_lane[lane].wrapping_add(if latest >> lane & 1 != 0 { repeats } else { 0 })
        });
        self.issues += u64::from(repeats);
        (self.latest, self.repeats) = (next, 0);
    }
}
