//! The map of the grid: which warps were idle, and where they split.

use std::collections::BTreeMap;

use profile::{Cells, GridMap, SplitCells};

use crate::site::{self, Site};

/// For a grid of blocks or workgroups.
pub(crate) const MAX_CELLS: u64 = 2048;
/// The instructions that waste most have their cells named, up to this many times the map's size.
const MAX_SPLIT_MAPS: usize = 32;

/// One worker's part of the map.
#[derive(Clone)]
pub(crate) struct Mapper {
    cells: Cells,
    map: GridMap,
    /// For each cell, the warps that were added.
    warps: Vec<u64>,
    /// For each site, a bit for each cell in which it split. Empty until it does.
    splits: Vec<Vec<u64>>,
}

impl Mapper {
    pub fn new(sites: usize, cells: Cells) -> Mapper {
        let Cells { warps_per_cell, tile, .. } = cells;
        let [executed, idle, diverged, warps] = [(); 4].map(|()| vec![0; cells.count() as usize]);
        let map = GridMap { warps_per_cell, tile, executed, idle, diverged, splits: Vec::new() };
        Mapper { cells, map, warps, splits: vec![Vec::new(); sites] }
    }

    /// The cell of a warp, and the first later warp that may lie in another.
    pub fn find(&self, warp: u64) -> (u32, u64) {
        let (cell, end) = self.cells.find(warp);
        (cell as u32, end)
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

    /// Lets the warps that were added stand for the rest of their cells.
    pub fn extrapolate(&mut self) {
        let GridMap { executed, idle, diverged, .. } = &mut self.map;
        for (cell, &added) in self.warps.iter().enumerate().filter(|(_, added)| **added > 0) {
            let all = self.cells.warps_in(cell as u64);
            for count in [&mut executed[cell], &mut idle[cell], &mut diverged[cell]] {
                *count = (*count as f64 * all as f64 / added as f64) as u64;
            }
        }
    }

    pub fn finish(self, sites: &[Site]) -> GridMap {
        let mut rows = BTreeMap::new();
        for (site, row) in sites.iter().zip(&self.splits) {
            if let Some(instruction) = site.instruction.filter(|_| !row.is_empty()) {
                unite(rows.entry(instruction).or_default(), row);
            }
        }
        let cells = self.map.executed.len();
        let listed = |instruction: usize| {
            let row = rows.get(&instruction)?;
            let is_set = |&cell: &u32| row[cell as usize / 64] >> (cell % 64) & 1 != 0;
            Some(SplitCells { instruction, cells: (0..cells as u32).filter(is_set).collect() })
        };
        let mut splits: Vec<_> = site::by_waste(sites).into_iter().filter_map(listed).collect();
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
