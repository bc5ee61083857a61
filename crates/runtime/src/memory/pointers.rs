//! Questions about pointers.

use cuda_model::contexts::current_or_primary;
use cuda_model::error::{Error, Result, Status, require};
use cuda_model::memory::{Allocation, MemoryKind, NO_DEVICE, Owner};

use crate::entry::Call;
use crate::ffi::{In, List, Out};

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const MANAGED: u32 = 3;
const MAPPED_FLAG: u32 = 2;
const SYNC_MEMOPS: u32 = 6;

/// `cudaPointerAttributes`, as far as CUDA 12 has it.
#[derive(Clone, Copy)]
#[repr(C)]
struct Attributes {
    memory_type: u32,
    device: i32,
    on_device: u64,
    on_host: u64,
}

fn known(call: Call, address: u64) -> Result<Allocation> {
    call.session()?.allocation_at(address).ok_or(Error::INVALID_VALUE)
}

/// Writes one `CUpointer_attribute`, with the width that it has. Memory that CUDA does not know
/// has zeros.
///
/// # Safety
/// `result` is for a value of that width.
unsafe fn write_attribute(
    result: Out<u64>,
    attribute: u32,
    address: u64,
    of: Option<Allocation>,
) -> Status {
    let wide = |value: &dyn Fn(Allocation) -> u64| result.set(of.map_or(0, value));
    let narrow = |value: &dyn Fn(MemoryKind) -> u32| {
        // SAFETY: it has the attribute's width.
        unsafe { result.cast() }.set(of.map_or(0, |it| value(it.kind)))
    };
    match attribute {
        1 => wide(&|it| match it.owner {
            Owner::Context(context) => context.0,
            _ => current_or_primary().0,
        }),
        2 => narrow(&|kind| if kind.is_on_host() { HOST } else { DEVICE }),
        3 => wide(&|_| address),
        4 => wide(&|it| {
            if it.kind.is_on_host() || it.kind == MemoryKind::Managed { address } else { 0 }
        }),
        7 | 11 | 19 | 20 => wide(&|it| it.address),
        8 => narrow(&|kind| (kind == MemoryKind::Managed).into()),
        // SAFETY: it has the attribute's width.
        9 => unsafe { result.cast() }.set(of.map_or(NO_DEVICE, |_| 0)),
        12 | 18 => wide(&|it| it.bytes),
        14 => wide(&|_| 0),
        16 => narrow(&|_| 3),
        17 => wide(&|it| if let Owner::Pool(pool) = it.owner { pool.0 } else { 0 }),
        // Booleans, which programs keep in anything from one byte to four.
        // SAFETY: it has the attribute's width.
        SYNC_MEMOPS => unsafe { result.cast() }.set(of.is_some_and(|it| it.syncs_copies)),
        // SAFETY: it has the attribute's width.
        10 | 15 | 21 => unsafe { result.cast() }.set(false),
        // SAFETY: it has the attribute's width.
        13 => unsafe { result.cast() }.set(of.is_some()),
        _ => Err(Error::INVALID_VALUE),
    }
}

export!(
    #[names(cudaPointerGetAttributes)]
    fn describe(call: Call, attributes: Out<Attributes>, address: u64) -> Status {
        let (memory_type, device, on_device, on_host) = match call.session()?.allocation_at(address)
        {
            None => (0, NO_DEVICE, 0, address),
            Some(Allocation { kind: MemoryKind::Managed, .. }) => (MANAGED, 0, address, address),
            Some(Allocation { kind, .. }) if kind.is_on_host() => (HOST, 0, address, address),
            Some(_) => (DEVICE, 0, address, 0),
        };
        attributes.set(Attributes { memory_type, device, on_device, on_host })
    }

    #[names(cuPointerGetAttribute)]
    unsafe fn get_attribute(call: Call, result: Out<u64>, attribute: u32, address: u64) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { write_attribute(result, attribute, address, Some(known(call, address)?)) }
    }

    #[names(cuPointerGetAttributes)]
    unsafe fn get_attributes(
        call: Call,
        count: u32,
        wanted: List<u32>,
        results: List<Out<u64>>,
        address: u64,
    ) -> Status {
        let allocation = call.session()?.allocation_at(address);
        (0..count as usize).try_for_each(|index| {
            // SAFETY: these are the call's own arguments.
            unsafe { write_attribute(results.at(index)?, wanted.at(index)?, address, allocation) }
        })
    }

    #[names(cuMemGetAddressRange_v2)]
    fn get_range(call: Call, start: Out<u64>, bytes: Out<u64>, address: u64) -> Status {
        let allocation = call.session()?.allocation_at(address).ok_or(Error::NOT_FOUND)?;
        start.set_if_wanted(allocation.address);
        bytes.set_if_wanted(allocation.bytes);
        Ok(())
    }

    #[names(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2)]
    fn device_pointer(call: Call, pointer: Out<u64>, address: u64, flags: u32) -> Status {
        let kind = known(call, address)?.kind;
        require(flags == 0 && (kind.is_on_host() || kind == MemoryKind::Managed))?;
        pointer.set(address)
    }

    #[names(cudaHostGetFlags, cuMemHostGetFlags)]
    fn host_flags(call: Call, result: Out<u32>, address: u64) -> Status {
        match known(call, address)?.kind {
            MemoryKind::Pinned { flags } | MemoryKind::Registered { flags } => {
                result.set(flags | MAPPED_FLAG)
            }
            _ => Err(Error::INVALID_VALUE),
        }
    }

    #[names(cuPointerSetAttribute)]
    fn set_attribute(call: Call, value: In<u8>, attribute: u32, address: u64) -> Status {
        require(attribute == SYNC_MEMOPS)?;
        let (start, is_set) = (known(call, address)?.address, value.get()? != 0);
        if let Some(allocation) = call.session()?.allocations.starting_at(start) {
            allocation.syncs_copies = is_set;
        }
        Ok(())
    }

    #[names(cudaGetSymbolAddress)]
    fn symbol_address(call: Call, address: Out<u64>, symbol: u64) -> Status {
        address.set(call.session()?.registered_variable(symbol)?.address)
    }

    #[names(cudaGetSymbolSize)]
    fn symbol_size(call: Call, size: Out<u64>, symbol: u64) -> Status {
        size.set(call.session()?.registered_variable(symbol)?.size)
    }
);
