//! Counted loops: those whose first test depends only on counters that start at constants.
//! Their trips are found by running the counters alone.

use std::collections::HashMap;

use super::cfg::Cfg;
use crate::conditionals::{Counted, Loop};
use crate::ir::{Choice, Code, Inst, Op, Value};

const MAX_TRIPS: usize = 1024;
/// Operations between a counter and its test, or its next value.
const MAX_DEPTH: u32 = 6;

/// The instruction that computes each value.
pub(crate) struct Definitions<'a>(Vec<Option<&'a Inst>>);

impl<'a> Definitions<'a> {
    pub fn new(code: &'a Code) -> Definitions<'a> {
        let mut insts = vec![None; code.kinds.len()];
        for inst in code.blocks.iter().flat_map(|block| &block.insts) {
            inst.results.iter().for_each(|&result| insts[result as usize] = Some(inst));
        }
        Definitions(insts)
    }

    pub fn of(&self, value: Value) -> Option<&'a Inst> {
        self.0[value as usize]
    }
}

/// A value of a counted loop's header.
pub(crate) struct Counter {
    /// Each time that the test ran. The last is the one that ended the loop.
    pub values: Vec<u32>,
    /// The blocks that only run once the test has passed.
    pub body: std::ops::RangeInclusive<usize>,
}

/// Every loop in order of its header, and the counters of those that are counted.
pub(crate) fn find(
    code: &Code,
    cfg: &Cfg,
    definitions: &Definitions,
) -> (Vec<Loop>, HashMap<Value, Counter>) {
    let (mut loops, mut counters) = (Vec::new(), HashMap::new());
    for (header, end) in cfg.loop_end.iter().enumerate() {
        let Some(end) = *end else { continue };
        let counted = count(code, definitions, header, end).map(|(counted, values)| {
            let body = counted.test + 1..=end;
            let each = values.into_iter();
            counters.extend(each.map(|(id, values)| (id, Counter { values, body: body.clone() })));
            counted
        });
        loops.push(Loop { blocks: header..=end, counted });
    }
    (loops, counters)
}

fn count(
    code: &Code,
    definitions: &Definitions,
    header: usize,
    end: usize,
) -> Option<(Counted, HashMap<Value, Vec<u32>>)> {
    let inside = |block: &usize| (header..=end).contains(block);
    let test = (header..=end).find(|&block| code.blocks[block].exit.choice != Choice::Jump)?;
    let exit = Some(&code.blocks[test].exit).filter(|exit| exit.choice == Choice::Branch)?;
    // naga writes a loop's condition as `if (condition) {} else { break; }`.
    let leaves = |to: &usize| {
        let block = &code.blocks[*to];
        !inside(to) || block.insts.is_empty() && !block.exit.targets.iter().any(inside)
    };
    let way_out = exit.targets.iter().position(leaves)?;

    let mut updates = Vec::new();
    let mut now = HashMap::new();
    for phi in &code.blocks[header].phis {
        let &[a, b] = phi.incoming.as_slice() else { continue };
        let ((_, first), (_, next)) = if a.0 < header { (a, b) } else { (b, a) };
        now.extend(code.constant(first).map(|word| (phi.result, word)));
        updates.push((phi.result, next));
    }
    let mut seen = HashMap::<Value, Vec<u32>>::new();
    for trips in 0..=MAX_TRIPS {
        now.iter().for_each(|(&counter, &word)| seen.entry(counter).or_default().push(word));
        let value_of = |value| evaluate(code, definitions, &now, value, MAX_DEPTH);
        if usize::from(value_of(exit.operand?)? == 0) == way_out {
            seen.retain(|_, values| values.len() == trips + 1);
            let way_out = Some(exit.targets[way_out]).filter(inside);
            return Some((Counted { test, way_out, trips: trips as u64 }, seen));
        }
        now = updates.iter().filter_map(|&(id, next)| Some((id, value_of(next)?))).collect();
    }
    None
}

fn evaluate(
    code: &Code,
    definitions: &Definitions,
    counters: &HashMap<Value, u32>,
    value: Value,
    depth: u32,
) -> Option<u32> {
    code.constant(value).or_else(|| counters.get(&value).copied()).or_else(|| {
        let Inst { op: Op::Alu(op), operands, .. } = definitions.of(value)? else { return None };
        let mut words = [0; 3];
        for (word, &operand) in words.iter_mut().zip(operands) {
            *word = evaluate(code, definitions, counters, operand, depth.checked_sub(1)?)?;
        }
        Some(op.apply(words))
    })
}
