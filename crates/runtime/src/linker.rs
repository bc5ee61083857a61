//! The driver's linker, by way of nvlink. A link holds only the program's own bytes and pointers, so
//! the model knows nothing of it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_model::error::{Error, Status};
use cuda_model::{Handle, Table};
use toolchain::JitOptions;

use crate::entry::Call;
use crate::ffi::image::default_options;
use crate::ffi::{Bytes, List, Out, Text};
use crate::jit::{Feedback, OptionList};
use crate::process::gpu;

/// The last `CUjitInputType` that is device code alone: after cubin and PTX, fatbin.
const FATBIN_INPUT: u32 = 2;

struct Link {
    /// For every input, which may add its own.
    options: JitOptions,
    feedback: Feedback,
    objects: Vec<Vec<u8>>,
    /// The program reads this until it destroys the link.
    cubin: Vec<u8>,
}

fn links() -> MutexGuard<'static, Table<Link>> {
    static LINKS: Mutex<Table<Link>> = Mutex::new(Table(BTreeMap::new()));
    LINKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn add(call: Call, handle: Handle, kind: u32, input: &[u8], options: OptionList) -> Status {
    let (session, mut links) = (call.session()?, links());
    if kind > FATBIN_INPUT {
        return Err(session.refuse("linking host objects, archives or NVVM IR"));
    }
    let link = links.get_mut(handle)?;
    let jit = options.apply(link.options.clone(), &session)?;
    let compile = || Ok(session.device.launcher.toolchain()?.object(input, gpu().arch.0, &jit)?);
    let mut feedback = options.feedback()?;
    let added = link.feedback.watch(|| feedback.watch(compile)).map(|it| link.objects.push(it));
    added.map_err(|error| session.explain_bad_code(&error))
}

export!(
    #[names(cuLinkCreate, cuLinkCreate_v2)]
    unsafe fn create(
        call: Call,
        count: u32,
        options: List<u32>,
        values: List<u64>,
        link: Out<Handle>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        let given = unsafe { OptionList::read(count, options, values) }?;
        let options = given.apply(default_options(), &call.session()?)?;
        let new = Link { options, feedback: given.feedback()?, objects: vec![], cubin: vec![] };
        link.set(links().add(new))
    }

    #[names(cuLinkAddData, cuLinkAddData_v2)]
    unsafe fn add_data(
        call: Call,
        link: Handle,
        kind: u32,
        data: Bytes,
        size: usize,
        _name: Text,
        count: u32,
        options: List<u32>,
        values: List<u64>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe {
            add(call, link, kind, data.first(size)?, OptionList::read(count, options, values)?)
        }
    }

    #[names(cuLinkAddFile, cuLinkAddFile_v2)]
    unsafe fn add_file(
        call: Call,
        link: Handle,
        kind: u32,
        path: Text,
        count: u32,
        options: List<u32>,
        values: List<u64>,
    ) -> Status {
        let input = fs::read(path.path()?).map_err(|_| Error::FILE_NOT_FOUND)?;
        // SAFETY: these are the call's own arguments.
        add(call, link, kind, &input, unsafe { OptionList::read(count, options, values) }?)
    }

    #[names(cuLinkComplete)]
    fn complete(call: Call, link: Handle, cubin: Out<*const u8>, size: Out<usize>) -> Status {
        let (session, mut links) = (call.session()?, links());
        let (link, launcher) = (links.get_mut(link)?, &session.device.launcher);
        let arch = link.options.target.unwrap_or(gpu().arch.0);
        match link.feedback.watch(|| Ok(launcher.toolchain()?.link(&link.objects, arch)?)) {
            Ok(linked) => link.cubin = linked,
            Err(error) => return Err(session.explain_bad_code(&error)),
        }
        size.set_if_wanted(link.cubin.len());
        cubin.set(link.cubin.as_ptr())
    }

    #[names(cuLinkDestroy)]
    fn destroy(link: Handle) -> Status {
        links().remove(link).map(drop)
    }
);
