//! Independent thread scheduling: which lanes of a warp run next, and where they reconverge.
//!
//! The algorithm is the hardware's. A divergent branch runs one side and pushes the other on a
//! stack. `BSSY` names the members of a convergence barrier, and `BSYNC` blocks them until all have
//! arrived. `YIELD` sets a group aside. When the stack is empty, a round-robin pointer chooses
//! among the blocked and yielded lanes, so every lane runs in the end. NVIDIA documents none of the
//! details: they were fitted to a Hopper GPU, and `docs/architecture.md` lists them.
//!
//! Invariants, between basic blocks:
//! - A live lane is in exactly one group: running, ready, waiting or parked.
//! - `waiting` has at most one entry for each instruction.
//! - `blocked` and `woken` are disjoint, and hold only lanes of `waiting`.

use lanes::{ALL, Lanes, Mask, WIDTH, first_lane, lanes_of};

use super::barrier::Arrival;
use crate::state::ConvergenceBarriers;

/// Lanes that run together, and the basic block that they go on with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Group {
    pub basic_block: u32,
    pub lanes: Mask,
}

/// Lanes at a `BSYNC`, or without a barrier at a `YIELD`.
#[derive(Clone, Copy, Debug)]
struct Waiting {
    group: Group,
    barrier: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Until {
    /// `WARPSYNC`: these lanes have reached one too, anywhere.
    Synced(Mask),
    /// `WARPSYNC.COLLECTIVE`: as that, and then all run one body.
    Collected(Mask),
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
    /// A stack: the last runs next.
    pub ready: Vec<Group>,
    /// Lanes at a `WARPSYNC` or a `BAR`.
    pub parked: Vec<Parked>,
    /// Where each lane goes after `ENDCOLLECTIVE`.
    pub resume: Lanes,
    /// The ready lanes that a branch deferred, and those of them that took it.
    branched: Mask,
    jumped: Mask,
    /// The top of `ready` is the running group, so taking it is no switch between groups.
    is_suspended: bool,
    /// Ready lanes that must try this barrier again before they go on.
    retrying: Vec<(Mask, u8)>,
    waiting: Vec<Waiting>,
    /// Lanes that have arrived at a `BSYNC`. Every barrier counts them, whichever it was.
    blocked: Mask,
    /// Waiting lanes that a barrier left behind when it opened. A `BSYNC` must be tried again.
    woken: Mask,
    /// The lane that runs when none is ready.
    round_robin: u32,
}

impl Waiting {
    #[inline(always)]
    fn is_at(&self, basic_block: u32, barrier: Option<u8>) -> bool {
        (self.group.basic_block, self.barrier) == (basic_block, barrier)
    }
}

impl Until {
    pub fn expected(self) -> Mask {
        match self {
            Until::Synced(expected) | Until::Collected(expected) => expected,
            Until::Barrier(_) => ALL,
        }
    }

    fn meets(self, other: Until) -> bool {
        match (self, other) {
            (Until::Barrier(this), Until::Barrier(other)) => this.id == other.id,
            _ => self == other,
        }
    }
}

impl Convergence {
    /// The warp before must have ended, which leaves no group behind.
    #[inline(always)]
    pub fn start(&mut self, lanes: Mask) {
        (self.alive, self.round_robin) = (lanes, 0);
        self.suspend(Group { basic_block: 0, lanes });
    }

    /// A branch diverged. Returns the side that runs first: the smaller, or on a tie the
    /// one that falls through.
    #[inline(always)]
    pub fn split(&mut self, through: Group, jumped: Group) -> Group {
        let jumps_first = jumped.lanes.count_ones() < through.lanes.count_ones();
        let (first, second) = if jumps_first { (jumped, through) } else { (through, jumped) };
        self.merge_newest();
        self.ready.push(second);
        self.branched |= second.lanes;
        self.jumped = self.jumped & !second.lanes | if jumps_first { 0 } else { second.lanes };
        first
    }

    /// Keeps the running group for the warp's next time slice.
    #[inline(always)]
    pub fn suspend(&mut self, group: Group) {
        self.ready.push(group);
        self.is_suspended = true;
    }

    /// Takes the next ready group.
    #[inline(always)]
    pub fn next(&mut self, barriers: &mut ConvergenceBarriers) -> Option<Group> {
        let group = self.ready.pop()?;
        if std::mem::take(&mut self.is_suspended) {
            return Some(group);
        }
        self.branched &= !group.lanes;
        self.pass_over(group.lanes);
        if self.retrying.is_empty() { Some(group) } else { self.retry_if_due(barriers, group) }
    }

    #[cold]
    fn retry_if_due(&mut self, barriers: &mut ConvergenceBarriers, group: Group) -> Option<Group> {
        let due = self.retrying.pop_if(|(lanes, _)| *lanes & group.lanes != 0);
        let Some((_, barrier)) = due else { return Some(group) };
        self.retry(barriers, barrier, group).or_else(|| self.next(barriers))
    }

