//! Virtual memory.

use std::fs::File;
use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};

use cuda_model::Handle;
use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Status, require, require_or};
use cuda_model::memory::mappings::{PAGE, Properties, pages};
use cuda_model::memory::{Access, Location};

use crate::entry::Call;
use crate::ffi::pages::file_in_memory;
use crate::ffi::{In, List, Out};
use crate::process::memory_bytes;

const FILE_DESCRIPTOR: u32 = 1;

const IMPORTED: Properties =
    Properties { kind: 1, handle_types: FILE_DESCRIPTOR, location: [1, 0], hints: [0; 2] };

export!(
    #[names(cuMemGetAllocationGranularity)]
    fn granularity(bytes: Out<u64>) -> Status {
        bytes.set(PAGE)
    }

    #[names(cuMemAddressReserve)]
    fn reserve(call: Call, result: Out<u64>, bytes: u64, alignment: u64) -> Status {
        result.set(call.session()?.virtual_memory.reserve(bytes, alignment)?)
    }

    #[names(cuMemAddressFree)]
    fn free(call: Call, start: u64, bytes: u64) -> Status {
        call.session()?.virtual_memory.free(pages(start, bytes)?)
    }

    #[names(cuMemCreate)]
    fn create(call: Call, handle: Out<Handle>, bytes: u64, properties: In<Properties>) -> Status {
        let properties = properties.get()?;
        pages(0, bytes)?;
        check_ordinal(properties.location[1])?;
        require_or(bytes <= memory_bytes(), Error::OUT_OF_MEMORY)?;
        let file = file_in_memory(bytes).map_err(|_| Error::OUT_OF_MEMORY)?;
        handle.set(call.session()?.virtual_memory.add_physical(file, properties)?)
    }

    #[names(cuMemRelease)]
    fn release(call: Call, handle: Handle) -> Status {
        call.session()?.virtual_memory.release(handle)
    }

    #[names(cuMemRetainAllocationHandle)]
    fn retain(call: Call, handle: Out<Handle>, address: u64) -> Status {
        handle.set(call.session()?.virtual_memory.retain(address)?)
    }

    #[names(cuMemGetAllocationPropertiesFromHandle)]
    fn get_properties(call: Call, properties: Out<Properties>, handle: Handle) -> Status {
        properties.set(call.session()?.virtual_memory.properties(handle)?)
    }

    #[names(cuMemMap)]
    fn map(call: Call, start: u64, bytes: u64, offset: u64, handle: Handle) -> Status {
        require(offset == 0)?;
        call.session()?.virtual_memory.map(pages(start, bytes)?, handle)
    }

    /// Memory that may be read may be written too.
    #[names(cuMemSetAccess)]
    unsafe fn set_access(
        call: Call,
        start: u64,
        bytes: u64,
        rights: List<Access>,
        count: usize,
    ) -> Status {
        // SAFETY: the count is the list's.
        let rights = unsafe { rights.to_vec(count) }?;
        require(rights.iter().all(|access| access.location.checked().is_ok()))?;
        let flags = rights.iter().fold(0, |flags, access| flags | access.flags);
        call.session()?.set_mapping_access(pages(start, bytes)?, flags)
    }

    #[names(cuMemGetAccess)]
    fn get_access(call: Call, flags: Out<u64>, location: In<Location>, address: u64) -> Status {
        location.get()?.checked()?;
        flags.set(call.session()?.virtual_memory.access(address)?.into())
    }

    #[names(cuMemUnmap)]
    fn unmap(call: Call, start: u64, bytes: u64) -> Status {
        call.session()?.unmap(pages(start, bytes)?)
    }

    #[names(cuMemExportToShareableHandle)]
    fn export(call: Call, descriptor: Out<RawFd>, handle: Handle, handle_type: u32) -> Status {
        require(handle_type == FILE_DESCRIPTOR)?;
        let copy = call.session()?.virtual_memory.file(handle)?.try_clone();
        descriptor.set(copy.map_err(|_| Error::OUT_OF_MEMORY)?.into_raw_fd())
    }

    #[names(cuMemImportFromShareableHandle)]
    unsafe fn import(
        call: Call,
        handle: Out<Handle>,
        descriptor: RawFd,
        handle_type: u32,
    ) -> Status {
        require(handle_type == FILE_DESCRIPTOR && descriptor >= 0)?;
        // SAFETY: the API has the program keep it open during the call.
        let copy = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
        let file = File::from(copy.map_err(|_| Error::INVALID_VALUE)?);
        handle.set(call.session()?.virtual_memory.add_physical(file, IMPORTED)?)
    }
);
