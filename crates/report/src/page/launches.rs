//! The list of launches, and which of them the page can open singly.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use analysis::{Summary, Totals};
use profile::{Dim3, Launch};

use super::samples::pictured;
use crate::Report;

/// A launch's own figures take room for each instruction that ran, and all kernels share this many.
const INSTRUCTIONS: usize = 200_000;
/// However long or short a kernel is.
const FEWEST: usize = 4;
const MOST: usize = 100;

/// Number, kernel, view, grid, block, executed, diverged and the two efficiencies. The view is the
/// launch's own, or that of one which counted the same.
pub type LaunchRow = (usize, usize, Option<usize>, Dim3, Dim3, u64, Option<u64>, [Option<f64>; 2]);

/// Launches with the same key counted the same.
fn likeness(launch: &Launch) -> (usize, usize, Dim3, Dim3) {
    (launch.kernel, launch.counts, launch.grid, launch.block)
}

impl Report<'_> {
    /// For each kernel, in order: all launches with pictures, and as many others as there is room
    /// for. Those that differ come first, and then the longest.
    pub(super) fn single_launches(&self, summaries: &[Summary]) -> Vec<Vec<usize>> {
        let launches = &self.profile.launches;
        let sharing = summaries.iter().filter(|summary| summary.launches.len() > FEWEST).count();
        let of_kernel = |summary: &Summary| {
            let ran = summary.instructions.iter().filter(|counts| counts.executed > 0).count();
            let room = (INSTRUCTIONS / (sharing * ran).max(1)).clamp(FEWEST, MOST);
            let (mut chosen, rest): (Vec<usize>, Vec<_>) =
                summary.launches.iter().partition(|&&index| pictured(&launches[index]).is_some());
            let mut seen: HashSet<_> = chosen.iter().map(|&at| likeness(&launches[at])).collect();
            let ranked = rest.into_iter().map(|index| {
                let is_new = seen.insert(likeness(&launches[index]));
                let executed = || Totals::of_launch(self.profile, &launches[index]).executed;
                (Reverse(is_new.then(executed)), index)
            });
            let mut ranked: Vec<_> = ranked.collect();
            ranked.sort_by_key(|&(rank, _)| rank);
            ranked.truncate(room.saturating_sub(chosen.len()));
            chosen.extend(ranked.into_iter().map(|(_, index)| index));
            chosen.sort_unstable();
            chosen
        };
        summaries.iter().map(of_kernel).collect()
    }

    pub(super) fn launch_rows(
        &self,
        summaries: &[Summary],
        singles: &[Vec<usize>],
    ) -> Vec<LaunchRow> {
        let launches = &self.profile.launches;
        let mut rows = Vec::new();
        for (kernel, (summary, singles)) in summaries.iter().zip(singles).enumerate() {
            // The sum comes before them, if there is one.
            let views = singles.iter().copied().zip(usize::from(summary.launches.len() > 1)..);
            let own: HashMap<_, _> = views.clone().collect();
            let mut alike = HashMap::new();
            for (index, view) in views {
                alike.entry(likeness(&launches[index])).or_insert(view);
            }
            rows.extend(summary.launches.iter().map(|&index| {
                let launch = &launches[index];
                let view = own.get(&index).or(alike.get(&likeness(launch))).copied();
                let totals = Totals::of_launch(self.profile, launch);
                let efficiencies = [totals.branch_efficiency(), totals.control_flow_efficiency()];
                let (grid, block) = (launch.grid, launch.block);
                (index, kernel, view, grid, block, totals.executed, totals.diverged, efficiencies)
            }));
        }
        rows.sort_unstable_by_key(|row| row.0);
        rows
    }
}
