//! Values to registers. Most steps write all lanes, so a register is kept for as long as any
//! waiting lane may need it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::Graph;
use crate::ir::{Code, Op, Source, Space, Step, Value};
use crate::operations::Alu;

/// Code whose values are now registers.
pub(crate) struct Allocated {
    pub code: Code,
    /// For each block and each of its targets: the copies, as (to, from), for lanes that go there.
    pub moves: Vec<Vec<Vec<(Value, Value)>>>,
    /// What each register starts with.
    pub registers: Vec<Source>,
    /// The first word of each private variable that is still in memory, and then their end.
    pub private: Vec<usize>,
}

/// The first and last places, as (block, step), that touch a value.
#[derive(Clone, Copy)]
struct Span {
    first: (usize, usize),
    last: (usize, usize),
}

pub(crate) fn allocate(mut code: Code, graph: &Graph) -> Allocated {
    let mut moves = phi_moves(&mut code);
    mask_escaping_results(&mut code, &mut moves, graph);
    let mut order: Vec<_> = spans(&mut code, &mut moves)
        .into_iter()
        .enumerate()
        .filter_map(|(value, span)| Some((whole_loops(span?, graph), value)))
        .collect();
    order.sort_by_key(|(span, _)| span.first);

    let mut registers = Vec::new();
    let mut register_of = vec![0; code.sources.len()];
    let (mut busy, mut free) = (BinaryHeap::new(), Vec::new());
    for (span, value) in order {
        while let Some(&Reverse((_, register))) =
            busy.peek().filter(|Reverse((last, _))| *last < span.first)
        {
            busy.pop();
            free.push(register);
        }
        let source = code.sources[value];
        let reused = if source == Source::Computed { free.pop() } else { None };
        register_of[value] = reused.unwrap_or_else(|| {
            registers.push(source);
            registers.len() as Value - 1
        });
        if source == Source::Computed {
            busy.push(Reverse((span.last, register_of[value])));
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
                    let saved = code.value(Source::Computed);
                    code.blocks[from].steps.push(Step::added(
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
fn mask_escaping_results(code: &mut Code, moves: &mut Moves, graph: &Graph) {
    let spans = spans(code, moves);
    for block in 0..code.blocks.len() {
        let Some(inner) = graph.loops_around(block).next() else { continue };
        let escapes =
            |value: Value| spans[value as usize].is_some_and(|span| span.last.0 > *inner.end());
        for mut step in std::mem::take(&mut code.blocks[block].steps) {
            let mut copies = Vec::new();
            for result in step.results.iter_mut().filter(|result| escapes(**result)) {
                let kept = std::mem::replace(result, code.value(Source::Computed));
                copies.push(Step::added(Op::Move, vec![*result], vec![kept]));
            }
            code.blocks[block].steps.extend([step].into_iter().chain(copies));
        }
    }
}

fn touch_all(
    code: &mut Code,
    moves: &mut Moves,
    mut touch: impl FnMut(&mut Value, (usize, usize)),
) {
    for (at, (block, edges)) in code.blocks.iter_mut().zip(moves).enumerate() {
        for (index, step) in block.steps.iter_mut().enumerate() {
            step.operands
                .iter_mut()
                .chain(&mut step.results)
                .for_each(|value| touch(value, (at, index)));
        }
        let moved = edges.iter_mut().flatten().flat_map(|(to, from)| [to, from]);
        moved.chain(&mut block.exit.operand).for_each(|value| touch(value, (at, usize::MAX)));
    }
}

fn spans(code: &mut Code, moves: &mut Moves) -> Vec<Option<Span>> {
    let mut spans = vec![None; code.sources.len()];
    touch_all(code, moves, |value, place| {
        spans[*value as usize].get_or_insert(Span { first: place, last: place }).last = place;
    });
    spans
}

/// A value that crosses a loop's edge lives through all its trips.
fn whole_loops(Span { first, last }: Span, graph: &Graph) -> Span {
    let left = graph.loops_around(first.0).take_while(|blocks| !blocks.contains(&last.0)).last();
    let entered = graph.loops_around(last.0).take_while(|blocks| !blocks.contains(&first.0)).last();
    Span {
        first: left.map_or(first, |blocks| (*blocks.start(), 0)),
        last: entered.map_or(last, |blocks| (*blocks.end(), usize::MAX)),
    }
}

fn private_layout(code: &Code) -> Vec<usize> {
    let mut sizes = vec![0; code.variables.len()];
    for step in code.blocks.iter().flat_map(|block| &block.steps) {
        if let Op::Clear(variable)
        | Op::Load { space: Space::Private(variable), .. }
        | Op::Store { space: Space::Private(variable), .. } = step.op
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
