//! Ctrl-C, `kill` and a closed terminal. One thread takes these signals, and what it does with them
//! depends on the [`Stage`]. Whatever the stage, no child process and no temporary file is left.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, process, thread};

use profile::Cause;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::{descendants, tty};

const ENDINGS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// Ctrl-C again after this long kills a hosted program. Python, for one, heeds none during a
/// launch. Any sooner is the same signal, sent to lanescope and then to its process group.
const IMPATIENCE: Range<Duration> = Duration::from_millis(100)..Duration::from_secs(2);

const STILL_SAVING: &str =
    "lanescope: note: still saving what was counted; Ctrl-C again gives that up\n";

enum Stage {
    /// Nothing would be lost, so a signal ends lanescope.
    Working,
    /// A signal ends the program, and lanescope goes on to save what was counted.
    Hosting { program: Pid, last_ctrl_c: Option<Instant> },
    /// A signal waits until the profile is safe, unless another follows it seconds later.
    Saving { deferred: Option<Instant>, run_was_interrupted: bool },
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Working);

/// The last signal, or 0. The handler itself sets it, so it is known before the thread wakes.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn install() -> io::Result<()> {
    descendants::adopt_orphans()?;
    let endings: Vec<_> = ENDINGS.into_iter().filter(|&signal| !is_ignored(signal)).collect();
    for &signal in &endings {
        signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
    }
    // Where SIGCHLD is inherited as ignored, no child could be waited for.
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(endings.into_iter().chain([SIGCHLD]))?;
    thread::Builder::new().spawn(move || {
        for received in signals.forever().filter(|received| received.si_signo != SIGCHLD) {
            respond(received.si_signo, received.si_code > 0);
        }
    })?;
    Ok(())
}

/// Ends lanescope here if a signal is about to. The same Ctrl-C may have ended a tool, whose
/// failure is then nothing to report.
pub fn heed() {
    drop(heeded_stage());
}

/// Passes signals on to the program that `start` starts, until [`stop_hosting`].
pub fn start_hosting(start: impl FnOnce() -> io::Result<Pid>) -> io::Result<Pid> {
    let mut stage = heeded_stage();
    let program = start()?;
    *stage = Stage::Hosting { program, last_ctrl_c: None };
    Ok(program)
}

/// Takes the signal that ended the program, if one did. Returns the one that interrupted the run.
pub fn stop_hosting(fatal: Option<i32>) -> Option<i32> {
    let interruption = received().or(fatal.filter(|signal| ENDINGS.contains(signal)));
    *stage() = Stage::Saving { deferred: None, run_was_interrupted: interruption.is_some() };
    interruption
}

/// Signals wait until `save` is done. After an interrupted run they wait for the report too, as
/// that is what the user asked for.
pub fn deferred_during<T>(save: impl FnOnce() -> T) -> T {
    if let working @ Stage::Working = &mut *heeded_stage() {
        *working = Stage::Saving { deferred: None, run_was_interrupted: false };
    }
    let saved = save();
    if let saving @ Stage::Saving { run_was_interrupted: false, .. } = &mut *stage() {
        *saving = Stage::Working;
    }
    heed();
    saved
}

/// Signals wait while this lives, so that a simulation in this process can stop and be reported.
/// Afterwards, one that came ends lanescope at the next [`heed`].
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> Deferral {
        *heeded_stage() = Stage::Saving { deferred: None, run_was_interrupted: true };
        Deferral(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        *stage() = Stage::Working;
    }
}

/// As a profile records it.
pub fn cause(signal: i32) -> Cause {
    let name = signal_hook::low_level::signal_name(signal);
    Cause::Signal(name.map_or(format!("signal {signal}"), String::from))
}

fn respond(signal: i32, is_from_terminal: bool) {
    match &mut *stage() {
        Stage::Working => die(signal),
        Stage::Hosting { program, last_ctrl_c } => {
            let earlier = (signal == SIGINT).then(|| last_ctrl_c.replace(Instant::now())).flatten();
            if earlier.is_some_and(|earlier| IMPATIENCE.contains(&earlier.elapsed())) {
                let _ = kill_process(*program, Signal::KILL);
            } else if !is_from_terminal || signal == SIGHUP {
                // What a terminal sends has reached them already, but for its hanging up.
                descendants::send(named(signal));
            }
        }
        Stage::Saving { deferred: Some(first), .. } if first.elapsed() > IMPATIENCE.end => {
            die(signal)
        }
        Stage::Saving { deferred, .. } => {
            if deferred.is_none() {
                *deferred = Some(Instant::now());
                // On a thread of its own, as standard error may be blocked.
                thread::spawn(|| {
                    thread::sleep(IMPATIENCE.end);
                    if matches!(*stage(), Stage::Saving { .. }) {
                        tty::emit(STILL_SAVING);
                    }
                });
            }
        }
    }
}

/// The caller holds the stage, so any other thread stops at its next [`heed`].
fn die(signal: i32) -> ! {
    descendants::end(named(signal));
    temporary::remove_all();
    tty::erase_progress();
    // Dying of the signal stops a shell's loop too. A container's first process cannot.
    if process::id() != 1 {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    process::exit(128 + signal)
}

fn stage() -> MutexGuard<'static, Stage> {
    STAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn heeded_stage() -> MutexGuard<'static, Stage> {
    let stage = stage();
    match (&*stage, received()) {
        (Stage::Working, Some(signal)) => die(signal),
        _ => stage,
    }
}

pub fn received() -> Option<i32> {
    Some(RECEIVED.load(SeqCst) as i32).filter(|&signal| signal != 0)
}

fn named(signal: i32) -> Signal {
    Signal::from_named_raw(signal).unwrap_or(Signal::TERM)
}

/// As under `nohup`. Catching such a signal would stop children from ignoring it too.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
