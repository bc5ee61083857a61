//! The observer: one thread's counts, and its part of the map and the traces.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use profile::{Counts, Dim3, TraceStep};
use shader::{Hazard, Observer, Waiting};

use super::plan::Plan;
use super::tally::Tally;
use crate::trace::{Tracer, Tracers, Triggers};

/// What is counted for a wave until it ends.
#[derive(Default)]
struct Running {
    number: Option<u64>,
    cell: u32,
    executed: u64,
    threads: u64,
    diverged: u64,
    /// The lanes that ran its last basic block.
    active: u64,
    tracers: Tracers,
    /// For the heatmap: the instructions that each lane was active in.
    busy: Option<Box<[u64; 64]>>,
}

pub(super) struct Watcher<'a> {
    plan: &'a Plan<'a>,
    tally: Tally,
    triggers: Triggers,
    current: Running,
    /// The other waves of the group. The current one's place is left empty.
    paused: Vec<Running>,
    place: usize,
    counts_of: &'a (dyn Fn(&Tally) -> Counts + Sync),
    gave_up: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(plan: &'a Plan, counts_of: &'a (dyn Fn(&Tally) -> Counts + Sync)) -> Watcher<'a> {
        let paused = (0..plan.waves_per_group).map(|_| Running::default()).collect();
        Watcher {
            plan,
            tally: Tally::new(plan),
            triggers: Triggers::new(std::iter::repeat_n(plan.traced.is_some(), plan.sites())),
            current: Running::default(),
            paused,
            place: 0,
            counts_of,
            gave_up: false,
        }
    }

    pub fn finish(mut self) -> Tally {
        if !self.gave_up {
            self.record_group();
        }
        self.tally
    }

    /// From the basic block that has just run.
    #[cold]
    fn start_trace(&mut self, block: usize) {
        let Running { cell, executed, active, .. } = self.current;
        let mut tracer = self.triggers.fire(block, cell, executed - self.plan.lengths[block]);
        steps(self.plan, block, active).for_each(|step| tracer.push(step));
        self.current.tracers.start(tracer);
    }

    /// Of the last group, which has ended.
    fn record_group(&mut self) {
        let current = std::mem::take(&mut self.current);
        self.record(current);
        for place in 0..self.paused.len() {
            let paused = std::mem::take(&mut self.paused[place]);
            self.record(paused);
        }
    }

    fn record(&mut self, wave: Running) {
        let (Some(number), Plan { launch, waves_per_group, .. }) = (wave.number, self.plan) else {
            return;
        };
        let (group, index) = (number / waves_per_group, (number % waves_per_group) as u32);
        let idle = wave.executed * u64::from(launch.wave) - wave.threads;
        self.tally.strata.finish_warp(wave.executed);
        self.tally.mapper.add_warp(wave.cell, wave.executed, idle, wave.diverged);
        let block = Dim3(launch.group_at(group));
        self.tally.traces.extend(wave.tracers.finish(number, idle, block, index));
        if let Some((heatmap, busy)) = self.plan.heatmap.as_ref().zip(wave.busy) {
            for (busy, thread) in busy.iter().zip(index * launch.wave..(index + 1) * launch.wave) {
                heatmap.set(
                    self.plan.program,
                    group,
                    thread,
                    1.0 - *busy as f64 / wave.executed as f64,
                );
            }
        }
    }
}

