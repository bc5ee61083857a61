//! The calls that make tensor maps. A map is plain data, so the device's state plays no part.

use cuda_model::error::{Error, Result, Status, require};
use sim::{BoxShape, Element, TensorMap};

use crate::entry::Call;
use crate::ffi::{List, Out};
use crate::refusals::refuse_named;

type Encoded = [u8; 128];

export!(
    #[names(cuTensorMapEncodeTiled)]
    unsafe fn encode_tiled(
        call: Call,
        map: Out<Encoded>,
        element: u32,
        rank: u32,
        address: u64,
        sizes: List<u64>,
        strides: List<u64>,
        box_sizes: List<u32>,
        steps: List<u32>,
        interleave: u32,
        swizzle: u32,
        promotion: u32,
        fill: u32,
    ) -> Status {
        let tensor = Tensor { element, rank: rank as usize, address, sizes, strides, steps };
        // SAFETY: the lists are as long as the rank says.
        unsafe {
            let shape = BoxShape::Tiled(first(box_sizes, tensor.rank)?);
            map.set(tensor.encode(call, shape, [interleave, swizzle, promotion, fill])?)
        }
    }

    #[names(cuTensorMapEncodeIm2col)]
    unsafe fn encode_im2col(
        call: Call,
        map: Out<Encoded>,
        element: u32,
        rank: u32,
        address: u64,
        sizes: List<u64>,
        strides: List<u64>,
        lower: List<i32>,
        upper: List<i32>,
        channels: u32,
        pixels: u32,
        steps: List<u32>,
        interleave: u32,
        swizzle: u32,
        promotion: u32,
        fill: u32,
    ) -> Status {
        let tensor = Tensor { element, rank: rank as usize, address, sizes, strides, steps };
        let spatial_axes = tensor.rank.saturating_sub(2);
        // SAFETY: the lists are as long as the rank says.
        unsafe {
            let (lower, upper) = (first(lower, spatial_axes)?, first(upper, spatial_axes)?);
            let shape = BoxShape::Im2col { channels, pixels, lower, upper };
            map.set(tensor.encode(call, shape, [interleave, swizzle, promotion, fill])?)
        }
    }

    #[names(cuTensorMapReplaceAddress)]
    fn replace_address(map: Out<Encoded>, address: u64) -> Status {
        let mut encoded = map.get()?;
        require(TensorMap::replace_address(&mut encoded, address))?;
        map.set(encoded)
    }
);

/// The arguments that both kinds of map have.
struct Tensor {
    element: u32,
    rank: usize,
    address: u64,
    sizes: List<u64>,
    strides: List<u64>,
    steps: List<u32>,
}

impl Tensor {
    /// # Safety
    /// The lists are as long as the rank says.
    unsafe fn encode(self, call: Call, shape: BoxShape, settings: [u32; 4]) -> Result<Encoded> {
        let [interleave, swizzle, promotion, fill] = settings;
        // Later swizzles and types are Blackwell's, and are as invalid as on a Hopper GPU.
        require(interleave < 3 && swizzle < 4 && promotion < 4 && fill < 2)?;
        if interleave != 0 {
            require(self.rank >= 3)?;
            refuse_named(call, &format!("{} for an interleaved layout", call.name()))?;
        }
        let Tensor { rank, address, .. } = self;
        let element = *Element::ALL.get(self.element as usize).ok_or(Error::INVALID_VALUE)?;
        // SAFETY: the caller vouches for the lists.
        let (sizes, strides, steps) = unsafe {
            let strides = first(self.strides, rank.saturating_sub(1))?;
            (first(self.sizes, rank)?, strides, first(self.steps, rank)?)
        };
        let (swizzle, fills_with_nan) = (16 << swizzle, fill == 1);
        TensorMap { address, element, rank, sizes, strides, shape, steps, swizzle, fills_with_nan }
            .encode()
            .ok_or(Error::INVALID_VALUE)
    }
}

/// # Safety
/// Unless it is null or `length` is above `N`, the list is this long.
unsafe fn first<T: Copy + Default, const N: usize>(list: List<T>, length: usize) -> Result<[T; N]> {
    let mut values = [T::default(); N];
    let wanted = values.get_mut(..length).ok_or(Error::INVALID_VALUE)?;
    // SAFETY: the caller vouches for the length.
    wanted.copy_from_slice(&unsafe { list.to_vec(length) }?);
    Ok(values)
}
