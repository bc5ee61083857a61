//! What the sampled threads would cost in other warps: sorted, or in blocks of another shape.
//!
//! Nothing is simulated again. The threads' visits to basic blocks are dealt into new warps, whose
//! issues `sample` estimates, and their recorded accesses are replayed through the cache model. It
//! is done only for kernels whose threads do not cooperate.

mod keys;
mod orders;
mod sample;

use foldhash::HashMap;
use lanes::{WIDTH, lanes_of};
use profile::{Balance, Rearranged, Regrouping, Reshaping, Sorting, Traffic};
use sass::Instruction;

use super::paths::WarpPaths;
use super::requests::Part;
use super::sampling::Sampling;
use super::tally::Tally;
use super::traffic::Caches;
use sample::{Column, Thread};

/// Paths are kept only of kernels with at most this many basic blocks that ran.
const WIDEST_PATHS: usize = 400;

pub(super) struct Regrouper<'a> {
    pub code: &'a [&'a Instruction],
    pub sampling: &'a Sampling,
    pub tally: &'a Tally,
    pub caches: &'a Caches<'a>,
    pub traffic: Option<&'a Traffic>,
    /// In order of block and warp.
    pub warps: &'a [WarpPaths],
}

/// The sample, ready to be put in other orders.
struct Dealt<'a> {
    regrouper: &'a Regrouper<'a>,
    columns: &'a [Column],
    threads: &'a [Thread<'a>],
    /// By the number of each warp whose requests were kept, each lane's part in them.
    parts: HashMap<u64, Vec<Vec<Part<'a>>>>,
}

impl Regrouper<'_> {
    pub fn estimate(&self) -> Option<Regrouping> {
        let plan = self.caches.plan;
        let (mut columns, table) = sample::tabulate(plan, self.warps);
        if columns.is_empty() {
            return None;
        }
        let places =
            self.warps.iter().flat_map(|warp| lanes_of(warp.lanes).map(move |lane| (warp, lane)));
        let rows = places.zip(table.chunks(columns.len()));
        let threads: Vec<_> =
            rows.map(|((warp, lane), visits)| Thread { warp, lane, visits }).collect();
        let as_run: Vec<_> = threads.chunk_by(|a, b| a.warp.id == b.warp.id).collect();
        sample::learn_excess(&mut columns, &as_run);

        let executed = executed(&columns, columns.iter().map(|column| column.counts.issues));
        let by_path = orders::by_signature(&threads);
        let has_paths = columns.len() <= WIDEST_PATHS && self.has_uneven_loop();
        let mut regrouping = Regrouping {
            threads: threads.len() as u64,
            executed,
            executed_if_regrouped: executed,
            balance: self.balance(),
            basic_blocks: columns.iter().map(|column| column.counts).collect(),
            paths: if has_paths { orders::classes(&by_path, &columns) } else { Vec::new() },
            ..Regrouping::default()
        };
        if !plan.cooperates {
            let parts = HashMap::default();
            let mut dealt = Dealt { regrouper: self, columns: &columns, threads: &threads, parts };
            regrouping.executed_if_regrouped = dealt.if_sorted_by_path(&by_path).min(executed);
            let tests = keys::worst_tests(plan, self.code, self.tally);
            regrouping.sorts = tests.iter().map(|test| dealt.sort(test)).collect();
            regrouping.shapes =
                orders::other_shapes(self.sampling).map(|block| dealt.reshape(block)).collect();
        }
        Some(regrouping)
    }

    fn balance(&self) -> Balance {
        let basic_blocks = &self.caches.plan.basic_blocks;
        let executed = |warp: &WarpPaths| {
            warp.visits
                .iter()
                .map(|visits| visits.issues * u64::from(basic_blocks[visits.basic_block].len))
                .sum()
        };
        let blocks = self.warps.chunk_by(|a, b| a.id.block == b.id.block);
        blocks
            .map(|block| Balance::of_block(block.iter().map(executed)))
            .fold(Balance::default(), Balance::merge)
    }

    fn has_uneven_loop(&self) -> bool {
        let basic_blocks = self.caches.plan.basic_blocks.iter().zip(&self.tally.basic_blocks);
        self.tally.diverged()
            && basic_blocks
                .into_iter()
                .any(|(basic_block, entry)| basic_block.jumps_back && entry.tally.issues > 0)
    }
}

fn executed(columns: &[Column], issues: impl Iterator<Item = u64>) -> u64 {
    columns.iter().zip(issues).map(|(column, issues)| issues * column.counts.len as u64).sum()
}

