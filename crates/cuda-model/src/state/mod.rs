//! Everything that the API has made on the device, and what can be done to it under the lock.

mod enqueue;
mod memory;
mod objects;

pub use objects::State;
pub(crate) use objects::Workers;