    /// Moves the round-robin pointer off lanes that the warp has switched to.
    #[inline(always)]
    fn pass_over(&mut self, lanes: Mask) {
        self.round_robin = next_lane(self.round_robin, self.alive & !lanes);
    }

    /// A GPU keeps a mask for its newest ready group only. It finds an older group by its address,
    /// which takes in all that branched there in the same way.
    #[inline(always)]
    fn merge_newest(&mut self) {
        if let [older @ .., newest] = &self.ready[..]
            && older.iter().any(|group| group.basic_block == newest.basic_block)
        {
            self.merge_newest_with_twins();
        }
    }

    #[cold]
    fn merge_newest_with_twins(&mut self) {
        let Some(mut newest) = self.ready.pop() else { return };
        let way = |group: &Group| {
            (group.lanes & self.branched != 0)
                .then_some((group.basic_block, group.lanes & self.jumped != 0))
        };
        if let this @ Some(_) = way(&newest) {
            self.ready
                .extract_if(.., |group| way(group) == this)
                .for_each(|twin| newest.lanes |= twin.lanes);
        }
        self.ready.push(newest);
    }

    /// Makes the lanes ready by the basic block that each goes to. Those that go where the lowest
    /// does part from the rest, which part again in the same way. The smaller side is first each
    /// time.
    pub fn scatter(&mut self, basic_blocks: &Lanes, mut rest: Mask) {
        if by_value(basic_blocks, rest).nth(1).is_some() {
            self.merge_newest();
        }
        let mut after_the_rest = self.ready.len();
        for (basic_block, lanes) in by_value(basic_blocks, rest) {
            rest &= !lanes;
            self.ready.insert(after_the_rest, Group { basic_block, lanes });
            after_the_rest += usize::from(rest.count_ones() < lanes.count_ones());
            self.is_suspended = true;
        }
    }

    /// `BSYNC`. Returns the lanes that go on now, which may be none. The barrier opens when all its
    /// members are blocked, or when nothing else can run: no group is ready, and no lane is woken.
    #[inline(always)]
    pub fn reconverge(
        &mut self,
        barriers: &mut ConvergenceBarriers,
        barrier: u8,
        group: Group,
    ) -> Mask {
        let members = barriers[usize::from(barrier) % 16];
        let others = members & self.alive & !group.lanes;
        if others == 0 {
            barriers[usize::from(barrier) % 16] = 0;
            return group.lanes;
        }
        // Lanes that are not members pass through, and so can run.
        let (arriving, passing) = (group.lanes & members, group.lanes & !members);
        if arriving == 0 {
            return passing;
        }
        if others & !self.blocked != 0 && (passing | self.woken != 0 || !self.ready.is_empty()) {
            self.blocked |= arriving;
            self.wait(Group { lanes: arriving, ..group }, Some(barrier));
            return passing;
        }
        let there = self.waiting_at(group.basic_block, Some(barrier)) & self.blocked & members;
        let lanes = group.lanes | self.stop_waiting(there);
        self.open(barriers, barrier);
        self.pass_over(lanes);
        lanes
    }

    /// Woken lanes arrive at their `BSYNC` again, which no profiler counts as an issue.
    fn retry(
        &mut self,
        barriers: &mut ConvergenceBarriers,
        barrier: u8,
        group: Group,
    ) -> Option<Group> {
        let lanes = self.reconverge(barriers, barrier, group);
        (lanes != 0).then_some(Group { lanes, ..group })
    }

    /// Clears a barrier, and wakes the members that wait elsewhere.
    #[inline(always)]
    fn open(&mut self, barriers: &mut ConvergenceBarriers, barrier: u8) {
        let members = std::mem::take(&mut barriers[usize::from(barrier) % 16]);
        self.woken |= members & self.all_waiting();
        self.blocked &= !members;
    }

    #[inline(always)]
    fn wait(&mut self, group: Group, barrier: Option<u8>) {
        match self.waiting.iter_mut().rfind(|waiting| waiting.is_at(group.basic_block, barrier)) {
            Some(waiting) => waiting.group.lanes |= group.lanes,
            None => self.waiting.push(Waiting { group, barrier }),
        }
    }

    #[inline(always)]
    fn stop_waiting(&mut self, lanes: Mask) -> Mask {
        self.waiting.retain_mut(|waiting| {
            waiting.group.lanes &= !lanes;
            waiting.group.lanes != 0
        });
        self.blocked &= !lanes;
        self.woken &= !lanes;
        lanes
    }

    #[inline(always)]
    fn waiting_at(&self, basic_block: u32, barrier: Option<u8>) -> Mask {
        let there = self.waiting.iter().rfind(|waiting| waiting.is_at(basic_block, barrier));
        there.map_or(0, |waiting| waiting.group.lanes)
    }

    fn waiting_with(&self, lane: usize) -> Option<Waiting> {
        self.waiting.iter().find(|waiting| waiting.group.lanes >> lane & 1 != 0).copied()
    }

    #[inline(always)]
    fn all_waiting(&self) -> Mask {
        self.waiting.iter().fold(0, |all, waiting| all | waiting.group.lanes)
    }

