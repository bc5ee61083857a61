//! Watches kernels and shaders run, and turns what it sees into a profile's records. Knows nothing
//! of how instructions run.

mod cuda;
#[cfg(feature = "shader")]
mod shading;

pub use cuda::{Collected, Collector, Depth, Sources, is_library, read_source};
#[cfg(feature = "shader")]
pub use shading::{ShaderRun, ShaderWatch, run_shader};
