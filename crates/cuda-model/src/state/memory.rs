//! Allocating and freeing, and what lies at an address.

use std::sync::Arc;

use device::Variable;
use sim::Buffer;

use super::objects::State;
use crate::command::Bookkeeping;
use crate::error::{Error, Result, Status, require, require_or};
use crate::memory::{Allocation, Fill, MemoryKind, Owner, Region, Transfer, Word};
use crate::work::Work;

impl State {
    /// Nothing at all is at address 0.
    pub(crate) fn allocate_for(
        &mut self,
        owner: Owner,
        bytes: u64,
        kind: MemoryKind,
    ) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        require_or(bytes <= self.free_bytes(), Error::OUT_OF_MEMORY)?;
        let address = self.device.memory.allocate(bytes).ok_or(Error::OUT_OF_MEMORY)?;
        self.allocations.add(Allocation::new(address, bytes, kind, owner));
        Ok(address)
    }

    /// The work of a node that allocates, and the address that it will have at every launch.
    pub fn plan_allocation(&mut self, bytes: u64) -> Result<(Work, u64)> {
        require(bytes > 0)?;
        require_or(bytes <= self.memory_bytes, Error::OUT_OF_MEMORY)?;
        let buffer = self.device.memory.reserve(bytes).ok_or(Error::OUT_OF_MEMORY)?;
        let address = buffer.address();
        Ok((Work::Allocate(Arc::new(buffer)), address))
    }

    /// Counts a graph's buffer as allocated. Kernels can reach it once the result is done.
    pub(crate) fn allocate_in_graph(&mut self, buffer: Arc<Buffer>) -> Result<Bookkeeping> {
        let (address, bytes) = (buffer.address(), buffer.bytes());
        require(self.allocations.starting_at(address).is_none())?;
        require_or(bytes <= self.free_bytes(), Error::OUT_OF_MEMORY)?;
        self.allocations.add(Allocation::new(address, bytes, MemoryKind::Graph, Owner::Nobody));
        Ok(Bookkeeping::Open(buffer))
    }

    /// The allocation that starts at `address`, if it is of a kind that the call takes. Whatever comes
    /// from a pool is freed as device memory is.
    pub(crate) fn freeable(
        &mut self,
        address: u64,
        takes: fn(MemoryKind) -> bool,
    ) -> Result<Allocation> {
        let found = *self.allocations.starting_at(address).ok_or(Error::INVALID_VALUE)?;
        let is_pooled = matches!(found.owner, Owner::Pool(_));
        require(takes(if is_pooled { MemoryKind::Device } else { found.kind })).map(|()| found)
    }

    /// Counts an allocation as freed. Kernels can reach it until the result is done.
    pub(crate) fn release(
        &mut self,
        address: u64,
        takes: fn(MemoryKind) -> bool,
    ) -> Result<Bookkeeping> {
        let allocation @ Allocation { bytes, kind, owner, .. } = self.freeable(address, takes)?;
        self.allocations.remove(allocation);
        if kind == MemoryKind::Managed {
            self.advice.forget(address..address + bytes);
        }
        if let Owner::Pool(pool) = owner {
            self.pools.give_back(pool, bytes);
        }
        Ok(Bookkeeping::Close { address, bytes })
    }

    /// For memory that no queued work uses.
    pub(crate) fn free_now(&mut self, address: u64, takes: fn(MemoryKind) -> bool) -> Status {
        self.release(address, takes).map(|close| self.keep_books(close))
    }

    pub fn free_bytes(&self) -> u64 {
        self.memory_bytes.saturating_sub(self.allocations.used_bytes())
    }

    /// What kernels can reach at this address, or will once a graph has allocated it.
    fn extent_at(&self, address: u64) -> Option<sim::Allocation> {
        self.device.memory.find(address).or_else(|| {
            let buffer = self.graphs.reservations.holding(address)?;
            Some(sim::Allocation { address: buffer.address(), bytes: buffer.bytes() })
        })
    }

    pub fn allocation_at(&self, address: u64) -> Option<Allocation> {
        self.allocations.holding(address).or_else(|| {
            if let Some(Variable { address, size, .. }) = self.managed_variable_at(address) {
                return Some(Allocation::new(address, size, MemoryKind::Managed, Owner::Nobody));
            }
            let found = self.extent_at(address)?;
            Some(Allocation::new(found.address, found.bytes, MemoryKind::Device, Owner::Nobody))
        })
    }

    pub(crate) fn managed_variable_at(&self, address: u64) -> Option<Variable> {
        let mut variables = self.modules.0.values().flat_map(|module| module.code.variables());
        variables.find(|it| it.is_managed && (it.address..it.address + it.size).contains(&address))
    }

    pub(crate) fn check_region(&self, region: Region, extent: [u64; 3]) -> Status {
        region.check(extent, self.extent_at(region.address))
    }

    /// Returns it with each side marked that lies in an allocation, so that a later check notices if
    /// that has been freed.
    pub fn checked_transfer(&self, mut transfer: Transfer) -> Result<Transfer> {
        for region in [&mut transfer.target, &mut transfer.source] {
            let allocation = self.extent_at(region.address);
            region.check(transfer.extent, allocation)?;
            region.on_device |= allocation.is_some();
        }
        Ok(transfer)
    }

    pub fn check_fill(&self, fill: &Fill) -> Status {
        let region = Region { on_device: true, ..fill.region };
        self.check_region(region, fill.extent).map_err(|_| Error::INVALID_VALUE)
    }

    pub(crate) fn check_word(&self, Word { address, bytes }: Word) -> Status {
        require(matches!(bytes, 4 | 8) && address.is_multiple_of(bytes.into()))?;
        self.check_region(Region::row(address, true), [bytes.into(), 1, 1])
    }
}
