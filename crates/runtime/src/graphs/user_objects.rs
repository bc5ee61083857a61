//! The program's own objects, which graphs keep alive.

use cuda_model::Handle;
use cuda_model::error::{Error, Status, require};

use crate::entry::Call;
use crate::ffi::Out;

const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE: u32 = 1;

export!(
    #[names(cudaUserObjectCreate, cuUserObjectCreate)]
    fn create(
        call: Call,
        result: Out<Handle>,
        data: u64,
        destroy: Option<extern "C" fn(u64)>,
        count: u32,
        flags: u32,
    ) -> Status {
        require(flags == NO_DESTRUCTOR_SYNC)?;
        let destroy = destroy.ok_or(Error::INVALID_VALUE)?;
        result.set(Handle::NULL)?;
        result.set(call.session()?.graphs.create_user_object(destroy, data, count)?)
    }

    #[names(cudaUserObjectRetain, cuUserObjectRetain)]
    fn retain(call: Call, handle: Handle, count: u32) -> Status {
        call.session()?.graphs.retain_user_object(None, handle, count, false)
    }

    #[names(cudaUserObjectRelease, cuUserObjectRelease)]
    fn release(call: Call, handle: Handle, count: u32) -> Status {
        call.session()?.graphs.release_user_object(None, handle, count)
    }

    #[names(cudaGraphRetainUserObject, cuGraphRetainUserObject)]
    fn retain_in_graph(
        call: Call,
        graph: Handle,
        handle: Handle,
        count: u32,
        flags: u32,
    ) -> Status {
        require(flags <= MOVE)?;
        call.session()?.graphs.retain_user_object(Some(graph), handle, count, flags == MOVE)
    }

    #[names(cudaGraphReleaseUserObject, cuGraphReleaseUserObject)]
    fn release_in_graph(call: Call, graph: Handle, handle: Handle, count: u32) -> Status {
        call.session()?.graphs.release_user_object(Some(graph), handle, count)
    }
);
