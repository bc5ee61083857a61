//! Idle lane slots by cause.

mod estimate;
mod splits;

use profile::{Flow, InstructionCounts, Kernel};

use crate::Waste;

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
        let mut caused: Vec<_> = counts.iter().map(|counts| counts.idle.unwrap_or(0)).collect();
        let all: u64 = counts.iter().map(|counts| inactive_slots(counts, wave)).sum();
        // A fault cuts warps short before their last slots are charged.
        let rest = all.saturating_sub(partial_warps + caused.iter().sum::<u64>());
        let busiest = (0..counts.len())
            .filter(|&at| counts[at].diverged > Some(0))
            .max_by_key(|&at| caused[at]);
        let mut partial_warps = partial_warps;
        *busiest.map_or(&mut partial_warps, |at| &mut caused[at]) += rest;
        Inactive { caused, partial_warps, estimated: false }
    }

    pub fn waste(&self, kernel: &Kernel, counts: &[InstructionCounts]) -> Waste {
        let mut waste = Waste {
            partial_warps: self.partial_warps,
            estimated: self.estimated,
            ..Waste::default()
        };
        for ((instruction, counts), caused) in
            kernel.instructions.iter().zip(counts).zip(&self.caused)
        {
            match instruction.flow {
                Some(Flow::Exit) => waste.exits += caused,
                Some(_) => waste.branches += caused,
                None => {
                    waste.branches += caused;
                    waste.predication += counts.threads - counts.threads_on;
                }
            }
        }
        waste
    }
}

fn inactive_slots(counts: &InstructionCounts, wave: u32) -> u64 {
    counts.executed * u64::from(wave) - counts.threads
}
