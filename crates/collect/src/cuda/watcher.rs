//! The observer: plain counts for every warp, and more for the sampled ones.

use std::ops::Range;

use lanes::Mask;
use profile::{Balance, Cells, TraceStep};
use sim::{Access, Issue, Observer, Program, Traffic, WarpId};

use super::checkpoint::{Board, Snapshot};
use super::idle::IdleLanes;
use super::observations::Observations;
use super::paths::WarpPaths;
use super::plan::Plan;
use super::requests::Requests;
use super::sampling::Sampling;
use super::tally::{Entry, Tally};
use crate::estimate::{Population, Strata};
use crate::map::{MAX_CELLS, Mapper};
use crate::order::Dispatcher;
use crate::trace::{Tracer, Tracers, Triggers, WarpTrace};

/// What the watchers of one launch share.
pub(super) struct Shared<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub sampling: &'a Sampling,
    pub population: Population<'a>,
    pub triggers: Triggers,
    pub dispatcher: Dispatcher,
    pub board: Board<'a>,
}

#[derive(Clone)]
pub(super) struct Watcher<'a> {
    shared: &'a Shared<'a>,
    plan: &'a Plan,
    sampling: &'a Sampling,
    /// Warps that are not sampled, and lie in `cell` of the map. Finding that out takes divisions.
    plain: Range<u64>,
    cell: u32,
    tally: Tally,
    mapper: Option<Mapper>,
    triggers: Triggers,
    traces: Vec<WarpTrace>,
    paths: Vec<WarpPaths>,
    /// Of the blocks that are done, and the number and the balance of the one that is ending.
    balance: Balance,
    ending: (u64, Balance),
    strata: Strata,
    /// The number of the last checkpoint that it posted for.
    checkpoint: u32,
    depends_on_timing: bool,
}

pub(super) struct Warp {
    id: WarpId,
    idle: IdleLanes,
    /// Its cell of the grid map, if there is one.
    cell: u32,
    predicated_off: u64,
    diverged: u64,
    sample: Option<Box<Sample>>,
}

#[derive(Default)]
struct Sample {
    tracers: Tracers,
    paths: Option<WarpPaths>,
}

impl Warp {
    /// Its lanes disagreed at `site`, in the basic block of `len` instructions that it just issued.
    #[inline(always)]
    fn mark_split(
        &mut self,
        mapper: &mut Option<Mapper>,
        triggers: &mut Triggers,
        site: usize,
        len: u32,
    ) {
        let Some(mapper) = mapper else { return };
        mapper.mark_split(site, self.cell);
        if triggers.is_armed(site, self.cell) {
            self.start_trace(triggers, site, len);
        }
    }

    #[cold]
    #[inline(never)]
    fn start_trace(&mut self, triggers: &mut Triggers, site: usize, len: u32) {
        let tracer = triggers.fire(site, self.cell, self.idle.issued() - u64::from(len));
        self.sample.get_or_insert_default().tracers.start(tracer);
    }
}

impl<'a> Watcher<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Watcher<'a> {
        let &Shared { plan, sampling, .. } = shared;
        let &Sampling { grid, block, warps_per_block, is_mapped, .. } = sampling;
        let cells = || Cells::at_most(MAX_CELLS, grid, block, warps_per_block);
        Watcher {
            shared,
            plan,
            sampling,
            plain: 0..0,
            cell: 0,
            tally: Tally::new(plan),
            mapper: is_mapped.then(|| Mapper::new(plan.sites(), cells())),
            triggers: shared.triggers.clone(),
            traces: Vec::new(),
            paths: Vec::new(),
            balance: Balance::default(),
            ending: (0, Balance::default()),
            strata: Strata::default(),
            checkpoint: 0,
            depends_on_timing: false,
        }
    }

    /// Looks at a warp that is not known to be plain, and finds how many after it are.
    #[inline(never)]
    fn sample(&mut self, id: WarpId, lanes: Mask) -> Option<Box<Sample>> {
        let number = self.sampling.number(id);
        self.plain = number + 1..self.sampling.next_candidate(number);
        if let Some(mapper) = &self.mapper {
            let (cell, end) = mapper.find(number);
            (self.cell, self.plain.end) = (cell, self.plain.end.min(end));
        }
        let mut tracers = Tracers::default();
        if self.sampling.traces(id) {
            tracers.start(Tracer::default());
        }
        let paths = self
            .sampling
            .follows(id)
            .then(|| WarpPaths::new(self.plan, id, lanes, self.sampling.records(id)));
        (tracers.is_running() || paths.is_some()).then(|| Box::new(Sample { tracers, paths }))
    }

    #[inline(never)]
    fn keep(&mut self, id: WarpId, idle: u64, sample: Sample) {
        let block = self.sampling.block_coordinates(id.block);
        self.traces.extend(sample.tracers.finish(self.sampling.number(id), idle, block, id.warp));
        self.paths.extend(sample.paths.map(WarpPaths::finish));
    }

    fn balance(&self) -> Balance {
        self.balance.merge(self.ending.1)
    }

    pub fn finish(self) -> Observations {
        let balance = self.balance();
        let Watcher { tally, mapper, traces, paths, .. } = self;
        Observations { tally, mapper, traces, paths, balance }
    }

    fn snapshot(&self, traffic: &[Traffic]) -> Snapshot {
        let counts = self.tally.counts(self.plan, self.shared.program, Some(traffic));
        Snapshot {
            observations: self.clone().finish(),
            counts,
            strata: self.strata.clone(),
            depends_on_timing: self.depends_on_timing,
        }
    }
}

