//! The API's calls that need more than one table, as methods of [`crate::Session`].

mod capture;
mod code;
mod contexts;
mod copies;
mod events;
mod graphs;
mod launch;
mod memory;
mod streams;
mod textures;

pub use capture::CaptureInfo;
