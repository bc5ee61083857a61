//! Graphs of work. A launch of one does its nodes one by one, in an order that the edges allow.

mod conditional;
mod edges;
mod executable;
mod nodes;
mod parameters;

use std::collections::{BTreeMap, BTreeSet};

pub use conditional::Conditional;

use crate::error::{Error, Result, Status, require};
use crate::ffi::entry::Call;
use crate::ffi::{List, Out};
use crate::registration::is_cuda_12;
use crate::state::{Handle, Table, context};
use crate::work::Work;

#[derive(Default)]
pub struct Graphs {
    graphs: Table<Graph>,
    nodes: Table<Node>,
    executables: Table<executable::Executable>,
}

#[derive(Default)]
pub struct Graph {
    /// In the order in which they were added.
    nodes: Vec<Handle>,
    /// Something that cannot be captured happened during its capture.
    pub is_spoiled: bool,
    default_conditions: Vec<(Handle, u32)>,
}

struct Node {
    graph: Handle,
    work: Work,
    dependencies: Vec<Handle>,
    /// The node that this is a clone of.
    original: Option<Handle>,
    /// The addresses of a kernel's arguments, once the program has asked for them.
    arguments: Vec<u64>,
}

/// Whether the current call is the form that has edge data among its arguments. It took over the
/// plain name in the runtime API of CUDA 13.
pub fn takes_edge_data() -> bool {
    let call = Call::current();
    call.name().ends_with("_v2") || call.is_runtime() && !is_cuda_12()
}

impl Graphs {
    pub fn create(&mut self) -> Handle {
        self.graphs.add(Graph::default())
    }

    pub fn graph(&mut self, graph: Handle) -> Result<&mut Graph> {
        self.graphs.get_mut(graph).map_err(|_| Error::INVALID_VALUE)
    }

    fn node(&mut self, node: Handle) -> Result<&mut Node> {
        self.nodes.get_mut(node).map_err(|_| Error::INVALID_VALUE)
    }

    fn nodes_of(&self, graph: Handle) -> Result<impl Iterator<Item = (Handle, &Node)>> {
        let handles = &self.graphs.get(graph).map_err(|_| Error::INVALID_VALUE)?.nodes;
        Ok(handles.iter().map(|handle| (*handle, &self.nodes.0[handle])))
    }

    pub fn add_node(
        &mut self,
        graph: Handle,
        dependencies: Vec<Handle>,
        work: Work,
    ) -> Result<Handle> {
        self.graph(graph)?;
        for &dependency in &dependencies {
            require(self.node(dependency)?.graph == graph)?;
        }
        let node =
            self.nodes.add(Node { graph, work, dependencies, original: None, arguments: vec![] });
        self.graph(graph)?.nodes.push(node);
        Ok(node)
    }

    pub fn with_ancestors(&self, mut pending: Vec<Handle>) -> BTreeSet<Handle> {
        let mut found = BTreeSet::new();
        while let Some(handle) = pending.pop() {
            if let (true, Ok(node)) = (found.insert(handle), self.nodes.get(handle)) {
                pending.extend(&node.dependencies);
            }
        }
        found
    }

    fn clone_graph(&mut self, original: Handle) -> Result<Handle> {
        let nodes = self.nodes_of(original)?.map(|(handle, node)| (handle, node.work.clone()));
        let nodes: Vec<_> = nodes.collect();
        let clone = self.create();
        let mut copies = BTreeMap::new();
        for (handle, mut work) in nodes {
            match &mut work {
                Work::Graph(child) => *child = self.clone_graph(*child)?,
                Work::Conditional(_) => return Err(Error::NOT_SUPPORTED),
                _ => {}
            }
            copies.insert(handle, self.add_node(clone, Vec::new(), work)?);
        }
        for (&handle, &copy) in &copies {
            let dependencies =
                self.node(handle)?.dependencies.iter().map(|it| copies[it]).collect();
            let copy = self.node(copy)?;
            (copy.dependencies, copy.original) = (dependencies, Some(handle));
        }
        Ok(clone)
    }

    fn destroy_graph(&mut self, graph: Handle) -> Status {
        let graph = self.graphs.remove(graph).map_err(|_| Error::INVALID_VALUE)?;
        graph.nodes.into_iter().try_for_each(|node| self.forget_node(node))
    }

    fn forget_node(&mut self, node: Handle) -> Status {
        let work = self.nodes.remove(node)?.work;
        work.graphs().iter().try_for_each(|&graph| self.destroy_graph(graph))
    }
}

export!(
    #[names(cudaGraphCreate, cuGraphCreate)]
    fn create(graph: Out<Handle>, flags: u32) -> Status {
        require(flags == 0)?;
        graph.set(context()?.objects.graphs.create())
    }

    #[names(cudaGraphDestroy, cuGraphDestroy)]
    fn destroy(graph: Handle) -> Status {
        context()?.objects.graphs.destroy_graph(graph)
    }

    #[names(cudaGraphClone, cuGraphClone)]
    fn clone(copy: Out<Handle>, original: Handle) -> Status {
        copy.set(context()?.objects.graphs.clone_graph(original)?)
    }

    #[names(cudaGraphNodeFindInClone, cuGraphNodeFindInClone)]
    fn find_in_clone(copy: Out<Handle>, original: Handle, clone: Handle) -> Status {
        let graphs = &context()?.objects.graphs;
        let found = graphs.nodes_of(clone)?.find(|(_, node)| node.original == Some(original));
        copy.set(found.ok_or(Error::INVALID_VALUE)?.0)
    }

    #[names(cudaGraphGetNodes, cuGraphGetNodes)]
    fn get_nodes(graph: Handle, nodes: List<Handle>, count: Out<usize>) -> Status {
        nodes.answer(count, &context()?.objects.graphs.graph(graph)?.nodes, Handle::NULL)
    }

    #[names(cudaGraphGetRootNodes, cuGraphGetRootNodes)]
    fn get_roots(graph: Handle, nodes: List<Handle>, count: Out<usize>) -> Status {
        let graphs = &context()?.objects.graphs;
        let roots = graphs.nodes_of(graph)?.filter(|(_, node)| node.dependencies.is_empty());
        nodes.answer(count, &roots.map(|(handle, _)| handle).collect::<Vec<_>>(), Handle::NULL)
    }

    #[names(cudaGraphNodeGetType, cuGraphNodeGetType)]
    fn get_node_type(node: Handle, node_type: Out<u32>) -> Status {
        node_type.set(context()?.objects.graphs.node(node)?.work.node_type())
    }

    #[names(cudaGraphDestroyNode, cuGraphDestroyNode)]
    fn destroy_node(node: Handle) -> Status {
        let graphs = &mut context()?.objects.graphs;
        let graph = graphs.node(node)?.graph;
        graphs.graph(graph)?.nodes.retain(|&other| other != node);
        for other in graphs.graph(graph)?.nodes.clone() {
            graphs.node(other)?.dependencies.retain(|&dependency| dependency != node);
        }
        graphs.forget_node(node)
    }
);
