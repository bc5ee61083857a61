//! The pools of stream-ordered allocation. One keeps no memory, only the figures that a GPU's would.

use std::collections::BTreeMap;

use super::allocations::MemoryKind;
use super::location::{Access, Location};
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::{Handle, Table};

// `cudaMemAllocationType`
const PINNED: u32 = 1;
const MANAGED: u32 = 2;

const READ_AND_WRITE: u32 = 3;

/// `cudaMemPoolProps`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location: Location,
    security: u64,
    /// 0 for no limit.
    most_bytes: u64,
    hints: [u64; 7],
}

/// A place and a type of allocation. Each has a default pool and a current one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(Location, u32);

#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub bytes: u64,
    pub most: u64,
}

pub struct Pool {
    pub(crate) class: Class,
    most_bytes: u64,
    device_access: u32,
    pub reuse_policies: [i32; 3],
    pub release_threshold: u64,
    pub used: Gauge,
    pub reserved: Gauge,
}

#[derive(Default)]
pub struct Pools {
    all: Table<Pool>,
    defaults: BTreeMap<Class, Handle>,
    chosen: BTreeMap<Class, Handle>,
}

impl PoolProperties {
    pub fn of_the_device() -> PoolProperties {
        PoolProperties { allocation_type: PINNED, location: Location::DEVICE, ..Default::default() }
    }
}

impl Class {
    pub const DEVICE: Class = Class(Location::DEVICE, PINNED);

    /// Managed memory needs no location.
    pub fn of(location: Location, allocation_type: u32) -> Result<Class> {
        match allocation_type {
            MANAGED if location.kind == 0 => Ok(Class(Location::default(), MANAGED)),
            PINNED | MANAGED => Ok(Class(location.checked()?, allocation_type)),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    pub fn kind(self) -> MemoryKind {
        match self {
            Class::DEVICE => MemoryKind::Device,
            Class(_, MANAGED) => MemoryKind::Managed,
            _ => MemoryKind::Pinned { flags: 0 },
        }
    }
}

impl Gauge {
    fn set(&mut self, bytes: u64) {
        *self = Gauge { bytes, most: self.most.max(bytes) };
    }

    pub fn reset_most(&mut self) {
        self.most = self.bytes;
    }
}

impl Pool {
    fn new(class: Class, most_bytes: u64) -> Pool {
        Pool {
            class,
            most_bytes: if most_bytes == 0 { u64::MAX } else { most_bytes },
            device_access: if class.kind().is_on_host() { 0 } else { READ_AND_WRITE },
            reuse_policies: [1; 3],
            release_threshold: 0,
            used: Gauge::default(),
            reserved: Gauge::default(),
        }
    }

    pub fn trim_to(&mut self, bytes: u64) {
        self.reserved.set(self.reserved.bytes.min(bytes).max(self.used.bytes));
    }

    pub(crate) fn has_room_for(&self, bytes: u64) -> bool {
        bytes <= self.most_bytes - self.used.bytes
    }

    pub(crate) fn take(&mut self, bytes: u64) {
        self.used.set(self.used.bytes + bytes);
        self.reserved.set(self.reserved.bytes.max(self.used.bytes));
    }

    pub fn access(&self, location: Location) -> Result<u32> {
        Ok(match location.checked()? {
            Location::DEVICE => self.device_access,
            _ if self.class == Class::DEVICE => 0,
            _ => READ_AND_WRITE,
        })
    }

    /// The device cannot give up its access to its own pools.
    pub fn set_access(&mut self, Access { location, flags }: Access) -> Status {
        if location.checked()? == Location::DEVICE {
            let is_allowed = self.class != Class::DEVICE || flags == READ_AND_WRITE;
            require_or(is_allowed, Error::INVALID_DEVICE)?;
            self.device_access = flags;
        }
        Ok(())
    }
}

impl Pools {
    pub fn create(&mut self, properties: PoolProperties) -> Result<Handle> {
        let PoolProperties { location, allocation_type, most_bytes, .. } = properties;
        let class = Class::of(location, allocation_type).map_err(|_| Error::INVALID_VALUE)?;
        Ok(self.all.add(Pool::new(class, most_bytes)))
    }

    pub fn destroy(&mut self, pool: Handle) -> Status {
        require(self.defaults.values().all(|&default| default != pool))?;
        self.chosen.retain(|_, chosen| *chosen != pool);
        require(self.all.remove(pool).is_ok())
    }

    pub fn get(&mut self, pool: Handle) -> Result<&mut Pool> {
        self.all.get_mut(pool).map_err(|_| Error::INVALID_VALUE)
    }

    pub fn default_of(&mut self, class: Class) -> Handle {
        *self.defaults.entry(class).or_insert_with(|| self.all.add(Pool::new(class, 0)))
    }

    pub fn current(&mut self, class: Class) -> Handle {
        self.chosen.get(&class).copied().unwrap_or_else(|| self.default_of(class))
    }

    pub fn choose(&mut self, class: Class, pool: Handle) -> Status {
        require(self.get(pool)?.class == class)?;
        self.chosen.insert(class, pool);
        Ok(())
    }

    /// The pool may have been destroyed meanwhile.
    pub(crate) fn give_back(&mut self, pool: Handle, bytes: u64) {
        if let Ok(pool) = self.get(pool) {
            pool.used.bytes -= bytes;
        }
    }

    /// As a GPU's pools do whenever the program waits for it.
    pub(crate) fn release_spare_memory(&mut self) {
        self.all.0.values_mut().for_each(|pool| pool.trim_to(pool.release_threshold));
    }
}
