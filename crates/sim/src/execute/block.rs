//! One block: its warps run round-robin, a time slice each, and meet at its barriers.
//!
//! A round gives a time slice to each warp that was runnable when the round began, in order of
//! number. So the warps that a barrier releases all start in one round. A warp's registers are made
//! when it first runs, and reused when it ends.

use std::mem::take;
use std::rc::Rc;

use lanes::{Job, Lanes, Simd, lanes_of, lowest_lanes};

use super::activity::{Activity, BarrierLoop, Pace, Round};
use super::barrier::{Arrival, BARRIERS, BlockBarrier, CLUSTER_BARRIER, Opening};
use super::grid::Grid;
use super::grid_barrier::Passage;
use super::partial_barrier;
use super::time_slice::TimeSlice;
use super::warp::{Pause, Warp};
use crate::fault::Trap;
use crate::memory::SharedMemory;
use crate::polls::Reach;
use crate::races::BlockCheck;
use crate::traffic::Meter;
use crate::{Dim3, Fault, FaultKind, Observer, TimingCause, Wait, WarpId};

/// What a worker gathers from its blocks.
pub(super) struct WorkerTotals<O> {
    pub observer: O,
    pub meter: Box<Meter>,
    pub issued: u64,
    pub warnings: Vec<Fault>,
    pub timing: Option<TimingCause>,
    /// Since a cluster last ended or was admitted.
    pub polls: u64,
    pub pace: Pace,
    /// Whether the next warp that suits the pace is to run ahead of the others.
    pub wants_leader: bool,
}

impl<O: Observer> WorkerTotals<O> {
    pub fn new(observer: O, instructions: usize) -> Self {
        WorkerTotals {
            observer,
            meter: if O::WANTS_TRAFFIC { Meter::new(instructions).into() } else { Box::default() },
            issued: 0,
            warnings: Vec::new(),
            timing: None,
            polls: 0,
            pace: Pace::Held,
            wants_leader: false,
        }
    }
}

/// Reused from one block of the grid to the next.
pub(super) struct Block<O: Observer> {
    pub index: u64,
    coordinates: Dim3,
    shared: Rc<SharedMemory>,
    /// Those that have started and not ended, by number.
    warps: Vec<Option<(Box<Warp>, O::Warp)>>,
    /// Without barriers, each warp ends before the next starts, and one serves for all.
    #[expect(clippy::vec_box, reason = "they move between here and `warps`")]
    spare: Vec<Box<Warp>>,
    barriers: [BlockBarrier; BARRIERS],
    /// A bit for each warp that has not ended, and for each of those that is not at a barrier.
    live: u32,
    runnable: u32,
    /// A bit for each warp that has arrived at the cluster's barrier, and each that waits there.
    arrived_in_cluster: u32,
    waiting_for_cluster: u32,
    barrier_loop: BarrierLoop,
    /// Once in a launch is enough.
    has_warned_of_barrier: bool,
    /// The warp and the instruction that have asked for the grid's barrier.
    syncs_grid: Option<(u32, u32)>,
    /// The arrivals there that let this block go on, once it has arrived itself.
    awaited: Option<u64>,
    /// If it is checked for races.
    pub check: Option<BlockCheck>,
}

struct OneRound<'a, O: Observer> {
    block: &'a mut Block<O>,
    grid: &'a Grid<'a>,
    totals: &'a mut WorkerTotals<O>,
}

impl<O: Observer> Job for OneRound<'_, O> {
    type Output = Result<Round, Box<Fault>>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        self.block.run_warps(simd, self.grid, self.totals)
    }
}

impl<O: Observer> Block<O> {
    pub fn new(grid: &Grid, shared: Rc<SharedMemory>) -> Self {
        Block {
            index: 0,
            coordinates: [0; 3],
            shared,
            warps: (0..grid.warps_in_block).map(|_| None).collect(),
            spare: Vec::new(),
            barriers: Default::default(),
            live: 0,
            runnable: 0,
            arrived_in_cluster: 0,
            waiting_for_cluster: 0,
            barrier_loop: BarrierLoop::default(),
            has_warned_of_barrier: false,
            syncs_grid: None,
            awaited: None,
            check: None,
        }
    }

