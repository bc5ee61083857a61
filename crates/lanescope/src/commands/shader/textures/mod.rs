//! Textures from files of each kind, and noise.

mod containers;
mod format;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use exr::prelude::{FlatSamples, MetaData, read_first_flat_layer_from_file};
use image::{ImageReader, Limits};
use shader::{Texels, Texture};

use crate::arguments::{Buffer, Element};
use crate::{files, formats};

const MAX_SIDE: u32 = 8192;
const MAX_TEXELS: u64 = 1 << 26;

/// The name's extension tells the kind of file, except between PNG and JPEG.
pub fn load(path: &Path) -> Result<Texture> {
    files::claim_input(path)?;
    let (kind, texture) = match formats::extension_of(path).as_str() {
        "npy" => ("a NumPy array", from_array(path)),
        "exr" => ("an OpenEXR picture", from_exr(path)),
        "ktx2" => ("a KTX2 texture", containers::from_ktx2(path)),
        "dds" => ("a DDS texture", containers::from_dds(path)),
        _ => ("a PNG or JPEG picture", from_picture(path)),
    };
    texture.with_context(|| {
        format!("cannot read {} as {kind} of up to {MAX_SIDE} pixels a side", path.display())
    })
}

fn checked_size(sides: [u64; 3]) -> Result<[u32; 3]> {
    let [width, height, layers] = sides;
    let texels = sides.iter().fold(1u64, |all, &side| all.saturating_mul(side));
    // A single row may be a texel buffer, which is long.
    let fits = height == 1 || width.max(height) <= MAX_SIDE.into();
    ensure!(fits && (1..=MAX_TEXELS).contains(&texels), "it has {width}x{height}x{layers} texels");
    Ok(sides.map(|side| side as u32))
}

fn from_picture(path: &Path) -> Result<Texture> {
    let mut reader = ImageReader::open(path)?.with_guessed_format()?;
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
    reader.limits(limits);
    let image = reader.decode()?;
    let size = [image.width(), image.height(), 1];
    Ok(if image.color().bytes_per_pixel() > image.color().channel_count() {
        let texels = Texels::Normalised { rgba: image.into_rgba16().into_raw(), white: u16::MAX };
        Texture { size, levels: vec![texels] }
    } else {
        of_bytes(size, image.into_rgba8().into_raw())
    })
}

/// Fills texels of fewer than four channels up as opaque black.
fn as_rgba<T: Copy + Default>(
    numbers: impl Iterator<Item = T>,
    channels: usize,
    opaque: T,
) -> Vec<T> {
    let black = [T::default(), T::default(), T::default(), opaque];
    let mut rgba = Vec::new();
    for (number, channel) in numbers.zip((1..=channels).cycle()) {
        rgba.push(number);
        if channel == channels {
            rgba.extend(&black[channels..]);
        }
    }
    rgba
}

fn from_array(path: &Path) -> Result<Texture> {
    let array = Buffer::load(path)?;
    let (sides, channels) = match *array.shape() {
        [width] => ([width, 1, 1], 1),
        [height, width] => ([width, height, 1], 1),
        [height, width, channels @ 1..=4] => ([width, height, 1], channels as usize),
        [layers, height, width] => ([width, height, layers], 1),
        [layers, height, width, channels @ 1..=4] => ([width, height, layers], channels as usize),
        ref shape => {
            bail!("its shape is {shape:?}, not [height, width, channels] with up to 4 channels")
        }
    };
    let size = checked_size(sides)?;
    let count = array.shape().iter().product::<u64>() as usize;
    let element = array.element().filter(|element| count * element.size() == array.bytes.len());
    let element =
        element.with_context(|| format!("it holds {}, not plain numbers", array.type_name()))?;
    let numbers = array.bytes.chunks(element.size()).map(|bytes| element.decode(bytes));
    let texels = match element {
        Element::Float(_) => {
            Texels::Float(as_rgba(numbers.map(|number| number as f32), channels, 1.0))
        }
        Element::Unsigned(bytes @ (1 | 2)) => {
            let white = if bytes == 1 { u8::MAX.into() } else { u16::MAX };
            Texels::Normalised {
                rgba: as_rgba(numbers.map(|number| number as u16), channels, white),
                white,
            }
        }
        _ => {
            let words = f64::from(i32::MIN)..=f64::from(u32::MAX);
            ensure!(
                numbers.clone().all(|number| words.contains(&number)),
                "its integers need over 32 bits"
            );
            Texels::Integer(as_rgba(numbers.map(|number| number as i64 as u32), channels, 1))
        }
    };
    Ok(Texture { size, levels: vec![texels] })
}

