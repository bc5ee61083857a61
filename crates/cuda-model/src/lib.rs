//! CUDA's contexts, streams, events, graphs and memory, over the simulated device. Knows nothing of
//! C: whatever follows a raw address is left to a [`Host`].
//!
//! The modules are layered, and each imports only from those before it:
//!
//! 1. The objects: `contexts`, `streams`, `capture`, `code`, `memory`, `work` and `graphs`.
//! 2. `queue`, which orders commands, and `dispatch`, which decides when one may start.
//! 3. `state`, which holds all of these under one lock, and turns work into commands.
//! 4. `driver`, whose threads run the commands.
//! 5. `session` and `calls`, which are the API's calls with Rust's types.

#![forbid(unsafe_code)]

pub mod attributes;
mod calls;
mod capture;
pub mod code;
mod command;
pub mod contexts;
mod dispatch;
mod driver;
pub mod error;
pub mod graphs;
mod handle;
mod host;
pub mod memory;
mod queue;
mod session;
mod state;
pub mod streams;
#[cfg(test)]
mod tests;
pub mod thread;
pub mod work;

pub use calls::CaptureInfo;
pub use driver::Driver;
pub use handle::{Handle, Table};
pub use host::{Host, Symbol};
pub use session::{Api, CallInfo, Session};
