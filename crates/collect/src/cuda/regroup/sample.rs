//! The sampled threads as a table of visits to basic blocks, and what any warp of them would issue.
//!
//! A warp issues a basic block at least as often as its busiest lane does. It issues it more often
//! where lanes on different paths reach it at different times, and how much more is learnt from the
//! warps that really ran.

use lanes::lanes_of;
use profile::BasicBlock;

use crate::cuda::paths::WarpPaths;
use crate::cuda::plan::Plan;

/// A basic block that threads visit this often on average lies in a loop.
const REPEATED: f64 = 1.5;

#[derive(Clone, Copy)]
pub struct Thread<'a> {
    pub warp: &'a WarpPaths,
    pub lane: usize,
    /// For each column.
    pub visits: &'a [u32],
}

/// A basic block that some sampled warp issued.
pub struct Column {
    pub basic_block: usize,
    pub counts: BasicBlock,
    /// The warps that issued it.
    warps: u64,
    excess: Excess,
}

/// How a warp of mixed paths comes to issue a basic block more often than its busiest lane.
#[derive(Clone, Copy)]
enum Excess {
    /// Lanes take it in different rounds of a loop, whose rounds another column counts. The weight
    /// is 1 if they choose their rounds independently.
    Rounds { column: usize, weight: f64 },
    /// It is a loop within a loop, where another lane is the slowest each time. Sorting by the total
    /// leaves this wait, given for each visit of the mean lane; the two waits add as variances do.
    Jitter(f64),
    /// Several groups of lanes pass it one after another.
    Factor(f64),
}

impl Thread<'_> {
    pub fn signature(&self) -> u32 {
        self.warp.signatures[self.lane]
    }
}

impl Column {
    /// Whether lanes repeat it, and mostly wait there for a different lane each time.
    pub fn changes_each_round(&self, lanes: f64) -> bool {
        let BasicBlock { issues, visits, busiest, .. } = self.counts;
        let waits = issues as f64 - visits as f64 / lanes;
        self.is_repeated() && issues.saturating_sub(busiest) as f64 > waits / 4.0
    }

    fn is_repeated(&self) -> bool {
        self.counts.busiest as f64 > REPEATED * self.warps as f64
    }
}

/// The columns in order of address, and a row of visits for each thread.
pub fn tabulate(plan: &Plan, warps: &[WarpPaths]) -> (Vec<Column>, Vec<u32>) {
    let each = plan.basic_blocks.iter().enumerate().map(|(basic_block, planned)| {
        let (first, len) = (planned.first as usize, planned.len as usize);
        let counts = BasicBlock { first, len, issues: 0, visits: 0, busiest: 0 };
        Column { basic_block, counts, warps: 0, excess: Excess::Factor(1.0) }
    });
    let mut columns: Vec<_> = each.collect();
    for visits in warps.iter().flat_map(|warp| &warp.visits) {
        let (column, lanes) = (&mut columns[visits.basic_block], visits.by_lane.0.map(u64::from));
        column.warps += 1;
        column.counts.issues += visits.issues;
        column.counts.visits += lanes.iter().sum::<u64>();
        column.counts.busiest += lanes.into_iter().max().unwrap_or(0);
    }
    columns.retain(|column| column.counts.issues > 0);
    let mut column_of = vec![0; plan.basic_blocks.len()];
    columns.iter().enumerate().for_each(|(index, column)| column_of[column.basic_block] = index);

    let mut table = Vec::new();
    for warp in warps {
        for lane in lanes_of(warp.lanes) {
            let row = table.len();
            table.resize(row + columns.len(), 0);
            for visits in &warp.visits {
                table[row + column_of[visits.basic_block]] = visits.by_lane[lane];
            }
        }
    }
    (columns, table)
}

pub fn learn_excess(columns: &mut [Column], warps: &[&[Thread]]) {
    let mixed = warps.iter().filter(|warp| is_mixed(warp));
    let mixed: Vec<_> = mixed.map(|&warp| (warp, busiest_visits(warp))).collect();
    for index in 0..columns.len() {
        let BasicBlock { issues, busiest, .. } = columns[index].counts;
        let excess = issues.saturating_sub(busiest) as f64;
        if excess == 0.0 {
            continue;
        }
        let at_least: f64 = mixed.iter().map(|(_, busiest)| f64::from(busiest[index])).sum();
        let counts_rounds = |&other: &usize| {
            let counts = columns[other].counts;
            counts.issues == counts.busiest && counts.busiest >= issues
        };
        let by_rounds = (0..index).rev().find(counts_rounds).and_then(|rounds| {
            let each = mixed.iter().map(|(warp, most)| if_independent(warp, index, most[rounds]));
            let room = each.sum::<f64>() - at_least;
            (room > excess / 2.0).then(|| Excess::Rounds { column: rounds, weight: excess / room })
        });
        columns[index].excess = by_rounds.unwrap_or_else(|| {
            if columns[index].is_repeated() {
                let mean: f64 = mixed.iter().map(|(warp, _)| mean_visits(warp, index)).sum();
                let (whole, by_total) = (at_least + excess - mean, at_least - mean);
                Excess::Jitter((whole * whole - by_total * by_total).sqrt() / mean.max(1.0))
            } else {
                Excess::Factor(1.0 + excess / at_least.max(1.0))
            }
        });
    }
}

/// Adds the issues of each column by a warp of these threads, and returns its instructions.
pub fn issue(columns: &[Column], warp: &[Thread], totals: &mut [f64]) -> f64 {
    let (busiest, mixed) = (busiest_visits(warp), is_mixed(warp));
    let mut executed = 0.0;
    for (index, column) in columns.iter().enumerate() {
        let least = f64::from(busiest[index]);
        let issues = match column.excess {
            _ if !mixed || busiest[index] == 0 => least,
            Excess::Factor(factor) => least * factor,
            Excess::Jitter(jitter) => {
                let mean = mean_visits(warp, index);
                mean + (least - mean).hypot(jitter * mean)
            }
            Excess::Rounds { column, weight } => {
                least + weight * (if_independent(warp, index, busiest[column]) - least)
            }
        };
        totals[index] += issues;
        executed += issues * column.counts.len as f64;
    }
    executed
}

/// The rounds in which some lane would issue a column, if each chose its rounds at random.
fn if_independent(warp: &[Thread], column: usize, rounds: u32) -> f64 {
    let visits = || warp.iter().map(|thread| thread.visits[column]);
    let rounds = f64::from(visits().fold(rounds.max(1), u32::max));
    let by_none: f64 = visits().map(|visits| 1.0 - f64::from(visits) / rounds).product();
    rounds * (1.0 - by_none)
}

fn mean_visits(warp: &[Thread], column: usize) -> f64 {
    warp.iter().map(|thread| u64::from(thread.visits[column])).sum::<u64>() as f64
        / warp.len() as f64
}

fn busiest_visits(warp: &[Thread]) -> Vec<u32> {
    let mut busiest = warp[0].visits.to_vec();
    for thread in warp.iter().filter(|thread| thread.signature() != warp[0].signature()) {
        busiest.iter_mut().zip(thread.visits).for_each(|(most, &visits)| *most = visits.max(*most));
    }
    busiest
}

fn is_mixed(warp: &[Thread]) -> bool {
    warp.iter().any(|thread| thread.signature() != warp[0].signature())
}
