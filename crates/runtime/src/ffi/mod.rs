//! The border with C: pointer arguments, images of code, and calls into the C library.

pub mod host;
pub mod image;
mod nvrtc;
pub mod pages;
mod pointers;
pub mod python;
mod sanitizers;

pub use pointers::{Bytes, In, List, Out, Text};
