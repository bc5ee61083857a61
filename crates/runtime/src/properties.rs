//! What the device says about itself.

use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Status};

use crate::entry::Call;
use crate::ffi::{List, Out};
use crate::process::{gpu, memory_bytes};
use crate::registry::is_cuda_12;

const UUID: [u8; 16] = *b"lanescope-device";
const PCI_BUS_ID: &str = "0000:00:00.0";
const CUDA_12: i32 = 12080;
const CUDA_13: i32 = 13000;

/// The fields of `cudaDeviceProp` after `totalGlobalMem`, each by the attribute that it holds.
/// `:z` marks a `size_t`, and `:12` a field that CUDA 13 dropped. The fields after these are zero.
const PROPERTIES: &str = "\
    MaxSharedMemoryPerBlock:z MaxRegistersPerBlock WarpSize MaxPitch:z MaxThreadsPerBlock \
    MaxBlockDimX MaxBlockDimY MaxBlockDimZ MaxGridDimX MaxGridDimY MaxGridDimZ ClockRate:12 \
    TotalConstantMemory:z ComputeCapabilityMajor ComputeCapabilityMinor TextureAlignment:z \
    TexturePitchAlignment:z GpuOverlap:12 MultiProcessorCount KernelExecTimeout:12 Integrated \
    CanMapHostMemory ComputeMode:12 MaxTexture1DWidth MaxTexture1DMipmappedWidth \
    MaxTexture1DLinearWidth:12 MaxTexture2DWidth MaxTexture2DHeight MaxTexture2DMipmappedWidth \
    MaxTexture2DMipmappedHeight MaxTexture2DLinearWidth MaxTexture2DLinearHeight \
    MaxTexture2DLinearPitch MaxTexture2DGatherWidth MaxTexture2DGatherHeight MaxTexture3DWidth \
    MaxTexture3DHeight MaxTexture3DDepth MaxTexture3DWidthAlt MaxTexture3DHeightAlt \
    MaxTexture3DDepthAlt MaxTextureCubemapWidth MaxTexture1DLayeredWidth MaxTexture1DLayeredLayers \
    MaxTexture2DLayeredWidth MaxTexture2DLayeredHeight MaxTexture2DLayeredLayers \
    MaxTextureCubemapLayeredWidth MaxTextureCubemapLayeredLayers MaxSurface1DWidth \
    MaxSurface2DWidth MaxSurface2DHeight MaxSurface3DWidth MaxSurface3DHeight MaxSurface3DDepth \
    MaxSurface1DLayeredWidth MaxSurface1DLayeredLayers MaxSurface2DLayeredWidth \
    MaxSurface2DLayeredHeight MaxSurface2DLayeredLayers MaxSurfaceCubemapWidth \
    MaxSurfaceCubemapLayeredWidth MaxSurfaceCubemapLayeredLayers SurfaceAlignment:z \
    ConcurrentKernels EccEnabled PciBusId PciDeviceId PciDomainId TccDriver AsyncEngineCount \
    UnifiedAddressing MemoryClockRate:12 GlobalMemoryBusWidth L2CacheSize MaxPersistingL2CacheSize \
    MaxThreadsPerMultiProcessor StreamPrioritiesSupported GlobalL1CacheSupported \
    LocalL1CacheSupported MaxSharedMemoryPerMultiprocessor:z MaxRegistersPerMultiprocessor \
    ManagedMemory IsMultiGpuBoard MultiGpuBoardGroupID HostNativeAtomicSupported \
    SingleToDoublePrecisionPerfRatio:12 PageableMemoryAccess ConcurrentManagedAccess \
    ComputePreemptionSupported CanUseHostPointerForRegisteredMem CooperativeLaunch \
    CooperativeMultiDeviceLaunch:12 MaxSharedMemoryPerBlockOptin:z \
    PageableMemoryAccessUsesHostPageTables DirectManagedMemAccessFromHost \
    MaxBlocksPerMultiprocessor MaxAccessPolicyWindowSize ReservedSharedMemoryPerBlock:z \
    HostRegisterSupported SparseCudaArraySupported HostRegisterReadOnlySupported \
    TimelineSemaphoreInteropSupported MemoryPoolsSupported GPUDirectRDMASupported \
    GPUDirectRDMAFlushWritesOptions GPUDirectRDMAWritesOrdering MemoryPoolSupportedHandleTypes \
    DeferredMappingCudaArraySupported IpcEventSupport ClusterLaunch";

/// The fields of `CUdevprop`.
const OLD_PROPERTIES: &str = "\
    MaxThreadsPerBlock MaxBlockDimX MaxBlockDimY MaxBlockDimZ MaxGridDimX MaxGridDimY MaxGridDimZ \
    MaxSharedMemoryPerBlock TotalConstantMemory WarpSize MaxPitch MaxRegistersPerBlock ClockRate \
    TextureAlignment";

