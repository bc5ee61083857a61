//! One thread's share of a launch.
//!
//! A worker runs one cluster at a time, so that memory does not grow with the grid. Without
//! clusters, that is one block. Only when all workers of the launch are waiting does one of them
//! admit more, up to what a GPU would hold, and then it runs its resident clusters round-robin. So a
//! block can wait for any that would be resident with it. Clusters are admitted in order, and never
//! move to another worker.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::activity::{Activity, Pace, Round};
use super::block::WorkerTotals;
use super::cluster::Cluster;
use super::grid::Grid;
use super::pacing::Wait;
use super::standstill::Member;
use super::warp::SLICE_INSTRUCTIONS;
use crate::races::LaunchCheck;
use crate::{Fault, Observer, Outcome};

/// Instructions' worth of clusters to claim at once, so that tiny ones do not contend for them.
const CLAIM_INSTRUCTIONS: u64 = 20_000;

/// Between calls of [`Observer::tick`].
const TICK_INSTRUCTIONS: u64 = 100_000;

/// Short spells of polling are more often loops that check a flag as they work.
const ROUNDS_OF_POLLING: u32 = 8;

/// So many polls with no cluster ending may be a wait that was not recognised, such as one that
/// goes round many flags.
const POLLS_OF_HIDDEN_WAIT: u64 = 1 << 18;

pub(super) struct Worker<'a, O: Observer> {
    grid: &'a Grid<'a>,
    member: Member<'a>,
    totals: WorkerTotals<O>,
    claimed: Range<u64>,
    resident: Vec<Cluster<O>>,
    spare: Option<Cluster<O>>,
    clusters_done: u64,
    clusters_reported: u64,
    issued_at_tick: u64,
    /// By all resident clusters but the first, in the last round.
    issued_by_rest: u64,
    /// While all of its warps wait.
    wait: Option<Wait>,
    grants_grace: bool,
    fault: Option<Fault>,
    /// Only the first worker's blocks are checked for races.
    pub check: Option<LaunchCheck>,
}

impl<'a, O: Observer> Worker<'a, O> {
    /// `member` is from [`Grid::enlist`].
    pub fn new(grid: &'a Grid<'a>, member: Member<'a>, observer: O) -> Self {
        Worker {
            grid,
            member,
            totals: WorkerTotals::new(observer, grid.program.probes().len()),
            claimed: 0..0,
            resident: Vec::new(),
            spare: None,
            clusters_done: 0,
            clusters_reported: 0,
            issued_at_tick: 0,
            issued_by_rest: 0,
            wait: None,
            grants_grace: true,
            fault: None,
            check: None,
        }
    }

    /// Works until nothing is left for it, and then returns false. With a `budget` of instructions,
    /// it returns true once that is spent or it must wait, so that the caller can look for help.
    pub fn work(&mut self, budget: Option<u64>) -> bool {
        let deadline = budget.map(|budget| self.totals.issued + budget);
        let mut has_waited = false;
        while self.fault.is_none()
            && !self.grid.is_cancelled()
            && (!self.resident.is_empty() || self.admit())
        {
            let is_spent = |deadline| self.totals.issued >= deadline && !self.wants_order();
            if deadline.is_some_and(|deadline| has_waited || is_spent(deadline)) {
                return true;
            }
            let epoch = self.member.epoch();
            match self.round() {
                Ok(Round { activity: Activity::Advancing, .. }) => self.advance(),
                Ok(round) => {
                    self.wait(epoch, round);
                    has_waited = true;
                }
                Err(fault) => self.fault = Some(*fault),
            }
            if self.totals.issued >= self.issued_at_tick + TICK_INSTRUCTIONS {
                self.tick();
            }
        }
        false
    }

    fn tick(&mut self) {
        self.issued_at_tick = self.totals.issued;
        let WorkerTotals { observer, meter, timing, .. } = &mut self.totals;
        observer.tick(meter.totals(), timing.is_some());
    }

    fn wants_order(&self) -> bool {
        self.check.as_ref().is_some_and(LaunchCheck::wants_order)
    }

    pub fn finish(mut self) -> Outcome<O> {
        self.report_progress();
        self.grid.discharge(self.member);
        let WorkerTotals { observer, meter, warnings, timing, .. } = self.totals;
        Outcome {
            observers: vec![observer],
            traffic: meter.into_totals(),
            fault: self.fault,
            warnings,
            timing,
        }
    }

