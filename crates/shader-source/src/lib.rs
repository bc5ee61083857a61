//! GLSL, HLSL, Slang, WGSL and Shadertoy code to SPIR-V, with line information. Knows nothing of
//! execution.

mod containment;
mod export;
mod glsl;
mod hlsl;
mod outline;
mod text;
mod wgsl;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use export::{Channel, Content, Export, Tab};

/// The most bytes that a shader may have, with all that it includes.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
const MAX_SPIRV_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is larger than a shader may be ({} MiB)", path.display(), limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    #[error("cannot run {}", path.display())]
    CannotRun { path: PathBuf, source: io::Error },
    #[error("with its macros expanded, the shader takes over 1 GiB to compile")]
    TooMuchMemory,
    #[error("HLSL and Slang need Slang's compiler")]
    NoSlang,
    #[error("{0} is for GLSL, HLSL and Slang")]
    MisplacedOption(&'static str),
    #[error("cannot run {} as a Shadertoy export: {cause}", path.display())]
    BadExport { path: PathBuf, cause: String },
    #[error(
        "{} is not a fragment or compute shader: expected .glsl, .frag, .comp, .hlsl, .slang, .wgsl, .spv or .json. Name its language with --language",
        .0.display()
    )]
    UnknownKind(PathBuf),
    #[error("choose one of {} with --entry", .0.join(", "))]
    SeveralEntries(Vec<String>),
    #[error("choose one of {} with --vertex-entry", .0.join(", "))]
    SeveralVertexEntries(Vec<String>),
    /// The compiler's messages, which name the user's files and lines.
    #[error("the shader does not compile\n{0}")]
    Compile(String),
}

impl Error {
    fn several_entries<'a>(names: impl Iterator<Item = &'a String>) -> Error {
        Error::SeveralEntries(names.cloned().collect())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The function to run, where a file has several.
    pub entry: Option<String>,
    /// Compile a vertex shader, and not a fragment or compute shader.
    pub is_vertex: bool,
    /// Code to put first, as Shadertoy does with its Common tab.
    pub common: Option<PathBuf>,
    /// Values for WGSL's `override` declarations. Other names are ignored.
    pub overrides: Vec<(String, f64)>,
    /// The whole path of Slang's compiler, for a file that [`needs_slang`].
    pub slangc: Option<PathBuf>,
    /// The extension that the file is taken to have.
    pub language: Option<String>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Where an included file is looked for, after the folder of the file that includes it.
    pub include_folders: Vec<PathBuf>,
    /// For a Shadertoy export, the index of the tab to compile.
    pub tab: usize,
    /// Give 1 to each WGSL override that has no value, so that the shader's inputs can be listed.
    pub guesses_overrides: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compiled {
    pub spirv: Vec<u8>,
    /// The path and text of each file that went into it.
    pub files: Vec<(String, String)>,
    /// The overrides that were applied.
    pub overridden: Vec<String>,
    /// The overrides that were guessed.
    pub guessed: Vec<String>,
    /// The buffers that are plain bytes in the source.
    pub untyped: Vec<String>,
}

/// A SPIR-V module.
type Words = Vec<u32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Vertex,
    Fragment,
    Compute,
}

/// Compiles a file in the language that its extension names. SPIR-V passes through.
///
/// Call it in a process of its own. glslang crashes on some invalid code, and after
/// [`Error::TooMuchMemory`] the compiler is still running.
pub fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let (path, options) = (path.to_owned(), options.clone());
    containment::run(move || match compile_by_extension(&path, &options) {
        Err(Error::SeveralEntries(names)) if options.is_vertex => {
            Err(Error::SeveralVertexEntries(names))
        }
        compiled => compiled,
    })
}

pub fn needs_slang(path: &Path, options: &Options) -> bool {
    matches!(language_of(path, options).as_str(), "hlsl" | "fx" | "compute" | "slang")
}

pub fn is_export(path: &Path, options: &Options) -> bool {
    language_of(path, options) == "json"
}

fn language_of(path: &Path, options: &Options) -> String {
    let extension = || path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    options.language.clone().unwrap_or_else(extension)
}

fn compile_by_extension(path: &Path, options: &Options) -> Result<Compiled, Error> {
    match language_of(path, options).as_str() {
        "spv" | "wgsl" | "json" if options.common.is_some() => {
            Err(Error::MisplacedOption("--common"))
        }
        "spv" | "wgsl" if !options.defines.is_empty() => Err(Error::MisplacedOption("-D")),
        "spv" | "wgsl" if !options.include_folders.is_empty() => Err(Error::MisplacedOption("-I")),
        "spv" => Ok(Compiled { spirv: read(path, MAX_SPIRV_BYTES)?, ..Compiled::default() }),
        "wgsl" => wgsl::compile(path, options),
        "slang" => hlsl::compile(path, "slang", options),
        _ if needs_slang(path, options) => hlsl::compile(path, "hlsl", options),
        _ if options.is_vertex => glsl::compile(path, Some(Stage::Vertex), options),
        "json" => glsl::compile_tab(path, options),
        "comp" => glsl::compile(path, Some(Stage::Compute), options),
        "frag" | "fs" | "fsh" => glsl::compile(path, Some(Stage::Fragment), options),
        "glsl" | "txt" | "shadertoy" => glsl::compile(path, None, options),
        _ => Err(Error::UnknownKind(path.into())),
    }
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let unreadable = |source| Error::Read { path: path.into(), source };
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(unreadable)?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(Error::TooLarge { path: path.into(), limit });
    }
    Ok(bytes)
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
