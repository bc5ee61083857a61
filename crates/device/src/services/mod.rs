//! The functions that a GPU's driver supplies to device code.

mod device_runtime;
mod heap;
mod printf;

use std::collections::BTreeMap;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

use sim::{Call, Externals, Memory};

use crate::{FaultKind, lock};
pub use device_runtime::{ChildGrid, DeviceRuntime, Setting, Work, serves as is_device_runtime};
use heap::Heap;

pub const SUPPLIED: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

const DEFAULT_HEAP_BYTES: u64 = 8 << 20;

/// What kernels print is kept until the program waits for them, up to this much.
const MOST_OUTPUT_BYTES: usize = 64 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Output {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// The driver's functions, for one launch.
pub struct Services<'a> {
    heap: &'a ContextHeap,
    buffer: &'a PrintBuffer,
    conditions: &'a Conditions,
    runtime: Option<&'a DeviceRuntime<'a>>,
    /// By block, so that the order does not depend on the host's threads.
    printed: Mutex<BTreeMap<[u32; 3], Output>>,
}

/// It is allocated for the first kernel that may use it.
pub struct ContextHeap {
    bytes: AtomicU64,
    opened: Mutex<Option<Heap>>,
}

/// What kernels have printed and the program has yet to show.
#[derive(Default)]
pub struct PrintBuffer {
    /// By the launches that have ended, each with the time at which it was queued.
    text: Mutex<Vec<(SystemTime, Output)>>,
    /// Including what running launches hold, and what was dropped.
    bytes: AtomicUsize,
}

/// What graphs' conditional nodes go by, by their handles. Kernels set them too.
#[derive(Default)]
pub struct Conditions(Mutex<BTreeMap<u64, u32>>);

/// Whether this is NVIDIA's code for calling the CUDA API from a kernel. It needs a real GPU, so
/// calls of it come here instead.
pub fn is_stood_in_for(function: &str) -> bool {
    is_device_runtime(function) || function.starts_with("__cudaDevice")
}

pub fn uses_heap(function: &str) -> bool {
    matches!(function, "malloc" | "__cudaCDP2Malloc")
}

/// By the message with which a call failed.
pub fn kind_of_failure(message: &str) -> FaultKind {
    match message.split(':').next() {
        Some("failed assertion") => FaultKind::FailedAssert,
        Some("illegal address") => FaultKind::IllegalAddress,
        _ => FaultKind::Unsupported,
    }
}

impl Default for ContextHeap {
    fn default() -> Self {
        ContextHeap { bytes: DEFAULT_HEAP_BYTES.into(), opened: Mutex::default() }
    }
}

impl ContextHeap {
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn set_bytes(&self, bytes: u64) -> bool {
        let is_unused = lock(&self.opened).is_none();
        if is_unused {
            self.bytes.store(bytes, Relaxed);
        }
        is_unused
    }

    /// If there is no room for it, `malloc` returns null.
    pub fn open(&self, memory: &mut Memory) {
        let (mut heap, bytes) = (lock(&self.opened), self.bytes());
        if heap.is_none() {
            *heap = memory.allocate(bytes).map(|address| Heap::new(address, bytes));
        }
    }

    fn allocate(&self, bytes: u64) -> Option<u64> {
        lock(&self.opened).as_mut()?.allocate(bytes)
    }

    /// The error is a fault's message.
    fn free(&self, address: u64) -> Result<(), String> {
        if address == 0 || lock(&self.opened).as_mut().is_some_and(|heap| heap.free(address)) {
            return Ok(());
        }
        Err(format!("illegal address: free of {address:#x}, which is freed or not from malloc"))
    }

    pub fn close(&self, memory: &mut Memory) {
        if let Some(heap) = lock(&self.opened).take() {
            memory.free(heap.address);
        }
    }
}

