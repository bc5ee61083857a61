//! Choosing the one device, and its limits and preferences.

use cuda_model::attributes::PRIORITIES;
use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Status, require, require_or};

use crate::entry::Call;
use crate::ffi::{List, Out, Text};

const FOUR_BYTE_BANKS: u32 = 1;
const EIGHT_BYTE_BANKS: u32 = 2;

/// GPUs since Maxwell accept the choice, and keep their banks.
pub fn check_bank_size(size: u32) -> Status {
    require(size <= EIGHT_BYTE_BANKS)
}

export!(
    #[names(cuInit)]
    fn initialize(call: Call, flags: u32) -> Status {
        require(flags == 0)?;
        call.lock().map(drop)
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

    #[names(cudaGetDevice, cudaChooseDevice)]
    fn only_device(device: Out<i32>) -> Status {
        device.set(0)
    }

    /// All parts of the device's own address are zero.
    #[names(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId)]
    fn device_by_bus_id(device: Out<i32>, id: Text) -> Status {
        let parts = id.get()?.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
        let parts = parts.collect::<Option<Vec<_>>>().ok_or(Error::INVALID_VALUE)?;
        require(matches!(parts.len(), 3 | 4))?;
        require_or(parts.iter().all(|&part| part == 0), Error::INVALID_DEVICE)?;
        device.set(0)
    }

    #[names(cudaSetValidDevices)]
    unsafe fn set_valid_devices(ordinals: List<i32>, count: i32) -> Status {
        require(matches!(count, 0 | 1))?;
        // SAFETY: the count is the list's.
        unsafe { ordinals.to_vec(count as usize) }?.into_iter().try_for_each(check_ordinal)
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
        cudaDeviceGetP2PAtomicCapabilities,
        cuCtxEnablePeerAccess,
        cuCtxDisablePeerAccess,
        cuDeviceGetP2PAttribute,
        cuDeviceGetP2PAtomicCapabilities
    )]
    fn use_peer() -> Status {
        Err(Error::INVALID_DEVICE)
    }

    #[names(cudaDeviceSetLimit, cudaThreadSetLimit, cuCtxSetLimit)]
    fn set_limit(call: Call, limit: u32, value: u64) -> Status {
        call.session()?.set_limit(limit, value)
    }

    #[names(cudaDeviceGetLimit, cudaThreadGetLimit, cuCtxGetLimit)]
    fn get_limit(call: Call, value: Out<u64>, limit: u32) -> Status {
        value.set(call.session()?.limit(limit)?)
    }

    #[names(cudaDeviceSetCacheConfig, cudaThreadSetCacheConfig, cuCtxSetCacheConfig)]
    fn set_cache_preference(call: Call, preference: u32) -> Status {
        require(preference <= 3)?;
        call.uncaptured_session()?.current_context()?.cache_preference = preference;
        Ok(())
    }

    #[names(cudaDeviceGetCacheConfig, cudaThreadGetCacheConfig, cuCtxGetCacheConfig)]
    fn get_cache_preference(call: Call, preference: Out<u32>) -> Status {
        preference.set(call.session()?.current_context()?.cache_preference)
    }

    #[names(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig)]
    fn set_bank_size(call: Call, size: u32) -> Status {
        call.session()?.current()?;
        check_bank_size(size)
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

    /// No cache is simulated, and every GPU that is has doubles of its own.
    #[names(
        cudaCtxResetPersistingL2Cache,
        cudaSetDoubleForDevice,
        cudaSetDoubleForHost,
        cuCtxResetPersistingL2Cache
    )]
    fn has_nothing_to_change(call: Call) -> Status {
        call.session()?.current().map(drop)
    }
);
