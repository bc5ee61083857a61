//! The path that each thread of a sampled warp took, and the memory that it touched first.

use lanes::{Lanes, Mask};
use sim::WarpPlace;

use super::plan::Plan;
use super::touches::Touches;

const MULTIPLIER: u32 = 0x9e37_79b1;

pub(super) struct WarpPaths {
    pub place: WarpPlace,
    pub lanes: Mask,
    /// For each run of the kernel, one more than its place in `visits`, or 0.
    slots: Vec<u32>,
    pub visits: Vec<Visits>,
    /// A hash of the runs that each lane issued, in order.
    pub signatures: Lanes<u32>,
    /// The same hash for the issues since the active lanes last changed, yet to be given to them.
    stretch: Stretch,
    pub touches: Touches,
}

/// The issues of one run.
pub(super) struct Visits {
    pub run: usize,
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
    pub fn new(plan: &Plan, place: WarpPlace, lanes: Mask) -> WarpPaths {
        WarpPaths {
            place,
            lanes,
            slots: vec![0; plan.runs.len()],
            visits: Vec::new(),
            signatures: Lanes::splat(0),
            stretch: Stretch { lanes, hash: 0, shift: 1 },
            touches: Touches::new(lanes),
        }
    }

    #[inline(always)]
    pub fn issue(&mut self, run: usize, active: Mask) {
        if active != self.stretch.lanes {
            self.end_stretch(active);
        }
        let Stretch { hash, shift, .. } = &mut self.stretch;
        *hash = hash.wrapping_mul(MULTIPLIER).wrapping_add(run as u32 + 1);
        *shift = shift.wrapping_mul(MULTIPLIER);

        if self.slots[run] == 0 {
            self.first_visit(run);
        }
        let visits = &mut self.visits[self.slots[run] as usize - 1];
        if active != visits.latest || visits.repeats == u32::MAX {
            visits.settle(active);
        }
        visits.repeats += 1;
    }

    #[cold]
    fn first_visit(&mut self, run: usize) {
        self.visits.push(Visits {
            run,
            issues: 0,
            by_lane: Lanes::splat(0),
            latest: 0,
            repeats: 0,
        });
        self.slots[run] = self.visits.len() as u32;
    }

    #[inline(always)]
    fn end_stretch(&mut self, next: Mask) {
        let Stretch { lanes, hash, shift } = self.stretch;
        self.signatures = Lanes::from_fn(|lane| {
            let own = self.signatures[lane];
            if lanes >> lane & 1 != 0 { own.wrapping_mul(shift).wrapping_add(hash) } else { own }
        });
        self.stretch = Stretch { lanes: next, hash: 0, shift: 1 };
    }

    pub fn finish(mut self) -> WarpPaths {
        self.end_stretch(0);
        for visits in &mut self.visits {
            visits.settle(0);
        }
        self.slots = Vec::new();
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
