//! How the lanes of a warp part and meet again. The rules were read off the order in which a
//! Hopper GPU runs the lanes of random kernels; `docs/architecture.md` states them in full.

use lanes::{ALL, Lanes, Mask, WIDTH, first_lane, lanes_of};

use super::barrier::Arrival;

/// Lanes that run together, and the run that they go on with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Group {
    pub run: u32,
    pub lanes: Mask,
}

/// The convergence barriers: for each, the lanes that `BSSY` has named and that it waits for.
pub(crate) type Joins = [Mask; 16];

/// Lanes at a `BSYNC`.
#[derive(Clone, Copy, Debug)]
struct Joining {
    group: Group,
    barrier: u8,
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
    /// The last runs next.
    pub ready: Vec<Group>,
    pub parked: Vec<Parked>,
    /// Where each lane goes after `ENDCOLLECTIVE`.
    pub resume: Lanes,
    /// The ready lanes that a branch left waiting, and those of them that took it.
    branched: Mask,
    jumped: Mask,
    joining: Vec<Joining>,
    yielded: Vec<Group>,
    /// Resting lanes that a barrier gave up on. No other gives up until they have run.
    woken: Mask,
    /// It moves on, round the warp, whenever its lane runs.
    overdue: u32,
}

impl Joining {
    fn is_beside(self, other: &Joining) -> bool {
        (self.barrier, self.group.run) == (other.barrier, other.group.run)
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
            (Until::Barrier(own), Until::Barrier(other)) => own.id == other.id,
            _ => self == other,
        }
    }
}

impl Convergence {
    /// The warp before must have ended, which leaves no group behind.
    #[inline(always)]
    pub fn start(&mut self, lanes: Mask) {
        (self.alive, self.overdue) = (lanes, 0);
        self.ready.push(Group { run: 0, lanes });
    }

    /// A branch parted the lanes. Returns the side that runs first: the smaller, or on a tie the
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

