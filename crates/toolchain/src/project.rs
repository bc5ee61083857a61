//! Sets up make, CMake and their like to build a project for profiling.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{IoContext, Result, Tool, Toolchain};

const WRAPPER: &str = include_str!("nvcc.sh");
const APPENDED_FLAGS: &str = " -lineinfo -cudart=shared";

/// The names under which build systems look for the toolkit's folder.
const ROOT_VARIABLES: [&str; 4] = ["CUDA_PATH", "CUDA_HOME", "CUDA_INSTALL_PATH", "CUDA_BIN_PATH"];

impl Toolchain {
    /// Makes every nvcc that `command` starts build for `sm_{arch}`, with line information and the
    /// shared runtime.
    pub fn prepare_build(&self, command: &mut Command, arch: u32) -> Result<()> {
        let root = self.wrapped_toolkit(arch)?;
        let (bin, libraries) = (root.join("bin"), root.join("lib64"));
        command.envs(ROOT_VARIABLES.map(|name| (name, &root)));
        command.env("CUDACXX", bin.join("nvcc")).env("CUDAARCHS", arch.to_string());
        command.env("PATH", before_inherited(&bin, "PATH"));
        for name in ["LD_LIBRARY_PATH", "LD_RUN_PATH"] {
            command.env(name, before_inherited(&libraries, name));
        }
        let mut appended = env::var_os("NVCC_APPEND_FLAGS").unwrap_or_default();
        appended.push(APPENDED_FLAGS);
        command.env("NVCC_APPEND_FLAGS", appended);

        // Variables in MAKEFLAGS beat a makefile's own `CUDA_PATH = /usr/local/cuda`. The compiler's
        // search paths go there too, because CMake would take them for the system's and omit them.
        let mut stubs_too = libraries.join("stubs").into_os_string();
        stubs_too.extend([OsStr::new(":"), &before_inherited(&libraries, "LIBRARY_PATH")]);
        let search_paths = [
            ("CPATH", before_inherited(&root.join("include"), "CPATH")),
            ("LIBRARY_PATH", stubs_too),
        ];
        let roots = ROOT_VARIABLES.map(|name| (name, root.clone().into_os_string()));
        let mut make_flags = env::var("MAKEFLAGS").unwrap_or_default();
        for (name, value) in roots.into_iter().chain(search_paths) {
            make_flags += &format!(" {name}={}", value.to_string_lossy().replace(' ', "\\ "));
        }
        command.env("MAKEFLAGS", make_flags);
        Ok(())
    }

    /// A folder of links, laid out as an installed toolkit is, whose `bin/nvcc` is [`WRAPPER`].
    /// CMake remembers its path, so later builds need no help.
    pub(crate) fn wrapped_toolkit(&self, arch: u32) -> Result<PathBuf> {
        let wrapper =
            WRAPPER.replace("@ARCH@", &arch.to_string()).replace("@APPENDED@", APPENDED_FLAGS);
        let libraries = self.library_folder()?;
        let key = self.key_of(Tool::Nvcc)?.with(&wrapper).with_path(&libraries);
        self.cache.checked_entry("wrappers", &key, |root| {
            link_contents(self.root(), root, &["bin", "lib64", "nvvm", "tools"])?;
            symlink(&libraries, root.join("lib64")).at(root)?;
            self.lay_out_nvvm(root)?;
            // nvcc takes the folder above the one it was called through for the toolkit's.
            link_contents(&self.root().join("bin"), &root.join("tools"), &[])?;
            link_contents(&self.root().join("bin"), &root.join("bin"), &["nvcc"])?;
            let nvcc = root.join("bin/nvcc");
            fs::write(&nvcc, &wrapper).at(&nvcc)?;
            fs::set_permissions(&nvcc, PermissionsExt::from_mode(0o755)).at(&nvcc)
        })
    }

    /// The wheels keep libNVVM and its header with all the others.
    fn lay_out_nvvm(&self, root: &Path) -> Result<()> {
        let (installed, nvvm) = (self.root().join("nvvm"), root.join("nvvm"));
        if !installed.is_dir() {
            return Ok(());
        }
        link_contents(&installed, &nvvm, &[])?;
        let mut missing =
            ["include", "lib64"].into_iter().filter(|name| !installed.join(name).exists());
        missing.try_for_each(|name| symlink(Path::new("..").join(name), nvvm.join(name)).at(&nvvm))
    }
}

fn link_contents(from: &Path, to: &Path, except: &[&str]) -> Result<()> {
    fs::create_dir_all(to).at(to)?;
    let entries = fs::read_dir(from).at(from)?.flatten();
    entries
        .filter(|entry| !except.iter().any(|name| entry.file_name() == *name))
        .try_for_each(|entry| symlink(entry.path(), to.join(entry.file_name())).at(to))
}

pub(crate) fn before_inherited(folder: &Path, variable: &str) -> OsString {
    let mut list = folder.as_os_str().to_owned();
    if let Some(inherited) = env::var_os(variable).filter(|inherited| !inherited.is_empty()) {
        list.extend([OsStr::new(":"), &inherited]);
    }
    list
}
