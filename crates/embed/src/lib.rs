//! Links the CUDA runtime library and puts it into the executable, since `cargo install` installs
//! nothing else.
//!
//! Stable Cargo gives a build script no dependency's artifacts. It could start a second Cargo, but
//! that would compile the simulator twice. A macro runs later, when the `runtime` crate is built,
//! and the compiler's own command line says where that is.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, io};

use proc_macro::TokenStream;

/// The library's bytes and a hash of them, as `(&[u8], u64)`. The calling package must depend on
/// `runtime`, and its build script must leave `core.map`, the version script, in `OUT_DIR`.
/// `LANESCOPE_RUNTIME_LIBRARY` names a library that is already linked.
#[proc_macro]
pub fn runtime_library(_: TokenStream) -> TokenStream {
    let expansion = match archive() {
        // `cargo check` builds no archive, and no executable either.
        None => "(&[], 0)".to_owned(),
        Some(archive) => include(&archive).expect("the runtime library can be linked"),
    };
    expansion.parse().expect("it is an expression")
}

/// It lies beside the `runtime` crate's rlib.
fn archive() -> Option<PathBuf> {
    let stem = env::args().find_map(|argument| {
        Some(PathBuf::from(argument.strip_prefix("lanescope_runtime=")?.strip_suffix(".rlib")?))
    });
    stem.map(|stem| stem.with_added_extension("a"))
}

fn include(archive: &Path) -> io::Result<String> {
    let library = match env::var_os("LANESCOPE_RUNTIME_LIBRARY") {
        Some(prebuilt) => fs::canonicalize(prebuilt)?,
        None => link(archive)?,
    };
    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(&library)?);
    Ok(format!("(include_bytes!({library:?}), {})", hasher.finish()))
}

/// It is linked from an archive because GNU ld refuses a version script on a `cdylib`.
fn link(archive: &Path) -> io::Result<PathBuf> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("the package has a build script"));
    // The executable and its unit tests are compiled at the same time.
    let (draft, library) = (out.join(format!("{}.so", process::id())), out.join("core.so"));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o"]).arg(&draft);
    cc.arg("-Wl,--whole-archive").arg(archive).arg("-Wl,--no-whole-archive");
    cc.arg("-Wl,--gc-sections,-Bsymbolic,--strip-debug,-z,nodelete,-z,defs");
    cc.args(["-lpthread", "-ldl", "-lm", "-Xlinker", "--version-script", "-Xlinker"]);
    if !cc.arg(out.join("core.map")).status()?.success() {
        return Err(io::Error::other(format!("{cc:?} failed")));
    }
    // Cargo would take a file that is newer than this compilation for a change, and compile again.
    File::open(&draft)?.set_modified(archive.metadata()?.modified()?)?;
    fs::rename(draft, &library)?;
    Ok(library)
}
