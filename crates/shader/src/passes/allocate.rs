//! Leaving SSA form, and linear-scan register allocation without spills.
//!
//! Phis become copies on the edges that lead to them. Those copies are masked, but arithmetic writes
//! all lanes, active or not. Two rules keep a waiting lane's values from being overwritten:
//! - A live range is one interval in block order, and covers the whole of any loop that it enters or
//!   leaves.
//! - A value that is defined in a loop and used after it gets there through a masked copy.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::cfg::Cfg;
use crate::ir::{Code, Inst, Op, Space, Value, ValueKind};
use crate::operations::Alu;

/// Code whose values are now registers.
pub(crate) struct Allocated {
    pub code: Code,
    /// For each block and each of its targets: the copies, as (to, from), for lanes that go there.
    pub moves: Vec<Vec<Vec<(Value, Value)>>>,
    /// What each register starts with.
    pub registers: Vec<ValueKind>,
    /// The first word of each private variable that is still in memory, and then their end.
    pub private: Vec<usize>,
}

/// The first and last places, as (block, inst), that touch a value.
#[derive(Clone, Copy)]
struct LiveRange {
    first: (usize, usize),
    last: (usize, usize),
}

pub(crate) fn allocate(mut code: Code, cfg: &Cfg) -> Allocated {
    let mut moves = phi_moves(&mut code);
    mask_escaping_results(&mut code, &mut moves, cfg);
    let mut order: Vec<_> = live_ranges(&mut code, &mut moves)
        .into_iter()
        .enumerate()
        .filter_map(|(value, range)| Some((whole_loops(range?, cfg), value)))
        .collect();
    order.sort_by_key(|(range, _)| range.first);

    let mut registers = Vec::new();
    let mut register_of = vec![0; code.kinds.len()];
    let (mut busy, mut free) = (BinaryHeap::new(), Vec::new());
    for (range, value) in order {
        while let Some(&Reverse((_, register))) =
            busy.peek().filter(|Reverse((last, _))| *last < range.first)
        {
            busy.pop();
            free.push(register);
        }
        let kind = code.kinds[value];
        let reused = if kind == ValueKind::Computed { free.pop() } else { None };
        register_of[value] = reused.unwrap_or_else(|| {
            registers.push(kind);
            registers.len() as Value - 1
        });
        if kind == ValueKind::Computed {
            busy.push(Reverse((range.last, register_of[value])));
        }
    }
    touch_all(&mut code, &mut moves, |value, _| *value = register_of[*value as usize]);
    let private = private_layout(&code);
    Allocated { code, moves, registers, private }
}

type Moves = Vec<Vec<Vec<(Value, Value)>>>;

fn phi_moves(code: &mut Code) -> Moves {
    let mut moves: Moves =
        code.blocks.iter().map(|block| vec![Vec::new(); block.exit.targets.len()]).collect();
    for to in 0..code.blocks.len() {
        let phis = std::mem::take(&mut code.blocks[to].phis);
        for (index, phi) in phis.iter().enumerate() {
            for &(from, mut value) in phi.incoming.iter().filter(|(_, value)| *value != phi.result)
            {
                // The copies happen in order, so an earlier one may overwrite this one's source.
                if from >= to && phis[..index].iter().any(|earlier| earlier.result == value) {
                    let saved = code.value(ValueKind::Computed);
                    code.blocks[from].insts.push(Inst::added(
                        Op::Alu(Alu::Copy),
                        vec![value],
                        vec![saved],
                    ));
                    value = saved;
                }
                let edge = code.blocks[from].exit.targets.iter().position(|&target| target == to);
                moves[from][edge.expect("a predecessor leads here")].push((phi.result, value));
            }
        }
    }
    moves
}

/// Lanes that have left a loop need what their own last trip computed.
fn mask_escaping_results(code: &mut Code, moves: &mut Moves, cfg: &Cfg) {
    let live_ranges = live_ranges(code, moves);
    for block in 0..code.blocks.len() {
        let Some(inner) = cfg.loops_around(block).next() else { continue };
        let escapes = |value: Value| {
            live_ranges[value as usize].is_some_and(|range| range.last.0 > *inner.end())
        };
        for mut inst in std::mem::take(&mut code.blocks[block].insts) {
            let mut copies = Vec::new();
            for result in inst.results.iter_mut().filter(|result| escapes(**result)) {
                let kept = std::mem::replace(result, code.value(ValueKind::Computed));
                copies.push(Inst::added(Op::Move, vec![*result], vec![kept]));
            }
            code.blocks[block].insts.extend([inst].into_iter().chain(copies));
        }
    }
}

fn touch_all(
    code: &mut Code,
    moves: &mut Moves,
    mut touch: impl FnMut(&mut Value, (usize, usize)),
) {
    for (at, (block, edges)) in code.blocks.iter_mut().zip(moves).enumerate() {
        for (index, inst) in block.insts.iter_mut().enumerate() {
            inst.operands
                .iter_mut()
                .chain(&mut inst.results)
                .for_each(|value| touch(value, (at, index)));
        }
        let moved = edges.iter_mut().flatten().flat_map(|(to, from)| [to, from]);
        moved.chain(&mut block.exit.operand).for_each(|value| touch(value, (at, usize::MAX)));
    }
}

fn live_ranges(code: &mut Code, moves: &mut Moves) -> Vec<Option<LiveRange>> {
    let mut live_ranges = vec![None; code.kinds.len()];
    touch_all(code, moves, |value, place| {
        live_ranges[*value as usize].get_or_insert(LiveRange { first: place, last: place }).last =
            place;
    });
    live_ranges
}

/// A value that crosses a loop's edge lives through all its trips.
fn whole_loops(LiveRange { first, last }: LiveRange, cfg: &Cfg) -> LiveRange {
    let left = cfg.loops_around(first.0).take_while(|blocks| !blocks.contains(&last.0)).last();
    let entered = cfg.loops_around(last.0).take_while(|blocks| !blocks.contains(&first.0)).last();
    LiveRange {
        first: left.map_or(first, |blocks| (*blocks.start(), 0)),
        last: entered.map_or(last, |blocks| (*blocks.end(), usize::MAX)),
    }
}

fn private_layout(code: &Code) -> Vec<usize> {
    let mut sizes = vec![0; code.variables.len()];
    for inst in code.blocks.iter().flat_map(|block| &block.insts) {
        if let Op::Clear(variable)
        | Op::Load { space: Space::Private(variable), .. }
        | Op::Store { space: Space::Private(variable), .. } = inst.op
        {
            sizes[variable] = code.variables[variable] as usize;
        }
    }
    let ends = sizes.into_iter().scan(0, |end, size| {
        *end += size;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}
