//! Reads the file that holds the kernel.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use device::Image;
use device::cubin::Cubin;
use object::elf::ELFMAG;
use sass::{Arch, Listing};
use toolchain::{Generator, Toolchain};

use super::types::Declarations;
use crate::options::Compilation;

const MAX_FILE_BYTES: u64 = 1 << 30;
const CUPY_HASH_DIGITS: usize = 40;

pub enum Code {
    Image(Image),
    Listing(Listing),
}

impl Code {
    /// Also returns the GPU to simulate. Unless `--arch` is given, machine code names its own.
    pub fn read(path: &Path, compilation: &Compilation) -> Result<(Arch, Code, Declarations)> {
        let gpu = &compilation.gpu;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "cu" || extension == "cuh" {
            let source = read_bytes(path)?;
            if let Some(generator) = Generator::of(path, &String::from_utf8_lossy(&source)) {
                let (arch, flags) = (gpu.compiled_arch()?, &compilation.nvcc_flags);
                let code =
                    gpu.fetch.toolchain()?.build_generated(&generator, path, arch.0, flags)?;
                return Ok((
                    arch,
                    Code::Image(Image { code, ..Image::default() }),
                    Declarations::None,
                ));
            }
            let cubin = compilation.build(&gpu.fetch.toolchain()?, path, Toolchain::build_cubin)?;
            let image = Image::of_file(&cubin, read_bytes(&cubin)?);
            let declarations = Declarations::Mangled(toolchain::mangled_kernels(&cubin)?);
            return Ok((gpu.compiled_arch()?, Code::Image(image), declarations));
        }
        ensure!(compilation.nvcc_flags.is_empty(), "--nvcc-flag needs a .cu file to compile");

        let bytes = without_cupy_heading(read_bytes(path)?);
        let in_file = || path.display().to_string();
        let arch = if extension == "cubin" || bytes.starts_with(&ELFMAG) {
            let of_file = Cubin::parse(&bytes).with_context(in_file)?.arch;
            gpu.asked_arch().unwrap_or(of_file)
        } else if extension == "ptx" || toolchain::fatbin_size(&bytes).is_some() {
            gpu.compiled_arch()?
        } else {
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            let arch = gpu.asked_arch().unwrap_or_else(|| device::likely_arch(&text));
            let listing = Listing::parse(&text, arch).with_context(in_file)?;
            let of_file = listing.arch;
            ensure!(
                gpu.asked_arch().is_none_or(|asked| asked == of_file),
                "{} is for {of_file}; leave out --arch",
                in_file()
            );
            return Ok((of_file, Code::Listing(listing), Declarations::None));
        };
        gpu.fetch.toolchain()?;
        let declarations = match extension == "ptx" {
            true => Declarations::Ptx(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
            false => Declarations::None,
        };
        Ok((arch, Code::Image(Image::of_file(path, bytes)), declarations))
    }
}

/// In CuPy's cache, a hash in hexadecimal and perhaps the kernels' names stand before the cubin.
fn without_cupy_heading(mut bytes: Vec<u8>) -> Vec<u8> {
    if bytes.get(..CUPY_HASH_DIGITS).is_some_and(|hash| hash.iter().all(u8::is_ascii_hexdigit)) {
        let start = bytes.windows(ELFMAG.len()).position(|window| window == ELFMAG);
        bytes.drain(..start.unwrap_or(0));
    }
    bytes
}

/// The dynamic shared memory of a Triton kernel, from the record beside it in Triton's cache.
pub fn triton_shared_bytes(path: &Path) -> Option<u32> {
    let record = read_bytes(&path.with_extension("json")).ok()?;
    let record: serde_json::Value = serde_json::from_slice(&record).ok()?;
    record.get("triton_version").and(record.get("shared"))?.as_u64()?.try_into().ok()
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let fits = |size| {
            ensure!(size <= MAX_FILE_BYTES, "it is larger than {} GiB", MAX_FILE_BYTES >> 30);
            Ok(())
        };
        fits(file.metadata()?.len())?;
        // A pipe states no size.
        let mut bytes = Vec::new();
        fits(file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
        ensure!(!bytes.is_empty(), "it is empty");
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
