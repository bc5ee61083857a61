//! The graphs and their nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::instance::Instance;
use super::reservations::Reservations;
use super::user_objects::{References, UserObject};
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::{Handle, Table};
use crate::streams::CommandId;
use crate::work::{Conditional, ConditionalKind, Work};

#[derive(Default)]
pub struct Graphs {
    pub(super) graphs: Table<Graph>,
    pub(super) nodes: Table<Node>,
    pub(super) executables: Table<Executable>,
    pub(crate) reservations: Reservations,
    /// The references that the program holds itself.
    user_objects: References,
}

#[derive(Default)]
pub struct Graph {
    /// In the order in which they were added.
    pub nodes: Vec<Handle>,
    /// A node of another graph owns it.
    pub(crate) is_inner: bool,
    pub(super) user_objects: References,
    pub(crate) default_conditions: Vec<(Handle, u32)>,
}

pub struct Node {
    pub graph: Handle,
    /// No other in its graph has the same.
    pub number: u32,
    pub work: Work,
    pub dependencies: Vec<Handle>,
    /// `cudaGraphEdgeData`, by dependency, where it is not zero. It can only loosen the order.
    pub edge_data: BTreeMap<Handle, u64>,
    /// The node that this is a clone of.
    pub original: Option<Handle>,
    /// The addresses of a kernel's arguments, once the program has asked for them.
    pub arguments: Vec<u64>,
}

pub(crate) struct Executable {
    pub flags: u64,
    /// What it was made or last updated from.
    pub graph: Handle,
    /// A launch keeps it as it was, whatever updates follow.
    pub instance: Arc<Instance>,
    /// What the next launch waits for, in whichever stream.
    pub last_launch: Option<CommandId>,
}

impl Graphs {
    pub fn create(&mut self) -> Handle {
        self.graphs.add(Graph::default())
    }

    pub fn graph(&mut self, graph: Handle) -> Result<&mut Graph> {
        self.graphs.get_mut(graph).map_err(|_| Error::INVALID_VALUE)
    }

    pub fn node(&mut self, node: Handle) -> Result<&mut Node> {
        self.nodes.get_mut(node).map_err(|_| Error::INVALID_VALUE)
    }

    pub(crate) fn nodes_of(&self, graph: Handle) -> Result<impl Iterator<Item = (Handle, &Node)>> {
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
        require(dependencies.iter().collect::<BTreeSet<_>>().len() == dependencies.len())?;
        match &work {
            Work::Allocate(buffer) => self.reservations.add(buffer, graph),
            Work::Free(address) => self.reservations.note_free(*address, graph)?,
            _ => {}
        }
        for &inner in work.graphs() {
            self.graph(inner)?.is_inner = true;
        }
        let last = self.graph(graph)?.nodes.last().copied();
        let number = last.map_or(0, |last| self.nodes.0[&last].number + 1);
        let (edge_data, original, arguments) = Default::default();
        let node = self.nodes.add(Node {
            graph,
            number,
            work,
            dependencies,
            edge_data,
            original,
            arguments,
        });
        self.graph(graph)?.nodes.push(node);
        Ok(node)
    }

    pub(crate) fn with_ancestors(&self, mut pending: Vec<Handle>) -> BTreeSet<Handle> {
        let mut found = BTreeSet::new();
        while let Some(handle) = pending.pop() {
            if let (true, Ok(node)) = (found.insert(handle), self.nodes.get(handle)) {
                pending.extend(&node.dependencies);
            }
        }
        found
    }

    /// Such a graph cannot be cloned or lose a part, and has one instance at most.
    pub(crate) fn has_memory_nodes(&self, graph: Handle) -> bool {
        self.nodes_of(graph).into_iter().flatten().any(|(_, node)| {
            matches!(node.work, Work::Allocate(_) | Work::Free(_))
                || node.work.graphs().iter().any(|&inner| self.has_memory_nodes(inner))
        })
    }

