//! Watches kernels and shaders run, and turns what it sees into a profile's records. Knows nothing
//! of how instructions run.
//!
//! `cuda` and `shading` hold each simulator's observer. The other modules serve both, and say
//! "warp" for a shader's wave too. Warps are numbered block after block.

mod cuda;
mod estimate;
mod forecast;
mod map;
mod order;
mod pace;
mod sampler;
#[cfg(feature = "shader")]
mod shading;
mod site;
mod tally;
mod trace;

pub use cuda::{Checkpoints, Collected, Collector};
pub use forecast::Forecast;
pub use sampler::Depth;
#[cfg(feature = "shader")]
pub use shading::{ShaderRun, ShaderWatch, run_shader};
