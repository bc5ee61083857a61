//! Private variables become values, as in a driver's compiler. Only those with varying indices
//! stay in memory, and of those the constant ones become tables that all lanes share.

use std::collections::HashMap;

use super::graph::Graph;
use super::simplify::Replacements;
use crate::ir::{Code, Op, Phi, Source, Space, Step, Value};

/// A variable and a word of it.
type Slot = (usize, u32);

pub(crate) fn promote(code: &mut Code, graph: &Graph) {
    let indexed = indexed_variables(code);
    make_tables(code, &indexed);
    let zero = code.value(Source::Constant(0));
    let mut promotion = Promotion {
        graph,
        written_in: HashMap::new(),
        latest: HashMap::new(),
        unfilled: Vec::new(),
        zero,
    };
    for (index, block) in code.blocks.iter().enumerate() {
        for (slot, _) in
            block.steps.iter().flat_map(|step| writes(step, code, &indexed, zero)).flatten()
        {
            promotion.written_in.entry(slot).or_default().push(index);
        }
    }
    let mut replacements = Replacements::default();
    for block in 0..code.blocks.len() {
        for step in std::mem::take(&mut code.blocks[block].steps) {
            if let Some(writes) = writes(&step, code, &indexed, zero) {
                promotion
                    .latest
                    .extend(writes.into_iter().map(|(slot, value)| ((block, slot), value)));
            } else if let Op::Load { space: Space::Private(variable), offsets } = &step.op
                && !indexed[*variable]
            {
                for (&offset, &result) in offsets.iter().zip(&step.results) {
                    replacements.add(result, promotion.read(code, (*variable, offset), block));
                }
            } else {
                code.blocks[block].steps.push(step);
            }
        }
    }
    while let Some((block, index, slot)) = promotion.unfilled.pop() {
        let predecessors = graph.predecessors[block].iter();
        let incoming = predecessors.map(|&from| (from, promotion.read(code, slot, from))).collect();
        code.blocks[block].phis[index].incoming = incoming;
    }
    replacements.apply(code);
}

struct Promotion<'a> {
    graph: &'a Graph,
    /// In ascending order.
    written_in: HashMap<Slot, Vec<usize>>,
    /// What a slot holds after the steps of a block that have been seen.
    latest: HashMap<(usize, Slot), Value>,
    /// Phis whose incoming values are yet to be read: block, index and slot.
    unfilled: Vec<(usize, usize, Slot)>,
    zero: Value,
}

impl Promotion<'_> {
    /// Climbs the dominators. Only a block that a write may reach by some paths needs a phi.
    fn read(&mut self, code: &mut Code, slot: Slot, from: usize) -> Value {
        let written_in = self.written_in.get(&slot).map_or(&[][..], Vec::as_slice);
        let mut block = from;
        let value = loop {
            if let Some(&value) = self.latest.get(&(block, slot)) {
                break value;
            }
            let Some(above) = self.graph.dominator[block] else { break self.zero };
            let end = self.graph.loop_end[block].map_or(block, |last| last + 1);
            let next_write = written_in.get(written_in.partition_point(|&own| own <= above));
            if self.graph.predecessors[block].len() > 1 && next_write.is_some_and(|&own| own < end)
            {
                let result = code.value(Source::Computed);
                self.unfilled.push((block, code.blocks[block].phis.len(), slot));
                code.blocks[block].phis.push(Phi { result, incoming: Vec::new() });
                self.latest.insert((block, slot), result);
                break result;
            }
            block = above;
        };
        self.latest.insert((from, slot), value);
        value
    }
}

/// What a step writes, if it writes a variable that is being promoted.
fn writes(step: &Step, code: &Code, indexed: &[bool], zero: Value) -> Option<Vec<(Slot, Value)>> {
    match step.op {
        Op::Clear(variable) if !indexed[variable] => {
            Some((0..code.variables[variable]).map(|offset| ((variable, offset), zero)).collect())
        }
        Op::Store { space: Space::Private(variable), ref offsets } if !indexed[variable] => {
            let slots = offsets.iter().map(|&offset| (variable, offset));
            Some(slots.zip(step.operands[1..].iter().copied()).collect())
        }
        _ => None,
    }
}

fn indexed_variables(code: &Code) -> Vec<bool> {
    let mut indexed = vec![false; code.variables.len()];
    for step in code.blocks.iter().flat_map(|block| &block.steps) {
        if let Op::Load { space: Space::Private(variable), .. }
        | Op::Store { space: Space::Private(variable), .. } = step.op
        {
            indexed[variable] |= code.constant(step.operands[0]) != Some(0);
        }
    }
    indexed
}

/// glslang copies a constant array into a variable each time that it is indexed.
fn make_tables(code: &mut Code, indexed: &[bool]) {
    let mut contents: HashMap<usize, Option<Vec<u32>>> = HashMap::new();
    for step in code.blocks.iter().flat_map(|block| &block.steps) {
        if let Op::Store { space: Space::Private(variable), ref offsets } = step.op
            && indexed[variable]
        {
            let whole = offsets.iter().copied().eq(0..code.variables[variable]);
            let words =
                step.operands.iter().map(|&value| code.constant(value)).collect::<Option<Vec<_>>>();
            let words = words.filter(|_| whole).map(|words| words[1..].to_vec());
            let known = contents.entry(variable).or_insert_with(|| words.clone());
            known.take_if(|known| Some(&*known) != words.as_ref());
        }
    }
    let mut tables = HashMap::new();
    for (variable, words) in contents {
        if let Some(words) = words {
            tables.insert(variable, code.tables.len());
            code.tables.push(words);
        }
    }
    for block in &mut code.blocks {
        block.steps.retain_mut(|step| match &mut step.op {
            Op::Clear(variable) | Op::Store { space: Space::Private(variable), .. } => {
                !tables.contains_key(variable)
            }
            Op::Load { space, .. } => {
                if let Space::Private(variable) = space
                    && let Some(&table) = tables.get(variable)
                {
                    *space = Space::Table(table);
                }
                true
            }
            _ => true,
        });
    }
}
