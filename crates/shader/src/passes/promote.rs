//! SSA construction (LLVM's "mem2reg"): private variables become values and phis.
//!
//! Each word of a variable is promoted by itself. A load climbs the dominator tree to the latest
//! store, and puts a phi at any join that a store may lie before. That may add needless phis, which
//! `simplify` removes. Variables with varying indices stay in memory, and of those the constant ones
//! become tables that all lanes share.

use std::collections::HashMap;

use super::cfg::Cfg;
use super::simplify::Replacements;
use crate::ir::{Code, Inst, Op, Phi, Space, Value, ValueKind};

/// A variable and a word of it.
type VariableWord = (usize, u32);

pub(crate) fn promote(code: &mut Code, cfg: &Cfg) {
    let indexed = indexed_variables(code);
    make_tables(code, &indexed);
    let zero = code.value(ValueKind::Constant(0));
    let mut promotion = Promotion {
        cfg,
        written_in: HashMap::new(),
        latest: HashMap::new(),
        unfilled: Vec::new(),
        zero,
    };
    for (index, block) in code.blocks.iter().enumerate() {
        for (word, _) in
            block.insts.iter().flat_map(|inst| writes(inst, code, &indexed, zero)).flatten()
        {
            promotion.written_in.entry(word).or_default().push(index);
        }
    }
    let mut replacements = Replacements::default();
    for block in 0..code.blocks.len() {
        for inst in std::mem::take(&mut code.blocks[block].insts) {
            if let Some(writes) = writes(&inst, code, &indexed, zero) {
                promotion
                    .latest
                    .extend(writes.into_iter().map(|(word, value)| ((block, word), value)));
            } else if let Op::Load { space: Space::Private(variable), offsets } = &inst.op
                && !indexed[*variable]
            {
                for (&offset, &result) in offsets.iter().zip(&inst.results) {
                    replacements.add(result, promotion.read(code, (*variable, offset), block));
                }
            } else {
                code.blocks[block].insts.push(inst);
            }
        }
    }
    while let Some((block, index, word)) = promotion.unfilled.pop() {
        let predecessors = cfg.predecessors[block].iter();
        let incoming = predecessors.map(|&from| (from, promotion.read(code, word, from))).collect();
        code.blocks[block].phis[index].incoming = incoming;
    }
    replacements.apply(code);
}

struct Promotion<'a> {
    cfg: &'a Cfg,
    /// In ascending order.
    written_in: HashMap<VariableWord, Vec<usize>>,
    /// What a word holds after the insts of a block that have been seen.
    latest: HashMap<(usize, VariableWord), Value>,
    /// Phis whose incoming values are yet to be read: block, index and word.
    unfilled: Vec<(usize, usize, VariableWord)>,
    zero: Value,
}

impl Promotion<'_> {
    /// Climbs the dominators. Only a block that a write may reach by some paths needs a phi.
    fn read(&mut self, code: &mut Code, word: VariableWord, from: usize) -> Value {
        let written_in = self.written_in.get(&word).map_or(&[][..], Vec::as_slice);
        let mut block = from;
        let value = loop {
            if let Some(&value) = self.latest.get(&(block, word)) {
                break value;
            }
            let Some(above) = self.cfg.dominator[block] else { break self.zero };
            let end = self.cfg.loop_end[block].map_or(block, |last| last + 1);
            let next_write = written_in.get(written_in.partition_point(|&writer| writer <= above));
            if self.cfg.predecessors[block].len() > 1
                && next_write.is_some_and(|&writer| writer < end)
            {
                let result = code.value(ValueKind::Computed);
                self.unfilled.push((block, code.blocks[block].phis.len(), word));
                code.blocks[block].phis.push(Phi { result, incoming: Vec::new() });
                self.latest.insert((block, word), result);
                break result;
            }
            block = above;
        };
        self.latest.insert((from, word), value);
        value
    }
}

/// What an inst writes, if it writes a variable that is being promoted.
fn writes(
    inst: &Inst,
    code: &Code,
    indexed: &[bool],
    zero: Value,
) -> Option<Vec<(VariableWord, Value)>> {
    match inst.op {
        Op::Clear(variable) if !indexed[variable] => {
            Some((0..code.variables[variable]).map(|offset| ((variable, offset), zero)).collect())
        }
        Op::Store { space: Space::Private(variable), ref offsets } if !indexed[variable] => {
            let words = offsets.iter().map(|&offset| (variable, offset));
            Some(words.zip(inst.operands[1..].iter().copied()).collect())
        }
        _ => None,
    }
}

fn indexed_variables(code: &Code) -> Vec<bool> {
    let mut indexed = vec![false; code.variables.len()];
    for inst in code.blocks.iter().flat_map(|block| &block.insts) {
        if let Op::Load { space: Space::Private(variable), .. }
        | Op::Store { space: Space::Private(variable), .. } = inst.op
        {
            indexed[variable] |= code.constant(inst.operands[0]) != Some(0);
        }
    }
    indexed
}

/// glslang copies a constant array into a variable each time that it is indexed.
fn make_tables(code: &mut Code, indexed: &[bool]) {
    let mut contents: HashMap<usize, Option<Vec<u32>>> = HashMap::new();
    for inst in code.blocks.iter().flat_map(|block| &block.insts) {
        if let Op::Store { space: Space::Private(variable), ref offsets } = inst.op
            && indexed[variable]
        {
            let whole = offsets.iter().copied().eq(0..code.variables[variable]);
            let words =
                inst.operands.iter().map(|&value| code.constant(value)).collect::<Option<Vec<_>>>();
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
        block.insts.retain_mut(|inst| match &mut inst.op {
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
