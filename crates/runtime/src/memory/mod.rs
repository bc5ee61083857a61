//! Allocating, copying and describing memory.

mod advice;
mod allocate;
mod batches;
pub mod copy;
pub mod driver_copy;
mod fill;
mod in_graphs;
mod mapping;
mod pointers;
mod pools;
mod transfer;