fn properties(cuda_12: bool) -> Vec<u8> {
    let mut bytes = gpu().name.as_bytes().to_vec();
    bytes.resize(256, 0);
    bytes.extend(UUID);
    // The LUID and its mask are for Windows.
    bytes.resize(288, 0);
    bytes.extend(memory_bytes().to_ne_bytes());
    for field in PROPERTIES.split(' ') {
        let (attribute, mark) = field.split_once(':').unwrap_or((field, ""));
        let value = gpu().attribute_named(attribute).unwrap_or(0);
        match mark {
            "z" => {
                bytes.resize(bytes.len().next_multiple_of(8), 0);
                bytes.extend(i64::from(value).to_ne_bytes());
            }
            "12" if !cuda_12 => {}
            _ => bytes.extend(value.to_ne_bytes()),
        }
    }
    bytes.resize(if cuda_12 { 1032 } else { 1008 }, 0);
    bytes
}

export!(
    /// CUDA 12's headers call the second name.
    #[names(cudaGetDeviceProperties, cudaGetDeviceProperties_v2)]
    unsafe fn get_properties(call: Call, result: List<u8>, device: i32) -> Status {
        check_ordinal(device)?;
        // SAFETY: the values are as many as the call's structure holds.
        unsafe { result.fill(properties(call.name().ends_with("_v2"))) }
    }

    /// An attribute that was not recorded stands for a feature that this device lacks.
    #[names(cudaDeviceGetAttribute, cuDeviceGetAttribute)]
    fn get_attribute(value: Out<i32>, attribute: u32, device: i32) -> Status {
        check_ordinal(device)?;
        let absent = (1..256).contains(&attribute).then_some(0);
        value.set(gpu().attribute(attribute).or(absent).ok_or(Error::INVALID_VALUE)?)
    }

    #[names(cuDeviceGetName)]
    unsafe fn get_name(name: List<u8>, room: i32, device: i32) -> Status {
        check_ordinal(device)?;
        // SAFETY: the room is the text's.
        unsafe { name.fill_with_text(gpu().name, room.max(0) as usize) }
    }

    #[names(cudaDeviceGetPCIBusId, cuDeviceGetPCIBusId)]
    unsafe fn get_bus_id(id: List<u8>, room: i32, device: i32) -> Status {
        check_ordinal(device)?;
        // SAFETY: the room is the text's.
        unsafe { id.fill_with_text(PCI_BUS_ID, room.max(0) as usize) }
    }

    #[names(cuDeviceGetUuid, cuDeviceGetUuid_v2)]
    fn get_uuid(uuid: Out<[u8; 16]>, device: i32) -> Status {
        check_ordinal(device)?;
        uuid.set(UUID)
    }

    /// It is for Windows.
    #[names(cuDeviceGetLuid)]
    fn get_luid() -> Status {
        Err(Error::NOT_SUPPORTED)
    }

    #[names(cuDeviceGetExecAffinitySupport)]
    fn supports_affinity(answer: Out<i32>, _kind: u32, device: i32) -> Status {
        check_ordinal(device)?;
        answer.set(0)
    }

    /// The device has no native atomics over its link to the host.
    #[names(cudaDeviceGetHostAtomicCapabilities, cuDeviceGetHostAtomicCapabilities)]
    unsafe fn host_atomics(
        answers: List<u32>,
        _operations: u64,
        count: u32,
        device: i32,
    ) -> Status {
        check_ordinal(device)?;
        // SAFETY: the count is the list's.
        unsafe { answers.fill((0..count).map(|_| 0)) }
    }

    #[names(cuDeviceGetProperties)]
    unsafe fn get_old_properties(result: List<i32>, device: i32) -> Status {
        check_ordinal(device)?;
        // SAFETY: the values are as many as the call's structure holds.
        unsafe {
            result.fill(
                OLD_PROPERTIES.split(' ').map(|name| gpu().attribute_named(name).unwrap_or(0)),
            )
        }
    }

    #[names(cuDeviceTotalMem_v2)]
    fn get_memory_bytes(bytes: Out<u64>, device: i32) -> Status {
        check_ordinal(device)?;
        bytes.set(memory_bytes())
    }

    #[names(cuDeviceComputeCapability)]
    fn get_capability(major: Out<u32>, minor: Out<u32>, device: i32) -> Status {
        check_ordinal(device)?;
        major.set(gpu().arch.0 / 10)?;
        minor.set(gpu().arch.0 % 10)
    }

    #[names(cudaDeviceGetTexture1DLinearMaxWidth, cuDeviceGetTexture1DLinearMaxWidth)]
    fn get_linear_texture_width(width: Out<u64>) -> Status {
        width.set(gpu().attribute_named("MaxTexture1DLinearWidth").unwrap_or(0) as u64)
    }

    #[names(cudaDriverGetVersion, cuDriverGetVersion)]
    fn driver_version(version: Out<i32>) -> Status {
        version.set(CUDA_13)
    }

    #[names(cudaRuntimeGetVersion)]
    fn runtime_version(version: Out<i32>) -> Status {
        version.set(if is_cuda_12() { CUDA_12 } else { CUDA_13 })
    }
);
