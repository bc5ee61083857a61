//! A simulated GPU: loads cubins, launches their kernels and records what was counted.
//! Both the hosted CUDA library and `lanescope kernel` stand on it.

#![forbid(unsafe_code)]

pub mod cubin;
pub mod hosting;

pub use hosting::{Filter, Options, Settings};