/// Channels called R, G, B and A keep their places. Without colours, a lone Y or Z is red.
fn from_exr(path: &Path) -> Result<Texture> {
    for header in MetaData::read_from_file(path, false)?.headers {
        checked_size([header.layer_size.0 as u64, header.layer_size.1 as u64, 1])?;
    }
    let layer = read_first_flat_layer_from_file(path)?.layer_data;
    let all = &layer.channel_data.list;
    let called = |wanted: &str| {
        all.iter().find(|channel| channel.name.to_string().rsplit('.').next() == Some(wanted))
    };
    let mut channels = ["R", "G", "B", "A"].map(called);
    if channels[..3].iter().all(Option::is_none) {
        let others =
            all.iter().filter(|channel| channels[3].is_none_or(|alpha| alpha.name != channel.name));
        let others: Vec<_> = others.collect();
        channels[..3].iter_mut().zip(others).for_each(|(place, channel)| *place = Some(channel));
    }
    let samples = channels.map(|channel| channel.map(|channel| &channel.sample_data));
    let sample = |at: usize| samples[at % 4].map(|samples| samples.value_by_flat_index(at / 4));
    let (places, is_alpha) = (0..4 * layer.size.area(), |at: usize| at % 4 == 3);
    let texels = if samples.iter().flatten().all(|samples| matches!(samples, FlatSamples::U32(_))) {
        Texels::Integer(
            places
                .map(|at| sample(at).map_or(is_alpha(at).into(), |found| found.to_u32()))
                .collect(),
        )
    } else {
        Texels::Float(
            places
                .map(|at| sample(at).map_or(is_alpha(at).into(), |found| found.to_f32()))
                .collect(),
        )
    };
    Ok(Texture { size: [layer.size.0 as u32, layer.size.1 as u32, 1], levels: vec![texels] })
}

/// 256x256 random texels. As in Shadertoy's, green and alpha are red and blue shifted by (37, 17),
/// which shaders use to get two layers of 3D noise from one sample.
pub fn noise() -> Texture {
    let random = |x: u32, y: u32, channel: u32| {
        let seed = (channel << 16 | (y % 256) << 8 | (x % 256)) + 1;
        (0..3).fold(seed, |mixed, _| (mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b1)).to_be_bytes()
            [0]
    };
    // Rows count from the top here, and from the bottom in the shader.
    let texel = |x, y| {
        [
            random(x, y, 0),
            random(x + 256 - 37, y + 17, 0),
            random(x, y, 1),
            random(x + 256 - 37, y + 17, 1),
        ]
    };
    of_bytes([256, 256, 1], (0..256 * 256).flat_map(|index| texel(index % 256, index / 256)))
}

pub fn of_bytes(size: [u32; 3], rgba: impl IntoIterator<Item = u8>) -> Texture {
    let rgba = rgba.into_iter().map(u16::from).collect();
    Texture { size, levels: vec![Texels::Normalised { rgba, white: u8::MAX.into() }] }
}

/// The light that an sRGB channel stands for.
pub fn from_srgb(channel: f32) -> f32 {
    if channel <= 0.04045 { channel / 12.92 } else { ((channel + 0.055) / 1.055).powf(2.4) }
}
