//! The allocations that the program has made and not freed.
//!
//! These change when a call is made. Kernels go by the device's own table, which for graphs and
//! stream-ordered frees changes later, in the order of the stream.

use std::collections::BTreeMap;

use crate::handle::Handle;

#[derive(Clone, Copy, PartialEq)]
pub enum MemoryKind {
    Device,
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

impl MemoryKind {
    pub fn is_on_host(self) -> bool {
        matches!(self, MemoryKind::Pinned { .. } | MemoryKind::Registered { .. })
    }
}

/// What an allocation ends with, unless it is freed first.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Context(Handle),
    Pool(Handle),
    Nobody,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    pub kind: MemoryKind,
    pub owner: Owner,
    /// `CU_POINTER_ATTRIBUTE_SYNC_MEMOPS`. Calls that take no stream wait for their copies of it.
    pub syncs_copies: bool,
}

impl Allocation {
    pub fn new(address: u64, bytes: u64, kind: MemoryKind, owner: Owner) -> Allocation {
        Allocation { address, bytes, kind, owner, syncs_copies: false }
    }
}

/// In bytes. A GPU keeps freed memory for the next launch until it is trimmed, and counts that as
/// both used and reserved. Here only the figure is kept.
#[derive(Default)]
pub struct GraphUsage {
    pub live: u64,
    pub kept: u64,
    pub most_used: u64,
    pub most_reserved: u64,
}

/// Modules' variables and the device heap are not among them.
#[derive(Default)]
pub struct Allocations {
    by_address: BTreeMap<u64, Allocation>,
    /// Not counting registered memory.
    used_bytes: u64,
    pub in_graphs: GraphUsage,
}

impl Allocations {
    pub fn holding(&self, address: u64) -> Option<Allocation> {
        let (_, &before) = self.by_address.range(..=address).next_back()?;
        (address - before.address < before.bytes).then_some(before)
    }

    pub fn starting_at(&mut self, address: u64) -> Option<&mut Allocation> {
        self.by_address.get_mut(&address)
    }

    pub(crate) fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    pub(crate) fn owned_by(&self, owner: Owner) -> Vec<u64> {
        self.by_address.values().filter(|it| it.owner == owner).map(|it| it.address).collect()
    }

    pub(crate) fn add(&mut self, allocation: Allocation) {
        if !matches!(allocation.kind, MemoryKind::Registered { .. }) {
            self.used_bytes += allocation.bytes;
        }
        if allocation.kind == MemoryKind::Graph {
            let usage = &mut self.in_graphs;
            usage.live += allocation.bytes;
            usage.kept = usage.kept.max(usage.live);
            usage.most_used = usage.most_used.max(usage.kept);
            usage.most_reserved = usage.most_reserved.max(usage.kept);
        }
        self.by_address.insert(allocation.address, allocation);
    }

    pub(crate) fn remove(&mut self, allocation: Allocation) {
        if !matches!(allocation.kind, MemoryKind::Registered { .. }) {
            self.used_bytes -= allocation.bytes;
        }
        if allocation.kind == MemoryKind::Graph {
            self.in_graphs.live -= allocation.bytes;
        }
        self.by_address.remove(&allocation.address);
    }
}

impl GraphUsage {
    pub fn trim(&mut self) {
        self.kept = self.live;
    }
}
