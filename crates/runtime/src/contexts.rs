//! Choosing and resetting the device, its limits, and the driver's contexts.
//!
//! There is one device. Contexts differ only in their handles.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::{Error, Status, require, require_or};
use crate::ffi::{In, Out, host};
use crate::state::{Handle, context, faulty_context, synchronized_context};
use crate::streams::PRIORITIES;

pub const PRIMARY: Handle = Handle(0x10);

const MAP_HOST_FLAG: u32 = 0x08;
const FOUR_BYTE_BANKS: u32 = 1;

static PRIMARY_USERS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    // Never dropped, since programs call CUDA from the destructors of their statics.
    static STACK: ManuallyDrop<RefCell<Vec<Handle>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn with_stack<T>(action: impl FnOnce(&mut Vec<Handle>) -> T) -> T {
    STACK.with(|stack| action(&mut stack.borrow_mut()))
}

pub fn current() -> Option<Handle> {
    with_stack(|stack| stack.last().copied())
}

/// The runtime does this for a thread that has no context.
pub fn make_primary_current() {
    if current().is_none() {
        PRIMARY_USERS.fetch_add(1, Relaxed);
        with_stack(|stack| stack.push(PRIMARY));
    }
}

pub fn check_ordinal(ordinal: i32) -> Status {
    require_or(ordinal == 0, Error::INVALID_DEVICE)
}

/// The value that a `cudaLimit` which means nothing to the simulator starts with.
fn inert_default(limit: u32) -> Option<u64> {
    match limit {
        1 => Some(8_650_752),  // printf's buffer
        4 => Some(2048),       // pending device-side launches
        5 => Some(64),         // L2 fetch granularity
        6 => Some(11_796_480), // persisting L2 size
        _ => None,
    }
}

