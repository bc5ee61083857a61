use std::io;

use sass::Arch;

use crate::{Misfit, cubin};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("lanescope does not simulate {0}")]
    UnknownArch(Arch),

    #[error("the cubin is for {found}, which an {wanted} GPU cannot run; pass --arch {found}")]
    WrongArch { found: Arch, wanted: Arch },

    #[error(transparent)]
    Cubin(#[from] cubin::Error),

    #[error(transparent)]
    Toolchain(#[from] toolchain::Error),

    #[error("cannot read what nvdisasm printed: {0}")]
    Listing(#[from] sass::ParseError),

    #[error("nvdisasm printed no code for {0}")]
    NoCode(String),

    #[error("the device code refers to {0}, which it does not define")]
    Undefined(String),

    #[error("there is no room for {0} bytes of the device code's variables")]
    OutOfMemory(u64),

    #[error(transparent)]
    Path(#[from] sim::PathError),

    #[error("bad --kernel-name: {0}")]
    KernelName(#[from] regex::Error),

    #[error("the kernel cannot be launched: {0}")]
    Misfit(#[from] Misfit),

    /// The kernel's own doing. The message says what, where and who.
    #[error("{message}")]
    Fault { kind: FaultKind, message: String },

    #[error("cannot record the profile: {0}")]
    Journal(#[from] io::Error),
}

/// Faults, as finely as CUDA's error codes tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    IllegalAddress,
    MisalignedAddress,
    IllegalInstruction,
    IllegalJump,
    FailedAssert,
    Trap,
    /// A deadlock or an endless loop.
    Hang,
    /// The kernel may well be sound.
    Unsupported,
}
