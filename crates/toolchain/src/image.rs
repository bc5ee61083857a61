//! From the device code that a program carries (fatbin, cubin or PTX) to the cubin that a GPU's
//! driver would load.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::plan::is_options_file;
use crate::stamps::without_stamping;
use crate::target::Target;
use crate::tool::{output_of, stdout_of};
use crate::{Error, IoContext, Key, Result, Tool, Toolchain};

const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const ELF_MAGIC: &[u8] = b"\x7fELF";
const RESULT: &str = "result.cubin";
/// What cuobjdump printed as it listed or extracted a fatbin's members.
const PRINTED: &str = "printed.txt";
/// What nvcc's `-G` means to ptxas.
const DEBUG_FLAGS: [&str; 3] = ["--device-debug", "--dont-merge-basicblocks", "--return-at-end"];

/// The size of the fatbin that starts with these 16 bytes, or `None` if they start no fatbin.
pub fn fatbin_size(start: &[u8]) -> Option<usize> {
    let header = start.first_chunk::<16>().filter(|header| header.starts_with(&FATBIN_MAGIC))?;
    let header_size = u16::from_le_bytes([header[6], header[7]]);
    let contents = u64::from_le_bytes(*header.last_chunk()?);
    usize::try_from(contents).ok()?.checked_add(header_size.into())
}

/// What a program tells the driver about compiling its device code.
#[derive(Clone, Debug, Default)]
pub struct JitOptions {
    /// These follow the options that a fatbin keeps beside its PTX, and so win over them.
    pub ptxas_flags: Vec<String>,
    /// The architecture to compile for, if it is not the GPU's own.
    pub target: Option<u32>,
    pub preference: Preference,
    pub forbids_compiling: bool,
}

/// Which member of a fatbin to take. Among equals it is the newest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preference {
    #[default]
    MachineCode,
    /// PTX, unless there is machine code for this very GPU.
    Ptx,
    OnlyPtx,
}

/// The names that cuobjdump gives the members of a fatbin.
type Members = BTreeMap<Target, PathBuf>;

impl Toolchain {
    /// The cubin that an `sm_{arch}` GPU runs for this fatbin, cubin or PTX.
    pub fn cubin(&self, image: &[u8], arch: u32, options: &JitOptions) -> Result<Vec<u8>> {
        let arch = options.target.unwrap_or(arch);
        if image.starts_with(ELF_MAGIC) {
            return Ok(image.to_vec());
        }
        if !image.starts_with(&FATBIN_MAGIC) {
            return self.assemble(image, arch, Vec::new(), options);
        }
        let members = self.members(image)?;
        let (target, name) = choose(&members, arch, options.preference)?;
        let file = self.extract(image, target, name)?;
        if target.is_machine_code {
            return read(&file);
        }
        self.assemble(&read(&file)?, arch, stored_flags(&file)?, options)
    }

    /// As [`Toolchain::cubin`], but PTX becomes an object for [`Toolchain::link`].
    pub fn object(&self, image: &[u8], arch: u32, options: &JitOptions) -> Result<Vec<u8>> {
        let mut options = options.clone();
        options.ptxas_flags.push("--compile-only".into());
        self.cubin(image, arch, &options)
    }

