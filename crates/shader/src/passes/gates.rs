//! Gates: selects, `mix`es and products with a `step`, which compute both sides and keep one.
//! A side's work is that of the steps which nothing else needs.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use profile::{Construct, Work};

use super::graph::{Graph, dominators};
use crate::ir::{Code, Op, Step, Value};
use crate::module::{Listing, Role};
use crate::operations::Alu;
use crate::program::{Gate, Side};

const ONE: u32 = 1f32.to_bits();

/// A blend whose sides take fewer operations than this is not worth watching.
const CHEAP_OPERATIONS: f64 = 16.0;

/// The steps of one inlined instruction, one for each component.
struct Found {
    block: usize,
    steps: Range<usize>,
    /// Which operand decides, and which are the sides.
    weight: usize,
    sides: [Option<usize>; 2],
    unused_at: [u32; 2],
    construct: Construct,
    blends: bool,
}

/// Also puts a probe before each gate.
pub(crate) fn find(code: &mut Code, graph: &Graph, listing: &Listing) -> Vec<Gate> {
    let found = candidates(code, listing);
    let sides = if found.is_empty() { Vec::new() } else { side_work(code, graph, &found) };
    let mut gates = Vec::new();
    // From the end, so that inserting moves no gate that is yet to come.
    for (found, sides) in found.into_iter().zip(sides).rev() {
        let operations =
            |side: &Side| side.work.iter().map(|(_, work)| work.operations).sum::<f64>();
        if found.blends
            && sides.iter().all(|side| !side.has_loop && operations(side) < CHEAP_OPERATIONS)
        {
            continue;
        }
        let steps = &mut code.blocks[found.block].steps;
        let own = &steps[found.steps.clone()];
        let mut weights: Vec<_> = own.iter().map(|step| step.operands[found.weight]).collect();
        weights.dedup();
        let instruction = own[0].origin.instruction.expect("gates are listed") as usize;
        let probe = Op::Probe { gate: gates.len(), unused_at: found.unused_at };
        let Found { block, construct, blends, .. } = found;
        gates.push(Gate { instruction, construct, block, sides, choices: own.len(), blends });
        steps.insert(found.steps.start, Step::added(probe, weights, Vec::new()));
    }
    gates
}

fn candidates(code: &Code, listing: &Listing) -> Vec<Found> {
    let binary = binary_values(code);
    let is_binary = |steps: &[Step], operand: usize| {
        steps.iter().all(|step| binary[step.operands[operand] as usize])
    };
    let mut found = Vec::new();
    for (block, all) in code.blocks.iter().map(|block| &block.steps).enumerate() {
        let mut start = 0;
        for own in all.chunk_by(|a, b| a.origin == b.origin) {
            let steps = start..start + own.len();
            start = steps.end;
            let Some(instruction) = own[0].origin.instruction else { continue };
            let all_are = |op| own.iter().all(|step| step.op == Op::Alu(op));
            let mix = |weight, sides, blends| Found {
                block,
                steps: steps.clone(),
                weight,
                sides,
                unused_at: [0, ONE],
                construct: Construct::Mix,
                blends,
            };
            found.extend(match listing.roles[instruction as usize] {
                Role::Select
                    if all_are(Alu::Select) && !is_cast(code, own, listing.line(instruction)) =>
                {
                    let select = mix(0, [Some(1), Some(2)], false);
                    Some(Found { unused_at: [0, !0], construct: Construct::Ternary, ..select })
                }
                Role::Mix if all_are(Alu::Mix) => {
                    Some(mix(2, [Some(1), Some(0)], !is_binary(own, 2)))
                }
                Role::Multiply if all_are(Alu::FMul) => {
                    match (is_binary(own, 0), is_binary(own, 1)) {
                        (true, false) => Some(mix(0, [Some(1), None], true)),
                        (false, true) => Some(mix(1, [Some(0), None], true)),
                        _ => None,
                    }
                }
                _ => None,
            });
        }
    }
    found
}

/// `float(condition)` compiles to a select, but nobody wrote one.
fn is_cast(code: &Code, steps: &[Step], line: Option<&str>) -> bool {
    let one_or_zero = |step: &Step| {
        matches!(code.constant(step.operands[1]), Some(1 | ONE))
            && code.constant(step.operands[2]) == Some(0)
    };
    steps.iter().all(one_or_zero)
        && !line.is_some_and(|line| line.contains('?') || line.contains("select"))
}

/// The computed values that can only be 0.0 or 1.0.
fn binary_values(code: &Code) -> Vec<bool> {
    let mut binary = vec![false; code.sources.len()];
    for step in code.blocks.iter().flat_map(|block| &block.steps) {
        let Op::Alu(op) = step.op else { continue };
        let constant = |operand: usize| code.constant(step.operands[operand]);
        let is = |operand: usize| {
            binary[step.operands[operand] as usize] || matches!(constant(operand), Some(0 | ONE))
        };
        binary[step.results[0] as usize] = match op {
            Alu::Step => true,
            Alu::Select => is(1) && is(2),
            Alu::FSub => constant(0) == Some(ONE) && is(1),
            Alu::FMul | Alu::FMin | Alu::FMax => is(0) && is(1),
            _ => false,
        };
    }
    binary
}

