//! Charges what functions cost to the calls that reach them.
//!
//! This is gprof's propagation: a function's cost, with that of its own calls, is shared among its
//! callers by their lanes, and functions that recurse count as one. A profile does not say where a
//! call through a pointer went, so it is matched with the functions that returned as many lanes as
//! it sent. What cannot be matched is shared in proportion.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use profile::{Flow, InstructionCounts};
use sass::Opcode;

use crate::Spent;
use crate::code::is_indirect;
use crate::study::Study;

/// Every subset of this many functions is tried for a call through a pointer.
const MOST_CANDIDATES: usize = 12;

/// The lanes that one instruction sent to one function, which is known by its first instruction.
pub struct Call {
    pub at: usize,
    pub callee: usize,
    lanes: f64,
    /// Nothing for a call within a recursion.
    pub cost: Spent,
}

/// `spent` has each instruction's own cost.
pub fn charge(study: &Study, counts: &[InstructionCounts], spent: &[Spent]) -> Vec<Call> {
    let (code, mut calls) = (&study.code, find(study, counts));
    let caller = |call: &Call| code.function(call.at).start;
    let edges = calls.iter().map(|call| (caller(call), call.callee));
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let (mut made, mut received) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (index, call) in calls.iter().enumerate() {
        made.entry(caller(call)).or_default().push(index);
        received.entry(call.callee).or_default().push(index);
    }
    // Callees come first.
    for cycle in kosaraju_scc(&graph) {
        let cycle: Vec<_> = cycle.into_iter().map(|node| node.index()).collect();
        if !received.contains_key(&cycle[0]) {
            continue;
        }
        let of_cycle = |calls: &BTreeMap<usize, Vec<usize>>| -> Vec<usize> {
            cycle.iter().filter_map(|entry| calls.get(entry)).flatten().copied().collect()
        };
        let direct = cycle.iter().flat_map(|&entry| &spent[code.function(entry)]).copied();
        let cost: Spent = direct.chain(of_cycle(&made).iter().map(|&call| calls[call].cost)).sum();
        let mut from_outside = of_cycle(&received);
        from_outside.retain(|&call| !cycle.contains(&caller(&calls[call])));
        let lanes: f64 = from_outside.iter().map(|&call| calls[call].lanes).sum();
        for call in from_outside {
            calls[call].cost = cost.times(calls[call].lanes / lanes);
        }
    }
    calls
}

fn find(study: &Study, counts: &[InstructionCounts]) -> Vec<Call> {
    let (code, kernel) = (&study.code, study.kernel);
    let returned = |at: usize| match kernel.instructions[at].flow {
        Some(Flow::Return) => counts[at].threads_on,
        _ => 0,
    };
    let functions = code.functions().skip(1);
    let mut unexplained: BTreeMap<usize, u64> =
        functions.map(|body| (body.start, body.map(returned).sum())).collect();
    let call = |at, callee, lanes| Call { at, callee, lanes, cost: Spent::default() };

    // The unrolled copies of a call through a pointer go to the same functions.
    let (mut calls, mut copies) = (Vec::new(), BTreeMap::<_, Vec<usize>>::new());
    for at in (0..code.len()).filter(|&at| counts[at].threads_on > 0) {
        let instruction = &code.instructions[at];
        if let Some(callee) = code.callee(at) {
            let lanes = counts[at].threads_on;
            unexplained.entry(callee).and_modify(|left| *left = left.saturating_sub(lanes));
            calls.push(call(at, callee, lanes as f64));
        } else if instruction.opcode == Opcode::CALL && is_indirect(instruction) {
            copies.entry(kernel.instructions[at].source.first().ok_or(at)).or_default().push(at);
        }
    }
    unexplained.retain(|_, lanes| *lanes > 0);

    let mut spread = |copies: &[usize], callees: &[(usize, u64)]| {
        let all: u64 = callees.iter().map(|&(_, lanes)| lanes).sum();
        for (&at, &(callee, lanes)) in
            copies.iter().flat_map(|at| std::iter::repeat(at).zip(callees))
        {
            calls.push(call(at, callee, counts[at].threads_on as f64 * lanes as f64 / all as f64));
        }
    };
    let candidates = |unexplained: &BTreeMap<usize, u64>, copies: &[usize]| -> Vec<(usize, u64)> {
        let each = unexplained.iter().map(|(&entry, &lanes)| (entry, lanes));
        each.filter(|&(entry, _)| entry != code.function(copies[0]).start).collect()
    };
    let mut unmatched = Vec::new();
    for copies in copies.into_values() {
        let sent = copies.iter().map(|&at| counts[at].threads_on).sum();
        match adding_up_to(sent, candidates(&unexplained, &copies)) {
            Some(callees) => {
                spread(&copies, &callees);
                unexplained.retain(|entry, _| callees.iter().all(|(callee, _)| callee != entry));
            }
            None => unmatched.push(copies),
        }
    }
    unmatched.iter().for_each(|copies| spread(copies, &candidates(&unexplained, copies)));
    calls
}

/// The fewest functions whose lanes add up to `sent`.
fn adding_up_to(sent: u64, mut functions: Vec<(usize, u64)>) -> Option<Vec<(usize, u64)>> {
    functions.retain(|&(_, lanes)| lanes <= sent);
    functions.sort_by_key(|&(_, lanes)| std::cmp::Reverse(lanes));
    functions.truncate(MOST_CANDIDATES);
    let members = |subset: u32| {
        let chosen = functions.iter().enumerate().filter(move |(bit, _)| subset >> bit & 1 == 1);
        chosen.map(|(_, &function)| function)
    };
    let exact = (1..1 << functions.len())
        .filter(|&subset| members(subset).map(|(_, lanes)| lanes).sum::<u64>() == sent);
    exact.min_by_key(|subset| subset.count_ones()).map(|subset| members(subset).collect())
}