impl PrintBuffer {
    /// Empties it. Returns what was printed by the launches whose time is chosen.
    pub fn take(&self, is_chosen: impl Fn(SystemTime) -> bool) -> Output {
        self.bytes.store(0, Relaxed);
        let mut all = Output::default();
        for (_, output) in
            mem::take(&mut *lock(&self.text)).into_iter().filter(|it| is_chosen(it.0))
        {
            all.stdout.extend(output.stdout);
            all.stderr.extend(output.stderr);
        }
        all
    }
}

impl Conditions {
    pub fn get(&self, handle: u64) -> u32 {
        lock(&self.0).get(&handle).copied().unwrap_or(0)
    }

    pub fn set(&self, handle: u64, value: u32) {
        lock(&self.0).insert(handle, value);
    }
}

impl<'a> Services<'a> {
    pub fn new(
        heap: &'a ContextHeap,
        buffer: &'a PrintBuffer,
        conditions: &'a Conditions,
        runtime: Option<&'a DeviceRuntime<'a>>,
    ) -> Self {
        Services { heap, buffer, conditions, runtime, printed: Mutex::default() }
    }

    /// Hands over what the launch printed. Returns a warning if some of it was dropped.
    pub fn finish(self, queued: SystemTime) -> Option<String> {
        let printed = mem::take(&mut *lock(&self.printed));
        let has_printed = !printed.is_empty();
        lock(&self.buffer.text).extend(printed.into_values().map(|output| (queued, output)));
        let most = MOST_OUTPUT_BYTES >> 20;
        (has_printed && self.buffer.bytes.load(Relaxed) > MOST_OUTPUT_BYTES)
            .then(|| format!("kernels printed over {most} MB at once, and the rest was dropped"))
    }

    fn print(&self, call: &Call, text: &[u8], stream: fn(&mut Output) -> &mut Vec<u8>) {
        let [x, y, z] = call.block;
        let mut printed = lock(&self.printed);
        let output = printed.entry([z, y, x]).or_default();
        if self.buffer.bytes.fetch_add(text.len(), Relaxed) + text.len() <= MOST_OUTPUT_BYTES {
            stream(output).extend(text);
        }
    }

    /// Prints as a GPU does, and returns the fault's message.
    fn fail_assertion(&self, call: &Call) -> String {
        let text = |index| {
            let bytes = printf::string_at(call.read_byte, pointer(call, index), usize::MAX);
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        };
        let (condition, file, line, function) = (text(0), text(2), call.arguments[4], text(6));
        let [block, thread] = [call.block, call.thread].map(|[x, y, z]| format!("[{x},{y},{z}]"));
        let report = format!(
            "{file}:{line}: {function}: block: {block}, thread: {thread} Assertion `{condition}` failed.\n"
        );
        self.print(call, report.as_bytes(), |output| &mut output.stderr);
        format!("failed assertion: `{condition}` ({file}:{line})")
    }
}

fn pointer(call: &Call, index: usize) -> u64 {
    u64::from(call.arguments[index + 1]) << 32 | u64::from(call.arguments[index])
}

impl Externals for Services<'_> {
    fn call(&self, function: &str, call: &Call) -> Result<u64, String> {
        let first = pointer(call, 0);
        match function {
            "vprintf" if first == 0 => Ok(u64::MAX),
            "vprintf" => {
                let (text, arguments) = printf::format(call.read_byte, first, pointer(call, 2))
                    .map_err(|address| {
                        format!("illegal address: printf reads from {address:#x}")
                    })?;
                self.print(call, &text, |output| &mut output.stdout);
                Ok(arguments)
            }
            "malloc" => Ok(self.heap.allocate(first).unwrap_or(0)),
            "free" => self.heap.free(first).map(|()| 0),
            "__assertfail" => Err(self.fail_assertion(call)),
            "cudaGraphSetConditional" => {
                self.conditions.set(first, call.arguments[2]);
                Ok(0)
            }
            _ if let Some(runtime) = self.runtime.filter(|_| is_device_runtime(function)) => {
                runtime.call(function, call)
            }
            _ => Err(format!(
                "unsupported call: lanescope does not supply {}",
                crate::demangle(function)
            )),
        }
    }
}
