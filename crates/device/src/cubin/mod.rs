//! What a cubin holds besides its code, which only nvdisasm reads.

mod info;
#[cfg(test)]
mod tests;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};
use sass::Arch;

pub use info::{Parameter, Resources, reserved_shared_bytes};

type Header = FileHeader64<LE>;

const EM_CUDA: u16 = 190;
/// Flags in a symbol's `st_other`.
const STO_CUDA_MANAGED: u8 = 0x04;
const STO_CUDA_ENTRY: u8 = 0x10;
/// The relocations that store a whole address: of data, of generic data, and of functions.
const ADDRESS_RELOCATIONS: [u32; 4] = [2, 4, 35, 102];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not a cubin: {0}")]
    Foreign(&'static str),
    #[error("the cubin is truncated or damaged: {0}")]
    Damaged(String),
    #[error("the cubin has a relocation of type {0} in {1}, which lanescope does not support")]
    Relocation(u32, String),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        Error::Damaged(error.to_string())
    }
}

#[derive(Debug)]
pub struct Cubin {
    pub arch: Arch,
    /// The architecture of the PTX that it was compiled from.
    pub virtual_arch: Arch,
    /// False for the output of `-rdc` that has yet to go through nvlink.
    pub is_linked: bool,
    pub kernels: Vec<Entry>,
    /// The names of the functions that have code here, and of those that the driver supplies.
    pub functions: Vec<String>,
    pub segments: Vec<Segment>,
    pub variables: Vec<Variable>,
}

#[derive(Debug)]
pub struct Entry {
    /// Mangled.
    pub name: String,
    pub resources: Resources,
}

/// A section of global or constant data.
#[derive(Debug)]
pub struct Segment {
    pub space: Space,
    pub size: u64,
    /// Empty if the segment starts as zeros.
    pub contents: Vec<u8>,
    pub relocations: Vec<Relocation>,
    section: SectionIndex,
}

#[derive(Debug, PartialEq)]
pub enum Space {
    Global,
    /// A bank of one kernel, or else of them all.
    Constant {
        bank: u8,
        kernel: Option<String>,
    },
}

/// The eight bytes at `offset` are to hold the address of `symbol`, plus `addend`.
#[derive(Debug, PartialEq)]
pub struct Relocation {
    pub offset: u64,
    pub symbol: String,
    pub addend: i64,
}

#[derive(Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    /// Its index in [`Cubin::segments`].
    pub segment: usize,
    pub offset: u64,
    pub size: u64,
    pub is_managed: bool,
}

impl Cubin {
    pub fn parse(bytes: &[u8]) -> Result<Cubin, Error> {
        if !bytes.starts_with(&elf::ELFMAG) {
            return Err(Error::Foreign("it is no ELF file"));
        }
        let header = Header::parse(bytes)?;
        if header.e_machine(LE) != EM_CUDA {
            return Err(Error::Foreign("it is an ELF file for another processor"));
        }
        let sections = header.sections(LE, bytes)?;
        let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let names = symbols.iter().map(|symbol| symbols.symbol_name(LE, symbol));
        let names = names.map(|name| Ok(String::from_utf8_lossy(name?).into_owned()));
        let names = toolchain::listed_symbols(names.collect::<Result<Vec<_>, Error>>()?);
        let file = File { bytes, sections, symbols, names };

        let flags = header.e_flags(LE).to_le_bytes().map(|byte| Arch(byte.into()));
        let (arch, virtual_arch) = match header.e_ident.abi_version {
            ..8 => (flags[0], flags[2]),
            8.. => (flags[1], file.noted_virtual_arch().unwrap_or(flags[1])),
        };
        let mut cubin = Cubin {
            arch,
            virtual_arch,
            is_linked: header.e_type(LE) != elf::ET_REL,
            kernels: Vec::new(),
            functions: Vec::new(),
            segments: file.segments()?,
            variables: Vec::new(),
        };
        if cubin.is_linked {
            cubin.read_relocations(&file)?;
        }
        cubin.read_symbols(&file)?;
        Ok(cubin)
    }

    fn segment_of(&self, section: SectionIndex) -> Option<usize> {
        self.segments.binary_search_by_key(&section.0, |segment| segment.section.0).ok()
    }

