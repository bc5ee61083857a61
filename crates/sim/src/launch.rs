//! What a launch is given, and what comes of it.

use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::{Bank, Dim3, Externals, Fault, Memory, Textures, TimingCause, Traffic};

/// A GPU's limit on one thread's local memory.
const MAX_STACK_BYTES: u32 = 512 << 10;

pub struct Launch<'a> {
    pub grid: Dim3,
    /// At most 1,024 threads in all.
    pub block: Dim3,
    /// The blocks of a cluster, if the launch names a size. It divides the grid.
    pub cluster: Option<Dim3>,
    /// Where dynamic shared memory starts. From sm_90 on, that is past a reserved 1,024 bytes.
    pub static_shared_bytes: u32,
    pub dynamic_shared_bytes: u32,
    /// Each thread's local memory.
    pub stack_bytes: u32,
    /// Laid out as the kernel reads them.
    pub parameters: &'a [u8],
    /// Constant banks other than 0.
    pub banks: &'a [Bank],
    pub textures: Textures,
    pub memory: &'a Memory,
    pub externals: &'a dyn Externals,
    pub cooperative: bool,
    pub multiprocessors: u32,
    /// How many blocks the GPU would hold at once. Only those may wait for one another.
    pub resident_blocks: u32,
    pub limits: Limits,
    /// Whether to look for races, and for atomics and races that make counts depend on timing.
    pub checks_races: bool,
    pub progress: Option<&'a Progress>,
    /// Asked every few milliseconds, by any worker, while the whole launch waits or may be waiting.
    pub outside: &'a (dyn Fn() -> Outside + Sync),
    /// Once this is set, the launch returns soon, unfinished and with no fault.
    pub cancel: Option<&'a AtomicBool>,
}

/// What could end a launch's wait, apart from the simulator's other launches: the first that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    /// A copy, a host function or a launch that has yet to reach the simulator.
    DeviceWorks,
    HostRuns,
    /// The host is blocked until the device has finished, though another of its threads may act.
    HostWaits,
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Instructions that one warp may issue before it counts as endless.
    pub max_steps: u64,
    /// An access just outside its memory warns, reads zero and writes nothing.
    pub tolerate_overruns: bool,
}

impl Default for Limits {
    fn default() -> Self {
        // A GPU takes several seconds to issue this many for one warp, and so does the simulator.
        Limits { max_steps: 1_000_000_000, tolerate_overruns: false }
    }
}

/// For another thread to read while the launch runs.
#[derive(Debug, Default)]
pub struct Progress {
    pub blocks_done: AtomicU64,
}

pub struct Outcome<O> {
    /// One for each worker that took part.
    pub observers: Vec<O>,
    /// For each of [`crate::Program::instructions`], or empty if the observer wants none.
    pub traffic: Vec<Traffic>,
    pub fault: Option<Fault>,
    /// At most one for each instruction, in order of instruction; then the kernel's new races.
    pub warnings: Vec<Fault>,
    /// Why a GPU would not repeat its counts, if it would not.
    pub timing: Option<TimingCause>,
}

impl<'a> Launch<'a> {
    /// A launch with no shared memory, constant banks or external functions.
    pub fn new(grid: Dim3, block: Dim3, parameters: &'a [u8], memory: &'a Memory) -> Self {
        Launch {
            grid,
            block,
            cluster: None,
            static_shared_bytes: 0,
            dynamic_shared_bytes: 0,
            stack_bytes: 1024,
            parameters,
            banks: &[],
            textures: Textures::default(),
            memory,
            externals: &(),
            cooperative: false,
            multiprocessors: 1,
            resident_blocks: 32,
            limits: Limits::default(),
            checks_races: true,
            progress: None,
            outside: &|| Outside::Nobody,
            cancel: None,
        }
    }

    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|&size| u64::from(size)).product()
    }

    pub(crate) fn warps(&self) -> u64 {
        self.blocks().saturating_mul(self.threads_in_block().div_ceil(32).into())
    }

    pub(crate) fn blocks_in_cluster(&self) -> u32 {
        self.cluster.map_or(1, |size| size.iter().product())
    }

    pub(crate) fn clusters_in_grid(&self) -> Dim3 {
        let size = self.cluster.unwrap_or([1; 3]);
        std::array::from_fn(|axis| self.grid[axis] / size[axis])
    }

    pub(crate) fn shared_bytes(&self) -> u32 {
        self.static_shared_bytes.saturating_add(self.dynamic_shared_bytes)
    }

    /// A multiple of the widest access.
    pub(crate) fn stack_top(&self) -> u32 {
        self.stack_bytes.min(MAX_STACK_BYTES).next_multiple_of(32)
    }

    #[inline]
    pub fn threads_in_block(&self) -> u32 {
        self.block.iter().product()
    }
}
