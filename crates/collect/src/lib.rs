//! Watches kernels and shaders run, and turns what it sees into a profile's records. Knows nothing
//! of how instructions run.

mod cuda;

pub use cuda::{Collected, Collector, Depth, Sources, is_library, read_source};
