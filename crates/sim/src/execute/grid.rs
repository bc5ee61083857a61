//! What the workers of one launch share: its constants, and the clusters that are left to claim.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use lanes::{ALL, Lanes};

use super::grid_barrier::GridBarrier;
use super::standstill::{Census, Member};
use crate::decode::Content;
use crate::geometry::coordinates;
use crate::memory::{AddressSpaces, ConstantBanks, LaunchContext, SharedMemory};
use crate::registers::{RegisterFile, VReg};
use crate::space::StateSpace;
use crate::special_register::{Special, Vary};
use crate::state::State;
use crate::{AccessKind, Dim3, Fault, Launch, Program};

/// Bytes in which a cooperative launch's blocks count one another.
const WORKSPACE_BYTES: u64 = 64;

pub(super) struct Grid<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub warps_in_block: u32,
    /// Special registers that vary by block.
    pub by_block: Vec<(VReg, Special)>,
    /// Those that vary by warp, with their values in each.
    pub by_warp: Vec<(VReg, Vec<Lanes>)>,
    /// Clusters that have started and not ended. Each worker counts as holding at least one.
    pub resident: AtomicU32,
    pub barrier: GridBarrier,
    context: Arc<LaunchContext>,
    /// The virtual registers that a warp need not set when it starts.
    fixed: Vec<(VReg, Lanes)>,
    workers: AtomicU32,
    /// Workers whose warps are not all waiting.
    advancing: AtomicU32,
    clusters: u64,
    threads: u64,
    next_cluster: AtomicU64,
    /// Clusters after this one need not run.
    first_faulty: AtomicU64,
}

impl<'a> Grid<'a> {
    /// Fails if the code reads a constant that the launch does not supply.
    pub fn new(
        program: &'a Program,
        launch: &'a Launch<'a>,
        threads: usize,
    ) -> Result<Self, Box<Fault>> {
        let mut memory = launch.memory.clone();
        let workspace =
            launch.cooperative.then(|| memory.allocate(WORKSPACE_BYTES)).flatten().unwrap_or(0);
        let context = Arc::new(LaunchContext {
            memory,
            banks: ConstantBanks::new(program.arch, launch, workspace),
            textures: launch.textures.clone(),
            stack_bytes: launch.stack_top(),
            tolerate_overruns: launch.limits.tolerate_overruns,
        });
        let warps_in_block = launch.threads_in_block().div_ceil(32);
        let mut constants = AddressSpaces::new(context.clone(), SharedMemory::empty());
        let (mut fixed, mut by_warp, mut by_block) = (Vec::new(), Vec::new(), Vec::new());
        for &(vreg, content, instruction) in &program.contents {
            match content {
                Content::Immediate(bits) | Content::Memo { at_first: bits, .. } => {
                    fixed.push((vreg, Lanes::splat(bits)))
                }
                Content::ByLane(values) => {
                    fixed.push((vreg, Lanes::from_fn(|lane| values[lane] as u32)))
                }
                Content::Constant { bank, offset } => {
                    let location = constants.locate(
                        StateSpace::Constant(bank),
                        AccessKind::Load,
                        offset.into(),
                        4,
                        0,
                    );
                    let instruction = instruction as usize;
                    let location = location.map_err(|kind| Fault {
                        kind,
                        instruction,
                        block: [0; 3],
                        warp: 0,
                        lanes: ALL,
                    })?;
                    fixed.push((vreg, Lanes::splat(location.read()[0])));
                }
                Content::Special(special) => match special.varies(launch) {
                    Vary::Never => fixed.push((vreg, special.in_warp(launch, 0))),
                    Vary::ByWarp => by_warp.push((
                        vreg,
                        (0..warps_in_block).map(|warp| special.in_warp(launch, warp)).collect(),
                    )),
                    Vary::ByBlock => by_block.push((vreg, special)),
                },
                _ => {}
            }
        }
        Ok(Grid {
            program,
            launch,
            warps_in_block,
            by_block,
            by_warp,
            workers: AtomicU32::new(0),
            advancing: AtomicU32::new(0),
            resident: AtomicU32::new(0),
            barrier: GridBarrier::default(),
            context,
            fixed,
            clusters: launch.blocks() / u64::from(launch.blocks_in_cluster()),
            threads: threads as u64,
            next_cluster: AtomicU64::new(0),
            first_faulty: AtomicU64::new(u64::MAX),
        })
    }

