//! Loaded device code: modules, libraries and their kernels.
//!
//! A library belongs to no context. It becomes a module in each context that uses it, with variables
//! of its own there. Only the managed ones are shared: they lie in the first module, whose memory lasts
//! as the library does. What nvcc's code registers is a library too.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::Arc;

use device::gpu::{BlockNeeds, DEFAULT_SHARED_BYTES, WARP_SIZE};
use device::{
    ClusterRules, Gpu, Image, Kernel, MOST_CLUSTER_BLOCKS, PORTABLE_CLUSTER_BLOCKS, Shape,
};
use profile::Dim3;

use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;

// `CUfunction_attribute`
pub const MAX_DYNAMIC_SHARED: u32 = 8;
pub const CARVEOUT: u32 = 9;
/// Its height and depth follow.
const CLUSTER_WIDTH: u32 = 11;
const LARGE_CLUSTERS: u32 = 14;
const CLUSTER_SCHEDULING: u32 = 15;
pub const ATTRIBUTES: u32 = 16;

pub struct Module {
    pub code: device::Module,
    pub context: Handle,
    /// The library that it was loaded from, if any.
    pub library: Option<Handle>,
    pub functions: BTreeMap<String, Handle>,
}

pub struct Library {
    pub image: Image,
    pub kernels: BTreeMap<String, Handle>,
    /// By context.
    pub modules: BTreeMap<Handle, Handle>,
    /// The first module, if there are managed variables.
    pub managed: Option<Handle>,
}

/// A function of a module, or a kernel of a library, which has such a function in each context.
#[derive(Clone)]
pub struct Function {
    /// Or the library.
    pub module: Handle,
    pub kernel: Arc<Kernel>,
    /// The library's kernel that it stands for, whose preferences hold where it has none.
    pub original: Option<Handle>,
    preferences: Preferences,
    gpu: &'static Gpu,
    symbol: Arc<CString>,
}

#[derive(Clone, Copy, Default)]
struct Preferences {
    max_dynamic_shared: Option<u32>,
    /// In percent. The second is what the preference for cache implies, and gives way to the first.
    carveout: Option<u32>,
    implied_carveout: Option<u32>,
    cluster: [Option<u32>; 3],
    allows_large_clusters: Option<bool>,
    cluster_scheduling: Option<u32>,
}

impl Module {
    pub fn function(&self, name: &str) -> Result<Handle> {
        self.functions.get(name).copied().ok_or(Error::NOT_FOUND)
    }
}

impl Library {
    pub fn kernel(&self, name: &str) -> Result<Handle> {
        self.kernels.get(name).copied().ok_or(Error::NOT_FOUND)
    }
}

impl Function {
    pub(crate) fn new(module: Handle, kernel: Arc<Kernel>, gpu: &'static Gpu) -> Function {
        let symbol = Arc::new(CString::new(kernel.symbol()).unwrap_or_default());
        Function {
            module,
            kernel,
            original: None,
            preferences: Preferences::default(),
            gpu,
            symbol,
        }
    }

    /// It stays where it is for as long as the function is loaded.
    pub fn symbol(&self) -> &CStr {
        &self.symbol
    }

    /// Takes from its library's kernel the preferences that it lacks.
    pub(crate) fn inherit(&mut self, original: &Function) {
        let (specific, general) = (self.preferences, original.preferences);
        self.preferences = Preferences {
            max_dynamic_shared: specific.max_dynamic_shared.or(general.max_dynamic_shared),
            carveout: specific.carveout.or(general.carveout),
            implied_carveout: specific.implied_carveout.or(general.implied_carveout),
            cluster: [0, 1, 2].map(|axis| specific.cluster[axis].or(general.cluster[axis])),
            allows_large_clusters: specific.allows_large_clusters.or(general.allows_large_clusters),
            cluster_scheduling: specific.cluster_scheduling.or(general.cluster_scheduling),
        };
    }

    pub fn max_dynamic_shared(&self) -> u32 {
        let default = DEFAULT_SHARED_BYTES.saturating_sub(self.kernel.resources().shared_bytes);
        self.preferences.max_dynamic_shared.unwrap_or(default)
    }

    /// By its number in `CUfunction_attribute`.
    pub fn attribute(&self, attribute: u32) -> i32 {
        let Preferences { carveout, cluster, allows_large_clusters, cluster_scheduling, .. } =
            self.preferences;
        let set = match attribute {
            MAX_DYNAMIC_SHARED => Some(self.max_dynamic_shared()),
            CARVEOUT => carveout.or(Some(u32::MAX)),
            CLUSTER_WIDTH..LARGE_CLUSTERS => cluster[(attribute - CLUSTER_WIDTH) as usize],
            LARGE_CLUSTERS => allows_large_clusters.map(u32::from),
            CLUSTER_SCHEDULING => cluster_scheduling,
            _ => None,
        };
        let value = self.kernel.attribute(self.gpu, attribute).or(set).unwrap_or(0);
        value as i32
    }

