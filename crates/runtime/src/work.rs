//! The things that a stream or a graph can be asked to do.

use std::time::Instant;

use crate::error::Status;
use crate::graphs::Conditional;
use crate::launch::KernelCall;
use crate::memory::{Fill, Transfer};
use crate::state::{Guard, Handle, faulty_context};

#[derive(Clone)]
pub enum Work {
    Kernel(KernelCall),
    Copy(Transfer),
    Fill(Fill),
    Host(HostCall),
    /// Its nodes take its place when a graph is instantiated.
    Graph(Handle),
    Empty,
    WaitEvent(Handle),
    RecordEvent(Handle),
    /// A graph's memory lasts from the making of the node until the device is reset.
    Allocate,
    Free(u64),
    Conditional(Conditional),
}

/// `cudaHostNodeParams`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostCall {
    pub function: Option<extern "C" fn(u64)>,
    pub data: u64,
}

impl Work {
    /// Its number in `cudaGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Work::Kernel(_) => 0,
            Work::Copy(_) => 1,
            Work::Fill(_) => 2,
            Work::Host(_) => 3,
            Work::Graph(_) => 4,
            Work::Empty => 5,
            Work::WaitEvent(_) => 6,
            Work::RecordEvent(_) => 7,
            Work::Allocate => 10,
            Work::Free(_) => 11,
            Work::Conditional(_) => 13,
        }
    }

    pub fn perform(&self, mut context: Guard) -> Status {
        match self {
            Work::Kernel(call) => context.run_kernel(call),
            Work::Copy(transfer) => transfer.perform(&context)?,
            Work::Fill(fill) => fill.perform(&context)?,
            Work::Host(HostCall { function, data }) => {
                context.print_output();
                // The function may wait for a thread that is calling CUDA.
                drop(context);
                function.inspect(|function| function(*data));
            }
            Work::Conditional(conditional) => {
                drop(context);
                conditional.perform()?;
            }
            Work::RecordEvent(event) => {
                context.objects.events.get_mut(*event)?.happen(Instant::now());
            }
            Work::Graph(_) | Work::Empty | Work::WaitEvent(_) | Work::Allocate | Work::Free(_) => {}
        }
        Ok(())
    }
}

/// Does the work now, unless the stream is being captured into a graph.
pub fn submit(mut context: Guard, stream: Handle, work: Work) -> Status {
    if context.objects.is_capturing(stream)? {
        context.objects.capture(stream, work)
    } else {
        work.perform(context)
    }
}

/// Does each piece of work, up to a kernel that faults.
pub fn perform_all(works: &[Work]) -> Status {
    for work in works {
        let context = faulty_context()?;
        if context.objects.fault.is_some() {
            break;
        }
        work.perform(context)?;
    }
    Ok(())
}
