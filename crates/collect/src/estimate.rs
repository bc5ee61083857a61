//! Scales the counts of a launch that has not ended to its whole grid.
//!
//! It is a stratified estimate. The blocks that ran in order count as they are, and those that ran
//! scattered stand for all the rest. A warp that is still running counts as half a warp. Margins
//! come from the spread between batches of scattered chunks, as for a ratio estimator under simple
//! random sampling (Cochran, Sampling Techniques, chapter 6); an even spread only does better.

use std::ops::{Add, Sub};

use profile::{Basis, Counts, Estimate, Flow, InstructionCounts, Margin};

/// A batch is at least this fraction of the worker's sample so far, so batches stay few.
const BATCHES_PER_SAMPLE: f64 = 32.0;
const FEWEST_BATCHES: usize = 4;
/// A profile cannot hold more lane slots than a few times this.
const MAX_SLOTS: f64 = (1u64 << 54) as f64;

/// What the estimate needs to know of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Population<'a> {
    pub warps: u64,
    pub wave: u32,
    /// For each instruction.
    pub flows: &'a [Option<Flow>],
}

/// Which of one worker's counts belong to which stratum.
#[derive(Clone, Default)]
pub(crate) struct Strata {
    started: u64,
    finished: u64,
    issued_by_finished: u64,
    /// The counts and the number of warps when the worker began its first scattered chunk.
    in_order: Option<(Counts, f64)>,
    /// The worker's totals then, and at the end of each batch since.
    marks: Vec<Totals>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    warps: f64,
    executed: f64,
    threads_on: f64,
    diverged: f64,
    uniform_branches: f64,
    divergent_targets: f64,
}

#[cfg_attr(not(feature = "shader"), expect(dead_code))]
pub(crate) struct Scaled {
    pub counts: Counts,
    pub estimate: Estimate,
    /// What the sample's counts were multiplied by.
    pub factor: f64,
    /// Whether the sample is only the scattered blocks, and not all that ran.
    pub is_stratified: bool,
}

impl Strata {
    #[inline(always)]
    pub fn start_warp(&mut self) {
        self.started += 1;
    }

    #[inline(always)]
    pub fn finish_warp(&mut self, executed: u64) {
        self.finished += 1;
        self.issued_by_finished += executed;
    }

    #[cfg(feature = "shader")]
    pub fn finished_warps(&self) -> u64 {
        self.finished
    }

    /// Call it before each scattered chunk. `counts` are the worker's so far.
    pub fn begin_chunk(&mut self, population: Population, counts: impl FnOnce() -> Counts) {
        let warps = self.warps();
        let ends = self.marks.first().zip(self.marks.last());
        if ends.is_none_or(|(first, last)| {
            warps - last.warps > (last.warps - first.warps) / BATCHES_PER_SAMPLE
        }) {
            let counts = counts();
            self.marks.push(Totals::of(population, counts.iter(), warps));
            self.in_order.get_or_insert((counts, warps));
        }
    }

    fn warps(&self) -> f64 {
        (self.started + self.finished) as f64 / 2.0
    }
}

/// The counts of several workers together.
struct Sum {
    instructions: Vec<InstructionCounts>,
    partial_warp_idle: u64,
    totals: Totals,
}

impl Sum {
    fn of<'a>(population: Population, parts: impl Iterator<Item = (&'a Counts, f64)>) -> Sum {
        let mut instructions = vec![InstructionCounts::default(); population.flows.len()];
        let (mut partial_warp_idle, mut totals) = (0, Totals::default());
        for (counts, warps) in parts {
            counts.iter().for_each(|(index, counts)| instructions[index].add(counts));
            partial_warp_idle += counts.partial_warp_idle;
            totals = totals + Totals::of(population, counts.iter(), warps);
        }
        Sum { instructions, partial_warp_idle, totals }
    }
}

