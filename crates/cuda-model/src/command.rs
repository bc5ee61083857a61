//! Commands: work as it stands in the queue, with all that it took from the state when it was queued.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use device::{Environment, Ticket};
use sim::Buffer;

use crate::error::Status;
use crate::graphs::Instance;
use crate::memory::{Fill, Transfer, WordOperation};
use crate::work::{Computation, Conditional, HostCall, KernelCall};

pub enum Command {
    /// Takes no time, so it is done under the lock as soon as its turn comes.
    Bookkeeping(Bookkeeping),
    /// Chooses a conditional node's body, and queues it.
    Branch(Branch),
    Kernel(Box<QueuedKernel>),
    Compute(Computation),
    /// With the bytes of a pageable source, if they were read during the call.
    Copy(Transfer, Option<Vec<u8>>),
    Fill(Fill),
    Words(Vec<WordOperation>),
    HostFunction(HostCall),
    /// Unlike a host function, it runs after a fault too, and is told of it.
    Callback(Box<dyn FnOnce(Status) + Send>),
}

pub enum Bookkeeping {
    /// Only joins its dependencies.
    Marker,
    Timestamp(Arc<OnceLock<Instant>>),
    /// Lets kernels reach a graph's memory.
    Open(Arc<Buffer>),
    /// Takes a freed allocation from kernels.
    Close {
        address: u64,
        bytes: u64,
    },
    /// Sets the conditions to their defaults.
    BeginGraph(Arc<Instance>),
    /// Keeps the instance, and so its user objects, until the launch has ended.
    EndGraph {
        _instance: Arc<Instance>,
    },
}

pub struct Branch {
    pub conditional: Conditional,
    pub bodies: Vec<Arc<Instance>>,
    /// The place in the profile of all the kernels that its bodies launch.
    pub ticket: Ticket,
}

pub struct QueuedKernel {
    pub call: KernelCall,
    pub environment: Environment,
    pub ticket: Ticket,
}

impl Command {
    pub const MARKER: Command = Command::Bookkeeping(Bookkeeping::Marker);

    /// Whether it calls the program's own code.
    pub fn calls_host(&self) -> bool {
        matches!(self, Command::HostFunction(_) | Command::Callback(_))
    }

    /// Whether it stands for launches that the profile's filter has yet to count.
    pub fn is_undecided(&self) -> bool {
        match self {
            Command::Branch(_) => true,
            Command::Kernel(kernel) => {
                kernel.ticket.is_undecided() || kernel.call.kernel.may_launch_kernels()
            }
            _ => false,
        }
    }

    /// Its share of the queue's capacity, which grows with the memory that it holds on to.
    pub fn weight(&self) -> usize {
        1 + match self {
            Command::Copy(_, Some(staged)) => staged.len() >> 12,
            Command::Bookkeeping(Bookkeeping::Close { bytes, .. }) => (bytes >> 24) as usize,
            _ => 0,
        }
    }
}
