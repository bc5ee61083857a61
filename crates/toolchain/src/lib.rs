//! Finds, fetches and calls NVIDIA's tools, and caches what they make. Finds and fetches Slang's
//! compiler too. Knows nothing of the simulator.

mod cache;
mod compile;
mod disassemble;
mod error;
mod fetch;
mod find;
mod image;
mod inputs;
mod libraries;
mod nvrtc;
mod plan;
mod project;
mod slang;
mod stamps;
mod symbol_names;
mod target;
mod tool;

pub use cache::{Cache, Key};
pub use compile::{Build, mangled_kernels};
pub use disassemble::Disassembly;
pub use error::{Error, IoContext, Result};
pub use fetch::LICENCE_URL;
pub use find::{Origin, TOOLKIT_VARIABLE, Toolchain};
pub use image::{JitOptions, Preference, fatbin_size};
pub use nvrtc::Generator;
pub use slang::{SLANG_VARIABLE, Slang};
pub use stamps::{SourceStamps, last_written};
pub use symbol_names::listed_symbols;
pub use tool::{Tool, scratch_folder};
