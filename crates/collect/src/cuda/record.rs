//! From what was observed of a launch to its record in the profile.

use std::collections::HashMap;

use profile::{Counts, Dim3, Samples, Schedule, Traffic};
use sim::Program;

use super::checkpoint::Snapshot;
use super::observations::Observations;
use super::paths::WarpPaths;
use super::plan::Plan;
use super::regroup::Regrouper;
use super::sampling::Sampling;
use super::schedule;
use super::traffic::{self, Caches};
use crate::estimate::{self, Population, Scaled};
use crate::map::Mapper;
use crate::trace;

pub(super) struct Recorder<'a> {
    /// Its index in the profile.
    pub kernel: usize,
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub launch: &'a sim::Launch<'a>,
    pub sampling: &'a Sampling,
}

impl Recorder<'_> {
    /// Of a launch that has ended. A fault leaves blocks unfinished, and so no samples.
    pub fn ended(&self, observations: Observations, has_fault: bool) -> profile::Launch {
        let schedule = schedule::of(self.program, self.launch, observations.balance);
        let samples = (!has_fault).then(|| self.samples(observations, schedule));
        profile::Launch {
            schedule: Some(schedule),
            samples: samples.filter(|samples| *samples != Samples::default()).map(Box::new),
            ..profile::Launch::new(self.kernel, Dim3(self.launch.grid), Dim3(self.launch.block))
        }
    }

    /// Of a launch that is still running.
    pub fn estimated(
        &self,
        population: Population,
        snapshots: Vec<Snapshot>,
    ) -> Option<(profile::Launch, Counts)> {
        let workers: Vec<_> = snapshots.iter().map(|it| (it.counts.clone(), &it.strata)).collect();
        let Scaled { counts, estimate, .. } = estimate::scale(population, &workers);
        let timing_dependent = snapshots.iter().any(|snapshot| snapshot.depends_on_timing);
        let mut seen =
            snapshots.into_iter().map(|it| it.observations).reduce(Observations::merge)?;

        let growth = counts.executed() as f64 / seen.tally.executed(self.plan).max(1) as f64;
        seen.balance.longest_warps = (seen.balance.longest_warps as f64 * growth) as u64;
        seen.mapper.iter_mut().for_each(Mapper::extrapolate);
        // A unit whose slow warps are still running would look faster than it is.
        let unit_of = |warp: &WarpPaths| self.sampling.unit_of(warp.id);
        let mut finished = HashMap::<u64, u64>::new();
        seen.paths.iter().for_each(|warp| *finished.entry(unit_of(warp)).or_default() += 1);
        seen.paths.retain(|warp| finished[&unit_of(warp)] == self.sampling.unit_warps());

        let launch = self.ended(seen, false);
        Some((profile::Launch { estimate: Some(estimate), timing_dependent, ..launch }, counts))
    }

    fn samples(&self, observations: Observations, schedule: Schedule) -> Samples {
        let &Recorder { program, plan, launch, sampling, .. } = self;
        let Observations { tally, mapper, traces, paths: mut warps, .. } = observations;
        let mut samples = Samples::default();
        if let Some(mapper) = mapper {
            let sites = tally.sites(plan);
            samples.traces = trace::worth_keeping(traces, &sites);
            samples.map = Some(mapper.finish(&sites));
        }
        if warps.is_empty() {
            return samples;
        }
        warps.sort_by_key(|warp| sampling.number(warp.id));
        traffic::thin(&mut warps, sampling.unit_warps() as usize);
        let caches = Caches { plan, bytes_per_warp: schedule::cache_per_warp(launch, schedule) };
        samples.traffic = caches.as_run(&warps, launch.memory);

        let traffic = samples.traffic.as_ref();
        let may_reshape = sampling.patch_width().is_some() && !plan.cooperates;
        if tally.diverged() || may_reshape && traffic.is_some_and(is_uncoalesced) {
            let code: Vec<_> = program.instructions().collect();
            let regrouper = Regrouper {
                code: &code,
                sampling,
                tally: &tally,
                caches: &caches,
                traffic,
                warps: &warps,
            };
            samples.regrouping = regrouper.estimate();
        }
        samples
    }
}

/// Whether some instruction takes L1 more than the one cycle of a row of words.
fn is_uncoalesced(traffic: &Traffic) -> bool {
    traffic.accesses.iter().any(|row| row.wavefronts.max(row.missed_lines / 2) > row.requests)
}
