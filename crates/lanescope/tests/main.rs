//! End-to-end tests: each runs the executable as a user would.

mod sandbox;

mod between_blocks;
mod builds;
mod callers;
mod comparing;
mod cuda_api;
mod cuda_queue;
mod endings;
mod fates;
mod faults;
mod format_1;
mod gpu;
mod jit;
mod kernel;
mod manual;
mod outputs;
mod projects;
mod races;
mod reports;
mod run;
mod setup;
#[cfg(feature = "shader")]
mod shading;
mod structure;
mod time_limit;
mod times;
mod verdicts;
mod warps;
mod what_ifs;
mod wheels;
