//! Launching kernels.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use cuda_model::Handle;
use cuda_model::attributes::{self, Value};
use cuda_model::error::{Error, Result, Status, require};
use device::{Kernel, Shape};
use profile::Dim3;

use crate::entry::Call;
use crate::ffi::{Bytes, In, List, Out};

/// Keys in the driver's `extra` list.
const EXTRA_BUFFER: u64 = 1;

const EXTRA_SIZE: u64 = 2;

/// `dim3`, which is passed by value.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Size(pub [u32; 3]);

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Configuration {
    grid: Size,
    block: Size,
    shared: u64,
    stream: Handle,
}

/// `cudaLaunchConfig_t` and `CUlaunchConfig`. The driver's size of shared memory has 32 bits.
#[derive(Clone, Copy)]
#[repr(C)]
struct ExtendedConfiguration<Shared> {
    grid: Size,
    block: Size,
    shared: Shared,
    stream: Handle,
    attributes: List<Attribute>,
    attribute_count: u32,
}

/// `cudaLaunchAttribute`
#[derive(Clone, Copy)]
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: Value,
}

/// A kernel's arguments: a pointer to each, or else the driver's list that leads to all of them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arguments {
    pub each: List<Bytes>,
    pub extra: List<Bytes>,
}

thread_local! {
    // A stack, because working out a launch's arguments may launch other kernels.
    // Never dropped, since programs launch from the destructors of their statics.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Configuration>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub fn shape(grid: Size, block: Size, shared: u64) -> Shape {
    let shared_bytes = shared.try_into().unwrap_or(u32::MAX);
    Shape { shared_bytes, ..Shape::new(Dim3(grid.0), Dim3(block.0)) }
}

impl Arguments {
    fn of_each(each: List<Bytes>) -> Arguments {
        Arguments { each, extra: List::NULL }
    }

    /// # Safety
    /// The arguments are the kernel's.
    pub unsafe fn pack(self, kernel: &Kernel) -> Result<Vec<u8>> {
        // SAFETY: there is a pointer for each parameter, or else a buffer with its size.
        unsafe {
            let mut packed = vec![0; kernel.resources().parameter_bytes()];
            if self.extra.is_null() {
                for (index, parameter) in kernel.resources().parameters.iter().enumerate() {
                    let field = &mut packed[parameter.offset as usize..][..parameter.size as usize];
                    field.copy_from_slice(self.each.at(index)?.first(field.len())?);
                }
            } else {
                require(self.each.is_null())?;
                let size = self.extra_value(EXTRA_SIZE)?.cast::<usize>().get()?.min(packed.len());
                packed[..size].copy_from_slice(self.extra_value(EXTRA_BUFFER)?.first(size)?);
            }
            Ok(packed)
        }
    }

    /// # Safety
    /// `extra` is a list of keys and values that a null ends.
    unsafe fn extra_value(self, key: u64) -> Result<Bytes> {
        // SAFETY: a value follows each key.
        unsafe {
            let mut index = 0;
            loop {
                match self.extra.at(index)?.address() {
                    0 => return Err(Error::INVALID_VALUE),
                    found if found == key => return self.extra.at(index + 1),
                    _ => index += 2,
                }
            }
        }
    }
}

/// # Safety
/// The arguments are the kernel's.
unsafe fn launch(
    call: Call,
    function: Handle,
    shape: Shape,
    arguments: Arguments,
    stream: Handle,
    attributes: &[(u32, Value)],
) -> Status {
    // SAFETY: the same contract.
    let pack = |kernel: &Kernel| unsafe { arguments.pack(kernel) };
    call.launching_session()?.launch(function, shape, stream, attributes, pack)
}

/// # Safety
/// The configuration and the arguments are those of one call.
unsafe fn launch_extended<Shared: Copy + Into<u64>>(
    call: Call,
    configuration: ExtendedConfiguration<Shared>,
    function: Handle,
    arguments: Arguments,
) -> Status {
    // SAFETY: the same contract.
    let (shape, given) = unsafe { configuration.read() }?;
    // SAFETY: the same contract.
    unsafe { launch(call, function, shape, arguments, configuration.stream, &given) }
}

impl<Shared: Copy + Into<u64>> ExtendedConfiguration<Shared> {
    /// # Safety
    /// The count of attributes is the list's.
    unsafe fn read(self) -> Result<(Shape, Vec<(u32, Value)>)> {
        // SAFETY: the same contract.
        let given = unsafe { self.attributes.to_vec(self.attribute_count as usize) }?;
        let given = given.iter().map(|attribute| (attribute.id, attribute.value)).collect();
        Ok((shape(self.grid, self.block, self.shared.into()), given))
    }

    /// How many such clusters the GPU holds at once, and the most blocks that one may have.
    ///
    /// # Safety
    /// As for `read`.
    unsafe fn occupancy(self, call: Call, function: Handle) -> Result<(u32, u32)> {
        // SAFETY: the same contract.
        let (shape, given) = unsafe { self.read() }?;
        let shape = Shape { cluster: attributes::cluster_in(&given), ..shape };
        call.session()?.function(function)?.cluster_occupancy(shape)
    }
}

