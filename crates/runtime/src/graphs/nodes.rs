//! Adding nodes to graphs, and reading and changing their work.

use cuda_model::attributes::{self, Value};
use cuda_model::error::{Error, Result, Status, require};
use cuda_model::work::{HostCall, Work};
use cuda_model::{Handle, Session};

use super::parameters::{self, AllocationParameters, FillParameters, KernelParameters};
use crate::entry::Call;
use crate::ffi::{In, List, Out};
use crate::launch::Arguments;
use crate::memory::copy::{self, Copy3d, Direction};
use crate::memory::driver_copy::DriverCopy3d;

/// Where a new node goes: its handle, its graph, and its dependencies with their count.
struct NewNode(Out<Handle>, Handle, List<Handle>, usize);

/// # Safety
/// The count is that of the list.
unsafe fn add(call: Call, new: NewNode, work: impl FnOnce(&mut Session) -> Result<Work>) -> Status {
    let NewNode(node, graph, dependencies, count) = new;
    let mut session = call.session()?;
    let work = work(&mut session)?;
    // SAFETY: the same contract.
    let dependencies = unsafe { dependencies.to_vec(count) }?;
    node.set(session.graphs.add_node(graph, dependencies, work)?)
}

/// In the node's graph, or else in an instance of the graph.
fn change(
    call: Call,
    executable: Option<Handle>,
    node: Handle,
    work: impl FnOnce(&mut Session) -> Result<Work>,
) -> Status {
    let mut session = call.session()?;
    let work = work(&mut session)?;
    session.change_node(executable, node, work)
}

fn read<T: Copy>(
    call: Call,
    node: Handle,
    result: Out<T>,
    part: impl FnOnce(&Work) -> Option<T>,
) -> Status {
    result.set(part(&call.session()?.graphs.node(node)?.work).ok_or(Error::INVALID_VALUE)?)
}

/// Exports the three calls that take the same description of a node's work.
macro_rules! export_nodes {
    ($(
        #[add($($add:ident),+ $(,)?)]
        #[set($($set:ident),+ $(,)?)]
        #[set_in_executable($($update:ident),+ $(,)?)]
        fn $function:ident(
            $session:ident: &mut Session, $($parameter:ident: $type:ty),+ $(,)?
        ) -> Result<Work> $body:block
    )*) => {$(
        const _: () = {
            /// # Safety
            /// The arguments are those of the current call.
            unsafe fn $function($session: &mut Session, $($parameter: $type),+) -> Result<Work> $body

            export!(
                #[names($($add),+)]
                unsafe fn add_node(
                    call: Call, node: Out<Handle>, graph: Handle, dependencies: List<Handle>, count: usize,
                    $($parameter: $type),+
                ) -> Status {
                    // SAFETY: these are the call's own arguments.
                    unsafe { add(call, NewNode(node, graph, dependencies, count), |it| $function(it, $($parameter),+)) }
                }

                #[names($($set),+)]
                unsafe fn set(call: Call, node: Handle, $($parameter: $type),+) -> Status {
                    // SAFETY: these are the call's own arguments.
                    unsafe { change(call, None, node, |it| $function(it, $($parameter),+)) }
                }

                #[names($($update),+)]
                unsafe fn update(call: Call, executable: Handle, node: Handle, $($parameter: $type),+) -> Status {
                    // SAFETY: these are the call's own arguments.
                    unsafe { change(call, Some(executable), node, |it| $function(it, $($parameter),+)) }
                }
            );
        };
    )*};
}

