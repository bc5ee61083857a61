//! Runs a launch. From the top down:
//!
//! | Module | Schedules |
//! |---|---|
//! | `simulator` | Workers on the host's threads |
//! | `worker` | Clusters, which it claims from the `grid` |
//! | `cluster` | Blocks |
//! | `block` | Warps, in time slices |
//! | `time_slice` | Groups of lanes, as `convergence` orders them |
//!
//! `activity` tells which warps are waiting, `standstill` whether all are, and `pacing` what to do then.

mod activity;
mod barrier;
mod block;
mod call;
mod cluster;
mod control_flow;
mod convergence;
mod grid;
mod grid_barrier;
mod pacing;
mod partial_barrier;
mod simulator;
mod standstill;
mod time_slice;
mod warp;
mod worker;

pub use simulator::Simulator;
