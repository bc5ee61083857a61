//! Runs SASS by warps, and tells an [`Observer`] what happened. Knows nothing of files,
//! processes or reports.
//!
//! [`Program::link`] decodes a kernel once, and [`Simulator::launch`] runs it over a [`Memory`].
//! Each layer uses only those before it:
//!
//! 1. What a launch is given: `global_memory`, `texture`, `tensor_map`, `launch`, `constant_banks`.
//! 2. What a warp holds: `registers`, `memory`, `traffic`, `races`, `state`.
//! 3. `decode` builds micro-ops and optimises them.
//! 4. `arithmetic`, `access` and `instructions` say which micro-ops each instruction becomes.
//! 5. `program` is the decoded kernel, and `execute` schedules its blocks, warps and lanes.

// Counted loops over several arrays vectorise; iterator adapters may not inline in time.
#![allow(clippy::needless_range_loop)]

mod access;
mod arithmetic;
mod constant_banks;
mod decode;
mod execute;
mod external;
mod fault;
mod geometry;
mod global_memory;
mod instructions;
mod launch;
mod linkage;
mod memory;
mod observer;
mod polls;
mod program;
mod races;
mod registers;
mod space;
mod special_register;
mod state;
mod tensor_map;
mod texture;
mod timing_cause;
mod traffic;

pub use constant_banks::parameter_base;
pub use execute::Simulator;
pub use external::{Call, Externals};
pub use fault::{BadAccess, Fault, FaultKind, Problem, Race, Racer, Wait, Waiter};
pub use geometry::Dim3;
pub use global_memory::{Allocation, Buffer, Memory, is_host_memory};
pub use lanes::{Mask, Path, PathError};
pub use launch::{Launch, Limits, Outcome, Outside, Progress};
pub use linkage::Linkage;
pub use memory::Bank;
pub use observer::{Access, Issue, Observer, Probe, Probes, WarpId};
pub use program::{BasicBlock, Program};
pub use space::{AccessKind, Space};
pub use tensor_map::{BoxShape, Element, TensorMap};
pub use texture::{AddressMode, Channels, Level, Mipmap, Number, Texture, Textures};
pub use timing_cause::{TimingCause, TimingKind};
pub use traffic::{Banking, Copying, Traffic};
