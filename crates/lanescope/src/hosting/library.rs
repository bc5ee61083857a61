//! The CUDA library that the executable carries; `build.rs` makes it.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use toolchain::{Cache, IoContext, Key};

struct Library {
    file: &'static str,
    bytes: &'static [u8],
    /// The names by which programs look for it.
    aliases: &'static [&'static str],
}

macro_rules! library {
    ($file:literal, $aliases:expr) => {
        Library {
            file: $file,
            bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $file)),
            aliases: &$aliases,
        }
    };
}

/// The core comes first, so that the faces bind to it and not to a real driver.
static LIBRARIES: [Library; 3] = [
    library!("liblanescope_runtime.so", ["libcuda.so.1", "libcuda.so"]),
    library!("liblanescope_cudart13.so", ["libcudart.so.13", "libcudart.so"]),
    library!("liblanescope_cudart12.so", ["libcudart.so.12"]),
];

/// Makes `command` and its descendants load lanescope's library as CUDA's. Only `LD_PRELOAD` beats
/// a program's own RPATH. It cannot hold a space, so it goes through a link in `scratch`.
pub fn preload(command: &mut Command, cache: &Cache, scratch: &Path) -> Result<()> {
    let folder = scratch.join("lib");
    symlink(unpack(cache)?, &folder).at(&folder)?;
    let files = LIBRARIES.iter().map(|library| folder.join(library.file));
    append(command, "LD_PRELOAD", files)?;
    append(command, "LD_LIBRARY_PATH", [folder.clone()])
}

fn append(
    command: &mut Command,
    name: &str,
    paths: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let already_set = command.get_envs().find_map(|(key, value)| value.filter(|_| key == name));
    let list =
        already_set.map(OsString::from).or(env::var_os(name)).filter(|list| !list.is_empty());
    command.env(name, env::join_paths(list.iter().flat_map(env::split_paths).chain(paths))?);
    Ok(())
}

fn unpack(cache: &Cache) -> toolchain::Result<PathBuf> {
    cache.entry("runtimes", &Key::default().with(env!("RUNTIME_HASH")), |folder| {
        for library in &LIBRARIES {
            fs::write(folder.join(library.file), library.bytes).at(folder)?;
            for alias in library.aliases {
                symlink(library.file, folder.join(alias)).at(folder)?;
            }
        }
        Ok(())
    })
}
