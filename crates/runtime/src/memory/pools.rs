//! Allocation in the order of a stream. A pool keeps no memory, only figures.

use super::Kind;
use crate::devices::check_ordinal;
use crate::error::{Error, Result, Status, require};
use crate::ffi::{In, Out};
use crate::state::{Handle, Objects, context};
use crate::work::{Work, submit};

const DEFAULT: Handle = Handle(0x20);
const READ_AND_WRITE: u32 = 3;

pub struct Pool {
    reuse_policies: [i32; 3],
    release_threshold: u64,
    used_bytes: u64,
    most_used_bytes: u64,
}

impl Pool {
    const NEW: Pool =
        Pool { reuse_policies: [1; 3], release_threshold: 0, used_bytes: 0, most_used_bytes: 0 };

    pub(super) fn give_back(&mut self, bytes: u64) {
        self.used_bytes -= bytes;
    }
}

impl Objects {
    fn pool(&mut self, handle: Handle) -> Result<&mut Pool> {
        if handle == DEFAULT {
            return Ok(self.pools.0.entry(DEFAULT).or_insert(Pool::NEW));
        }
        self.pools.get_mut(handle).map_err(|_| Error::INVALID_VALUE)
    }
}

fn current() -> Result<Handle> {
    Ok(context()?.objects.current_pool.unwrap_or(DEFAULT))
}

export!(
    #[names(cudaMallocAsync, cuMemAllocAsync)]
    fn allocate(pointer: Out<u64>, bytes: u64, stream: Handle) -> Status {
        allocate_from(pointer, bytes, current()?, stream)
    }

    #[names(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync)]
    fn allocate_from(pointer: Out<u64>, bytes: u64, pool: Handle, stream: Handle) -> Status {
        let mut context = context()?;
        context.objects.pool(pool)?;
        if context.objects.is_capturing(stream)? {
            pointer.set(context.allocate(bytes, Kind::Graph)?)?;
            return submit(context, stream, Work::Allocate);
        }
        let address = context.allocate(bytes, Kind::Pooled(pool))?;
        let pool = context.objects.pool(pool)?;
        pool.used_bytes += bytes;
        pool.most_used_bytes = pool.most_used_bytes.max(pool.used_bytes);
        pointer.set(address)
    }

    #[names(cudaFreeAsync, cuMemFreeAsync)]
    fn free(address: u64, stream: Handle) -> Status {
        let mut context = context()?;
        if context.objects.is_capturing(stream)? {
            context.free(address, |kind| kind == Kind::Graph)?;
            return submit(context, stream, Work::Free(address));
        }
        context.free(address, |kind| matches!(kind, Kind::Device | Kind::Pooled(_) | Kind::Graph))
    }

    #[names(cudaMemPoolCreate, cuMemPoolCreate)]
    fn create(pool: Out<Handle>, properties: In<u32>) -> Status {
        properties.get()?;
        pool.set(context()?.objects.pools.add(Pool::NEW))
    }

    #[names(cudaMemPoolDestroy, cuMemPoolDestroy)]
    fn destroy(pool: Handle) -> Status {
        require(pool != DEFAULT)?;
        let objects = &mut context()?.objects;
        objects.current_pool.take_if(|current| *current == pool);
        objects.pools.remove(pool).map(drop)
    }

    #[names(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool)]
    fn get_default(pool: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        pool.set(DEFAULT)
    }

    #[names(cudaDeviceGetMemPool, cuDeviceGetMemPool)]
    fn get_current(pool: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        pool.set(current()?)
    }

    #[names(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool)]
    fn get_default_at_location(pool: Out<Handle>) -> Status {
        get_default(pool, 0)
    }

    #[names(cudaMemGetMemPool, cuMemGetMemPool)]
    fn get_current_at_location(pool: Out<Handle>) -> Status {
        get_current(pool, 0)
    }

    #[names(cudaDeviceSetMemPool, cuDeviceSetMemPool)]
    fn set_current(device: i32, pool: Handle) -> Status {
        check_ordinal(device)?;
        let objects = &mut context()?.objects;
        objects.pool(pool)?;
        objects.current_pool = Some(pool);
        Ok(())
    }

    #[names(cudaMemPoolGetAttribute, cuMemPoolGetAttribute)]
    fn get_attribute(pool: Handle, attribute: u32, value: Out<u64>) -> Status {
        let objects = &mut context()?.objects;
        let pool = objects.pool(pool)?;
        match attribute {
            1..=3 => value.cast().set(pool.reuse_policies[attribute as usize - 1]),
            4 => value.set(pool.release_threshold),
            5 | 7 => value.set(pool.used_bytes),
            6 | 8 => value.set(pool.most_used_bytes),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    #[names(cudaMemPoolSetAttribute, cuMemPoolSetAttribute)]
    fn set_attribute(pool: Handle, attribute: u32, value: Out<u64>) -> Status {
        let objects = &mut context()?.objects;
        let pool = objects.pool(pool)?;
        match attribute {
            1..=3 => pool.reuse_policies[attribute as usize - 1] = value.cast().get()?,
            4 => pool.release_threshold = value.get()?,
            6 | 8 => pool.most_used_bytes = pool.used_bytes,
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    }

    /// Graphs keep their memory, so what is used, reserved and the most of either are all one.
    #[names(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute)]
    fn get_graph_bytes(device: i32, _attribute: u32, bytes: Out<u64>) -> Status {
        check_ordinal(device)?;
        let allocations = &context()?.objects.allocations.by_address;
        bytes.set(allocations.values().filter(|it| it.kind == Kind::Graph).map(|it| it.bytes).sum())
    }

    #[names(cudaMemPoolGetAccess, cuMemPoolGetAccess)]
    fn get_access(access: Out<u32>, pool: Handle) -> Status {
        context()?.objects.pool(pool)?;
        access.set(READ_AND_WRITE)
    }
);
