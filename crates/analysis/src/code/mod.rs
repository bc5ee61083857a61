//! A kernel's SASS as a graph of instructions.
//!
//! It is a control-flow graph with one node for each instruction. A branch's join is its immediate
//! post-dominator, and cycles are the strongly connected components. Regions, control dependence
//! and dataflow are worked out when first asked for.

mod control;
mod dataflow;
mod dependence;
mod sites;
mod spans;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use profile::{InstructionCounts, Kernel};
use sass::{Instruction, Opcode, Operand, Predicate, Value};

use control::Control;
use dataflow::Dataflow;
pub use dependence::{Dependence, dependences};
pub use sites::{Purpose, Site, Use, find_sites};
pub use spans::Spans;

/// Instructions are known by their index in the kernel. A call's successor is the next
/// instruction, so each function is a graph of its own.
pub struct Code {
    pub instructions: Vec<Instruction>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// The first instruction of the function that each direct call enters.
    callees: HashMap<usize, usize>,
    /// The direct calls of each function, in order, by its first instruction.
    callers: HashMap<usize, Vec<usize>>,
    /// The first instruction of each function, in order.
    entries: Vec<usize>,
    /// For each instruction, the first that all paths from it share.
    joins: Vec<Option<usize>>,
    in_cycle: Vec<bool>,
    regions: Vec<OnceCell<Box<Region>>>,
    control: OnceCell<Control>,
    dataflow: Dataflow,
    dependences: OnceCell<Vec<Dependence>>,
}

/// What may run between a branch and the place where its ways meet again.
pub struct Region {
    /// For each successor of the branch, what it leads to, in order of instruction.
    pub sides: Vec<Vec<usize>>,
    /// All of those, in order.
    pub members: Vec<usize>,
    pub join: Option<usize>,
}

impl Region {
    pub fn contains(&self, instruction: usize) -> bool {
        self.members.binary_search(&instruction).is_ok()
    }
}

impl Code {
    pub fn new(kernel: &Kernel) -> Code {
        let instructions: Vec<_> = kernel.instructions.iter().map(parse).collect();
        let len = instructions.len();
        let starts_section =
            |&at: &usize| at == 0 || instructions[at].offset <= instructions[at - 1].offset;
        let sections: Vec<_> = (0..len).filter(starts_section).collect();
        let mut entries: Vec<_> = kernel.functions.iter().map(|function| function.first).collect();
        entries.extend(&sections);
        entries.sort_unstable();
        entries.dedup();

        let mut code = Code {
            instructions,
            successors: vec![Vec::new(); len],
            predecessors: vec![Vec::new(); len],
            callees: HashMap::new(),
            callers: HashMap::new(),
            entries,
            joins: Vec::new(),
            in_cycle: vec![false; len],
            regions: (0..len).map(|_| OnceCell::new()).collect(),
            control: OnceCell::new(),
            dataflow: Dataflow::default(),
            dependences: OnceCell::new(),
        };
        code.connect(kernel, &sections);
        code.connect_indirect_branches();
        code.find_joins_and_cycles();
        code
    }

    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    /// The next instruction comes first, if it is among them.
    pub fn successors(&self, at: usize) -> &[usize] {
        &self.successors[at]
    }

    pub fn predecessors(&self, at: usize) -> &[usize] {
        &self.predecessors[at]
    }

    pub fn callee(&self, call: usize) -> Option<usize> {
        self.callees.get(&call).copied()
    }

    /// The direct calls of the function that an instruction lies in, in order.
    pub fn callers(&self, at: usize) -> Vec<usize> {
        self.callers.get(&self.function(at).start).cloned().unwrap_or_default()
    }

    /// For each function, by its first instruction, the call from another that ran most often.
    pub fn busiest_calls(&self, counts: &[InstructionCounts]) -> HashMap<usize, usize> {
        let each = self.callers.iter().filter_map(|(&entry, calls)| {
            let body = self.function(entry);
            let outside = calls.iter().rev().filter(|call| !body.contains(call));
            Some((entry, *outside.max_by_key(|&&call| counts[call].executed)?))
        });
        each.collect()
    }

    /// The instructions of the function that one lies in.
    pub fn function(&self, at: usize) -> std::ops::Range<usize> {
        range_around(&self.entries, at, self.len())
    }

    /// The instructions of each function, in order.
    pub fn functions(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.entries.iter().map(|&entry| self.function(entry))
    }

    pub fn in_cycle(&self, at: usize) -> bool {
        self.in_cycle[at]
    }

    /// Its immediate post-dominator: the first instruction that all paths from it share.
    pub fn join(&self, at: usize) -> Option<usize> {
        self.joins[at]
    }

    /// It lists every member, so asking for each branch of a deep nest takes quadratic time.
    /// [`Code::between`] does not.
    pub fn region(&self, branch: usize) -> &Region {
        self.regions[branch].get_or_init(|| {
            let join = self.joins[branch];
            let ways = self.successors[branch].iter();
            let sides: Vec<_> = ways.map(|&first| self.reachable(first, join)).collect();
            let mut members = sides.concat();
            members.sort_unstable();
            members.dedup();
            Box::new(Region { sides, members, join })
        })
    }

    /// In order of instruction, without `stop` and what lies only beyond it.
    pub fn reachable(&self, first: usize, stop: Option<usize>) -> Vec<usize> {
        let mut seen = HashSet::new();
        let (mut waiting, mut reached) = (vec![first], Vec::new());
        while let Some(at) = waiting.pop() {
            if Some(at) != stop && seen.insert(at) {
                reached.push(at);
                waiting.extend(&self.successors[at]);
            }
        }
        reached.sort_unstable();
        reached
    }

