//! GLSL, HLSL, WGSL and Shadertoy code to SPIR-V, with line information. Knows nothing of execution.

mod glsl;
mod glslang;
mod hlsl;
mod shadertoy;
mod text;
mod wgsl;

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The most bytes that a shader may have, with all that it includes.
pub const MAX_BYTES: u64 = 16 << 20;

/// glslang and naga recurse over the source's nesting.
const STACK_BYTES: usize = 512 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is larger than a shader may be ({} MiB)", .0.display(), MAX_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error(
        "{} is not a fragment or compute shader: expected .glsl, .frag, .comp, .hlsl, .wgsl or .spv",
        .0.display()
    )]
    UnknownKind(PathBuf),
    /// The compiler's messages, which name the user's files and lines.
    #[error("the shader does not compile\n{0}")]
    Compile(String),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The function to run, where a file has several.
    pub entry: Option<String>,
    /// Code to put first, as Shadertoy does with its Common tab.
    pub common: Option<PathBuf>,
    /// Values for WGSL's `override` declarations. Other names are ignored.
    pub overrides: Vec<(String, f64)>,
}

#[derive(Clone, Debug, Default)]
pub struct Compiled {
    pub spirv: Vec<u8>,
    /// The path and text of each file that went into it.
    pub files: Vec<(String, String)>,
    /// The overrides that were applied.
    pub overridden: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Fragment,
    Compute,
}

/// Compiles a file in the language that its extension names. SPIR-V passes through.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let compile = || match extension.to_str().unwrap_or_default() {
        "spv" => Ok(Compiled { spirv: read(path)?, ..Compiled::default() }),
        "wgsl" => wgsl::compile(path, options),
        "hlsl" | "fx" | "compute" => hlsl::compile(path, options),
        "comp" => glsl::compile(path, Some(Stage::Compute), options),
        "frag" | "fs" | "fsh" => glsl::compile(path, Some(Stage::Fragment), options),
        "glsl" | "txt" | "shadertoy" => glsl::compile(path, None, options),
        _ => Err(Error::UnknownKind(path.into())),
    };
    std::thread::scope(|scope| {
        let compiler = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = compiler.spawn_scoped(scope, compile).map_err(|error| {
            Error::Compile(format!("the compiler's thread could not start: {error}"))
        })?;
        thread.join().unwrap_or_else(|_| Err(Error::Compile("the compiler crashed".into())))
    })
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |source| Error::Read { path: path.into(), source };
    if fs::metadata(path).map_err(unreadable)?.len() > MAX_BYTES {
        return Err(Error::TooLarge(path.into()));
    }
    fs::read(path).map_err(unreadable)
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
