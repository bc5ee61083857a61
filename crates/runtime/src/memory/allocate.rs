//! Allocating and freeing device, managed and host memory.

use cuda_model::error::{Error, Status, require};
use cuda_model::memory::MemoryKind;
use cuda_model::memory::arrays::Extent;

use super::copy::Pitched;
use crate::entry::Call;
use crate::ffi::Out;
use crate::process::memory_bytes;

/// The pitch of rows that the API lays out is a multiple of this.
const PITCH_ALIGNMENT: u64 = 512;

/// The runtime answers a request for nothing with a null pointer; the driver refuses it.
fn allocate(call: Call, pointer: Out<u64>, bytes: u64, kind: MemoryKind) -> Status {
    pointer.set(0)?;
    require(bytes > 0 || call.is_runtime())?;
    let mut session = if bytes == 0 { call.session() } else { call.uncaptured_session() }?;
    pointer.set(session.allocate(bytes, kind)?)
}

export!(
    #[names(cudaMalloc, cuMemAlloc_v2)]
    fn allocate_on_device(call: Call, pointer: Out<u64>, bytes: u64) -> Status {
        allocate(call, pointer, bytes, MemoryKind::Device)
    }

    #[names(cudaMallocPitch, cuMemAllocPitch_v2)]
    fn allocate_rows(
        call: Call,
        pointer: Out<u64>,
        pitch: Out<u64>,
        width: u64,
        height: u64,
    ) -> Status {
        let padded = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OUT_OF_MEMORY)?;
        pitch.set(padded)?;
        allocate(call, pointer, padded.saturating_mul(height), MemoryKind::Device)
    }

    #[names(cudaMalloc3D)]
    fn allocate_slices(call: Call, result: Out<Pitched>, extent: Extent) -> Status {
        let [width, height, depth] = extent.0;
        let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OUT_OF_MEMORY)?;
        let bytes = pitch.saturating_mul(height).saturating_mul(depth);
        let address = call.uncaptured_session()?.allocate(bytes, MemoryKind::Device)?;
        result.set(Pitched { address, pitch, width, height })
    }

    #[names(cudaMallocManaged, cuMemAllocManaged)]
    fn allocate_managed(call: Call, pointer: Out<u64>, bytes: u64, attachment: u32) -> Status {
        require(matches!(attachment, 1 | 2))?;
        allocate(call, pointer, bytes, MemoryKind::Managed)
    }

    #[names(cudaMallocHost, cuMemAllocHost_v2)]
    fn allocate_pinned(call: Call, pointer: Out<u64>, bytes: u64) -> Status {
        allocate_pinned_with_flags(call, pointer, bytes, 0)
    }

    #[names(cudaHostAlloc, cuMemHostAlloc)]
    fn allocate_pinned_with_flags(call: Call, pointer: Out<u64>, bytes: u64, flags: u32) -> Status {
        require(flags < 8)?;
        pointer.set(call.uncaptured_session()?.allocate(bytes, MemoryKind::Pinned { flags })?)
    }

    #[names(cudaFree, cuMemFree_v2)]
    fn free(call: Call, address: u64) -> Status {
        call.session_despite_fault()?
            .free(address, |kind| !kind.is_on_host() && kind != MemoryKind::Array)
    }

    #[names(cudaFreeHost, cuMemFreeHost)]
    fn free_pinned(call: Call, address: u64) -> Status {
        call.session_despite_fault()?
            .free(address, |kind| matches!(kind, MemoryKind::Pinned { .. }))
    }

    #[names(cudaHostRegister, cuMemHostRegister_v2)]
    unsafe fn register(call: Call, start: *mut u8, bytes: u64, flags: u32) -> Status {
        require(!start.is_null() && bytes > 0 && flags < 16)?;
        call.session()?.register(start as u64, bytes, flags)
    }

    #[names(cudaHostUnregister, cuMemHostUnregister)]
    fn unregister(call: Call, address: u64) -> Status {
        require(address != 0)?;
        call.session()?.unregister(address)
    }

    #[names(cudaMemGetInfo, cuMemGetInfo_v2)]
    fn get_info(call: Call, free: Out<u64>, total: Out<u64>) -> Status {
        let session = call.session()?;
        session.current()?;
        free.set_if_wanted(session.free_bytes());
        total.set_if_wanted(memory_bytes());
        Ok(())
    }
);
