//! Which branches a programmer would sort by together.
//!
//! One test in the source may be many branches: an unrolled loop's, or those of a `switch` or an
//! `else if` chain. Branches go together if their comparisons share a line, or compare one value.

use std::cmp::Reverse;

use sass::{Instruction, Opcode, Operand, Predicate, SourceLine};

use crate::cuda::plan::Plan;
use crate::cuda::tally::Tally;

const MOST_KEYS: usize = 3;
const MOST_BRANCHES: usize = 48;
/// A test that idles fewer than one slot in this many is not worth a sort.
const SLOTS_PER_IDLE: u64 = 50;
/// How far back the writer of a value is looked for.
const REACH: usize = 512;

struct Branch<'a> {
    basic_block: usize,
    line: &'a [SourceLine],
    /// The instruction that made the value, if it is compared with a constant.
    value: Option<usize>,
}

/// For each test that left many lanes idle, the basic blocks that end in its branches; the worst first.
pub fn worst_tests(plan: &Plan, code: &[&Instruction], tally: &Tally) -> Vec<Vec<usize>> {
    let mut basic_blocks: Vec<_> = (0..plan.basic_blocks.len())
        .filter(|&basic_block| tally.basic_blocks[basic_block].tally.diverged > 0)
        .collect();
    basic_blocks.sort_by_key(|&basic_block| Reverse(tally.basic_blocks[basic_block].tally.idle));
    basic_blocks.truncate(MOST_BRANCHES);

    let mut tests: Vec<Vec<Branch>> = Vec::new();
    for branch in basic_blocks
        .into_iter()
        .map(|basic_block| Branch::new(code, basic_block, plan.basic_blocks[basic_block].last()))
    {
        let (related, others): (Vec<_>, _) =
            tests.into_iter().partition(|test| test.iter().any(|other| other.goes_with(&branch)));
        tests = others;
        tests.push(related.into_iter().flatten().chain([branch]).collect());
    }
    let mut tests: Vec<Vec<_>> =
        tests.iter().map(|test| test.iter().map(|branch| branch.basic_block).collect()).collect();
    let idle = |test: &Vec<usize>| {
        test.iter().map(|&basic_block| tally.basic_blocks[basic_block].tally.idle).sum::<u64>()
    };
    let slots = tally.executed(plan) * lanes::WIDTH as u64;
    tests.retain(|test| idle(test) * SLOTS_PER_IDLE >= slots);
    tests.sort_by_key(|test| Reverse(idle(test)));
    tests.truncate(MOST_KEYS);
    tests
}

impl<'a> Branch<'a> {
    fn new(code: &[&'a Instruction], basic_block: usize, at: usize) -> Branch<'a> {
        let guard = code[at].guard;
        let is_guard =
            |written: &Predicate| (written.index, written.uniform) == (guard.index, guard.uniform);
        let comparison =
            writer(code, at, |earlier| earlier.written_predicates().iter().any(is_guard))
                .unwrap_or(at);
        let registers: Vec<_> =
            code[comparison].sources().iter().filter_map(Operand::register).collect();
        let mut registers =
            registers.into_iter().filter(|&register| register != sass::Register::Zero);
        let value = match (registers.next(), registers.next()) {
            (Some(only), None) => {
                writer(code, comparison, |earlier| earlier.written_registers().contains(&only))
            }
            _ => None,
        };
        Branch { basic_block, line: &code[comparison].source, value }
    }

    fn goes_with(&self, other: &Branch) -> bool {
        (!self.line.is_empty() && self.line == other.line)
            || (self.value.is_some() && self.value == other.value)
    }
}

/// The nearest instruction before `at` that `writes`, passing over sides that end in a jump.
fn writer(
    code: &[&Instruction],
    at: usize,
    writes: impl Fn(&Instruction) -> bool,
) -> Option<usize> {
    let before = |&at: &usize| {
        let previous = at.checked_sub(1)?;
        let Instruction { opcode, guard, .. } = code[previous];
        if matches!(opcode, Opcode::BRA | Opcode::EXIT) && *guard == Predicate::TRUE {
            (0..at).rev().take(8 * REACH).find(|&jump| code[jump].target() == Some(code[at].offset))
        } else {
            Some(previous)
        }
    };
    std::iter::successors(before(&at), before).take(REACH).find(|&earlier| writes(code[earlier]))
}
