//! CUDA's device runtime (CDP2), at the names in `cuda_device_runtime_api.h`.
//!
//! Each running grid has one. Launches, copies and fills are only checked and queued here, and
//! [`crate::launcher`] carries them out. As on a GPU, each thread has its own last error.

mod arguments;
mod queries;
mod queue;
mod transfer;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use profile::Dim3;
use sim::{Call, Memory};

use super::ContextHeap;
use crate::{Gpu, Kernel, Misfit, Shape, lock};
use arguments::Arguments;
use queue::Queue;
pub use queue::{ChildGrid, Work};
use transfer::{Rows, Source, Transfer};

const PREFIX: &str = "__cudaCDP2";

/// The linked code of these only looks in a table, and so runs as any other does.
const SELF_CONTAINED: [&str; 2] = ["GetErrorString", "GetErrorName"];

/// A `cudaError_t`, or a fault that ends the launch.
enum Failure {
    Code(u32),
    Fault(String),
}

type Result<T = ()> = std::result::Result<T, Failure>;

const INVALID_VALUE: Failure = Failure::Code(1);
const OUT_OF_MEMORY: Failure = Failure::Code(2);
const INVALID_CONFIGURATION: Failure = Failure::Code(9);
const INVALID_COPY_DIRECTION: Failure = Failure::Code(21);
const TOO_MANY_PENDING: Failure = Failure::Code(69);
const INVALID_DEVICE_FUNCTION: Failure = Failure::Code(98);
const INVALID_DEVICE: Failure = Failure::Code(101);
const INVALID_HANDLE: Failure = Failure::Code(400);

const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;
/// `cudaMemcpyDeviceToDevice` and `cudaMemcpyDefault`
const COPY_DIRECTIONS: [u32; 2] = [3, 4];

/// What a grid's calls take from its context.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub gpu: &'static Gpu,
    pub memory: &'a Memory,
    pub heap: &'a ContextHeap,
    pub parameter_buffers: &'a ContextHeap,
    pub stack_bytes: u32,
    pub most_pending: u64,
}

pub struct DeviceRuntime<'a> {
    setting: Setting<'a>,
    kernel: &'a Kernel,
    /// The grids that are pending for as long as this one is: itself, and those that launched it.
    depth: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queue: Queue,
    /// Those being filled, by address, with their launch if that was named already.
    buffers: HashMap<u64, Option<(u64, Shape)>>,
    /// By block and thread.
    last_errors: HashMap<[sim::Dim3; 2], u32>,
    refused: Vec<(Arc<Kernel>, Misfit)>,
}

/// Whether calls of this function come here, although the program has NVIDIA's code for it.
pub fn serves(function: &str) -> bool {
    function.strip_prefix(PREFIX).is_some_and(|name| !SELF_CONTAINED.contains(&name))
}

fn require(holds: bool, failure: Failure) -> Result {
    if holds { Ok(()) } else { Err(failure) }
}

impl<'a> DeviceRuntime<'a> {
    pub fn new(setting: Setting<'a>, kernel: &'a Kernel, depth: u64) -> Self {
        DeviceRuntime { setting, kernel, depth, state: Mutex::default() }
    }

    /// The work so far, but for tail launches, in an order that keeps that of each stream.
    pub fn take_work(&self) -> Vec<Work> {
        lock(&self.state).queue.take()
    }

    pub fn has_work(&self) -> bool {
        lock(&self.state).queue.has_work()
    }

    pub fn take_tail(&self) -> Vec<Work> {
        lock(&self.state).queue.take_tail()
    }

    /// The launches that a GPU would have refused too.
    pub fn take_refused(&self) -> Vec<(Arc<Kernel>, Misfit)> {
        std::mem::take(&mut lock(&self.state).refused)
    }

    pub fn call(&self, function: &str, call: &Call) -> std::result::Result<u64, String> {
        let name = function.trim_start_matches(PREFIX).trim_end_matches("_ptsz");
        let (state, thread) = (&mut *lock(&self.state), [call.block, call.thread]);
        let arguments = &mut Arguments::of(call);
        let outcome = match name {
            "GetLastError" => Ok(state.last_errors.remove(&thread).unwrap_or(0).into()),
            "PeekAtLastError" => Ok(state.last_errors.get(&thread).map_or(0, |&code| code.into())),
            "GetParameterBuffer" | "GetParameterBufferV2" => {
                self.new_buffer(state, name, arguments)
            }
            _ => self.perform(state, name, arguments).map(|()| 0),
        };
        match outcome {
            Ok(result) => Ok(result),
            Err(Failure::Fault(message)) => Err(message),
            Err(Failure::Code(code)) => {
                state.last_errors.insert(thread, code);
                Ok(if name.starts_with("GetParameterBuffer") { 0 } else { code.into() })
            }
        }
    }

