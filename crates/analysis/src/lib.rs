//! Fates of conditionals, waste, cost and what-ifs. Knows nothing of how they are shown.

pub mod budget;
pub mod diff;
mod results;
mod totals;

use std::collections::HashMap;

use profile::{InstructionCounts, Profile};

pub use results::{
    AsSelect, Conditional, Cost, Fate, LaunchFigures, Line, Pattern, Regroup, Reshape, Summary,
    Verdict, Waste,
};
pub use totals::{Totals, idle_slots};

/// Answers questions about one profile, studying each kernel's code only once.
pub struct Analysis<'a> {
    profile: &'a Profile,
}

impl<'a> Analysis<'a> {
    pub fn new(profile: &'a Profile) -> Analysis<'a> {
        Analysis { profile }
    }

    /// One summary for each kernel and wave width, in order of first launch.
    pub fn kernels(&self) -> Vec<Summary> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut group_of = HashMap::new();
        for (index, launch) in self.profile.launches.iter().enumerate() {
            let group = *group_of.entry((launch.kernel, launch.wave)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[group].push(index);
        }
        groups.into_iter().map(|launches| self.summarise(launches)).collect()
    }

    pub fn launch(&self, index: usize) -> Summary {
        self.summarise(vec![index])
    }

    /// Much cheaper than [`Analysis::launch`].
    pub fn figures(&self, index: usize) -> LaunchFigures {
        let totals = Totals::of_launch(self.profile, &self.profile.launches[index]);
        LaunchFigures { totals, estimated_cycles: None, executed_if_regrouped: None }
    }

    fn summarise(&self, launches: Vec<usize>) -> Summary {
        let each = || launches.iter().map(|&index| &self.profile.launches[index]);
        let first = &self.profile.launches[launches[0]];
        let kernel = self.profile.kernel_of(first);
        let mut instructions = vec![InstructionCounts::default(); kernel.instructions.len()];
        for (index, counts) in each().flat_map(|launch| self.profile.counts_of(launch).iter()) {
            instructions[index].add(counts, 1);
        }
        Summary {
            kernel: first.kernel,
            warps: each().map(|launch| launch.warps()).fold(0, u64::saturating_add),
            timing_dependent: each().any(|launch| launch.timing_dependent),
            totals: Totals::of(kernel, first.wave, instructions.iter().enumerate()),
            instructions,
            launches,
            conditionals: Vec::new(),
            lines: Vec::new(),
            waste: Waste::default(),
            cost: None,
            regroup: None,
            reshape: None,
            notes: Vec::new(),
        }
    }
}
