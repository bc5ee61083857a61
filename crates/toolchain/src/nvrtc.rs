//! Compiles the sources that CuPy and Warp write, as they do: with NVRTC, their options and their
//! headers. nvcc cannot compile all of these.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::tool::{output_of, stdout_of};
use crate::{Error, IoContext, Result, Tool, Toolchain, scratch_folder};

const DRIVER: &str = include_str!("nvrtc.c");
const COMMON_OPTIONS: [&str; 3] =
    ["--std=c++17", "--device-as-default-execution-space", "--generate-line-info"];

/// A Python package that writes CUDA source.
pub struct Generator {
    package: &'static str,
    /// Folders of headers, within the package.
    headers: &'static [&'static str],
    options: &'static [&'static str],
}

const CUPY: Generator = Generator {
    package: "cupy",
    headers: &[
        "_core/include",
        "_core/include/cupy/_cccl/cub",
        "_core/include/cupy/_cccl/thrust",
        "_core/include/cupy/_cccl/libcudacxx",
    ],
    options: &["--ftz=true"],
};

const WARP: Generator = Generator {
    package: "warp",
    headers: &["native"],
    options: &["-DNDEBUG", "-DWP_ENABLE_MATHDX=0", "--extra-device-vectorization", "--restrict"],
};

impl Generator {
    /// The one that wrote this file, if any did.
    pub fn of(path: &Path, text: &str) -> Option<Generator> {
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        if has_line("#define WP_NO_CRT") {
            return Some(WARP);
        }
        let is_saved_by_cupy = path.to_string_lossy().ends_with(".cubin.cu");
        (is_saved_by_cupy || has_line("#include <cupy/")).then_some(CUPY)
    }

    /// Where `python3` has the package, which is not imported.
    fn folder(&self) -> Option<PathBuf> {
        let script = "import importlib.util, sys\n\
                      print(importlib.util.find_spec(sys.argv[1]).submodule_search_locations[0])";
        let found = stdout_of(Command::new("python3").args(["-c", script, self.package])).ok()?;
        Some(found.trim_end().into())
    }
}

impl Toolchain {
    /// Returns a cubin with line information. `flags` are for NVRTC.
    pub fn build_generated(
        &self,
        generator: &Generator,
        source: &Path,
        arch: u32,
        flags: &[OsString],
    ) -> Result<Vec<u8>> {
        let scratch = scratch_folder()?;
        let (cubin, libraries) = (scratch.path().join("kernels.cubin"), self.library_folder()?);
        let mut nvrtc = Command::new(self.nvrtc_driver(&libraries)?);
        nvrtc.env("LD_LIBRARY_PATH", libraries).arg(path::absolute(source).at(source)?).arg(&cubin);
        nvrtc.arg(format!("-arch=sm_{arch}")).args(COMMON_OPTIONS).args(generator.options);
        let package = generator.folder();
        let headers =
            package.iter().flat_map(|root| generator.headers.iter().map(|it| root.join(it)));
        let headers = headers.chain([self.root().join("include")]);
        nvrtc.args(flags).args(headers.map(|folder| format!("-I{}", folder.display())));
        match output_of(&mut nvrtc) {
            Err(Error::Failed { program, mut message }) if package.is_none() => {
                let name = generator.package;
                message += &format!(
                    "\nThe file needs the headers of `{name}`, which `python3` lacks. Activate its \
                     environment."
                );
                Err(Error::Failed { program, message })
            }
            compiled => compiled.and_then(|_| fs::read(&cubin).at(&cubin)),
        }
    }

    fn nvrtc_driver(&self, libraries: &Path) -> Result<PathBuf> {
        let key = self.key_of(Tool::Nvcc)?.with(DRIVER).with_path(libraries);
        let entry = self.cache.checked_entry("wrappers", &key, |folder| {
            fs::write(folder.join("nvrtc.c"), DRIVER).at(folder)?;
            let mut cc = Command::new("cc");
            cc.current_dir(folder)
                .arg("-I")
                .arg(self.root().join("include"))
                .arg("-L")
                .arg(libraries);
            output_of(cc.args(["nvrtc.c", "-lnvrtc", "-o", "nvrtc"])).map(drop)
        })?;
        Ok(entry.join("nvrtc"))
    }
}
