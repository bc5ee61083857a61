//! A kernel of a loaded module, and the launches that it can take.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use collect::Collector;
use profile::Dim3;
use regex::Regex;
use sass::{Arch, Constant, Operand, Source, Value};
use sim::{Bank, Linkage, Path, Program};
use toolchain::Toolchain;

use crate::clusters::{ClusterMisfit, ClusterRules, MOST_CLUSTER_BLOCKS};
use crate::code::Code;
use crate::cubin::{Parameter, Resources};
use crate::gpu::{BlockNeeds, DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_GRID, MAX_THREADS_PER_BLOCK};
use crate::module::Shared;
use crate::{Gpu, Result, lock, services};

/// Where parameters start in bank 0 before sm_90, unless there are more than 4 KB of them.
const TURING_PARAMETER_BASE: u32 = 0x160;

pub struct Kernel {
    symbol: String,
    name: OnceLock<Arc<str>>,
    resources: Resources,
    pub(crate) banks: Vec<Bank>,
    module: Arc<Shared>,
    prepared: OnceLock<Prepared>,
    /// Held meanwhile, so that threads which launch it together prepare it once.
    preparing: Mutex<()>,
}

/// What is kept of a kernel from one launch to the next.
pub(crate) struct Prepared {
    pub program: Program,
    uses_heap: bool,
    uses_device_runtime: bool,
    pub matches_filter: OnceLock<bool>,
    pub journal_index: OnceLock<usize>,
    /// Those not in use. There are several only if launches of the kernel have overlapped.
    pub collectors: Mutex<Vec<Collector>>,
    /// The instructions that the user has been warned of.
    pub warned: Mutex<HashSet<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// In blocks, if the launch names a size.
    pub cluster: Option<Dim3>,
}

impl Shape {
    pub fn new(grid: Dim3, block: Dim3) -> Shape {
        Shape { grid, block, shared_bytes: 0, cooperative: false, cluster: None }
    }
}

pub const GRID_IN_CLUSTERS: &str = "kernels with `__block_size__`, whose grid is given in clusters";

/// Why a GPU would refuse a launch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("the grid is {0}, and must be between 1x1x1 and {most}", most = Dim3(MAX_GRID))]
    Grid(Dim3),
    #[error(
        "the block is {0}, and must be between 1x1x1 and {most}, with at most \
         {MAX_THREADS_PER_BLOCK} threads",
        most = Dim3(MAX_BLOCK)
    )]
    Block(Dim3),
    #[error("the block has {threads} threads, and the kernel's launch bounds allow {most}")]
    LaunchBounds { threads: u32, most: u32 },
    #[error("the kernel was compiled for blocks of {0} only")]
    RequiredBlock(Dim3),
    #[error("the block has {threads} threads, and there are registers for {most}")]
    Registers { threads: u32, most: u32 },
    #[error("it asks for {asked} bytes of dynamic shared memory, and may have {allowed}")]
    SharedMemory { asked: u32, allowed: u32 },
    #[error("a cooperative launch has {blocks} blocks, and the GPU holds {most} at once")]
    NotResident { blocks: u64, most: u32 },
    #[error(transparent)]
    Cluster(#[from] ClusterMisfit),
    #[error("lanescope does not support {GRID_IN_CLUSTERS}")]
    GridInClusters,
}

impl Kernel {
    pub(crate) fn new(
        symbol: String,
        resources: Resources,
        banks: Vec<Bank>,
        module: Arc<Shared>,
    ) -> Kernel {
        Kernel {
            symbol,
            name: OnceLock::new(),
            resources,
            banks,
            module,
            prepared: OnceLock::new(),
            preparing: Mutex::new(()),
        }
    }