    /// The calls that return a `cudaError_t`.
    fn perform(&self, state: &mut State, name: &str, arguments: &mut Arguments) -> Result {
        let block = arguments.call.block;
        match name {
            "LaunchDevice" => {
                let (function, buffer) = (arguments.wide(), arguments.wide());
                let launch = (function, arguments.shape());
                self.launch(state, buffer, Some(launch), arguments)
            }
            "LaunchDeviceV2" => self.launch(state, arguments.wide(), None, arguments),
            "StreamCreateWithFlags" | "EventCreateWithFlags" => {
                let (handle, flags) = (arguments.wide(), arguments.word());
                let is_stream = name.starts_with("Stream");
                let allowed = match is_stream {
                    true => flags & !STREAM_NON_BLOCKING == 0,
                    false => flags & EVENT_DISABLE_TIMING != 0,
                };
                require(allowed, INVALID_VALUE)?;
                arguments.write(handle, &state.queue.create(block).to_le_bytes())
            }
            "StreamDestroy" | "EventDestroy" => state.queue.destroy(arguments.wide()),
            "EventRecord" | "EventRecordWithFlags" => {
                let (event, stream) = (arguments.wide(), arguments.wide());
                state.queue.link(block, event, stream)
            }
            "StreamWaitEvent" => {
                let (stream, event) = (arguments.wide(), arguments.wide());
                state.queue.link(block, event, stream)
            }
            "Malloc" => {
                let (pointer, bytes) = (arguments.wide(), arguments.wide());
                require(bytes > 0, INVALID_VALUE)?;
                let address = self.setting.heap.allocate(bytes).ok_or(OUT_OF_MEMORY)?;
                arguments.write(pointer, &address.to_le_bytes())
            }
            "Free" => self.setting.heap.free(arguments.wide()).map_err(Failure::Fault),
            "MemcpyAsync" | "Memcpy2DAsync" | "MemsetAsync" | "Memset2DAsync" => {
                let transfer = transfer_of(name, arguments)?;
                require(transfer.fits(self.setting.memory), INVALID_VALUE)?;
                state.queue.push(block, arguments.wide(), Work::Transfer(transfer))
            }
            _ => self.answer(name, arguments),
        }
    }

    fn new_buffer(&self, state: &mut State, name: &str, arguments: &mut Arguments) -> Result<u64> {
        let first = arguments.wide();
        let (bytes, launch) = if name.ends_with("V2") {
            let bytes = self.kernel_at(first)?.resources().parameter_bytes();
            (bytes as u64, Some((first, arguments.shape())))
        } else {
            (arguments.wide(), None)
        };
        let buffer = self.setting.parameter_buffers.allocate(bytes).ok_or(TOO_MANY_PENDING)?;
        state.buffers.insert(buffer, launch);
        Ok(buffer)
    }

    /// The stream is the next argument.
    fn launch(
        &self,
        state: &mut State,
        buffer: u64,
        launch: Option<(u64, Shape)>,
        arguments: &mut Arguments,
    ) -> Result {
        let filled = state.buffers.remove(&buffer);
        let (function, shape) = launch.or(filled.flatten()).ok_or(INVALID_VALUE)?;
        let kernel = self.kernel_at(function)?;
        let mut parameters = vec![0; kernel.resources().parameter_bytes()];
        let is_read = parameters.is_empty() || self.setting.memory.read(buffer, &mut parameters);
        if filled.is_some() {
            self.setting.parameter_buffers.free(buffer).map_err(Failure::Fault)?;
        }
        require(is_read, INVALID_VALUE)?;
        if let Err(misfit) = kernel.check(self.setting.gpu, &shape) {
            state.refused.push((kernel, misfit));
            return Err(INVALID_CONFIGURATION);
        }
        // A tail launch takes the place of the grid that made it.
        let stream = arguments.wide();
        let depth = self.depth + u64::from(stream != queue::TAIL_LAUNCH);
        require(depth <= self.setting.most_pending, TOO_MANY_PENDING)?;
        let child = ChildGrid { kernel, shape, parameters, depth };
        state.queue.push(arguments.call.block, stream, Work::Grid(child))
    }

    fn kernel_at(&self, address: u64) -> Result<Arc<Kernel>> {
        self.kernel.sibling_at(address).ok_or(INVALID_DEVICE_FUNCTION)
    }
}

impl Arguments<'_> {
    fn shape(&mut self) -> Shape {
        let [grid, block] = [(); 2].map(|()| Dim3([(); 3].map(|()| self.word())));
        Shape { shared_bytes: self.word(), ..Shape::new(grid, block) }
    }
}

/// Takes the arguments of a copy or a fill, up to its stream.
fn transfer_of(name: &str, arguments: &mut Arguments) -> Result<Transfer> {
    let (is_copy, has_rows) = (name.starts_with("Memcpy"), name.contains("2D"));
    let rows = |arguments: &mut Arguments| Rows {
        start: arguments.wide(),
        pitch: if has_rows { arguments.wide() } else { 0 },
    };
    let into = rows(arguments);
    let source =
        if is_copy { Source::Rows(rows(arguments)) } else { Source::Byte(arguments.word() as u8) };
    let (width, height) = (arguments.wide(), if has_rows { arguments.wide() } else { 1 });
    require(!is_copy || COPY_DIRECTIONS.contains(&arguments.word()), INVALID_COPY_DIRECTION)?;
    Ok(Transfer { into, source, width, height })
}
