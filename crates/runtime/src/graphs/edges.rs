//! The edges of a graph. Their data can only loosen the order of work, so it is not kept.
//!
//! Each call has a form with edge data before its count, and one without.

use super::takes_edge_data;
use crate::error::{Error, Result, Status, require};
use crate::ffi::{List, Out};
use crate::state::{Handle, context};

fn pairs(
    from: List<Handle>,
    to: List<Handle>,
    counts: [usize; 2],
) -> Result<Vec<(Handle, Handle)>> {
    let count = counts[usize::from(takes_edge_data())];
    Ok(from.to_vec(count)?.into_iter().zip(to.to_vec(count)?).collect())
}

/// Answers with one end of each of some edges, given the last two arguments of either form.
fn answer(list: List<Handle>, nodes: &[Handle], first: List<u64>, second: Out<usize>) -> Status {
    if !takes_edge_data() {
        return list.answer(first.element(0).cast(), nodes, Handle::NULL);
    }
    if !first.is_null() {
        first.fill(vec![0; second.get()?])?;
    }
    list.answer(second, nodes, Handle::NULL)
}

export!(
    #[names(
        cudaGraphAddDependencies,
        cudaGraphAddDependencies_v2,
        cuGraphAddDependencies,
        cuGraphAddDependencies_v2
    )]
    fn add(
        graph: Handle,
        from: List<Handle>,
        to: List<Handle>,
        fourth: usize,
        fifth: usize,
    ) -> Status {
        let graphs = &mut context()?.objects.graphs;
        for (from, to) in pairs(from, to, [fourth, fifth])? {
            require(from != to && graphs.node(from)?.graph == graph)?;
            let node = graphs.node(to)?;
            require(node.graph == graph && !node.dependencies.contains(&from))?;
            node.dependencies.push(from);
        }
        Ok(())
    }

    #[names(
        cudaGraphRemoveDependencies,
        cudaGraphRemoveDependencies_v2,
        cuGraphRemoveDependencies,
        cuGraphRemoveDependencies_v2
    )]
    fn remove(
        _graph: Handle,
        from: List<Handle>,
        to: List<Handle>,
        fourth: usize,
        fifth: usize,
    ) -> Status {
        let graphs = &mut context()?.objects.graphs;
        for (from, to) in pairs(from, to, [fourth, fifth])? {
            let dependencies = &mut graphs.node(to)?.dependencies;
            let index = dependencies.iter().position(|&dependency| dependency == from);
            dependencies.remove(index.ok_or(Error::INVALID_VALUE)?);
        }
        Ok(())
    }

    #[names(cudaGraphGetEdges, cudaGraphGetEdges_v2, cuGraphGetEdges, cuGraphGetEdges_v2)]
    fn get_all(
        graph: Handle,
        from: List<Handle>,
        to: List<Handle>,
        fourth: List<u64>,
        fifth: Out<usize>,
    ) -> Status {
        let graphs = &context()?.objects.graphs;
        let edges = (graphs.nodes_of(graph)?)
            .flat_map(|(handle, node)| node.dependencies.iter().map(move |&from| (from, handle)));
        let (starts, ends): (Vec<_>, Vec<_>) = edges.unzip();
        answer(from, &starts, fourth, fifth)?;
        answer(to, &ends, fourth, fifth)
    }

    #[names(
        cudaGraphNodeGetDependencies,
        cudaGraphNodeGetDependencies_v2,
        cuGraphNodeGetDependencies,
        cuGraphNodeGetDependencies_v2
    )]
    fn get_before(
        node: Handle,
        nodes: List<Handle>,
        third: List<u64>,
        fourth: Out<usize>,
    ) -> Status {
        answer(nodes, &context()?.objects.graphs.node(node)?.dependencies, third, fourth)
    }

    #[names(
        cudaGraphNodeGetDependentNodes,
        cudaGraphNodeGetDependentNodes_v2,
        cuGraphNodeGetDependentNodes,
        cuGraphNodeGetDependentNodes_v2
    )]
    fn get_after(
        node: Handle,
        nodes: List<Handle>,
        third: List<u64>,
        fourth: Out<usize>,
    ) -> Status {
        let graphs = &mut context()?.objects.graphs;
        let graph = graphs.node(node)?.graph;
        let after = graphs.nodes_of(graph)?.filter(|(_, other)| other.dependencies.contains(&node));
        answer(nodes, &after.map(|(handle, _)| handle).collect::<Vec<_>>(), third, fourth)
    }
);