    /// The group whose turn it is.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Group> {
        self.ready.pop().inspect(|group| self.branched &= !group.lanes)
    }

    /// A GPU remembers the lanes of its newest waiting group only. It finds an older group's by their
    /// address, which takes in all that branched there in the same way.
    #[inline(always)]
    fn merge_newest(&mut self) {
        if let [older @ .., newest] = &self.ready[..]
            && older.iter().any(|group| group.run == newest.run)
        {
            self.merge_newest_with_twins();
        }
    }

    #[cold]
    fn merge_newest_with_twins(&mut self) {
        let Some(mut newest) = self.ready.pop() else { return };
        let way = |group: &Group| {
            (group.lanes & self.branched != 0)
                .then_some((group.run, group.lanes & self.jumped != 0))
        };
        if let own @ Some(_) = way(&newest) {
            self.ready
                .extract_if(.., |group| way(group) == own)
                .for_each(|twin| newest.lanes |= twin.lanes);
        }
        self.ready.push(newest);
    }

    /// Makes the lanes ready by the run that each goes to. Those that go where the lowest does part
    /// from the rest, which part again in the same way. The smaller side is first each time.
    pub fn scatter(&mut self, runs: &Lanes, mut rest: Mask) {
        if by_value(runs, rest).nth(1).is_some() {
            self.merge_newest();
        }
        let mut after_the_rest = self.ready.len();
        for (run, lanes) in by_value(runs, rest) {
            rest &= !lanes;
            self.ready.insert(after_the_rest, Group { run, lanes });
            after_the_rest += usize::from(rest.count_ones() < lanes.count_ones());
        }
    }

    /// `BSYNC`. Returns the lanes that go on now, which may be none.
    #[inline(always)]
    pub fn join(&mut self, joins: &mut Joins, barrier: u8, group: Group) -> Mask {
        let expected = &mut joins[usize::from(barrier) % 16];
        let missing = *expected & self.alive & !group.lanes;
        if missing == 0 {
            *expected = 0;
            return group.lanes;
        }
        // The usual case: earlier lanes wait at this very instruction, and no others do.
        if group.lanes & !*expected | self.woken == 0 {
            let twin = self
                .joining
                .last_mut()
                .filter(|last| last.group.run == group.run && last.group.lanes & !*expected == 0);
            match twin {
                Some(twin) if twin.group.lanes == missing => {
                    self.joining.pop();
                    *expected = 0;
                    return group.lanes | missing;
                }
                Some(twin) if self.ready.last().is_some_and(|next| next.lanes & missing != 0) => {
                    twin.group.lanes |= group.lanes;
                    return 0;
                }
                None if self.ready.last().is_some_and(|next| next.lanes & missing != 0) => {
                    self.joining.push(Joining { group, barrier });
                    return 0;
                }
                _ => {}
            }
        }
        self.join_in_general(joins, barrier, group)
    }

    #[inline(never)]
    fn join_in_general(&mut self, joins: &mut Joins, barrier: u8, group: Group) -> Mask {
        // Lanes that the barrier does not name pass through it.
        let expected = joins[usize::from(barrier)];
        let (members, strangers) = (group.lanes & expected, group.lanes & !expected);
        if members == 0 {
            return strangers;
        }
        let own = Joining { group: Group { lanes: members, ..group }, barrier };
        self.joining.push(own);
        if !self.is_complete(joins, barrier) {
            if strangers != 0 {
                return strangers;
            }
            self.woken &= !self.waiting_with(own);
            if !self.ready.is_empty() || self.woken != 0 {
                return 0;
            }
            // Nothing else can run, so they go on. Those that they leave behind must be next.
            self.woken = expected & self.resting();
        }
        strangers | self.open(joins, own, expected).lanes
    }

    fn is_complete(&self, joins: &Joins, barrier: u8) -> bool {
        let here = self.joining.iter().filter(|joining| joining.barrier == barrier);
        let (expected, arrived) =
            (joins[usize::from(barrier)], here.fold(0, |all, joining| all | joining.group.lanes));
        expected & arrived != 0 && expected & self.alive & !arrived == 0
    }

    /// The lanes that wait at the same instruction.
    fn waiting_with(&self, one: Joining) -> Mask {
        self.joining
            .iter()
            .filter(|other| one.is_beside(other))
            .fold(0, |all, other| all | other.group.lanes)
    }

    /// The lanes that have yielded, or wait to join.
    fn resting(&self) -> Mask {
        let groups = self.joining.iter().map(|joining| &joining.group).chain(&self.yielded);
        groups.fold(0, |all, group| all | group.lanes)
    }

    /// Clears a barrier, and returns those of `lanes` that wait at one instruction of it. A
    /// recursive call's callers wait there too, but are not among the lanes that it names.
    fn open(&mut self, joins: &mut Joins, at: Joining, lanes: Mask) -> Group {
        let leaving = self
            .joining
            .extract_if(.., |other| at.is_beside(other) && other.group.lanes & lanes != 0);
        let lanes = leaving.fold(0, |all, joining| all | joining.group.lanes);
        joins[usize::from(at.barrier)] = 0;
        self.woken &= !lanes;
        Group { lanes, ..at.group }
    }

    /// `BREAK`. Returns who goes on: the group, or those that it has freed if they are fewer.
    pub fn leave(&mut self, joins: &mut Joins, barrier: u8, group: Group, leaving: Mask) -> Group {
        let Some(freed) = self.excuse(joins, barrier, leaving) else { return group };
        let fewer = freed.lanes.count_ones() < group.lanes.count_ones();
        self.ready.push(if fewer { group } else { freed });
        if fewer { freed } else { group }
    }

    /// The barrier no longer waits for these lanes. Returns any that this frees.
    fn excuse(&mut self, joins: &mut Joins, barrier: u8, lanes: Mask) -> Option<Group> {
        joins[usize::from(barrier)] &= !lanes;
        let expected = joins[usize::from(barrier)];
        let is_member =
            |joining: &&Joining| joining.barrier == barrier && joining.group.lanes & expected != 0;
        let first = *self.joining.iter().find(is_member)?;
        self.is_complete(joins, barrier).then(|| self.open(joins, first, expected))
    }

    /// `YIELD`: the group rests until none is ready. It must not be the whole warp.
    pub fn step_aside(&mut self, group: Group) {
        self.yielded.push(group);
    }

    /// The lanes that are running are not overdue.
    #[inline(always)]
    pub fn note_running(&mut self, lanes: Mask) {
        self.overdue = next_lane(self.overdue, self.alive & !lanes);
    }

    /// When none is ready, the overdue lane goes on with all that rest at its instruction, even if
    /// they were waiting to join. So every lane runs in the end.
    pub fn take_overdue(&mut self, joins: &mut Joins) -> Option<Group> {
        loop {
            self.overdue = next_lane(self.overdue, self.resting());
            let is_overdue = |group: &Group| group.lanes >> self.overdue & 1 != 0;
            if let Some(&Group { run, .. }) = self.yielded.iter().find(|group| is_overdue(group)) {
                let together = self.yielded.extract_if(.., |group| group.run == run);
                let lanes = together.fold(0, |all, group| all | group.lanes);
                self.woken &= !lanes;
                return Some(Group { run, lanes });
            }
            let at = *self.joining.iter().find(|joining| is_overdue(&joining.group))?;
            let (lanes, was_woken) = (self.waiting_with(at), self.woken >> self.overdue & 1 != 0);
            self.woken &= !lanes;
            // Woken lanes try their barrier again, and so wait for others that were woken.
            if !was_woken || self.woken & joins[usize::from(at.barrier)] == 0 {
                return Some(self.open(joins, at, ALL));
            }
            self.note_running(lanes);
        }
    }

    #[inline(always)]
    pub fn has_waiters(&self) -> bool {
        !(self.parked.is_empty() && self.joining.is_empty())
    }

    /// Frees those who waited only for lanes that have now exited.
    pub fn release_after_exit(&mut self, joins: &mut Joins) {
        let barriers = self.joining.iter().fold(0, |all, joining| all | 1 << joining.barrier);
        for barrier in lanes_of(barriers) {
            let freed = self.excuse(joins, barrier as u8, 0);
            self.ready.extend(freed);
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
            earlier.iter_mut().for_each(|group| group.run = last.run);
        }
        self.merge_since(before);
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
