//! Runs a program to its end, and says how it ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use profile::{Cause, Ending};
use rustix::process::{Pid, Signal, WaitOptions, wait};

use super::relay::Relays;
use crate::{descendants, interrupt};

const TICK: Duration = Duration::from_millis(100);

pub struct Exit {
    status: ExitStatus,
    /// The signal that the run was sent. The program may have caught it and returned 0.
    pub interruption: Option<i32>,
    /// It was still running when it was done, and lanescope ended it.
    pub was_ended: bool,
    /// Dropping them waits for the last of the program's output.
    _relays: Relays,
}

/// Runs a command to its end, or ends it once `is_done`. Ctrl-C, a closed terminal and `kill` end
/// the command and not lanescope, which can then save what was counted.
pub fn supervise(command: &mut Command, is_done: Option<&dyn Fn() -> bool>) -> Result<Exit> {
    let relays = Relays::attach(command)?;
    let name = command.get_program().display().to_string();
    let program = interrupt::start_hosting(|| command.spawn().map(|child| Pid::from_child(&child)))
        .with_context(|| format!("cannot start {name}"))?;
    let (status, was_ended) = wait_for(program, is_done)?;
    let interruption = interrupt::stop_hosting(status.signal().filter(|_| !was_ended));
    if interruption.is_some() || is_done.is_some_and(|is_done| is_done()) {
        descendants::end(Signal::TERM);
    }
    Ok(Exit { status, interruption, was_ended, _relays: relays })
}

/// Says too whether lanescope ended it. Also waits for the orphans that lanescope has adopted,
/// so that they do not pile up.
fn wait_for(program: Pid, is_done: Option<&dyn Fn() -> bool>) -> io::Result<(ExitStatus, bool)> {
    let options = if is_done.is_some() { WaitOptions::NOHANG } else { WaitOptions::empty() };
    let (mut was_done, mut was_ended) = (false, false);
    loop {
        match wait(options)? {
            Some((ended, status)) if ended == program => {
                return Ok((ExitStatus::from_raw(status.as_raw()), was_ended));
            }
            Some(_) => {}
            None => {
                // A process that finds itself done has had one tick to end in good order.
                if was_done {
                    descendants::end(Signal::TERM);
                    was_ended = true;
                }
                was_done = is_done.is_some_and(|is_done| is_done());
                thread::sleep(TICK);
            }
        }
    }
}

impl Exit {
    /// Waits until the program's output has been passed on, which a pager may hold up.
    pub fn into_status(self) -> ExitStatus {
        self.status
    }

    /// Adds what only the program's parent can see to what its processes recorded.
    pub fn record(&self, ending: &mut Ending) {
        if let Some(signal) = self.interruption {
            ending.cut(interrupt::cause(signal), None);
        } else if self.was_ended {
            ending.cut(Cause::TimeLimit, None);
        } else if let Some(signal) = self.status.signal() {
            ending.cut(interrupt::cause(signal), None);
        } else if let Some(status) = self.status.code().filter(|&status| status != 0) {
            ending.cut(Cause::Status(status), None);
        }
    }
}

/// The status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}
