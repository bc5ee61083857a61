//! What CUDA keeps for each host thread: a stack of current contexts, and a capture mode.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use crate::handle::Handle;

// Never dropped, since programs call CUDA from the destructors of their statics. The top is kept
// apart, so that a thread which ends with one context leaves nothing for a leak checker to report.
thread_local! {
    static TOP: Cell<Option<Handle>> = const { Cell::new(None) };
    static BELOW: ManuallyDrop<RefCell<Vec<Handle>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    static ID: Handle = Handle::new();
    pub(crate) static CAPTURE_MODE: Cell<u32> = const { Cell::new(0) };
    /// The model started it. Any call of the API that it makes comes from a host function.
    pub(crate) static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn id() -> Handle {
    ID.with(|&id| id)
}

pub fn context() -> Option<Handle> {
    TOP.get()
}

pub fn push_context(context: Handle) {
    BELOW.with(|below| below.borrow_mut().extend(TOP.replace(Some(context))));
}

pub fn pop_context() -> Option<Handle> {
    BELOW.with(|below| {
        let mut below = below.borrow_mut();
        let top = TOP.replace(below.pop());
        below.shrink_to_fit();
        top
    })
}

/// A null handle only pops.
pub fn set_context(context: Handle) {
    pop_context();
    context.non_null().into_iter().for_each(push_context);
}

/// Returns the earlier `cudaStreamCaptureMode`.
pub fn exchange_capture_mode(mode: u32) -> u32 {
    CAPTURE_MODE.replace(mode)
}
