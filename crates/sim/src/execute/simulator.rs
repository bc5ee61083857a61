//! Shares the host's threads among launches.
//!
//! The caller's thread is a launch's first worker. Once the launch has proved long enough, it takes
//! as many helpers as there are threads that no launch is advancing on, and looks for more from time
//! to time. Its helpers come from a pool that it has to itself, so a launch that waits cannot keep
//! another from running or from returning.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::grid::Grid;
use super::standstill::Census;
use super::worker::Worker;
use crate::races::LaunchCheck;
use crate::{Fault, FaultKind, Launch, Observer, Outcome, Program};

/// Waking other threads would take longer than a launch of fewer instructions does.
const INSTRUCTIONS_ALONE: u64 = 20_000;
const INSTRUCTIONS_BETWEEN_LOOKS: u64 = 500_000;

pub struct Simulator {
    threads: usize,
    census: Census,
    /// Those that no launch is using. There is only one, unless launches have overlapped.
    pools: Mutex<Vec<ThreadPool>>,
}

impl Simulator {
    /// `threads` includes the caller's.
    pub fn new(threads: usize) -> Simulator {
        Simulator { threads: threads.max(1), census: Census::default(), pools: Mutex::default() }
    }

    /// Runs a launch to its end or its first fault. `observer` makes one for each worker. Several
    /// threads may launch at once, and their kernels may wait for one another.
    pub fn launch<O: Observer>(
        &self,
        program: &Program,
        launch: &Launch,
        observer: impl Fn() -> O + Sync,
    ) -> Outcome<O> {
        let grid = match Grid::new(program, launch, self.threads) {
            Ok(grid) => grid,
            Err(fault) => return Outcome { fault: Some(*fault), ..merge(Vec::new()) },
        };
        let mut first = Worker::new(&grid, grid.enlist(&self.census), observer());
        let check = program.races.start_launch(launch, program.shared_bytes(launch));
        first.check = check.clone();
        let mut is_working = first.work(Some(INSTRUCTIONS_ALONE));
        check.iter().for_each(LaunchCheck::end_order);
        while is_working && self.helpers_wanted(&grid) == 0 {
            is_working = first.work(self.time_to_look(&grid, 0));
        }
        let parts = match is_working.then(|| self.take_pool()).flatten() {
            Some(pool) => {
                let parts = self.work_with_helpers(&pool, &grid, first, observer);
                lock(&self.pools).push(pool);
                parts
            }
            None => {
                first.work(None);
                vec![first.finish()]
            }
        };
        let mut outcome = merge(parts);
        program.races.finish_launch(check, program.sections(), launch, &mut outcome);
        outcome
    }

    fn work_with_helpers<'a, O: Observer>(
        &'a self,
        pool: &ThreadPool,
        grid: &'a Grid<'a>,
        mut first: Worker<'a, O>,
        observer: impl Fn() -> O + Sync,
    ) -> Vec<Outcome<O>> {
        let helped = Mutex::new(Vec::new());
        let first = pool.in_place_scope(|scope| {
            let mut helpers = 0;
            loop {
                for _ in 0..self.helpers_wanted(grid).min(self.threads - 1 - helpers) {
                    // It counts from now on, so that no clock runs before it has had its turn.
                    let member = grid.enlist(&self.census);
                    scope.spawn(|_| {
                        let mut worker = Worker::new(grid, member, observer());
                        worker.work(None);
                        let part = worker.finish();
                        lock(&helped).push(part);
                    });
                    helpers += 1;
                }
                if !first.work(self.time_to_look(grid, helpers)) {
                    return first.finish();
                }
            }
        });
        [first].into_iter().chain(lock(&helped).drain(..)).collect()
    }

    fn helpers_wanted(&self, grid: &Grid) -> usize {
        let free = self.threads.saturating_sub(self.census.advancing().max(1));
        grid.unclaimed().min(free as u64) as usize
    }

    /// The instructions after which to look for more helpers, if any could be of use.
    fn time_to_look(&self, grid: &Grid, helpers: usize) -> Option<u64> {
        (helpers < self.threads - 1 && grid.unclaimed() > 0).then_some(INSTRUCTIONS_BETWEEN_LOOKS)
    }

    /// `None` if the system has no threads to give.
    fn take_pool(&self) -> Option<ThreadPool> {
        let idle = lock(&self.pools).pop();
        idle.or_else(|| {
            let builder = ThreadPoolBuilder::new().num_threads(self.threads - 1);
            builder.thread_name(|_| "lanescope".into()).build().ok()
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The earliest block speaks, so that a message does not depend on the number of threads.
fn merge<O>(parts: Vec<Outcome<O>>) -> Outcome<O> {
    let mut outcome = Outcome {
        observers: Vec::new(),
        traffic: Vec::new(),
        fault: None,
        warnings: Vec::new(),
        timing: None,
    };
    let order = |fault: &Fault| (fault.block[2], fault.block[1], fault.block[0], fault.warp);
    for part in parts {
        if outcome.traffic.is_empty() {
            outcome.traffic = part.traffic;
        } else {
            outcome.traffic.iter_mut().zip(part.traffic).for_each(|(sum, more)| *sum += more);
        }
        outcome.observers.extend(part.observers);
        outcome.warnings.extend(part.warnings);
        part.timing.inspect(|cause| cause.note(&mut outcome.timing));
        outcome.fault = outcome.fault.into_iter().chain(part.fault).min_by_key(order);
    }
    outcome.warnings.sort_by_key(order);
    // Threads that miss one barrier usually miss all that follow.
    let mut is_first = true;
    outcome.warnings.retain(|warning| {
        !matches!(warning.kind, FaultKind::PartialBarrier { .. }) || std::mem::take(&mut is_first)
    });
    outcome.warnings.sort_by_key(|warning| (warning.instruction, order(warning)));
    outcome.warnings.dedup_by_key(|warning| warning.instruction);
    outcome
}
