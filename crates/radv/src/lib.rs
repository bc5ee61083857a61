//! Asks RADV, Mesa's Vulkan driver for AMD GPUs, what a shader's conditionals became. It needs no
//! GPU, uses only Vulkan's documented interface, and knows nothing of how shaders run.
//!
//! The driver lives in worker processes: the environment chooses its GPU, and it may crash.

mod code;
mod fates;
mod gpu;
mod module;
mod opengl;
mod pipeline;
mod vertex;
mod vulkan;
mod worker;

use std::fs;
use std::sync::atomic::AtomicUsize;

use profile::Compilation;
use serde::Serialize;
use toolchain::{Cache, IoContext, Key};

pub use gpu::{GPUS, Gpu};
pub use worker::{Driver, serve_if_worker};

pub const HOW_TO_INSTALL: &str =
    "on Debian: apt install mesa-vulkan-drivers, and from Mesa 26 on also mesa-drm-shim";

/// Raise it whenever the same shader and driver would get another answer.
const CACHE_FORMAT: &str = "1";
const ANSWERS: &str = "compilation.json";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "--arch needs no GPU, but it needs RADV, Mesa's Vulkan driver for AMD ({HOW_TO_INSTALL})"
    )]
    NoDriver,
    #[error("{driver} cannot compile for {gpu}; a later Mesa may")]
    UnknownGpu { driver: String, gpu: &'static str },
    #[error("{driver} will not give this shader waves of {wave} lanes on {gpu}")]
    Wave { driver: String, gpu: &'static str, wave: u32 },
    #[error("{0} cannot be given to a Vulkan driver")]
    Unsupported(&'static str),
    #[error("{driver} could not compile the shader: {reason}")]
    Compile { driver: String, reason: String },
    #[error(transparent)]
    Cache(#[from] toolchain::Error),
}

/// A valid module, with all that its machine code depends on.
#[derive(Serialize)]
pub struct Shader<'a> {
    #[serde(skip)]
    pub spirv: &'a [u8],
    pub entry: &'a str,
    /// The number and the words of each specialisation constant that was set.
    pub constants: &'a [(u32, Vec<u32>)],
    /// `None` leaves the width of a wave to the driver.
    pub wave: Option<u32>,
    pub questions: Vec<Question>,
}

/// A conditional whose fate is wanted.
#[derive(Clone, Copy, Serialize)]
pub struct Question {
    /// The caller's number for it, which the answer repeats.
    pub instruction: usize,
    /// Of its `OpBranchConditional` or `OpSwitch`, in bytes.
    pub offset: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Kind {
    /// Its sides only compute values.
    Pure,
    /// A side stores or discards, so that no select can replace it.
    Effectful,
    /// It ends the loop whose first block has an instruction at this offset.
    LoopTest { header: u32 },
}

impl Driver {
    /// Compiles the shader some twice for each question, or finds the answers in the cache.
    /// `answered` counts the questions, for a progress display.
    pub fn examine(
        self,
        shader: &Shader,
        threads: usize,
        answered: &AtomicUsize,
    ) -> Result<Compilation, Error> {
        let asked = serde_json::to_vec(&(&self.identity, shader)).expect("these are plain data");
        let key = Key::default().with(CACHE_FORMAT).with(asked).with(shader.spirv);
        let mut failure = None;
        let entry = Cache::locate()?.checked_entry("radv", &key, |folder| {
            let found = fates::examine(self, shader, threads, answered).map_err(|error| {
                failure = Some(error);
                // It only keeps the entry from being made.
                toolchain::Error::NoCache
            })?;
            let text = serde_json::to_vec(&found).expect("these are plain data");
            fs::write(folder.join(ANSWERS), text).at(folder)
        });
        let path = entry.map_err(|error| failure.unwrap_or(error.into()))?.join(ANSWERS);
        Ok(fs::read(&path).and_then(|text| Ok(serde_json::from_slice(&text)?)).at(&path)?)
    }
}
