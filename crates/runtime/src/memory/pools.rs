//! Allocation in the order of a stream, and its pools.

use cuda_model::Handle;
use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Status};
use cuda_model::memory::pools::{Class, PoolProperties};
use cuda_model::memory::{Access, Location};

use crate::entry::Call;
use crate::ffi::{In, List, Out};

export!(
    #[names(cudaMallocAsync, cuMemAllocAsync)]
    fn allocate(call: Call, pointer: Out<u64>, bytes: u64, stream: Handle) -> Status {
        let pool = call.session()?.pools.current(Class::DEVICE);
        allocate_from(call, pointer, bytes, pool, stream)
    }

    #[names(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync)]
    fn allocate_from(
        call: Call,
        pointer: Out<u64>,
        bytes: u64,
        pool: Handle,
        stream: Handle,
    ) -> Status {
        pointer.set(call.session()?.allocate_in_stream(bytes, pool, stream)?)
    }

    #[names(cudaFreeAsync, cuMemFreeAsync)]
    fn free(call: Call, address: u64, stream: Handle) -> Status {
        call.session()?.free_in_stream(address, stream)
    }

    #[names(cudaMemPoolCreate, cuMemPoolCreate)]
    fn create(call: Call, pool: Out<Handle>, properties: In<PoolProperties>) -> Status {
        pool.set(call.uncaptured_session()?.pools.create(properties.get()?)?)
    }

    #[names(cudaMemPoolDestroy, cuMemPoolDestroy)]
    fn destroy(call: Call, pool: Handle) -> Status {
        call.uncaptured_session()?.pools.destroy(pool)
    }

    #[names(cudaMemPoolTrimTo, cuMemPoolTrimTo)]
    fn trim(call: Call, pool: Handle, bytes: u64) -> Status {
        call.uncaptured_session()?.pools.get(pool)?.trim_to(bytes);
        Ok(())
    }

    #[names(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool)]
    fn get_default(call: Call, pool: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        pool.set(call.session()?.pools.default_of(Class::DEVICE))
    }

    #[names(cudaDeviceGetMemPool, cuDeviceGetMemPool)]
    fn get_current(call: Call, pool: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        pool.set(call.session()?.pools.current(Class::DEVICE))
    }

    #[names(cudaDeviceSetMemPool, cuDeviceSetMemPool)]
    fn set_current(call: Call, device: i32, pool: Handle) -> Status {
        check_ordinal(device)?;
        call.session()?.pools.choose(Class::DEVICE, pool)
    }

    #[names(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool)]
    fn get_default_at(call: Call, pool: Out<Handle>, location: In<Location>, kind: u32) -> Status {
        pool.set(call.session()?.pools.default_of(Class::of(location.get()?, kind)?))
    }

    #[names(cudaMemGetMemPool, cuMemGetMemPool)]
    fn get_current_at(call: Call, pool: Out<Handle>, location: In<Location>, kind: u32) -> Status {
        pool.set(call.session()?.pools.current(Class::of(location.get()?, kind)?))
    }

    #[names(cudaMemSetMemPool, cuMemSetMemPool)]
    fn set_current_at(call: Call, location: In<Location>, kind: u32, pool: Handle) -> Status {
        call.session()?.pools.choose(Class::of(location.get()?, kind)?, pool)
    }

    #[names(cudaMemPoolGetAttribute, cuMemPoolGetAttribute)]
    unsafe fn get_attribute(call: Call, pool: Handle, attribute: u32, value: Out<u64>) -> Status {
        let pools = &mut call.session()?.pools;
        let pool = pools.get(pool)?;
        match attribute {
            // SAFETY: these attributes are `int`s.
            1..=3 => unsafe { value.cast() }.set(pool.reuse_policies[attribute as usize - 1]),
            4 => value.set(pool.release_threshold),
            5 => value.set(pool.reserved.bytes),
            6 => value.set(pool.reserved.most),
            7 => value.set(pool.used.bytes),
            8 => value.set(pool.used.most),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    #[names(cudaMemPoolSetAttribute, cuMemPoolSetAttribute)]
    unsafe fn set_attribute(call: Call, pool: Handle, attribute: u32, value: Out<u64>) -> Status {
        let pools = &mut call.session()?.pools;
        let pool = pools.get(pool)?;
        match attribute {
            // SAFETY: these attributes are `int`s.
            1..=3 => pool.reuse_policies[attribute as usize - 1] = unsafe { value.cast() }.get()?,
            4 => pool.release_threshold = value.get()?,
            6 if value.get()? == 0 => pool.reserved.reset_most(),
            8 if value.get()? == 0 => pool.used.reset_most(),
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    }

    #[names(cudaMemPoolGetAccess, cuMemPoolGetAccess)]
    fn get_access(call: Call, access: Out<u32>, pool: Handle, location: In<Location>) -> Status {
        access.set(call.session()?.pools.get(pool)?.access(location.get()?)?)
    }

    #[names(cudaMemPoolSetAccess, cuMemPoolSetAccess)]
    unsafe fn set_access(call: Call, pool: Handle, rights: List<Access>, count: usize) -> Status {
        let pools = &mut call.session()?.pools;
        let pool = pools.get(pool)?;
        // SAFETY: the count is the list's.
        unsafe { rights.to_vec(count) }?.into_iter().try_for_each(|access| pool.set_access(access))
    }
);
