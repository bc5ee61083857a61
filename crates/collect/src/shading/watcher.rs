//! The observer: one thread's counts, and its part of the map and the traces.

use std::sync::atomic::Ordering::Relaxed;

use profile::{Dim3, Step};
use shader::{Hazard, Launch, Observer, Program, Shape, Waiting};

use super::ShaderWatch;
use super::heatmap::Heatmap;
use super::tally::Tally;
use crate::Depth;
use crate::cuda::trace::Tracer;

/// Enough for one cell for each wave of a 1920x1080 picture.
const MAX_PIXEL_CELLS: u64 = 1 << 16;
const MAX_GROUP_CELLS: u64 = 1 << 10;
const TRACED: u64 = 64;

/// What all threads' watchers share.
pub(super) struct Plan<'a> {
    pub program: &'a Program,
    launch: &'a Launch,
    watch: &'a ShaderWatch<'a>,
    lengths: Vec<u64>,
    waves_per_group: u64,
    pub waves_per_cell: u64,
    pub cells: usize,
    trace_every: u64,
    pub heatmap: Option<Heatmap>,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, watch: &'a ShaderWatch) -> Plan<'a> {
        let waves_per_group = u64::from(launch.waves_per_group(program));
        let waves = launch.groups() * waves_per_group;
        let most = if matches!(launch.shape, Shape::Pixels { .. }) {
            MAX_PIXEL_CELLS
        } else {
            MAX_GROUP_CELLS
        };
        let waves_per_cell = waves.div_ceil(most);
        Plan {
            program,
            launch,
            watch,
            lengths: program.blocks.iter().map(|block| block.instructions.len() as u64).collect(),
            waves_per_group,
            waves_per_cell,
            cells: waves.div_ceil(waves_per_cell) as usize,
            // Odd, so that it does not keep to one column of tiles or one wave of each group.
            trace_every: (waves / TRACED) | 1,
            heatmap: watch.heatmap.then(|| Heatmap::new(program, launch)),
        }
    }
}

/// What is counted for a wave until it ends.
#[derive(Default)]
struct Running {
    number: Option<u64>,
    cell: usize,
    executed: u64,
    threads: u64,
    diverged: u64,
    tracer: Option<Tracer>,
    /// For the heatmap: the instructions that each lane was active in.
    busy: Option<Box<[u64; 64]>>,
}

pub(super) struct Watcher<'a> {
    plan: &'a Plan<'a>,
    tally: Tally,
    current: Running,
    /// The other waves of the group. The current one's place is left empty.
    paused: Vec<Running>,
    place: usize,
}

impl<'a> Watcher<'a> {
    pub fn new(plan: &'a Plan) -> Watcher<'a> {
        let paused = (0..plan.waves_per_group).map(|_| Running::default()).collect();
        Watcher { plan, tally: Tally::new(plan), current: Running::default(), paused, place: 0 }
    }

    pub fn finish(mut self) -> Tally {
        for wave in
            std::mem::take(&mut self.paused).into_iter().chain([std::mem::take(&mut self.current)])
        {
            self.record(wave);
        }
        self.tally
    }

    fn record(&mut self, wave: Running) {
        let (Some(number), Plan { launch, waves_per_group, .. }) = (wave.number, self.plan) else {
            return;
        };
        let (group, index) = (number / waves_per_group, (number % waves_per_group) as u32);
        let idle = wave.executed * u64::from(launch.wave) - wave.threads;
        self.tally.map.executed[wave.cell] += wave.executed;
        self.tally.map.idle[wave.cell] += idle;
        self.tally.map.diverged[wave.cell] += wave.diverged;
        if let Some(tracer) = wave.tracer {
            self.tally.traces.push((
                number,
                idle,
                tracer.finish(Dim3(launch.group_at(group)), index),
            ));
        }
        if let Some((heatmap, busy)) = self.plan.heatmap.as_ref().zip(wave.busy) {
            for (busy, thread) in busy.iter().zip(index * launch.wave..(index + 1) * launch.wave) {
                heatmap.set(group, thread, 1.0 - *busy as f64 / wave.executed as f64);
            }
        }
    }

    fn mark_split(&mut self, instruction: usize) {
        let (row, cell) = (&mut self.tally.splits[instruction], self.current.cell);
        row.resize(self.plan.cells.div_ceil(64), 0);
        row[cell / 64] |= 1 << (cell % 64);
    }
}

impl Observer for Watcher<'_> {
    fn wave(&mut self, number: u64) {
        let plan = self.plan;
        std::mem::swap(&mut self.current, &mut self.paused[self.place]);
        self.place = (number % plan.waves_per_group) as usize;
        std::mem::swap(&mut self.current, &mut self.paused[self.place]);
        if self.current.number != Some(number) {
            let traced = plan.watch.depth == Depth::Full && number.is_multiple_of(plan.trace_every);
            let started = Running {
                number: Some(number),
                cell: (number / plan.waves_per_cell) as usize,
                tracer: traced.then(Tracer::default),
                busy: plan.heatmap.is_some().then(|| Box::new([0; 64])),
                ..Running::default()
            };
            let ended = std::mem::replace(&mut self.current, started);
            self.record(ended);
            if number.is_multiple_of(16) {
                plan.watch.started.fetch_max(number, Relaxed);
            }
        }
    }

    #[inline(always)]
    fn block(&mut self, block: usize, active: u64, waiting: &[Waiting]) {
        let (length, lanes) = (self.plan.lengths[block], u64::from(active.count_ones()));
        let own = &mut self.tally.blocks[block];
        own.executed += 1;
        own.threads += lanes;
        for waiting in waiting {
            self.tally.blocks[waiting.cause as usize].idle +=
                length * u64::from(waiting.lanes.count_ones());
        }
        self.current.executed += length;
        self.current.threads += length * lanes;
        if let Some(tracer) = self.current.tracer.as_mut().filter(|tracer| !tracer.is_full()) {
            for &first in &self.plan.program.blocks[block].instructions {
                tracer.push(Step { first: first as usize, len: 1, active, on: active });
            }
        }
        if let Some(busy) = &mut self.current.busy {
            for (lane, busy) in busy.iter_mut().enumerate() {
                *busy += length & (active >> lane & 1).wrapping_neg();
            }
        }
    }

    #[inline(always)]
    fn branch(&mut self, block: usize, ways: u32, first: bool) {
        let own = &mut self.tally.blocks[block];
        if ways == 1 {
            own.taken += u64::from(first);
            own.not_taken += u64::from(!first);
        } else if let Some(branch) = &self.plan.program.blocks[block].branch {
            own.diverged += 1;
            own.divergent_targets += u64::from(ways - 1);
            self.current.diverged += 1;
            self.mark_split(branch.instruction);
        }
    }

    #[inline(always)]
    fn gate(&mut self, gate: usize, needing: [u64; 2], split: bool) {
        let own = &mut self.tally.gates[gate];
        own.needed_by = [0, 1].map(|side| own.needed_by[side] + u64::from(needing[side] != 0));
        own.selected += u64::from(needing[0].count_ones());
        if split {
            own.split += 1;
            self.mark_split(self.plan.program.gates[gate].instruction);
        }
    }

    fn hazard(&mut self, instruction: usize, hazard: Hazard, times: u32) {
        *self.tally.hazards.entry((instruction, hazard)).or_default() += u64::from(times);
    }
}
