//! Graphs of work, and the instances of them that can be launched.

mod dot;
mod edges;
mod executable;
mod instance;
mod reservations;
mod table;
mod user_objects;

pub use edges::Edge;
pub(crate) use executable::FREE_ON_LAUNCH;
pub use instance::{Change, UpdateFailure};
pub(crate) use instance::{Instance, forbidden_change};
pub use table::{Graph, Graphs, Node};
