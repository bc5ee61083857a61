//! What a warp sees of memory: every address space, and the bounds check of one lane's access.

mod bulk;
mod location;
mod shared;
mod spaces;
mod span;

pub(crate) use location::Location;
pub(crate) use shared::{RANK_SHIFT, SharedMemory};
pub use spaces::Bank;
pub(crate) use spaces::{
    AddressSpaces, ConstantBanks, INLINE_CACHES, LOCAL_ROW_BYTES, LOCAL_WINDOW, LaunchContext,
    PARAMETER_WINDOW, SHARED_WINDOW,
};
pub(crate) use span::Span;
