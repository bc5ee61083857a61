//! Waits for a child, and outlives the signals that end it.

use std::fs;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Ctrl-C again after this long kills the child. Python, for one, heeds none during a launch.
const IMPATIENCE: Range<Duration> = Duration::from_millis(100)..Duration::from_secs(2);

const TICK: Duration = Duration::from_millis(100);

/// Runs a command to its end, or ends it once `is_done`. Ctrl-C, a closed terminal and `kill` end
/// the command and not lanescope, which can then save what was counted.
pub fn supervise(command: &mut Command, is_done: Option<&dyn Fn() -> bool>) -> Result<ExitStatus> {
    let endings = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&it| !is_ignored(it));
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(endings.chain([SIGCHLD]))?;
    let program = command.get_program().display().to_string();
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let pid = Pid::from_child(&child);
    // The child may have ended meanwhile, which the next turn finds.
    let send = |signal| kill_process(pid, signal).unwrap_or_default();
    let (mut interrupted, mut was_done) = (None, false);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let arrived = match is_done {
            None => signals.wait(),
            Some(is_done) => {
                // A process that finds itself done has had one tick to end in good order.
                if was_done {
                    send(Signal::TERM);
                }
                was_done = is_done();
                thread::sleep(TICK);
                signals.pending()
            }
        };
        for received in arrived.filter(|received| received.si_signo != SIGCHLD) {
            let earlier = (received.si_signo == SIGINT)
                .then(|| interrupted.replace(Instant::now()))
                .flatten();
            // What a terminal sends has reached the child already, but for its hanging up.
            let needs_passing_on = received.si_code <= 0 || received.si_signo == SIGHUP;
            if earlier.is_some_and(|earlier| IMPATIENCE.contains(&earlier.elapsed())) {
                send(Signal::KILL);
            } else if needs_passing_on && let Some(it) = Signal::from_named_raw(received.si_signo) {
                send(it);
            }
        }
    }
}

/// As under `nohup`. Catching such a signal would stop the child from ignoring it too.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// The status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}
