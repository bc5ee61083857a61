//! Dynamic parallelism: runs a grid and all that it launches, each as a launch of its own.
//!
//! The order is depth first. When a grid has ended, its work runs in the order of its calls, each
//! child with all its descendants, and then its tail launches do. CUDA allows that order, as it
//! promises no overlap of parent and child. A GPU does overlap them, and so a parent that waits for a
//! child has its work started early, on another thread.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;

use profile::Severity;
use sim::Outside;

use super::{Launch, Launcher, Ticket};
use crate::services::{ChildGrid, DeviceRuntime, Setting, Work};
use crate::{Error, Result, lock};

const NOT_COUNTED: &str = "kernels call CUDA's device runtime, whose own instructions a GPU would \
    run and lanescope does not count. Each child grid is a launch of its own, where Nsight Compute \
    adds it to its parent";

/// A launch from the host, and its descendants.
struct Family<'a> {
    launcher: &'a Launcher,
    root: &'a Launch<'a>,
    /// That of every child.
    ticket: Ticket,
    /// Its threads that are neither running a grid nor waiting for another of its threads.
    between_grids: AtomicU32,
    /// That of work which was started early.
    error: Mutex<Option<Error>>,
}

impl Launcher {
    pub(super) fn run_with_children(&self, root: &Launch, ticket: Ticket) -> Result<()> {
        let family = Family {
            launcher: self,
            root,
            ticket: ticket.for_child(),
            between_grids: AtomicU32::new(1),
            error: Mutex::default(),
        };
        let outcome = family.run_grid(root, ticket, 0).and_then(|work| family.run_all(work));
        lock(&family.error).take().map_or(outcome, Err)
    }
}

impl Family<'_> {
    fn run_all(&self, mut stack: Vec<Work>) -> Result<()> {
        stack.reverse();
        while let Some(work) = stack.pop() {
            if self.root.status.is_cancelled() || self.launcher.wants_to_stop() {
                break;
            }
            match work {
                Work::Transfer(transfer) => transfer.perform(self.root.memory)?,
                Work::Grid(ChildGrid { kernel, shape, parameters, depth }) => {
                    self.launcher.prepare(&kernel)?;
                    let launch = Launch {
                        kernel: &kernel,
                        shape: &shape,
                        parameters: &parameters,
                        ..*self.root
                    };
                    let work = self.run_grid(&launch, self.ticket.clone(), depth)?;
                    stack.extend(work.into_iter().rev());
                }
            }
        }
        Ok(())
    }

    /// Returns the work that the grid leaves, in order.
    fn run_grid(&self, launch: &Launch, ticket: Ticket, depth: u64) -> Result<Vec<Work>> {
        let (launcher, environment) = (self.launcher, launch.environment);
        let setting = Setting {
            gpu: launcher.gpu(),
            memory: launch.memory,
            heap: &environment.heap,
            parameter_buffers: &environment.parameter_buffers,
            stack_bytes: environment.stack_bytes,
            most_pending: environment.most_pending,
        };
        let runtime = &DeviceRuntime::new(setting, launch.kernel, depth);
        let is_overlapping = &AtomicBool::new(false);
        self.between_grids.fetch_sub(1, SeqCst);
        let outcome = thread::scope(|scope| {
            let outside = || {
                if runtime.has_work() && !is_overlapping.swap(true, SeqCst) {
                    self.between_grids.fetch_add(1, SeqCst);
                    scope.spawn(move || {
                        self.overlap(runtime);
                        is_overlapping.store(false, SeqCst);
                        self.between_grids.fetch_sub(1, SeqCst);
                    });
                    return Outside::DeviceWorks;
                }
                match self.between_grids.load(SeqCst) {
                    0 => (self.root.outside)(),
                    _ => Outside::DeviceWorks,
                }
            };
            let outcome =
                launcher.run_grid(&Launch { outside: &outside, ..*launch }, ticket, Some(runtime));
            // A child may be waiting for it.
            outcome.inspect_err(|_| launch.status.cancel())
        });
        self.between_grids.fetch_add(1, SeqCst);
        outcome?;
        for (kernel, misfit) in runtime.take_refused() {
            launcher.refuse_launch(&kernel, misfit)?;
        }
        let mut work = runtime.take_work();
        work.extend(runtime.take_tail());
        self.warn(launch, &work)?;
        Ok(work)
    }

    /// Runs what a grid has queued so far, beside it.
    fn overlap(&self, runtime: &DeviceRuntime) {
        let outcome = self.launcher.notify(Severity::Warning, NOT_COUNTED.into());
        if let Err(error) = outcome.and_then(|()| self.run_all(runtime.take_work())) {
            lock(&self.error).get_or_insert(error);
            self.root.status.cancel();
        }
    }

    fn warn(&self, launch: &Launch, work: &[Work]) -> Result<()> {
        let most = launch.environment.most_pending;
        if work.len() as u64 > most {
            let message = format!(
                "{} launches more than {most} child grids at once. All of them ran, but a GPU may \
                 refuse the rest: raise cudaLimitDevRuntimePendingLaunchCount",
                launch.kernel.name()
            );
            self.launcher.notify(Severity::Warning, message)?;
        }
        if work.is_empty() {
            Ok(())
        } else {
            self.launcher.notify(Severity::Warning, NOT_COUNTED.into())
        }
    }
}