export!(
    #[names(__cudaPushCallConfiguration)]
    fn push_configuration(grid: Size, block: Size, shared: u64, stream: Handle) -> Status {
        let configuration = Configuration { grid, block, shared, stream };
        CONFIGURATIONS.with(|stack| stack.borrow_mut().push(configuration));
        Ok(())
    }

    #[names(__cudaPopCallConfiguration)]
    fn pop_configuration(
        grid: Out<Size>,
        block: Out<Size>,
        shared: Out<u64>,
        stream: Out<Handle>,
    ) -> Status {
        let popped = CONFIGURATIONS.with(|stack| {
            let mut stack = stack.borrow_mut();
            let top = stack.pop();
            // A leak checker would report the empty stack of each thread that has ended.
            stack.shrink_to_fit();
            top
        });
        let configuration = popped.ok_or(Error::MISSING_CONFIGURATION)?;
        grid.set(configuration.grid)?;
        block.set(configuration.block)?;
        shared.set(configuration.shared)?;
        stream.set(configuration.stream)
    }

    #[names(__cudaLaunchKernel, cudaLaunchKernel)]
    unsafe fn launch_plain(
        call: Call,
        function: Handle,
        grid: Size,
        block: Size,
        each: List<Bytes>,
        shared: u64,
        stream: Handle,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe {
            launch(
                call,
                function,
                shape(grid, block, shared),
                Arguments::of_each(each),
                stream,
                &[],
            )
        }
    }

    #[names(cudaLaunchCooperativeKernel)]
    unsafe fn launch_cooperative(
        call: Call,
        function: Handle,
        grid: Size,
        block: Size,
        each: List<Bytes>,
        shared: u64,
        stream: Handle,
    ) -> Status {
        let shape = Shape { cooperative: true, ..shape(grid, block, shared) };
        // SAFETY: these are the call's own arguments.
        unsafe { launch(call, function, shape, Arguments::of_each(each), stream, &[]) }
    }

    #[names(cudaLaunchKernelExC)]
    unsafe fn launch_configured(
        call: Call,
        configuration: In<ExtendedConfiguration<u64>>,
        function: Handle,
        each: List<Bytes>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { launch_extended(call, configuration.get()?, function, Arguments::of_each(each)) }
    }

    #[names(cuLaunchKernel)]
    unsafe fn driver_launch(
        call: Call,
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: Handle,
        each: List<Bytes>,
        extra: List<Bytes>,
    ) -> Status {
        let (grid, block) = (Size([grid_x, grid_y, grid_z]), Size([block_x, block_y, block_z]));
        // SAFETY: these are the call's own arguments.
        unsafe {
            launch(
                call,
                function,
                shape(grid, block, shared.into()),
                Arguments { each, extra },
                stream,
                &[],
            )
        }
    }

    #[names(cuLaunchCooperativeKernel)]
    unsafe fn driver_launch_cooperative(
        call: Call,
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: Handle,
        each: List<Bytes>,
    ) -> Status {
        let (grid, block) = (Size([grid_x, grid_y, grid_z]), Size([block_x, block_y, block_z]));
        // SAFETY: these are the call's own arguments.
        unsafe { launch_cooperative(call, function, grid, block, each, shared.into(), stream) }
    }

    #[names(cuLaunchKernelEx)]
    unsafe fn driver_launch_configured(
        call: Call,
        configuration: In<ExtendedConfiguration<u32>>,
        function: Handle,
        each: List<Bytes>,
        extra: List<Bytes>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { launch_extended(call, configuration.get()?, function, Arguments { each, extra }) }
    }

    #[names(cudaOccupancyMaxActiveClusters)]
    unsafe fn resident_clusters(
        call: Call,
        clusters: Out<u32>,
        function: Handle,
        configuration: In<ExtendedConfiguration<u64>>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        clusters.set(unsafe { configuration.get()?.occupancy(call, function) }?.0)
    }

    #[names(cuOccupancyMaxActiveClusters)]
    unsafe fn driver_resident_clusters(
        call: Call,
        clusters: Out<u32>,
        function: Handle,
        configuration: In<ExtendedConfiguration<u32>>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        clusters.set(unsafe { configuration.get()?.occupancy(call, function) }?.0)
    }

    #[names(cudaOccupancyMaxPotentialClusterSize)]
    unsafe fn largest_cluster(
        call: Call,
        blocks: Out<u32>,
        function: Handle,
        configuration: In<ExtendedConfiguration<u64>>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        blocks.set(unsafe { configuration.get()?.occupancy(call, function) }?.1)
    }

    #[names(cuOccupancyMaxPotentialClusterSize)]
    unsafe fn driver_largest_cluster(
        call: Call,
        blocks: Out<u32>,
        function: Handle,
        configuration: In<ExtendedConfiguration<u32>>,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        blocks.set(unsafe { configuration.get()?.occupancy(call, function) }?.1)
    }
);
