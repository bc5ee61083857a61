//! Lane masks and lane vectors, on AVX-512, AVX2 and a portable path. Knows no instruction set.
//!
//! Arithmetic is written once, as scalar code inside [`Lanes::from_fn`], and the compiler
//! vectorises it for each [`Path`]. [`Simd`] holds the few operations that it cannot derive.

// Counted loops over several arrays vectorise; iterator adapters may not inline in time.
#![allow(clippy::needless_range_loop)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod by_lane;
mod dispatch;
mod forwarding;
mod path;
mod portable;
pub mod racy;
pub mod rows;
mod simd;
mod threaded_code;
mod vector;

pub use by_lane::{Quads, load_lane, next_to_store};
pub use dispatch::Job;
pub use forwarding::{Forwarded, Origin, Origins};
pub use path::{Path, PathError};
pub use portable::Portable;
pub use simd::Simd;
pub use threaded_code::{Entry, ForwardingOp, MicroOp, ThreadedCode};
pub use vector::{ALL, Lanes, Mask, WIDTH, first_lane, lanes_of, lowest_lanes};
