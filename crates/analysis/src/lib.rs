//! Fates of conditionals, waste, cost and what-ifs. Knows nothing of how they are shown.

mod advice;
pub mod budget;
mod calls;
mod code;
mod conditionals;
mod cost;
pub mod diff;
mod estimate;
mod hot_lines;
mod lines;
mod results;
mod samples;
mod shader;
mod source;
mod study;
mod timing;
mod totals;
mod waste;
mod what_if;

use std::cell::OnceCell;
use std::collections::HashMap;

use profile::{InstructionCounts, Launch, Profile, Target};

use conditionals::Counted;
use cost::Demand;
use source::Outlines;
use study::Study;
use timing::Timing;
use waste::Inactive;
use what_if::{Outlook, Scene};

pub use advice::{
    Advice, Change, FEW_SLOTS, Harmless, Hint, Judgement, Note, Priority, Remedy, Suggestion,
    Untested, Unused, priorities,
};
pub use hot_lines::{HotLine, Spent, Transactions};
pub use results::{
    AsSelect, Conditional, Cost, Fate, Inside, Known, LaunchFigures, Limit, Line, Pattern, Summary,
    Time, Waste,
};
pub use shader::{BranchBy, Coverage, NoSelect, ShaderAdvice, ShaderRemedy, Unreached};
pub use timing::Likeness;
pub use totals::{Totals, idle_slots};
pub use what_if::{Gain, Prospect, Rewrite, SortKey, TripBin, WORTH_DOING, WhatIf};

/// Answers questions about one profile, studying each kernel's code only once.
pub struct Analysis<'a> {
    profile: &'a Profile,
    sources: Outlines<'a>,
    studies: Vec<OnceCell<Study<'a>>>,
    timing: Timing<'a>,
}

