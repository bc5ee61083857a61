//! Graphs of work.

mod edges;
mod executable;
mod nodes;
mod parameters;
mod templates;
mod user_objects;
