//! Making and destroying arrays, and texture and surface objects.

use std::sync::Arc;

use sim::Level;

use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;
use crate::memory::arrays::{Array, Extent, Format, NO_KIND};
use crate::memory::textures::{
    ARRAY, LINEAR, MIPMAPPED_ARRAY, PITCHED, Resource, Sampling, TextureObject,
};
use crate::memory::{MemoryKind, Region};
use crate::session::{Api, Session};
use crate::state::State;

const LAYERED: u32 = 1;
const CUBEMAP: u32 = 4;

/// Layered, surface, cubemap and gather.
const PLAIN_FLAGS: u32 = 0xf;

const PITCH_ALIGNMENT: u64 = 32;

fn level_of(array: &Array) -> Level {
    let size = array.size();
    let row_bytes = size[0] * array.format.bytes();
    Level { address: array.address, size: size.map(|side| side as u32), row_bytes }
}

impl Session {
    fn checked_format(&self, format: Format) -> Result<Format> {
        if format.kind > NO_KIND {
            return Err(self.refuse("packed, compressed or normalized formats of texels"));
        }
        require_or(format.is_valid(), Error::INVALID_CHANNEL_DESCRIPTOR).map(|()| format)
    }

    pub fn create_array(&mut self, format: Format, extent: Extent, flags: u32) -> Result<Handle> {
        self.check_uncaptured()?;
        if flags & !PLAIN_FLAGS != 0 {
            return Err(self.refuse("sparse arrays or arrays for graphics"));
        }
        let [width, height, depth] = extent.0;
        require(
            width > 0 && if flags & LAYERED != 0 { depth > 0 } else { height > 0 || depth == 0 },
        )?;
        require(flags & CUBEMAP == 0 || width == height && depth > 0 && depth % 6 == 0)?;
        require(extent.0.iter().all(|&side| side <= 1 << 17))?;
        let (context, format) = (self.current()?, self.checked_format(format)?);
        let mut array = Array { context, address: 0, format, extent, flags };
        array.address = self
            .allocate(array.size().iter().product::<u64>() * format.bytes(), MemoryKind::Array)?;
        Ok(self.arrays.add(array))
    }

    pub fn create_mipmap(
        &mut self,
        format: Format,
        extent: Extent,
        flags: u32,
        levels: u32,
    ) -> Result<Handle> {
        // Layers and faces do not shrink.
        let axes = if flags & (LAYERED | CUBEMAP) != 0 { 2 } else { 3 };
        let longest = extent.0[..axes].iter().fold(1, |longest, &side| side.max(longest));
        let mut arrays = Vec::new();
        for level in 0..levels.clamp(1, longest.ilog2() + 1) {
            let mut shrunk = extent;
            for side in shrunk.0[..axes].iter_mut().filter(|side| **side > 0) {
                *side = (*side >> level).max(1);
            }
            arrays.push(self.create_array(format, shrunk, flags)?);
        }
        Ok(self.mipmaps.add(arrays))
    }

    /// Waits for the device.
    pub fn destroy_array(&mut self, array: Handle) -> Status {
        self.check_uncaptured()?;
        let address = self.arrays.remove(array)?.address;
        self.free(address, |kind| kind == MemoryKind::Array)
    }

    pub fn destroy_mipmap(&mut self, mipmap: Handle) -> Status {
        self.check_uncaptured()?;
        self.mipmaps.remove(mipmap)?.into_iter().try_for_each(|array| self.destroy_array(array))
    }

    /// The arrays' memory goes with the context's other allocations.
    pub(crate) fn destroy_textures_and_arrays_of(&mut self, context: Handle) {
        let State { textures, arrays, mipmaps, device, .. } = &mut **self;
        for (object, _) in textures.0.extract_if(.., |_, texture| texture.context == context) {
            Arc::make_mut(&mut device.textures).remove(&(object.0 as u32));
        }
        arrays.0.retain(|_, array| array.context != context);
        mipmaps.0.retain(|_, levels| arrays.0.contains_key(&levels[0]));
    }

    fn levels(&self, resource: Resource<Format>) -> Result<(Format, Vec<Level>)> {
        let Resource { kind, address, format, sizes } = resource;
        let arrays = match kind {
            ARRAY => &[Handle(address)][..],
            MIPMAPPED_ARRAY => self.mipmaps.get(Handle(address))?,
            LINEAR | PITCHED => {
                let texel = self.checked_format(format)?.bytes();
                let [width, height, pitch] =
                    if kind == LINEAR { [sizes[0] / texel, 1, sizes[0]] } else { sizes };
                require(kind == LINEAR || pitch.is_multiple_of(PITCH_ALIGNMENT))?;
                require(width > 0 && height > 0 && width.max(height) <= 1 << 28)?;
                // A GPU takes a size that overstates the allocation, so only the start is checked.
                self.check_region(Region::row(address, true), [1; 3])?;
                let size = [width as u32, height as u32, 1];
                return Ok((format, vec![Level { address, size, row_bytes: pitch }]));
            }
            _ => return Err(Error::INVALID_VALUE),
        };
        let arrays = arrays.iter().map(|&array| self.arrays.get(array));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        Ok((arrays[0].format, arrays.into_iter().map(level_of).collect()))
    }

    /// A surface is a texture object with no sampling.
    pub fn create_texture(
        &mut self,
        resource: Resource<Format>,
        sampling: Sampling,
    ) -> Result<Handle> {
        self.check_uncaptured()?;
        let object = TextureObject { context: self.current()?, resource, sampling };
        if sampling.seamless_cubemap != 0 {
            return Err(self.refuse("seamless cubemaps"));
        }
        let (format, levels) = self.levels(resource)?;
        if self.call.api == Api::Runtime {
            sampling.check_suits(format)?;
        }
        let texture = object.texture(format, levels)?;
        // Machine code keeps other things in a handle's upper bits, so these stay small.
        let textures = Arc::make_mut(&mut self.device.textures);
        let number = textures.last_key_value().map_or(1, |(last, _)| last + 1);
        textures.insert(number, texture);
        self.textures.0.insert(Handle(number.into()), object);
        Ok(Handle(number.into()))
    }

    /// Launches that are queued keep it.
    pub fn destroy_texture(&mut self, object: Handle) -> Status {
        self.check_uncaptured()?;
        if self.textures.remove(object).is_ok() {
            Arc::make_mut(&mut self.device.textures).remove(&(object.0 as u32));
        }
        Ok(())
    }
}
