//! Device code as a program or a file holds it, and the way from there to a linked cubin.

use std::path::Path;
use std::time::SystemTime;

use sass::Arch;
use toolchain::{JitOptions, Toolchain, last_written};

use crate::cubin::Cubin;
use crate::{Error, Result};

#[derive(Default)]
pub struct Image {
    /// A fatbin, a cubin or PTX.
    pub code: Vec<u8>,
    /// What `code` was linked from, to be linked again if it has nothing for this GPU.
    pub objects: Vec<Vec<u8>>,
    pub options: JitOptions,
    /// When the file that holds it was written.
    pub written: Option<SystemTime>,
}

impl Image {
    pub fn of_file(path: &Path, code: Vec<u8>) -> Image {
        Image { code, written: last_written(path), ..Image::default() }
    }

    /// What an `arch` GPU runs, both parsed and as bytes.
    pub(crate) fn cubin(&self, toolchain: &Toolchain, arch: Arch) -> Result<(Cubin, Vec<u8>)> {
        use toolchain::Error::{NoImage, NoPtx};
        let bytes = match toolchain.cubin(&self.code, arch.0, &self.options) {
            Err(NoImage { .. } | NoPtx) if !self.objects.is_empty() => {
                let objects =
                    self.objects.iter().map(|it| toolchain.object(it, arch.0, &self.options));
                toolchain.link(&objects.collect::<toolchain::Result<Vec<_>>>()?, arch.0)?
            }
            bytes => bytes?,
        };
        let cubin = Cubin::parse(&bytes)?;
        if cubin.arch > arch || cubin.arch.0 / 10 != arch.0 / 10 {
            return Err(Error::WrongArch { found: cubin.arch, wanted: arch });
        }
        if cubin.is_linked {
            return Ok((cubin, bytes));
        }
        let linked = toolchain.link(&[bytes], arch.0)?;
        Ok((Cubin::parse(&linked)?, linked))
    }
}
