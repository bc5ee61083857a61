//! A CUDA kernel's name, code and source as a profile keeps them, and the user's choice of launches.
//! The simulator's counts and a GPU's share these, so it knows neither.

#![forbid(unsafe_code)]

mod caller;
mod cooperation;
mod filter;
mod kernels;
mod names;
pub mod nvtx;
pub mod python;

pub use caller::Caller;
pub use cooperation::involves_other_threads;
pub use filter::Filter;
pub use kernels::{Catalog, flow_of, is_library, read_source};
pub use names::{demangle, is_named};
