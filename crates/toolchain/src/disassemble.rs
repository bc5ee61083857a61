//! The listings of a cubin's kernels and functions, made as they are needed.
//!
//! nvdisasm is slow to start, and nobody knows how many kernels a program will launch. This is the
//! ski-rental problem: kernels are disassembled singly until those starts have cost as much as the
//! whole cubin would, and then the whole cubin is. That takes at most about twice the best time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::symbol_names::{listed_sections, listed_symbols};
use crate::tool::output_of;
use crate::{Error, IoContext, Key, Result, Tool, Toolchain};

/// nvdisasm takes as long to start as to print about this much code.
const START_COST_IN_BYTES: u64 = 256 << 10;

/// Only the encoding, from `-hex`, tells which NaN an immediate is.
const FLAGS: [&str; 3] = ["-c", "-gi", "-hex"];

const SHELF: &str = "listings";
/// Set in the `st_other` of a kernel's symbol.
const KERNEL_FLAG: u8 = 0x10;
const CODE_PREFIX: &str = ".text.";
const SECTION_RULE: &str = "//--------------------- ";

pub struct Disassembly {
    cubin: Vec<u8>,
    hash: String,
    code_bytes: u64,
    /// For each kernel and function with a section of its own, the index of its symbol.
    symbols: HashMap<String, usize>,
    /// The name of the function in each section that a listing titles otherwise, by that title.
    retitled: BTreeMap<String, String>,
    /// Those that are not kernels.
    functions: BTreeSet<usize>,
    /// An entry of the cache for each call so far, with a file for each symbol.
    entries: Mutex<Vec<PathBuf>>,
}

impl Disassembly {
    pub fn new(cubin: Vec<u8>) -> Result<Disassembly> {
        let elf = ElfFile64::<LittleEndian>::parse(&cubin);
        let elf = elf.map_err(|error| Error::BadImage(error.to_string()))?;
        let (mut symbols, mut functions, mut code_bytes) = (HashMap::new(), BTreeSet::new(), 0_u64);
        let names =
            listed_symbols(elf.symbols().map(|it| it.name().unwrap_or_default().to_owned()));
        let titles = listed_sections(elf.sections().map(|it| it.name().unwrap_or_default()));
        let titles: HashMap<_, _> = elf.sections().map(|it| it.index()).zip(titles).collect();
        let mut retitled = BTreeMap::new();
        for (symbol, listed) in elf.symbols().zip(names) {
            if symbol.kind() == SymbolKind::Text
                && let Some(Ok(section)) = symbol.section_index().map(|at| elf.section_by_index(at))
                && let (Ok(name), Ok(section_name)) = (symbol.name(), section.name())
                && section_name.strip_prefix(CODE_PREFIX) == Some(name)
            {
                code_bytes = code_bytes.saturating_add(section.size());
                let title = &titles[&section.index()][CODE_PREFIX.len()..];
                retitled.extend((title != listed).then(|| (title.to_owned(), listed.clone())));
                symbols.insert(listed, symbol.index().0);
                if symbol.elf_symbol().st_other & KERNEL_FLAG == 0 {
                    functions.insert(symbol.index().0);
                }
            }
        }
        let hash = Key::default().with(&cubin).to_string();
        Ok(Disassembly {
            cubin,
            hash,
            code_bytes,
            symbols,
            retitled,
            functions,
            entries: Mutex::default(),
        })
    }

    /// What `nvdisasm -c -gi -hex` prints for each of the kernels with these mangled names.
    pub fn kernels(&self, toolchain: &Toolchain, names: &[&str]) -> Result<Vec<String>> {
        let symbol = |name: &&str| {
            let absent = || Error::BadImage(format!("the cubin has no kernel {name}"));
            self.symbols.get(*name).copied().ok_or_else(absent)
        };
        self.listings(toolchain, &names.iter().map(symbol).collect::<Result<Vec<_>>>()?)
    }

    /// The same for every device function with a section of its own. Ask for a kernel first, and
    /// these come with it.
    pub fn functions(&self, toolchain: &Toolchain) -> Result<Vec<String>> {
        self.listings(toolchain, &Vec::from_iter(self.functions.iter().copied()))
    }

