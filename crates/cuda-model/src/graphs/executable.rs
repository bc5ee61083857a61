//! Instantiating graphs, and updating the results.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::instance::{Instance, InstanceNode, UpdateFailure, topological_order};
use super::table::{Executable, Graphs};
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;
use crate::work::Work;

// `cudaGraphInstantiateFlags`
pub const FREE_ON_LAUNCH: u64 = 1;
const DEVICE_LAUNCH: u64 = 4;
const NODE_PRIORITY: u64 = 8;

impl Graphs {
    pub fn instantiate(&mut self, graph: Handle, flags: u64) -> Result<Handle> {
        require(flags & !(FREE_ON_LAUNCH | DEVICE_LAUNCH | NODE_PRIORITY) == 0)?;
        let instance = Arc::new(self.instance_for(Handle::NULL, graph)?);
        Ok(self.executables.add(Executable { flags, graph, instance, last_launch: None }))
    }

    pub fn destroy_executable(&mut self, executable: Handle) -> Status {
        require(self.executables.remove(executable).is_ok())
    }

    pub fn flags_of(&mut self, executable: Handle) -> Result<u64> {
        Ok(self.executable(executable)?.flags)
    }

    /// Gives it the work of `graph`, or says what forbids that.
    pub fn update(&mut self, handle: Handle, graph: Handle) -> Result<Option<UpdateFailure>> {
        let new = self.instance_for(handle, graph)?;
        let executable = self.executable(handle)?;
        let updated = executable.instance.updated(&new, executable.flags & NODE_PRIORITY != 0);
        Ok(updated.map(|it| (executable.instance, executable.graph) = (Arc::new(it), graph)).err())
    }

    pub fn update_child(&mut self, executable: Handle, node: Handle, child: Handle) -> Status {
        let heeds_priorities = self.executable(executable)?.flags & NODE_PRIORITY != 0;
        let new = self.instance_of(child)?;
        let InstanceNode { work: Work::Graph(_), inner, .. } =
            self.instance_node(executable, node)?
        else {
            return Err(Error::INVALID_VALUE);
        };
        let updated = inner[0].updated(&new, heeds_priorities);
        inner[0] = updated.map(Arc::new).map_err(|_| Error::GRAPH_UPDATE_FAILURE)?;
        Ok(())
    }

    /// Only kernels, copies and fills can be switched off.
    pub fn is_enabled(&mut self, executable: Handle, node: Handle) -> Result<&mut bool> {
        let node = self.instance_node(executable, node)?;
        require(matches!(
            node.work,
            Work::Kernel(_) | Work::Compute(_) | Work::Copy(_) | Work::Fill(_)
        ))?;
        Ok(&mut node.is_enabled)
    }

    /// In its graph, or else in an instance of the graph.
    pub(crate) fn work_of(
        &mut self,
        executable: Option<Handle>,
        node: Handle,
    ) -> Result<&mut Work> {
        Ok(match executable {
            Some(executable) => &mut self.instance_node(executable, node)?.work,
            None => &mut self.node(node)?.work,
        })
    }

    pub(crate) fn executable(&mut self, executable: Handle) -> Result<&mut Executable> {
        self.executables.get_mut(executable).map_err(|_| Error::INVALID_VALUE)
    }

    fn instance_node(&mut self, executable: Handle, node: Handle) -> Result<&mut InstanceNode> {
        let instance = Arc::make_mut(&mut self.executable(executable)?.instance);
        instance.node(node).ok_or(Error::INVALID_VALUE)
    }

    /// The instance that `executable` may have of `graph`.
    fn instance_for(&mut self, executable: Handle, graph: Handle) -> Result<Instance> {
        if self.has_memory_nodes(graph) {
            let mut others = self.executables.0.iter().filter(|(handle, _)| **handle != executable);
            let is_taken = others.any(|(_, other)| other.graph == graph);
            require_or(!is_taken && !self.graph(graph)?.is_inner, Error::NOT_SUPPORTED)?;
        }
        self.instance_of(graph)
    }

    fn instance_of(&self, handle: Handle) -> Result<Instance> {
        let indexes: BTreeMap<_, _> = self.nodes_of(handle)?.map(|it| it.0).zip(0..).collect();
        let mut nodes = Vec::new();
        for (handle, node) in self.nodes_of(handle)? {
            let inner =
                node.work.graphs().iter().map(|&inner| self.instance_of(inner).map(Arc::new));
            nodes.push(InstanceNode {
                handle,
                work: node.work.clone(),
                inner: inner.collect::<Result<_>>()?,
                is_enabled: true,
                dependencies: node.dependencies.iter().map(|it| indexes[it]).collect(),
            });
        }
        let graph = self.graphs.get(handle)?;
        Ok(Instance {
            order: topological_order(&nodes)?,
            nodes,
            default_conditions: graph.default_conditions.clone(),
            user_objects: graph.user_objects.clone(),
        })
    }
}