    pub fn start(&mut self, grid: &Grid, cluster: u64) {
        (self.index, self.coordinates) = grid.block_of(cluster, self.shared.rank());
        self.shared.clear();
        (self.barriers, self.barrier_loop) = Default::default();
        self.live = lowest_lanes(grid.warps_in_block);
        self.runnable = self.live;
    }

    pub fn is_finished(&self) -> bool {
        self.live == 0
    }

    pub fn is_runnable(&self) -> bool {
        self.runnable != 0
    }

    /// Warps that have ended are not waited for.
    pub fn has_reached_cluster_barrier(&self) -> bool {
        self.live & !self.arrived_in_cluster == 0
    }

    pub fn pass_cluster_barrier(&mut self) {
        self.runnable |= self.waiting_for_cluster;
        (self.arrived_in_cluster, self.waiting_for_cluster) = (0, 0);
    }

    /// Gives each runnable warp a time slice.
    pub fn round(
        &mut self,
        grid: &Grid,
        totals: &mut WorkerTotals<O>,
    ) -> Result<Round, Box<Fault>> {
        if !grid.launch.cooperative {
            return grid.program.path.run(OneRound { block: self, grid, totals });
        }
        if self.waits_for_grid(grid)? {
            return Ok(Round::default());
        }
        let round = grid.program.path.run(OneRound { block: self, grid, totals })?;
        if self.is_finished() {
            self.syncs_grid = None;
            grid.barrier.note_ended_block();
        }
        Ok(round)
    }

    fn waits_for_grid(&mut self, grid: &Grid) -> Result<bool, Box<Fault>> {
        // All of its warps can run again once its own barrier has opened.
        let Some((warp, instruction)) = self.syncs_grid.filter(|_| self.runnable == self.live)
        else {
            return Ok(false);
        };
        let awaited = self.awaited.get_or_insert_with(|| grid.barrier.arrive(grid.launch.blocks()));
        match grid.barrier.passage(*awaited) {
            Passage::Open => (self.syncs_grid, self.awaited) = (None, None),
            Passage::Shut => {}
            Passage::Never => {
                let lanes = self.warps[warp as usize].as_ref().map_or(0, |it| it.0.lanes.alive);
                let trap = Trap { kind: FaultKind::GridDeadlock, lanes };
                return Err(fault_at(grid, self.coordinates, warp, instruction, trap).into());
            }
        }
        Ok(self.awaited.is_some())
    }

