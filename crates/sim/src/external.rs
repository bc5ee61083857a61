//! Functions that the driver supplies to device code, such as `vprintf` and `malloc`.

use crate::Dim3;

pub trait Externals: Sync {
    /// Runs `function` for one thread, and returns its result. An error ends the launch, once
    /// the other lanes of the warp have made their calls too.
    fn call(&self, function: &str, call: &Call) -> Result<u64, String>;
}

/// One thread's call.
pub struct Call<'a> {
    /// R4 onward, where the arguments are. One of 64 bits starts at an even index.
    pub arguments: [u32; 12],
    /// The generic address of the arguments that those registers have no room for.
    pub stack: u64,
    pub block: Dim3,
    pub thread: Dim3,
    /// Reads one byte at a generic address, as this thread sees it.
    pub read_byte: &'a dyn Fn(u64) -> Option<u8>,
    /// Writes one. False if the thread could not.
    pub write_byte: &'a dyn Fn(u64, u8) -> bool,
}

/// For programs linked with no external functions.
impl Externals for () {
    fn call(&self, function: &str, _: &Call) -> Result<u64, String> {
        Err(format!("{function} is not available"))
    }
}
