//! When a ready command may start, and whether anything could still release a kernel that waits.
//!
//! Commands run one at a time, oldest first, so that a run repeats and one kernel has all the cores.
//! That is an order which CUDA allows, but a program may count on streams to overlap. So another
//! command starts once each running one is stalled, in one of two ways:
//!
//! - It says that it waits: every warp of a kernel polls memory, or a stream waits for a word.
//! - It has had its time slice, which catches the waits that do not look like any. A kernel that keeps
//!   finishing blocks will end, so other kernels wait for it, and only copies and the like go beside it.
//!
//! Time decides only how much overlaps, and never what a correct program computes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use device::LaunchStatus;
use sim::Outside;

use crate::streams::CommandId;

/// For each command that runs and does not wait, so that the number of those grows slowly.
const TIME_SLICE: Duration = Duration::from_millis(20);
/// A host function may be blocked on anything, and takes none of the simulator's cores.
const HOST_TIME_SLICE: Duration = Duration::from_millis(1);
/// A command that waits says so again and again. Each time holds for this long.
const WAITING_LASTS: Duration = Duration::from_millis(20);
/// A program that has queried this often, with no longer pause, is waiting for the device.
const QUERIES_OF_A_WAIT: u32 = 100;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub enum Activity {
    Kernel(Arc<LaunchStatus>),
    /// A copy, a fill or a computation. It ends by itself.
    Transfer,
    WordOperations,
    HostFunction,
}

struct Running {
    id: CommandId,
    activity: Activity,
    started: Instant,
    /// A kernel's finished blocks, and when that number was first seen.
    progress: (u64, Instant),
    last_waited: Option<Instant>,
}

#[derive(Default)]
pub struct Dispatcher {
    running: Vec<Running>,
    /// The program's threads that are blocked on the device.
    pub blocked_threads: usize,
    /// Its threads that are preparing a kernel to launch it.
    pub preparing_threads: usize,
    /// When a query last answered that work is not ready, and how many in a row have.
    last_query: Option<Instant>,
    queries: u32,
    pub is_exiting: bool,
}

fn is_within(limit: Duration, time: Option<Instant>, now: Instant) -> bool {
    time.is_some_and(|time| now - time < limit)
}

impl Dispatcher {
    pub fn begin(&mut self, id: CommandId, activity: Activity, now: Instant) {
        self.running.push(Running {
            id,
            activity,
            started: now,
            progress: (0, now),
            last_waited: None,
        });
    }

    pub fn end(&mut self, id: CommandId) {
        self.running.retain(|running| running.id != id);
    }

    pub fn note_waiting(&mut self, id: CommandId, now: Instant) {
        self.running.iter_mut().filter(|it| it.id == id).for_each(|it| it.last_waited = Some(now));
    }

    /// For a query that finds work not ready.
    pub fn note_query(&mut self, now: Instant) {
        let is_in_a_row = is_within(LONGEST_PAUSE, self.last_query.replace(now), now);
        self.queries = if is_in_a_row { self.queries.saturating_add(1) } else { 1 };
    }

    /// Whether one more command may start now.
    pub fn has_room(&mut self, is_kernel: bool, now: Instant) -> bool {
        let is_busy = |running: &Running| !is_within(WAITING_LASTS, running.last_waited, now);
        let time_slice = TIME_SLICE * self.running.iter().filter(|it| is_busy(it)).count() as u32;
        self.running.iter_mut().filter(|it| is_busy(it)).all(|running| match &running.activity {
            Activity::Kernel(status) if is_kernel => {
                if status.blocks_done() != running.progress.0 {
                    running.progress = (status.blocks_done(), now);
                }
                now - running.progress.1 >= time_slice
            }
            Activity::HostFunction => now - running.started >= HOST_TIME_SLICE,
            _ => now - running.started >= time_slice,
        })
    }

    /// Who could still change memory, other than running kernels, which the simulator knows of.
    pub fn outside(&self, has_ready: bool, now: Instant) -> Outside {
        let is_polling =
            self.queries >= QUERIES_OF_A_WAIT && is_within(LONGEST_PAUSE, self.last_query, now);
        let calls_host = self.runs(|activity| matches!(activity, Activity::HostFunction));
        if has_ready
            || self.preparing_threads > 0
            || self.runs(|it| matches!(it, Activity::Transfer))
        {
            Outside::DeviceWorks
        } else if self.is_exiting {
            if calls_host { Outside::HostWaits } else { Outside::Nobody }
        } else if !calls_host && (self.blocked_threads > 0 || is_polling) {
            Outside::HostWaits
        } else {
            Outside::HostRuns
        }
    }

    /// Whether a command runs that will end, or be reported, whatever the program does.
    pub fn is_device_busy(&self) -> bool {
        self.runs(|activity| matches!(activity, Activity::Kernel(_) | Activity::Transfer))
    }

    pub fn cancel_kernels(&self) {
        for running in &self.running {
            if let Activity::Kernel(status) = &running.activity {
                status.cancel();
            }
        }
    }

    fn runs(&self, is_chosen: impl Fn(&Activity) -> bool) -> bool {
        self.running.iter().any(|running| is_chosen(&running.activity))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_kernel(start: Instant) -> Dispatcher {
        let mut dispatcher = Dispatcher::default();
        dispatcher.begin(CommandId(0), Activity::Kernel(Arc::default()), start);
        dispatcher
    }

    #[test]
    fn a_command_runs_alone_until_it_waits_or_has_had_its_time_slice() {
        let start = Instant::now();
        let mut dispatcher = with_kernel(start);
        assert!(!dispatcher.has_room(true, start));
        assert!(dispatcher.has_room(true, start + TIME_SLICE));
        dispatcher.note_waiting(CommandId(0), start);
        assert!(dispatcher.has_room(true, start));
    }

    #[test]
    fn time_slices_grow_with_the_number_of_busy_commands() {
        let start = Instant::now();
        let mut dispatcher = with_kernel(start);
        dispatcher.begin(CommandId(1), Activity::Transfer, start);
        assert!(!dispatcher.has_room(false, start + TIME_SLICE));
        assert!(dispatcher.has_room(false, start + 2 * TIME_SLICE));
    }

    #[test]
    fn a_waiting_kernel_learns_who_could_release_it() {
        let now = Instant::now();
        let mut dispatcher = with_kernel(now);
        assert!(matches!(dispatcher.outside(false, now), Outside::HostRuns));
        (0..QUERIES_OF_A_WAIT).for_each(|_| dispatcher.note_query(now));
        assert!(matches!(dispatcher.outside(false, now), Outside::HostWaits));
        assert!(matches!(dispatcher.outside(false, now + LONGEST_PAUSE), Outside::HostRuns));
        dispatcher.blocked_threads = 1;
        assert!(matches!(dispatcher.outside(false, now), Outside::HostWaits));
        dispatcher.is_exiting = true;
        assert!(matches!(dispatcher.outside(false, now), Outside::Nobody));
        assert!(matches!(dispatcher.outside(true, now), Outside::DeviceWorks));
    }
}
