//! What each branch controls: the transitive closure of control dependence (Ferrante, Ottenstein
//! and Warren), kept as [`Spans`].
//!
//! A path from a branch to its join climbs the post-dominator tree, in segments of straight code.
//! The branch controls those segments, and whatever the branch at the end of each controls. The
//! branches of one loop depend on one another, so they are closed as one strongly connected
//! component, inner components first. No segment looks inside a nested branch, which keeps deep
//! nests and long chains linear.

use std::cell::OnceCell;
use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use sass::Opcode;

use super::{Code, Spans};

/// Each list but `between` has one entry for each instruction.
pub(super) struct Control {
    /// The last instruction of the straight code that starts there.
    ends: Vec<usize>,
    /// An index into `between`.
    components: Vec<usize>,
    between: Vec<Spans>,
    onward: Vec<OnceCell<Spans>>,
}

/// Straight code, and the instruction that ends it if the way goes on past that.
type Segment = (Range<usize>, Option<usize>);

impl Control {
    fn new(code: &Code) -> Control {
        let mut ends: Vec<_> = (0..code.len()).collect();
        for at in (0..code.len()).rev().filter(|&at| code.successors(at) == [at + 1]) {
            ends[at] = ends[at + 1];
        }
        let segments_of = |at: usize| {
            let (ends, ways) = (&ends, if ends[at] == at { code.successors(at) } else { &[] });
            ways.iter().flat_map(move |&first| segments(code, ends, first, code.join(at)))
        };
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = (0..code.len()).map(|_| graph.add_node(())).collect();
        for (at, &node) in nodes.iter().enumerate() {
            let inner = segments_of(at).filter_map(|(_, end)| end);
            graph.extend_with_edges(inner.map(|end| (node, nodes[end])));
        }

        let (mut components, mut between) = (vec![0; code.len()], Vec::<Spans>::new());
        for members in kosaraju_scc(&graph) {
            members.iter().for_each(|node| components[node.index()] = between.len());
            let mut ranges = Vec::new();
            for (range, end) in members.iter().flat_map(|node| segments_of(node.index())) {
                let inner = end.and_then(|end| between.get(components[end]));
                ranges.extend(inner.into_iter().flat_map(Spans::ranges).chain([range]));
            }
            between.push(ranges.into_iter().collect());
        }
        Control { ends, components, between, onward: vec![OnceCell::new(); code.len()] }
    }
}

/// The way from `first` to `stop`, which post-dominates it, or to the end.
fn segments(
    code: &Code,
    ends: &[usize],
    first: usize,
    stop: Option<usize>,
) -> impl Iterator<Item = Segment> {
    let segment = move |at: usize| match stop {
        Some(stop) if (at..=ends[at]).contains(&stop) => (at..stop, None),
        _ => (at..ends[at] + 1, Some(ends[at])),
    };
    std::iter::successors(Some(segment(first)), move |&(_, end)| Some(segment(code.join(end?)?)))
}

impl Code {
    fn control(&self) -> &Control {
        self.control.get_or_init(|| Control::new(self))
    }

    /// What may run after a branch, before its ways meet again. These are the members of its
    /// [`Code::region`], at a cost that does not grow with their number.
    pub fn between(&self, branch: usize) -> &Spans {
        let control = self.control();
        &control.between[control.components[branch]]
    }

    /// An instruction, and all that may run after it in its function.
    pub fn onward(&self, first: usize) -> &Spans {
        let Control { ends, onward, .. } = self.control();
        let way = segments(self, ends, first, None).map(|(range, _)| range);
        let unknown: Vec<_> = way.take_while(|range| onward[range.start].get().is_none()).collect();
        for range in unknown.into_iter().rev() {
            let (start, end) = (range.start, range.end - 1);
            let later = self.join(end).and_then(|join| onward[join].get());
            let rest = later.into_iter().chain([self.between(end)]).flat_map(Spans::ranges);
            onward[start].get_or_init(|| rest.chain([range]).collect());
        }
        onward[first].get().expect("the way starts at `first`")
    }

    /// What may run while the lanes that part at a branch or an exit are apart.
    pub fn apart_after(&self, at: usize) -> &Spans {
        match self.instructions[at].opcode {
            Opcode::EXIT | Opcode::KILL => self.onward(at),
            _ => self.between(at),
        }
    }

    /// Whether one of a branch's successors may lead back to it before its ways meet.
    pub fn leads_back(&self, branch: usize, successor: usize) -> bool {
        segments(self, &self.control().ends, successor, self.join(branch)).any(|(range, end)| {
            range.contains(&branch) || end.is_some_and(|end| self.between(end).contains(branch))
        })
    }

    /// Whether a flow instruction decides if a loop goes round again.
    pub fn controls_loop(&self, at: usize) -> bool {
        let has_way = |back| self.successors(at).iter().any(|&to| self.leads_back(at, to) == back);
        self.in_cycle(at)
            && (self.instructions[at].opcode == Opcode::EXIT
                || self.between(at).contains(at) && has_way(true) && has_way(false))
    }
}
