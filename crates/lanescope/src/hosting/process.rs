//! Waits for a child, and outlives the signals that end it.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Runs a command to its end. Ctrl-C and `kill` end the command and not lanescope, which can then
/// save what was counted.
pub fn supervise(command: &mut Command) -> Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGINT, SIGTERM])?;
    let program = command.get_program().display().to_string();
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for received in signals.wait() {
            // What a terminal sends has reached the child already.
            let sent_by_a_process = received.si_code <= 0;
            if let Some(signal) = Signal::from_named_raw(received.si_signo)
                && signal != Signal::CHILD
                && sent_by_a_process
            {
                // The child may have ended meanwhile, which the next turn finds.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// The status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}
