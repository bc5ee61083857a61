//! From the device code that a program carries (fatbin, cubin or PTX) to the cubin that a GPU's
//! driver would load.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::target::Target;
use crate::tool::output_of;
use crate::{Error, IoContext, Result, Tool, Toolchain};

const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const ELF_MAGIC: &[u8] = b"\x7fELF";
const RESULT: &str = "result.cubin";

/// The size of the fatbin that starts with these 16 bytes, or `None` if they start no fatbin.
pub fn fatbin_size(start: &[u8]) -> Option<usize> {
    let header = start.first_chunk::<16>().filter(|header| header.starts_with(&FATBIN_MAGIC))?;
    let header_size = u16::from_le_bytes([header[6], header[7]]);
    let contents = u64::from_le_bytes(*header.last_chunk()?);
    usize::try_from(contents).ok()?.checked_add(header_size.into())
}

impl Toolchain {
    /// The cubin that an `sm_{arch}` GPU runs for this fatbin, cubin or PTX.
    pub fn cubin(&self, image: &[u8], arch: u32) -> Result<Vec<u8>> {
        self.machine_code(image, arch, &[])
    }

    /// Links relocatable fatbins, cubins or PTX into one cubin.
    pub fn link(&self, images: &[&[u8]], arch: u32) -> Result<Vec<u8>> {
        let objects = images
            .iter()
            .map(|image| self.machine_code(image, arch, &["--compile-only"]))
            .collect::<Result<Vec<_>>>()?;
        let key = self.key_of(Tool::Nvlink)?.with(arch.to_le_bytes());
        let key = objects.iter().fold(key, |key, object| key.with(object));
        let entry = self.cache.entry("cubins", &key, |folder| {
            let mut nvlink = self.command(Tool::Nvlink);
            nvlink.current_dir(folder).arg(format!("-arch=sm_{arch}")).args(["-o", RESULT]);
            for (index, object) in objects.iter().enumerate() {
                let name = format!("{index}.cubin");
                fs::write(folder.join(&name), object).at(folder)?;
                nvlink.arg(name);
            }
            output_of(&mut nvlink).map(drop)
        })?;
        read(&entry.join(RESULT))
    }

    fn machine_code(&self, image: &[u8], arch: u32, ptxas_flags: &[&str]) -> Result<Vec<u8>> {
        if image.starts_with(ELF_MAGIC) {
            Ok(image.to_vec())
        } else if image.starts_with(&FATBIN_MAGIC) {
            let member = self.best_member(image, arch)?;
            self.machine_code(&read(&member)?, arch, ptxas_flags)
        } else {
            self.assemble(&String::from_utf8_lossy(image), arch, ptxas_flags)
        }
    }

    /// Unpacks a fatbin, and chooses as the driver does: machine code before PTX, then the newest.
    fn best_member(&self, fatbin: &[u8], arch: u32) -> Result<PathBuf> {
        if fatbin_size(fatbin).is_none_or(|size| size > fatbin.len()) {
            return Err(Error::BadImage("the fatbin is truncated".into()));
        }
        let key = self.key_of(Tool::Cuobjdump)?.with(fatbin);
        let entry = self.cache.entry("fatbins", &key, |folder| {
            let input = folder.join("image.fatbin");
            fs::write(&input, fatbin).at(&input)?;
            let mut cuobjdump = self.command(Tool::Cuobjdump);
            output_of(
                cuobjdump.current_dir(folder).args(["-xelf", "all", "-xptx", "all"]).arg(&input),
            )?;
            fs::remove_file(&input).at(&input)
        })?;
        let files = fs::read_dir(&entry).at(&entry)?.flatten().map(|file| file.path());
        let members: BTreeMap<_, _> =
            files.filter_map(|path| Some((Target::of_file(&path)?, path))).collect();
        let best = members.iter().rev().find(|(target, _)| target.runs_on(arch));
        best.map(|(_, path)| path.clone()).ok_or_else(|| no_image(arch, members.keys()))
    }

    fn assemble(&self, ptx: &str, arch: u32, flags: &[&str]) -> Result<Vec<u8>> {
        let ptx = ptx.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let directive = |name| ptx.lines().find_map(|line| line.trim_start().strip_prefix(name));
        let Some(target) = directive(".target") else {
            return Err(Error::BadImage(
                "it is not a fatbin, a cubin or PTX with a .target".into(),
            ));
        };
        let words: Vec<_> = target.split([',', ' ', '\t']).collect();
        let own = words.iter().find_map(|word| Target::parse(word, false));
        if own.is_some_and(|own| !own.runs_on(arch)) {
            return Err(no_image(arch, own.iter()));
        }
        let suffix = own.and_then(|own| own.suffix);
        let mut arguments = vec![format!("-arch=sm_{arch}{}", String::from_iter(suffix))];
        arguments.extend(flags.iter().map(|&flag| flag.to_owned()));
        if words.contains(&"debug") {
            arguments.extend(
                ["--device-debug", "--dont-merge-basicblocks", "--return-at-end"].map(String::from),
            );
        } else if directive(".loc").is_some() {
            arguments.push("--generate-line-info".into());
        }
        let key = self.key_of(Tool::Ptxas)?.with(arguments.join(" ")).with(ptx);
        let entry = self.cache.entry("cubins", &key, |folder| {
            let input = folder.join("input.ptx");
            fs::write(&input, ptx).at(&input)?;
            let mut ptxas = self.command(Tool::Ptxas);
            output_of(ptxas.current_dir(folder).args(&arguments).args([
                "input.ptx",
                "-o",
                RESULT,
            ]))?;
            fs::remove_file(&input).at(&input)
        })?;
        read(&entry.join(RESULT))
    }
}

fn no_image<'a>(wanted: u32, present: impl Iterator<Item = &'a Target>) -> Error {
    Error::NoImage { wanted, present: present.map(Target::to_string).collect() }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).at(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fatbins_size_includes_its_header() {
        let header = *b"\x50\xed\x55\xba\x01\x00\x10\x00\x60\x16\0\0\0\0\0\0";
        assert_eq!(fatbin_size(&header), Some(0x1670));
        assert_eq!(fatbin_size(&header[..15]), None);
        assert_eq!(fatbin_size(&[0; 16]), None);
    }
}
