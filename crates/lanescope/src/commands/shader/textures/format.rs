//! Texel formats. Vulkan's and DXGI's names spell out their layouts, so they are parsed, not listed:
//! `R16G16_SFLOAT` has its channels from the lowest bits up, and one that ends in `PACK` from the
//! highest down.

use anyhow::{Context, Result, ensure};
use half::f16;
use regex::Regex;
use shader::Texels;

use super::{as_rgba, from_srgb};

pub(super) struct Format {
    layout: Layout,
    number: Number,
}

enum Layout {
    /// Each channel's letter and bits, from the lowest up.
    Fields(Vec<(char, u32)>),
    /// BC1 to BC7, in blocks of 4x4 texels.
    Blocks { kind: u8, is_opaque: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    Srgb,
    Snorm,
    Unsigned,
    Signed,
    Float,
    UnsignedFloat,
}

impl Format {
    pub fn named(name: &str) -> Result<Format> {
        Format::parse(&name.to_uppercase())
            .with_context(|| format!("its format {name} is not supported"))
    }

    fn parse(name: &str) -> Option<Format> {
        let pattern = r"^(?:BC([1-7])H?(_RGBA?)?|((?:[RGBADLXE][0-9]+)+))_(?:UNORM_(SRGB)|([A-Z]+(?:16)?))(_BLOCK|_PACK[0-9]*)?$";
        let parts = Regex::new(pattern).expect("it is valid").captures(name)?;
        let number = match parts.get(4).or(parts.get(5))?.as_str() {
            "UNORM" => Number::Unorm,
            "SRGB" => Number::Srgb,
            "SNORM" => Number::Snorm,
            "UINT" => Number::Unsigned,
            "SINT" => Number::Signed,
            "FLOAT" | "SFLOAT" | "SF16" => Number::Float,
            "UFLOAT" | "UF16" | "SHAREDEXP" => Number::UnsignedFloat,
            _ => return None,
        };
        if let Some(kind) = parts.get(1) {
            let is_opaque = parts.get(2).is_some_and(|channels| channels.as_str() == "_RGB");
            return Some(Format {
                layout: Layout::Blocks { kind: kind.as_str().parse().ok()?, is_opaque },
                number,
            });
        }
        let bits = parts[3]
            .split(char::is_alphabetic)
            .skip(1)
            .map(|bits| bits.parse().ok().filter(|bits| (1..=32).contains(bits)));
        let letters = parts[3].chars().filter(|letter| letter.is_alphabetic());
        let mut fields = letters
            .zip(bits)
            .map(|(letter, bits)| Some((letter, bits?)))
            .collect::<Option<Vec<_>>>()?;
        if parts.get(6).is_some() {
            fields.reverse();
        }
        let is_whole = fields.iter().map(|(_, bits)| bits).sum::<u32>().is_multiple_of(8);
        is_whole.then_some(Format { layout: Layout::Fields(fields), number })
    }

    /// The side of a block in texels, and its bytes.
    fn block(&self) -> (usize, usize) {
        match &self.layout {
            Layout::Fields(fields) => {
                (1, fields.iter().map(|&(_, bits)| bits as usize).sum::<usize>() / 8)
            }
            Layout::Blocks { kind: 1 | 4, .. } => (4, 8),
            Layout::Blocks { .. } => (4, 16),
        }
    }

    pub fn bytes(&self, size: [u32; 3]) -> usize {
        let ([width, height, layers], (side, bytes)) =
            (size.map(|side| side as usize), self.block());
        width.div_ceil(side) * height.div_ceil(side) * layers * bytes
    }

    pub fn decode(&self, bytes: &[u8], size: [u32; 3]) -> Result<Texels> {
        ensure!(bytes.len() >= self.bytes(size), "it is truncated");
        let blocks = bytes[..self.bytes(size)].chunks(self.block().1);
        let mut rgba: Vec<f32> = match self.layout {
            Layout::Fields(ref fields)
                if matches!(self.number, Number::Unsigned | Number::Signed) =>
            {
                let texel = |bytes| self.texel(fields, bytes).map(|number| number as i64 as u32);
                return Ok(Texels::Integer(blocks.flat_map(texel).collect()));
            }
            Layout::Fields(ref fields) => blocks
                .flat_map(|bytes| self.texel(fields, bytes).map(|number| number as f32))
                .collect(),
            Layout::Blocks { kind, is_opaque } => {
                let [width, height, layers] = size.map(|side| side as usize);
                let (across, down) = (width.div_ceil(4), height.div_ceil(4));
                let mut rgba = vec![0.0; 4 * width * height * layers];
                for (index, block) in blocks.enumerate() {
                    let layer = index / across / down;
                    for (at, texel) in self.decompress(kind, block).chunks(4).enumerate() {
                        let (x, y) =
                            (index % across * 4 + at % 4, index / across % down * 4 + at / 4);
                        if x < width && y < height {
                            let alpha = if is_opaque { 1.0 } else { texel[3] };
                            rgba[4 * ((layer * height + y) * width + x)..][..4]
                                .copy_from_slice(&[texel[0], texel[1], texel[2], alpha]);
                        }
                    }
                }
                rgba
            }
        };
        if self.number == Number::Srgb {
            let colours = rgba.chunks_mut(4).flat_map(|texel| &mut texel[..3]);
            colours.for_each(|channel| *channel = from_srgb(*channel));
        }
        Ok(Texels::Float(rgba))
    }

