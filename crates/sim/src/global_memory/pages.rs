//! Where device memory comes from: mappings that hold nothing else.
//!
//! Small buffers are cut one after another from a shared mapping, and a large one has its own. Each
//! mapping has a margin of [`NEARBY`] bytes at both ends, so no address that near to a buffer is
//! the host's. No bytes are handed out twice, so every buffer starts as zeros.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, ptr};

/// What `cudaMalloc` aligns to. As much again is left unused after each buffer, so that a small
/// overrun lands in no other.
const ALIGNMENT: u64 = 512;

/// How far outside an allocation an access still counts as an overrun of it: a GPU's page.
pub const NEARBY: u64 = 2 << 20;

const SHARED_MAPPING_BYTES: u64 = 2 << 20;

/// A multiple of the page size of every host.
const HOST_PAGE: u64 = 64 << 10;

struct Mapping {
    start: u64,
    end: u64,
}

/// Bytes that can be device memory. They take up none of the host's until they are touched.
pub struct Buffer {
    address: u64,
    bytes: u64,
    _mapping: Arc<Mapping>,
}

#[derive(Default)]
pub struct Pages {
    /// The mapping that small buffers come from, and where the next one goes.
    shared: Option<(Arc<Mapping>, u64)>,
}

/// The ends of all mappings, by their starts.
fn mappings() -> MutexGuard<'static, BTreeMap<u64, u64>> {
    static MAPPINGS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The room that a buffer of this size takes.
pub fn padded(bytes: u64) -> Option<u64> {
    bytes.checked_next_multiple_of(ALIGNMENT)?.checked_add(2 * ALIGNMENT)
}

/// Whether the address is in the heap, a stack or the variables of this process. It is slow.
pub fn is_host_memory(address: u64) -> bool {
    let is_device = mappings().range(..=address).next_back().is_some_and(|(_, &end)| address < end);
    let holds_it = |line: &str| {
        let (start, rest) = line.split_once('-')?;
        let (end, rights) = rest.split_once(' ')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        Some(range.contains(&address) && rights.starts_with('r') && rights.get(3..4)? == "p")
    };
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    !is_device && maps.lines().any(|line| holds_it(line) == Some(true))
}

impl Mapping {
    fn with_room_for(bytes: u64) -> Option<Arc<Mapping>> {
        let length = bytes.checked_add(2 * NEARBY)?;
        let (size, rights) = (length.try_into().ok()?, libc::PROT_READ | libc::PROT_WRITE);
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the system chooses the place, so nothing is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, rights, kind, -1, 0) };
        let start = (start != libc::MAP_FAILED).then_some(start as u64)?;
        mappings().insert(start, start + length);
        Some(Arc::new(Mapping { start, end: start + length }))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        mappings().remove(&self.start);
        // SAFETY: it was mapped with this length, and its last buffer is gone.
        unsafe { libc::munmap(self.start as _, (self.end - self.start) as usize) };
    }
}

impl Pages {
    /// `None` if there is not that much memory.
    pub fn buffer(&mut self, bytes: u64) -> Option<Buffer> {
        let room = padded(bytes)?;
        if room > SHARED_MAPPING_BYTES / 2 {
            let mapping = Mapping::with_room_for(room)?;
            return Some(Buffer { address: mapping.start + NEARBY, bytes, _mapping: mapping });
        }
        self.shared.take_if(|(mapping, next)| *next + room > mapping.end - NEARBY);
        let (mapping, next) = match &mut self.shared {
            Some(shared) => shared,
            none => {
                let mapping = Mapping::with_room_for(SHARED_MAPPING_BYTES)?;
                let first = mapping.start + NEARBY;
                none.insert((mapping, first))
            }
        };
        *next += room;
        Some(Buffer { address: *next - room, bytes, _mapping: mapping.clone() })
    }
}

impl Buffer {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Gives its whole pages back to the host, and so loses what they held.
    pub fn discard(&self) {
        let start = self.address.next_multiple_of(HOST_PAGE);
        let end = (self.address + self.bytes) / HOST_PAGE * HOST_PAGE;
        if start < end {
            // SAFETY: the pages lie within this buffer and stay mapped, and no reference leads to
            // them.
            unsafe { libc::madvise(start as _, (end - start) as usize, libc::MADV_DONTNEED) };
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.discard();
    }
}