    #[inline(always)]
    fn run_warps(
        &mut self,
        simd: impl Simd,
        grid: &Grid,
        totals: &mut WorkerTotals<O>,
    ) -> Result<Round, Box<Fault>> {
        let mut round = Round::default();
        for number in lanes_of(self.runnable) {
            if self.warps[number].is_none() {
                self.warps[number] =
                    Some(self.start_warp(grid, &mut totals.observer, number as u32));
            }
            let (warp, watch) = self.warps[number].as_mut().expect("it has started");
            let leads = totals.wants_leader
                && !matches!(totals.pace, Pace::GivingUp(activity) if activity != warp.activity);
            totals.wants_leader &= !leads;
            let (budget, polls_allowed) =
                warp.plan_slice(totals.pace, leads, self.barrier_loop.is_waiting());
            let before = warp.issued;
            std::mem::swap(&mut totals.meter, &mut warp.state.meter);
            let slice = TimeSlice {
                grid,
                block: self.coordinates,
                budget,
                polls_allowed,
                warp,
                observer: &mut totals.observer,
                watch,
            };
            let pause = slice.run(simd);
            std::mem::swap(&mut totals.meter, &mut warp.state.meter);
            totals.issued += warp.issued - before;
            if let Some(cause) = warp.state.polls.timing {
                cause.note(&mut totals.timing);
            }
            if !warp.state.warnings.is_empty() {
                keep_warnings(grid, self.coordinates, totals, warp);
            }
            if warp.state.polls.count != 0 || warp.has_polled || self.barrier_loop.is_suspected() {
                round.add(review_polls(grid, totals, &mut self.barrier_loop, warp, pause, before));
            } else {
                round.activity = Activity::Advancing;
            }
            match pause {
                Pause::Ended => {
                    let (warp, watch) = self.warps[number].take().expect("it has just run");
                    totals.observer.finish_warp(watch);
                    self.spare.push(warp);
                    self.live &= !(1 << number);
                    self.runnable &= self.live;
                    if self.runnable != self.live {
                        self.open_all(grid, totals);
                    }
                }
                Pause::Faulted => {
                    let trap =
                        warp.state.trap.take().expect("a micro-op that stops a warp leaves a trap");
                    let instruction = warp.state.instruction;
                    return Err(
                        fault_at(grid, self.coordinates, warp.number, instruction, trap).into()
                    );
                }
                Pause::Barrier(Arrival { id: CLUSTER_BARRIER, waits: false, .. }) => {
                    self.arrived_in_cluster |= 1 << number;
                }
                Pause::Barrier(Arrival { id: CLUSTER_BARRIER, .. }) => {
                    warp.take_head_start(grid.program);
                    self.waiting_for_cluster |= self.arrived_in_cluster & 1 << number;
                    self.runnable &= !self.waiting_for_cluster;
                }
                Pause::Barrier(arrival) => {
                    if let Some(instruction) = warp.syncs_grid.take() {
                        self.syncs_grid = Some((warp.number, instruction));
                    }
                    warp.take_head_start(grid.program);
                    self.runnable &= !(u32::from(arrival.waits) << number);
                    let resumes_at =
                        if let [all] = warp.lanes.ready[..] { Some(all.basic_block) } else { None };
                    self.check.iter().for_each(|check| check.arrive(number as u32, arrival.id));
                    self.barriers[arrival.id as usize].arrive(number as u32, arrival, resumes_at);
                    self.open(grid, totals, arrival.id as usize);
                }
                Pause::Stuck => self.runnable &= !(1 << number),
                _ => {}
            }
        }
        if self.live != 0 && self.runnable | self.waiting_for_cluster == 0 {
            return Err(self.deadlock(grid).into());
        }
        Ok(round)
    }

    #[inline(always)]
    fn start_warp(&mut self, grid: &Grid, observer: &mut O, number: u32) -> (Box<Warp>, O::Warp) {
        let mut warp = self
            .spare
            .pop()
            .unwrap_or_else(|| Box::new(Warp::new(grid.new_state(self.shared.clone()))));
        let lanes = lowest_lanes(grid.launch.threads_in_block() - 32 * number);
        let watch = observer.start_warp(WarpId { block: self.index, warp: number }, lanes);
        if let Some(check) = &self.check {
            warp.state.check = Some(check.start_warp(number));
        }
        warp.start(number, lanes, observer.watches_accesses(&watch));
        warp.head_start = grid.program.code.head_start(0);
        for (vreg, values) in &grid.by_warp {
            warp.state.file[*vreg] = values[number as usize];
        }
        let is_new_block = warp.block.replace(self.index) != Some(self.index);
        for &(vreg, special) in grid.by_block.iter().filter(|_| is_new_block) {
            warp.state.file[vreg] = Lanes::splat(special.in_block(
                grid.launch,
                self.index,
                self.coordinates,
                self.shared.rank(),
            ));
        }
        (warp, watch)
    }

    #[inline(always)]
    fn open(&mut self, grid: &Grid, totals: &mut WorkerTotals<O>, id: usize) {
        let opening = self.barriers[id].open(self.live, grid.launch.threads_in_block());
        let Some(Opening { woken, result, is_suspect }) = opening else { return };
        if is_suspect && !self.has_warned_of_barrier {
            self.check_who_arrived(grid, totals, id, woken);
        }
        self.check.iter().for_each(|check| check.open(id, woken));
        self.runnable |= woken;
        if let Some(result) = result {
            for number in lanes_of(woken) {
                self.warps[number]
                    .iter_mut()
                    .for_each(|(warp, _)| warp.state.barrier_result = result);
            }
        }
    }

    #[inline(never)]
    fn open_all(&mut self, grid: &Grid, totals: &mut WorkerTotals<O>) {
        (0..BARRIERS).for_each(|id| self.open(grid, totals, id));
    }

