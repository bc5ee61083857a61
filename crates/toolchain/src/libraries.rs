//! The toolkit's libraries under the names that a linker looks for. NVIDIA's wheels have only
//! versioned names, such as `libcudart.so.13`, and no stub of the driver.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tool::{output_of, stdout_of};
use crate::{IoContext, Result, Tool, Toolchain};

impl Toolchain {
    /// A folder of links to the toolkit's libraries, with `libcuda.so` in `stubs`.
    pub(crate) fn library_folder(&self) -> Result<PathBuf> {
        self.cache.entry("libraries", &self.key_of(Tool::Nvcc)?, |folder| {
            let files =
                ["lib64", "lib"].into_iter().flat_map(|name| fs::read_dir(self.root().join(name)));
            for library in files.flatten().flatten() {
                let name = library.file_name().to_string_lossy().into_owned();
                if !name.starts_with("libcu") && !name.starts_with("libnv") {
                    continue;
                }
                let unversioned = name.split_once(".so.").map(|(stem, _)| format!("{stem}.so"));
                for link in
                    [Some(name), unversioned].into_iter().flatten().map(|name| folder.join(name))
                {
                    if !link.is_symlink() {
                        symlink(library.path(), &link).at(&link)?;
                    }
                }
            }
            self.write_driver_stub(&folder.join("stubs"))
        })
    }

    /// A library to link `-lcuda` with. It names the functions of `cuda.h`, and is never run.
    fn write_driver_stub(&self, folder: &Path) -> Result<()> {
        fs::create_dir(folder).at(folder)?;
        let source = folder.join("cuda.c");
        fs::write(&source, "#include <cuda.h>\n").at(&source)?;
        let mut functions =
            BTreeSet::from(["cuProfilerStart".to_owned(), "cuProfilerStop".to_owned()]);
        for default_stream in ["legacy", "per-thread"] {
            let mut nvcc = self.command(Tool::Nvcc);
            let header =
                stdout_of(nvcc.args(["-E", "--default-stream", default_stream]).arg(&source))?;
            let after_type = header.split("CUresult ").skip(1);
            let names = after_type.filter_map(|rest| Some(rest.split_once('(')?.0.trim()));
            functions.extend(
                names
                    .filter(|name| name.starts_with("cu") && !name.contains([' ', ';', ',']))
                    .map(String::from),
            );
        }
        let definitions: String =
            functions.iter().map(|name| format!("void {name}(void) {{}}\n")).collect();
        fs::write(&source, definitions).at(&source)?;
        let mut cc = Command::new("cc");
        cc.current_dir(folder).args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]);
        output_of(cc.args(["cuda.c", "-o", "libcuda.so"])).map(drop)
    }
}
