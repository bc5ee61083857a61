//! What one issue of a memory instruction asks of the memory system, as Nsight Compute counts it.
//!
//! Each rule is a pure function of the lanes that are `on`, their addresses, and the `bytes` that
//! each moves. Addresses are aligned to `bytes`; those of other lanes are ignored. NVIDIA does not
//! publish the rules: they were read off a Hopper GPU's counts for `corpus/accesses.cu`.

mod banks;
mod copies;
mod meter;
mod pattern;
mod sectors;

mod counts;

pub use banks::Banking;
pub use copies::Copying;
pub use counts::Traffic;
pub(crate) use meter::{Meter, Request};
pub(crate) use pattern::{AccessPattern, Bases, Layout, TrafficKey};
