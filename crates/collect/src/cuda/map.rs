//! The map of the grid: which warps were idle, and where they split.

use std::cmp::Reverse;

use profile::{GridMap, SplitCells};

use super::plan::Plan;

const MAX_CELLS: u64 = 1024;
/// The map names the cells of only this many instructions: those that split in the most.
const MAX_SPLITS: usize = 64;

pub(super) struct Mapper {
    map: GridMap,
    probes: usize,
    /// One row of `words` for each probe and then each run, with a bit for each cell that split.
    split: Vec<u64>,
    words: usize,
}

impl Mapper {
    pub fn new(plan: &Plan, warps: u64) -> Mapper {
        let warps_per_cell = warps.div_ceil(MAX_CELLS).max(1);
        let cells = warps.div_ceil(warps_per_cell) as usize;
        let words = cells.div_ceil(64).max(1);
        Mapper {
            map: GridMap {
                warps_per_cell,
                executed: vec![0; cells],
                idle: vec![0; cells],
                diverged: vec![0; cells],
                splits: Vec::new(),
            },
            probes: plan.probes.len(),
            split: vec![0; (plan.probes.len() + plan.runs.len()) * words],
            words,
        }
    }

    pub fn cell_of(&self, warp_number: u64) -> u32 {
        (warp_number / self.map.warps_per_cell) as u32
    }

    /// The first warp of the next cell.
    pub fn end_of(&self, cell: u32) -> u64 {
        (u64::from(cell) + 1) * self.map.warps_per_cell
    }

    #[inline(always)]
    pub fn mark_probe(&mut self, probe: usize, cell: u32) {
        self.split[probe * self.words + cell as usize / 64] |= 1 << (cell % 64);
    }

    #[inline(always)]
    pub fn mark_run(&mut self, run: usize, cell: u32) {
        self.mark_probe(self.probes + run, cell);
    }

    #[inline]
    pub fn add_warp(&mut self, cell: u32, executed: u64, idle: u64, diverged: u64) {
        self.map.executed[cell as usize] += executed;
        self.map.idle[cell as usize] += idle;
        self.map.diverged[cell as usize] += diverged;
    }

    pub fn merge(&mut self, other: &Mapper) {
        let GridMap { executed, idle, diverged, .. } = &other.map;
        for cell in 0..executed.len() {
            self.add_warp(cell as u32, executed[cell], idle[cell], diverged[cell]);
        }
        for (own, other) in self.split.iter_mut().zip(&other.split) {
            *own |= other;
        }
    }

    pub fn finish(self, plan: &Plan) -> GridMap {
        let probes = plan.probes.iter().map(|probe| probe.instruction);
        let instructions = probes.chain(plan.runs.iter().map(|run| Some(run.last())));
        let rows = instructions.zip(self.split.chunks(self.words));
        let mut splits: Vec<_> = rows
            .filter(|(_, row)| row.iter().any(|&word| word != 0))
            .filter_map(|(instruction, row)| {
                let is_set = |&cell: &u32| row[cell as usize / 64] >> (cell % 64) & 1 != 0;
                let cells = (0..self.map.executed.len() as u32).filter(is_set).collect();
                Some(SplitCells { instruction: instruction?, cells })
            })
            .collect();
        splits.sort_by_key(|split| Reverse(split.cells.len()));
        splits.truncate(MAX_SPLITS);
        splits.sort_by_key(|split| split.instruction);
        GridMap { splits, ..self.map }
    }
}
