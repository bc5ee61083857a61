//! How the lanes of a warp part and meet again.
//!
//! A branch splits the running group. The side that falls through runs first, and the group that
//! began to wait last runs next. Groups join only where an instruction makes them wait for one
//! another, never merely by passing the same address.

use lanes::{Lanes, Mask, WIDTH, first_lane, lanes_of};

use super::barrier::Arrival;

/// Lanes that run together, and the run that they go on with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Group {
    pub run: u32,
    pub lanes: Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Until {
    /// `BSYNC`: these lanes have reached the same barrier register, or left it.
    Joined { barrier: crate::registers::Slot, expected: Mask },
    /// `WARPSYNC`: these lanes have reached one too, anywhere.
    Synced { expected: Mask, exclusive: bool },
    /// `WARPSYNC.COLLECTIVE`: as that, and then all run one body.
    Collected { expected: Mask },
    /// `BAR`: the whole warp has reached it.
    Barrier(Arrival),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Parked {
    pub group: Group,
    pub until: Until,
}

#[derive(Default)]
pub(super) struct Convergence {
    /// Lanes that have not exited.
    pub alive: Mask,
    /// The last runs next.
    pub ready: Vec<Group>,
    pub parked: Vec<Parked>,
    /// Where each lane goes after `ENDCOLLECTIVE`.
    pub resume: Lanes,
}

impl Until {
    pub fn expected(self) -> Mask {
        match self {
            Until::Joined { expected, .. }
            | Until::Synced { expected, .. }
            | Until::Collected { expected } => expected,
            Until::Barrier(_) => lanes::ALL,
        }
    }

    fn meets(self, other: Until) -> bool {
        match (self, other) {
            (Until::Barrier(own), Until::Barrier(other)) => own.id == other.id,
            (Until::Synced { expected, .. }, Until::Synced { expected: other, .. }) => {
                expected == other
            }
            _ => self == other,
        }
    }
}

impl Convergence {
    pub fn start(&mut self, lanes: Mask) {
        self.alive = lanes;
        self.parked.clear();
        self.ready.clear();
        self.ready.push(Group { run: 0, lanes });
    }

    #[inline(always)]
    pub fn defer(&mut self, run: u32, lanes: Mask) {
        if lanes != 0 {
            self.ready.push(Group { run, lanes });
        }
    }

    /// Defers the lanes by the run that each goes to, so that the lowest lane's comes up first.
    /// Returns the number of groups.
    pub fn scatter(&mut self, runs: &Lanes, lanes: Mask) -> u32 {
        let before = self.ready.len();
        for (run, lanes) in by_value(runs, lanes) {
            self.ready.insert(before, Group { run, lanes });
        }
        (self.ready.len() - before) as u32
    }

    /// Makes a group wait. If it was the last that others were waiting for, all become ready.
    #[inline]
    pub fn park(&mut self, group: Group, until: Until) {
        let twin = self
            .parked
            .iter_mut()
            .rev()
            .find(|parked| parked.group.run == group.run && parked.until == until);
        match twin {
            Some(twin) if !matches!(until, Until::Barrier(_)) => twin.group.lanes |= group.lanes,
            _ => self.parked.push(Parked { group, until }),
        }
        self.release_if_complete(until);
    }

    /// Returns the waits that ended only because lanes which they named are gone.
    pub fn exit(&mut self, lanes: Mask) -> Vec<Parked> {
        self.alive &= !lanes;
        let named = |parked: &Parked| {
            matches!(parked.until, Until::Synced { .. } | Until::Collected { .. })
                && parked.until.expected() & lanes != 0
        };
        let abandoned = self.parked.iter().copied().filter(named).collect();
        self.release_all_complete();
        abandoned
    }

    /// `BREAK`: those who wait for `expected` at this barrier no longer wait for `lanes`.
    pub fn excuse(&mut self, barrier: crate::registers::Slot, expected: Mask, lanes: Mask) {
        let narrowed = Until::Joined { barrier, expected: expected & !lanes };
        for parked in self
            .parked
            .iter_mut()
            .filter(|parked| parked.until == Until::Joined { barrier, expected })
        {
            parked.until = narrowed;
        }
        self.release_if_complete(narrowed);
    }

    /// If every lane is at one block barrier, makes them ready for when it opens.
    pub fn barrier_arrival(&mut self) -> Option<Arrival> {
        let until @ Until::Barrier(mut arrival) = self.parked.last()?.until else { return None };
        if self.arrived(until) != self.alive {
            return None;
        }
        arrival.votes = [0; 2];
        for parked in &self.parked {
            if let Until::Barrier(part) = parked.until {
                arrival.votes = [0, 1].map(|side| arrival.votes[side] + part.votes[side]);
            }
        }
        self.release(until);
        Some(arrival)
    }

    /// Lets the latest group at a `BSYNC` go on without those it waits for, which are themselves
    /// waiting. Returns the barrier's register and lanes, or `None` if no group is at one.
    pub fn give_up_joining(&mut self) -> Option<(crate::registers::Slot, Mask, Mask)> {
        let until = self
            .parked
            .iter()
            .rev()
            .map(|parked| parked.until)
            .find(|until| matches!(until, Until::Joined { .. }))?;
        let Until::Joined { barrier, expected } = until else { return None };
        let leaving = self.arrived(until);
        self.release(until);
        Some((barrier, expected, leaving))
    }

    fn arrived(&self, until: Until) -> Mask {
        self.parked
            .iter()
            .filter(|parked| parked.until.meets(until))
            .fold(0, |all, parked| all | parked.group.lanes)
    }

    #[inline]
    fn release_if_complete(&mut self, until: Until) -> bool {
        let complete = !matches!(until, Until::Barrier(_))
            && until.expected() & self.alive & !self.arrived(until) == 0;
        if complete {
            self.release(until);
        }
        complete
    }

    fn release_all_complete(&mut self) {
        let mut at = 0;
        while let Some(parked) = self.parked.get(at) {
            at = if self.release_if_complete(parked.until) { 0 } else { at + 1 };
        }
    }

    /// Those that go on from the same place become one group.
    fn release(&mut self, until: Until) {
        let before = self.ready.len();
        let body = self
            .parked
            .iter()
            .rev()
            .find(|parked| parked.until.meets(until))
            .map(|parked| parked.group.run);
        let Convergence { parked, ready, .. } = self;
        parked.retain(|parked| {
            if !parked.until.meets(until) {
                return true;
            }
            let run = if let Until::Collected { .. } = until {
                body.unwrap_or(parked.group.run)
            } else {
                parked.group.run
            };
            match ready[before..].iter_mut().find(|group| group.run == run) {
                Some(group) => group.lanes |= parked.group.lanes,
                None => ready.push(Group { run, lanes: parked.group.lanes }),
            }
            false
        });
    }

    /// Joins the groups made ready since `before` that go on from the same place.
    pub fn merge_since(&mut self, before: usize) {
        let mut at = before;
        while at < self.ready.len() {
            let group = self.ready[at];
            match self.ready[at + 1..].iter_mut().find(|later| later.run == group.run) {
                Some(later) => {
                    later.lanes |= group.lanes;
                    self.ready.remove(at);
                }
                None => at += 1,
            }
        }
    }
}

/// The lanes that hold each distinct value, in order of their lowest.
pub(super) fn by_value<T: Copy + PartialEq>(
    values: &Lanes<T>,
    mut lanes: Mask,
) -> impl Iterator<Item = (T, Mask)> {
    std::iter::from_fn(move || {
        let value = (lanes != 0).then(|| values[first_lane(lanes)])?;
        let same = (0..WIDTH).fold(0, |same, lane| same | u32::from(values[lane] == value) << lane)
            & lanes;
        lanes &= !same;
        Some((value, same))
    })
}

pub(super) fn set_lanes(values: &mut Lanes, lanes: Mask, value: u32) {
    lanes_of(lanes).for_each(|lane| values[lane] = value);
}
