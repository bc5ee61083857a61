//! The edges of a graph.
//!
//! Each call has a form with edge data before its count, and one without.

use std::iter::repeat;

use cuda_model::Handle;
use cuda_model::error::{Error, Result, Status, require_or};
use cuda_model::graphs::Edge;

use crate::entry::Call;
use crate::ffi::{List, Out};

/// The edges that a call names, given the last two arguments of either form.
///
/// # Safety
/// The arguments are those of the current call.
unsafe fn given(
    call: Call,
    from: List<Handle>,
    to: List<Handle>,
    first: List<u64>,
    second: usize,
) -> Result<Vec<Edge>> {
    // SAFETY: the same contract.
    unsafe {
        let (data, count) = match call.is_newer_form() {
            true => (first, second),
            false => (List::NULL, first.address() as usize),
        };
        let data = if data.is_null() { vec![0; count] } else { data.to_vec(count)? };
        let ends = from.to_vec(count)?.into_iter().zip(to.to_vec(count)?);
        Ok(ends.zip(data).map(|((from, to), data)| Edge { from, to, data }).collect())
    }
}

/// Answers with one end of each of some edges, given the last two arguments of either form.
///
/// # Safety
/// The lists and the last two arguments are those of the current call.
unsafe fn answer(
    call: Call,
    list: List<Handle>,
    edges: &[Edge],
    end: fn(&Edge) -> Handle,
    first: List<u64>,
    second: Out<usize>,
) -> Status {
    // SAFETY: the same contract.
    unsafe {
        let (data, count) = match call.is_newer_form() {
            true => (first, second),
            false => (List::NULL, first.element(0).cast()),
        };
        if !data.is_null() {
            data.fill(edges.iter().map(|edge| edge.data).chain(repeat(0)).take(count.get()?))?;
        } else if !list.is_null() {
            require_or(edges.iter().all(|edge| edge.data == 0), Error::LOSSY_QUERY)?;
        }
        list.answer(count, &edges.iter().map(end).collect::<Vec<_>>(), Handle::NULL)
    }
}

export!(
    #[names(
        cudaGraphAddDependencies,
        cudaGraphAddDependencies_v2,
        cuGraphAddDependencies,
        cuGraphAddDependencies_v2
    )]
    unsafe fn add(
        call: Call,
        graph: Handle,
        from: List<Handle>,
        to: List<Handle>,
        fourth: List<u64>,
        fifth: usize,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        let edges = unsafe { given(call, from, to, fourth, fifth) }?;
        call.session()?.graphs.add_edges(graph, edges)
    }

    #[names(
        cudaGraphRemoveDependencies,
        cudaGraphRemoveDependencies_v2,
        cuGraphRemoveDependencies,
        cuGraphRemoveDependencies_v2
    )]
    unsafe fn remove(
        call: Call,
        graph: Handle,
        from: List<Handle>,
        to: List<Handle>,
        fourth: List<u64>,
        fifth: usize,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        let edges = unsafe { given(call, from, to, fourth, fifth) }?;
        call.session()?.graphs.remove_edges(graph, edges)
    }

    #[names(cudaGraphGetEdges, cudaGraphGetEdges_v2, cuGraphGetEdges, cuGraphGetEdges_v2)]
    unsafe fn get_all(
        call: Call,
        graph: Handle,
        from: List<Handle>,
        to: List<Handle>,
        fourth: List<u64>,
        fifth: Out<usize>,
    ) -> Status {
        let edges = call.session()?.graphs.edges(graph)?;
        // SAFETY: these are the call's own arguments.
        unsafe { answer(call, from, &edges, |edge| edge.from, fourth, fifth) }?;
        // SAFETY: these are the call's own arguments.
        unsafe { answer(call, to, &edges, |edge| edge.to, fourth, fifth) }
    }

    #[names(
        cudaGraphNodeGetDependencies,
        cudaGraphNodeGetDependencies_v2,
        cuGraphNodeGetDependencies,
        cuGraphNodeGetDependencies_v2
    )]
    unsafe fn get_before(
        call: Call,
        node: Handle,
        nodes: List<Handle>,
        third: List<u64>,
        fourth: Out<usize>,
    ) -> Status {
        let edges = call.session()?.graphs.edges_into(node)?;
        // SAFETY: these are the call's own arguments.
        unsafe { answer(call, nodes, &edges, |edge| edge.from, third, fourth) }
    }

    #[names(
        cudaGraphNodeGetDependentNodes,
        cudaGraphNodeGetDependentNodes_v2,
        cuGraphNodeGetDependentNodes,
        cuGraphNodeGetDependentNodes_v2
    )]
    unsafe fn get_after(
        call: Call,
        node: Handle,
        nodes: List<Handle>,
        third: List<u64>,
        fourth: Out<usize>,
    ) -> Status {
        let edges = call.session()?.graphs.edges_out_of(node)?;
        // SAFETY: these are the call's own arguments.
        unsafe { answer(call, nodes, &edges, |edge| edge.to, third, fourth) }
    }
);
