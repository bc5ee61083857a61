//! Which thread runs a command.
//!
//! Workers take whatever the dispatcher allows, and one more is started whenever a command is ready and
//! all have one. Handing work to another thread and back costs more than a small launch, so a thread
//! that waits for a stream runs that stream's commands itself. It never runs a host function, which may
//! need a lock that it holds, nor anything that it does not wait for, which may be waiting for it.
//!
//! Invariants: the lock is not held while a command runs or a thread waits. Whenever it is released,
//! no bookkeeping is ready, and if anything else is, a worker is polling or has been woken.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use device::{Device, Launcher};
use profile::Severity;

use crate::command::Command;
use crate::host::Host;
use crate::state::{State, Workers};
use crate::streams::CommandId;
use crate::thread::IS_WORKER;

/// How often an idle worker looks whether a command may start.
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// It parks after finding nothing ready this many times.
const POLLS_BEFORE_PARKING: u32 = 50;
const MOST_PARKED: usize = 4;
/// Host functions expect what a thread of the C library gets.
const STACK_BYTES: usize = 8 << 20;
/// How long the end of the process waits for a host function or for a word to change.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(1);
/// A GPU shows what a kernel printed without being waited for, if the program lives on for a while.
const TIME_TO_PRINT: Duration = Duration::from_millis(50);

pub(crate) type Guard = MutexGuard<'static, State>;

/// The one device of a process, with all that the API has made on it.
pub struct Driver {
    state: Mutex<State>,
    /// Idle workers wait on this.
    work_ready: Condvar,
    /// The program's threads wait on this.
    work_done: Condvar,
    pub(crate) host: &'static dyn Host,
    pub(crate) launcher: Arc<Launcher>,
    /// Each launch waits for its kernel, as under `CUDA_LAUNCH_BLOCKING`.
    pub(crate) is_blocking: bool,
}

impl Driver {
    pub fn new(
        device: Device,
        host: &'static dyn Host,
        memory_bytes: u64,
        is_blocking: bool,
    ) -> Driver {
        Driver {
            launcher: device.launcher.clone(),
            state: Mutex::new(State::new(device, host, memory_bytes)),
            work_ready: Condvar::new(),
            work_done: Condvar::new(),
            host,
            is_blocking,
        }
    }

    pub(crate) fn lock(&'static self) -> Guard {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Restores the invariants, before the lock is released. Unless it `is_urgent`, what is ready is
    /// left until a worker next polls, since the program is likely to come and wait for it.
    pub(crate) fn publish(&'static self, state: &mut State, is_urgent: bool) {
        self.settle(state);
        if !state.queue.has_ready() {
            return;
        }
        let Workers { polling, parked, .. } = state.workers;
        if polling + parked == 0 {
            self.start_worker(state);
        } else if polling == 0 || is_urgent && next_command(state).is_some() {
            self.work_ready.notify_one();
        }
    }

    fn settle(&self, state: &mut State) {
        state.settle();
        if state.queue.take_news() {
            self.work_done.notify_all();
        }
    }

    fn start_worker(&'static self, state: &mut State) {
        state.workers.polling += 1;
        let builder = thread::Builder::new().name("lanescope".into()).stack_size(STACK_BYTES);
        if let Err(error) = builder.spawn(|| self.work()) {
            self.host.end_process(Some(&format!("cannot start a thread for a stream: {error}")));
        }
    }

    fn work(&'static self) {
        self.host.enter_thread();
        IS_WORKER.set(true);
        let mut state = self.lock();
        state.workers.polling -= 1;
        let mut idle_polls = 0;
        loop {
            if let Some(id) = next_command(&mut state) {
                state.workers.is_program_waiting = state.dispatcher.blocked_threads > 0;
                state = self.run(state, id);
                self.settle(&mut state);
                idle_polls = 0;
            } else if state.queue.has_ready() || idle_polls < POLLS_BEFORE_PARKING {
                state.workers.polling += 1;
                state = wait_on(&self.work_ready, state, Some(POLL_INTERVAL));
                state.workers.polling -= 1;
                idle_polls = idle_polls.saturating_add(1);
            } else if state.workers.parked < MOST_PARKED {
                state.workers.parked += 1;
                state = wait_on(&self.work_ready, state, None);
                state.workers.parked -= 1;
                idle_polls = 0;
            } else {
                return;
            }
        }
    }

    /// Blocks until these commands have ended.
    pub(crate) fn wait(&'static self, mut state: Guard, targets: &[CommandId]) -> Guard {
        state.dispatcher.blocked_threads += 1;
        state.workers.is_program_waiting = true;
        self.settle(&mut state);
        while state.queue.holds_any(targets) {
            let next = next_command(&mut state).filter(|&id| {
                let calls_host = state.queue.ready().any(|it| it.0 == id && it.1.calls_host());
                !calls_host && targets.iter().any(|&target| state.queue.leads_to(id, target))
            });
            if let Some(id) = next {
                state = self.run(state, id);
                self.settle(&mut state);
            } else {
                state.queue.watch(targets);
                self.publish(&mut state, true);
                state = wait_on(&self.work_done, state, None);
            }
        }
        state.dispatcher.blocked_threads -= 1;
        state
    }

    /// Blocks until half of the queue is free.
    pub(crate) fn wait_for_room(&'static self, mut state: Guard) -> Guard {
        state.dispatcher.blocked_threads += 1;
        self.publish(&mut state, true);
        while !state.queue.is_half_empty() {
            state.queue.watch_room();
            state = wait_on(&self.work_done, state, None);
        }
        state.dispatcher.blocked_threads -= 1;
        state
    }

    /// For the end of the process. A GPU drops what is still queued, but the profile should have every
    /// launch, so those run. As on a GPU, host functions do not, and the last launches print nothing.
    pub fn finish(&'static self) {
        let in_time = SystemTime::now() - TIME_TO_PRINT;
        let mut state = self.lock();
        state.dispatcher.is_exiting = true;
        if state.queue.drop_host_functions() {
            let message = "the program exited before a host function in a stream had its turn\n  \
                The launches behind it ran without it. Synchronise before the program ends.";
            state.notify(Severity::Warning, message.into());
        }
        let targets = state.queue.tails(|_| true);
        self.publish(&mut state, true);
        let mut last_busy = Instant::now();
        while state.queue.holds_any(&targets) && last_busy.elapsed() < PATIENCE_AT_EXIT {
            state.queue.watch(&targets);
            state = wait_on(&self.work_done, state, Some(PATIENCE_AT_EXIT / 10));
            if state.queue.has_ready() || state.dispatcher.is_device_busy() {
                last_busy = Instant::now();
            }
        }
        self.host.print(&self.launcher.take_output_queued_before(in_time));
    }
}

/// The oldest ready command that may start now.
fn next_command(State { queue, dispatcher, .. }: &mut State) -> Option<CommandId> {
    let now = queue.has_ready().then(Instant::now)?;
    // Kernels have room only if other commands do.
    let has_room = dispatcher.has_room(false, now);
    let has_room_for_kernel = has_room && dispatcher.has_room(true, now);
    let mut ready = queue.ready().take_while(|_| has_room);
    Some(ready.find(|(_, it)| has_room_for_kernel || !matches!(it, Command::Kernel(_)))?.0)
}

fn wait_on(condvar: &Condvar, state: Guard, limit: Option<Duration>) -> Guard {
    match limit {
        Some(limit) => condvar.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner).0,
        None => condvar.wait(state).unwrap_or_else(PoisonError::into_inner),
    }
}
