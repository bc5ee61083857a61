//! Tells from a program's file whether lanescope's library can stand in for CUDA's. Anything that
//! is not an ELF program, such as a script, passes; the library then notices for itself.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use device::Obstacle;
use object::read::ReadCache;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

/// nvcc's code calls this once for each source file, to hand its kernels to the runtime.
const REGISTRATION: &str = "__cudaRegisterFatBinary";

#[derive(Default)]
pub struct Linkage {
    has_kernels: bool,
    imports: Vec<String>,
    /// The CUDA runtime that it was linked with, such as `libcudart.so.13`.
    runtime: Option<String>,
}

impl Linkage {
    pub fn of(program: &Path) -> Linkage {
        let read = || {
            let file = ReadCache::new(File::open(program).ok()?);
            let elf = ElfFile64::<Endianness, _>::parse(&file).ok()?;
            let undefined = elf.dynamic_symbols().filter(|symbol| symbol.is_undefined());
            let libraries = elf.imports().into_iter().flatten().map(|import| import.library());
            let mut libraries = libraries.map(|name| String::from_utf8_lossy(name).into_owned());
            Some(Linkage {
                runtime: libraries.find(|name| name.starts_with("libcudart.so.")),
                has_kernels: elf.section_by_name(".nvFatBinSegment").is_some(),
                imports: undefined.flat_map(|symbol| symbol.name()).map(String::from).collect(),
            })
        };
        read().unwrap_or_default()
    }

    /// Refuses a program that holds its own copy of the CUDA runtime, or expects another version.
    pub fn check(&self, name: &str) -> Result<()> {
        let imports_runtime = self.imports.iter().any(|name| name == REGISTRATION);
        ensure!(imports_runtime || !self.has_kernels, "{}", Obstacle::StaticRuntime(name));
        if let Some(runtime) = &self.runtime {
            ensure!(super::library::stands_in_for(runtime), "{}", Obstacle::OtherRuntime(runtime));
        }
        Ok(())
    }

    /// A closed library that the program links, and may or may not call.
    pub fn closed_library(&self) -> Option<Obstacle<'static>> {
        self.imports.iter().find_map(|name| Obstacle::closed_library(name))
    }
}
