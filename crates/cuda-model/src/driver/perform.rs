//! Running one command.
//!
//! It runs without the lock, over a snapshot of the table of allocations. That keeps device memory
//! alive, so even a program that frees too early cannot make the process crash.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use device::{FaultKind, Launch, LaunchStatus};
use sim::{Memory, Outside};

use super::threads::{Driver, Guard};
use crate::command::{Command, QueuedKernel};
use crate::dispatch::Activity;
use crate::error::{Error, Failure, Status};
use crate::memory::WordOperation;
use crate::state::State;
use crate::streams::CommandId;
use crate::work::HostCall;

const WORD_POLL_INTERVAL: Duration = Duration::from_micros(100);
/// How long a stream waits for a word while the program waits too, and the device does nothing.
const WORD_PATIENCE: Duration = Duration::from_secs(30);

type Outcome = Result<(), Failure>;

impl Driver {
    /// Takes a ready command, runs it with the lock released, and ends it.
    pub(super) fn run(&'static self, mut state: Guard, id: CommandId) -> Guard {
        let (stream, command) = state.queue.take(id);
        if let Err(failure) = check_memory(&state, &command) {
            state.fail(stream.context, failure);
        }
        let (fault, status) = (state.check_fault(), Arc::<LaunchStatus>::default());
        let activity = match command {
            Command::Callback(_) => Activity::HostFunction,
            dropped if fault.is_err() => {
                if let Command::Kernel(kernel) = dropped {
                    state.ensure_recorded(self.launcher.withdraw(&kernel.ticket));
                }
                state.queue.finish(id);
                return state;
            }
            Command::Branch(branch) => {
                state.take_branch(id, stream, branch);
                // A loop with an empty body must not keep the lock.
                self.publish(&mut state, false);
                drop(state);
                return self.lock();
            }
            Command::HostFunction(_) => Activity::HostFunction,
            Command::Kernel(_) => Activity::Kernel(status.clone()),
            Command::Words(_) => Activity::WordOperations,
            _ => Activity::Transfer,
        };
        let is_kernel = matches!(activity, Activity::Kernel(_));
        if command.calls_host() {
            state.print_output();
        }
        // A host function may never return, and must not keep freed memory from the system.
        let memory =
            if command.calls_host() { Memory::new() } else { state.device.memory.snapshot() };
        state.dispatcher.begin(id, activity, Instant::now());
        self.publish(&mut state, false);
        drop(state);

        let perform = move || self.perform(id, command, &memory, &status, fault);
        let outcome = catch_unwind(AssertUnwindSafe(perform)).unwrap_or_else(|_| {
            let message = "lanescope failed in a stream's work; this is a bug in lanescope".into();
            Err(Failure { error: Error::UNKNOWN, message })
        });

        let mut state = self.lock();
        state.dispatcher.end(id);
        if let Err(failure) = outcome {
            state.fail(stream.context, failure);
        }
        if is_kernel && self.launcher.wants_to_stop() {
            state.print_output();
            self.host.end_process(None);
        }
        state.queue.finish(id);
        state
    }

    fn perform(
        &'static self,
        id: CommandId,
        command: Command,
        memory: &Memory,
        status: &Arc<LaunchStatus>,
        fault: Status,
    ) -> Outcome {
        match command {
            Command::Kernel(kernel) => return self.launch(id, *kernel, memory, status),
            Command::Compute(computation) => {
                (computation.run)(memory)?;
                if let Err(error) = self.launcher.note_library_call(computation.name) {
                    self.host.end_process(Some(&error.to_string()));
                }
            }
            Command::Words(operations) => {
                return operations.into_iter().try_for_each(|it| self.operate(id, it));
            }
            Command::Copy(transfer, None) => transfer.perform(self.host),
            Command::Copy(transfer, Some(staged)) => transfer.perform_from(&staged, self.host),
            Command::Fill(fill) => fill.perform(self.host),
            Command::HostFunction(HostCall { function, data }) => {
                function.inspect(|function| function(data));
            }
            Command::Callback(callback) => callback(fault),
            Command::Bookkeeping(_) | Command::Branch(_) => {
                unreachable!("these run under the lock")
            }
        }
        Ok(())
    }