impl<'a> Dealt<'a> {
    fn if_sorted_by_path(&self, by_path: &[Thread]) -> u64 {
        let uneven = (0..self.columns.len()).filter(|&column| {
            let counts = self.columns[column].counts;
            counts.visits < counts.issues * self.lanes().ceil() as u64
        });
        let keys = orders::by_stake(by_path, self.columns, uneven);
        executed(self.columns, self.issues(&orders::sorted(by_path, &keys)).0.into_iter())
    }

    /// In a warp of the sample, on average.
    fn lanes(&self) -> f64 {
        self.threads.len() as f64 / self.regrouper.warps.len() as f64
    }

    /// A thread's key is how often it reached each of the test's branches, and each way on from them.
    fn sort(&mut self, test: &[usize]) -> Sorting {
        let Regrouper { caches, warps, .. } = self.regrouper;
        let jumps = warps.iter().flat_map(|warp| &warp.indirect_jumps);
        let targets = jumps.filter(|(from, _)| test.contains(from)).map(|&(_, to)| to);
        let mut basic_blocks: Vec<_> = test
            .iter()
            .flat_map(|&basic_block| [basic_block, basic_block + 1])
            .chain(targets)
            .collect();
        basic_blocks.sort_unstable();
        basic_blocks.dedup();
        let keys = basic_blocks.iter().filter_map(|basic_block| {
            self.columns.binary_search_by_key(basic_block, |column| column.basic_block).ok()
        });
        let keys = orders::by_stake(self.threads, self.columns, keys);

        let mut branches: Vec<_> =
            test.iter().map(|&basic_block| caches.plan.basic_blocks[basic_block].last()).collect();
        branches.sort_unstable();
        let is_steady =
            keys.first().is_some_and(|&key| !self.columns[key].changes_each_round(self.lanes()));
        let rearranged = is_steady.then(|| {
            // Among all the threads, those with other keys would be in other blocks.
            let same_key =
                |a: &Thread, b: &Thread| keys.iter().all(|&key| a.visits[key] == b.visits[key]);
            self.rearranged(&orders::sorted(self.threads, &keys), same_key)
        });
        Sorting { branches, rearranged }
    }

    fn reshape(&mut self, block: profile::Dim3) -> Reshaping {
        let sampling = self.regrouper.sampling;
        let same_patch =
            |a: &Thread, b: &Thread| sampling.unit_of(a.warp.id) == sampling.unit_of(b.warp.id);
        let rearranged = self.rearranged(&orders::tiled(self.threads, sampling, block), same_patch);
        let executed = executed(self.columns, rearranged.issues.iter().copied());
        Reshaping { block, executed, rearranged: Some(rearranged) }
    }

    /// Two warps share a cache only if their first threads are `neighbours`.
    fn rearranged(
        &mut self,
        order: &[Thread],
        neighbours: impl Fn(&Thread, &Thread) -> bool,
    ) -> Rearranged {
        let Regrouper { caches, sampling, traffic, warps, .. } = self.regrouper;
        if self.parts.is_empty() {
            let each = warps.iter().filter_map(|warp| {
                Some((sampling.number(warp.id), warp.requests.as_ref()?.by_thread(caches.plan)))
            });
            self.parts = each.collect();
        }
        let recorded: Vec<_> =
            order.iter().filter(|thread| thread.warp.requests.is_some()).collect();
        let warps: Vec<_> = recorded.chunks(WIDTH).collect();
        let groups = warps.chunk_by(|a, b| neighbours(a[0], b[0]));
        let blocks =
            groups.flat_map(|group| group.chunks(sampling.warps_per_block as usize)).map(|block| {
                let threads = block.iter().copied().flatten();
                threads
                    .map(|thread| &self.parts[&sampling.number(thread.warp.id)][thread.lane][..])
                    .collect()
            });
        let accesses = traffic.map_or(Vec::new(), |traffic| caches.rearranged(traffic, blocks));
        let (issues, balance) = self.issues(order);
        Rearranged { issues, balance, accesses }
    }

    fn issues(&self, order: &[Thread]) -> (Vec<u64>, Balance) {
        let mut totals = vec![0.0; self.columns.len()];
        let blocks = order.chunks(self.regrouper.sampling.block.volume() as usize).map(|block| {
            let warps = block.chunks(WIDTH);
            Balance::of_block(
                warps.map(|warp| sample::issue(self.columns, warp, &mut totals) as u64),
            )
        });
        let balance = blocks.fold(Balance::default(), Balance::merge);
        (totals.into_iter().map(|issues| issues.round() as u64).collect(), balance)
    }
}
