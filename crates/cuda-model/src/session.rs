//! One call's hold on the state.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use catalog::Caller;
use profile::Severity;

use crate::driver::{Driver, Guard};
use crate::error::{Error, Status, require_or};
use crate::handle::Handle;
use crate::state::State;
use crate::streams::CommandId;
use crate::thread::IS_WORKER;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Runtime,
    Driver,
}

/// Which of the API's functions the program has called.
#[derive(Clone, Copy, Debug)]
pub struct CallInfo {
    pub name: &'static str,
    pub api: Api,
    /// Whether the null stream is the thread's own, and not the legacy stream.
    pub is_per_thread: bool,
}

/// It holds the lock, except while it waits. Other threads may then change anything.
pub struct Session {
    driver: &'static Driver,
    /// `None` only during a wait.
    state: Option<Guard>,
    pub call: CallInfo,
    /// Of a call that launches kernels.
    pub caller: Option<Arc<Caller>>,
}

impl Deref for Session {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the lock is held")
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the lock is held")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(state) = &mut self.state {
            let is_urgent = !state.workers.is_program_waiting;
            self.driver.publish(state, is_urgent);
        }
    }
}

impl Session {
    pub fn new(driver: &'static Driver, call: CallInfo) -> Session {
        Session { driver, state: Some(driver.lock()), call, caller: None }
    }

    /// Before queueing launches, with no wait in between.
    pub(crate) fn announce_caller(&self) {
        if let Some(caller) = &self.caller {
            self.driver.launcher.set_caller(caller.clone());
        }
    }

    /// Fails the run because this call asks for `what`.
    pub fn refuse(&self, what: &str) -> Error {
        let message = format!("{}: lanescope does not support {what}", self.call.name);
        self.notify(Severity::Fault, message);
        Error::NOT_SUPPORTED
    }

    /// Blocks until these commands have ended. A host function may not: it could wait for itself.
    pub(crate) fn wait(&mut self, commands: &[CommandId]) -> Status {
        require_or(!IS_WORKER.get(), Error::NOT_PERMITTED)?;
        self.state = self.state.take().map(|state| self.driver.wait(state, commands));
        Ok(())
    }

    /// Blocks until all that is queued in one context has ended, or else in every context.
    pub(crate) fn wait_for_context(&mut self, context: Option<Handle>) -> Status {
        let tails = self.queue.tails(|stream| context.is_none_or(|it| it == stream.context));
        self.wait(&tails)
    }

    /// Fails unless these commands have ended.
    pub(crate) fn query(&mut self, commands: &[CommandId]) -> Status {
        if !self.queue.holds_any(commands) {
            return Ok(());
        }
        self.dispatcher.note_query(Instant::now());
        self.workers.is_program_waiting = false;
        Err(Error::NOT_READY)
    }

    /// What a GPU does whenever the program has waited for it. Returns the fault, if there is one.
    pub(crate) fn catch_up(&mut self) -> Status {
        self.print_output();
        self.pools.release_spare_memory();
        self.check_fault()
    }

    /// Before queueing anything.
    pub(crate) fn make_room(&mut self) {
        if self.queue.is_full() && !IS_WORKER.get() {
            self.state = self.state.take().map(|state| self.driver.wait_for_room(state));
        }
    }

    /// After queueing a launch. While the process exits, nobody else would wait for it.
    pub(crate) fn wait_if_blocking(&mut self, command: CommandId) -> Status {
        if (self.driver.is_blocking || self.dispatcher.is_exiting) && !IS_WORKER.get() {
            self.wait(&[command])?;
            self.check_fault()?;
        }
        Ok(())
    }

    /// Prepares a kernel for its first launch, with the lock released.
    pub(crate) fn prepare(&mut self, kernel: &device::Kernel) -> device::Result<()> {
        if kernel.is_prepared() {
            return Ok(());
        }
        self.dispatcher.preparing_threads += 1;
        self.state = None;
        let prepared = self.driver.launcher.prepare(kernel);
        self.state = Some(self.driver.lock());
        self.dispatcher.preparing_threads -= 1;
        prepared
    }
}
