//! CUDA arrays, and the driver API's way to name their formats.

use cuda_model::Handle;
use cuda_model::error::{Error, Result, Status};
use cuda_model::memory::arrays::{Array, Extent, FLOAT, Format, SIGNED, UNSIGNED};

use crate::entry::Call;
use crate::ffi::{In, Out};

/// Each `CUarray_format` of plain numbers, with its kind and bits.
const DRIVER_FORMATS: [(u32, u32, u32); 8] = [
    (0x01, UNSIGNED, 8),
    (0x02, UNSIGNED, 16),
    (0x03, UNSIGNED, 32),
    (0x08, SIGNED, 8),
    (0x09, SIGNED, 16),
    (0x0a, SIGNED, 32),
    (0x10, FLOAT, 16),
    (0x20, FLOAT, 32),
];

/// A `CUarray_format`, and a number of channels.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DriverFormat(u32, u32);

/// `CUDA_ARRAY_DESCRIPTOR`
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor2d([u64; 2], DriverFormat);

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor3d(Extent, DriverFormat, u32);

impl DriverFormat {
    pub fn of(format: Format) -> Option<DriverFormat> {
        let row =
            DRIVER_FORMATS.iter().find(|row| (row.1, row.2) == (format.kind, format.bits[0]))?;
        Some(DriverFormat(row.0, format.channels()))
    }

    pub fn for_runtime(self) -> Format {
        let row = DRIVER_FORMATS.iter().find(|row| row.0 == self.0);
        row.map_or(Format::with(u32::MAX, 0, 0), |&(_, kind, bits)| {
            Format::with(kind, bits, self.1)
        })
    }
}

#[unsafe(export_name = "cudaCreateChannelDesc")]
extern "C" fn create_format(x: u32, y: u32, z: u32, w: u32, kind: u32) -> Format {
    Format { bits: [x, y, z, w], kind }
}

fn described(call: Call, array: Handle) -> Result<Descriptor3d> {
    let Array { format, extent, flags, .. } = *call.session()?.arrays.get(array)?;
    Ok(Descriptor3d(extent, DriverFormat::of(format).ok_or(Error::INVALID_VALUE)?, flags))
}

export!(
    #[names(cudaMallocArray)]
    fn create_2d(
        call: Call,
        array: Out<Handle>,
        format: In<Format>,
        width: u64,
        height: u64,
        flags: u32,
    ) -> Status {
        create_3d(call, array, format, Extent([width, height, 0]), flags)
    }

    #[names(cudaMalloc3DArray)]
    fn create_3d(
        call: Call,
        array: Out<Handle>,
        format: In<Format>,
        extent: Extent,
        flags: u32,
    ) -> Status {
        array.set(call.session()?.create_array(format.get()?, extent, flags)?)
    }

    #[names(cuArrayCreate_v2)]
    fn driver_create_2d(call: Call, array: Out<Handle>, descriptor: In<Descriptor2d>) -> Status {
        let Descriptor2d([width, height], format) = descriptor.get()?;
        array.set(call.session()?.create_array(
            format.for_runtime(),
            Extent([width, height, 0]),
            0,
        )?)
    }

    #[names(cuArray3DCreate_v2)]
    fn driver_create_3d(call: Call, array: Out<Handle>, descriptor: In<Descriptor3d>) -> Status {
        let Descriptor3d(extent, format, flags) = descriptor.get()?;
        array.set(call.session()?.create_array(format.for_runtime(), extent, flags)?)
    }

    #[names(cudaFreeArray, cuArrayDestroy)]
    fn destroy(call: Call, array: Handle) -> Status {
        if array == Handle::NULL { Ok(()) } else { call.session()?.destroy_array(array) }
    }

    #[names(cudaArrayGetInfo)]
    fn get_info(
        call: Call,
        format: Out<Format>,
        extent: Out<Extent>,
        flags: Out<u32>,
        array: Handle,
    ) -> Status {
        let array = *call.session()?.arrays.get(array)?;
        format.set_if_wanted(array.format);
        extent.set_if_wanted(array.extent);
        flags.set_if_wanted(array.flags);
        Ok(())
    }

    /// These take only sparse, planar or unmapped arrays, none of which can be made.
    #[names(
        cudaArrayGetMemoryRequirements,
        cudaArrayGetPlane,
        cudaArrayGetSparseProperties,
        cudaMipmappedArrayGetMemoryRequirements,
        cudaMipmappedArrayGetSparseProperties,
        cuArrayGetMemoryRequirements,
        cuArrayGetPlane,
        cuArrayGetSparseProperties,
        cuMipmappedArrayGetMemoryRequirements,
        cuMipmappedArrayGetSparseProperties
    )]
    fn describe_special() -> Status {
        Err(Error::INVALID_VALUE)
    }

    #[names(cudaGetChannelDesc)]
    fn get_format(call: Call, format: Out<Format>, array: Handle) -> Status {
        format.set(call.session()?.arrays.get(array)?.format)
    }

    #[names(cuArrayGetDescriptor_v2)]
    fn describe_2d(call: Call, descriptor: Out<Descriptor2d>, array: Handle) -> Status {
        let Descriptor3d(Extent([width, height, _]), format, _) = described(call, array)?;
        descriptor.set(Descriptor2d([width, height], format))
    }

    #[names(cuArray3DGetDescriptor_v2)]
    fn describe_3d(call: Call, descriptor: Out<Descriptor3d>, array: Handle) -> Status {
        descriptor.set(described(call, array)?)
    }

    #[names(cudaMallocMipmappedArray)]
    fn create_levels(
        call: Call,
        mipmap: Out<Handle>,
        format: In<Format>,
        extent: Extent,
        levels: u32,
        flags: u32,
    ) -> Status {
        mipmap.set(call.session()?.create_mipmap(format.get()?, extent, flags, levels)?)
    }

    #[names(cuMipmappedArrayCreate)]
    fn driver_create_levels(
        call: Call,
        mipmap: Out<Handle>,
        descriptor: In<Descriptor3d>,
        levels: u32,
    ) -> Status {
        let Descriptor3d(extent, format, flags) = descriptor.get()?;
        mipmap.set(call.session()?.create_mipmap(format.for_runtime(), extent, flags, levels)?)
    }

    #[names(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel)]
    fn get_level(call: Call, array: Out<Handle>, mipmap: Handle, level: u32) -> Status {
        let session = call.session()?;
        array.set(*session.mipmaps.get(mipmap)?.get(level as usize).ok_or(Error::INVALID_VALUE)?)
    }

    #[names(cudaFreeMipmappedArray, cuMipmappedArrayDestroy)]
    fn destroy_levels(call: Call, mipmap: Handle) -> Status {
        if mipmap == Handle::NULL { Ok(()) } else { call.session()?.destroy_mipmap(mipmap) }
    }
);