    /// Links relocatable cubins into one.
    pub fn link(&self, objects: &[Vec<u8>], arch: u32) -> Result<Vec<u8>> {
        let key = self.key_of(Tool::Nvlink)?.with(arch.to_le_bytes());
        let key = objects.iter().fold(key, |key, object| key.with(object));
        let entry = self.cache.checked_entry("cubins", &key, |folder| {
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

    /// A fatbin's newest machine code, whichever GPU it is for.
    pub(crate) fn newest_cubin(&self, image: &[u8]) -> Result<Option<Vec<u8>>> {
        if !image.starts_with(&FATBIN_MAGIC) {
            return Ok(None);
        }
        let newest = self.members(image)?.pop_last().filter(|(target, _)| target.is_machine_code);
        newest.map(|(target, name)| read(&self.extract(image, target, &name)?)).transpose()
    }

    fn members(&self, fatbin: &[u8]) -> Result<Members> {
        if fatbin_size(fatbin).is_none_or(|size| size > fatbin.len()) {
            return Err(Error::BadImage("the fatbin is truncated".into()));
        }
        let printed = self.call_cuobjdump(fatbin, ["-lelf", "-lptx"])?.join(PRINTED);
        let printed = fs::read_to_string(&printed).at(&printed)?;
        let names = printed.lines().filter_map(|line| line.split_once(": "));
        let names = names.map(|(_, name)| PathBuf::from(name));
        Ok(names.filter_map(|name| Some((Target::of_file(&name)?, name))).collect())
    }

    /// Only this member: each of PyTorch's fatbins has six, of many megabytes.
    fn extract(&self, fatbin: &[u8], target: Target, name: &Path) -> Result<PathBuf> {
        let option = if target.is_machine_code { "-xelf" } else { "-xptx" };
        Ok(self.call_cuobjdump(fatbin, [option, &name.to_string_lossy()])?.join(name))
    }

    /// Returns a folder with what it wrote and printed.
    fn call_cuobjdump(&self, fatbin: &[u8], options: [&str; 2]) -> Result<PathBuf> {
        let key = options.iter().fold(self.key_of(Tool::Cuobjdump)?.with(fatbin), Key::with);
        self.cache.checked_entry("fatbins", &key, |folder| {
            let input = folder.join("image.fatbin");
            fs::write(&input, fatbin).at(&input)?;
            let mut cuobjdump = self.command(Tool::Cuobjdump);
            cuobjdump.current_dir(folder).args(options).arg(&input);
            fs::write(folder.join(PRINTED), stdout_of(&mut cuobjdump)?).at(folder)?;
            fs::remove_file(&input).at(&input)
        })
    }

    fn assemble(
        &self,
        ptx: &[u8],
        arch: u32,
        mut flags: Vec<String>,
        options: &JitOptions,
    ) -> Result<Vec<u8>> {
        let (ptx, ..) = encoding_rs::UTF_8.decode(ptx);
        let ptx = ptx.trim_end_matches('\0');
        let directive = |name| ptx.lines().find_map(|line| line.trim_start().strip_prefix(name));
        let Some(target) = directive(".target") else {
            return Err(Error::BadImage(
                "it is not a fatbin, a cubin or PTX with a .target".into(),
            ));
        };
        let words: Vec<_> = target.split([',', ' ', '\t']).collect();
        let target = words.iter().find_map(|word| Target::parse(word, false));
        if target.is_some_and(|target| !target.runs_on(arch)) {
            return Err(no_image(arch, target.iter()));
        }
        if options.forbids_compiling {
            return Err(Error::JitDisabled);
        }
        let suffix = target.and_then(|target| target.suffix);
        flags.push(format!("-arch=sm_{arch}{}", String::from_iter(suffix)));
        flags.extend(options.ptxas_flags.iter().cloned());
        if words.contains(&"debug") {
            flags.extend(DEBUG_FLAGS.map(String::from));
        }
        if flags.iter().any(|flag| flag == "-g" || flag == DEBUG_FLAGS[0]) {
            // ptxas optimises no code that is for debugging, and fails if it is asked to.
            flags.retain(|flag| !flag.starts_with("--opt-level="));
        } else if directive(".loc").is_some() {
            flags.push("--generate-line-info".into());
        }
        let key = flags.iter().fold(self.key_of(Tool::Ptxas)?.with(ptx), Key::with);
        let entry = self.cache.checked_entry("cubins", &key, |folder| {
            let input = folder.join("input.ptx");
            fs::write(&input, without_stamping(ptx)).at(&input)?;
            let mut ptxas = self.command(Tool::Ptxas);
            output_of(ptxas.current_dir(folder).args(&flags).args(["input.ptx", "-o", RESULT]))?;
            fs::remove_file(&input).at(&input)
        })?;
        read(&entry.join(RESULT))
    }
}

fn choose(members: &Members, arch: u32, preference: Preference) -> Result<(Target, &Path)> {
    let fitting = members.iter().rev().filter(|(target, _)| target.runs_on(arch));
    let mut fitting = fitting.map(|(&target, file)| (target, file.as_path()));
    let ptx = fitting.clone().find(|(target, _)| !target.is_machine_code);
    let best = fitting.next().ok_or_else(|| no_image(arch, members.keys()))?;
    match preference {
        Preference::OnlyPtx => ptx.ok_or(Error::NoPtx),
        Preference::Ptx if best.0.number != arch => Ok(ptx.unwrap_or(best)),
        Preference::Ptx | Preference::MachineCode => Ok(best),
    }
}

/// The options for ptxas that nvcc left beside this PTX. cuobjdump prints them after the file's name
/// and architecture.
fn stored_flags(ptx: &Path) -> Result<Vec<String>> {
    let printed = ptx.with_file_name(PRINTED);
    let printed = fs::read_to_string(&printed).at(&printed)?;
    let name = format!(": {} ", ptx.file_name().unwrap_or_default().display());
    let line = printed.lines().rev().find_map(|line| line.split_once(&name));
    let words = line.unwrap_or_default().1.split_whitespace();
    let flags: Vec<_> = words.filter(|word| !word.starts_with("-arch=")).map(Into::into).collect();
    if flags.iter().any(|flag: &String| is_options_file(flag)) {
        let cause = "the options for its PTX were in a file; build it for this GPU";
        return Err(Error::BadImage(cause.into()));
    }
    Ok(flags)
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
    fn a_member_is_chosen_as_the_program_prefers() {
        let names = ["a.sm_75.ptx", "a.sm_80.ptx", "a.sm_80.cubin", "a.sm_86.cubin"];
        let member = |name: &str| (Target::of_file(name.as_ref()).unwrap(), name.into());
        let members = Members::from(names.map(member));
        for (arch, preference, chosen) in [
            (89, Preference::MachineCode, "a.sm_86.cubin"),
            (90, Preference::MachineCode, "a.sm_80.ptx"),
            (89, Preference::Ptx, "a.sm_80.ptx"),
            (86, Preference::Ptx, "a.sm_86.cubin"),
            (86, Preference::OnlyPtx, "a.sm_80.ptx"),
        ] {
            assert_eq!(choose(&members, arch, preference).unwrap().1, Path::new(chosen));
        }
    }

    #[test]
    fn a_fatbins_size_includes_its_header() {
        let header = *b"\x50\xed\x55\xba\x01\x00\x10\x00\x60\x16\0\0\0\0\0\0";
        assert_eq!(fatbin_size(&header), Some(0x1670));
        assert_eq!(fatbin_size(&header[..15]), None);
        assert_eq!(fatbin_size(&[0; 16]), None);
    }
}