    pub fn resident_blocks(&self, threads: u32, dynamic_shared: u64) -> u32 {
        if dynamic_shared > self.max_dynamic_shared().into() {
            return 0;
        }
        self.gpu.resident_blocks(self.needs(threads, dynamic_shared))
    }

    /// As it was compiled, and as the program has set since.
    pub(crate) fn cluster_rules(&self) -> ClusterRules {
        let compiled = self.kernel.cluster_rules(self.gpu);
        let set = self.preferences.cluster.map(|blocks| blocks.unwrap_or(0));
        ClusterRules {
            size: compiled.size.or((set != [0; 3]).then_some(Dim3(set))),
            most_blocks: compiled.most_blocks.min(self.largest_cluster()),
            ..compiled
        }
    }

    fn largest_cluster(&self) -> u32 {
        let is_large = self.preferences.allows_large_clusters == Some(true);
        if is_large { MOST_CLUSTER_BLOCKS } else { PORTABLE_CLUSTER_BLOCKS }
    }

    /// How many of a launch's clusters the GPU holds at once, and the most blocks that one may have.
    pub fn cluster_occupancy(&self, shape: Shape) -> Result<(u32, u32)> {
        require_or(self.gpu.attribute_named("ClusterLaunch") == Some(1), Error::NOT_SUPPORTED)?;
        let size = self.cluster_rules().size_for(shape.cluster, shape.grid);
        let size = size.map_err(|_| Error::INVALID_CLUSTER_SIZE)?;
        let threads = shape.block.volume().try_into().unwrap_or(u32::MAX);
        let resident = self.resident_blocks(threads, shape.shared_bytes.into());
        let clusters = size.map(|size| self.gpu.resident_clusters(resident, size.volume() as u32));
        Ok((clusters.unwrap_or(0), if resident == 0 { 0 } else { self.largest_cluster() }))
    }

    fn needs(&self, threads: u32, dynamic_shared: u64) -> BlockNeeds {
        self.kernel.needs(
            threads,
            dynamic_shared,
            self.preferences.carveout.or(self.preferences.implied_carveout),
        )
    }

    pub(crate) fn set_attribute(&mut self, attribute: u32, value: i32) -> Status {
        match attribute {
            MAX_DYNAMIC_SHARED => {
                let fixed = self.kernel.resources().shared_bytes;
                require(value as u32 <= self.gpu.most_shared_bytes().saturating_sub(fixed))?;
                self.preferences.max_dynamic_shared = Some(value as u32);
            }
            CARVEOUT => {
                require((-1..=100).contains(&value))?;
                self.preferences.carveout = value.try_into().ok();
            }
            CLUSTER_WIDTH..LARGE_CLUSTERS => {
                require(value >= 0 && self.kernel.resources().cluster.is_none())?;
                self.preferences.cluster[(attribute - CLUSTER_WIDTH) as usize] = Some(value as u32);
            }
            LARGE_CLUSTERS => self.preferences.allows_large_clusters = Some(value != 0),
            CLUSTER_SCHEDULING => {
                require((0..=2).contains(&value))?;
                self.preferences.cluster_scheduling = Some(value as u32);
            }
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    }

    /// By its number in `cudaFuncCache`: none, shared memory, L1, equal.
    pub fn set_cache_preference(&mut self, preference: u32) -> Status {
        let carveouts = [None, Some(100), Some(0), Some(50)];
        self.preferences.implied_carveout =
            *carveouts.get(preference as usize).ok_or(Error::INVALID_VALUE)?;
        Ok(())
    }

    /// The dynamic shared memory that each block may have, with this many on a multiprocessor.
    pub fn available_shared(&self, blocks: u32, threads: u32) -> Result<u32> {
        require(self.resident_blocks(threads, 0) >= blocks)?;
        let spare = self.gpu.spare_shared_bytes(self.needs(threads, 0), blocks);
        Ok(spare.min(self.max_dynamic_shared()))
    }

    /// The largest of the block sizes that keep the most threads resident, after the number of such
    /// blocks that fill the GPU. A `limit` of 0 is none.
    pub fn best_block_size(&self, limit: u32, shared_for: impl Fn(u32) -> u64) -> (u32, u32) {
        let most = self.kernel.most_threads(self.gpu);
        let limit = if limit == 0 { most } else { limit.min(most) };
        let sizes = (1..=limit.div_ceil(WARP_SIZE)).map(|warps| (warps * WARP_SIZE).min(limit));
        let choices =
            sizes.map(|threads| (threads, self.resident_blocks(threads, shared_for(threads))));
        let (threads, blocks) =
            choices.max_by_key(|&(threads, blocks)| threads * blocks).unwrap_or_default();
        (blocks * self.gpu.multiprocessors, if blocks == 0 { 0 } else { threads })
    }
}