    /// Mangled.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    pub fn name(&self) -> &Arc<str> {
        self.name.get_or_init(|| catalog::demangle(&self.symbol).into())
    }

    pub fn is_named(&self, pattern: &Regex) -> bool {
        catalog::is_named(self.name(), &self.symbol, pattern)
    }

    /// Whether this source file has changed since the kernel was compiled.
    pub(crate) fn is_edited(&self, source: &str) -> bool {
        self.module.stamps.is_edited(source.as_ref())
    }

    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// `None` for a listing, which does not say.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        matches!(self.module.code, Code::Cubin { .. }).then_some(&self.resources.parameters)
    }

    /// The offset of the last parameter that a listing's code reads.
    pub fn last_parameter_read(&self) -> Option<u32> {
        let Code::Listing(sections) = &self.module.code else { return None };
        let section = sections.iter().find(|section| section.name == self.symbol)?;
        let operands = section.instructions.iter().flat_map(|instruction| &instruction.operands);
        let offsets = operands.filter_map(|operand| match operand {
            Operand::Value(Source {
                value: Value::Constant(Constant { bank: 0, offset, .. }),
                ..
            }) => u32::try_from(*offset).ok(),
            _ => None,
        });
        offsets.max()?.checked_sub(sim::parameter_base(self.arch()))
    }

    pub fn arch(&self) -> Arch {
        self.module.arch
    }

    pub fn pointer_bytes(&self) -> usize {
        if self.arch() == Arch::FERMI { 4 } else { 8 }
    }

    pub fn virtual_arch(&self) -> Arch {
        self.module.virtual_arch
    }

    /// Of its module's `__constant__` variables.
    pub fn constant_bytes(&self) -> u32 {
        self.module.constant_bytes
    }

    pub fn most_threads(&self, gpu: &Gpu) -> u32 {
        let required = self.resources.required_block.map(|block| Dim3(block).volume() as u32);
        let bounds = [self.resources.max_threads, required].into_iter().flatten();
        bounds.fold(gpu.most_threads(self.resources.registers), u32::min)
    }

    pub fn needs(&self, threads: u32, dynamic_shared: u64, carveout: Option<u32>) -> BlockNeeds {
        let Resources { registers, barriers, shared_bytes, .. } = self.resources;
        let shared_bytes = dynamic_shared.saturating_add(shared_bytes.into());
        BlockNeeds { threads, registers, shared_bytes, barriers, carveout }
    }

    pub fn check(&self, gpu: &Gpu, shape: &Shape) -> std::result::Result<(), Misfit> {
        let Shape { grid, block, shared_bytes: asked, cooperative, cluster } = *shape;
        let within =
            |size: Dim3, most: [u32; 3]| (0..3).all(|at| (1..=most[at]).contains(&size.0[at]));
        let resources = &self.resources;
        let threads = block.volume() as u32;
        let allowed = gpu.most_shared_bytes().checked_sub(resources.shared_bytes);
        Err(if resources.grid_counts_clusters {
            Misfit::GridInClusters
        } else if !within(grid, MAX_GRID) {
            Misfit::Grid(grid)
        } else if !within(block, MAX_BLOCK) || threads > MAX_THREADS_PER_BLOCK {
            Misfit::Block(block)
        } else if let Some(most) = resources.max_threads.filter(|&most| threads > most) {
            Misfit::LaunchBounds { threads, most }
        } else if let Some(required) = resources.required_block.filter(|&it| it != block.0) {
            Misfit::RequiredBlock(Dim3(required))
        } else if threads > self.most_threads(gpu) {
            Misfit::Registers { threads, most: self.most_threads(gpu) }
        } else if allowed.is_none_or(|allowed| asked > allowed) {
            Misfit::SharedMemory { asked, allowed: allowed.unwrap_or(0) }
        } else if let Err(misfit) = self.cluster_rules(gpu).size_for(cluster, grid) {
            misfit.into()
        } else if cooperative && grid.volume() > self.resident_blocks(gpu, shape).into() {
            Misfit::NotResident { blocks: grid.volume(), most: self.resident_blocks(gpu, shape) }
        } else {
            return Ok(());
        })
    }

    /// On the whole GPU.
    pub(crate) fn resident_blocks(&self, gpu: &Gpu, shape: &Shape) -> u32 {
        let needs = self.needs(shape.block.volume() as u32, shape.shared_bytes.into(), None);
        match self.cluster_in(gpu, shape).map(|cluster| cluster.volume() as u32) {
            Some(blocks) => blocks * gpu.resident_clusters(gpu.resident_blocks(needs), blocks),
            None => gpu.resident_blocks(needs) * gpu.multiprocessors,
        }
    }

    /// As it was compiled.
    pub fn cluster_rules(&self, gpu: &Gpu) -> ClusterRules {
        let Resources { cluster, needs_cluster, max_cluster_blocks, .. } = self.resources;
        let most = if gpu.arch >= Arch::HOPPER { MOST_CLUSTER_BLOCKS } else { 1 };
        ClusterRules {
            size: cluster.map(Dim3),
            is_required: needs_cluster,
            most_blocks: max_cluster_blocks.map_or(most, |blocks| blocks.min(most)),
        }
    }

    /// The size of the clusters in a launch that has been checked.
    pub(crate) fn cluster_in(&self, gpu: &Gpu, shape: &Shape) -> Option<Dim3> {
        shape.cluster.or(self.resources.cluster.map(Dim3)).filter(|_| gpu.arch >= Arch::HOPPER)
    }

    /// By its number in `CUfunction_attribute`, if it is one that the compiler decides.
    pub fn attribute(&self, gpu: &Gpu, attribute: u32) -> Option<u32> {
        let resources = &self.resources;
        Some(match attribute {
            0 => self.most_threads(gpu),
            1 => resources.shared_bytes,
            2 => self.constant_bytes(),
            3 => resources.stack_bytes.unwrap_or(resources.frame_bytes),
            4 => resources.registers,
            5 => self.virtual_arch().0,
            6 => self.arch().0,
            10 => resources.needs_cluster.into(),
            11..=13 => resources.cluster?[attribute as usize - 11],
            _ => return None,
        })
    }

    /// The kernel of the same module that device code knows by this address.
    pub(crate) fn sibling_at(&self, address: u64) -> Option<Arc<Kernel>> {
        self.module.kernels.get()?.get(&address)?.upgrade()
    }

    /// Where its dynamic shared memory starts. A listing may use all that a kernel can declare.
    pub(crate) fn static_shared_end(&self) -> u32 {
        let declared =
            self.parameters().map_or(DEFAULT_SHARED_BYTES, |_| self.resources.shared_bytes);
        declared + crate::cubin::reserved_shared_bytes(self.arch())
    }

    /// As they lie in bank 0, from the usual start of parameters.
    pub(crate) fn placed<'a>(&self, parameters: &'a [u8]) -> Cow<'a, [u8]> {
        match self.resources.parameter_base.saturating_sub(TURING_PARAMETER_BASE) as usize {
            gap @ 1.. if self.arch() < Arch::HOPPER => [&vec![0; gap], parameters].concat().into(),
            _ => parameters.into(),
        }
    }

    pub fn is_prepared(&self) -> bool {
        self.prepared.get().is_some()
    }

    pub(crate) fn prepared(&self) -> &Prepared {
        self.prepared.get().expect("a kernel is prepared before it is launched")
    }

    /// For a kernel that is prepared.
    pub fn may_launch_kernels(&self) -> bool {
        self.prepared().uses_device_runtime
    }

    pub(crate) fn uses_heap(&self) -> bool {
        self.prepared().uses_heap
    }

    pub(crate) fn prepare<'a>(
        &self,
        toolchain: impl FnOnce() -> Result<&'a Toolchain>,
    ) -> Result<()> {
        let _preparing = lock(&self.preparing);
        if !self.is_prepared() {
            let program = self.link(toolchain)?;
            let functions = || self.module.functions.iter().map(String::as_str);
            self.prepared.get_or_init(|| Prepared {
                program,
                uses_heap: functions().any(services::uses_heap),
                uses_device_runtime: functions().any(services::is_device_runtime),
                matches_filter: OnceLock::new(),
                journal_index: OnceLock::new(),
                collectors: Mutex::default(),
                warned: Mutex::default(),
            });
        }
        Ok(())
    }

    fn link<'a>(&self, toolchain: impl FnOnce() -> Result<&'a Toolchain>) -> Result<Program> {
        let Shared { arch, code, functions, addresses, .. } = &*self.module;
        let sections = code.sections_of(&self.symbol, *arch, toolchain)?;
        let has_code = |name: &&str| sections.iter().any(|section| section.name == *name);
        let externals: Vec<_> =
            functions.iter().map(|name| &**name).filter(|it| !has_code(it)).collect();
        let linkage =
            Linkage { address_of: &|name| addresses.get(name).copied(), externals: &externals };
        Ok(Program::link(*arch, sections, &linkage, Path::chosen()?))
    }
}