    /// `BREAK`. Returns the group that goes on, which is empty if the lanes that it has freed are
    /// fewer, and so run first.
    pub fn leave(
        &mut self,
        barriers: &mut ConvergenceBarriers,
        barrier: u8,
        group: Group,
        leaving: Mask,
    ) -> Group {
        barriers[usize::from(barrier)] &= !leaving;
        if leaving == 0 {
            return group;
        }
        let Some(freed) = self.free_if_complete(barriers, barrier) else { return group };
        let fewer = freed.lanes.count_ones() < group.lanes.count_ones();
        self.ready.extend(fewer.then_some(group));
        self.ready.push(freed);
        Group { lanes: if fewer { 0 } else { group.lanes }, ..group }
    }

    /// Opens a barrier that has lost its last missing member. The caller makes the result ready.
    fn free_if_complete(
        &mut self,
        barriers: &mut ConvergenceBarriers,
        barrier: u8,
    ) -> Option<Group> {
        let members = barriers[usize::from(barrier)] & self.alive;
        if members == 0 || members & !self.blocked != 0 {
            return None;
        }
        let first = self.waiting_with(first_lane(members))?;
        let lanes = self.stop_waiting(first.group.lanes & members);
        self.open(barriers, barrier);
        self.retrying.extend(first.barrier.map(|barrier| (lanes, barrier)));
        Some(Group { lanes, ..first.group })
    }

    /// `YIELD`: the group waits until none is ready. It must not be the whole warp.
    pub fn yield_to_others(&mut self, group: Group) {
        self.wait(group, None);
    }

    /// For when none is ready: the lane at the round-robin pointer goes on with all that wait at
    /// its instruction. If they were blocked, their barrier is cleared and wakes nobody.
    pub fn choose_waiting(&mut self, barriers: &mut ConvergenceBarriers) -> Option<Group> {
        loop {
            self.round_robin = next_lane(self.round_robin, self.all_waiting());
            let Waiting { group, barrier } = self.waiting_with(self.round_robin as usize)?;
            let were_blocked = group.lanes & self.blocked != 0;
            self.stop_waiting(group.lanes);
            self.pass_over(group.lanes);
            let Some(barrier) = barrier else { return Some(group) };
            if were_blocked {
                barriers[usize::from(barrier)] = 0;
                return Some(group);
            }
            if let Some(group) = self.retry(barriers, barrier, group) {
                return Some(group);
            }
        }
    }

    #[inline(always)]
    pub fn has_waiters(&self) -> bool {
        !(self.parked.is_empty() && self.blocked == 0)
    }

    /// Frees those who waited only for lanes that have now exited.
    pub fn release_after_exit(&mut self, barriers: &mut ConvergenceBarriers, exited: Mask) {
        for barrier in 0..barriers.len() {
            if barriers[barrier] & exited != 0 {
                let freed = self.free_if_complete(barriers, barrier as u8);
                self.ready.extend(freed);
            }
        }
        let mut at = 0;
        while let Some(parked) = self.parked.get(at) {
            at = if self.release_if_complete(parked.until) { 0 } else { at + 1 };
        }
    }

    /// Makes a group wait. If it was the last that others were waiting for, all become ready.
    pub fn park(&mut self, group: Group, until: Until) {
        self.parked.push(Parked { group, until });
        self.release_if_complete(until);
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

    pub fn arrived(&self, until: Until) -> Mask {
        self.parked
            .iter()
            .filter(|parked| parked.until.meets(until))
            .fold(0, |all, parked| all | parked.group.lanes)
    }

    fn release_if_complete(&mut self, until: Until) -> bool {
        let complete = !matches!(until, Until::Barrier(_))
            && until.expected() & self.alive & !self.arrived(until) == 0;
        if complete {
            self.release(until);
        }
        complete
    }

    /// The last to arrive runs first. A collective's body runs where that group arrived.
    fn release(&mut self, until: Until) {
        let before = self.ready.len();
        self.ready.extend(
            self.parked
                .extract_if(.., |parked| parked.until.meets(until))
                .map(|parked| parked.group),
        );
        if let (Until::Collected(_), [earlier @ .., last]) = (until, &mut self.ready[before..]) {
            earlier.iter_mut().for_each(|group| group.basic_block = last.basic_block);
        }
        self.merge_since(before);
    }

    /// Joins the groups made ready since `before` that go on from the same place.
    pub fn merge_since(&mut self, before: usize) {
        let mut at = before;
        while at < self.ready.len() {
            let group = self.ready[at];
            match self.ready[at + 1..]
                .iter_mut()
                .find(|later| later.basic_block == group.basic_block)
            {
                Some(later) => {
                    later.lanes |= group.lanes;
                    self.ready.remove(at);
                }
                None => at += 1,
            }
        }
    }
}

/// The first of `lanes` from `start` up and round, or `start` if there are none.
#[inline(always)]
fn next_lane(start: u32, lanes: Mask) -> u32 {
    (start + lanes.rotate_right(start).trailing_zeros()) % WIDTH as u32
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