    pub fn clone_graph(&mut self, original: Handle) -> Result<Handle> {
        require_or(!self.has_memory_nodes(original), Error::NOT_SUPPORTED)?;
        let nodes = self.nodes_of(original)?.map(|(handle, node)| (handle, node.work.clone()));
        let nodes: Vec<_> = nodes.collect();
        let clone = self.create();
        self.graph(clone)?.user_objects = self.graph(original)?.user_objects.clone();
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
            let node = self.node(handle)?;
            let dependencies = node.dependencies.iter().map(|it| copies[it]).collect();
            let edge_data =
                node.edge_data.iter().map(|(from, &data)| (copies[from], data)).collect();
            let copy = self.node(copy)?;
            (copy.dependencies, copy.edge_data, copy.original) =
                (dependencies, edge_data, Some(handle));
        }
        Ok(clone)
    }

    pub(crate) fn destroy_graph(&mut self, graph: Handle) -> Status {
        let graph = self.graphs.remove(graph).map_err(|_| Error::INVALID_VALUE)?;
        graph.nodes.into_iter().try_for_each(|node| self.forget_node(node))
    }

    fn forget_node(&mut self, node: Handle) -> Status {
        let work = self.nodes.remove(node)?.work;
        work.graphs().iter().try_for_each(|&graph| self.destroy_graph(graph))
    }

    pub fn destroy_node(&mut self, node: Handle) -> Status {
        let graph = self.node(node)?.graph;
        require_or(!self.has_memory_nodes(graph), Error::NOT_SUPPORTED)?;
        self.graph(graph)?.nodes.retain(|&other| other != node);
        for other in self.graph(graph)?.nodes.clone() {
            self.node(other)?.dependencies.retain(|&dependency| dependency != node);
        }
        self.forget_node(node)
    }

    pub fn roots(&self, graph: Handle) -> Result<Vec<Handle>> {
        let roots = self.nodes_of(graph)?.filter(|(_, node)| node.dependencies.is_empty());
        Ok(roots.map(|(handle, _)| handle).collect())
    }

    pub fn find_in_clone(&self, original: Handle, clone: Handle) -> Result<Handle> {
        let found = self.nodes_of(clone)?.find(|(_, node)| node.original == Some(original));
        Ok(found.ok_or(Error::INVALID_VALUE)?.0)
    }

    /// The work of a node that holds a copy of `child`, or else takes it over.
    pub fn child(&mut self, child: Handle, is_moved: bool) -> Result<Work> {
        if is_moved {
            require(!self.graph(child)?.is_inner).map(|()| Work::Graph(child))
        } else {
            self.clone_graph(child).map(Work::Graph)
        }
    }

    /// A condition for the graph's nodes. It has its `default` at the start of each launch.
    pub fn create_condition(&mut self, graph: Handle, default: Option<u32>) -> Result<Handle> {
        let condition = Handle::new();
        self.graph(graph)?.default_conditions.extend(default.map(|value| (condition, value)));
        Ok(condition)
    }

    /// With an empty graph for each body. `kind` is a `cudaGraphConditionalNodeType`.
    pub fn conditional(
        &mut self,
        condition: Handle,
        kind: u32,
        bodies: u32,
    ) -> Result<Conditional> {
        let kind = ConditionalKind::of(kind, bodies)?;
        Ok(Conditional { condition, kind, graphs: (0..bodies).map(|_| self.create()).collect() })
    }

    pub fn create_user_object(
        &mut self,
        destroy: extern "C" fn(u64),
        data: u64,
        count: u32,
    ) -> Result<Handle> {
        require(count as i32 > 0)?;
        let (handle, object) = (Handle::new(), Arc::new(UserObject { destroy, data }));
        self.user_objects.retain(handle, object, count).map(|()| handle)
    }

    /// `holder` is a graph, or `None` for the program. `is_moved` takes the references from the latter.
    pub fn retain_user_object(
        &mut self,
        holder: Option<Handle>,
        handle: Handle,
        count: u32,
        is_moved: bool,
    ) -> Status {
        let object = self.user_object(handle).ok_or(Error::INVALID_VALUE)?;
        self.references(holder)?;
        if is_moved {
            self.user_objects.release(handle, count)?;
        }
        self.references(holder)?.retain(handle, object, count)
    }

    pub fn release_user_object(
        &mut self,
        holder: Option<Handle>,
        handle: Handle,
        count: u32,
    ) -> Status {
        self.references(holder)?.release(handle, count)
    }

    fn user_object(&self, handle: Handle) -> Option<Arc<UserObject>> {
        let in_graphs = self.graphs.0.values().map(|graph| &graph.user_objects);
        [&self.user_objects].into_iter().chain(in_graphs).find_map(|it| it.get(handle))
    }

    fn references(&mut self, holder: Option<Handle>) -> Result<&mut References> {
        match holder {
            Some(graph) => Ok(&mut self.graph(graph)?.user_objects),
            None => Ok(&mut self.user_objects),
        }
    }
}