    fn read_symbols(&mut self, file: &File) -> Result<(), Error> {
        let info = info::ModuleInfo::read(file)?;
        for (index, symbol) in file.symbols.enumerate() {
            let name = file.symbol_name(index)?;
            if symbol.st_type() == elf::STT_FUNC {
                if symbol.st_other() & STO_CUDA_ENTRY != 0 && !symbol.is_undefined(LE) {
                    let resources = info.resources(&name, index, self.arch)?;
                    self.kernels.push(Entry { name: name.clone(), resources });
                }
                // Subroutines inside a kernel's section are reached by relative calls only.
                if symbol.st_value(LE) == 0 {
                    self.functions.push(name);
                }
            } else if let Some(segment) = self.segment_of(SectionIndex(symbol.st_shndx(LE).into()))
            {
                let (offset, size) = (symbol.st_value(LE), symbol.st_size(LE));
                if offset.saturating_add(size) > self.segments[segment].size {
                    return Err(Error::Damaged(format!("{name} lies outside its section")));
                }
                let is_managed = symbol.st_other() & STO_CUDA_MANAGED != 0;
                self.variables.push(Variable { name, segment, offset, size, is_managed });
            }
        }
        Ok(())
    }

    fn read_relocations(&mut self, file: &File) -> Result<(), Error> {
        for section in file.sections.iter() {
            let Some(target) = self.segment_of(section.info_link(LE)) else { continue };
            let segment = &mut self.segments[target];
            let with_addend = section.rela(LE, file.bytes)?.map_or(&[][..], |(entries, _)| entries);
            let in_place = section.rel(LE, file.bytes)?.map_or(&[][..], |(entries, _)| entries);
            let entries = (with_addend.iter().map(|entry| (*entry, false)))
                .chain(in_place.iter().map(|entry| (elf::Rela64::from(*entry), true)));
            for (entry, addend_in_place) in entries {
                let kind = entry.r_type(LE, false);
                if !ADDRESS_RELOCATIONS.contains(&kind) {
                    return Err(Error::Relocation(kind, file.section_name(section)?));
                }
                let offset = entry.r_offset.get(LE);
                let place = segment.contents.get(offset as usize..).and_then(<[u8]>::first_chunk);
                let Some(&place) = place else {
                    return Err(Error::Damaged("a relocation lies outside its section".into()));
                };
                let addend = if addend_in_place {
                    i64::from_le_bytes(place)
                } else {
                    entry.r_addend.get(LE)
                };
                let symbol = file.symbol_name(SymbolIndex(entry.r_sym(LE, false) as usize))?;
                segment.relocations.push(Relocation { offset, symbol, addend });
            }
        }
        Ok(())
    }
}

struct File<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
    /// Of the symbols, as listings have them.
    names: Vec<String>,
}

impl File<'_> {
    fn section_name(&self, section: &elf::SectionHeader64<LE>) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(self.sections.section_name(LE, section)?).into_owned())
    }

    fn symbol_name(&self, index: SymbolIndex) -> Result<String, Error> {
        let absent = || Error::Damaged(format!("there is no symbol {}", index.0));
        self.names.get(index.0).cloned().ok_or_else(absent)
    }

    fn noted_virtual_arch(&self) -> Option<Arch> {
        let (_, section) = self.sections.section_by_name(LE, b".note.nv.cuinfo")?;
        let note = section.notes(LE, self.bytes).ok()??.next().ok()??;
        let &[_, _, low, high] = note.desc().first_chunk()?;
        Some(Arch(u16::from_le_bytes([low, high]).into()))
    }

    fn segments(&self) -> Result<Vec<Segment>, Error> {
        let mut segments = Vec::new();
        for (index, section) in self.sections.enumerate() {
            let name = self.section_name(section)?;
            let Some(space) = Space::of_section(&name) else { continue };
            // Unlinked cubins give this section a type of NVIDIA's own in place of `SHT_NOBITS`.
            let contents = if name == ".nv.global" {
                Vec::new()
            } else {
                section.data(LE, self.bytes)?.into()
            };
            let size = section.sh_size(LE);
            segments.push(Segment { space, size, contents, relocations: vec![], section: index });
        }
        Ok(segments)
    }
}

impl Space {
    fn of_section(name: &str) -> Option<Space> {
        if name == ".nv.global" || name == ".nv.global.init" {
            return Some(Space::Global);
        }
        let rest = name.strip_prefix(".nv.constant")?;
        let (bank, kernel) = match rest.split_once('.') {
            Some((bank, kernel)) => (bank, Some(kernel.to_owned())),
            None => (rest, None),
        };
        // Bank 0 is made anew for each launch.
        Some(Space::Constant { bank: bank.parse().ok().filter(|&bank| bank != 0)?, kernel })
    }
}
