//! Virtual memory: addresses that the program reserves, and the memory that it maps to them.
//!
//! A piece of physical memory is a file in this machine's memory, so that it can be mapped twice
//! or passed to another process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;

use sim::Memory;

use crate::error::{Error, Result, Status, require};
use crate::handle::{Handle, Table};
use crate::host::Host;

pub const PAGE: u64 = 2 << 20;

/// It outlasts a reset of the device.
pub struct VirtualMemory {
    host: &'static dyn Host,
    /// Their ends, by their starts.
    reservations: BTreeMap<u64, u64>,
    mappings: BTreeMap<u64, Mapping>,
    physical: Table<Physical>,
}

struct Mapping {
    end: u64,
    physical: Handle,
    /// `CUmemAccess_flags`, which are 0 while kernels may not use it.
    access: u32,
}

struct Physical {
    /// Closed with the last reference, since descriptors are few. Its mappings keep the memory.
    file: Option<File>,
    references: u32,
    bytes: u64,
    properties: Properties,
}

/// `CUmemAllocationProp`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    pub kind: u32,
    pub handle_types: u32,
    pub location: [i32; 2],
    pub hints: [u64; 2],
}

pub fn pages(start: u64, bytes: u64) -> Result<Range<u64>> {
    require(bytes > 0 && (start | bytes).is_multiple_of(PAGE))?;
    Ok(start..start.checked_add(bytes).ok_or(Error::INVALID_VALUE)?)
}

impl VirtualMemory {
    pub(crate) fn new(host: &'static dyn Host) -> VirtualMemory {
        let (reservations, mappings, physical) = Default::default();
        VirtualMemory { host, reservations, mappings, physical }
    }

    pub fn reserve(&mut self, bytes: u64, alignment: u64) -> Result<u64> {
        pages(0, bytes)?;
        let alignment = alignment.max(PAGE);
        require(alignment.is_power_of_two())?;
        let start = self.host.reserve_addresses(bytes, alignment)?;
        self.reservations.insert(start, start + bytes);
        Ok(start)
    }

    pub fn free(&mut self, range: Range<u64>) -> Status {
        require(self.reservation_of(&range)? == range && self.is_vacant(&range))?;
        self.reservations.remove(&range.start);
        self.host.release_addresses(range);
        Ok(())
    }

    pub fn add_physical(&mut self, file: File, properties: Properties) -> Result<Handle> {
        let bytes = file.metadata().map_err(|_| Error::INVALID_VALUE)?.len();
        Ok(self.physical.add(Physical { file: Some(file), references: 1, bytes, properties }))
    }

    pub fn release(&mut self, handle: Handle) -> Status {
        let physical = self.physical.get_mut(handle).map_err(|_| Error::INVALID_VALUE)?;
        physical.references = physical.references.checked_sub(1).ok_or(Error::INVALID_VALUE)?;
        if physical.references == 0 {
            physical.file = None;
            self.forget_unused();
        }
        Ok(())
    }

    /// One more reference to what is mapped at this address.
    pub fn retain(&mut self, address: u64) -> Result<Handle> {
        let physical = self.mapping_at(address)?.physical;
        self.physical.get_mut(physical)?.references += 1;
        Ok(physical)
    }

    pub fn properties(&self, physical: Handle) -> Result<Properties> {
        Ok(self.physical.get(physical)?.properties)
    }

    pub fn file(&self, physical: Handle) -> Result<&File> {
        self.physical.get(physical)?.file.as_ref().ok_or(Error::INVALID_VALUE)
    }

    pub fn map(&mut self, range: Range<u64>, physical: Handle) -> Status {
        let fits = range.end - range.start <= self.physical.get(physical)?.bytes;
        self.reservation_of(&range)?;
        require(fits && self.is_vacant(&range))?;
        self.host.map(range.clone(), Some(self.file(physical)?))?;
        self.mappings.insert(range.start, Mapping { end: range.end, physical, access: 0 });
        Ok(())
    }

    /// No kernel may be running.
    pub(crate) fn unmap(&mut self, range: Range<u64>, memory: &mut Memory) -> Status {
        self.set_access(range.clone(), 0, memory)?;
        self.mappings.retain(|start, _| !range.contains(start));
        self.forget_unused();
        self.host.map(range, None)
    }

    pub fn access(&self, address: u64) -> Result<u32> {
        Ok(self.mapping_at(address)?.access)
    }

    /// Opens or closes the mappings that exactly fill `range`.
    pub(crate) fn set_access(
        &mut self,
        range: Range<u64>,
        access: u32,
        memory: &mut Memory,
    ) -> Status {
        let reservation = self.reservation_of(&range)?;
        let mut within = self.mappings.range(range.clone());
        let filled =
            within.try_fold(range.start, |at, (&start, it)| (at == start).then_some(it.end));
        require(filled == Some(range.end))?;

        for old in self.accessible(reservation.clone()) {
            memory.free(old.start);
        }
        self.mappings.range_mut(range).for_each(|(_, it)| it.access = access);
        for new in self.accessible(reservation) {
            self.host.expose(memory, new);
        }
        Ok(())
    }

    fn mapping_at(&self, address: u64) -> Result<&Mapping> {
        let before = self.mappings.range(..=address).next_back().map(|(_, mapping)| mapping);
        before.filter(|mapping| address < mapping.end).ok_or(Error::INVALID_VALUE)
    }

    fn forget_unused(&mut self) {
        let mapped: BTreeSet<_> = self.mappings.values().map(|mapping| mapping.physical).collect();
        self.physical.0.retain(|handle, it| it.references > 0 || mapped.contains(handle));
    }

    fn reservation_of(&self, range: &Range<u64>) -> Result<Range<u64>> {
        let before = self.reservations.range(..=range.start).next_back();
        let around = before.filter(|&(_, &end)| range.end <= end);
        around.map(|(&start, &end)| start..end).ok_or(Error::INVALID_VALUE)
    }

    fn is_vacant(&self, range: &Range<u64>) -> bool {
        let last = self.mappings.range(..range.end).next_back();
        last.is_none_or(|(_, mapping)| mapping.end <= range.start)
    }

    /// The ranges that kernels may use. Neighbours are joined, since a copy may span them.
    fn accessible(&self, reservation: Range<u64>) -> Vec<Range<u64>> {
        let mut joined = Vec::<Range<u64>>::new();
        for (&start, mapping) in self.mappings.range(reservation) {
            match joined.last_mut() {
                _ if mapping.access == 0 => {}
                Some(last) if last.end == start => last.end = mapping.end,
                _ => joined.push(start..mapping.end),
            }
        }
        joined
    }
}