    fn listings(&self, toolchain: &Toolchain, wanted: &[usize]) -> Result<Vec<String>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let read = |entries: &[PathBuf]| {
            let find =
                |&symbol| entries.iter().rev().find_map(|it| fs::read(file(it, symbol)).ok());
            let listings = wanted.iter().map(find);
            listings.map(|bytes| Some(String::from_utf8_lossy(&bytes?).into_owned())).collect()
        };
        if let Some(listings) = read(&entries) {
            return Ok(listings);
        }
        let key = toolchain.key_of(Tool::Nvdisasm)?.with(FLAGS.join(" ")).with(&self.hash);
        let key = self.retitled.values().fold(key, Key::with);
        let spent = (entries.len() as u64 + 1) * START_COST_IN_BYTES;
        let mut only = BTreeSet::new();
        if spent < self.code_bytes && !toolchain.cache.path(SHELF, &key).exists() {
            only.extend(wanted.iter().chain(self.functions.iter().filter(|_| entries.is_empty())));
        }
        entries.push(self.call_nvdisasm(toolchain, key, &only)?);
        read(&entries).ok_or_else(|| Error::BadImage("nvdisasm left out a function".into()))
    }

    /// For all symbols if `only` is empty.
    fn call_nvdisasm(
        &self,
        toolchain: &Toolchain,
        key: Key,
        only: &BTreeSet<usize>,
    ) -> Result<PathBuf> {
        let only: Vec<_> = only.iter().map(usize::to_string).collect();
        toolchain.cache.checked_entry(SHELF, &only.iter().fold(key, Key::with), |folder| {
            let (input, listing) = (folder.join("input.cubin"), folder.join("listing"));
            fs::write(&input, &self.cubin).at(&input)?;
            let mut nvdisasm = toolchain.command(Tool::Nvdisasm);
            nvdisasm.current_dir(folder).args(FLAGS).stdout(File::create(&listing).at(&listing)?);
            if !only.is_empty() {
                nvdisasm.arg("-fun").arg(only.join(","));
            }
            output_of(nvdisasm.arg("input.cubin"))?;
            self.split(&listing, folder).at(folder)?;
            [input, listing].iter().try_for_each(fs::remove_file).at(folder)
        })
    }

    /// Gives each code section a file, which starts with the listing's heading. A listing is forty
    /// times the size of its code, so it is never held whole.
    fn split(&self, listing: &Path, folder: &Path) -> io::Result<()> {
        let mut listing = BufReader::new(File::open(listing)?);
        let (mut line, mut heading, mut is_heading) = (Vec::new(), Vec::new(), true);
        let mut section: Option<BufWriter<File>> = None;
        // The name by which code calls the function, if its section has another.
        let mut function = None;
        while listing.read_until(b'\n', &mut line)? > 0 {
            if let Some(title) = line.strip_prefix(SECTION_RULE.as_bytes()) {
                is_heading = false;
                section.take().map_or(Ok(()), |mut finished| finished.flush())?;
                let title = String::from_utf8_lossy(title);
                let name =
                    title.split_whitespace().next().and_then(|it| it.strip_prefix(CODE_PREFIX));
                function = name.and_then(|title| self.retitled.get(title));
                let name = function.map(String::as_str).or(name);
                if let Some(&symbol) = name.and_then(|name| self.symbols.get(name)) {
                    let created = BufWriter::new(File::create(file(folder, symbol))?);
                    section.insert(created).write_all(&heading)?;
                }
            }
            if let Some(name) = function.take_if(|_| line.trim_ascii().starts_with(b".section")) {
                line = format!("\t.section\t{CODE_PREFIX}{name},\"ax\",@progbits\n").into_bytes();
            }
            match &mut section {
                Some(section) => section.write_all(&line)?,
                None if is_heading => heading.extend(&line),
                None => {}
            }
            line.clear();
        }
        section.map_or(Ok(()), |mut last| last.flush())
    }
}

fn file(entry: &Path, symbol: usize) -> PathBuf {
    entry.join(format!("{symbol}.sass"))
}