impl Observer for Watcher<'_> {
    type Warp = Warp;

    #[inline(always)]
    fn start_warp(&mut self, id: WarpId, lanes: Mask) -> Warp {
        self.strata.start_warp();
        let is_plain = self.plain.contains(&self.sampling.number(id));
        let sample = if is_plain { None } else { self.sample(id, lanes) };
        Warp {
            id,
            idle: IdleLanes::new(lanes),
            cell: self.cell,
            predicated_off: 0,
            diverged: 0,
            sample,
        }
    }

    #[inline(always)]
    fn issue(&mut self, warp: &mut Warp, issue: Issue) {
        let Issue { active, on, jumped, .. } = issue;
        let threads = active.count_ones();
        warp.idle.issue(active, issue.len, &mut self.tally);

        let Entry { tally, first_probe, is_flow } = &mut self.tally.basic_blocks[issue.basic_block];
        if !issue.probes.is_empty() {
            let first = *first_probe as usize;
            let tallies = &mut self.tally.probes[first..][..issue.probes.len()];
            let mut off = 0;
            for (probe, (tally, &holds)) in (first..).zip(tallies.iter_mut().zip(issue.probes)) {
                let (lanes, split) = (holds.count_ones(), holds.wrapping_sub(1) < active - 1);
                tally.lanes += u64::from(lanes);
                tally.split += u64::from(split);
                off += tally.guards[0] * (threads - lanes) + tally.guards[1] * lanes;
                // `split` is erratic, so the compiler must not test it first.
                if tally.marked_cell != warp.cell && std::hint::black_box(split) {
                    std::hint::cold_path();
                    tally.marked_cell = warp.cell;
                    warp.mark_split(&mut self.mapper, &mut self.triggers, probe, issue.len);
                }
            }
            warp.predicated_off += u64::from(off);
        }

        let end = self.plan.probes.len() + issue.basic_block;
        tally.issues += 1;
        tally.threads += u64::from(threads);
        tally.threads_on += u64::from(on.count_ones());
        tally.jumps += u64::from(jumped != 0);
        if issue.divergent_targets != 0 || (issue.exited && jumped != 0 && jumped != active) {
            tally.diverged += 1;
            tally.divergent_targets += u64::from(issue.divergent_targets);
            warp.idle.split(issue.basic_block as u32, &mut self.tally);
            warp.diverged += 1;
            warp.mark_split(&mut self.mapper, &mut self.triggers, end, issue.len);
        } else if on != active && !*is_flow {
            warp.predicated_off += u64::from(threads - on.count_ones());
            if on != 0 {
                std::hint::cold_path();
                tally.guard_split += 1;
                warp.mark_split(&mut self.mapper, &mut self.triggers, end, issue.len);
            }
        }

        if let Some(sample) = &mut warp.sample {
            std::hint::cold_path();
            if let Some(paths) = &mut sample.paths {
                paths.issue(self.plan, &issue);
            }
            if sample.tracers.is_running() {
                trace(&mut sample.tracers, self.plan, &Issue { ..issue });
            }
        }
    }

    #[inline(always)]
    fn finish_warp(&mut self, mut warp: Warp) {
        warp.idle.finish(&mut self.tally);
        self.strata.finish_warp(warp.idle.executed);
        if warp.id.block != self.ending.0 {
            self.balance = self.balance();
            self.ending = (warp.id.block, Balance::default());
        }
        self.ending.1 = self.ending.1.with_warp(warp.idle.executed);
        let idle = warp.idle.inactive + warp.predicated_off;
        if let Some(mapper) = &mut self.mapper {
            mapper.add_warp(warp.cell, warp.idle.executed, idle, warp.diverged);
        }
        if let Some(sample) = warp.sample {
            self.keep(warp.id, idle, *sample);
        }
    }

    #[inline(always)]
    fn resumes_watching(&self, warp: &Warp) -> bool {
        warp.sample.is_some() && self.watches_accesses(warp)
    }

    #[inline]
    fn watches_accesses(&self, warp: &Warp) -> bool {
        let paths = warp.sample.as_ref().and_then(|sample| sample.paths.as_ref());
        paths.and_then(|paths| paths.requests.as_ref()).is_some_and(Requests::wants_more)
    }

    fn access(&mut self, warp: &mut Warp, access: &Access) {
        let paths = warp.sample.as_mut().and_then(|sample| sample.paths.as_mut());
        if let Some(requests) = paths.and_then(|paths| paths.requests.as_mut()) {
            requests.add(self.plan, access);
        }
    }

    fn claim(&mut self, wanted: u64, traffic: &[Traffic]) -> Option<Range<u64>> {
        let Shared { program, plan, sampling, population, dispatcher, board, .. } = self.shared;
        let claim = dispatcher.claim(wanted, || sampling.picked_blocks())?;
        if claim.is_scattered {
            self.strata
                .begin_chunk(*population, || self.tally.counts(plan, program, Some(traffic)));
        }
        if claim.blocks.is_empty() && self.checkpoint > 0 {
            board.post(self.snapshot(traffic));
        }
        Some(claim.blocks)
    }

    fn tick(&mut self, traffic: &[Traffic], depends_on_timing: bool) {
        self.depends_on_timing = depends_on_timing;
        self.checkpoint = self.shared.board.attend(self.checkpoint, || self.snapshot(traffic));
    }
}

#[inline(never)]
fn trace(tracers: &mut Tracers, plan: &Plan, issue: &Issue) {
    let basic_block = &plan.basic_blocks[issue.basic_block];
    tracers.record(basic_block.instructions().map(|index| {
        let on = match plan.probed[index].guard {
            Some(probe) if probe.negated => issue.active & !issue.probes[usize::from(probe.index)],
            Some(probe) => issue.probes[usize::from(probe.index)],
            None if index == basic_block.last() => issue.on,
            None => issue.active,
        };
        TraceStep { first: index, len: 1, active: issue.active.into(), on: on.into() }
    }));
}