/// `workers` has each one's counts so far.
pub(crate) fn scale(population: Population, workers: &[(Counts, &Strata)]) -> Scaled {
    let count = |of: fn(&Strata) -> u64| workers.iter().map(|(_, it)| of(it)).sum::<u64>() as f64;
    let all = Sum::of(population, workers.iter().map(|(counts, strata)| (counts, strata.warps())));
    let in_flight = all.totals.executed - count(|strata| strata.issued_by_finished);
    let is_settled = |sample: Totals| sample.warps > 0.0 && sample.executed > 2.0 * in_flight;

    let in_order = workers.iter().map(|(counts, strata)| match &strata.in_order {
        Some((counts, warps)) => (counts, *warps),
        None => (counts, strata.warps()),
    });
    let in_order = Sum::of(population, in_order);
    let marks = workers.iter().flat_map(|(_, strata)| strata.marks.windows(2));
    let batches: Vec<_> = marks.map(|marks| marks[1] - marks[0]).collect();
    let is_stratified = batches.len() >= FEWEST_BATCHES && is_settled(all.totals - in_order.totals);
    let exact = if is_stratified { in_order } else { Sum::of(population, std::iter::empty()) };

    let (sample, rest) = (all.totals - exact.totals, population.warps as f64 - exact.totals.warps);
    let factor = Some(rest / sample.warps).filter(|factor| {
        is_settled(sample) && factor * sample.executed * f64::from(population.wave) < MAX_SLOTS
    });
    let counts = extrapolate(population, &all, &exact, factor.unwrap_or(1.0));
    let finished = count(|strata| strata.finished);
    let basis = match factor {
        None => Basis::Unscaled,
        Some(_) if !is_stratified => Basis::FirstBlocks,
        Some(_) => {
            let whole = Totals::of(population, counts.iter(), population.warps as f64);
            let doubtful_warps = all.totals.warps - finished;
            Basis::Sample(margin(population, &batches, whole, rest, doubtful_warps / sample.warps))
        }
    };
    let share_simulated = (finished / population.warps as f64).min(1f64.next_down());
    let is_stratified = is_stratified && factor.is_some();
    Scaled {
        counts,
        estimate: Estimate { share_simulated, basis },
        factor: factor.unwrap_or(1.0),
        is_stratified,
    }
}

/// `exact + (all - exact) * factor`, in whole numbers that agree with one another.
fn extrapolate(population: Population, all: &Sum, exact: &Sum, factor: f64) -> Counts {
    let scale_one = |(all, exact): (&InstructionCounts, &InstructionCounts)| {
        // Everything follows the rounded issues, so that full warps stay full.
        let issues = (all.executed - exact.executed).max(1);
        let scaled_issues = (issues as f64 * factor).round() as u64;
        let mut counts =
            all.zip_with(exact, |all, exact| exact + times(all - exact, scaled_issues, issues));
        let outcomes = [counts.taken, counts.not_taken, counts.diverged];
        let lost = counts.executed.saturating_sub(outcomes.into_iter().flatten().sum());
        let outcomes = [&mut counts.taken, &mut counts.not_taken, &mut counts.diverged];
        outcomes.into_iter().flatten().max().into_iter().for_each(|commonest| *commonest += lost);
        counts
    };
    let mut dense: Vec<_> =
        all.instructions.iter().zip(&exact.instructions).map(scale_one).collect();
    let sampled = (all.partial_warp_idle - exact.partial_warp_idle) as f64;
    let partial = exact.partial_warp_idle + (sampled * factor) as u64;

    // Rounding must not charge more idle slots than there are.
    let wave = u64::from(population.wave);
    let inactive: u64 = dense.iter().map(|counts| counts.executed * wave - counts.threads).sum();
    let charged = partial + dense.iter().filter_map(|counts| counts.idle).sum::<u64>();
    let fit = |idle| if charged > inactive { times(idle, inactive, charged) } else { idle };
    dense.iter_mut().for_each(|counts| counts.idle = counts.idle.map(fit));
    let mut counts = Counts::from_iter(dense);
    counts.partial_warp_idle = fit(partial);
    counts
}

fn times(count: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(count) * u128::from(numerator) / u128::from(denominator)) as u64
}

/// The batches stand for `rest` warps of the `whole`. `doubt` is the relative error of their number.
fn margin(
    population: Population,
    batches: &[Totals],
    whole: Totals,
    rest: f64,
    doubt: f64,
) -> Margin {
    let warps: f64 = batches.iter().map(|batch| batch.warps).sum();
    let freedom = batches.len() as f64 - 1.0;
    // Student's t for 95%, to within 2% from three degrees of freedom on.
    let quantile = 1.96 + 2.4 / freedom + 3.3 / (freedom * freedom);
    let of_total = |figure: &dyn Fn(&Totals) -> f64| {
        let mean = batches.iter().map(figure).sum::<f64>() / warps;
        let squares: f64 = batches.iter().map(|it| (figure(it) - mean * it.warps).powi(2)).sum();
        let unseen = (1.0 - warps / rest).max(0.0);
        let error = (unseen * squares * (freedom + 1.0) / freedom).sqrt() / warps;
        rest * (quantile * error + doubt * mean.abs())
    };
    let of_count = |count: fn(&Totals) -> f64| 100.0 * of_total(&count) / count(&whole).max(1.0);
    let of_share = |part: &dyn Fn(&Totals) -> f64, all: &dyn Fn(&Totals) -> f64| {
        let total = all(&whole).max(1.0);
        100.0 * of_total(&|batch| part(batch) - part(&whole) / total * all(batch)) / total
    };
    Margin {
        executed: of_count(|totals| totals.executed),
        diverged: of_count(|totals| totals.diverged),
        branch_efficiency: of_share(&|it| it.uniform_branches, &|it| {
            it.uniform_branches + it.divergent_targets
        }),
        control_flow_efficiency: of_share(&|it| it.threads_on, &|it| {
            it.executed * f64::from(population.wave)
        }),
    }
}

