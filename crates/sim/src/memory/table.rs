//! Device memory: a table of allocations that live in this process.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What `cudaMalloc` aligns to. As much again is left unused after each allocation, so that a
/// small overrun lands in no other.
const ALIGNMENT: u64 = 512;

/// How far outside an allocation an access still counts as an overrun of it: a GPU's page.
const NEARBY: u64 = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
}

/// A clone is a cheap snapshot of the table, which shares the bytes and keeps them alive.
#[derive(Clone, Default)]
pub struct Memory {
    entries: Arc<BTreeMap<u64, Entry>>,
    /// Where the next allocation goes, if addresses are made up.
    next_made_up: Option<u64>,
}

#[derive(Clone)]
struct Entry {
    bytes: u64,
    host: *mut u8,
    _owner: Option<Arc<Buffer>>,
}

struct Buffer(*mut u8, Layout);

// SAFETY: device memory is shared between threads by design, and only reached through pointers.
unsafe impl Send for Entry {}
// SAFETY: as above.
unsafe impl Sync for Entry {}
// SAFETY: it only frees the bytes.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `allocate` made it with this layout.
        unsafe { dealloc(self.0, self.1) };
    }
}

impl Memory {
    /// Device addresses are this process's own, so the host may use them too.
    pub fn new() -> Memory {
        Memory::default()
    }

    /// Device addresses are made up, the same in every run, and fit in 32 bits.
    pub fn with_narrow_addresses() -> Memory {
        Memory { next_made_up: Some(4 * NEARBY), ..Memory::default() }
    }

    /// Returns the address of zeroed memory, or `None` if there is not that much.
    pub fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let padded = bytes.checked_next_multiple_of(ALIGNMENT)?.checked_add(2 * ALIGNMENT)?;
        if self.next_made_up.is_some_and(|next| next.saturating_add(padded) > 1 << 32) {
            return None;
        }
        // A larger alignment would make the allocator touch every page to zero it.
        let layout = Layout::from_size_align(padded.try_into().ok()?, 1).ok()?;
        // SAFETY: the size is not zero.
        let start = Some(unsafe { alloc_zeroed(layout) }).filter(|start| !start.is_null())?;
        let host = start.map_addr(|address| address.next_multiple_of(ALIGNMENT as usize));
        let address = self.next_made_up.unwrap_or(host as u64);
        self.next_made_up = self.next_made_up.map(|next| next + padded);
        let entry = Entry { bytes, host, _owner: Some(Arc::new(Buffer(start, layout))) };
        Arc::make_mut(&mut self.entries).insert(address, entry);
        Some(address)
    }

    /// Lets kernels use the host's own memory, at its own address. False if it overlaps another.
    ///
    /// # Safety
    /// The bytes stay valid until they are freed here and no launch uses a snapshot with them.
    pub unsafe fn register(&mut self, host: *mut u8, bytes: u64) -> bool {
        let address = host as u64;
        let last_before_end =
            self.entries.range(..address.saturating_add(bytes.max(1))).next_back();
        let vacant =
            last_before_end.is_none_or(|(start, entry)| start + entry.bytes.max(1) <= address);
        if vacant {
            Arc::make_mut(&mut self.entries).insert(address, Entry { bytes, host, _owner: None });
        }
        vacant
    }

    /// False unless an allocation starts there.
    pub fn free(&mut self, address: u64) -> bool {
        Arc::make_mut(&mut self.entries).remove(&address).is_some()
    }

    /// The allocation that holds this byte.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.locate(address, 1).map(|(allocation, _)| allocation)
    }

    /// Where the bytes are in this process, if they all lie in one allocation.
    pub fn host_pointer(&self, address: u64, bytes: u64) -> Option<*mut u8> {
        let (allocation, host) = self.locate(address, bytes)?;
        Some(host.wrapping_add((address - allocation.address) as usize))
    }

    /// False, with nothing read, unless the bytes all lie in one allocation.
    #[must_use]
    pub fn read(&self, address: u64, into: &mut [u8]) -> bool {
        let Some(host) = self.host_pointer(address, into.len() as u64) else { return false };
        // SAFETY: the range was just checked.
        unsafe { host.copy_to(into.as_mut_ptr(), into.len()) };
        true
    }

    #[must_use]
    pub fn write(&self, address: u64, from: &[u8]) -> bool {
        let Some(host) = self.host_pointer(address, from.len() as u64) else { return false };
        // SAFETY: the range was just checked.
        unsafe { host.copy_from(from.as_ptr(), from.len()) };
        true
    }

    /// The allocation that holds all the bytes, and where it starts in this process.
    pub(crate) fn locate(&self, address: u64, bytes: u64) -> Option<(Allocation, *mut u8)> {
        let (&start, entry) = self.entries.range(..=address).next_back()?;
        let fits = (address - start).checked_add(bytes)? <= entry.bytes;
        fits.then_some((Allocation { address: start, bytes: entry.bytes }, entry.host))
    }

    /// The allocation that an access at `address` most likely meant.
    pub(crate) fn nearest(&self, address: u64) -> Option<Allocation> {
        let neighbours =
            [self.entries.range(..=address).next_back(), self.entries.range(address..).next()];
        let allocations = neighbours
            .into_iter()
            .flatten()
            .map(|(&address, entry)| Allocation { address, bytes: entry.bytes });
        let distance = |allocation: &Allocation| {
            address.saturating_sub(allocation.address + allocation.bytes)
                + allocation.address.saturating_sub(address)
        };
        allocations.min_by_key(distance).filter(|allocation| distance(allocation) < NEARBY)
    }
}
