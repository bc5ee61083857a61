//! Launching graphs, and changing the work of their nodes.

use crate::attributes::{self, COOPERATIVE, Value};
use crate::error::{Error, Result, Status, require, require_or};
use crate::graphs::forbidden_change;
use crate::handle::Handle;
use crate::session::Session;
use crate::work::{KernelCall, Work};

impl Session {
    pub fn launch_graph(&mut self, executable: Handle, stream: Handle) -> Status {
        self.make_room();
        self.graphs.executable(executable)?;
        let stream = self.uncaptured_stream(stream)?.id;
        self.announce_caller();
        let end = self.append_graph(stream, executable)?;
        self.wait_if_blocking(end)
    }

    pub fn destroy_graph(&mut self, graph: Handle) -> Status {
        require_or(!self.captures.is_building(graph), Error::ILLEGAL_STATE)?;
        require(!self.graphs.graph(graph)?.is_inner)?;
        self.graphs.destroy_graph(graph)
    }

    /// Gives a node other work of the same type, in its graph or else in an instance of the graph.
    pub fn change_node(
        &mut self,
        executable: Option<Handle>,
        node: Handle,
        mut new: Work,
    ) -> Status {
        let old = self.graphs.work_of(executable, node)?.clone();
        require(old.node_type() == new.node_type())?;
        match (&old, &mut new, executable) {
            (Work::Kernel(old), Work::Kernel(new), _) => self.take_attributes(new, old)?,
            (_, Work::Allocate(_) | Work::Free(_) | Work::Conditional(_), _) => {
                return Err(Error::NOT_SUPPORTED);
            }
            (_, &mut Work::Graph(child), Some(executable)) => {
                let graphs = &mut self.graphs;
                return graphs
                    .update_child(executable, node, child)
                    .and(graphs.destroy_graph(child));
            }
            (&Work::Graph(replaced), &mut Work::Graph(child), None) => {
                self.graphs.graph(child)?.is_inner = true;
                self.graphs.destroy_graph(replaced)?;
            }
            _ => {}
        }
        require(executable.is_none() || forbidden_change(&old, &new, false).is_none())?;
        *self.graphs.work_of(executable, node)? = new;
        Ok(())
    }

    /// A kernel node's attributes outlast any change of its parameters.
    pub fn node_attribute(&mut self, node: Handle, id: u32) -> Result<Value> {
        let call = self.kernel_node(node)?;
        Ok(match id {
            COOPERATIVE => attributes::value_of(call.shape.cooperative.into()),
            _ => call.attributes.get(id),
        })
    }

    pub fn set_node_attribute(&mut self, node: Handle, id: u32, value: Value) -> Status {
        self.change_attributes(node, |session, call| session.set_launch_attribute(call, id, value))
    }

    pub fn copy_node_attributes(&mut self, target: Handle, source: Handle) -> Status {
        let source = self.kernel_node(source)?.clone();
        self.change_attributes(target, |session, call| session.take_attributes(call, &source))
    }

    fn take_attributes(&self, to: &mut KernelCall, from: &KernelCall) -> Status {
        (to.attributes, to.shape.cooperative) = (from.attributes.clone(), from.shape.cooperative);
        let named = [(attributes::CLUSTER_SIZE, from.attributes.get(attributes::CLUSTER_SIZE))];
        to.shape.cluster = attributes::cluster_in(&named).or(to.cluster_rules.size);
        self.check_fit(to)
    }

    fn kernel_node(&mut self, node: Handle) -> Result<&mut KernelCall> {
        match &mut self.graphs.node(node)?.work {
            Work::Kernel(call) => Ok(call),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    /// The parameters stay where they are, since the program may have pointers to them.
    fn change_attributes(
        &mut self,
        node: Handle,
        change: impl FnOnce(&Session, &mut KernelCall) -> Status,
    ) -> Status {
        let mut changed = self.kernel_node(node)?.clone();
        change(self, &mut changed)?;
        let call = self.kernel_node(node)?;
        (call.attributes, call.shape) = (changed.attributes, changed.shape);
        Ok(())
    }
}
