//! The calls by which code from nvcc announces its kernels and variables. They only take notes.

use cuda_model::error::{Error, Result, Status};
use cuda_model::{Handle, Symbol};

use crate::entry::enter;
use crate::ffi::{Bytes, Out, Text};
use crate::registry::{Fatbin, registry};

#[unsafe(export_name = "__cudaRegisterFatBinary")]
extern "C" fn register_fatbin(wrapper: Bytes) -> Handle {
    registry().fatbins.add(Fatbin { wrapper, managed: Vec::new() })
}

/// Called before host code first touches a `__managed__` variable. Returns whether it may.
#[unsafe(export_name = "__cudaInitModule")]
extern "C" fn initialize_module(fatbin: Handle) -> bool {
    enter("__cudaInitModule", &|call| call.session()?.load_registered(fatbin)) == 0
}

fn symbol(fatbin: Handle, name: Text) -> Result<Symbol> {
    Ok(Symbol { fatbin, name: name.get()?.to_owned() })
}

export!(
    #[names(__cudaRegisterFunction)]
    fn register_kernel(fatbin: Handle, host_address: u64, _device: u64, name: Text) -> Status {
        registry().kernels.insert(host_address, symbol(fatbin, name)?);
        Ok(())
    }

    #[names(__cudaRegisterVar)]
    fn register_variable(fatbin: Handle, host_address: u64, _device: u64, name: Text) -> Status {
        registry().variables.insert(host_address, symbol(fatbin, name)?);
        Ok(())
    }

    #[names(__cudaRegisterManagedVar)]
    fn register_managed(fatbin: Handle, pointer: Out<u64>, _device: u64, name: Text) -> Status {
        let mut registry = registry();
        let fatbin = registry.fatbins.get_mut(fatbin)?;
        fatbin.managed.push((pointer, name.get()?.to_owned()));
        Ok(())
    }

    /// Libraries stay loaded to the end, since destructors may still launch their kernels.
    #[names(
        __cudaRegisterFatBinaryEnd,
        __cudaRegisterHostVar,
        __cudaRegisterUnifiedTable,
        __cudaUnregisterFatBinary
    )]
    fn needs_no_note() -> Status {
        Ok(())
    }

    /// The host function's address serves as the kernel's handle.
    #[names(__cudaGetKernel, cudaGetKernel)]
    fn get_kernel(kernel: Out<u64>, host_address: u64) -> Status {
        registry().kernels.get(&host_address).ok_or(Error::INVALID_DEVICE_FUNCTION)?;
        kernel.set(host_address)
    }
);