    fn texel(&self, fields: &[(char, u32)], bytes: &[u8]) -> [f64; 4] {
        let mut rest = bytes.iter().rfold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
        let (mut texel, mut scale) = ([0.0, 0.0, 0.0, 1.0], 1.0);
        let shares_exponent = fields.iter().any(|&(letter, _)| letter == 'E');
        for &(letter, bits) in fields {
            let field = (rest & ((1 << bits) - 1)) as u32;
            rest >>= bits;
            let value = if shares_exponent { field.into() } else { self.number.value(field, bits) };
            match letter {
                'R' | 'D' => texel[0] = value,
                'G' => texel[1] = value,
                'B' => texel[2] = value,
                'A' => texel[3] = value,
                'L' => texel[..3].fill(value),
                // Its bias is 15, and the others have 9 bits after the point.
                'E' => scale = (value - 24.0).exp2(),
                _ => {}
            }
        }
        [scale * texel[0], scale * texel[1], scale * texel[2], texel[3]]
    }

    /// A block's 16 texels as RGBA.
    fn decompress(&self, kind: u8, block: &[u8]) -> Vec<f32> {
        let is_signed = matches!(self.number, Number::Snorm | Number::Float);
        let of_bytes = |decode: fn(&[u8], &mut [u8], usize)| {
            let mut rgba = [0; 64];
            decode(block, &mut rgba, 16);
            rgba.map(|byte| f32::from(byte) / 255.0).to_vec()
        };
        let of_floats = |decode: fn(&[u8], &mut [f32], usize, bool), channels: usize| {
            let mut numbers = vec![0.0; 16 * channels];
            decode(block, &mut numbers, 4 * channels, is_signed);
            as_rgba(numbers.into_iter(), channels, 1.0)
        };
        match kind {
            1 => of_bytes(bcdec_rs::bc1),
            2 => of_bytes(bcdec_rs::bc2),
            3 => of_bytes(bcdec_rs::bc3),
            4 => of_floats(bcdec_rs::bc4_float, 1),
            5 => of_floats(bcdec_rs::bc5_float, 2),
            6 => of_floats(bcdec_rs::bc6h_float, 3),
            _ => of_bytes(bcdec_rs::bc7),
        }
    }
}

impl Number {
    fn value(self, field: u32, bits: u32) -> f64 {
        let signed = f64::from((field << (32 - bits)) as i32 >> (32 - bits));
        let most = f64::from(u32::MAX >> (32 - bits));
        match (self, bits) {
            (Number::Unorm | Number::Srgb, _) => f64::from(field) / most,
            (Number::Snorm, _) => (signed / (most / 2.0).floor()).max(-1.0),
            (Number::Unsigned, _) => field.into(),
            (Number::Signed, _) => signed,
            (_, 17..) => f32::from_bits(field).into(),
            // Those of 10 and 11 bits are halves without a sign and the last digits.
            _ => f16::from_bits((field << 15u32.saturating_sub(bits)) as u16).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_texel(name: &str, bytes: &[u8]) -> Vec<f32> {
        match Format::named(name).unwrap().decode(bytes, [1; 3]).unwrap() {
            Texels::Float(rgba) => rgba,
            Texels::Integer(rgba) => rgba.into_iter().map(|word| word as i32 as f32).collect(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn names_of_either_api_give_the_layout() {
        let small_floats = (15u32 << 6 | 16 << 17 | 14 << 27).to_le_bytes();
        let shared = (256u32 | 128 << 9 | 17 << 27).to_le_bytes();
        for (names, bytes, texel) in [
            (
                "R16G16_SFLOAT R16G16_Float G16R16_FLOAT_PACK",
                &[0, 0x3c, 0, 0xc0][..],
                [1.0, -2.0, 0.0, 1.0],
            ),
            ("B8G8R8A8_UNORM A8R8G8B8_UNORM_PACK", &[255, 0, 51, 0], [0.2, 0.0, 1.0, 0.0]),
            ("B10G11R11_UFLOAT_PACK32 R11G11B10_Float", &small_floats, [1.0, 2.0, 0.5, 1.0]),
            ("E5B9G9R9_UFLOAT_PACK32 R9G9B9E5_SharedExp", &shared, [2.0, 1.0, 0.0, 1.0]),
            ("R8G8_SNORM R8G8_SNorm", &[0x80, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
            ("R16_SINT", &[0xfe, 0xff], [-2.0, 0.0, 0.0, 1.0]),
            ("R8G8B8A8_SRGB R8G8B8A8_UNorm_sRGB", &[255, 0, 0, 51], [1.0, 0.0, 0.0, 0.2]),
            ("BC1_RGB_UNORM_BLOCK BC1_UNorm", &[0, 0xf8, 0, 0, 0, 0, 0, 0], [1.0, 0.0, 0.0, 1.0]),
        ] {
            for name in names.split(' ') {
                assert_eq!(first_texel(name, bytes), texel, "{name}");
            }
        }
    }

    #[test]
    fn other_formats_are_refused() {
        for name in
            ["ASTC_4x4_UNORM_BLOCK", "D24_UNORM_S8_UINT", "R64_SFLOAT", "R32_Typeless", "R1_UNorm"]
        {
            assert!(Format::named(name).is_err(), "{name}");
        }
    }
}
