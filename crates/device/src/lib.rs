//! A simulated GPU: loads cubins, launches their kernels and records what was counted.
//! Both the hosted CUDA library and `lanescope kernel` stand on it.

#![forbid(unsafe_code)]

mod clusters;
mod code;
pub mod cubin;
mod device;
mod error;
mod fault;
pub mod gpu;
pub mod hosting;
mod image;
mod kernel;
mod launcher;
mod module;
mod obstacle;
mod progress;
mod selection;
mod services;

pub use catalog::{Filter, demangle};
pub use clusters::{ClusterMisfit, ClusterRules, MOST_CLUSTER_BLOCKS, PORTABLE_CLUSTER_BLOCKS};
pub use code::likely_arch;
pub use device::{ContextMemory, Device};
pub use error::{Error, FaultKind, Result};
pub use gpu::Gpu;
pub use hosting::{Options, Settings};
pub use image::Image;
pub use kernel::{GRID_IN_CLUSTERS, Kernel, Misfit, Shape};
pub use launcher::{Environment, Launch, Launcher, Ticket};
pub use module::{Module, Variable};
pub use obstacle::Obstacle;
pub use progress::LaunchStatus;
pub use services::{Conditions, Output};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is reported where it happens, and must not take every later launch with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
