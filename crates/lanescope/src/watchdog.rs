//! Stops a simulation in this process at the time limit or on Ctrl-C, so that it can be reported.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use profile::Cause;

use crate::interrupt::{self, Deferral};

const TICK: Duration = Duration::from_millis(20);

/// Keep it until the report is written. A signal then ends lanescope, with its usual status.
pub struct Stop {
    pub cause: Cause,
    _deferral: Deferral,
}

/// Does `work`, which must return soon once `stop` has been called.
pub fn watch<T>(
    deadline: Option<Instant>,
    stop: impl FnOnce() + Send,
    work: impl FnOnce() -> T,
) -> (T, Option<Stop>) {
    let deferral = Deferral::begin();
    let (working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            // It looks once more at the end, for a caller that does many short pieces of work.
            loop {
                let has_ended = ended.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
                let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
                let signal = interrupt::received().map(interrupt::cause);
                if let Some(cause) = signal.or(is_late.then_some(Cause::TimeLimit)) {
                    stop();
                    return Some(cause);
                }
                if has_ended {
                    return None;
                }
            }
        });
        let result = work();
        drop(working);
        let cause = watchdog.join().expect("the watchdog does not panic");
        (result, cause.map(|cause| Stop { cause, _deferral: deferral }))
    })
}
