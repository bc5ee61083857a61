//! Finds the gates (selects, `mix`es and products with a `step`), and what each of their sides costs.
//!
//! A side's work is that of the insts which nothing else needs. To find them, each side becomes a node
//! in the program dependence graph, between the gate and its operand. The graph is rooted at the
//! shader's side effects, and a side's insts are those that its node dominates.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use profile::{Construct, Work};

use super::cfg::{Cfg, dominators};
use crate::conditionals::{Gate, Side};
use crate::ir::{Code, Inst, Op, Value, ValueKind};
use crate::module::{Listing, OpClass};
use crate::operations::Alu;

const ONE: u32 = 1f32.to_bits();

/// A blend whose sides take fewer operations than this is not worth watching.
const CHEAP_OPERATIONS: f64 = 16.0;

/// The insts of one inlined instruction, one for each component.
struct Found {
    block: usize,
    insts: Range<usize>,
    /// Which operand decides, and which are the sides.
    weight: usize,
    sides: [Option<usize>; 2],
    unused_at: [u32; 2],
    construct: Construct,
    blends: bool,
}

/// Also puts a probe before each gate, and a check for NaN after each blend.
pub(crate) fn find(code: &mut Code, cfg: &Cfg, listing: &Listing) -> Vec<Gate> {
    let found = candidates(code, listing);
    let sides = if found.is_empty() { Vec::new() } else { side_work(code, cfg, &found) };
    let mut gates = Vec::new();
    // From the end, so that inserting moves no gate that is yet to come.
    for (found, sides) in found.into_iter().zip(sides).rev() {
        let operations =
            |side: &Side| side.work.iter().map(|(_, work)| work.operations).sum::<f64>();
        let is_cheap = found.blends
            && sides.iter().all(|side| !side.has_loop && operations(side) < CHEAP_OPERATIONS);
        if found.construct == Construct::Mix {
            add_blend_check(code, &found);
        }
        if is_cheap {
            continue;
        }
        let insts = &mut code.blocks[found.block].insts;
        let components = &insts[found.insts.clone()];
        let mut weights: Vec<_> =
            components.iter().map(|inst| inst.operands[found.weight]).collect();
        weights.dedup();
        let instruction = components[0].origin.instruction.expect("gates are listed") as usize;
        let probe = Op::Probe { gate: gates.len(), unused_at: found.unused_at };
        let Found { block, construct, blends, .. } = found;
        gates.push(Gate {
            instruction,
            construct,
            block,
            sides,
            choices: components.len(),
            blends,
        });
        insts.insert(found.insts.start, Inst::added(probe, weights, Vec::new()));
    }
    gates
}

/// It goes after the blend, so that the blend's instructions stay where they were found.
fn add_blend_check(code: &mut Code, found: &Found) {
    let zero = code.value(ValueKind::Constant(0));
    let insts = &mut code.blocks[found.block].insts;
    let operands = insts[found.insts.clone()].iter().flat_map(|inst| {
        let [at_one, at_zero] =
            found.sides.map(|side| side.map_or(zero, |side| inst.operands[side]));
        [inst.operands[found.weight], at_one, at_zero]
    });
    let check = Inst::added(Op::CheckBlend, operands.collect(), Vec::new());
    insts.insert(found.insts.end, Inst { origin: insts[found.insts.start].origin, ..check });
}