/// In a graph of what needs what, a side's steps are those that the side dominates.
fn side_work(code: &Code, graph: &Graph, found: &[Found]) -> Vec<[Side; 2]> {
    let needs = Needs::new(code, graph, found);
    let dominator = dominators(needs.root + 1, needs.root, needs.edges.iter().copied());
    let sides = needs.first_side..needs.root;
    let mut owners: Vec<Option<Option<usize>>> = vec![None; dominator.len()];
    // The nearest side above a node.
    let mut owner_of = |node: usize| {
        let mut path = vec![node];
        let owner = loop {
            match dominator[path[path.len() - 1]] {
                Some(above) if sides.contains(&above) => break Some(above),
                Some(above) if owners[above].is_none() => path.push(above),
                above => break above.and_then(|above| owners[above].flatten()),
            }
        };
        path.into_iter().for_each(|node| owners[node] = Some(owner));
        owner
    };
    let mut own = vec![BTreeMap::<usize, Work>::new(); sides.len()];
    for (block, step) in code
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(at, block)| block.steps.iter().map(move |step| (at, step)))
    {
        if let Some(side) = step.results.first().and_then(|&result| owner_of(result as usize)) {
            *own[side - sides.start].entry(block).or_default() += code.work(step);
        }
    }
    // A gate inside another's side comes before it, so its own work is complete by now.
    for side in sides.clone() {
        if let Some(outer) = owner_of(side) {
            for (block, work) in own[side - sides.start].clone() {
                *own[outer - sides.start].entry(block).or_default() += work;
            }
        }
    }
    let side_of = |found: &Found, work: &BTreeMap<usize, Work>| {
        // What is computed before a loop cannot be skipped by a branch within it.
        let start = graph.loops_around(found.block).next().map_or(0, |blocks| *blocks.start());
        let work: Vec<_> = work.range(start..).map(|(&block, &work)| (block, work)).collect();
        let depth = |block| graph.loops_around(block).count();
        Side { has_loop: work.iter().any(|&(block, _)| depth(block) > depth(found.block)), work }
    };
    let pairs = found.iter().zip(own.as_chunks::<2>().0);
    pairs.map(|(found, pair)| pair.each_ref().map(|work| side_of(found, work))).collect()
}

/// Nodes are the values, then the blocks, then the gates' sides, then the shader's effects as one.
struct Needs {
    edges: Vec<(usize, usize)>,
    first_side: usize,
    root: usize,
}

impl Needs {
    fn new(code: &Code, graph: &Graph, found: &[Found]) -> Needs {
        let block_node = |block: usize| code.sources.len() + block;
        let first_side = block_node(code.blocks.len());
        let root = first_side + 2 * found.len();
        let mut through = HashMap::new();
        for (gate, found) in found.iter().enumerate() {
            for (side, operand) in found.sides.iter().enumerate() {
                let keys =
                    found.steps.clone().filter_map(|step| Some((found.block, step, (*operand)?)));
                through.extend(keys.map(|key| (key, first_side + 2 * gate + side)));
            }
        }
        let mut edges = Vec::new();
        let is_computed =
            |value: &Value| code.sources[*value as usize] == crate::ir::Source::Computed;
        for (at, block) in code.blocks.iter().enumerate() {
            for phi in &block.phis {
                let needed = phi
                    .incoming
                    .iter()
                    .flat_map(|&(from, value)| [block_node(from), value as usize]);
                edges.extend(needed.map(|node| (phi.result as usize, node)));
            }
            for (index, step) in block.steps.iter().enumerate() {
                // A step's first result stands for the step.
                let first = step.results.first().filter(|_| !step.op.has_effect());
                let node = first.map_or(root, |&result| result as usize);
                edges.extend(step.results.iter().skip(1).map(|&result| (result as usize, node)));
                edges.push((node, block_node(at)));
                for (operand, &value) in
                    step.operands.iter().enumerate().filter(|(_, value)| is_computed(value))
                {
                    match through.get(&(at, index, operand)) {
                        Some(&side) => edges.extend([(node, side), (side, value as usize)]),
                        None => edges.push((node, value as usize)),
                    }
                }
            }
            // A block needs each branch that decides whether it runs.
            let Some(condition) = block.exit.operand else { continue };
            for &target in &block.exit.targets {
                let chain =
                    std::iter::successors(Some(target), |&block| graph.post_dominator[block]);
                for decided in chain.take_while(|&block| Some(block) != graph.post_dominator[at]) {
                    edges.extend(
                        [condition as usize, block_node(at)]
                            .map(|node| (block_node(decided), node)),
                    );
                }
            }
        }
        Needs { edges, first_side, root }
    }
}
