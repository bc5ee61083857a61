//! Installs the pinned toolchain into the cache, with pip.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::cache::remove;
use crate::{Cache, Error, IoContext, Key, Origin, Result, Toolchain};

/// The terms that whoever downloads the toolchain accepts.
pub const LICENCE_URL: &str = "https://docs.nvidia.com/cuda/eula/";

const REQUIREMENTS: &str = include_str!("../requirements.txt");
/// The release that belongs to the pinned toolchain.
const CUBLAS: &str = "nvidia-cublas==13.1.0.3";
const SHELF: &str = "toolchains";

/// Where NVIDIA's wheels put the toolkit, under `site-packages`.
pub(crate) const WHEEL_ROOT: &str = "nvidia/cu13";

fn key() -> Key {
    Key::default().with(REQUIREMENTS)
}

pub(crate) fn fetched_root(cache: &Cache) -> PathBuf {
    cache.path(SHELF, &key()).join(WHEEL_ROOT)
}

impl Toolchain {
    /// Installs the pinned toolchain unless the cache has it, calling `announce` first.
    pub fn fetch(announce: impl FnOnce()) -> Result<Toolchain> {
        let cache = Cache::locate()?;
        cache.entry(SHELF, &key(), |folder| {
            announce();
            pip_install(folder, REQUIREMENTS.lines())
        })?;
        Toolchain::at(&fetched_root(&cache), Origin::Fetched, &cache)
            .map_err(|reason| Error::NotFound { rejected: vec![reason] })
    }

    /// Adds cuBLAS to a fetched toolchain, for programs to compile and link with. It is as large as
    /// all the rest, so it comes only when asked for.
    pub fn fetch_cublas(&self, announce: impl FnOnce()) -> Result<()> {
        let key = Key::default().with(CUBLAS);
        let wheel = self.cache.entry(SHELF, &key, |folder| {
            announce();
            pip_install(folder, ["--no-deps", CUBLAS])
        })?;
        let _lock = self.cache.lock(SHELF, &key)?;
        for name in ["include", "lib"] {
            let folder = wheel.join(WHEEL_ROOT).join(name);
            for file in fs::read_dir(&folder).at(&folder)?.flatten() {
                let link = self.root().join(name).join(file.file_name());
                if !link.exists() {
                    remove(&link)?;
                    symlink(file.path(), &link).at(&link)?;
                }
            }
        }
        Ok(())
    }
}

/// Installs wheels into a folder. pip's progress goes to standard error.
pub(crate) fn pip_install<'a>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let status = Command::new("python3")
        .args(["-m", "pip", "install", "--no-input", "--disable-pip-version-check"])
        .args(["--only-binary=:all:", "--no-user", "--no-warn-conflicts", "--target"])
        .arg(folder)
        .args(arguments)
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .env("PIP_REQUIRE_VIRTUALENV", "false")
        .stdin(Stdio::null())
        .stdout(io::stderr())
        .status()
        .map_err(|cause| Error::CannotStart {
            program: "python3, whose pip fetches the toolchain".into(),
            cause,
        })?;
    status.success().then_some(()).ok_or_else(|| Error::Failed {
        program: "pip".into(),
        message: "fetching needs `python3 -m pip` and access to PyPI; it is safe to try again"
            .into(),
    })
}
