//! Texture and surface objects. The driver API's descriptions are converted to the runtime's.

use cuda_model::Handle;
use cuda_model::error::{Error, Result, Status, require};
use cuda_model::memory::arrays::Format;
use cuda_model::memory::textures::{ARRAY, MipmapSampling, Resource, Sampling, TextureObject};

use crate::arrays::DriverFormat;
use crate::entry::Call;
use crate::ffi::{In, Out};

/// `CUDA_TEXTURE_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
struct DriverSampling {
    address_modes: [u32; 3],
    linear: u32,
    flags: u32,
    mipmap: MipmapSampling,
    border: [f32; 4],
}

fn for_runtime(
    Resource { kind, address, format, sizes }: Resource<DriverFormat>,
) -> Resource<Format> {
    Resource { kind, address, format: format.for_runtime(), sizes }
}

impl DriverSampling {
    fn for_runtime(self) -> Sampling {
        let DriverSampling { address_modes, linear, flags, mipmap, border } = self;
        Sampling {
            address_modes,
            linear,
            read_normalized: !flags & 0x01,
            normalized_coordinates: flags & 0x02,
            srgb: flags & 0x10,
            disable_trilinear_optimization: flags & 0x20,
            seamless_cubemap: flags & 0x40,
            border,
            mipmap,
        }
    }

    fn of(sampling: Sampling) -> DriverSampling {
        let Sampling { address_modes, linear, mipmap, border, .. } = sampling;
        let flag = |is_set: u32, bit| if is_set != 0 { bit } else { 0 };
        let flags = flag((sampling.read_normalized == 0).into(), 0x01)
            | flag(sampling.normalized_coordinates, 0x02)
            | flag(sampling.srgb, 0x10)
            | flag(sampling.disable_trilinear_optimization, 0x20);
        DriverSampling { address_modes, linear, flags, mipmap, border }
    }
}

fn create(
    call: Call,
    object: Out<Handle>,
    resource: Resource<Format>,
    sampling: Sampling,
    resource_view: u64,
) -> Status {
    let mut session = call.session()?;
    if resource_view != 0 {
        return Err(session.refuse("resource views"));
    }
    object.set(session.create_texture(resource, sampling)?)
}

fn create_surface_of(call: Call, object: Out<Handle>, resource: Resource<Format>) -> Status {
    require(resource.kind == ARRAY)?;
    create(call, object, resource, Sampling::default(), 0)
}

fn described(call: Call, object: Handle) -> Result<TextureObject> {
    call.session()?.textures.get(object).copied().map_err(|_| Error::INVALID_VALUE)
}

export!(
    #[names(cudaCreateTextureObject)]
    fn create_texture(
        call: Call,
        object: Out<Handle>,
        resource: In<Resource<Format>>,
        sampling: In<Sampling>,
        resource_view: u64,
    ) -> Status {
        create(call, object, resource.get()?, sampling.get()?, resource_view)
    }

    #[names(cuTexObjectCreate)]
    fn driver_create_texture(
        call: Call,
        object: Out<Handle>,
        resource: In<Resource<DriverFormat>>,
        sampling: In<DriverSampling>,
        resource_view: u64,
    ) -> Status {
        let (resource, sampling) = (for_runtime(resource.get()?), sampling.get()?.for_runtime());
        create(call, object, resource, sampling, resource_view)
    }

    #[names(cudaCreateSurfaceObject)]
    fn create_surface(call: Call, object: Out<Handle>, resource: In<Resource<Format>>) -> Status {
        create_surface_of(call, object, resource.get()?)
    }

    #[names(cuSurfObjectCreate)]
    fn driver_create_surface(
        call: Call,
        object: Out<Handle>,
        resource: In<Resource<DriverFormat>>,
    ) -> Status {
        create_surface_of(call, object, for_runtime(resource.get()?))
    }

    #[names(
        cudaDestroyTextureObject,
        cudaDestroySurfaceObject,
        cuTexObjectDestroy,
        cuSurfObjectDestroy
    )]
    fn destroy(call: Call, object: Handle) -> Status {
        call.session()?.destroy_texture(object)
    }

    #[names(cudaGetTextureObjectResourceDesc, cudaGetSurfaceObjectResourceDesc)]
    fn get_resource(call: Call, resource: Out<Resource<Format>>, object: Handle) -> Status {
        resource.set(described(call, object)?.resource)
    }

    #[names(cuTexObjectGetResourceDesc, cuSurfObjectGetResourceDesc)]
    fn driver_get_resource(
        call: Call,
        resource: Out<Resource<DriverFormat>>,
        object: Handle,
    ) -> Status {
        let Resource { kind, address, format, sizes } = described(call, object)?.resource;
        resource.set(Resource {
            kind,
            address,
            format: DriverFormat::of(format).unwrap_or_default(),
            sizes,
        })
    }

    #[names(cuTexObjectGetTextureDesc)]
    fn driver_get_sampling(call: Call, sampling: Out<DriverSampling>, object: Handle) -> Status {
        sampling.set(DriverSampling::of(described(call, object)?.sampling))
    }

    /// No object has one.
    #[names(cudaGetTextureObjectResourceViewDesc, cuTexObjectGetResourceViewDesc)]
    fn get_resource_view() -> Status {
        Err(Error::INVALID_VALUE)
    }

    #[names(cudaGetTextureObjectTextureDesc)]
    fn get_sampling(call: Call, sampling: Out<Sampling>, object: Handle) -> Status {
        sampling.set(described(call, object)?.sampling)
    }
);
