//! What all threads' watchers share.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use profile::{Cells, Compilation, Dim3, Flow};
use shader::{Launch, Program, Shape};

use super::heatmap::Heatmap;
use super::selects::Selects;
use crate::estimate::Population;
use crate::map::{MAX_CELLS, Mapper};
use crate::order::{Dispatcher, Reordering};
use crate::pace::Pace;
use crate::sampler::{Depth, TracedWarps};

/// Enough for one cell for each wave of a 1920x1080 picture.
const MAX_PIXEL_CELLS: u64 = 1 << 16;
const TRACED_WAVES: u64 = 64;

pub struct ShaderWatch<'a> {
    pub depth: Depth,
    pub heatmap: bool,
    /// It says which branches count as selects.
    pub compilation: Option<&'a Compilation>,
    /// Counts the groups that threads have taken, for a progress display.
    pub started: &'a AtomicU64,
    /// When the run will be stopped, if that is known.
    pub deadline: Option<Instant>,
    /// Once this is set, the run ends soon, and its counts are estimated.
    pub stop: &'a AtomicBool,
}

pub(super) struct Plan<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub watch: &'a ShaderWatch<'a>,
    pub selects: Selects,
    /// The instructions that count as issued with each basic block.
    pub lengths: Vec<u64>,
    pub waves_per_group: u64,
    pub traced: Option<TracedWarps>,
    pub heatmap: Option<Heatmap>,
    pub dispatcher: Dispatcher,
    flows: Vec<Option<Flow>>,
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, watch: &'a ShaderWatch) -> Plan<'a> {
        let waves_per_group = u64::from(launch.waves_per_group(program));
        let waves = launch.groups() * waves_per_group;
        let selects = Selects::choose(program, watch.compilation);
        let length = |block: usize| program.blocks[block].instructions.len() as u64;
        let lengths =
            (0..program.blocks.len()).map(|block| selects.issued_with(block).map(length).sum());
        let pace = Pace { started: Instant::now(), deadline: watch.deadline };
        Plan {
            program,
            launch,
            watch,
            lengths: lengths.collect(),
            selects,
            waves_per_group,
            traced: (watch.depth == Depth::Full).then(|| TracedWarps::new(waves, TRACED_WAVES)),
            heatmap: watch.heatmap.then(|| Heatmap::new(program, launch)),
            dispatcher: Dispatcher::new(
                pace,
                reordering(program),
                launch.groups(),
                waves_per_group,
                1,
            ),
            flows: program.instructions().iter().map(|instruction| instruction.flow).collect(),
        }
    }

    pub fn population(&self) -> Population<'_> {
        let warps = self.launch.groups() * self.waves_per_group;
        Population { warps, wave: self.launch.wave, flows: &self.flows }
    }

    /// The groups with waves that are picked to be traced.
    pub fn picked_groups(&self) -> Vec<u64> {
        let waves = self.traced.into_iter().flat_map(TracedWarps::picks);
        waves.map(|wave| wave / self.waves_per_group).collect()
    }

    pub fn new_mapper(&self) -> Mapper {
        let is_picture = matches!(self.launch.shape, Shape::Pixels { .. });
        let most = if is_picture { MAX_PIXEL_CELLS } else { MAX_CELLS };
        let (grid, block) = (Dim3(self.launch.grid()), Dim3(self.launch.block(self.program)));
        Mapper::new(self.sites(), Cells::at_most(most, grid, block, self.waves_per_group))
    }

    /// The sites that can split are the branch of each basic block, and then the gates.
    pub fn sites(&self) -> usize {
        self.program.blocks.len() + self.program.gates.len()
    }
}

fn reordering(program: &Program) -> Reordering {
    let has = |names: &[&str]| {
        let mut words = program.instructions().iter().flat_map(|it| it.text.split(' '));
        words.any(|word| names.iter().any(|name| word.trim_start_matches("Op").starts_with(name)))
    };
    if has(&["AtomicLoad", "AtomicCompareExchange", "AtomicExchange", "MemoryBarrier"]) {
        Reordering::MayHang
    } else if has(&["Atomic"]) {
        Reordering::ChangesResults
    } else {
        Reordering::Harmless
    }
}
