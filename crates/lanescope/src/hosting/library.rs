//! The CUDA library that the executable carries; `embed` and `build.rs` link it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use device::hosting::ASAN_OPTIONS;
use object::read::elf::ElfFile64;
use object::{Endianness, Object};
use toolchain::{Cache, IoContext, Key, Toolchain};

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

/// With its hash.
static CORE: (&[u8], u64) = embed::runtime_library!();

/// The core comes first, so that the faces bind to it and not to a real driver.
static LIBRARIES: [Library; 3] = [
    Library {
        file: "liblanescope_runtime.so",
        bytes: CORE.0,
        aliases: &["libcuda.so.1", "libcuda.so", "libcublas.so", "libcublasLt.so"],
    },
    library!("liblanescope_cudart13.so", ["libcudart.so.13", "libcudart.so"]),
    library!("liblanescope_cudart12.so", ["libcudart.so.12"]),
];

/// Each with the library of NVRTC that it leads to.
static NVRTC_FACES: [(Library, &str); 2] = [
    (library!("liblanescope_nvrtc13.so", []), "libnvrtc.so.13"),
    (library!("liblanescope_nvrtc12.so", []), "libnvrtc.so.12"),
];

pub fn stands_in_for(name: &str) -> bool {
    LIBRARIES.iter().any(|library| library.aliases.contains(&name))
}

/// Makes `command` and its descendants load lanescope's library as CUDA's. Only `LD_PRELOAD` beats
/// a program's own RPATH. It cannot hold a space, so it goes through links in `scratch`.
/// `build_stubs` gets the library's exports, and says whether it made another library to preload.
pub fn preload(
    command: &mut Command,
    toolchain: &Toolchain,
    scratch: &Path,
    build_stubs: impl FnOnce(&HashSet<&[u8]>, &Path) -> Result<bool>,
) -> Result<()> {
    let (unpacked, folder) = (unpack(toolchain.cache())?, scratch.join("lib"));
    fs::create_dir(&folder).at(&folder)?;
    let link = |target: &Path, name: &str| symlink(target, folder.join(name)).at(&folder);
    for library in &LIBRARIES {
        for name in [&library.file].into_iter().chain(library.aliases) {
            link(&unpacked.join(library.file), name)?;
        }
    }
    let of_toolkit = toolchain.libraries();
    let installed = |(face, nvrtc): &(Library, &str)| Some((face.file, of_toolkit.get(*nvrtc)?));
    if let Some((face, nvrtc)) = NVRTC_FACES.iter().find_map(installed) {
        link(&unpacked.join(face), "libnvrtc.so")?;
        link(nvrtc.parent().unwrap_or(nvrtc), "toolkit")?;
    }
    // NVRTC opens this by a name with its exact version, and does not look beside itself.
    for (name, file) in
        of_toolkit.iter().filter(|(name, _)| name.starts_with("libnvrtc-builtins.so."))
    {
        link(file, name)?;
    }

    // A sanitizer's library must be preloaded first, and a real `libcuda.so` must not be found.
    let files = LIBRARIES.iter().map(|library| folder.join(library.file));
    let core = ElfFile64::<Endianness>::parse(LIBRARIES[0].bytes)?;
    let exports = core.exports()?.iter().map(|export| export.name()).collect();
    let stubs = folder.join("libstubs.so");
    let stubs = build_stubs(&exports, &stubs)?.then_some(stubs);
    let preloaded = inherited(command, "LD_PRELOAD").into_iter().chain(files).chain(stubs);
    command.env("LD_PRELOAD", env::join_paths(preloaded)?);
    command.env("NVTX_INJECTION64_PATH", folder.join(LIBRARIES[0].file));
    // Otherwise PyTorch gives attention to cuDNN even when cuDNN is disabled.
    let attention = "TORCH_CUDNN_SDPA_DEPRIORITIZED";
    command.env(attention, env::var_os(attention).unwrap_or("1".into()));
    let searched = [folder].into_iter().chain(inherited(command, "LD_LIBRARY_PATH"));
    command.env("LD_LIBRARY_PATH", env::join_paths(searched)?);

    // The library has this as a default too, which a program's own defaults would replace.
    let mut options = OsString::from(format!("{}:", ASAN_OPTIONS.to_string_lossy()));
    options.extend(env::var_os("ASAN_OPTIONS"));
    command.env("ASAN_OPTIONS", options);
    Ok(())
}

fn inherited(command: &Command, name: &str) -> Vec<PathBuf> {
    let already_set = command.get_envs().find_map(|(key, value)| value.filter(|_| key == name));
    let list = already_set.map(OsString::from).or(env::var_os(name));
    list.iter().filter(|list| !list.is_empty()).flat_map(env::split_paths).collect()
}

fn unpack(cache: &Cache) -> toolchain::Result<PathBuf> {
    cache.checked_entry("runtimes", &Key::default().with(CORE.1.to_le_bytes()), |folder| {
        let mut all = LIBRARIES.iter().chain(NVRTC_FACES.iter().map(|(face, _)| face));
        all.try_for_each(|library| fs::write(folder.join(library.file), library.bytes).at(folder))
    })
}
