//! The vector path of texture fetches: a whole warp reads one level of one texture.
//!
//! Each stage is a loop over the lanes around the function that `sample` calls for one lane, so the
//! results are the same to the bit. Cubes, mipmaps and sRGB are left to `sample`.

use lanes::{Lanes, Mask, Simd, WIDTH};

use super::addressing::Axis;
use super::filter::{Encoding, WHOLE_WEIGHT, weights};
use crate::arithmetic::Format;
use crate::{AddressMode, Level, Memory, Texture};

/// One vector for each channel.
type Texels = [Lanes; 4];

/// [`super::addressing::Neighbours`] for every lane.
#[derive(Clone, Copy, Default)]
struct Neighbours {
    indices: [Lanes; 2],
    weights: Lanes,
}

pub(super) struct WarpSampler<'a, S> {
    simd: S,
    texture: &'a Texture,
    level: &'a Level,
    /// All of the level lies here, aligned, in less than 2 GiB.
    start: *const u8,
    on: Mask,
}

impl<'a, S: Simd> WarpSampler<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, texture: &'a Texture, memory: &'a Memory, on: Mask) -> Option<Self> {
        let ([level], false) = (&texture.levels[..], texture.srgb) else { return None };
        let ([width, height, depth], bytes) = (level.size.map(u64::from), texture.channels.bytes());
        let len =
            level.address_of([width * u64::from(bytes), height - 1, depth - 1]) - level.address;
        let is_aligned = (level.address | level.row_bytes).is_multiple_of(bytes.into());
        let start =
            memory.host_pointer(level.address, len).filter(|_| is_aligned && len < 1 << 31)?;
        Some(WarpSampler { simd, texture, level, start, on })
    }

    /// Unfiltered, by whole coordinates. Outside the texture are zeros.
    #[inline(always)]
    pub fn load(&self, at: [&Lanes; 3]) -> Texels {
        self.unfiltered(self.read(at, [0; 4]))
    }

    /// With `layers`, there are two coordinates.
    #[inline(always)]
    pub fn sample(&self, coordinates: [&Lanes; 3], layers: Option<&Lanes>) -> Texels {
        let mut axes = [Neighbours::default(); 3];
        for axis in 0..3 - usize::from(layers.is_some()) {
            self.locate(axis, coordinates[axis], &mut axes[axis]);
        }
        if let Some(layers) = layers {
            axes[2].indices = [Lanes::from_fn(|lane| layers[lane].min(self.level.size[2] - 1)); 2];
        }
        let (encoding, mut border) = (Encoding::of(self.texture), [0; 4]);
        if self.texture.address_modes.contains(&AddressMode::Border) {
            border = self.texture.border.map(|colour| encoding.border_bits(colour));
        }
        if !self.texture.linear {
            return self
                .unfiltered(self.read(axes.each_ref().map(|axis| &axis.indices[0]), border));
        }
        let mut sums = [Lanes::splat(0.0); 4];
        for slice in 0..2 {
            self.blend_slice(&axes, slice, border, &mut sums);
        }
        let mut registers = Texels::default();
        for (register, sums) in registers.iter_mut().zip(&sums).take(self.channels()) {
            *register = each_lane(
                encoding,
                #[inline(always)]
                |encoding, lane| encoding.register_bits(encoding.round_blended(sums[lane])),
            );
        }
        registers
    }

    fn channels(&self) -> usize {
        self.texture.channels.count as usize
    }

    #[inline(always)]
    fn locate(&self, axis: usize, coordinates: &Lanes, found: &mut Neighbours) {
        let Texture { normalized_coordinates, linear, .. } = *self.texture;
        let axis = Axis::new(self.texture, self.level, axis, normalized_coordinates, linear);
        // A loop for each mode, so that none tests it.
        macro_rules! by_mode {
            ($($mode:ident)*) => {
                match axis.mode {$(
                    AddressMode::$mode => for lane in 0..WIDTH {
                        let coordinate = f32::from_bits(coordinates[lane]);
                        let beside = axis.with_mode(AddressMode::$mode).neighbours(coordinate);
                        [found.indices[0][lane], found.indices[1][lane]] = beside.indices;
                        found.weights[lane] = beside.weight;
                    },
                )*}
            };
        }
        by_mode!(Wrap Clamp Mirror Border)
    }

    #[inline(always)]
    fn blend_slice(
        &self,
        [x, y, z]: &[Neighbours; 3],
        slice: usize,
        border: [u32; 4],
        sums: &mut [Lanes<f64>; 4],
    ) {
        let shares = Lanes::from_fn(|lane| {
            if slice == 0 { WHOLE_WEIGHT - z.weights[lane] } else { z.weights[lane] }
        });
        if self.on & self.simd.mask_where(|lane| shares[lane] != 0) == 0 {
            return;
        }
        let mut by_corner = [Lanes::splat(0); 4];
        for lane in 0..WIDTH {
            let parts = weights(shares[lane], x.weights[lane], y.weights[lane]);
            for corner in 0..4 {
                by_corner[corner][lane] = parts[corner];
            }
        }
        let mut corners = [Texels::default(); 4];
        for (corner, texels) in corners.iter_mut().enumerate() {
            let at = [&x.indices[corner % 2], &y.indices[corner / 2], &z.indices[slice]];
            *texels = self.read(at, border);
        }
        let ([a, b, c, d], [p, q, r, s]) = (&corners, &by_corner);
        for (channel, sums) in sums.iter_mut().enumerate().take(self.channels()) {
            let (a, b, c, d) = (&a[channel], &b[channel], &c[channel], &d[channel]);
            *sums = each_lane(
                Encoding::of(self.texture),
                #[inline(always)]
                |it, lane| {
                    let values = [
                        it.value(a[lane]),
                        it.value(b[lane]),
                        it.value(c[lane]),
                        it.value(d[lane]),
                    ];
                    sums[lane] + it.blend(values, [p[lane], q[lane], r[lane], s[lane]])
                },
            );
        }
    }

    /// Each channel's bits, at the low end of a word. Lanes past the level's size get `outside`.
    #[inline(always)]
    fn read(&self, [x, y, z]: [&Lanes; 3], outside: [u32; 4]) -> Texels {
        let (simd, [width, height, depth]) = (self.simd, self.level.size);
        let (bytes, bits) = (self.texture.channels.bytes(), self.texture.channels.bits as usize);
        let inside = self.on
            & simd.mask_where(|lane| (x[lane] < width) & (y[lane] < height) & (z[lane] < depth));
        let offsets = &Lanes::from_fn(|lane| {
            let row = z[lane].wrapping_mul(height).wrapping_add(y[lane]);
            row.wrapping_mul(self.level.row_bytes as u32).wrapping_add(x[lane] << bytes.ilog2())
        });
        let mut words = Texels::default();
        // SAFETY: the lanes that are read lie within the level, which `new` checked.
        unsafe {
            match bytes {
                1 | 2 => words[0] = simd.gather_parts(self.start, bytes, offsets, inside),
                4 => [words[0]] = simd.gather(self.start, offsets, inside),
                8 => [words[0], words[1]] = simd.gather(self.start, offsets, inside),
                _ => words = simd.gather(self.start, offsets, inside),
            }
        }
        // From the last channel down, so that each word is read before it is replaced.
        for channel in (0..self.channels()).rev() {
            let (word, shift) = (&words[channel * bits / 32], channel * bits % 32);
            let mut texels = Lanes::from_fn(|lane| word[lane] >> shift);
            simd.merge(inside | !self.on, &mut texels, &Lanes::splat(outside[channel]));
            words[channel] = texels;
        }
        words
    }

    #[inline(always)]
    fn unfiltered(&self, mut texels: Texels) -> Texels {
        for channel in texels.iter_mut().take(self.channels()) {
            *channel = each_lane(
                Encoding::of(self.texture),
                #[inline(always)]
                |encoding, lane| match encoding {
                    Encoding::Whole(integer) => integer.extend(channel[lane]),
                    _ => encoding.register_bits(encoding.value(channel[lane])),
                },
            );
        }
        texels
    }
}

/// Compiles a loop for each encoding, so that none tests it.
#[inline(always)]
fn each_lane<T: Copy + Default>(
    encoding: Encoding,
    value: impl Fn(Encoding, usize) -> T,
) -> Lanes<T> {
    macro_rules! with {
        ($encoding:expr) => {
            Lanes::from_fn(
                #[inline(always)]
                |lane| value($encoding, lane),
            )
        };
    }
    match encoding {
        Encoding::Float(Format::F32) => with!(Encoding::Float(Format::F32)),
        Encoding::Float(_) => with!(Encoding::Float(Format::F16)),
        Encoding::Normalized { integer, one } => with!(Encoding::Normalized { integer, one }),
        Encoding::Whole(integer) => with!(Encoding::Whole(integer)),
    }
}
