//! Tells from a program's file whether lanescope's library can stand in for CUDA's.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail};
use object::read::ReadCache;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

/// nvcc's code calls this once for each source file, to hand its kernels to the runtime.
const REGISTRATION: &str = "__cudaRegisterFatBinary";

/// Refuses a program that holds its own copy of the CUDA runtime. Anything that is not an ELF
/// program, such as a script, passes.
pub fn check_linkage(program: &Path) -> Result<()> {
    let Ok(file) = File::open(program).map(ReadCache::new) else { return Ok(()) };
    let Ok(elf) = ElfFile64::<Endianness, _>::parse(&file) else { return Ok(()) };
    let has_kernels = elf.section_by_name(".nvFatBinSegment").is_some();
    let imports_runtime = elf
        .dynamic_symbols()
        .any(|symbol| symbol.is_undefined() && symbol.name() == Ok(REGISTRATION));
    if has_kernels && !imports_runtime {
        bail!(
            "{} is statically linked with the CUDA runtime, so its kernels cannot be simulated.\n\
             Build it afresh under lanescope, which links the shared runtime:\n\
             \n    lanescope build make -B        (or cmake, or nvcc: the command you build with)\n\n\
             On a machine with a GPU, `lanescope run --device gpu` takes the program as it is.",
            program.display()
        );
    }
    Ok(())
}
