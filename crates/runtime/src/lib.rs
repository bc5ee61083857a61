//! The C interface of the CUDA runtime and driver API. It converts arguments and errors, and leaves
//! the rest to `cuda_model`. Knows nothing of reports.
//!
//! The two APIs share their handles and error numbers, so one function serves every call that has
//! the same arguments, and `#[names(...)]` lists them.

#![allow(clippy::too_many_arguments, reason = "the signatures are CUDA's")]

#[macro_use]
mod entry;

mod arrays;
mod caller;
mod capture;
mod contexts;
mod cublas;
mod devices;
mod diagnostics;
mod entry_points;
mod error;
mod events;
mod ffi;
mod functions;
mod graphs;
mod jit;
mod launch;
mod libraries;
mod linker;
mod memory;
mod modules;
mod nvtx;
mod process;
mod properties;
mod refusals;
mod registration;
mod registry;
mod streams;
mod tensor_maps;
mod textures;