    pub fn new_state(&self, shared: Rc<SharedMemory>) -> Box<State> {
        let mut file = RegisterFile::new(&self.program.layout);
        for (vreg, value) in &self.fixed {
            file[*vreg] = *value;
        }
        Box::new(State::new(file, AddressSpaces::new(self.context.clone(), shared)))
    }

    /// The index and the coordinates in the grid of one of a cluster's blocks.
    #[inline]
    pub fn block_of(&self, cluster: u64, rank: u32) -> (u64, Dim3) {
        let grid = self.launch.grid;
        let Some(size) = self.launch.cluster else { return (cluster, coordinates(cluster, grid)) };
        let outer = coordinates(cluster, self.launch.clusters_in_grid());
        let inner = coordinates(rank.into(), size);
        let block = std::array::from_fn(|axis| outer[axis] * size[axis] + inner[axis]);
        let [x, y, z] = block.map(u64::from);
        (x + u64::from(grid[0]) * (y + u64::from(grid[1]) * z), block)
    }

    pub fn unclaimed(&self) -> u64 {
        let end = self.clusters.min(self.first_faulty.load(Relaxed));
        end.saturating_sub(self.next_cluster.load(Relaxed))
    }

    /// Up to `wanted` clusters, but few enough that the workers end together. They are the next
    /// in order, unless each is one block and `choose` names others.
    pub fn claim(&self, wanted: u64, choose: impl FnOnce(u64) -> Option<Range<u64>>) -> Range<u64> {
        let count = wanted.min(self.unclaimed() / (4 * self.threads)).max(1);
        if let Some(chosen) = self.launch.cluster.is_none().then(|| choose(count)).flatten() {
            self.next_cluster.fetch_add(chosen.end - chosen.start, Relaxed);
            return chosen;
        }
        let first = self.next_cluster.fetch_add(count, Relaxed);
        first..self.clusters.min(first + count)
    }

    /// Whether a GPU would have started another cluster beside those that are resident.
    pub fn has_room(&self) -> bool {
        let blocks = self.resident.load(Relaxed) * self.launch.blocks_in_cluster();
        blocks < self.launch.resident_blocks && self.unclaimed() > 0
    }

    pub fn mean_resident(&self) -> u32 {
        self.resident.load(Relaxed).div_ceil(self.workers.load(Relaxed).max(1))
    }

    /// Counts one more worker, here and in the simulator's census.
    pub fn enlist<'c>(&self, census: &'c Census) -> Member<'c> {
        for count in [&self.workers, &self.advancing, &self.resident] {
            count.fetch_add(1, Relaxed);
        }
        census.join()
    }

    pub fn discharge(&self, member: Member) {
        self.advancing.fetch_sub(member.is_advancing().into(), Relaxed);
        self.workers.fetch_sub(1, Relaxed);
        self.resident.fetch_sub(1, Relaxed);
    }

    /// `is_advancing` is the opposite of what the worker was.
    pub fn set_advancing(&self, member: &mut Member, is_advancing: bool) {
        match is_advancing {
            true => self.advancing.fetch_add(1, Relaxed),
            false => self.advancing.fetch_sub(1, Relaxed),
        };
        member.set_advancing(is_advancing);
    }

    pub fn is_advancing(&self) -> bool {
        self.advancing.load(Relaxed) > 0
    }

    pub fn is_cancelled(&self) -> bool {
        self.launch.cancel.is_some_and(|cancel| cancel.load(Relaxed))
    }

    pub fn report_fault(&self, cluster: u64) {
        self.first_faulty.fetch_min(cluster, Relaxed);
    }

    pub fn has_fault_before(&self, cluster: u64) -> bool {
        self.first_faulty.load(Relaxed) < cluster
    }
}
