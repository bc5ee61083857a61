//! Memory of every kind. All of it lies in this process, at the address that kernels use.
//!
//! A structure that is `repr(C)` has the layout of the one that its comment names.

pub(crate) mod advice;
mod allocations;
pub mod arrays;
mod location;
pub mod mappings;
pub mod pools;
pub mod textures;
mod transfer;

pub use allocations::{Allocation, Allocations, GraphUsage, MemoryKind, Owner};
pub use location::{Access, Location, NO_DEVICE};
pub use transfer::{Comparison, Fill, Region, SourceOrder, Transfer, Word, WordOperation};