impl Totals {
    fn of<'a>(
        population: Population,
        counts: impl Iterator<Item = (usize, &'a InstructionCounts)>,
        warps: f64,
    ) -> Totals {
        let mut totals = Totals { warps, ..Totals::default() };
        for (index, counts) in counts {
            let diverged = counts.diverged.unwrap_or(0);
            totals.executed += counts.executed as f64;
            totals.threads_on += counts.threads_on as f64;
            totals.diverged += diverged as f64;
            totals.divergent_targets += counts.divergent_targets as f64;
            if population.flows[index].is_some_and(|flow| flow != Flow::Exit) {
                totals.uniform_branches += (counts.executed - diverged) as f64;
            }
        }
        totals
    }

    fn zip_with(self, other: Totals, combine: fn(f64, f64) -> f64) -> Totals {
        Totals {
            warps: combine(self.warps, other.warps),
            executed: combine(self.executed, other.executed),
            threads_on: combine(self.threads_on, other.threads_on),
            diverged: combine(self.diverged, other.diverged),
            uniform_branches: combine(self.uniform_branches, other.uniform_branches),
            divergent_targets: combine(self.divergent_targets, other.divergent_targets),
        }
    }
}

impl Add for Totals {
    type Output = Totals;

    fn add(self, other: Totals) -> Totals {
        self.zip_with(other, f64::add)
    }
}

impl Sub for Totals {
    type Output = Totals;

    fn sub(self, other: Totals) -> Totals {
        self.zip_with(other, f64::sub)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POPULATION: Population = Population { warps: 10_000, wave: 32, flows: &[None] };

    /// One worker, on a kernel of one instruction whose blocks are one warp.
    #[derive(Default)]
    struct Worker {
        strata: Strata,
        counts: InstructionCounts,
    }

    impl Worker {
        fn start(&mut self, issues: u64, lanes: u64) {
            self.strata.start_warp();
            self.counts.executed += issues;
            self.counts.threads += issues * lanes;
            self.counts.threads_on += issues * lanes;
        }

        fn run(&mut self, is_scattered: bool, issues: u64, lanes: u64) {
            if is_scattered {
                self.strata.begin_chunk(POPULATION, || Counts::from_iter([self.counts]));
            }
            self.start(issues, lanes);
            self.strata.finish_warp(issues);
        }

        fn scaled(&self) -> (InstructionCounts, Estimate) {
            let scaled = scale(POPULATION, &[(Counts::from_iter([self.counts]), &self.strata)]);
            (scaled.counts.to_dense(1)[0], scaled.estimate)
        }
    }

    #[test]
    fn the_first_blocks_stand_for_no_others_once_there_is_a_sample() {
        let mut worker = Worker::default();
        (0..4000).for_each(|_| worker.run(false, 1, 32));
        let (counts, estimate) = worker.scaled();
        assert_eq!((counts.executed, estimate.basis), (10_000, Basis::FirstBlocks));

        (0..7).for_each(|_| worker.run(true, 100, 32));
        let (counts, estimate) = worker.scaled();
        assert_eq!((counts.executed, counts.threads), (604_000, 604_000 * 32));
        assert_eq!(
            (estimate.share_simulated, estimate.margin()),
            (0.4007, Some(Margin::default()))
        );
    }

    #[test]
    fn a_block_that_outweighs_the_sample_is_not_scaled() {
        let mut worker = Worker::default();
        (0..10).for_each(|_| worker.run(true, 5, 32));
        worker.start(1000, 1);
        let (counts, estimate) = worker.scaled();
        assert_eq!((counts.executed, estimate.basis), (1050, Basis::Unscaled));
    }

    #[test]
    fn the_margins_hold_the_truth_about_19_times_in_20() {
        let mut seed = 1u64;
        let mut is_heavy = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            seed >> 62 == 0
        };
        // A quarter of the warps issue 100 times for 8 lanes, and the rest 20 times for 32.
        let (executed, efficiency) = (400_000.0, 100.0 * (200.0 + 480.0) / (40.0 * 32.0));
        let mut held = [0; 2];
        for _ in 0..400 {
            let mut worker = Worker::default();
            for _ in 0..200 {
                if is_heavy() { worker.run(true, 100, 8) } else { worker.run(true, 20, 32) }
            }
            let (counts, estimate) = worker.scaled();
            let (found, margin) = (counts.executed as f64, estimate.margin().unwrap());
            let found_efficiency = 100.0 * counts.threads_on as f64 / (32.0 * found);
            held[0] += u32::from(100.0 * (found - executed).abs() / found <= margin.executed);
            held[1] +=
                u32::from((found_efficiency - efficiency).abs() <= margin.control_flow_efficiency);
        }
        assert!(held.iter().all(|held| (365..=394).contains(held)), "{held:?}");
    }
}
