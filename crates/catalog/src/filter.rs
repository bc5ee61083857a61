//! The user's choice of launches, which means the same on the simulator and on a GPU.

use serde::{Deserialize, Serialize};

/// Which launches are profiled. The others still run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    /// A regular expression, searched for in the demangled and the mangled name.
    pub kernel_name: Option<String>,
    /// Each is a [`crate::nvtx::Pattern`]. A launch matches one of these, if there are any.
    pub nvtx_include: Vec<String>,
    /// It matches none of these.
    pub nvtx_exclude: Vec<String>,
    /// Skip and count apply to the launches that match the name and the ranges, over all processes.
    pub launch_skip: u64,
    pub launch_count: Option<u64>,
    /// Ends the program once `launch_count` launches are profiled.
    pub stop_when_done: bool,
    /// Nothing is profiled until the program calls `cudaProfilerStart`.
    pub wait_for_start: bool,
}

impl Filter {
    pub fn has_ranges(&self) -> bool {
        !self.nvtx_include.is_empty() || !self.nvtx_exclude.is_empty()
    }
}
