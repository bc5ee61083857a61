//! Whether an index under a branch is in range whichever way the branch goes: by interval
//! arithmetic from constants and loop counters, or because the same index was used before it.

use std::collections::HashMap;

use super::cfg::Cfg;
use super::loops::{Counter, Definitions};
use crate::ir::{Code, Inst, Op, Value};
use crate::operations::Alu;

/// Operations that are followed back from an index.
const MAX_DEPTH: u32 = 6;
/// Blocks before a branch in which its indices are looked for.
const MAX_DOMINATORS: usize = 32;

/// The least and the greatest value of a signed word.
type Interval = [i64; 2];
const ANY: Interval = [i32::MIN as i64, i32::MAX as i64];

pub(crate) struct Bounds<'a> {
    pub code: &'a Code,
    pub cfg: &'a Cfg,
    pub definitions: &'a Definitions<'a>,
    pub counters: HashMap<Value, Counter>,
}

impl Bounds<'_> {
    /// For an index in `block`, which lies under the branch that ends the block `branch`.
    pub fn holds_either_way(&self, index: Value, length: u32, block: usize, branch: usize) -> bool {
        let [least, most] = self.interval(index, block, MAX_DEPTH);
        let before = std::iter::successors(Some(branch), |&block| self.cfg.dominator[block]);
        let mut insts =
            before.take(MAX_DOMINATORS).flat_map(|block| &self.code.blocks[block].insts);
        least >= 0 && most < length.into()
            || insts.any(|inst| {
                matches!(inst.op, Op::CheckIndex { length: checked } if checked <= length)
                    && self.are_equal(inst.operands[0], index, MAX_DEPTH)
            })
    }

    fn are_equal(&self, a: Value, b: Value, depth: u32) -> bool {
        let alike = |(a, b): (&Inst, &Inst)| {
            let mut operands = a.operands.iter().zip(&b.operands);
            matches!(a.op, Op::Alu(_))
                && a.op == b.op
                && operands.all(|(&a, &b)| self.are_equal(a, b, depth - 1))
        };
        a == b || depth > 0 && self.definitions.of(a).zip(self.definitions.of(b)).is_some_and(alike)
    }

    fn interval(&self, value: Value, block: usize, depth: u32) -> Interval {
        let signed = |word: u32| i64::from(word as i32);
        if let Some(word) = self.code.constant(value) {
            return [signed(word); 2];
        } else if let Some(Counter { values, body }) = self.counters.get(&value) {
            let reached = &values[..values.len() - usize::from(body.contains(&block))];
            return hull(reached.iter().copied().map(signed));
        }
        let Some(Inst { op: Op::Alu(op), operands, .. }) =
            self.definitions.of(value).filter(|_| depth > 0)
        else {
            return ANY;
        };
        let operand =
            |at: usize| operands.get(at).map_or(ANY, |&of| self.interval(of, block, depth - 1));
        let (a, b) = (operand(0), operand(1));
        let corners = |f: fn(i64, i64) -> i64| hull(a.into_iter().flat_map(|a| b.map(|b| f(a, b))));
        let below = |bounds: [Interval; 2]| {
            let most = bounds.iter().filter(|[least, _]| *least >= 0).map(|[_, most]| *most).min();
            most.map_or(ANY, |most| [0, most])
        };
        match op {
            Alu::IAdd => corners(|a, b| a + b),
            Alu::ISub => corners(|a, b| a - b),
            Alu::IMul => corners(|a, b| a * b),
            Alu::SMin => corners(i64::min),
            Alu::SMax => corners(i64::max),
            Alu::And | Alu::UMin => below([a, b]),
            Alu::UMod if b[0] > 0 => [0, b[1] - 1],
            Alu::SMod | Alu::SRem if a[0] >= 0 && b[0] > 0 => [0, b[1] - 1],
            Alu::UDiv | Alu::SDiv if a[0] >= 0 && b[0] > 0 => corners(|a, b| a / b),
            Alu::ShiftRight | Alu::ShiftRightSigned if a[0] >= 0 => [0, a[1]],
            Alu::Select => hull(b.into_iter().chain(operand(2))),
            _ => ANY,
        }
    }
}

/// Any value at all if there are none, or if one overflows.
fn hull(values: impl Iterator<Item = i64>) -> Interval {
    let found = values.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    found.filter(|&[least, most]| least >= ANY[0] && most <= ANY[1]).unwrap_or(ANY)
}