export_nodes!(
    #[add(cudaGraphAddKernelNode, cuGraphAddKernelNode, cuGraphAddKernelNode_v2)]
    #[set(cudaGraphKernelNodeSetParams, cuGraphKernelNodeSetParams, cuGraphKernelNodeSetParams_v2)]
    #[set_in_executable(
        cudaGraphExecKernelNodeSetParams,
        cuGraphExecKernelNodeSetParams,
        cuGraphExecKernelNodeSetParams_v2
    )]
    fn kernel(session: &mut Session, given: In<KernelParameters<Arguments>>) -> Result<Work> {
        // SAFETY: these are the call's own arguments.
        unsafe { parameters::kernel(session, given) }
    }

    #[add(cudaGraphAddMemcpyNode, cuGraphAddMemcpyNode)]
    #[set(cudaGraphMemcpyNodeSetParams, cuGraphMemcpyNodeSetParams)]
    #[set_in_executable(cudaGraphExecMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams)]
    fn copy(session: &mut Session, given: In<Copy3d>) -> Result<Work> {
        // SAFETY: these are the call's own arguments.
        unsafe { parameters::copy(session, given) }
    }

    #[add(cudaGraphAddMemcpyNode1D)]
    #[set(cudaGraphMemcpyNodeSetParams1D)]
    #[set_in_executable(cudaGraphExecMemcpyNodeSetParams1D)]
    fn linear_copy(
        session: &mut Session,
        to: u64,
        from: u64,
        bytes: u64,
        direction: Direction,
    ) -> Result<Work> {
        parameters::checked_copy(session, direction.linear(to, from, bytes)?)
    }

    #[add(cudaGraphAddMemcpyNodeToSymbol)]
    #[set(cudaGraphMemcpyNodeSetParamsToSymbol)]
    #[set_in_executable(cudaGraphExecMemcpyNodeSetParamsToSymbol)]
    fn copy_to_symbol(
        session: &mut Session,
        symbol: u64,
        from: u64,
        bytes: u64,
        offset: u64,
        direction: Direction,
    ) -> Result<Work> {
        let transfer = copy::to_symbol(session, symbol, from, bytes, offset, direction)?;
        Ok(Work::Copy(transfer))
    }

    #[add(cudaGraphAddMemcpyNodeFromSymbol)]
    #[set(cudaGraphMemcpyNodeSetParamsFromSymbol)]
    #[set_in_executable(cudaGraphExecMemcpyNodeSetParamsFromSymbol)]
    fn copy_from_symbol(
        session: &mut Session,
        to: u64,
        symbol: u64,
        bytes: u64,
        offset: u64,
        direction: Direction,
    ) -> Result<Work> {
        let transfer = copy::from_symbol(session, to, symbol, bytes, offset, direction)?;
        Ok(Work::Copy(transfer))
    }

    #[add(cudaGraphAddMemsetNode, cuGraphAddMemsetNode)]
    #[set(cudaGraphMemsetNodeSetParams, cuGraphMemsetNodeSetParams)]
    #[set_in_executable(cudaGraphExecMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams)]
    fn fill(session: &mut Session, given: In<FillParameters>) -> Result<Work> {
        parameters::fill(session, given)
    }

    #[add(cudaGraphAddHostNode, cuGraphAddHostNode)]
    #[set(cudaGraphHostNodeSetParams, cuGraphHostNodeSetParams)]
    #[set_in_executable(cudaGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams)]
    fn host(_session: &mut Session, given: In<HostCall>) -> Result<Work> {
        parameters::host(given)
    }

    #[add(cudaGraphAddEventRecordNode, cuGraphAddEventRecordNode)]
    #[set(cudaGraphEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent)]
    #[set_in_executable(cudaGraphExecEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent)]
    fn record(session: &mut Session, event: Handle) -> Result<Work> {
        session.check_event(event).map(|()| Work::RecordEvent(event))
    }

    #[add(cudaGraphAddEventWaitNode, cuGraphAddEventWaitNode)]
    #[set(cudaGraphEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent)]
    #[set_in_executable(cudaGraphExecEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent)]
    fn wait(session: &mut Session, event: Handle) -> Result<Work> {
        session.check_event(event).map(|()| Work::WaitEvent(event))
    }
);

