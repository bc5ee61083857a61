//! Making graphs, and finding one's way in them.

use std::fs;

use cuda_model::Handle;
use cuda_model::error::{Error, Status, require};
use cuda_model::graphs::Node;

use crate::entry::Call;
use crate::ffi::{List, Out, Text};

const ASSIGN_DEFAULT: u32 = 1;

export!(
    #[names(cudaGraphCreate, cuGraphCreate)]
    fn create(call: Call, graph: Out<Handle>, flags: u32) -> Status {
        require(flags == 0)?;
        graph.set(call.session()?.graphs.create())
    }

    #[names(cudaGraphDestroy, cuGraphDestroy)]
    fn destroy(call: Call, graph: Handle) -> Status {
        call.session()?.destroy_graph(graph)
    }

    #[names(cudaGraphGetId, cuGraphGetId)]
    fn get_id(call: Call, graph: Handle, id: Out<u32>) -> Status {
        call.session()?.graphs.graph(graph)?;
        id.set(graph.0 as u32)
    }

    #[names(cudaGraphNodeGetContainingGraph, cuGraphNodeGetContainingGraph)]
    fn get_graph_of(call: Call, node: Handle, graph: Out<Handle>) -> Status {
        graph.set(call.session()?.graphs.node(node)?.graph)
    }

    #[names(cudaGraphNodeGetLocalId, cuGraphNodeGetLocalId)]
    fn get_local_id(call: Call, node: Handle, id: Out<u32>) -> Status {
        id.set(call.session()?.graphs.node(node)?.number)
    }

    #[names(cudaGraphNodeGetToolsId, cuGraphNodeGetToolsId)]
    fn get_tools_id(call: Call, node: Handle, id: Out<u64>) -> Status {
        let &mut Node { graph, number, .. } = call.session()?.graphs.node(node)?;
        id.set(graph.0 << 32 | u64::from(number))
    }

    #[names(cudaGraphClone, cuGraphClone)]
    fn clone(call: Call, copy: Out<Handle>, original: Handle) -> Status {
        copy.set(call.session()?.graphs.clone_graph(original)?)
    }

    #[names(cudaGraphNodeFindInClone, cuGraphNodeFindInClone)]
    fn find_in_clone(call: Call, copy: Out<Handle>, original: Handle, clone: Handle) -> Status {
        copy.set(call.session()?.graphs.find_in_clone(original, clone)?)
    }

    #[names(cudaGraphGetNodes, cuGraphGetNodes)]
    unsafe fn get_nodes(
        call: Call,
        graph: Handle,
        nodes: List<Handle>,
        count: Out<usize>,
    ) -> Status {
        // SAFETY: the count is the list's.
        unsafe { nodes.answer(count, &call.session()?.graphs.graph(graph)?.nodes, Handle::NULL) }
    }

    #[names(cudaGraphGetRootNodes, cuGraphGetRootNodes)]
    unsafe fn get_roots(
        call: Call,
        graph: Handle,
        nodes: List<Handle>,
        count: Out<usize>,
    ) -> Status {
        let roots = call.session()?.graphs.roots(graph)?;
        // SAFETY: the count is the list's.
        unsafe { nodes.answer(count, &roots, Handle::NULL) }
    }

    #[names(cudaGraphNodeGetType, cuGraphNodeGetType)]
    fn get_node_type(call: Call, node: Handle, node_type: Out<u32>) -> Status {
        node_type.set(call.session()?.graphs.node(node)?.work.node_type())
    }

    #[names(cudaGraphDestroyNode, cuGraphDestroyNode)]
    fn destroy_node(call: Call, node: Handle) -> Status {
        call.session()?.graphs.destroy_node(node)
    }

    /// The flags that follow ask for more detail, in a form that NVIDIA does not specify.
    #[names(cudaGraphDebugDotPrint, cuGraphDebugDotPrint)]
    fn write(call: Call, graph: Handle, path: Text) -> Status {
        let text = call.session()?.graphs.picture(graph)?;
        fs::write(path.path()?, text).map_err(|_| Error::OPERATING_SYSTEM)
    }

    #[names(cudaGraphConditionalHandleCreate)]
    fn create_condition(
        call: Call,
        condition: Out<Handle>,
        graph: Handle,
        default: u32,
        flags: u32,
    ) -> Status {
        require(flags <= ASSIGN_DEFAULT)?;
        let default = (flags == ASSIGN_DEFAULT).then_some(default);
        condition.set(call.session()?.graphs.create_condition(graph, default)?)
    }

    #[names(cudaGraphConditionalHandleCreate_v2, cuGraphConditionalHandleCreate)]
    fn create_condition_in_context(
        call: Call,
        condition: Out<Handle>,
        graph: Handle,
        _context: Handle,
        default: u32,
        flags: u32,
    ) -> Status {
        create_condition(call, condition, graph, default, flags)
    }
);
