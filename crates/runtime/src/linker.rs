//! The driver's linker, by way of nvlink.

use std::fs;

use crate::error::{Error, Status};
use crate::ffi::{Bytes, List, Out, Text};
use crate::state::{Handle, context, faulty_context};

/// The last `CUjitInputType` that is device code alone: after cubin and PTX, fatbin.
const FATBIN_INPUT: u32 = 2;

const INFO_LOG_OPTION: u32 = 3;
const ERROR_LOG_OPTION: u32 = 5;

#[derive(Default)]
pub struct Link {
    inputs: Vec<Vec<u8>>,
    /// The program reads this until it destroys the link.
    cubin: Vec<u8>,
}

fn add(link: Handle, kind: u32, input: Vec<u8>) -> Status {
    let mut context = context()?;
    if kind > FATBIN_INPUT {
        return Err(context.refuse("linking host objects, archives or NVVM IR"));
    }
    context.objects.links.get_mut(link)?.inputs.push(input);
    Ok(())
}

export!(
    #[names(cuLinkCreate, cuLinkCreate_v2)]
    fn create(count: u32, options: List<u32>, values: List<Out<u8>>, link: Out<Handle>) -> Status {
        // Programs print their logs, so leave them empty rather than unwritten.
        for (index, option) in options.to_vec(count as usize)?.into_iter().enumerate() {
            if option == INFO_LOG_OPTION || option == ERROR_LOG_OPTION {
                values.at(index)?.set_if_wanted(0);
            }
        }
        link.set(context()?.objects.links.add(Link::default()))
    }

    #[names(cuLinkAddData, cuLinkAddData_v2)]
    fn add_data(link: Handle, kind: u32, data: Bytes, size: usize) -> Status {
        add(link, kind, data.first(size)?.to_vec())
    }

    #[names(cuLinkAddFile, cuLinkAddFile_v2)]
    fn add_file(link: Handle, kind: u32, path: Text) -> Status {
        add(link, kind, fs::read(path.path()?).map_err(|_| Error::FILE_NOT_FOUND)?)
    }

    #[names(cuLinkComplete)]
    fn complete(link: Handle, cubin: Out<*const u8>, size: Out<usize>) -> Status {
        let context = &mut *context()?;
        let linked = context.device.link(&context.objects.links.get(link)?.inputs);
        let linked = linked.map_err(|error| context.explain_bad_code(&error))?;
        let link = context.objects.links.get_mut(link)?;
        link.cubin = linked;
        size.set_if_wanted(link.cubin.len());
        cubin.set(link.cubin.as_ptr())
    }

    #[names(cuLinkDestroy)]
    fn destroy(link: Handle) -> Status {
        faulty_context()?.objects.links.remove(link).map(drop)
    }
);
