//! What is in a library, which is device code that belongs to no context.

use cuda_model::Handle;
use cuda_model::error::Status;

use crate::entry::Call;
use crate::ffi::{List, Out, Text};

export!(
    #[names(cuLibraryUnload, cudaLibraryUnload)]
    fn unload(call: Call, library: Handle) -> Status {
        call.session_despite_fault()?.unload_library(library)
    }

    #[names(cuLibraryGetKernel, cudaLibraryGetKernel)]
    fn get_kernel(call: Call, kernel: Out<Handle>, library: Handle, name: Text) -> Status {
        kernel.set(call.session()?.libraries.get(library)?.kernel(name.get()?)?)
    }

    #[names(cuLibraryGetKernelCount, cudaLibraryGetKernelCount)]
    fn count_kernels(call: Call, count: Out<u32>, library: Handle) -> Status {
        count.set(call.session()?.libraries.get(library)?.kernels.len() as u32)
    }

    #[names(cuLibraryEnumerateKernels, cudaLibraryEnumerateKernels)]
    unsafe fn list_kernels(
        call: Call,
        kernels: List<Handle>,
        room: u32,
        library: Handle,
    ) -> Status {
        // SAFETY: the room is the list's.
        unsafe {
            kernels.fill(
                call.session()?
                    .libraries
                    .get(library)?
                    .kernels
                    .values()
                    .copied()
                    .take(room as usize),
            )
        }
    }

    #[names(cuLibraryGetGlobal, cudaLibraryGetGlobal)]
    fn get_variable(
        call: Call,
        address: Out<u64>,
        size: Out<u64>,
        library: Handle,
        name: Text,
    ) -> Status {
        let variable = call.session()?.variable_in(library, name.get()?)?;
        address.set_if_wanted(variable.address);
        size.set_if_wanted(variable.size);
        Ok(())
    }

    #[names(cuLibraryGetManaged, cudaLibraryGetManaged)]
    fn get_managed(
        call: Call,
        address: Out<u64>,
        size: Out<u64>,
        library: Handle,
        name: Text,
    ) -> Status {
        let variable = call.session()?.managed_variable_in(library, name.get()?)?;
        address.set_if_wanted(variable.address);
        size.set_if_wanted(variable.size);
        Ok(())
    }

    #[names(cuLibraryGetModule)]
    fn get_module(call: Call, module: Out<Handle>, library: Handle) -> Status {
        let mut session = call.session()?;
        let current = session.current()?;
        module.set(session.module_of(library, current)?)
    }
);
