//! Global memory: the allocations that kernels and the host share.

mod pages;
mod table;

pub use pages::{Buffer, is_host_memory};
pub use table::{Allocation, Memory};
