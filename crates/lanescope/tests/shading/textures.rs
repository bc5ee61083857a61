//! Textures of floats, from each kind of file.

use ddsfile::{AlphaMode, D3D10ResourceDimension, Dds, DxgiFormat, NewDxgiParams};

use super::Studio;

/// Copies one texel, which `at` gives as x, y, layer and level.
fn reader(sampler: &str) -> Studio {
    let place = if sampler == "sampler2D" { "at.xy" } else { "at.xyz" };
    let code = format!(
        "#version 450
        layout(binding = 0) uniform {sampler} photo;
        layout(binding = 1) buffer V {{ vec4 texel; }};
        layout(push_constant) uniform P {{ ivec4 at; }};
        void main() {{ texel = texelFetch(photo, {place}, at.w); }}"
    );
    Studio::with("a.comp", code)
}

fn texel(studio: &Studio, file: &str, at: &str) -> Vec<f32> {
    studio.saved(&format!("a.comp --arg f32[4] --texture photo={file} --uniform at={at}"), 0)
}

fn bytes_of(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[test]
fn an_array_goes_by_name_and_keeps_its_floats() {
    let studio = reader("sampler2D");
    let array = |code: &str, bytes: &[u8]| {
        let header =
            format!("{{'descr': '{code}', 'fortran_order': False, 'shape': (2, 1, 2), }}\n");
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), bytes].concat()
    };
    studio.0.write("a.npy", array("<f4", &bytes_of(&[0.0, 0.0, -1e-9, 700.0])));
    assert_eq!(texel(&studio, "a.npy", "0,1,0,0"), [-1e-9, 700.0, 0.0, 1.0]);
    studio.0.write("b.npy", array("<i4", &[0; 16]));
    studio.shader("a.comp --texture photo=b.npy").refuses("holds floats, but was given integers");
}

#[test]
fn an_exr_picture_keeps_its_range() {
    let studio = reader("sampler2D");
    let pixel = |x, y| (x as f32 * 1e6, -(y as f32), half::f16::ONE);
    exr::prelude::write_rgb_file(studio.0.path("a.exr"), 3, 2, pixel).unwrap();
    assert_eq!(texel(&studio, "a.exr", "2,1,0,0"), [2e6, -1.0, 1.0, 1.0]);
}

#[test]
fn a_dds_file_gives_its_layers_and_its_own_mipmaps() {
    let mut file = Dds::new_dxgi(NewDxgiParams {
        width: 2,
        height: 2,
        depth: None,
        format: DxgiFormat::R32_Float,
        mipmap_levels: Some(2),
        array_layers: Some(2),
        is_cubemap: false,
        caps2: None,
        resource_dimension: D3D10ResourceDimension::Texture2D,
        alpha_mode: AlphaMode::Unknown,
    })
    .unwrap();
    file.data = bytes_of(&[0.0, 1.0, 2.0, 3.0, 40.0, 5.0, 6.0, 7.0, 8.0, 90.0]);
    let (studio, mut bytes) = (reader("sampler2DArray"), Vec::new());
    file.write(&mut bytes).unwrap();
    studio.0.write("a.dds", &bytes).write("cut.dds", &bytes[..bytes.len() - 1]);
    assert_eq!(["0,1,1,0", "0,0,1,1"].map(|at| texel(&studio, "a.dds", at)[0]), [7.0, 90.0]);
    studio.shader("a.comp --texture photo=cut.dds").refuses("it is truncated");
}

#[test]
fn a_ktx2_file_gives_its_layers_and_its_own_mipmaps() {
    const R32_SFLOAT: u32 = 100;
    let header = [R32_SFLOAT, 4, 2, 1, 0, 2, 1, 2, 0, 128, 4, 0, 0, 0, 0, 0, 0];
    // Each level's offset and two lengths in 64 bits, and then an empty format descriptor.
    let index = [140, 0, 16, 0, 16, 0, 132, 0, 8, 0, 8, 0, 4];
    let mut bytes = b"\xabKTX 20\xbb\r\n\x1a\n".to_vec();
    bytes.extend(header.iter().chain(&index).flat_map(|word| word.to_le_bytes()));
    bytes.extend(bytes_of(&[50.0, 60.0, 1.0, 2.0, 3.0, 4.0]));
    let studio = reader("sampler2DArray");
    studio.0.write("a.ktx2", bytes);
    assert_eq!(["0,0,1,0", "0,0,1,1"].map(|at| texel(&studio, "a.ktx2", at)[0]), [3.0, 60.0]);
}
