//! The listing of one kernel, with the functions that it can call.

use std::collections::BTreeMap;
use std::fs;

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::tool::stdout_of;
use crate::{Error, IoContext, Result, Tool, Toolchain};

/// nvdisasm takes as long to start as to print about this much code. A smaller cubin is
/// disassembled in one call, which all its kernels share.
const SMALL_CUBIN_CODE_BYTES: u64 = 256 << 10;

/// Set in the `st_other` of a kernel's symbol.
const KERNEL_FLAG: u8 = 0x10;
const CODE_PREFIX: &str = ".text.";
const SECTION_RULE: &str = "\n//--------------------- ";
const LISTING: &str = "listing.sass";

type Cubin<'a> = ElfFile64<'a, LittleEndian>;

impl Toolchain {
    /// What `nvdisasm -c -gi -hex` prints for the kernel with this mangled name, and for every device
    /// function with a section of its own: any of those may be called through a pointer.
    pub fn disassemble(&self, cubin: &[u8], kernel: &str) -> Result<String> {
        let elf = Cubin::parse(cubin).map_err(|error| Error::BadImage(error.to_string()))?;
        let functions = sections_for(&elf, kernel)?;
        // Only the encoding tells which NaN an immediate is.
        let mut arguments = ["-c", "-gi", "-hex"].map(String::from).to_vec();
        let code_bytes: u64 = elf
            .sections()
            .filter(is_code)
            .map(|section| section.size())
            .fold(0, u64::saturating_add);
        if code_bytes > SMALL_CUBIN_CODE_BYTES {
            let symbols: Vec<_> = functions.values().map(usize::to_string).collect();
            arguments.extend(["-fun".to_owned(), symbols.join(",")]);
        }
        let key = self.key_of(Tool::Nvdisasm)?.with(arguments.join(" ")).with(cubin);
        let entry = self.cache.entry("listings", &key, |folder| {
            let input = folder.join("input.cubin");
            fs::write(&input, cubin).at(&input)?;
            let mut nvdisasm = self.command(Tool::Nvdisasm);
            let listing =
                stdout_of(nvdisasm.current_dir(folder).args(&arguments).arg("input.cubin"))?;
            fs::write(folder.join(LISTING), listing).at(folder)?;
            fs::remove_file(&input).at(&input)
        })?;
        let listing = fs::read_to_string(entry.join(LISTING)).at(&entry)?;
        Ok(keep_sections(&listing, |name| functions.contains_key(name)))
    }
}

fn is_code(section: &ElfSection64<LittleEndian>) -> bool {
    section.name().is_ok_and(|name| name.starts_with(CODE_PREFIX))
}

/// The code sections that a kernel needs, by name, each with the index of a symbol in it.
fn sections_for<'a>(elf: &Cubin<'a>, kernel: &str) -> Result<BTreeMap<&'a str, usize>> {
    let functions = || elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let is_wanted = |symbol: &ElfSymbol64<LittleEndian>| symbol.name() == Ok(kernel);
    if !functions().any(|symbol| is_wanted(&symbol)) {
        return Err(Error::BadImage(format!("the cubin has no kernel {kernel}")));
    }
    let is_kernel =
        |symbol: &ElfSymbol64<LittleEndian>| symbol.elf_symbol().st_other & KERNEL_FLAG != 0;
    let own_section = |symbol: ElfSymbol64<'a, '_, LittleEndian>| {
        let section = elf.section_by_index(symbol.section_index()?).ok()?.name().ok()?;
        (section.strip_prefix(CODE_PREFIX) == symbol.name().ok())
            .then_some((section, symbol.index().0))
    };
    Ok(functions()
        .filter(|symbol| is_wanted(symbol) || !is_kernel(symbol))
        .filter_map(own_section)
        .collect())
}

/// Leaves out the code sections that are not `wanted`.
fn keep_sections(listing: &str, wanted: impl Fn(&str) -> bool) -> String {
    let kept = listing.split(SECTION_RULE).filter(|part| {
        let name = part.split_whitespace().next().unwrap_or_default();
        !name.starts_with(CODE_PREFIX) || wanted(name)
    });
    kept.collect::<Vec<_>>().join(SECTION_RULE)
}
