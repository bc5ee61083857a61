//! The pictures that a run draws, in files and in the profile.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use shader::Picture;

use crate::formats;

/// What `save` can write.
pub const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg"];
const JPEG_QUALITY: u8 = 95;

/// The profile's copy of a larger picture keeps only every so many pixels.
const MAX_EMBEDDED_SIDE: u32 = 1280;

/// As a PNG file, unless its name says JPEG.
pub fn save(picture: &Picture, path: &Path) -> Result<()> {
    let is_jpeg = matches!(formats::extension_of(path).as_str(), "jpg" | "jpeg");
    let encode = if is_jpeg { encode_jpeg } else { encode_png };
    Ok(profile::write_atomically(path, |out| encode(picture, out))?)
}

pub fn embedded(Picture { size: [width, height], rgba }: &Picture) -> Result<String> {
    let step = width.max(height).div_ceil(MAX_EMBEDDED_SIDE);
    let rows = rgba.chunks(4 * *width as usize).step_by(step as usize);
    let rgba =
        rows.flat_map(|row| row.chunks(4).step_by(step as usize).flatten()).copied().collect();
    let mut file = Vec::new();
    encode_png(&Picture { size: [width.div_ceil(step), height.div_ceil(step)], rgba }, &mut file)?;
    Ok(BASE64_STANDARD.encode(file))
}

fn encode_png(
    Picture { size: [width, height], rgba }: &Picture,
    out: &mut dyn Write,
) -> io::Result<()> {
    PngEncoder::new(out)
        .write_image(rgba, *width, *height, ExtendedColorType::Rgba8)
        .map_err(io::Error::other)
}

/// JPEG has no alpha.
fn encode_jpeg(
    Picture { size: [width, height], rgba }: &Picture,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rgb: Vec<_> = rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
    JpegEncoder::new_with_quality(out, JPEG_QUALITY)
        .write_image(&rgb, *width, *height, ExtendedColorType::Rgb8)
        .map_err(io::Error::other)
}
