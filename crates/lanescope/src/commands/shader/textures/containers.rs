//! KTX2 and DDS files, which hold a texture as a GPU does: with its format, layers and mipmaps.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ddsfile::Dds;
use ktx2::SupercompressionScheme;
use ruzstd::decoding::StreamingDecoder;
use shader::Texture;

use super::checked_size;
use super::format::Format;

/// Without its levels, and how many of them to read. Only a volume's first level is sampled.
fn outline(sides: [u32; 2], depth: u32, layers: u64, levels: u32) -> Result<(Texture, usize)> {
    let [width, height] = sides.map(|side| side.max(1));
    let size = checked_size([
        width.into(),
        height.into(),
        layers.max(1).saturating_mul(depth.max(1).into()),
    ])?;
    ensure!(levels <= 1 + width.max(height).max(depth).ilog2(), "it has {levels} mipmap levels");
    Ok((Texture { size, levels: Vec::new() }, if depth > 1 { 1 } else { levels.max(1) as usize }))
}

pub(super) fn from_ktx2(path: &Path) -> Result<Texture> {
    let file = ktx2::Reader::new(fs::read(path)?)?;
    let header = file.header();
    let name = header
        .format
        .context("Basis Universal is not supported; convert it with `ktx transcode`")?;
    let format = Format::named(&format!("{name:?}"))?;
    let layers = u64::from(header.layer_count.max(1)) * u64::from(header.face_count);
    let (mut texture, levels) = outline(
        [header.pixel_width, header.pixel_height],
        header.pixel_depth,
        layers,
        header.level_count,
    )?;
    for (index, level) in file.levels().enumerate().take(levels) {
        let size = texture.level_size(index);
        let bytes = match header.supercompression_scheme {
            None => Cow::from(level.data),
            Some(SupercompressionScheme::Zstandard) => {
                let mut bytes = Vec::new();
                StreamingDecoder::new(level.data)?
                    .take(format.bytes(size) as u64)
                    .read_to_end(&mut bytes)?;
                bytes.into()
            }
            Some(other) => bail!("compression by {other:?} is not supported"),
        };
        texture.levels.push(format.decode(&bytes, size)?);
    }
    ensure!(!texture.levels.is_empty(), "it has no texels");
    Ok(texture)
}

pub(super) fn from_dds(path: &Path) -> Result<Texture> {
    let file = Dds::read(File::open(path)?)?;
    let format = Format::named(&dds_format(&file)?)?;
    let stated_layers = file.header10.as_ref().map_or(1, |header| header.array_size);
    ensure!(stated_layers <= u16::MAX.into(), "it has {stated_layers} layers");
    let (sides, layers) =
        ([file.get_width(), file.get_height()], file.get_num_array_layers().max(1));
    let (mut texture, levels) =
        outline(sides, file.get_depth(), layers.into(), file.get_num_mipmap_levels())?;
    // Each layer has all its levels before the next begins.
    let lengths: Vec<_> = (0..levels)
        .map(|level| format.bytes(texture.level_size(level)) / layers as usize)
        .collect();
    let (stride, mut start) = (lengths.iter().sum(), 0);
    for (level, length) in lengths.into_iter().enumerate() {
        let parts = file.data.chunks_exact(stride).flat_map(|layer| &layer[start..start + length]);
        texture
            .levels
            .push(format.decode(&parts.copied().collect::<Vec<_>>(), texture.level_size(level))?);
        start += length;
    }
    Ok(texture)
}

/// Its DXGI name, or for an older file a name in the same style.
fn dds_format(file: &Dds) -> Result<String> {
    if let Some(header) = &file.header10 {
        return Ok(format!("{:?}", header.dxgi_format));
    }
    let code = file.header.spf.fourcc.as_ref().map(|code| code.0.to_le_bytes());
    Ok(match &code.unwrap_or_default() {
        b"DXT1" => "BC1_UNORM".into(),
        b"DXT2" | b"DXT3" => "BC2_UNORM".into(),
        b"DXT4" | b"DXT5" => "BC3_UNORM".into(),
        b"ATI1" | b"BC4U" => "BC4_UNORM".into(),
        b"BC4S" => "BC4_SNORM".into(),
        b"ATI2" | b"BC5U" => "BC5_UNORM".into(),
        b"BC5S" => "BC5_SNORM".into(),
        _ => {
            let name = format!("{:?}", file.get_d3d_format().context("its format is not known")?);
            // Direct3D 9 names the highest bits first.
            match name.strip_suffix('F') {
                Some(channels) => format!("{channels}_FLOAT_PACK"),
                None => format!("{name}_UNORM_PACK"),
            }
        }
    })
}
