//! Which cell of a grid map each warp falls in.

use crate::{Dim3, GridMap, Launch};

/// The cells of one launch: runs of consecutive warps, or tiles of whole blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cells {
    grid: Dim3,
    warps_per_block: u64,
    pub warps_per_cell: u64,
    pub tile: Option<[u32; 2]>,
}

impl Cells {
    pub fn of(launch: &Launch, map: &GridMap) -> Cells {
        let &GridMap { warps_per_cell, tile, .. } = map;
        Cells { grid: launch.grid, warps_per_block: launch.warps_per_block(), warps_per_cell, tile }
    }

    /// At most `most` cells. A grid with rows keeps its shape, in tiles of about as many threads
    /// across as down.
    pub fn at_most(most: u64, grid: Dim3, block: Dim3, warps_per_block: u64) -> Cells {
        let warps_per_cell = grid.volume().saturating_mul(warps_per_block).div_ceil(most).max(1);
        let mut cells = Cells { grid, warps_per_block, warps_per_cell, tile: None };
        if warps_per_cell == 1 || grid.0[..2].contains(&1) {
            return cells;
        }
        let mut tile = [1, 1];
        while (Cells { tile: Some(tile), ..cells }).count() > most {
            let threads = |axis: usize| u64::from(tile[axis]) * u64::from(block.0[axis]);
            let growing = (0..2).filter(|&axis| tile[axis] < grid.0[axis]);
            let axis = growing.min_by_key(|&axis| threads(axis)).expect("one tile is few enough");
            tile[axis] += tile[axis].div_ceil(8);
        }
        cells.tile = Some(tile);
        Cells { warps_per_cell: cells.warps_in(0), ..cells }
    }

    pub fn count(self) -> u64 {
        match self.tile {
            Some(tile) => self.along(0, tile) * self.along(1, tile),
            None => self.warps().div_ceil(self.warps_per_cell),
        }
    }

    /// The cell of a warp, and the first later warp that may lie in another.
    pub fn find(self, warp: u64) -> (u64, u64) {
        let Some(tile) = self.tile else {
            let cell = warp / self.warps_per_cell;
            return (cell, (cell + 1) * self.warps_per_cell);
        };
        let ([width, height, _], [across, down]) =
            (self.grid.0.map(u64::from), tile.map(u64::from));
        let block = warp / self.warps_per_block;
        let (x, y) = (block % width, block / width % height);
        let next = block + (across - x % across).min(width - x);
        (y / down * self.along(0, tile) + x / across, next * self.warps_per_block)
    }

    pub fn warps_in(self, cell: u64) -> u64 {
        let Some(tile) = self.tile else {
            return (self.warps() - cell * self.warps_per_cell).min(self.warps_per_cell);
        };
        let place = [cell % self.along(0, tile), cell / self.along(0, tile)];
        let [across, down] = [0, 1].map(|axis| {
            let side = u64::from(tile[axis]);
            side.min(u64::from(self.grid.0[axis]) - place[axis] * side)
        });
        (across * down * u64::from(self.grid.0[2])).saturating_mul(self.warps_per_block)
    }

    fn warps(self) -> u64 {
        self.grid.volume().saturating_mul(self.warps_per_block)
    }

    fn along(self, axis: usize, tile: [u32; 2]) -> u64 {
        self.grid.0[axis].div_ceil(tile[axis]).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_keeps_its_shape() {
        let cells = Cells::at_most(1024, Dim3([20, 60, 1]), Dim3([32, 8, 1]), 8);
        assert_eq!((cells.tile, cells.count(), cells.warps_per_cell), (Some([1, 2]), 600, 16));
        let huge = Cells::at_most(1024, Dim3([i32::MAX as u32, 65535, 1]), Dim3([32, 1, 1]), 1);
        assert!((512..=1024).contains(&huge.count()));
    }

    #[test]
    fn each_warp_is_in_one_cell() {
        for grid in [[100, 1, 1], [1, 37, 2], [2, 2, 1], [13, 7, 3], [41, 2, 1]] {
            let cells = Cells::at_most(12, Dim3(grid), Dim3([16, 6, 1]), 3);
            assert!(cells.count() <= 12);
            let mut warps = vec![0; cells.count() as usize];
            for warp in 0..cells.warps() {
                let (cell, end) = cells.find(warp);
                warps[cell as usize] += 1;
                assert!(end > warp && cells.find(end.min(cells.warps()) - 1).0 == cell);
            }
            assert!((0..cells.count()).map(|cell| cells.warps_in(cell)).eq(warps), "{grid:?}");
        }
    }
}
