//! The estimate of a run that was stopped.

use profile::{Counts, Estimate};

use super::plan::Plan;
use super::tally::{GateTally, Tally};
use crate::estimate::{self, Scaled};
use crate::tally::BasicBlockTally;

/// Returns the counts of the whole grid, and scales what the sides' costs are worked out from in
/// each thread's tally. `None` if every wave has ended.
pub(super) fn scale(
    plan: &Plan,
    tallies: &mut [Tally],
    counts_of: impl Fn(&Tally) -> Counts,
) -> Option<(Counts, Estimate)> {
    let population = plan.population();
    if tallies.iter().map(|tally| tally.strata.finished_warps()).sum::<u64>() == population.warps {
        return None;
    }
    let workers: Vec<_> = tallies.iter().map(|tally| (counts_of(tally), &tally.strata)).collect();
    let Scaled { counts, estimate, factor, is_stratified } = estimate::scale(population, &workers);
    let scaled = |all: u64, exact: u64| exact + ((all - exact) as f64 * factor) as u64;
    for Tally { blocks, gates, in_order, .. } in tallies {
        let (exact_blocks, exact_gates) = match in_order.take() {
            _ if !is_stratified => (
                vec![BasicBlockTally::default(); blocks.len()],
                vec![GateTally::default(); gates.len()],
            ),
            Some(in_order) => in_order,
            None => continue,
        };
        for (all, exact) in blocks.iter_mut().zip(exact_blocks) {
            *all = BasicBlockTally {
                issues: scaled(all.issues, exact.issues),
                threads: scaled(all.threads, exact.threads),
                jumps: scaled(all.jumps, exact.jumps),
                diverged: scaled(all.diverged, exact.diverged),
                ..*all
            };
        }
        for (all, exact) in gates.iter_mut().zip(exact_gates) {
            all.needed_by = [0, 1].map(|side| scaled(all.needed_by[side], exact.needed_by[side]));
        }
    }
    Some((counts, estimate))
}
