//! The micro-ops through which a warp reaches memory: bounds checks, transfers and traffic counts.
//!
//! Blocks on other threads share global memory, so it is reached only through [`lanes::racy`] and
//! [`lanes::rows`]. A store touches only the bytes that its lanes name; a load may read others of the
//! same allocation. A block's own warps run on one thread.

mod counting;
mod locations;
mod paths;
mod site;
mod strong;
mod transfer;

pub(crate) use counting::CountCopy;
pub(crate) use locations::Locations;
pub(crate) use site::{Address, Site, Width};
