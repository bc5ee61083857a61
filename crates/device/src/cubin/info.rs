//! The `.nv.info` sections: what each kernel takes and needs. `cuobjdump -elf` names the attributes.

use std::collections::HashMap;

use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, SymbolIndex};
use sass::Arch;

use super::{Error, File};

const MAX_THREADS: u8 = 0x05;
const PARAM_CBANK: u8 = 0x0a;
const REQNTID: u8 = 0x10;
const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const KPARAM_INFO: u8 = 0x17;
const REGCOUNT: u8 = 0x2f;
const CTA_PER_CLUSTER: u8 = 0x3d;
const EXPLICIT_CLUSTER: u8 = 0x3e;
const MAX_CLUSTER_RANK: u8 = 0x3f;
const KPARAM_INFO_V2: u8 = 0x45;
const NUM_BARRIERS: u8 = 0x4c;
const BLOCKS_ARE_CLUSTERS: u8 = 0x5b;

/// The format of an attribute whose two bytes give the length of a value that follows.
const SIZED: u8 = 4;

/// A kernel's shared section starts with this much that belongs to the system.
pub fn reserved_shared_bytes(arch: Arch) -> u32 {
    if arch >= Arch::HOPPER { 1024 } else { 0 }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    pub parameters: Vec<Parameter>,
    /// Where the parameters start in constant bank 0.
    pub parameter_base: u32,
    /// Per thread.
    pub registers: u32,
    /// The kernel's own `__shared__` variables.
    pub shared_bytes: u32,
    /// The kernel's own stack frame, per thread.
    pub frame_bytes: u32,
    /// The stack that it needs with all that it calls. Unknown if there is recursion.
    pub stack_bytes: Option<u32>,
    pub barriers: u32,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// From PTX's `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// From `__cluster_dims__`, which may also leave the size to the launch.
    pub cluster: Option<[u32; 3]>,
    pub needs_cluster: bool,
    /// From `__launch_bounds__`.
    pub max_cluster_blocks: Option<u32>,
    /// From `__block_size__`: a launch gives its grid in clusters.
    pub grid_counts_clusters: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// From the start of the parameters.
    pub offset: u32,
    pub size: u32,
}

impl Resources {
    pub fn parameter_bytes(&self) -> usize {
        let ends = self.parameters.iter().map(|it| it.offset as usize + it.size as usize);
        ends.max().unwrap_or(0)
    }
}

pub(super) struct ModuleInfo<'a> {
    /// By attribute and the function's symbol.
    of_function: HashMap<(u8, usize), u32>,
    /// By the kernel's name.
    of_kernel: HashMap<String, &'a [u8]>,
    shared_bytes: HashMap<String, u64>,
}

impl<'a> ModuleInfo<'a> {
    pub(super) fn read(file: &File<'a>) -> Result<ModuleInfo<'a>, Error> {
        let (mut of_function, mut of_kernel, mut shared_bytes) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        for section in file.sections.iter() {
            let name = file.section_name(section)?;
            if name == ".nv.info" {
                for (attribute, words) in attributes(section.data(LE, file.bytes)?)? {
                    if let [symbol, value] = words[..] {
                        of_function.insert((attribute, symbol as usize), value);
                    }
                }
            } else if let Some(kernel) = name.strip_prefix(".nv.info.") {
                of_kernel.insert(kernel.to_owned(), section.data(LE, file.bytes)?);
            } else if let Some(kernel) = name.strip_prefix(".nv.shared.") {
                shared_bytes.insert(kernel.to_owned(), section.sh_size(LE));
            }
        }
        Ok(ModuleInfo { of_function, of_kernel, shared_bytes })
    }

    pub(super) fn resources(
        &self,
        kernel: &str,
        symbol: SymbolIndex,
        arch: Arch,
    ) -> Result<Resources, Error> {
        let of_function = |attribute| self.of_function.get(&(attribute, symbol.0)).copied();
        let shared = self.shared_bytes.get(kernel).copied().unwrap_or(0);
        let reserved = reserved_shared_bytes(arch);
        let mut resources = Resources {
            registers: of_function(REGCOUNT).unwrap_or(0),
            shared_bytes: u32::try_from(shared).unwrap_or(u32::MAX).saturating_sub(reserved),
            frame_bytes: of_function(FRAME_SIZE).unwrap_or(0),
            stack_bytes: of_function(MIN_STACK_SIZE).filter(|&bytes| bytes != u32::MAX),
            ..Resources::default()
        };
        let Some(section) = self.of_kernel.get(kernel) else {
            return Err(Error::Damaged(format!("nothing describes the kernel {kernel}")));
        };
        let mut parameters = Vec::new();
        for (attribute, words) in attributes(section)? {
            let mut add_parameter = |place: u32, size: u32| {
                parameters.push((place & 0xffff, Parameter { offset: place >> 16, size }));
            };
            let volume = |x: u32, y, z| Some(x.saturating_mul(y).saturating_mul(z));
            match (attribute, &words[..]) {
                (KPARAM_INFO, &[_, place, size]) => add_parameter(place, size >> 18),
                (KPARAM_INFO_V2, &[_, place, size]) => add_parameter(place, size & 0xffff),
                (PARAM_CBANK, &[_, place]) => resources.parameter_base = place & 0xffff,
                (MAX_THREADS, &[x, y, z]) => resources.max_threads = volume(x, y, z),
                (REQNTID, &[x, y, z]) => resources.required_block = Some([x, y, z]),
                (CTA_PER_CLUSTER, &[x, y, z]) => resources.cluster = Some([x, y, z]),
                (EXPLICIT_CLUSTER, _) => resources.needs_cluster = true,
                (MAX_CLUSTER_RANK, &[blocks]) => resources.max_cluster_blocks = Some(blocks),
                (BLOCKS_ARE_CLUSTERS, _) => resources.grid_counts_clusters = true,
                (NUM_BARRIERS, &[count]) => resources.barriers = count,
                _ => {}
            }
        }
        parameters.sort_by_key(|&(ordinal, _)| ordinal);
        resources.parameters = parameters.into_iter().map(|(_, parameter)| parameter).collect();
        Ok(resources)
    }
}

/// Each attribute, with its value as 32-bit words.
fn attributes(mut section: &[u8]) -> Result<Vec<(u8, Vec<u32>)>, Error> {
    let mut found = Vec::new();
    while let Some((&[format, attribute, low, high], rest)) = section.split_first_chunk() {
        let field = u16::from_le_bytes([low, high]);
        section = rest;
        if format != SIZED {
            found.push((attribute, vec![field.into()]));
        } else if let Some(value) = section.split_off(..usize::from(field)) {
            let words = value.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            found.push((attribute, words.collect()));
        } else {
            return Err(Error::Damaged("an attribute runs past the end of its section".into()));
        }
    }
    Ok(found)
}
