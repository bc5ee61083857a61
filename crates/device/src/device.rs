//! The device's memory, and what each context keeps in it.

use std::collections::HashMap;
use std::sync::Arc;

use sass::Arch;
use sim::{Memory, Outside, Textures};

use crate::launcher::{Launch, Launcher};
use crate::services::ContextHeap;
use crate::{Environment, Image, Kernel, LaunchStatus, Module, Result, Settings, Shape};

const DEFAULT_STACK_BYTES: u32 = 1024;
const DEFAULT_PENDING_LAUNCHES: u64 = 2048;
const MOST_STACK_BYTES: u64 = 512 << 10;

/// A launch needs only the launcher, an [`Environment`] and a snapshot of the memory, so the device
/// may change while kernels run.
pub struct Device {
    pub memory: Memory,
    pub textures: Textures,
    pub launcher: Arc<Launcher>,
    contexts: HashMap<u64, ContextMemory>,
}

/// The heap and the limits of one of the driver's contexts.
pub struct ContextMemory {
    heap: Arc<ContextHeap>,
    /// Where kernels lay out the arguments of their own launches.
    parameter_buffers: Arc<ContextHeap>,
    stack_bytes: u32,
    /// Launches from kernels that may be unfinished at once.
    pub most_pending: u64,
}

impl Default for ContextMemory {
    fn default() -> Self {
        ContextMemory {
            heap: Arc::default(),
            parameter_buffers: Arc::default(),
            stack_bytes: DEFAULT_STACK_BYTES,
            most_pending: DEFAULT_PENDING_LAUNCHES,
        }
    }
}

impl ContextMemory {
    /// The least stack that a thread gets.
    pub fn stack_bytes(&self) -> u32 {
        self.stack_bytes
    }

    /// False if it is more than a GPU allows.
    pub fn set_stack_bytes(&mut self, bytes: u64) -> bool {
        if bytes <= MOST_STACK_BYTES {
            self.stack_bytes = (bytes as u32).next_multiple_of(16);
        }
        bytes <= MOST_STACK_BYTES
    }

    pub fn heap_bytes(&self) -> u64 {
        self.heap.bytes()
    }

    /// False once a kernel that may use the heap has been launched.
    pub fn set_heap_bytes(&mut self, bytes: u64) -> bool {
        self.heap.set_bytes(bytes)
    }
}

impl Device {
    pub fn new(settings: &Settings) -> Result<Device> {
        let is_narrow = Arch(settings.options.arch) == Arch::FERMI;
        Ok(Device {
            memory: if is_narrow { Memory::with_narrow_addresses() } else { Memory::new() },
            textures: Textures::default(),
            launcher: Arc::new(Launcher::new(settings)?),
            contexts: HashMap::new(),
        })
    }

    pub fn load(&mut self, image: &Image) -> Result<Module> {
        self.load_beside(image, None)
    }

    /// Loads code that `first` was loaded from too. The two share their managed variables.
    pub fn load_beside(&mut self, image: &Image, first: Option<&Module>) -> Result<Module> {
        let toolchain = self.launcher.toolchain()?;
        let (cubin, bytes) = image.cubin(toolchain, self.launcher.gpu().arch)?;
        let stamps = toolchain.source_stamps(&image.code, &bytes, image.written)?;
        Module::load(cubin, bytes, stamps, first, &mut self.memory)
    }

    pub fn unload(&mut self, module: Module) {
        module.unload(&mut self.memory);
    }

    pub fn context(&mut self, context: u64) -> &mut ContextMemory {
        self.contexts.entry(context).or_default()
    }

    /// Frees its heap, and forgets its limits.
    pub fn end_context(&mut self, context: u64) {
        if let Some(ended) = self.contexts.remove(&context) {
            ended.heap.close(&mut self.memory);
            ended.parameter_buffers.close(&mut self.memory);
        }
    }

    /// The context as it is now, for a launch of a prepared kernel that may run later. The first that
    /// may use the heap allocates it.
    pub fn environment(&mut self, context: u64, kernel: &Kernel) -> Environment {
        let ContextMemory { heap, parameter_buffers, stack_bytes, most_pending } =
            self.contexts.entry(context).or_default();
        if kernel.uses_heap() {
            heap.open(&mut self.memory);
        }
        if kernel.may_launch_kernels() {
            parameter_buffers.open(&mut self.memory);
        }
        Environment {
            textures: self.textures.clone(),
            heap: heap.clone(),
            parameter_buffers: parameter_buffers.clone(),
            stack_bytes: *stack_bytes,
            most_pending: *most_pending,
        }
    }

    /// Runs a kernel to its end, with nothing else on the device. See [`Launcher::run`].
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        shape: &Shape,
        parameters: &[u8],
        status: &Arc<LaunchStatus>,
    ) -> Result<()> {
        kernel.check(self.launcher.gpu(), shape)?;
        self.launcher.prepare(kernel)?;
        let environment = self.environment(0, kernel);
        let launch = Launch {
            kernel,
            shape,
            parameters,
            environment: &environment,
            memory: &self.memory,
            status,
            outside: &|| Outside::Nobody,
        };
        self.launcher.run(&launch, self.launcher.ticket())
    }
}
