//! What the sampled threads would cost in other warps.
//!
//! A warp issues a run at least as often as its busiest lane does. It issues it more often where
//! lanes on different paths reach it at different times, and how much more is learnt from the
//! warps that really ran.

use std::cmp::Reverse;

use foldhash::{HashSet, HashSetExt};
use lanes::{WIDTH, lanes_of};
use profile::{Dim3, Regrouping, Reshaping};
use sim::Simulator;

use super::paths::WarpPaths;
use super::plan::Plan;
use super::sampling::Sampling;

struct Thread<'a> {
    warp: &'a WarpPaths,
    lane: usize,
    /// Its issues of each column's run.
    visits: &'a [u32],
}

/// A run that some sampled warp issued.
struct Column {
    len: u64,
    issues: u64,
    excess: Excess,
}

/// How a warp of mixed paths comes to issue a run more often than its busiest lane.
#[derive(Clone, Copy)]
enum Excess {
    /// Lanes take it in different rounds of a loop, whose rounds another column counts. The weight
    /// is 1 if they choose their rounds independently.
    Rounds { column: usize, weight: f64 },
    /// Several groups of lanes pass it one after another.
    Factor(f64),
}

pub(super) fn estimate(
    simulator: &Simulator,
    plan: &Plan,
    sampling: &Sampling,
    warps: &mut [WarpPaths],
) -> Option<Regrouping> {
    warps.sort_by_key(|warp| sampling.number(warp.place));
    let (mut columns, table) = tabulate(plan, warps);
    if columns.is_empty() {
        return None;
    }
    let places = warps.iter().flat_map(|warp| lanes_of(warp.lanes).map(move |lane| (warp, lane)));
    let rows = places.zip(table.chunks(columns.len()));
    let threads: Vec<_> =
        rows.map(|((warp, lane), visits)| Thread { warp, lane, visits }).collect();
    let order: Vec<_> = threads.iter().collect();

    let as_run: Vec<_> = order.chunk_by(|a, b| a.warp.place == b.warp.place).collect();
    learn_excess(&mut columns, &as_run);
    let executed = columns.iter().map(|column| column.issues * column.len).sum();

    let as_they_are = || {
        let touched = warps.iter().flat_map(|warp| &warp.touches.sectors);
        let shapes =
            other_shapes(sampling).map(|block| reshape(sampling, &columns, order.clone(), block));
        (sectors_of(as_run), touched.collect::<HashSet<_>>().len() as u64, shapes.collect())
    };
    let regrouped = || {
        let order = sorted_by_path(&threads, &columns);
        (executed_by(&columns, order.chunks(WIDTH)), sectors_of(order.chunks(WIDTH)))
    };
    let ((executed_if_regrouped, sectors_if_regrouped), (sectors, distinct_sectors, shapes)) =
        simulator.side_by_side(regrouped, as_they_are);
    Some(Regrouping {
        threads: threads.len() as u64,
        accesses: threads.iter().map(|own| own.requests().len() as u64).sum(),
        distinct_sectors,
        executed,
        executed_if_regrouped: executed_if_regrouped.min(executed),
        sectors,
        sectors_if_regrouped,
        shapes,
    })
}

fn reshape(
    sampling: &Sampling,
    columns: &[Column],
    mut order: Vec<&Thread>,
    block: Dim3,
) -> Reshaping {
    let [width, height] = [block.0[0], WIDTH as u32 / block.0[0]].map(u64::from);
    order.sort_by_cached_key(|thread| {
        let [x, y, z] = sampling.thread_place(thread.warp.place, thread.lane);
        (z, y / height, x / width)
    });
    let executed = executed_by(columns, order.chunks(WIDTH));
    Reshaping { block, executed, sectors: sectors_of(order.chunks(WIDTH)) }
}

/// The columns in order of address, and a row of visits for each thread.
fn tabulate(plan: &Plan, warps: &[WarpPaths]) -> (Vec<Column>, Vec<u32>) {
    let mut issues = vec![0; plan.runs.len()];
    for visits in warps.iter().flat_map(|warp| &warp.visits) {
        issues[visits.run] += visits.issues;
    }
    let (mut columns, mut column_of) = (Vec::new(), Vec::new());
    for (run, issues) in plan.runs.iter().zip(issues) {
        column_of.push(columns.len());
        if issues > 0 {
            columns.push(Column { len: run.len.into(), issues, excess: Excess::Factor(1.0) });
        }
    }
    let mut table = Vec::with_capacity(warps.len() * WIDTH * columns.len());
    for warp in warps {
        for lane in lanes_of(warp.lanes) {
            let row = table.len();
            table.resize(row + columns.len(), 0);
            for visits in &warp.visits {
                table[row + column_of[visits.run]] = visits.by_lane[lane];
            }
        }
    }
    (columns, table)
}

