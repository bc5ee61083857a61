//! The system's calls behind virtual memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

use cuda_model::error::{Error, Result, require_or};

/// Maps `file`, or else addresses that nothing may touch, at `start` or anywhere. Returns where.
///
/// # Safety
/// If `start` is given, the range lies in a reservation.
pub unsafe fn map_pages(start: Option<u64>, bytes: u64, file: Option<&File>) -> Result<u64> {
    let (rights, kind, file) = match file {
        Some(file) => (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd()),
        None => (libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
    };
    let (address, kind) = start.map_or((0, kind), |start| (start, kind | libc::MAP_FIXED));
    // SAFETY: it replaces nothing but pages that were reserved for this.
    let mapped = unsafe { libc::mmap(address as _, bytes as usize, rights, kind, file, 0) };
    require_or(mapped != libc::MAP_FAILED, Error::OUT_OF_MEMORY)?;
    Ok(mapped as u64)
}

/// # Safety
/// The range came from [`map_pages`], and is no longer used.
pub unsafe fn unmap_pages(range: Range<u64>) {
    // SAFETY: as the caller promises.
    unsafe { libc::munmap(range.start as _, (range.end - range.start) as usize) };
}

pub fn file_in_memory(bytes: u64) -> io::Result<File> {
    // SAFETY: the name ends in a NUL, and nothing else owns a new descriptor.
    let file = match unsafe { libc::memfd_create(c"device".as_ptr(), libc::MFD_CLOEXEC) } {
        ..0 => return Err(io::Error::last_os_error()),
        // SAFETY: as above.
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.set_len(bytes)?;
    Ok(file)
}
