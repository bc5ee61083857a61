//! A cluster: blocks that are resident together, reach one another's shared memory and have a
//! barrier in common. In a launch without clusters, each block is one.
//!
//! Its blocks run round-robin on one thread, so their shared memory needs no atomics. They all start
//! at once, and their memory lasts until the last has ended.

use super::activity::{Activity, Pace, Round};
use super::block::{Block, WorkerTotals};
use super::grid::Grid;
use crate::memory::SharedMemory;
use crate::races::LaunchCheck;
use crate::{Fault, Observer};

/// Reused from one cluster of the grid to the next.
pub(super) struct Cluster<O: Observer> {
    pub index: u64,
    /// By rank.
    blocks: Vec<Block<O>>,
}

impl<O: Observer> Cluster<O> {
    pub fn new(grid: &Grid) -> Self {
        let bytes = grid.program.shared_bytes(grid.launch);
        let shared = SharedMemory::of_cluster(bytes, grid.launch.blocks_in_cluster());
        Cluster { index: 0, blocks: shared.map(|shared| Block::new(grid, shared)).collect() }
    }

    pub fn start(&mut self, grid: &Grid, index: u64, check: Option<&LaunchCheck>) {
        self.index = index;
        for block in &mut self.blocks {
            block.start(grid, index);
            block.check = check.and_then(|check| check.start_block(block.index));
        }
    }

    pub fn is_finished(&self) -> bool {
        self.blocks.iter().all(Block::is_finished)
    }

    /// Runs one round of time slices, and more until it waits or has issued `share` instructions.
    /// If it `is_first` of its worker's, one of its warps may run ahead.
    #[inline]
    pub fn run(
        &mut self,
        grid: &Grid,
        totals: &mut WorkerTotals<O>,
        share: u64,
        is_first: bool,
    ) -> Result<Round, Box<Fault>> {
        let (deadline, mut all) = (totals.issued + share, Round::default());
        loop {
            totals.wants_leader |= is_first;
            let before = totals.issued;
            let round = self.round(grid, totals)?;
            all.add(round);
            let goes_on = round.activity == Activity::Advancing
                || totals.pace == Pace::GivingUp(round.activity) && totals.issued > before;
            if totals.issued >= deadline || !goes_on || self.is_finished() {
                return Ok(all);
            }
        }
    }

    #[inline]
    fn round(&mut self, grid: &Grid, totals: &mut WorkerTotals<O>) -> Result<Round, Box<Fault>> {
        let mut round = Round::default();
        for rank in 0..self.blocks.len() {
            if !self.blocks[rank].is_finished() {
                round.add(self.blocks[rank].round(grid, totals)?);
            }
            if self.blocks.iter().all(Block::has_reached_cluster_barrier) {
                self.blocks.iter_mut().for_each(Block::pass_cluster_barrier);
            }
        }
        if !self.blocks.iter().any(Block::is_runnable)
            && let Some(stuck) = self.blocks.iter().find(|block| !block.is_finished())
        {
            return Err(stuck.deadlock(grid).into());
        }
        Ok(round)
    }
}
