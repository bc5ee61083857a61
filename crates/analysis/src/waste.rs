//! Idle lane slots by cause.

use profile::{Flow, InstructionCounts, Kernel};

use crate::Waste;
use crate::code::Code;
use crate::study::Study;

/// Inactive slots, by what made their lanes so.
pub struct Inactive {
    /// For each instruction, those that it caused.
    pub caused: Vec<u64>,
    pub partial_warps: u64,
    pub estimated: bool,
}

impl Inactive {
    /// The simulator follows each lane. `partial_warps` is what it charged to those.
    pub fn followed(counts: &[InstructionCounts], wave: u32, partial_warps: u64) -> Inactive {
        let mut caused: Vec<_> = counts.iter().map(|own| own.idle.unwrap_or(0)).collect();
        let all: u64 = counts.iter().map(|own| inactive_slots(own, wave)).sum();
        // A fault cuts warps short before their last slots are charged.
        let rest = all.saturating_sub(partial_warps + caused.iter().sum::<u64>());
        let busiest = (0..counts.len())
            .filter(|&at| counts[at].diverged > Some(0))
            .max_by_key(|&at| caused[at]);
        let mut partial_warps = partial_warps;
        *busiest.map_or(&mut partial_warps, |at| &mut caused[at]) += rest;
        Inactive { caused, partial_warps, estimated: false }
    }

    /// A real GPU gives only counts. Each instruction's inactive lanes are then shared among the
    /// splits around it, innermost first: each gets those that were still active on reaching it.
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
                for split in splits.iter().filter(|split| split.after.binary_search(&place).is_ok())
                {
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
        inactive
    }

    pub fn waste(&self, kernel: &Kernel, counts: &[InstructionCounts]) -> Waste {
        let mut waste = Waste {
            partial_warps: self.partial_warps,
            estimated: self.estimated,
            ..Waste::default()
        };
        for ((instruction, own), caused) in kernel.instructions.iter().zip(counts).zip(&self.caused)
        {
            match instruction.flow {
                Some(Flow::Exit) => waste.exits += caused,
                Some(_) => waste.branches += caused,
                None => {
                    waste.branches += caused;
                    waste.predication += own.threads - own.threads_on;
                }
            }
        }
        waste
    }
}

struct Split {
    at: usize,
    /// What may run before its lanes meet again, in order.
    after: Vec<usize>,
    /// The average number of lanes that were inactive before any parted here.
    inactive_before: f64,
}

impl Split {
    fn new(
        code: &Code,
        counts: &[InstructionCounts],
        at: usize,
        average: impl Fn(usize) -> f64,
    ) -> Split {
        let after = match code.successors(at) {
            &[only] => code.reachable(only, None),
            _ => code.region(at).members.iter().copied().chain(code.region(at).join).collect(),
        };
        let mut after = after;
        after.sort_unstable();
        // In a loop, the branch's own count already holds the lanes that left by it.
        let is_outside =
            |&own: &usize| counts[own].executed > 0 && after.binary_search(&own).is_err();
        let ways_in = after
            .iter()
            .filter(|&&own| Some(own) != code.region(at).join || code.successors(at).len() == 1);
        let ways_in = ways_in.flat_map(|&own| code.predecessors(own)).copied().filter(is_outside);
        let inactive_before = ways_in.map(&average).fold(average(at), f64::min);
        Split { at, after, inactive_before }
    }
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

fn inactive_slots(counts: &InstructionCounts, wave: u32) -> u64 {
    counts.executed * u64::from(wave) - counts.threads
}