    /// Runs each resident cluster until it waits or has had its share. The first gets as much as all
    /// the rest, so that an endless loop meets its limit however many are resident.
    fn round(&mut self) -> Result<Round, Box<Fault>> {
        let (grid, totals) = (self.grid, &mut self.totals);
        let is_shared = self.resident.len() > 1 || matches!(totals.pace, Pace::GivingUp(_));
        let first_share = std::mem::take(&mut self.issued_by_rest).max(SLICE_INSTRUCTIONS);
        let (mut round, mut at) = (Round::default(), 0);
        while let Some(cluster) = self.resident.get_mut(at) {
            // It may be waiting for the one that faulted.
            let is_abandoned =
                grid.has_fault_before(if self.wait.is_some() { u64::MAX } else { cluster.index });
            if !is_abandoned {
                let share = if at == 0 { first_share } else { SLICE_INSTRUCTIONS };
                let before = totals.issued;
                let outcome = cluster.run(grid, totals, if is_shared { share } else { 0 }, at == 0);
                round.add(outcome.inspect_err(|_| grid.report_fault(cluster.index))?);
                self.issued_by_rest += if at == 0 { 0 } else { totals.issued - before };
            }
            if is_abandoned || cluster.is_finished() {
                self.spare = Some(self.resident.remove(at)).filter(|_| !is_abandoned);
                if !self.resident.is_empty() {
                    grid.resident.fetch_sub(1, Relaxed);
                }
                (round, totals.polls) = (Round::ADVANCING, 0);
                self.clusters_done += 1;
            } else {
                at += 1;
            }
        }
        Ok(round)
    }

    /// Starts another cluster, if there is one.
    fn admit(&mut self) -> bool {
        if self.claimed.is_empty() {
            self.report_progress();
            let issued_by_each = self.totals.issued / self.clusters_done.max(1);
            // Blocks that wait for one another must start in order.
            let singly = self.clusters_done == 0 || self.totals.timing.is_some();
            let wanted = if singly { 1 } else { CLAIM_INSTRUCTIONS / issued_by_each.max(1) };
            let WorkerTotals { observer, meter, .. } = &mut self.totals;
            self.claimed = self.grid.claim(wanted, |count| observer.claim(count, meter.totals()));
        }
        let Some(index) = self.claimed.next().filter(|&index| !self.grid.has_fault_before(index))
        else {
            return false;
        };
        let mut cluster = self.spare.take().unwrap_or_else(|| Cluster::new(self.grid));
        cluster.start(self.grid, index, self.check.as_ref());
        self.resident.push(cluster);
        true
    }

    /// One that it has claimed may be awaited by all that are resident, so it always has room.
    fn has_room(&self) -> bool {
        !self.claimed.is_empty() || self.grid.has_room()
    }

    /// Doubles its resident clusters, so that a barrier across the grid takes few rounds to fill.
    fn admit_more(&mut self) -> bool {
        let before = self.resident.len();
        while self.resident.len() < 2 * before && self.has_room() && self.admit() {
            self.grid.resident.fetch_add(1, Relaxed);
        }
        self.totals.polls = 0;
        self.resident.len() > before
    }

    /// Whether it is this worker's turn to admit, so that all come to hold about as many.
    fn holds_few(&self) -> bool {
        !self.claimed.is_empty() || self.resident.len() as u32 <= self.grid.mean_resident()
    }

    #[inline]
    fn advance(&mut self) {
        if let Some(wait) = self.wait.take() {
            self.grants_grace &= !wait.has_outlasted_grace();
            self.grid.set_advancing(&mut self.member, true);
            self.totals.pace = Pace::Held;
        }
        let polls = self.totals.polls / POLLS_OF_HIDDEN_WAIT;
        if polls > 0 && (polls >= 16 || self.holds_few()) {
            // What it waits for may be on another stream, which the device starts when it is asked.
            (self.grid.launch.outside)();
            self.admit_more();
        }
    }

    #[cold]
    fn wait(&mut self, epoch: u64, round: Round) {
        let grid = self.grid;
        let (launch_waits, has_room) = (!grid.is_advancing(), self.has_room());
        let Some(rounds) = self.wait.as_ref().map(Wait::rounds) else {
            self.wait = Some(Wait::new());
            return grid.set_advancing(&mut self.member, false);
        };
        let is_sure = round.activity == Activity::Idle || rounds >= ROUNDS_OF_POLLING;
        if launch_waits && has_room && is_sure && self.holds_few() && self.admit_more() {
            return self.advance();
        }
        let outside = launch_waits.then(grid.launch.outside);
        let busiest = if has_room { None } else { self.member.confirm(epoch, round.activity) };
        if let Some(wait) = &mut self.wait {
            let (standstill, limits) = (busiest.zip(outside), grid.launch.limits);
            self.totals.pace =
                wait.pass_time(&self.member, epoch, round, standstill, self.grants_grace, limits);
        }
    }

    fn report_progress(&mut self) {
        if let Some(progress) = self.grid.launch.progress {
            let clusters = self.clusters_done - self.clusters_reported;
            let blocks = clusters * u64::from(self.grid.launch.blocks_in_cluster());
            progress.blocks_done.fetch_add(blocks, Relaxed);
            self.clusters_reported = self.clusters_done;
        }
    }
}
