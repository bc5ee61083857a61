//! Where the program is when it asks for a launch.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use catalog::Caller;
use catalog::python::{self, Frame, Sources};

use crate::ffi::python::{Python, with_python};
use crate::nvtx;

/// The thread must hold no lock, since this may wait for Python's.
pub fn current() -> Arc<Caller> {
    static SOURCES: LazyLock<Mutex<Sources>> = LazyLock::new(Mutex::default);
    let stack = with_python(stack_behind_launch).unwrap_or_default();
    let line_of = |frame| SOURCES.lock().unwrap_or_else(PoisonError::into_inner).line_of(frame);
    Arc::new(Caller {
        python: python::user_frame(&stack).map(line_of),
        ranges: nvtx::open_ranges(),
        is_trial: python::is_autotuning(&stack),
    })
}

/// PyTorch runs a backward pass on a thread of its own, whose stack is continued by that of the
/// thread which asked for it.
fn stack_behind_launch(python: Python) -> Vec<Frame> {
    let mut stack = python.stack();
    if python::user_frame(&stack).is_none() {
        let mut waiting = python.all_stacks();
        waiting.retain(|other| python::waits_for_backward(other) && *other != stack);
        if let [only] = &mut waiting[..] {
            stack.append(only);
        }
    }
    stack
}
