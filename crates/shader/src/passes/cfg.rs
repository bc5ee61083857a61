//! The control-flow graph: predecessors, dominators, post-dominators and loops.

use std::ops::RangeInclusive;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::ir::Code;

pub(crate) struct Cfg {
    pub predecessors: Vec<Vec<usize>>,
    /// The nearest block that every path to a block passes.
    pub dominator: Vec<Option<usize>>,
    /// The nearest block that every path from a block to the end passes.
    pub post_dominator: Vec<Option<usize>>,
    /// For a loop's header, the last block that leads back to it.
    pub loop_end: Vec<Option<usize>>,
    /// The header of the innermost loop that a block lies in, not counting one that it heads.
    outer_header: Vec<Option<usize>>,
}

impl Cfg {
    pub fn new(code: &Code) -> Cfg {
        let count = code.blocks.len();
        let exits = code.blocks.iter().enumerate();
        let edges: Vec<_> = exits
            .flat_map(|(from, block)| block.exit.targets.iter().map(move |&to| (from, to)))
            .collect();
        let mut predecessors = vec![Vec::new(); count];
        let mut loop_end = vec![None; count];
        for &(from, to) in &edges {
            predecessors[to].push(from);
            if to <= from {
                loop_end[to] = Some(from);
            }
        }
        let mut open: Vec<usize> = Vec::new();
        let outer_header = (0..count).map(|block| {
            open.retain(|&header| loop_end[header] >= Some(block));
            let outer = open.last().copied();
            open.extend(loop_end[block].map(|_| block));
            outer
        });
        Cfg {
            outer_header: outer_header.collect(),
            dominator: dominators(count, 0, edges.iter().copied()),
            post_dominator: dominators(
                count,
                count - 1,
                edges.iter().map(|&(from, to)| (to, from)),
            ),
            predecessors,
            loop_end,
        }
    }

    /// The blocks of each loop around a block, from the innermost out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = RangeInclusive<usize>> {
        let headers = std::iter::successors(Some(block), |&inner| self.outer_header[inner]);
        headers.filter_map(|header| Some(header..=self.loop_end[header]?))
    }
}

/// Each node's immediate dominator.
pub(crate) fn dominators(
    nodes: usize,
    root: usize,
    edges: impl Iterator<Item = (usize, usize)>,
) -> Vec<Option<usize>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(nodes, 0);
    let indices: Vec<_> = (0..nodes).map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(edges.map(|(from, to)| (indices[from], indices[to])));
    let tree = simple_fast(&graph, indices[root]);
    indices.into_iter().map(|node| tree.immediate_dominator(node).map(NodeIndex::index)).collect()
}