export!(
    #[names(cuInit)]
    fn initialize(flags: u32) -> Status {
        require(flags == 0)?;
        faulty_context().map(drop)
    }

    #[names(cudaGetDeviceCount, cuDeviceGetCount)]
    fn count_devices(count: Out<i32>) -> Status {
        count.set(1)
    }

    #[names(cuDeviceGet)]
    fn device_by_ordinal(device: Out<i32>, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        device.set(ordinal)
    }

    #[names(cudaGetDevice, cudaChooseDevice, cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId)]
    fn only_device(device: Out<i32>) -> Status {
        device.set(0)
    }

    #[names(cudaSetDevice, cudaInitDevice)]
    fn set_device(ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        faulty_context().map(drop)
    }

    #[names(cudaSetValidDevices)]
    fn set_valid_devices(ordinals: In<i32>, count: i32) -> Status {
        if count == 0 { Ok(()) } else { check_ordinal(ordinals.get()?) }
    }

    #[names(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer)]
    fn can_access_peer(can: Out<i32>, device: i32, peer: i32) -> Status {
        check_ordinal(device | peer)?;
        can.set(0)
    }

    #[names(
        cudaDeviceEnablePeerAccess,
        cudaDeviceDisablePeerAccess,
        cudaDeviceGetP2PAttribute,
        cuCtxEnablePeerAccess,
        cuCtxDisablePeerAccess,
        cuDeviceGetP2PAttribute
    )]
    fn use_peer() -> Status {
        Err(Error::INVALID_DEVICE)
    }

    #[names(cudaDeviceSynchronize, cudaThreadSynchronize, cuCtxSynchronize, cuCtxSynchronize_v2)]
    fn synchronize() -> Status {
        synchronized_context(None).map(drop)
    }

    #[names(cudaDeviceReset, cudaThreadExit, cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2)]
    fn reset() -> Status {
        let mut context = faulty_context()?;
        host::print(&context.device.take_output());
        let objects = mem::take(&mut context.objects);
        objects.allocations.release_all(&mut context.device);
        context.unload_modules();
        context.device.reset();
        Ok(())
    }

    #[names(cudaSetDeviceFlags, cuCtxSetFlags)]
    fn set_flags(flags: u32) -> Status {
        require(flags <= 0xff)?;
        context()?.objects.flags = flags;
        Ok(())
    }

    #[names(cudaGetDeviceFlags, cuCtxGetFlags)]
    fn get_flags(flags: Out<u32>) -> Status {
        flags.set(context()?.objects.flags | MAP_HOST_FLAG)
    }

    #[names(cudaDeviceSetLimit, cudaThreadSetLimit, cuCtxSetLimit)]
    fn set_limit(limit: u32, value: u64) -> Status {
        let mut context = context()?;
        match limit {
            0 => require(context.device.set_stack_bytes(value))?,
            2 => require(context.device.set_heap_bytes(value))?,
            _ => {
                inert_default(limit).ok_or(Error::UNSUPPORTED_LIMIT)?;
                context.objects.inert_limits.insert(limit, value);
            }
        }
        Ok(())
    }

    #[names(cudaDeviceGetLimit, cudaThreadGetLimit, cuCtxGetLimit)]
    fn get_limit(value: Out<u64>, limit: u32) -> Status {
        let context = context()?;
        value.set(match limit {
            0 => context.device.stack_bytes().into(),
            2 => context.device.heap_bytes(),
            _ => (context.objects.inert_limits.get(&limit).copied())
                .or(inert_default(limit))
                .ok_or(Error::UNSUPPORTED_LIMIT)?,
        })
    }

    #[names(cudaDeviceSetCacheConfig, cudaThreadSetCacheConfig, cuCtxSetCacheConfig)]
    fn set_cache_preference(preference: u32) -> Status {
        require(preference <= 3)?;
        context()?.objects.cache_preference = preference;
        Ok(())
    }

    #[names(cudaDeviceGetCacheConfig, cudaThreadGetCacheConfig, cuCtxGetCacheConfig)]
    fn get_cache_preference(preference: Out<u32>) -> Status {
        preference.set(context()?.objects.cache_preference)
    }

    #[names(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig)]
    fn get_bank_size(size: Out<u32>) -> Status {
        size.set(FOUR_BYTE_BANKS)
    }

    #[names(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange)]
    fn priority_range(least: Out<i32>, greatest: Out<i32>) -> Status {
        least.set_if_wanted(*PRIORITIES.end());
        greatest.set_if_wanted(*PRIORITIES.start());
        Ok(())
    }

    /// Hints that change only how fast a GPU runs, or what another profiler records.
    #[names(
        cudaCtxResetPersistingL2Cache,
        cudaDeviceGraphMemTrim,
        cudaDeviceSetSharedMemConfig,
        cudaFuncSetSharedMemConfig,
        cudaGraphUpload,
        cudaMemPoolSetAccess,
        cudaMemPoolTrimTo,
        cudaProfilerStart,
        cudaProfilerStop,
        cudaStreamAttachMemAsync,
        cudaStreamCopyAttributes,
        cudaStreamSetAttribute,
        cuCtxResetPersistingL2Cache,
        cuCtxSetSharedMemConfig,
        cuDeviceGraphMemTrim,
        cuFuncLoad,
        cuFuncSetSharedMemConfig,
        cuGraphUpload,
        cuMemPoolSetAccess,
        cuMemPoolTrimTo,
        cuPointerSetAttribute,
        cuProfilerStart,
        cuProfilerStop,
        cuStreamAttachMemAsync,
        cuStreamCopyAttributes,
        cuStreamSetAttribute
    )]
    fn take_hint() -> Status {
        context().map(drop)
    }

    #[names(cuDevicePrimaryCtxRetain)]
    fn retain_primary(handle: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        PRIMARY_USERS.fetch_add(1, Relaxed);
        handle.set(PRIMARY)
    }

    #[names(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2)]
    fn release_primary(device: i32) -> Status {
        check_ordinal(device)?;
        let released = PRIMARY_USERS.fetch_update(Relaxed, Relaxed, |users| users.checked_sub(1));
        require_or(released.is_ok(), Error::INVALID_CONTEXT)?;
        host::print(&faulty_context()?.device.take_output());
        Ok(())
    }

    #[names(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2)]
    fn set_primary_flags(device: i32, flags: u32) -> Status {
        check_ordinal(device)?;
        set_flags(flags)
    }

    #[names(cuDevicePrimaryCtxGetState)]
    fn primary_state(device: i32, flags: Out<u32>, active: Out<i32>) -> Status {
        check_ordinal(device)?;
        flags.set(faulty_context()?.objects.flags)?;
        active.set((PRIMARY_USERS.load(Relaxed) > 0).into())
    }

    #[names(cuCtxCreate_v2)]
    fn create(handle: Out<Handle>, flags: u32, device: i32) -> Status {
        set_primary_flags(device, flags)?;
        let created = Handle::new();
        handle.set(created)?;
        push(created)
    }

    #[names(cuCtxCreate_v3)]
    fn create_v3(handle: Out<Handle>, _list: u64, _count: i32, flags: u32, device: i32) -> Status {
        create(handle, flags, device)
    }

    #[names(cuCtxCreate_v4)]
    fn create_v4(handle: Out<Handle>, _parameters: u64, flags: u32, device: i32) -> Status {
        create(handle, flags, device)
    }

    #[names(cuCtxDestroy, cuCtxDestroy_v2, cuCtxDetach)]
    fn destroy(handle: Handle) -> Status {
        require(handle != Handle::NULL)?;
        with_stack(|stack| stack.retain(|&other| other != handle));
        let mut context = faulty_context()?;
        host::print(&context.device.take_output());
        context.objects.fault = None;
        Ok(())
    }

    #[names(cuCtxPushCurrent, cuCtxPushCurrent_v2)]
    fn push(handle: Handle) -> Status {
        require(handle != Handle::NULL)?;
        with_stack(|stack| stack.push(handle));
        Ok(())
    }

    #[names(cuCtxPopCurrent, cuCtxPopCurrent_v2)]
    fn pop(handle: Out<Handle>) -> Status {
        handle.set_if_wanted(with_stack(Vec::pop).ok_or(Error::INVALID_CONTEXT)?);
        Ok(())
    }

    #[names(cuCtxSetCurrent)]
    fn set_current(handle: Handle) -> Status {
        with_stack(Vec::pop);
        if handle == Handle::NULL { Ok(()) } else { push(handle) }
    }

    #[names(cuCtxGetCurrent)]
    fn get_current(handle: Out<Handle>) -> Status {
        handle.set(current().unwrap_or(Handle::NULL))
    }

    #[names(cuCtxGetDevice)]
    fn device_of_current(device: Out<i32>) -> Status {
        device_of(device, Handle::NULL)
    }

    #[names(cuCtxGetDevice_v2)]
    fn device_of(device: Out<i32>, handle: Handle) -> Status {
        require_or(handle != Handle::NULL || current().is_some(), Error::INVALID_CONTEXT)?;
        device.set(0)
    }

    #[names(cuCtxGetId)]
    fn get_id(handle: Handle, id: Out<Handle>) -> Status {
        let given = Some(handle).filter(|&handle| handle != Handle::NULL);
        id.set(given.or(current()).ok_or(Error::INVALID_CONTEXT)?)
    }

    #[names(cuCtxGetApiVersion)]
    fn api_version(_handle: Handle, version: Out<u32>) -> Status {
        version.set(3020)
    }
);