    #[cold]
    fn check_who_arrived(
        &mut self,
        grid: &Grid,
        totals: &mut WorkerTotals<O>,
        id: usize,
        woken: u32,
    ) {
        let warps = lanes_of(woken).flat_map(|number| &self.warps[number]);
        let waiting: Vec<_> = warps
            .flat_map(|(warp, _)| warp.lanes.ready.iter().map(|&group| (warp.number, group)))
            .collect();
        let threads = grid.launch.threads_in_block();
        let warning = partial_barrier::find(grid.program, self.coordinates, threads, id, &waiting);
        self.has_warned_of_barrier = warning.is_some();
        totals.warnings.extend(warning);
    }

    #[cold]
    pub fn deadlock(&self, grid: &Grid) -> Fault {
        let at_barrier = |id: u32| {
            let Some(barrier) = self.barriers.get(id as usize) else { return Wait::ClusterBarrier };
            Wait::Barrier {
                id,
                arrived: 32 * barrier.arrived_warps,
                expected: 32 * barrier.expected_warps(self.live),
            }
        };
        let waiters: Vec<_> = self
            .warps
            .iter()
            .flatten()
            .flat_map(|(warp, _)| warp.waiters(grid.program, at_barrier))
            .collect();
        let (instruction, warp, lanes) =
            waiters.first().map_or((0, 0, 0), |first| (first.instruction, first.warp, first.lanes));
        Fault {
            kind: FaultKind::Deadlock(waiters),
            instruction,
            block: self.coordinates,
            warp,
            lanes,
        }
    }
}

/// Works out what a warp did in a time slice that began when it had issued `before`, and clears its
/// polls for the next.
#[inline(never)]
fn review_polls<O>(
    grid: &Grid,
    totals: &mut WorkerTotals<O>,
    barrier_loop: &mut BarrierLoop,
    warp: &mut Warp,
    pause: Pause,
    before: u64,
) -> Round {
    let polls = &mut warp.state.polls;
    let (count, has_news) = (take(&mut polls.count), take(&mut polls.has_news));
    let fruitless = if polls.reach == Reach::Nothing { 0 } else { polls.fruitless };
    let in_global_memory = if polls.reach == Reach::Global { fruitless } else { 0 };
    (polls.holds_clock, polls.is_patient) = (false, false);
    if count == 0 || !matches!(pause, Pause::Polling | Pause::Barrier(_)) {
        polls.reach = Reach::Nothing;
    }
    totals.polls += u64::from(count);
    warp.activity = match pause {
        _ if has_news => Activity::Advancing,
        Pause::Barrier(_) => {
            barrier_loop.note(fruitless, warp.issued - before, grid.warps_in_block)
        }
        _ => warp.activity_after(pause),
    };
    if has_news || warp.activity == Activity::Advancing && !matches!(pause, Pause::Barrier(_)) {
        *barrier_loop = BarrierLoop::default();
    }
    warp.has_polled = count != 0 || warp.activity != Activity::Advancing;
    // Until the worker gives up, waiting costs a warp none of its limit.
    if warp.activity != Activity::Advancing && totals.pace != Pace::GivingUp(warp.activity) {
        warp.issued = before;
    }
    Round { activity: warp.activity, polls: in_global_memory }
}

fn keep_warnings<O>(grid: &Grid, block: Dim3, totals: &mut WorkerTotals<O>, warp: &mut Warp) {
    for (instruction, trap) in warp.state.warnings.drain(..) {
        if totals.warnings.iter().all(|known| known.instruction != instruction as usize) {
            totals.warnings.push(fault_at(grid, block, warp.number, instruction, trap));
        }
    }
}

fn fault_at(
    grid: &Grid,
    block: Dim3,
    warp: u32,
    instruction: u32,
    Trap { mut kind, lanes }: Trap,
) -> Fault {
    let instruction = instruction as usize;
    if let FaultKind::Unsupported(reason) = &mut kind {
        reason.extend(
            grid.program.refusals().filter(|&(at, _)| at == instruction).map(|(_, reason)| reason),
        );
    }
    Fault { kind, instruction, block, warp, lanes }
}
