//! Device code that the program passes by its address or its path.

use std::path::PathBuf;
use std::{env, fs};

use cuda_model::error::{Error, Result};
use device::Image;
use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};
use toolchain::{JitOptions, Preference};

use super::host;
use super::pointers::{Bytes, List, Text};

const WRAPPER_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();

/// `__fatBinC_Wrapper_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    fatbin: Bytes,
    /// In version 2, the fatbins of `-rdc` objects, up to a null.
    objects: List<Bytes>,
}

/// How PTX is compiled, unless a call says otherwise.
pub fn default_options() -> JitOptions {
    let is_set =
        |names: [&str; 2]| names.into_iter().find_map(env::var_os).is_some_and(|it| it == "1");
    let only_ptx = is_set(["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"]);
    JitOptions {
        preference: if only_ptx { Preference::OnlyPtx } else { Preference::MachineCode },
        forbids_compiling: is_set(["CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"]),
        ..JitOptions::default()
    }
}

/// The API gives no sizes, so each format's own header has to.
///
/// # Safety
/// Unless null, it points to a whole wrapper, fatbin or cubin, or to PTX that ends in a NUL.
pub unsafe fn image_at(start: Bytes) -> Result<Image> {
    // SAFETY: an image is read only as far as its header says, and a null ends a wrapper's list.
    unsafe {
        let magic = start.first(4)?;
        if magic == WRAPPER_MAGIC {
            let Wrapper { version, fatbin, objects, .. } = start.cast().get()?;
            let mut image = image_at(fatbin)?;
            if version == 2 {
                let listed = (0..).map_while(|index| image_at(objects.at(index).ok()?).ok());
                image.objects = listed.map(|object| object.code).collect();
            }
            return Ok(image);
        }
        let size = if magic == ELFMAG {
            // NVIDIA's tools put the two tables last.
            let header: FileHeader64<LE> = start.cast().get()?;
            let end = |offset: u64, count: u16, size: u16| {
                offset as usize + count as usize * size as usize
            };
            end(header.e_shoff.get(LE), header.e_shnum.get(LE), header.e_shentsize.get(LE)).max(
                end(header.e_phoff.get(LE), header.e_phnum.get(LE), header.e_phentsize.get(LE)),
            )
        } else {
            match toolchain::fatbin_size(start.first(16)?) {
                Some(size) => size,
                None => start.as_text().bytes()?.len(),
            }
        };
        Ok(Image {
            code: start.first(size)?.to_vec(),
            objects: Vec::new(),
            options: default_options(),
            written: file_holding(start).and_then(|file| toolchain::last_written(&file)),
        })
    }
}

fn file_holding(code: Bytes) -> Option<PathBuf> {
    // The loader names the program as it was typed, and libraries by their paths.
    let file = host::file_at(code.address())?;
    if file.is_absolute() { Some(file) } else { env::current_exe().ok() }
}

pub fn image_in(path: Text) -> Result<Image> {
    let code = fs::read(path.path()?).map_err(|_| Error::FILE_NOT_FOUND)?;
    Ok(Image::of_file(path.path()?, code))
}
