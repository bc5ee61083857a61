//! The state itself, its fault, and its messages for the profile.

use device::{Device, Gpu};
use profile::Severity;

use crate::capture::Captures;
use crate::code::{Function, Library, Module};
use crate::contexts::Contexts;
use crate::dispatch::Dispatcher;
use crate::error::{Error, Failure, Status};
use crate::graphs::Graphs;
use crate::handle::{Handle, Table};
use crate::host::Host;
use crate::memory::Allocations;
use crate::memory::advice::AdviceMap;
use crate::memory::arrays::Array;
use crate::memory::mappings::VirtualMemory;
use crate::memory::pools::Pools;
use crate::memory::textures::TextureObject;
use crate::queue::Queue;
use crate::streams::{Event, Stream};

pub struct State {
    pub device: Device,
    pub(crate) host: &'static dyn Host,
    pub(crate) memory_bytes: u64,
    /// What every call returns until the context that it came from ends.
    pub(crate) fault: Option<(Error, Handle)>,

    pub contexts: Contexts,
    pub(crate) streams: Table<Stream>,
    pub(crate) events: Table<Event>,
    pub(crate) captures: Captures,
    pub graphs: Graphs,

    pub libraries: Table<Library>,
    pub modules: Table<Module>,
    pub(crate) functions: Table<Function>,

    pub allocations: Allocations,
    pub(crate) advice: AdviceMap,
    pub pools: Pools,
    pub virtual_memory: VirtualMemory,
    pub arrays: Table<Array>,
    pub mipmaps: Table<Vec<Handle>>,
    pub textures: Table<TextureObject>,

    pub(crate) queue: Queue,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) workers: Workers,
}

/// The driver's threads that have no command.
#[derive(Default)]
pub(crate) struct Workers {
    /// Those that look at the queue again by themselves.
    pub polling: usize,
    /// Those that sleep until they are woken.
    pub parked: usize,
    /// The program has lately waited for its work, and so run it itself.
    pub is_program_waiting: bool,
}

impl State {
    pub(crate) fn new(device: Device, host: &'static dyn Host, memory_bytes: u64) -> State {
        State {
            device,
            host,
            memory_bytes,
            fault: None,
            contexts: Contexts::default(),
            streams: Table::default(),
            events: Table::default(),
            captures: Captures::default(),
            graphs: Graphs::default(),
            libraries: Table::default(),
            modules: Table::default(),
            functions: Table::default(),
            allocations: Allocations::default(),
            advice: AdviceMap::default(),
            pools: Pools::default(),
            virtual_memory: VirtualMemory::new(host),
            arrays: Table::default(),
            mipmaps: Table::default(),
            textures: Table::default(),
            queue: Queue::default(),
            dispatcher: Dispatcher::default(),
            workers: Workers::default(),
        }
    }

    pub fn gpu(&self) -> &'static Gpu {
        self.device.launcher.gpu()
    }

    pub fn check_fault(&self) -> Status {
        self.fault.map_or(Ok(()), |(error, _)| Err(error))
    }

    /// Running kernels are cancelled, and queued work is dropped as its turn comes.
    pub(crate) fn fail(&mut self, context: Handle, Failure { error, message }: Failure) {
        self.fault.get_or_insert((error, context));
        self.dispatcher.cancel_kernels();
        self.notify(Severity::Fault, message);
    }

    /// Puts a message in the profile.
    pub fn notify(&self, severity: Severity, message: String) {
        self.ensure_recorded(self.device.launcher.notify(severity, message));
    }

    /// Ends the process if the journal could not be written.
    pub(crate) fn ensure_recorded(&self, written: device::Result<()>) {
        if let Err(error) = written {
            self.host.end_process(Some(&error.to_string()));
        }
    }

    /// Shows what kernels have printed, as a GPU does whenever the program waits for it.
    pub(crate) fn print_output(&self) {
        self.host.print(&self.device.launcher.take_output());
    }
}