impl Observer for Watcher<'_> {
    fn wave(&mut self, number: u64) {
        let plan = self.plan;
        std::mem::swap(&mut self.current, &mut self.paused[self.place]);
        self.place = (number % plan.waves_per_group) as usize;
        std::mem::swap(&mut self.current, &mut self.paused[self.place]);
        if self.current.number != Some(number) {
            let mut started = Running {
                number: Some(number),
                cell: self.tally.mapper.find(number).0,
                busy: plan.heatmap.is_some().then(|| Box::new([0; 64])),
                ..Running::default()
            };
            if plan.traced.is_some_and(|traced| traced.contains(number)) {
                started.tracers.start(Tracer::default());
            }
            let ended = std::mem::replace(&mut self.current, started);
            self.record(ended);
            self.tally.strata.start_warp();
        }
    }

    #[inline(always)]
    fn block(&mut self, block: usize, active: u64, waiting: &[Waiting]) {
        let (length, lanes) = (self.plan.lengths[block], u64::from(active.count_ones()));
        let tally = &mut self.tally.blocks[block];
        tally.issues += 1;
        tally.threads += lanes;
        for waiting in waiting {
            self.tally.blocks[waiting.cause as usize].idle +=
                length * u64::from(waiting.lanes.count_ones());
        }
        self.current.executed += length;
        self.current.threads += length * lanes;
        self.current.active = active;
        if self.current.tracers.is_running() {
            self.current.tracers.record(steps(self.plan, block, active));
        }
        if let Some(busy) = &mut self.current.busy {
            for (lane, busy) in busy.iter_mut().enumerate() {
                *busy += length & (active >> lane & 1).wrapping_neg();
            }
        }
    }

    #[inline(always)]
    fn branch(&mut self, block: usize, ways: u32, first: bool) {
        let tally = &mut self.tally.blocks[block];
        if ways == 1 {
            tally.jumps += u64::from(first);
        } else if self.plan.program.blocks[block].branch.is_some() {
            tally.jumps += 1;
            tally.diverged += 1;
            tally.divergent_targets += u64::from(ways - 1);
            self.tally.mapper.mark_split(block, self.current.cell);
            if !self.plan.selects.covers(block) {
                self.current.diverged += 1;
                if self.triggers.is_armed(block, self.current.cell) {
                    self.start_trace(block);
                }
            }
        }
    }

    #[inline(always)]
    fn gate(&mut self, gate: usize, needing: [u64; 2], split: bool) {
        let tally = &mut self.tally.gates[gate];
        tally.needed_by = [0, 1].map(|side| tally.needed_by[side] + u64::from(needing[side] != 0));
        tally.selected += u64::from(needing[0].count_ones());
        if split {
            tally.split += 1;
            self.tally.mapper.mark_split(self.tally.blocks.len() + gate, self.current.cell);
        }
    }

    fn claim(&mut self, wanted: u64) -> Option<Range<u64>> {
        let Plan { dispatcher, watch, .. } = self.plan;
        let claim = dispatcher.claim(wanted, || self.plan.picked_groups());
        let groups = claim.as_ref().map_or(wanted, |claim| claim.blocks.end - claim.blocks.start);
        watch.started.fetch_add(groups, Relaxed);
        if claim.as_ref()?.is_scattered && !self.gave_up {
            self.record_group();
            let mut strata = std::mem::take(&mut self.tally.strata);
            strata.begin_chunk(self.plan.population(), || (self.counts_of)(&self.tally));
            let Tally { blocks, gates, in_order, .. } = &mut self.tally;
            in_order.get_or_insert_with(|| (blocks.clone(), gates.clone()));
            self.tally.strata = strata;
        }
        Some(claim?.blocks)
    }

    /// The last group's waves then count as running, even if it has just ended.
    fn gives_up(&mut self) -> bool {
        self.gave_up = self.plan.watch.stop.load(Relaxed);
        self.gave_up
    }

    fn hazard(&mut self, instruction: usize, hazard: Hazard, times: u32) {
        *self.tally.hazards.entry((instruction, hazard)).or_default() += u64::from(times);
    }
}

fn steps(plan: &Plan, block: usize, active: u64) -> impl Iterator<Item = TraceStep> {
    let issued =
        plan.selects.issued_with(block).flat_map(|at| &plan.program.blocks[at].instructions);
    issued.map(move |&first| TraceStep { first: first as usize, len: 1, active, on: active })
}
