//! A graph as it was when it was instantiated, and the changes that it can still take.
//!
//! An update pairs the nodes of two graphs as the driver does: first those that nothing depends on,
//! in the order in which they were added, then the dependencies of each pair, edge by edge. The
//! graphs have the same topology if that never pairs a node with two others.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::user_objects::References;
use crate::error::{Result, require};
use crate::handle::Handle;
use crate::work::Work;

#[derive(Clone)]
pub struct Instance {
    /// In the order in which they were added.
    pub nodes: Vec<InstanceNode>,
    /// An order of the nodes that the edges allow.
    pub order: Vec<usize>,
    /// The values that conditions take at each launch.
    pub default_conditions: Vec<(Handle, u32)>,
    pub(super) user_objects: References,
}

#[derive(Clone)]
pub struct InstanceNode {
    /// In the graph that was instantiated.
    pub handle: Handle,
    pub work: Work,
    /// A child graph, or the bodies of a conditional node.
    pub inner: Vec<Arc<Instance>>,
    pub is_enabled: bool,
    pub dependencies: Vec<usize>,
}

/// `cudaGraphExecUpdateResult`
#[derive(Clone, Copy)]
pub enum Change {
    Topology = 2,
    NodeType = 3,
    Parameters = 5,
    Attributes = 8,
}

/// Why an update fails, at which node of the new graph, and at which of its dependencies.
pub struct UpdateFailure(pub Change, pub Handle, pub Handle);

type Outcome<T> = std::result::Result<T, UpdateFailure>;

/// Kahn's algorithm. Of the nodes that are ready, the one that was added first comes next.
pub(super) fn topological_order(nodes: &[InstanceNode]) -> Result<Vec<usize>> {
    let mut dependents = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.dependencies.iter().for_each(|&dependency| dependents[dependency].push(index));
    }
    let mut awaited: Vec<_> = nodes.iter().map(|node| node.dependencies.len()).collect();
    let mut ready: BTreeSet<_> = (0..nodes.len()).filter(|&index| awaited[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop_first() {
        order.push(index);
        for &dependent in &dependents[index] {
            awaited[dependent] -= 1;
            ready.extend((awaited[dependent] == 0).then_some(dependent));
        }
    }
    // Whatever is left lies on a cycle.
    require(order.len() == nodes.len()).map(|()| order)
}

/// What forbids new work in the place of old, if anything does.
pub fn forbidden_change(old: &Work, new: &Work, heeds_priorities: bool) -> Option<Change> {
    let is_one_row = |extent: [u64; 3]| extent[1..] == [1, 1];
    let unless = |is_allowed: bool, change| (!is_allowed).then_some(change);
    match (old, new) {
        (Work::Kernel(old), Work::Kernel(new)) => unless(
            old.shape.cooperative == new.shape.cooperative
                && (!heeds_priorities || old.attributes.priority() == new.attributes.priority()),
            Change::Attributes,
        ),
        (Work::Fill(old), Work::Fill(new)) => unless(
            is_one_row(old.extent) && is_one_row(new.extent)
                || (old.extent, old.element_bytes) == (new.extent, new.element_bytes),
            Change::Parameters,
        ),
        (Work::Copy(old), Work::Copy(new)) => unless(
            is_one_row(old.extent) && is_one_row(new.extent) && new.extent[0] > 0
                || old.extent == new.extent,
            Change::Parameters,
        ),
        (Work::Conditional(old), Work::Conditional(new)) => {
            unless(old.has_form_of(new), Change::Parameters)
        }
        _ => unless(old.node_type() == new.node_type(), Change::NodeType),
    }
}

impl Instance {
    /// Itself, and the instances within it at any depth.
    pub fn with_inner(&self) -> Vec<&Instance> {
        let inner = self.nodes.iter().flat_map(|node| &node.inner);
        [self].into_iter().chain(inner.flat_map(|it| it.with_inner())).collect()
    }

    pub fn node(&mut self, handle: Handle) -> Option<&mut InstanceNode> {
        // Handles grow, so the nodes are sorted by them.
        match self.nodes.binary_search_by_key(&handle, |node| node.handle) {
            Ok(index) => Some(&mut self.nodes[index]),
            Err(_) => {
                let mut inner = self.nodes.iter_mut().flat_map(|node| &mut node.inner);
                inner.find_map(|it| Arc::make_mut(it).node(handle))
            }
        }
    }

    /// Itself with the work of `new`. Its nodes keep their handles, and stay enabled or not.
    pub fn updated(&self, new: &Instance, heeds_priorities: bool) -> Outcome<Instance> {
        let mut nodes = self.nodes.clone();
        for (new, old) in new.nodes.iter().zip(self.partners_of(new)?) {
            let node = &mut nodes[old];
            if let Some(change) = forbidden_change(&node.work, &new.work, heeds_priorities) {
                return Err(UpdateFailure(change, new.handle, Handle::NULL));
            }
            node.work = new.work.clone();
            for (old, new) in node.inner.iter_mut().zip(&new.inner) {
                *old = Arc::new(old.updated(new, heeds_priorities)?);
            }
        }
        Ok(Instance {
            nodes,
            order: self.order.clone(),
            default_conditions: new.default_conditions.clone(),
            user_objects: new.user_objects.clone(),
        })
    }

    /// The nodes that nothing depends on, from the last to the first.
    fn exits(&self) -> Vec<usize> {
        let inner: BTreeSet<_> = self.nodes.iter().flat_map(|node| &node.dependencies).collect();
        (0..self.nodes.len()).rev().filter(|index| !inner.contains(index)).collect()
    }

    /// For each node of `new`, the index of its partner here.
    fn partners_of(&self, new: &Instance) -> Outcome<Vec<usize>> {
        let node =
            |index: Option<usize>| index.map_or(Handle::NULL, |index| new.nodes[index].handle);
        let mismatch = |at, from| Err(UpdateFailure(Change::Topology, node(at), node(from)));
        let (old_exits, new_exits) = (self.exits(), new.exits());
        if self.nodes.len() != new.nodes.len() {
            return mismatch(None, None);
        }
        if old_exits.len() != new_exits.len() {
            return mismatch(new_exits.get(old_exits.len()).copied(), None);
        }
        let mut pending: VecDeque<_> = new_exits.into_iter().zip(old_exits).collect();
        let mut partners: BTreeMap<_, _> = pending.iter().copied().collect();
        let mut taken: BTreeSet<_> = partners.values().copied().collect();
        while let Some((at, old)) = pending.pop_front() {
            let (new_edges, old_edges) =
                (&new.nodes[at].dependencies, &self.nodes[old].dependencies);
            if new_edges.len() != old_edges.len() {
                return mismatch(Some(at), None);
            }
            for (&from, &old_from) in new_edges.iter().zip(old_edges) {
                match partners.get(&from) {
                    Some(&partner) if partner == old_from => {}
                    None if taken.insert(old_from) => {
                        partners.insert(from, old_from);
                        pending.push_back((from, old_from));
                    }
                    _ => return mismatch(Some(at), Some(from)),
                }
            }
        }
        Ok(partners.into_values().collect())
    }
}
