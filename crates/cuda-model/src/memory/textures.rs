//! Texture and surface objects, as the program describes them.

use sim::{AddressMode, Channels, Level, Mipmap, Number, Texture};

use super::arrays::{FLOAT, Format, SIGNED};
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;

// `cudaResourceType`
pub const ARRAY: u32 = 0;
pub const MIPMAPPED_ARRAY: u32 = 1;
pub const LINEAR: u32 = 2;
pub const PITCHED: u32 = 3;

/// `cudaResourceDesc` and `CUDA_RESOURCE_DESC`, with their unions read as the longest member.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Resource<Format> {
    pub kind: u32,
    /// Or the handle of an array.
    pub address: u64,
    pub format: Format,
    /// Of linear memory, its bytes. Of pitched memory, its width, height and pitch.
    pub sizes: [u64; 3],
}

/// `cudaTextureDesc`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sampling {
    pub address_modes: [u32; 3],
    pub linear: u32,
    pub read_normalized: u32,
    pub srgb: u32,
    pub border: [f32; 4],
    pub normalized_coordinates: u32,
    pub mipmap: MipmapSampling,
    pub disable_trilinear_optimization: u32,
    pub seamless_cubemap: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct MipmapSampling {
    pub anisotropy: u32,
    pub linear: u32,
    pub bias: f32,
    pub least_level: f32,
    pub greatest_level: f32,
}

/// An object as the program described it.
#[derive(Clone, Copy)]
pub struct TextureObject {
    pub context: Handle,
    pub resource: Resource<Format>,
    pub sampling: Sampling,
}

impl Sampling {
    /// Only integers of 8 or 16 bits can be read so.
    fn reads_normalized(&self, format: Format) -> bool {
        self.read_normalized != 0 && format.kind != FLOAT && format.bits[0] < 32
    }

    /// The runtime API refuses what the driver API ignores.
    pub(crate) fn check_suits(&self, format: Format) -> Status {
        let is_normalized = self.reads_normalized(format);
        require_or(self.read_normalized == 0 || is_normalized, Error::INVALID_NORMALIZATION)?;
        require_or(self.linear == 0 || format.kind == FLOAT || is_normalized, Error::INVALID_FILTER)
    }
}

impl TextureObject {
    /// As the simulator samples it.
    pub(crate) fn texture(self, format: Format, levels: Vec<Level>) -> Result<Texture> {
        use AddressMode::{Border, Clamp, Mirror, Wrap};

        let TextureObject { resource, sampling, .. } = self;
        let (bits, read_normalized) = (format.bits[0], sampling.reads_normalized(format));
        require(sampling.address_modes.iter().all(|&mode| mode < 4))?;

        // Linear memory is only fetched from, and reads as zero outside.
        let sampling = if resource.kind == LINEAR { Sampling::default() } else { sampling };
        let normalized_coordinates = sampling.normalized_coordinates != 0;
        let address_modes = sampling.address_modes.map(|mode| match mode {
            _ if resource.kind == LINEAR => Border,
            0 if normalized_coordinates => Wrap,
            2 if normalized_coordinates => Mirror,
            3 => Border,
            _ => Clamp,
        });
        let number = match format.kind {
            FLOAT => Number::Float,
            SIGNED => Number::Signed,
            _ => Number::Unsigned,
        };
        let MipmapSampling { linear, bias, least_level, greatest_level, .. } = sampling.mipmap;
        Ok(Texture {
            levels,
            channels: Channels { count: format.channels(), bits, number },
            read_normalized,
            srgb: sampling.srgb != 0,
            normalized_coordinates,
            address_modes,
            border: sampling.border,
            linear: sampling.linear != 0,
            mipmap: Mipmap { linear: linear != 0, bias, least_level, greatest_level },
        })
    }
}
