//! The map of the grid: which warps were idle, and where they split.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profile::{GridMap, SplitCells};

/// For a grid of blocks or workgroups.
pub(crate) const MAX_CELLS: u64 = 1024;
/// The instructions that split in the most cells are named, up to this many times the map's size.
const MAX_SPLIT_MAPS: usize = 64;

/// One worker's part of the map. A site is anything that can split, numbered by the observer.
#[derive(Clone)]
pub(crate) struct Mapper {
    map: GridMap,
    /// For each cell, the warps that were added.
    warps: Vec<u64>,
    /// For each site, a bit for each cell in which it split. Empty until it does.
    splits: Vec<Vec<u64>>,
}

impl Mapper {
    pub fn new(sites: usize, warps: u64, max_cells: u64) -> Mapper {
        let warps_per_cell = warps.div_ceil(max_cells).max(1);
        let cells = warps.div_ceil(warps_per_cell) as usize;
        let [executed, idle, diverged, added] = [(); 4].map(|()| vec![0; cells]);
        Mapper {
            map: GridMap { warps_per_cell, executed, idle, diverged, splits: Vec::new() },
            warps: added,
            splits: vec![Vec::new(); sites],
        }
    }

    pub fn cell_of(&self, warp: u64) -> u32 {
        (warp / self.map.warps_per_cell) as u32
    }

    /// The first warp of the next cell.
    pub fn end_of(&self, cell: u32) -> u64 {
        (u64::from(cell) + 1) * self.map.warps_per_cell
    }

    #[inline(always)]
    pub fn mark_split(&mut self, site: usize, cell: u32) {
        let (row, word) = (&mut self.splits[site], cell as usize / 64);
        if row.len() <= word {
            std::hint::cold_path();
            row.resize(self.map.executed.len().div_ceil(64), 0);
        }
        row[word] |= 1 << (cell % 64);
    }

    #[inline]
    pub fn add_warp(&mut self, cell: u32, executed: u64, idle: u64, diverged: u64) {
        self.warps[cell as usize] += 1;
        self.map.executed[cell as usize] += executed;
        self.map.idle[cell as usize] += idle;
        self.map.diverged[cell as usize] += diverged;
    }

    pub fn merge(&mut self, other: &Mapper) {
        let GridMap { executed, idle, diverged, .. } = &mut self.map;
        let more = [&other.warps, &other.map.executed, &other.map.idle, &other.map.diverged];
        for (column, more) in [&mut self.warps, executed, idle, diverged].into_iter().zip(more) {
            column.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        }
        self.splits.iter_mut().zip(&other.splits).for_each(|(row, more)| unite(row, more));
    }

    /// Lets the warps that were added stand for the rest of their cells, in a grid of `warps`.
    pub fn extrapolate(&mut self, warps: u64) {
        let GridMap { warps_per_cell, executed, idle, diverged, .. } = &mut self.map;
        for (cell, &added) in self.warps.iter().enumerate().filter(|(_, added)| **added > 0) {
            let all = (warps - cell as u64 * *warps_per_cell).min(*warps_per_cell);
            for count in [&mut executed[cell], &mut idle[cell], &mut diverged[cell]] {
                *count = (*count as f64 * all as f64 / added as f64) as u64;
            }
        }
    }

    /// `instructions` has each site's. Inlined copies share one.
    pub fn finish(self, instructions: impl Iterator<Item = Option<usize>>) -> GridMap {
        let mut rows = BTreeMap::new();
        for (instruction, row) in instructions.zip(&self.splits) {
            if let Some(instruction) = instruction.filter(|_| !row.is_empty()) {
                unite(rows.entry(instruction).or_default(), row);
            }
        }
        let cells = self.map.executed.len();
        let listed = |(instruction, row): (usize, Vec<u64>)| {
            let is_set = |&cell: &u32| row[cell as usize / 64] >> (cell % 64) & 1 != 0;
            SplitCells { instruction, cells: (0..cells as u32).filter(is_set).collect() }
        };
        let mut splits: Vec<_> = rows.into_iter().map(listed).collect();
        splits.sort_by_key(|split| Reverse(split.cells.len()));
        let mut named = 0;
        splits.retain(|split| {
            named += split.cells.len();
            named <= MAX_SPLIT_MAPS * cells.max(MAX_CELLS as usize)
        });
        splits.sort_by_key(|split| split.instruction);
        GridMap { splits, ..self.map }
    }
}

fn unite(bits: &mut Vec<u64>, more: &[u64]) {
    bits.resize(bits.len().max(more.len()), 0);
    bits.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
}
