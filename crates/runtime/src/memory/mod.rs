//! Memory of every kind. All of it lies in this process, at the address that kernels use.

mod allocate;
mod copy;
mod driver_copy;
mod fill;
mod mapping;
mod pointers;
mod pools;
mod transfer;

use std::collections::BTreeMap;

use device::Device;

pub use copy::{Copy3d, Direction, Extent, from_symbol, to_symbol};
pub use driver_copy::DriverCopy3d;
pub use fill::Fill;
pub use mapping::VirtualMemory;
pub use pools::Pool;
pub use transfer::{Place, Transfer};

use crate::error::{Error, Result, Status, require, require_or};
use crate::properties::memory_bytes;
use crate::state::{Context, Handle};

/// The pitch of rows that the API lays out is a multiple of this.
pub const PITCH_ALIGNMENT: u64 = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Device,
    Pooled(Handle),
    /// Made by a graph's node, which may make it again at the same address.
    Graph,
    Array,
    Managed,
    Pinned {
        flags: u32,
    },
    /// The program's own memory.
    Registered {
        flags: u32,
    },
}

impl Kind {
    fn is_on_host(self) -> bool {
        matches!(self, Kind::Pinned { .. } | Kind::Registered { .. })
    }
}

#[derive(Clone, Copy)]
struct Allocation {
    address: u64,
    bytes: u64,
    kind: Kind,
}

/// What the program has allocated. Modules' variables and the device heap are not among them.
#[derive(Default)]
pub struct Allocations {
    by_address: BTreeMap<u64, Allocation>,
    /// Not counting registered memory.
    used_bytes: u64,
}

impl Allocations {
    fn holding(&self, address: u64) -> Option<Allocation> {
        let (_, &before) = self.by_address.range(..=address).next_back()?;
        (address - before.address < before.bytes).then_some(before)
    }

    pub fn release_all(self, device: &mut Device) {
        for address in self.by_address.into_keys() {
            device.memory.free(address);
        }
    }
}

impl Context {
    /// Nothing at all is at address 0.
    pub fn allocate(&mut self, bytes: u64, kind: Kind) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        require_or(bytes <= self.free_bytes(), Error::OUT_OF_MEMORY)?;
        let address = self.device.memory.allocate(bytes).ok_or(Error::OUT_OF_MEMORY)?;
        self.objects.allocations.used_bytes += bytes;
        self.objects.allocations.by_address.insert(address, Allocation { address, bytes, kind });
        Ok(address)
    }

    /// Frees the allocation that starts at `address`, if it is of a kind that the call takes.
    pub fn free(&mut self, address: u64, takes: fn(Kind) -> bool) -> Status {
        if address == 0 {
            return Ok(());
        }
        let allocations = &mut self.objects.allocations;
        let Allocation { bytes, kind, .. } =
            *allocations.by_address.get(&address).ok_or(Error::INVALID_VALUE)?;
        require(takes(kind))?;
        match kind {
            Kind::Graph => return Ok(()),
            Kind::Registered { .. } => {}
            _ => allocations.used_bytes -= bytes,
        }
        allocations.by_address.remove(&address);
        self.device.memory.free(address);
        if let Kind::Pooled(pool) = kind {
            self.objects.pools.0.entry(pool).and_modify(|pool| pool.give_back(bytes));
        }
        Ok(())
    }

    fn free_bytes(&self) -> u64 {
        memory_bytes().saturating_sub(self.objects.allocations.used_bytes)
    }
}
