//! The structures that describe a graph's nodes, and the work that each stands for.

use cuda_model::contexts::current_or_primary;
use cuda_model::error::{Error, Result, require};
use cuda_model::memory::pools::PoolProperties;
use cuda_model::memory::{Fill, Region, Transfer};
use cuda_model::work::{HostCall, KernelCall, Work};
use cuda_model::{Api, Handle, Session};

use crate::ffi::{In, List, Out};
use crate::launch::{Arguments, Size, shape};
use crate::memory::copy::Copy3d;
use crate::memory::driver_copy::DriverCopy3d;

/// `cudaKernelNodeParams`, and the start of `CUDA_KERNEL_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelParameters<Arguments> {
    function: Handle,
    grid: Size,
    block: Size,
    shared_bytes: u32,
    arguments: Arguments,
}

/// `cudaMemsetParams`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FillParameters {
    address: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    width: u64,
    height: u64,
}

/// `cudaMemAllocNodeParams`. The call fills in the address.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AllocationParameters {
    pool: PoolProperties,
    /// A list of the other GPUs that may use it, and its length.
    access: [u64; 2],
    bytes: u64,
    address: u64,
}

/// `cudaChildGraphNodeParams`
#[derive(Clone, Copy)]
#[repr(C)]
struct ChildParameters {
    graph: Handle,
    is_moved: u32,
}

/// `cudaConditionalNodeParams`. The call fills in the graphs.
#[derive(Clone, Copy)]
#[repr(C)]
struct ConditionalParameters {
    condition: Handle,
    kind: u32,
    size: u32,
    graphs: *const Handle,
}

impl KernelParameters<[u64; 2]> {
    pub fn of(call: &KernelCall, arguments: &[u64]) -> Self {
        KernelParameters {
            function: call.function,
            grid: Size(call.shape.grid.0),
            block: Size(call.shape.block.0),
            shared_bytes: call.shape.shared_bytes,
            arguments: [arguments.as_ptr() as u64, 0],
        }
    }
}

impl AllocationParameters {
    pub fn of(buffer: &sim::Buffer) -> AllocationParameters {
        let (bytes, address) = (buffer.bytes(), buffer.address());
        AllocationParameters {
            pool: PoolProperties::of_the_device(),
            access: [0; 2],
            bytes,
            address,
        }
    }
}

impl FillParameters {
    pub fn of(fill: &Fill) -> FillParameters {
        let Fill { region, extent: [bytes, height, _], value, element_bytes } = *fill;
        let width = bytes / u64::from(element_bytes);
        FillParameters {
            address: region.address,
            pitch: region.pitch,
            value,
            element_bytes,
            width,
            height,
        }
    }
}

/// # Safety
/// They are what the current call takes.
pub unsafe fn kernel(
    session: &mut Session,
    parameters: In<KernelParameters<Arguments>>,
) -> Result<Work> {
    let KernelParameters { mut function, grid, block, shared_bytes, arguments } =
        parameters.get()?;
    let mut owner = Handle::NULL;
    if function == Handle::NULL && session.call.api == Api::Driver {
        // The driver's structure goes on with a kernel and its context, for when there is no function.
        [function, owner] =
            // SAFETY: the call is the driver's.
            unsafe { parameters.after(size_of::<KernelParameters<Arguments>>()) }.get()?;
    }
    let owner = owner.non_null().unwrap_or_else(current_or_primary);
    let shape = shape(grid, block, shared_bytes.into());
    // SAFETY: the structure gives the function its arguments.
    session
        .kernel_call(function, owner, shape, |kernel| unsafe { arguments.pack(kernel) })
        .map(Work::Kernel)
}

pub fn checked_copy(session: &Session, transfer: Transfer) -> Result<Work> {
    session.checked_transfer(transfer).map(|_| Work::Copy(transfer))
}

/// # Safety
/// They are what the current call takes.
pub unsafe fn copy(session: &mut Session, parameters: In<Copy3d>) -> Result<Work> {
    let transfer = if session.call.api == Api::Runtime {
        parameters.get()?.transfer(session)
    } else {
        // SAFETY: the call is the driver's.
        unsafe { parameters.after::<DriverCopy3d>(0) }.get()?.transfer(session)
    };
    checked_copy(session, transfer?)
}

pub fn fill(session: &mut Session, parameters: In<FillParameters>) -> Result<Work> {
    let FillParameters { address, pitch, value, element_bytes, width, height } =
        parameters.get()?;
    let fill = Fill::rows(Region::rows(address, pitch, true), value, element_bytes, width, height)?;
    session.check_fill(&fill)?;
    Ok(Work::Fill(fill))
}

pub fn host(parameters: In<HostCall>) -> Result<Work> {
    let call = parameters.get()?;
    require(call.function.is_some())?;
    Ok(Work::Host(call))
}

pub fn allocation(session: &mut Session, parameters: Out<AllocationParameters>) -> Result<Work> {
    let given = parameters.get()?;
    let (work, address) = session.plan_allocation(given.bytes)?;
    parameters.set(AllocationParameters { address, ..given })?;
    Ok(work)
}

fn conditional(session: &mut Session, parameters: Out<ConditionalParameters>) -> Result<Work> {
    let given = parameters.get()?;
    let conditional = session.graphs.conditional(given.condition, given.kind, given.size)?;
    parameters.set(ConditionalParameters { graphs: conditional.graphs.as_ptr(), ..given })?;
    Ok(Work::Conditional(conditional))
}

/// From `cudaGraphNodeParams`: a node's type, and 16 bytes on, the structure for that type.
///
/// # Safety
/// Unless it is null, `tagged` points to a whole one.
pub unsafe fn any(session: &mut Session, tagged: List<[u32; 4]>) -> Result<Work> {
    // SAFETY: the type says which structure follows.
    unsafe {
        let [node_type, ..] = tagged.at(0)?;
        let body = tagged.element(1);
        let handle = || body.cast::<Handle>().get();
        match node_type {
            0 => kernel(session, body.as_input().after(0)),
            1 => copy(session, body.as_input().after(16)),
            2 => fill(session, body.as_input().after(0)),
            3 => host(body.as_input().after(0)),
            4 => {
                let ChildParameters { graph, is_moved } = body.cast().get()?;
                session.graphs.child(graph, is_moved != 0)
            }
            5 => Ok(Work::Empty),
            6 => handle().map(Work::WaitEvent),
            7 => handle().map(Work::RecordEvent),
            10 => allocation(session, body.cast()),
            11 => Ok(Work::Free(handle()?.0)),
            8 | 9 => Err(session.refuse("graph nodes for semaphores")),
            12 => {
                Err(session.refuse("adding nodes that wait for or write values, except by capture"))
            }
            13 => conditional(session, body.cast()),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}
