//! A real GPU gives only counts. Each instruction's inactive lanes are then shared among the splits
//! around it, innermost first: each gets those that were still active on reaching it.

use std::ops::Range;

use profile::{InstructionCounts, Kernel};
use sass::Opcode;

use super::{Inactive, inactive_slots};
use crate::code::Code;
use crate::study::Study;

struct Split {
    at: usize,
    /// What may run before its lanes meet again, in order.
    after: Vec<usize>,
    /// The average number of lanes that were inactive before any parted here.
    inactive_before: f64,
}

impl Inactive {
    pub fn estimated(study: &Study, counts: &[InstructionCounts], wave: u32) -> Inactive {
        let code = &study.code;
        let average = |at: usize| {
            inactive_slots(&counts[at], wave) as f64 / counts[at].executed.max(1) as f64
        };
        let mut splits: Vec<_> = (0..counts.len())
            .filter(|&at| may_have_split(study.kernel, at, &counts[at]))
            .map(|at| Split::new(code, counts, at, average))
            .collect();
        splits.sort_by_key(|split| split.after.len());

        let mut inactive =
            Inactive { caused: vec![0; counts.len()], partial_warps: 0, estimated: true };
        for (at, own) in counts.iter().enumerate().filter(|(_, own)| own.executed > 0) {
            let mut left = inactive_slots(own, wave);
            let mut charge = |split: &Split, kept: f64| {
                let part = left.saturating_sub((kept * own.executed as f64).round() as u64);
                inactive.caused[split.at] += part;
                left -= part;
            };
            for place in call_stack(code, counts, at) {
                for split in splits.iter().filter(|split| split.covers(place)) {
                    charge(split, split.inactive_before);
                }
            }
            // Lanes may stay apart past the place where their ways meet.
            if let Some(latest) =
                splits.iter().filter(|split| split.at < at).max_by_key(|split| split.at)
            {
                charge(latest, average(0));
            }
            inactive.partial_warps += left;
        }
        share_among_loop_exits(code, counts, &splits, &mut inactive.caused);
        inactive
    }
}

impl Split {
    fn new(
        code: &Code,
        counts: &[InstructionCounts],
        at: usize,
        average: impl Fn(usize) -> f64,
    ) -> Split {
        let (mut after, mut join) = match code.successors(at) {
            &[only] => (code.reachable(only, None), None),
            _ => (code.region(at).members.clone(), code.region(at).join),
        };
        // A `break` on one side puts the paths' join far away, but the other lanes meet sooner.
        if code.successors(at).len() > 1
            && let Some(span) = barrier_around(code, at)
            && after.contains(&span.end)
        {
            after.retain(|own| span.contains(own));
            join = Some(span.end);
        }
        // In a loop, the branch's own count already holds the lanes that left by it.
        let is_outside = |own: &usize| counts[*own].executed > 0 && !after.contains(own);
        let ways_in = after.iter().filter(|&&own| code.in_cycle(own));
        let ways_in = ways_in.flat_map(|&own| code.predecessors(own)).copied().filter(is_outside);
        let inactive_before = ways_in.map(&average).fold(average(at), f64::min);
        after.extend(join);
        after.sort_unstable();
        Split { at, after, inactive_before }
    }

    fn covers(&self, instruction: usize) -> bool {
        self.after.binary_search(&instruction).is_ok()
    }
}

/// From the `BSSY` to the `BSYNC` of the innermost barrier that a branch does not break out of.
fn barrier_around(code: &Code, branch: usize) -> Option<Range<usize>> {
    let all = &code.instructions;
    let block = all[..branch].iter().rev().take_while(|own| !own.opcode.is_flow());
    let broken: Vec<_> =
        block.filter(|own| own.opcode == Opcode::BREAK).map(|own| own.operands.last()).collect();
    (code.function(branch).start..branch).rev().find_map(|start| {
        let own = &all[start];
        let opens = own.opcode == Opcode::BSSY && !broken.contains(&own.operands.first());
        // It names the instruction after its `BSYNC`.
        let next = own.target().filter(|_| opens)?;
        let end =
            (start..code.function(branch).end).take_while(|&at| all[at].offset < next).last()?;
        (branch < end).then_some(start..end)
    })
}

/// The ways out of one loop all cover its body, so counts cannot tell whose lanes are missing
/// there. They share them by how many lanes left while others stayed.
fn share_among_loop_exits(
    code: &Code,
    counts: &[InstructionCounts],
    splits: &[Split],
    caused: &mut [u64],
) {
    let mut exits: Vec<_> =
        splits.iter().filter(|own| code.controls_loop(own.at) && own.covers(own.at)).collect();
    while let Some(&first) = exits.first() {
        let peers: Vec<_> =
            exits.extract_if(.., |own| own.covers(first.at) && first.covers(own.at)).collect();
        let weights: Vec<_> = peers.iter().map(|own| early_leavers(code, counts, own.at)).collect();
        let (pool, whole) =
            (peers.iter().map(|own| caused[own.at]).sum::<u64>(), weights.iter().sum::<f64>());
        let mut left = pool;
        for (peer, weight) in peers.iter().zip(weights) {
            caused[peer.at] = left.min((pool as f64 * weight / whole) as u64);
            left -= caused[peer.at];
        }
        caused[first.at] += left;
    }
}

fn early_leavers(code: &Code, counts: &[InstructionCounts], at: usize) -> f64 {
    let own = &counts[at];
    let leaves_by_jumping = code.region(at).sides[0].contains(&at);
    let (lanes, together) = match leaves_by_jumping || code.successors(at).len() == 1 {
        true => (own.threads_on, own.taken),
        false => (own.threads - own.threads_on, own.not_taken),
    };
    let parted = own.diverged.zip(together).map(|(apart, together)| (apart, apart + together));
    lanes as f64 * parted.map_or(1.0, |(apart, all)| apart as f64 / all.max(1) as f64)
}

fn may_have_split(kernel: &Kernel, at: usize, counts: &InstructionCounts) -> bool {
    let some_only = 0 < counts.threads_on && counts.threads_on < counts.threads;
    kernel.instructions[at].flow.is_some()
        && counts.diverged.map_or(some_only || counts.divergent_targets > 0, |own| own > 0)
}

/// An instruction, then the busiest call of its function, and so on outwards.
fn call_stack(code: &Code, counts: &[InstructionCounts], at: usize) -> Vec<usize> {
    let mut stack = vec![at];
    while let Some(&inner) = stack.last()
        && code.function(inner).start > 0
        && let Some(call) = code
            .callers(inner)
            .into_iter()
            .filter(|own| !stack.contains(own))
            .max_by_key(|&own| counts[own].executed)
    {
        stack.push(call);
    }
    stack
}
