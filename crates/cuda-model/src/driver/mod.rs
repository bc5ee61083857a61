//! The state's lock, and the threads that run commands.

mod perform;
mod threads;

pub use threads::Driver;
pub(crate) use threads::Guard;