fn candidates(code: &Code, listing: &Listing) -> Vec<Found> {
    let binary = binary_values(code);
    let is_binary = |insts: &[Inst], operand: usize| {
        insts.iter().all(|inst| binary[inst.operands[operand] as usize])
    };
    let mut found = Vec::new();
    for (block, all) in code.blocks.iter().map(|block| &block.insts).enumerate() {
        let mut start = 0;
        for components in all.chunk_by(|a, b| a.origin == b.origin) {
            let insts = start..start + components.len();
            start = insts.end;
            let Some(instruction) = components[0].origin.instruction else { continue };
            let all_are = |op| components.iter().all(|inst| inst.op == Op::Alu(op));
            let mix = |weight, sides, blends| Found {
                block,
                insts: insts.clone(),
                weight,
                sides,
                unused_at: [0, ONE],
                construct: Construct::Mix,
                blends,
            };
            found.extend(match listing.classes[instruction as usize] {
                OpClass::Select
                    if all_are(Alu::Select)
                        && !is_cast(code, components, listing.line(instruction)) =>
                {
                    let select = mix(0, [Some(1), Some(2)], false);
                    Some(Found { unused_at: [0, !0], construct: Construct::Ternary, ..select })
                }
                OpClass::Mix if all_are(Alu::Mix) => {
                    Some(mix(2, [Some(1), Some(0)], !is_binary(components, 2)))
                }
                OpClass::Multiply if all_are(Alu::FMul) => {
                    match (is_binary(components, 0), is_binary(components, 1)) {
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
fn is_cast(code: &Code, insts: &[Inst], line: Option<&str>) -> bool {
    let one_or_zero = |inst: &Inst| {
        matches!(code.constant(inst.operands[1]), Some(1 | ONE))
            && code.constant(inst.operands[2]) == Some(0)
    };
    insts.iter().all(one_or_zero)
        && !line.is_some_and(|line| line.contains('?') || line.contains("select"))
}

/// The computed values that can only be 0.0 or 1.0.
fn binary_values(code: &Code) -> Vec<bool> {
    let mut binary = vec![false; code.kinds.len()];
    for inst in code.blocks.iter().flat_map(|block| &block.insts) {
        let Op::Alu(op) = inst.op else { continue };
        let constant = |operand: usize| code.constant(inst.operands[operand]);
        let is = |operand: usize| {
            binary[inst.operands[operand] as usize] || matches!(constant(operand), Some(0 | ONE))
        };
        binary[inst.results[0] as usize] = match op {
            Alu::Step => true,
            Alu::Select => is(1) && is(2),
            Alu::FSub => constant(0) == Some(ONE) && is(1),
            Alu::FMul | Alu::FMin | Alu::FMax => is(0) && is(1),
            _ => false,
        };
    }
    binary
}

/// In a graph of what needs what, a side's insts are those that the side dominates.
fn side_work(code: &Code, cfg: &Cfg, found: &[Found]) -> Vec<[Side; 2]> {
    let needs = Needs::new(code, cfg, found);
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
    let mut per_side = vec![BTreeMap::<usize, Work>::new(); sides.len()];
    for (block, inst) in code
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(at, block)| block.insts.iter().map(move |inst| (at, inst)))
    {
        if let Some(side) = inst.results.first().and_then(|&result| owner_of(result as usize)) {
            *per_side[side - sides.start].entry(block).or_default() += code.work(inst);
        }
    }
    // A gate inside another's side comes before it, so its own work is complete by now.
    for side in sides.clone() {
        if let Some(outer) = owner_of(side) {
            for (block, work) in per_side[side - sides.start].clone() {
                *per_side[outer - sides.start].entry(block).or_default() += work;
            }
        }
    }
    let side_of = |found: &Found, work: &BTreeMap<usize, Work>| {
        // What is computed before a loop cannot be skipped by a branch within it.
        let start = cfg.loops_around(found.block).next().map_or(0, |blocks| *blocks.start());
        let work: Vec<_> = work.range(start..).map(|(&block, &work)| (block, work)).collect();
        let depth = |block| cfg.loops_around(block).count();
        Side { has_loop: work.iter().any(|&(block, _)| depth(block) > depth(found.block)), work }
    };
    let pairs = found.iter().zip(per_side.as_chunks::<2>().0);
    pairs.map(|(found, pair)| pair.each_ref().map(|work| side_of(found, work))).collect()
}

/// Nodes are the values, then the blocks, then the gates' sides, then the shader's effects as one.
struct Needs {
    edges: Vec<(usize, usize)>,
    first_side: usize,
    root: usize,
}

impl Needs {
    fn new(code: &Code, cfg: &Cfg, found: &[Found]) -> Needs {
        let block_node = |block: usize| code.kinds.len() + block;
        let first_side = block_node(code.blocks.len());
        let root = first_side + 2 * found.len();
        let mut through = HashMap::new();
        for (gate, found) in found.iter().enumerate() {
            for (side, operand) in found.sides.iter().enumerate() {
                let keys =
                    found.insts.clone().filter_map(|inst| Some((found.block, inst, (*operand)?)));
                through.extend(keys.map(|key| (key, first_side + 2 * gate + side)));
            }
        }
        let mut edges = Vec::new();
        let is_computed = |value: &Value| code.kinds[*value as usize] == ValueKind::Computed;
        for (at, block) in code.blocks.iter().enumerate() {
            for phi in &block.phis {
                let needed = phi
                    .incoming
                    .iter()
                    .flat_map(|&(from, value)| [block_node(from), value as usize]);
                edges.extend(needed.map(|node| (phi.result as usize, node)));
            }
            for (index, inst) in block.insts.iter().enumerate() {
                // An inst's first result stands for the inst.
                let first = inst.results.first().filter(|_| !inst.op.has_effect());
                let node = first.map_or(root, |&result| result as usize);
                edges.extend(inst.results.iter().skip(1).map(|&result| (result as usize, node)));
                edges.push((node, block_node(at)));
                for (operand, &value) in
                    inst.operands.iter().enumerate().filter(|(_, value)| is_computed(value))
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
                let chain = std::iter::successors(Some(target), |&block| cfg.post_dominator[block]);
                for decided in chain.take_while(|&block| Some(block) != cfg.post_dominator[at]) {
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