    fn launch(
        &'static self,
        id: CommandId,
        QueuedKernel { call, environment, ticket }: QueuedKernel,
        memory: &Memory,
        status: &Arc<LaunchStatus>,
    ) -> Outcome {
        if self.launcher.wants_to_stop() {
            return Ok(());
        }
        let launch = Launch {
            kernel: &call.kernel,
            shape: &call.shape,
            parameters: &call.parameters,
            environment: &environment,
            memory,
            status,
            outside: &|| self.note_waiting(&mut self.lock(), id),
        };
        self.launcher.run(&launch, ticket).map_err(|error| match error {
            device::Error::Journal(_) => self.host.end_process(Some(&error.to_string())),
            _ => Failure { error: code_of(&error), message: error.to_string() },
        })
    }

    /// Writes a word, or waits for one.
    fn operate(&'static self, id: CommandId, operation: WordOperation) -> Outcome {
        let mut last_hope = Instant::now();
        while !operation.attempt(self.host) {
            let mut state = self.lock();
            if state.fault.is_some() {
                break;
            }
            let outside = self.note_waiting(&mut state, id);
            if !matches!(outside, Outside::HostWaits) || state.dispatcher.is_device_busy() {
                last_hope = Instant::now();
            } else if last_hope.elapsed() > WORD_PATIENCE {
                let address = operation.word().address;
                let message = format!(
                    "deadlock: a stream waits for a value at {address:#x} that nothing writes"
                );
                return Err(Failure { error: Error::LAUNCH_TIMEOUT, message });
            }
            drop(state);
            thread::sleep(WORD_POLL_INTERVAL);
        }
        Ok(())
    }

    /// Lets other commands start beside one that waits, and says who could release it.
    fn note_waiting(&'static self, state: &mut State, id: CommandId) -> Outside {
        let now = Instant::now();
        state.dispatcher.note_waiting(id, now);
        self.publish(state, true);
        state.dispatcher.outside(state.queue.has_ready(), now)
    }
}

/// Memory that was there when a command was queued may have been freed in another stream since.
fn check_memory(state: &State, command: &Command) -> Outcome {
    let checked = match command {
        _ if state.fault.is_some() => Ok(()),
        Command::Copy(transfer, Some(_)) => state.check_region(transfer.target, transfer.extent),
        Command::Copy(transfer, None) => state.checked_transfer(*transfer).map(drop),
        Command::Fill(fill) => state.check_fill(fill),
        Command::Words(operations) => {
            operations.iter().try_for_each(|it| state.check_word(it.word()))
        }
        _ => Ok(()),
    };
    checked.map_err(|_| Failure {
        error: Error::ILLEGAL_ADDRESS,
        message:
            "illegal address: memory was freed before a copy or set in another stream had its turn"
                .into(),
    })
}

fn code_of(error: &device::Error) -> Error {
    let device::Error::Fault { kind, .. } = error else { return Error::LAUNCH_FAILURE };
    match kind {
        FaultKind::IllegalAddress => Error::ILLEGAL_ADDRESS,
        FaultKind::MisalignedAddress => Error::MISALIGNED_ADDRESS,
        FaultKind::IllegalInstruction => Error::ILLEGAL_INSTRUCTION,
        FaultKind::IllegalJump => Error::INVALID_PC,
        FaultKind::FailedAssert => Error::ASSERT,
        FaultKind::Trap => Error::LAUNCH_FAILURE,
        FaultKind::Hang => Error::LAUNCH_TIMEOUT,
        FaultKind::Unsupported => Error::NOT_SUPPORTED,
    }
}
