//! The edges of a graph.

use super::table::{Graphs, Node};
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;

pub struct Edge {
    pub from: Handle,
    pub to: Handle,
    pub data: u64,
}

fn edges_into(to: Handle, node: &Node) -> impl Iterator<Item = Edge> {
    let data = |from| node.edge_data.get(from).copied().unwrap_or(0);
    node.dependencies.iter().map(move |from| Edge { from: *from, to, data: data(from) })
}

impl Graphs {
    pub fn edges(&self, graph: Handle) -> Result<Vec<Edge>> {
        Ok(self.nodes_of(graph)?.flat_map(|(handle, node)| edges_into(handle, node)).collect())
    }

    pub fn edges_into(&mut self, node: Handle) -> Result<Vec<Edge>> {
        Ok(edges_into(node, self.node(node)?).collect())
    }

    pub fn edges_out_of(&mut self, node: Handle) -> Result<Vec<Edge>> {
        let graph = self.node(node)?.graph;
        Ok(self.edges(graph)?.into_iter().filter(|edge| edge.from == node).collect())
    }

    pub fn add_edges(&mut self, graph: Handle, edges: Vec<Edge>) -> Status {
        for Edge { from, to, data } in edges {
            require(from != to && self.node(from)?.graph == graph)?;
            let node = self.node(to)?;
            require(node.graph == graph && !node.dependencies.contains(&from))?;
            node.dependencies.push(from);
            node.edge_data.extend((data != 0).then_some((from, data)));
        }
        Ok(())
    }

    pub fn remove_edges(&mut self, graph: Handle, edges: Vec<Edge>) -> Status {
        require_or(!self.has_memory_nodes(graph), Error::NOT_SUPPORTED)?;
        for Edge { from, to, .. } in edges {
            let node = self.node(to)?;
            require(node.graph == graph && node.dependencies.contains(&from))?;
            node.dependencies.retain(|&dependency| dependency != from);
            node.edge_data.remove(&from);
        }
        Ok(())
    }
}