export!(
    #[names(cudaGraphAddEmptyNode, cuGraphAddEmptyNode)]
    unsafe fn add_empty(
        call: Call,
        node: Out<Handle>,
        graph: Handle,
        after: List<Handle>,
        count: usize,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { add(call, NewNode(node, graph, after, count), |_| Ok(Work::Empty)) }
    }

    #[names(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode)]
    unsafe fn add_child(
        call: Call,
        node: Out<Handle>,
        graph: Handle,
        after: List<Handle>,
        count: usize,
        child: Handle,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe {
            add(call, NewNode(node, graph, after, count), |session| {
                session.graphs.child(child, false)
            })
        }
    }

    #[names(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode)]
    unsafe fn add_allocation(
        call: Call,
        node: Out<Handle>,
        graph: Handle,
        after: List<Handle>,
        count: usize,
        given: Out<AllocationParameters>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe {
            add(call, NewNode(node, graph, after, count), |session| {
                parameters::allocation(session, given)
            })
        }
    }

    #[names(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode)]
    unsafe fn add_free(
        call: Call,
        node: Out<Handle>,
        graph: Handle,
        after: List<Handle>,
        count: usize,
        address: u64,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { add(call, NewNode(node, graph, after, count), |_| Ok(Work::Free(address))) }
    }

    /// With edge data, the count and the parameters come one place later.
    #[names(
        cudaGraphAddNode,
        cudaGraphAddNode_v2,
        cuGraphAddNode,
        cuGraphAddNode_v2,
        cuGraphAddNode_v3
    )]
    unsafe fn add_any(
        call: Call,
        node: Out<Handle>,
        graph: Handle,
        after: List<Handle>,
        fourth: List<u64>,
        fifth: List<[u32; 4]>,
        sixth: List<[u32; 4]>,
    ) -> Status {
        let (edge_data, count, given) = match call.is_newer_form() {
            true => (fourth, fifth.address() as usize, sixth),
            false => (List::NULL, fourth.address() as usize, fifth),
        };
        // SAFETY: these are the call's own arguments.
        unsafe {
            add(call, NewNode(node, graph, after, count), |session| parameters::any(session, given))
        }?;
        if !edge_data.is_null() {
            // SAFETY: the count is that of both lists.
            let edges = unsafe { after.to_vec(count)?.into_iter().zip(edge_data.to_vec(count)?) };
            call.session()?.graphs.node(node.get()?)?.edge_data =
                edges.filter(|&(_, data)| data != 0).collect();
        }
        Ok(())
    }

    #[names(cudaGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams)]
    fn update_child(call: Call, executable: Handle, node: Handle, child: Handle) -> Status {
        call.session()?.graphs.update_child(executable, node, child)
    }

    #[names(cudaGraphNodeSetParams, cuGraphNodeSetParams, cuGraphNodeSetParams_v2)]
    unsafe fn set_any(call: Call, node: Handle, given: List<[u32; 4]>) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { change(call, None, node, |session| parameters::any(session, given)) }
    }

    #[names(cudaGraphExecNodeSetParams, cuGraphExecNodeSetParams)]
    unsafe fn update_any(
        call: Call,
        executable: Handle,
        node: Handle,
        given: List<[u32; 4]>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { change(call, Some(executable), node, |session| parameters::any(session, given)) }
    }

    #[names(
        cudaGraphKernelNodeGetParams,
        cuGraphKernelNodeGetParams,
        cuGraphKernelNodeGetParams_v2
    )]
    fn get_kernel(call: Call, node: Handle, result: Out<KernelParameters<[u64; 2]>>) -> Status {
        let graphs = &mut call.session()?.graphs;
        let node = graphs.node(node)?;
        let Work::Kernel(launch) = &node.work else { return Err(Error::INVALID_VALUE) };
        let offsets = launch.kernel.resources().parameters.iter().map(|it| u64::from(it.offset));
        node.arguments.clear();
        node.arguments.extend(offsets.map(|offset| launch.parameters.as_ptr() as u64 + offset));
        result.set(KernelParameters::of(launch, &node.arguments))
    }

    #[names(cudaGraphMemcpyNodeGetParams)]
    fn get_copy(call: Call, node: Handle, result: Out<Copy3d>) -> Status {
        read(call, node, result, |work| {
            if let Work::Copy(it) = work { Some(Copy3d::of(it)) } else { None }
        })
    }

    #[names(cuGraphMemcpyNodeGetParams)]
    fn driver_get_copy(call: Call, node: Handle, result: Out<DriverCopy3d>) -> Status {
        read(call, node, result, |work| match work {
            Work::Copy(transfer) => Some(DriverCopy3d::of(transfer)),
            _ => None,
        })
    }

    #[names(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams)]
    fn get_allocation(call: Call, node: Handle, result: Out<AllocationParameters>) -> Status {
        read(call, node, result, |work| match work {
            Work::Allocate(buffer) => Some(AllocationParameters::of(buffer)),
            _ => None,
        })
    }

    #[names(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams)]
    fn get_fill(call: Call, node: Handle, result: Out<FillParameters>) -> Status {
        read(call, node, result, |work| match work {
            Work::Fill(fill) => Some(FillParameters::of(fill)),
            _ => None,
        })
    }

    #[names(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams)]
    fn get_host(call: Call, node: Handle, result: Out<HostCall>) -> Status {
        read(
            call,
            node,
            result,
            |work| if let Work::Host(host) = work { Some(*host) } else { None },
        )
    }

    /// For the nodes that hold one word.
    #[names(
        cudaGraphChildGraphNodeGetGraph,
        cudaGraphEventRecordNodeGetEvent,
        cudaGraphEventWaitNodeGetEvent,
        cudaGraphMemFreeNodeGetParams,
        cuGraphChildGraphNodeGetGraph,
        cuGraphEventRecordNodeGetEvent,
        cuGraphEventWaitNodeGetEvent,
        cuGraphMemFreeNodeGetParams
    )]
    fn get_word(call: Call, node: Handle, result: Out<u64>) -> Status {
        read(call, node, result, |work| match *work {
            Work::Graph(handle) | Work::RecordEvent(handle) | Work::WaitEvent(handle) => {
                Some(handle.0)
            }
            Work::Free(address) => Some(address),
            _ => None,
        })
    }

    #[names(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute)]
    fn get_attribute(call: Call, node: Handle, id: u32, value: Out<Value>) -> Status {
        require(attributes::OF_NODES.contains(&id))?;
        value.set(call.session()?.node_attribute(node, id)?)
    }

    #[names(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute)]
    fn set_attribute(call: Call, node: Handle, id: u32, value: In<Value>) -> Status {
        require(attributes::OF_NODES.contains(&id))?;
        call.session()?.set_node_attribute(node, id, value.get()?)
    }

    #[names(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes)]
    fn copy_attributes(call: Call, target: Handle, source: Handle) -> Status {
        call.session()?.copy_node_attributes(target, source)
    }
);
