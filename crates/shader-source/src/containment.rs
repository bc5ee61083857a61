//! Limits on the stack and memory of the compilers.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{mem, thread};

use crate::{Compiled, Error};

/// glslang and naga recurse over the source's nesting.
const STACK_BYTES: usize = 512 << 20;
/// Only macros that multiply need as much.
const MAX_KIBIBYTES: libc::c_long = 1 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(20);

/// Gives `compile` a thread of its own, and stops waiting for it if it takes too much memory.
pub(crate) fn run(
    compile: impl FnOnce() -> Result<Compiled, Error> + Send + 'static,
) -> Result<Compiled, Error> {
    let (sender, receiver) = mpsc::channel();
    let failure = |message: &str| Error::Compile(message.into());
    let before = peak_kibibytes();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    thread
        .spawn(move || drop(sender.send(compile())))
        .map_err(|error| failure(&format!("the compiler's thread could not start: {error}")))?;
    while peak_kibibytes() - before < MAX_KIBIBYTES {
        match receiver.recv_timeout(WATCH_EVERY) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => return Err(failure("the compiler crashed")),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    Err(Error::TooMuchMemory)
}

/// Gives a compiler that is a program of its own at most 2 GiB.
pub(crate) fn limit(command: &mut Command) -> &mut Command {
    let bytes = 2 * 1024 * MAX_KIBIBYTES as libc::rlim_t;
    // SAFETY: the child makes one system call, on a value of its own. If that fails, the limit was
    // lower already.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            Ok(())
        })
    }
}

fn peak_kibibytes() -> libc::c_long {
    // SAFETY: the structure is all integers, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss
    }
}
