//! Kernels as the API shows them: attributes and occupancy.

use std::ffi::c_char;

use cuda_model::Handle;
use cuda_model::code::ATTRIBUTES;
use cuda_model::error::{Error, Status, require};

use crate::devices::check_bank_size;
use crate::entry::Call;
use crate::ffi::Out;

/// `cudaFuncAttributes`
#[derive(Clone, Copy)]
#[repr(C)]
struct Attributes {
    shared_constant_local: [u64; 3],
    others: [i32; 13],
}

export!(
    #[names(cuFuncGetAttribute, cuKernelGetAttribute)]
    fn get_attribute(call: Call, value: Out<i32>, attribute: u32, function: Handle) -> Status {
        require(attribute < ATTRIBUTES)?;
        value.set(call.session()?.function(function)?.attribute(attribute))
    }

    #[names(cudaFuncGetAttributes)]
    fn get_attributes(call: Call, attributes: Out<Attributes>, function: Handle) -> Status {
        let function = call.session()?.function(function)?;
        let others = [0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14];
        attributes.set(Attributes {
            shared_constant_local: [1, 2, 3].map(|number| function.attribute(number) as u64),
            others: others.map(|number| function.attribute(number)),
        })
    }

    #[names(cudaFuncSetAttribute, cudaKernelSetAttributeForDevice, cuFuncSetAttribute)]
    fn set_attribute(call: Call, function: Handle, attribute: u32, value: i32) -> Status {
        call.session()?.set_function_attribute(function, attribute, value)
    }

    #[names(cuKernelSetAttribute)]
    fn set_kernel_attribute(call: Call, attribute: u32, value: i32, kernel: Handle) -> Status {
        set_attribute(call, kernel, attribute, value)
    }

    #[names(cudaFuncSetCacheConfig, cuFuncSetCacheConfig, cuKernelSetCacheConfig)]
    fn set_cache_preference(call: Call, function: Handle, preference: u32) -> Status {
        call.session()?.function_mut(function)?.set_cache_preference(preference)
    }

    #[names(cudaFuncGetName, cuFuncGetName, cuKernelGetName)]
    fn get_name(call: Call, name: Out<*const c_char>, function: Handle) -> Status {
        name.set(call.session()?.function(function)?.symbol().as_ptr())
    }

    #[names(cudaFuncGetParamInfo, cuFuncGetParamInfo, cuKernelGetParamInfo)]
    fn get_parameter(
        call: Call,
        function: Handle,
        index: usize,
        offset: Out<u64>,
        size: Out<u64>,
    ) -> Status {
        let kernel = call.session()?.function(function)?.kernel;
        let parameter = kernel.resources().parameters.get(index).ok_or(Error::INVALID_VALUE)?;
        size.set_if_wanted(parameter.size.into());
        offset.set(parameter.offset.into())
    }

    #[names(cudaFuncGetParamCount, cuFuncGetParamCount, cuKernelGetParamCount)]
    fn count_parameters(call: Call, function: Handle, count: Out<usize>) -> Status {
        count.set(call.session()?.function(function)?.kernel.resources().parameters.len())
    }

    #[names(cudaFuncSetSharedMemConfig, cuFuncSetSharedMemConfig)]
    fn set_bank_size(call: Call, function: Handle, size: u32) -> Status {
        call.session()?.function(function)?;
        check_bank_size(size)
    }

    #[names(cuKernelGetFunction, cudaGetFuncBySymbol)]
    fn function_of_kernel(call: Call, function: Out<Handle>, kernel: Handle) -> Status {
        let mut session = call.session()?;
        let current = session.current()?;
        function.set(session.loaded_function(kernel, current)?)
    }

    #[names(cuFuncGetModule, cuKernelGetLibrary)]
    fn get_module(call: Call, module: Out<Handle>, function: Handle) -> Status {
        module.set(call.session()?.function(function)?.module)
    }

    /// A module's functions are all loaded with it.
    #[names(cuFuncLoad)]
    fn load(call: Call, function: Handle) -> Status {
        call.session()?.function(function).map(drop)
    }

    #[names(cuFuncIsLoaded)]
    fn is_loaded(call: Call, loaded: Out<u32>, function: Handle) -> Status {
        call.session()?.function(function)?;
        loaded.set(1)
    }

    #[names(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor,
        cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
        cuOccupancyMaxActiveBlocksPerMultiprocessor,
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    )]
    fn occupancy(
        call: Call,
        blocks: Out<u32>,
        function: Handle,
        threads: i32,
        shared: u64,
    ) -> Status {
        require(threads > 0)?;
        blocks.set(call.session()?.function(function)?.resident_blocks(threads as u32, shared))
    }

    #[names(cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock)]
    fn available_shared(
        call: Call,
        bytes: Out<u64>,
        function: Handle,
        blocks: i32,
        threads: i32,
    ) -> Status {
        require(blocks > 0 && threads > 0)?;
        let function = call.session()?.function(function)?;
        bytes.set(function.available_shared(blocks as u32, threads as u32)?.into())
    }

    #[names(cuOccupancyMaxPotentialBlockSize, cuOccupancyMaxPotentialBlockSizeWithFlags)]
    fn best_block_size(
        call: Call,
        grid: Out<u32>,
        block: Out<u32>,
        function: Handle,
        shared_for: Option<extern "C" fn(u32) -> u64>,
        shared: u64,
        limit: u32,
    ) -> Status {
        let function = call.session()?.function(function)?;
        let shared_for = |threads| shared_for.map_or(shared, |shared_for| shared_for(threads));
        let (blocks, threads) = function.best_block_size(limit, shared_for);
        grid.set(blocks)?;
        block.set(threads)
    }
);