    fn link(&mut self, from: usize, to: usize) {
        if self.predecessors[to].last() != Some(&from) {
            self.successors[from].push(to);
            self.predecessors[to].push(from);
        }
    }

    fn connect(&mut self, kernel: &Kernel, sections: &[usize]) {
        let named: HashMap<_, _> = kernel
            .functions
            .iter()
            .map(|function| (function.symbol.as_str(), function.first))
            .collect();
        for at in 0..self.len() {
            let instruction = &self.instructions[at];
            let section = range_around(sections, at, self.len());
            let at_offset = |offset| {
                let within = &self.instructions[section.clone()];
                Some(
                    section.start
                        + within.binary_search_by_key(&offset, |other| other.offset).ok()?,
                )
            };
            let by_name = instruction.operands.iter().find_map(|operand| match operand {
                Operand::Function(name) => named.get(name.as_str()).copied(),
                _ => None,
            });
            let target = instruction
                .target()
                .and_then(at_offset)
                .or(by_name)
                .filter(|_| !is_indirect(instruction));
            // The compiler also uses `CALL` as a long jump.
            let jumps = match instruction.opcode {
                Opcode::CALL => target.is_some_and(|to| self.entries.binary_search(&to).is_err()),
                opcode => matches!(opcode, Opcode::BRA | Opcode::JMP),
            };
            let leaves =
                jumps || (instruction.opcode.is_flow() && instruction.opcode != Opcode::CALL);
            // `BRA.DIV` and its like have a condition that is not a predicate.
            let may_stay =
                instruction.guard != Predicate::TRUE || (jumps && instruction.operands.len() > 1);
            let calls = instruction.opcode == Opcode::CALL && !jumps;
            if (!leaves || may_stay) && at + 1 < self.function(at).end {
                self.link(at, at + 1);
            }
            match target {
                Some(target) if jumps => self.link(at, target),
                Some(target) if calls => {
                    self.callees.insert(at, target);
                    self.callers.entry(target).or_default().push(at);
                }
                _ => {}
            }
        }
    }

    /// Jump tables are data, so a `BRX` is taken to reach what nothing else does, up to the next
    /// `BRX`. One that has no such cases of its own shares those of its function.
    fn connect_indirect_branches(&mut self) {
        let is_table_jump = |instruction: &Instruction| {
            matches!(instruction.opcode, Opcode::BRX | Opcode::BRXU | Opcode::JMX | Opcode::JMXU)
        };
        let is_orphan = |&at: &usize| {
            self.predecessors[at].is_empty() && self.instructions[at].opcode != Opcode::NOP
        };
        let mut links = Vec::new();
        let jumps: Vec<_> =
            (0..self.len()).filter(|&at| is_table_jump(&self.instructions[at])).collect();
        for jumps in jumps.chunk_by(|&a, &b| self.function(a) == self.function(b)) {
            let body = self.function(jumps[0]);
            let orphans: Vec<_> = body.clone().skip(1).filter(is_orphan).collect();
            for (index, &jump) in jumps.iter().enumerate() {
                let start = if index == 0 { body.start } else { jump };
                let end = jumps.get(index + 1).copied().unwrap_or(body.end);
                let past = |limit| orphans.partition_point(|&at| at <= limit);
                let cases = &orphans[past(start)..past(end)];
                let cases = if cases.is_empty() { &orphans[..] } else { cases };
                links.extend(cases.iter().map(|&to| (jump, to)));
            }
        }
        for (jump, to) in links {
            self.link(jump, to);
        }
    }

    /// A guarded `EXIT` is no way out here: the lanes that stay still meet.
    fn find_joins_and_cycles(&mut self) {
        let mut backwards = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = (0..self.len()).map(|_| backwards.add_node(())).collect();
        let end = backwards.add_node(());
        for (at, successors) in self.successors.iter().enumerate() {
            backwards.extend_with_edges(successors.iter().map(|&next| (nodes[next], nodes[at])));
            if successors.is_empty() {
                backwards.add_edge(end, nodes[at], ());
            }
        }
        let after = dominators::simple_fast(&backwards, end);
        let join = |&node| after.immediate_dominator(node).filter(|&dominator| dominator != end);
        self.joins = nodes.iter().map(|node| join(node).map(NodeIndex::index)).collect();
        for node in
            kosaraju_scc(&backwards).into_iter().filter(|component| component.len() > 1).flatten()
        {
            self.in_cycle[node.index()] = true;
        }
    }
}

/// Whether a branch or call takes its target from a register.
pub fn is_indirect(instruction: &Instruction) -> bool {
    use Opcode::{BRX, BRXU, CALL, JMX, JMXU};
    let through_register = matches!(
        instruction.operands.first(),
        Some(Operand::Value(source)) if matches!(source.value, Value::Register(_))
    );
    through_register && matches!(instruction.opcode, BRX | BRXU | CALL | JMX | JMXU)
}

/// The range from the last of `starts` that is not past `at`, to the next.
fn range_around(starts: &[usize], at: usize, end: usize) -> std::ops::Range<usize> {
    let after = starts.partition_point(|&start| start <= at);
    starts[after - 1]..starts.get(after).copied().unwrap_or(end)
}

/// Text that cannot be read becomes an instruction that does nothing we know of.
fn parse(stored: &profile::Instruction) -> Instruction {
    let parsed = Instruction::parse(&stored.text).unwrap_or_else(|_| Instruction {
        offset: 0,
        guard: Predicate::TRUE,
        opcode: Opcode::Unknown,
        modifiers: Vec::new(),
        operands: Vec::new(),
        text: String::new(),
        source: [].into(),
    });
    Instruction { offset: stored.offset, ..parsed }
}