/// Sorts first by the runs where the most instructions are at stake.
fn sorted_by_path<'a>(threads: &'a [Thread], columns: &[Column]) -> Vec<&'a Thread<'a>> {
    let mut by_signature: Vec<_> = threads.iter().map(Thread::signature).zip(0u32..).collect();
    by_signature
        .sort_unstable_by_key(|&(signature, at)| u64::from(signature) << 32 | u64::from(at));
    let thread = |&(_, at): &(u32, u32)| &threads[at as usize];
    let paths: Vec<_> =
        by_signature.chunk_by(|a, b| a.0 == b.0 && thread(a).visits == thread(b).visits).collect();
    let visits = |path: &[(u32, u32)]| thread(&path[0]).visits;

    let (mut means, mut spreads) = (vec![0.0; columns.len()], vec![0.0; columns.len()]);
    for path in &paths {
        let share = path.len() as f64 / threads.len() as f64;
        means.iter_mut().zip(visits(path)).for_each(|(mean, &own)| *mean += share * f64::from(own));
    }
    for path in &paths {
        for ((spread, mean), &own) in spreads.iter_mut().zip(&means).zip(visits(path)) {
            *spread += path.len() as f64 * (f64::from(own) - mean).abs();
        }
    }
    let mut keys: Vec<_> = (0..columns.len()).filter(|&column| spreads[column] >= 0.5).collect();
    keys.sort_by_key(|&column| Reverse(spreads[column] as u64 * columns[column].len));
    let ranks: Vec<_> = paths
        .iter()
        .flat_map(|path| keys.iter().map(move |&column| visits(path)[column]))
        .collect();
    let mut order: Vec<_> = (0..paths.len()).collect();
    order.sort_by_key(|&at| &ranks[at * keys.len()..][..keys.len()]);
    order.into_iter().flat_map(|at| paths[at]).map(thread).collect()
}

fn learn_excess(columns: &mut [Column], warps: &[&[&Thread]]) {
    let busiest: Vec<_> = warps.iter().map(|warp| busiest_visits(warp)).collect();
    let mixed: Vec<_> = (0..warps.len()).filter(|&warp| is_mixed(warps[warp])).collect();
    let least: Vec<u64> = (0..columns.len())
        .map(|column| busiest.iter().map(|warp| u64::from(warp[column])).sum())
        .collect();
    for column in 0..columns.len() {
        let issues = columns[column].issues;
        let excess = issues.saturating_sub(least[column]) as f64;
        if excess == 0.0 {
            continue;
        }
        let at_least: f64 = mixed.iter().map(|&warp| f64::from(busiest[warp][column])).sum();
        let counts_rounds =
            |&other: &usize| columns[other].issues == least[other] && least[other] >= issues;
        let by_rounds = (0..column).rev().find(counts_rounds).and_then(|rounds| {
            let each = |&warp: &usize| if_independent(warps[warp], column, busiest[warp][rounds]);
            let room = mixed.iter().map(each).sum::<f64>() - at_least;
            (room > excess / 2.0).then(|| Excess::Rounds { column: rounds, weight: excess / room })
        });
        columns[column].excess =
            by_rounds.unwrap_or(Excess::Factor(1.0 + excess / at_least.max(1.0)));
    }
}

/// The rounds in which some lane would issue a column's run, if each chose its rounds at random.
fn if_independent(warp: &[&Thread], column: usize, rounds: u32) -> f64 {
    let visits = || warp.iter().map(|thread| thread.visits[column]);
    let rounds = f64::from(visits().fold(rounds.max(1), u32::max));
    let by_none: f64 = visits().map(|own| 1.0 - f64::from(own) / rounds).product();
    rounds * (1.0 - by_none)
}

fn executed_by<'a>(columns: &[Column], warps: impl Iterator<Item = &'a [&'a Thread<'a>]>) -> u64 {
    let mut executed = 0.0;
    for warp in warps {
        let (busiest, mixed) = (busiest_visits(warp), is_mixed(warp));
        for (index, column) in columns.iter().enumerate() {
            let least = f64::from(busiest[index]);
            let issues = match column.excess {
                _ if !mixed || busiest[index] == 0 => least,
                Excess::Factor(factor) => least * factor,
                Excess::Rounds { column, weight } => {
                    least + weight * (if_independent(warp, index, busiest[column]) - least)
                }
            };
            executed += issues * column.len as f64;
        }
    }
    executed.round() as u64
}

fn busiest_visits(warp: &[&Thread]) -> Vec<u32> {
    let mut busiest = warp[0].visits.to_vec();
    for thread in warp.iter().filter(|own| own.signature() != warp[0].signature()) {
        busiest.iter_mut().zip(thread.visits).for_each(|(most, &own)| *most = own.max(*most));
    }
    busiest
}

fn is_mixed(warp: &[&Thread]) -> bool {
    warp.iter().any(|thread| thread.signature() != warp[0].signature())
}

fn sectors_of<'a>(warps: impl IntoIterator<Item = &'a [&'a Thread<'a>]>) -> u64 {
    let mut requests = HashSet::<u64>::new();
    let each = warps.into_iter().map(|warp| {
        requests.clear();
        // Most requests are the lane before's too, and need not be looked up.
        let mut before: &[u64] = &[];
        for own in warp.iter().map(|thread| thread.requests()) {
            let new = own.iter().enumerate().filter(|&(at, own)| before.get(at) != Some(own));
            requests.extend(new.map(|(_, own)| own));
            before = own;
        }
        requests.len() as u64
    });
    each.sum()
}

/// Blocks of as many threads whose warps cover other rectangles of the sampled patches.
fn other_shapes(sampling: &Sampling) -> impl Iterator<Item = Dim3> {
    let [width, height, depth] = sampling.block.0;
    let patch_width = sampling.patch_width();
    let fits = move |&other: &u32| {
        other != width.min(WIDTH as u32)
            && patch_width.is_some_and(|patch| patch.is_multiple_of(other))
            && height.is_multiple_of(WIDTH as u32 / other)
            && (width * height).is_multiple_of(WIDTH as u32)
    };
    let widths = [32, 16, 8, 4].into_iter().filter(fits);
    widths.map(move |other| Dim3([other, width * height / other, depth]))
}

impl Thread<'_> {
    fn signature(&self) -> u32 {
        self.warp.signatures[self.lane]
    }

    fn requests(&self) -> &[u64] {
        self.warp.touches.of_lane(self.lane)
    }
}
