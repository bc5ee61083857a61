//! Instantiated graphs.

use cuda_model::Handle;
use cuda_model::error::{Error, Status};
use cuda_model::graphs::UpdateFailure;

use crate::entry::Call;
use crate::ffi::Out;

const UPLOAD: u64 = 2;
const UPDATE_ERROR: u64 = 1;

/// `cudaGraphInstantiateParams`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Instantiation {
    flags: u64,
    upload_stream: Handle,
    failed_node: Handle,
    result: u32,
}

export!(
    #[names(cudaGraphInstantiate, cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags)]
    fn instantiate(call: Call, executable: Out<Handle>, graph: Handle, flags: u64) -> Status {
        executable.set(call.uncaptured_session()?.graphs.instantiate(graph, flags)?)
    }

    #[names(cuGraphInstantiate, cuGraphInstantiate_v2)]
    fn instantiate_without_flags(call: Call, executable: Out<Handle>, graph: Handle) -> Status {
        instantiate(call, executable, graph, 0)
    }

    #[names(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams)]
    fn instantiate_with(
        call: Call,
        executable: Out<Handle>,
        graph: Handle,
        how: Out<Instantiation>,
    ) -> Status {
        let given = how.get()?;
        let status = instantiate(call, executable, graph, given.flags & !UPLOAD);
        how.set(Instantiation {
            failed_node: Handle::NULL,
            result: status.is_err().into(),
            ..given
        })?;
        status
    }

    #[names(cudaGraphExecDestroy, cuGraphExecDestroy)]
    fn destroy(call: Call, executable: Handle) -> Status {
        call.uncaptured_session()?.graphs.destroy_executable(executable)
    }

    #[names(cudaGraphExecGetFlags, cuGraphExecGetFlags)]
    fn get_flags(call: Call, executable: Handle, flags: Out<u64>) -> Status {
        flags.set(call.session()?.graphs.flags_of(executable)?)
    }

    #[names(cudaGraphExecGetId, cuGraphExecGetId)]
    fn get_id(call: Call, executable: Handle, id: Out<u32>) -> Status {
        call.session()?.graphs.flags_of(executable)?;
        id.set(executable.0 as u32)
    }

    /// There is nothing to upload.
    #[names(cudaGraphUpload, cuGraphUpload)]
    fn upload(call: Call, executable: Handle, stream: Handle) -> Status {
        let mut session = call.session()?;
        session.graphs.flags_of(executable)?;
        session.uncaptured_stream(stream).map(drop)
    }

    #[names(cudaGraphLaunch, cuGraphLaunch)]
    fn launch(call: Call, executable: Handle, stream: Handle) -> Status {
        call.launching_session()?.launch_graph(executable, stream)
    }

    /// The result is a code and two nodes.
    #[names(cudaGraphExecUpdate, cuGraphExecUpdate_v2)]
    fn update(call: Call, handle: Handle, graph: Handle, result: Out<[u64; 3]>) -> Status {
        result.set([UPDATE_ERROR, 0, 0])?;
        match call.session()?.graphs.update(handle, graph)? {
            None => result.set([0; 3]),
            Some(UpdateFailure(change, node, dependency)) => {
                result.set([change as u64, node.0, dependency.0])?;
                Err(Error::GRAPH_UPDATE_FAILURE)
            }
        }
    }

    #[names(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled)]
    fn set_enabled(call: Call, executable: Handle, node: Handle, is_enabled: u32) -> Status {
        *call.session()?.graphs.is_enabled(executable, node)? = is_enabled != 0;
        Ok(())
    }

    #[names(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled)]
    fn get_enabled(call: Call, executable: Handle, node: Handle, is_enabled: Out<u32>) -> Status {
        is_enabled.set((*call.session()?.graphs.is_enabled(executable, node)?).into())
    }
);
