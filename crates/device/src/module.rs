//! Device code that has been loaded: its data is in memory, and its symbols have addresses.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::SystemTime;

use sass::{Arch, Listing};
use sim::{Bank, Memory};
use toolchain::{Disassembly, SourceStamps};

use crate::code::Code;
use crate::cubin::{Cubin, Space};
use crate::{Error, Kernel, Result};

/// Code is not in memory. It gets addresses above all that a process can map, this far apart.
const CODE_START: u64 = 1 << 48;
const CODE_SPACING: u64 = 1 << 28;

/// The bank that holds `__constant__` variables.
const USER_BANK: u8 = 3;

pub struct Module {
    kernels: Vec<Arc<Kernel>>,
    variables: HashMap<String, Variable>,
    allocations: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub address: u64,
    pub size: u64,
    pub is_managed: bool,
}

/// What the kernels of a module share.
pub(crate) struct Shared {
    pub arch: Arch,
    pub virtual_arch: Arch,
    pub code: Code,
    pub stamps: SourceStamps,
    pub functions: Vec<String>,
    pub addresses: HashMap<String, u64>,
    pub constant_bytes: u32,
    /// By their addresses, for kernels that launch them.
    pub kernels: OnceLock<HashMap<u64, Weak<Kernel>>>,
}

impl Module {
    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }

    pub fn variable(&self, symbol: &str) -> Option<Variable> {
        self.variables.get(symbol).copied()
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.variables.values().copied()
    }

    /// A listing says nothing of data or of what its kernels need.
    pub fn from_listing(listing: Listing, written: Option<SystemTime>) -> Module {
        let kernels = listing.sections.iter().filter(|section| section.is_kernel);
        let symbols: Vec<_> = kernels.map(|section| section.name.clone()).collect();
        let shared = Arc::new(Shared {
            arch: listing.arch,
            virtual_arch: listing.arch,
            code: Code::Listing(listing.sections),
            stamps: SourceStamps::at(written),
            functions: crate::services::SUPPLIED.map(String::from).into(),
            addresses: HashMap::new(),
            constant_bytes: 0,
            kernels: OnceLock::new(),
        });
        let kernel =
            |symbol| Arc::new(Kernel::new(symbol, Default::default(), Vec::new(), shared.clone()));
        let kernels = symbols.into_iter().map(kernel).collect();
        Module { kernels, variables: HashMap::new(), allocations: Vec::new() }
    }

    pub(crate) fn load(
        cubin: Cubin,
        bytes: Vec<u8>,
        stamps: SourceStamps,
        first: Option<&Module>,
        memory: &mut Memory,
    ) -> Result<Module> {
        let mut module = Module { kernels: vec![], variables: HashMap::new(), allocations: vec![] };
        match module.place(cubin, bytes, stamps, first, memory) {
            Ok(()) => Ok(module),
            Err(error) => {
                module.unload(memory);
                Err(error)
            }
        }
    }

    pub(crate) fn unload(self, memory: &mut Memory) {
        for address in self.allocations {
            memory.free(address);
        }
    }

    fn place(
        &mut self,
        cubin: Cubin,
        bytes: Vec<u8>,
        stamps: SourceStamps,
        first: Option<&Module>,
        memory: &mut Memory,
    ) -> Result<()> {
        let mut banks = Vec::new();
        for segment in &cubin.segments {
            let address = memory.allocate(segment.size).ok_or(Error::OutOfMemory(segment.size))?;
            self.allocations.push(address);
            if let Space::Constant { bank, kernel } = &segment.space {
                banks.push((
                    kernel.as_ref(),
                    Bank { number: *bank, address, bytes: segment.size as u32 },
                ));
            }
        }
        for variable in &cubin.variables {
            let address = self.allocations[variable.segment] + variable.offset;
            let placed = Variable { address, size: variable.size, is_managed: variable.is_managed };
            let shared =
                first.filter(|_| variable.is_managed).and_then(|it| it.variable(&variable.name));
            self.variables.insert(variable.name.clone(), shared.unwrap_or(placed));
        }
        let code = cubin.functions.iter().zip((CODE_START..).step_by(CODE_SPACING as usize));
        let data = self.variables.iter().map(|(name, variable)| (name, variable.address));
        let addresses: HashMap<_, _> =
            code.chain(data).map(|(name, at)| (name.clone(), at)).collect();

        for (segment, &address) in cubin.segments.iter().zip(&self.allocations) {
            let mut contents = segment.contents.clone();
            for relocation in &segment.relocations {
                let symbol = addresses.get(&relocation.symbol);
                let symbol = symbol.ok_or_else(|| Error::Undefined(relocation.symbol.clone()))?;
                let value = symbol.wrapping_add_signed(relocation.addend).to_le_bytes();
                contents[relocation.offset as usize..][..value.len()].copy_from_slice(&value);
            }
            assert!(memory.write(address, &contents), "a segment's contents are within its size");
        }

        let user_bank = banks.iter().find(|(_, bank)| bank.number == USER_BANK);
        let shared = Arc::new(Shared {
            arch: cubin.arch,
            virtual_arch: cubin.virtual_arch,
            code: Code::Cubin { disassembly: Disassembly::new(bytes)?, functions: OnceLock::new() },
            stamps,
            functions: cubin.functions,
            addresses,
            constant_bytes: user_bank.map_or(0, |(_, bank)| bank.bytes),
            kernels: OnceLock::new(),
        });
        for entry in cubin.kernels {
            let visible =
                banks.iter().filter(|(kernel, _)| kernel.is_none_or(|it| *it == entry.name));
            let visible = visible.map(|&(_, bank)| bank).collect();
            self.kernels.push(Arc::new(Kernel::new(
                entry.name,
                entry.resources,
                visible,
                shared.clone(),
            )));
        }
        let placed = self.kernels.iter().filter_map(|kernel| {
            Some((*shared.addresses.get(kernel.symbol())?, Arc::downgrade(kernel)))
        });
        shared.kernels.get_or_init(|| placed.collect());
        Ok(())
    }
}
