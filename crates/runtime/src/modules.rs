//! Loading device code.

use cuda_model::error::{Error, Result, Status};
use cuda_model::{Handle, Session};
use device::Image;

use crate::entry::Call;
use crate::ffi::image::{default_options, image_at, image_in};
use crate::ffi::{Bytes, List, Out, Text};
use crate::jit::OptionList;

const LAZY_LOADING: u32 = 2;

fn load_code(
    session: &mut Session,
    image: &mut Image,
    options: OptionList,
) -> Result<device::Module> {
    image.options = options.apply(default_options(), session)?;
    let code = options.feedback()?.watch(|| session.device.load(image));
    code.map_err(|error| session.explain_bad_code(&error))
}

fn load(call: Call, module: Out<Handle>, mut image: Image, options: OptionList) -> Status {
    let mut session = call.session()?;
    session.current()?;
    let code = load_code(&mut session, &mut image, options)?;
    module.set(session.load_module(code)?)
}

fn load_as_library(
    call: Call,
    library: Out<Handle>,
    mut image: Image,
    options: OptionList,
) -> Status {
    let mut session = call.session()?;
    let (handle, code) = (Handle::new(), load_code(&mut session, &mut image, options)?);
    session.add_library(handle, image, code)?;
    library.set(handle)
}

export!(
    #[names(cuModuleLoadData, cuModuleLoadFatBinary)]
    unsafe fn load_from_memory(call: Call, module: Out<Handle>, image: Bytes) -> Status {
        // SAFETY: these are the call's own arguments.
        load(call, module, unsafe { image_at(image) }?, OptionList::default())
    }

    #[names(cuModuleLoadDataEx)]
    unsafe fn load_with_options(
        call: Call,
        module: Out<Handle>,
        image: Bytes,
        count: u32,
        options: List<u32>,
        values: List<u64>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        load(call, module, unsafe { image_at(image) }?, unsafe {
            OptionList::read(count, options, values)
        }?)
    }

    #[names(cuModuleLoad)]
    fn load_from_file(call: Call, module: Out<Handle>, path: Text) -> Status {
        load(call, module, image_in(path)?, OptionList::default())
    }

    /// The library's own options, which follow, change nothing in its code.
    #[names(cuLibraryLoadData, cudaLibraryLoadData)]
    unsafe fn load_library(
        call: Call,
        library: Out<Handle>,
        image: Bytes,
        options: List<u32>,
        values: List<u64>,
        count: u32,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        load_as_library(call, library, unsafe { image_at(image) }?, unsafe {
            OptionList::read(count, options, values)
        }?)
    }

    #[names(cuLibraryLoadFromFile, cudaLibraryLoadFromFile)]
    unsafe fn load_library_from_file(
        call: Call,
        library: Out<Handle>,
        path: Text,
        options: List<u32>,
        values: List<u64>,
        count: u32,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        load_as_library(call, library, image_in(path)?, unsafe {
            OptionList::read(count, options, values)
        }?)
    }

    #[names(cuModuleUnload)]
    fn unload(call: Call, module: Handle) -> Status {
        call.session_despite_fault()?.unload_module(module)
    }

    #[names(cuModuleGetFunction)]
    fn get_function(call: Call, function: Out<Handle>, module: Handle, name: Text) -> Status {
        function.set(call.session()?.modules.get(module)?.function(name.get()?)?)
    }

    #[names(cuModuleGetFunctionCount)]
    fn count_functions(call: Call, count: Out<u32>, module: Handle) -> Status {
        count.set(call.session()?.modules.get(module)?.functions.len() as u32)
    }

    #[names(cuModuleEnumerateFunctions)]
    unsafe fn list_functions(
        call: Call,
        functions: List<Handle>,
        room: u32,
        module: Handle,
    ) -> Status {
        let session = call.session()?;
        // SAFETY: the room is the list's.
        unsafe {
            functions
                .fill(session.modules.get(module)?.functions.values().copied().take(room as usize))
        }
    }

    #[names(cuModuleGetGlobal_v2)]
    fn get_variable(
        call: Call,
        address: Out<u64>,
        size: Out<u64>,
        module: Handle,
        name: Text,
    ) -> Status {
        let variable = call.session()?.modules.get(module)?.code.variable(name.get()?);
        let variable = variable.ok_or(Error::NOT_FOUND)?;
        address.set_if_wanted(variable.address);
        size.set_if_wanted(variable.size);
        Ok(())
    }

    #[names(cuModuleGetLoadingMode)]
    fn loading_mode(mode: Out<u32>) -> Status {
        mode.set(LAZY_LOADING)
    }
);