impl<'a> Analysis<'a> {
    pub fn new(profile: &'a Profile) -> Analysis<'a> {
        Analysis {
            profile,
            sources: Outlines::new(profile),
            studies: profile.kernels.iter().map(|_| OnceCell::new()).collect(),
            timing: Timing::new(profile),
        }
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

    /// Launches that are equal in this have the same conditionals and estimates.
    pub fn likeness(&self, index: usize) -> Likeness {
        self.timing.likeness(index)
    }

    /// Much cheaper than [`Analysis::launch`].
    pub fn figures(&self, index: usize) -> LaunchFigures {
        let launch = &self.profile.launches[index];
        let (totals, counts) =
            (Totals::of_launch(self.profile, launch), self.profile.counts_of(launch));
        let study = self.study(launch.kernel);
        let ran = counts.iter().map(|(at, _)| at);
        let independent = !launch.timing_dependent
            && study.is_some_and(|study| !study.cooperates(self.profile, ran));
        let (cost, time) = study.map(|study| self.timing.of_launch(study, index)).unzip();
        LaunchFigures {
            totals,
            estimated_cycles: cost
                .filter(|_| !launch.is_partial())
                .map(|cost| cost.cycles)
                .or_else(|| shader::estimated_cycles(self.profile, launch)),
            executed_if_regrouped: samples::executed_if_regrouped(
                &totals,
                self.timing.sampled[index],
            )
            .filter(|_| independent),
            time: time.flatten(),
        }
    }

    /// `None` for a shader.
    fn study(&self, index: usize) -> Option<&Study<'a>> {
        let kernel = &self.profile.kernels[index];
        let Target::Sass(arch) = kernel.target else { return None };
        Some(self.studies[index].get_or_init(|| Study::new(kernel, arch)))
    }

    fn summarise(&self, launches: Vec<usize>) -> Summary {
        let each = || launches.iter().map(|&index| &self.profile.launches[index]);
        let first = &self.profile.launches[launches[0]];
        let kernel = self.profile.kernel_of(first);
        let mut instructions = vec![InstructionCounts::default(); kernel.instructions.len()];
        for (index, counts) in each().flat_map(|launch| self.profile.counts_of(launch).iter()) {
            instructions[index].add(counts);
        }
        let totals = Totals::of(kernel, first.wave, instructions.iter().enumerate());
        let mut summary = Summary {
            kernel: first.kernel,
            warps: each().map(|launch| launch.warps()).fold(0, u64::saturating_add),
            timing_dependent: each().any(|launch| launch.timing_dependent),
            estimate: estimate::of_sum(self.profile, &launches, &totals),
            totals,
            instructions,
            launches,
            conditionals: Vec::new(),
            lines: Vec::new(),
            waste: Waste::default(),
            cost: None,
            time: None,
            time_shares: Vec::new(),
            what_ifs: Vec::new(),
            suggestions: Vec::new(),
            hot_lines: Vec::new(),
            notes: Vec::new(),
            coverage: Coverage::default(),
        };
        if let Some(study) = self.study(summary.kernel) {
            self.explain(study, &mut summary);
        } else {
            shader::explain(self.profile, &mut summary);
        }
        summary
    }

    /// Fills in everything but the counts, for a CUDA kernel.
    fn explain(&self, study: &Study, summary: &mut Summary) {
        let (cost, time) = self.timing.of_launches(study, &summary.launches);
        (summary.cost, summary.time) = (Some(cost).filter(|_| !summary.is_partial()), time);
        let representatives = self.timing.representatives(study, &summary.launches);
        let workloads: Vec<_> =
            representatives.iter().map(|&index| self.timing.workload(study, index)).collect();

        let counts = summary.instructions.clone();
        let inactive = self.inactive(study, &summary.launches, &counts);
        let demand: Demand = workloads.iter().map(|workload| study.model.demand(workload)).sum();
        let executed: f64 = workloads.iter().map(|workload| workload.executed()).sum();
        let counted = self.counted(
            study,
            &counts,
            &inactive,
            demand * (summary.totals.executed as f64 / executed.max(1.0)),
        );
        let rows = counted.rows();
        summary.conditionals = rows.iter().map(|row| row.conditional.clone()).collect();
        summary.waste = inactive.waste(study.kernel, &counts);

        let ran = (0..counts.len()).filter(|&at| counts[at].executed > 0);
        let cooperates = summary.timing_dependent || study.cooperates(self.profile, ran);
        let mut outlook = Outlook::default();
        if representatives.iter().all(|&index| self.timing.knows_traffic(index)) {
            let each = representatives.iter().zip(&workloads).map(|(&index, now)| {
                let (launch, sampled) = (&self.profile.launches[index], self.timing.sampled[index]);
                let outlook = |counted: &Counted, rows: &[_]| {
                    Outlook::of(&Scene { counted, rows, launch, sampled, now, cooperates })
                };
                if summary.launches.len() == 1 {
                    return outlook(&counted, &rows);
                }
                let counts = self.profile.counts_of(launch).to_dense(counts.len());
                let inactive = self.inactive(study, &[index], &counts);
                let counted = self.counted(study, &counts, &inactive, study.model.demand(now));
                outlook(&counted, &counted.rows())
            });
            outlook = Outlook::mean(each.collect());
            summary.time_shares = vec![0.0; counts.len()];
            for shares in workloads.iter().map(|workload| study.model.time(workload).shares()) {
                let each = summary.time_shares.iter_mut().zip(shares);
                each.for_each(|(sum, share)| *sum += share / workloads.len() as f64);
            }
        }
        summary.what_ifs = std::mem::take(&mut outlook.what_ifs);

        summary.lines = lines::gather(&summary.conditionals);
        outlook.rank(&mut summary.lines);
        summary.hot_lines = hot_lines::of(self.profile, study, summary);
        let sampled = representatives.iter().filter_map(|&index| self.timing.sampled[index]);
        let paths: Vec<_> = sampled.filter_map(samples::regrouping).collect();
        advice::advise(&counted, &rows, &paths, summary);
    }

    fn inactive(
        &self,
        study: &Study,
        launches: &[usize],
        counts: &[InstructionCounts],
    ) -> Inactive {
        let launch = |&index: &usize| -> &Launch { &self.profile.launches[index] };
        let wave = launch(&launches[0]).wave;
        if self.profile.origin != profile::Origin::Simulated {
            return Inactive::estimated(study, counts, wave);
        }
        let partial =
            launches.iter().map(|index| self.profile.counts_of(launch(index)).partial_warp_idle);
        Inactive::followed(counts, wave, partial.sum())
    }

    fn counted<'c>(
        &'c self,
        study: &'c Study,
        counts: &'c [InstructionCounts],
        inactive: &'c Inactive,
        demand: Demand,
    ) -> Counted<'c> {
        let (sources, known) = (&self.sources, study.conditionals(&self.sources));
        Counted { sources, study, known, counts, inactive: &inactive.caused, demand }
    }
}
