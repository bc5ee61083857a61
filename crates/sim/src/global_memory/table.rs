//! Device memory: a table of allocations that live in this process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanes::racy;

use super::pages::{Buffer, NEARBY, Pages, padded};

/// A GPU maps registered memory by pages of this size.
const REGISTERED_PAGE: u64 = 4096;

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
    pages: Arc<Mutex<Pages>>,
    /// The original's table as it is now.
    latest: SharedTable,
    /// In a [`Memory::snapshot`], what it has found in `latest` and now keeps alive too.
    adopted: Option<SharedTable>,
}

type SharedTable = Arc<Mutex<BTreeMap<u64, Entry>>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn holding(entries: &BTreeMap<u64, Entry>, address: u64, bytes: u64) -> Option<(u64, &Entry)> {
    let (&start, entry) = entries.range(..=address).next_back()?;
    ((address - start).checked_add(bytes)? <= entry.bytes).then_some((start, entry))
}

#[derive(Clone)]
struct Entry {
    bytes: u64,
    host: *mut u8,
    owner: Option<Arc<Buffer>>,
}

// SAFETY: device memory is shared between threads by design, and only reached by racy accesses.
unsafe impl Send for Entry {}
// SAFETY: as above.
unsafe impl Sync for Entry {}

impl Memory {
    /// Device addresses are this process's own, so the host may use them too.
    pub fn new() -> Memory {
        Memory::default()
    }

    /// Device addresses are made up, the same in every run, and fit in 32 bits.
    pub fn with_narrow_addresses() -> Memory {
        Memory { next_made_up: Some(4 * NEARBY), ..Memory::default() }
    }

    /// A clone that also finds what is allocated later, which the host may pass to a running kernel.
    pub fn snapshot(&self) -> Memory {
        Memory { adopted: Some(SharedTable::default()), ..self.clone() }
    }

    /// Returns the address of zeroed memory, or `None` if there is not that much.
    pub fn allocate(&mut self, bytes: u64) -> Option<u64> {
        let buffer = Arc::new(self.reserve(bytes)?);
        let address = self.next_made_up.unwrap_or(buffer.address());
        if let Some(next) = &mut self.next_made_up {
            *next = next.checked_add(padded(bytes)?).filter(|&next| next <= 1 << 32)?;
        }
        self.insert(address, buffer);
        Some(address)
    }

    /// Sets addresses aside. Kernels can use them only between [`Memory::open`] and a `free`.
    pub fn reserve(&mut self, bytes: u64) -> Option<Buffer> {
        lock(&self.pages).buffer(bytes)
    }

    pub fn open(&mut self, buffer: Arc<Buffer>) {
        self.insert(buffer.address(), buffer);
    }

    fn insert(&mut self, address: u64, buffer: Arc<Buffer>) {
        let (bytes, host) = (buffer.bytes(), buffer.address() as *mut u8);
        self.add_entry(address, Entry { bytes, host, owner: Some(buffer) });
    }

    fn add_entry(&mut self, address: u64, entry: Entry) {
        if self.adopted.is_none() {
            lock(&self.latest).insert(address, entry.clone());
        }
        Arc::make_mut(&mut self.entries).insert(address, entry);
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
            self.add_entry(address, Entry { bytes, host, owner: None });
        }
        vacant
    }

    /// False unless an allocation starts there.
    pub fn free(&mut self, address: u64) -> bool {
        if self.adopted.is_none() {
            lock(&self.latest).remove(&address);
        }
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
        unsafe { racy::load_bytes(host, into) };
        true
    }

    #[must_use]
    pub fn write(&self, address: u64, from: &[u8]) -> bool {
        let Some(host) = self.host_pointer(address, from.len() as u64) else { return false };
        // SAFETY: the range was just checked.
        unsafe { racy::store_bytes(host, from) };
        true
    }

    /// The allocation that holds all the bytes, and where it starts in this process.
    pub(crate) fn locate(&self, address: u64, bytes: u64) -> Option<(Allocation, *mut u8)> {
        match holding(&self.entries, address, bytes) {
            Some((start, entry)) => {
                Some((Allocation { address: start, bytes: entry.bytes }, entry.host))
            }
            None => self.adopt(address, bytes),
        }
    }

    #[cold]
    fn adopt(&self, address: u64, bytes: u64) -> Option<(Allocation, *mut u8)> {
        let (mut adopted, latest) = (lock(self.adopted.as_ref()?), lock(&self.latest));
        let (start, entry) = holding(&latest, address, bytes)?;
        adopted.insert(start, entry.clone());
        Some((Allocation { address: start, bytes: entry.bytes }, entry.host))
    }

    /// The allocation that an access at `address` most likely meant.
    pub(crate) fn nearest(&self, address: u64) -> Option<Allocation> {
        let neighbours =
            [self.entries.range(..=address).next_back(), self.entries.range(address..).next()];
        let allocations = neighbours
            .into_iter()
            .flatten()
            .filter(|&(&start, entry)| {
                // What lies beside registered memory is the host's.
                let pages =
                    start / REGISTERED_PAGE..(start + entry.bytes).div_ceil(REGISTERED_PAGE);
                entry.owner.is_some() || pages.contains(&(address / REGISTERED_PAGE))
            })
            .map(|(&address, entry)| Allocation { address, bytes: entry.bytes });
        let distance = |allocation: &Allocation| {
            address.saturating_sub(allocation.address + allocation.bytes)
                + allocation.address.saturating_sub(address)
        };
        allocations.min_by_key(distance).filter(|allocation| distance(allocation) < NEARBY)
    }
}

#[cfg(test)]
mod tests {
    use super::Memory;
    use crate::is_host_memory;

    #[test]
    fn the_hosts_memory_is_never_an_overrun_of_the_devices() {
        let mut memory = Memory::new();
        for bytes in [1, 100_000, 5 << 20] {
            let (before, address) = (vec![1_u8; bytes], memory.allocate(bytes as u64).unwrap());
            for host in [before, vec![1; bytes]] {
                let host = host.as_ptr() as u64;
                assert!(is_host_memory(host) && memory.nearest(host).is_none());
            }
            let past = address + bytes as u64 + 100;
            assert!(!is_host_memory(past));
            assert_eq!(memory.nearest(past).unwrap().address, address);
        }
    }
}
