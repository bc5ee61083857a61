//! Uniforms, buffers and textures from the command line.

use image::RgbaImage;

use super::{Studio, toy};

#[test]
fn shadertoy_uniforms_have_defaults_and_can_be_set() {
    let studio =
        toy("colour = vec4(iTime + iResolution.x, iMouse.y + iMouse.z, iFrame, 0) / 255.0;");
    assert_eq!(studio.draw("a.glsl --size 3x1")[(0, 0)].0, [3, 0, 0, 255]);
    let line = "a.glsl --size 3x1 --uniform iTime=2 --uniform iMouse=1,7 --uniform iFrame=9";
    assert_eq!(studio.draw(line)[(0, 0)].0, [5, 7, 9, 255]);
}

#[test]
fn a_texture_comes_out_upright_whichever_way_rows_count() {
    let studio = toy("colour = texture(iChannel0, at / iChannelResolution[0].xy);");
    let wgsl = "@group(0) @binding(0) var photo: texture_2d<f32>;
        @group(0) @binding(1) var how: sampler;
        @fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
            return textureSample(photo, how, uv);
        }";
    let photo = RgbaImage::from_fn(5, 3, |x, y| [50 * x as u8, 90 * y as u8, 7, 255].into());
    photo.save(studio.0.write("a.wgsl", wgsl).path("photo.png")).unwrap();
    assert_eq!(studio.draw("a.glsl --size 5x3 --texture iChannel0=photo.png"), photo);
    assert_eq!(studio.draw("a.wgsl --size 5x3 --texture photo=photo.png,nearest,clamp"), photo);
}

#[test]
fn a_block_is_filled_by_names_or_in_order_or_whole() {
    let code = "struct Settings { scale: u32, shift: vec2u }
        @group(0) @binding(0) var<uniform> settings: Settings;
        @group(0) @binding(1) var<storage, read_write> result: array<u32>;
        override extra: u32 = 0;
        @compute @workgroup_size(1) fn main() { result[0] = settings.scale * settings.shift.y + extra; }";
    let studio = Studio::with("a.wgsl", code);
    let named =
        "a.wgsl --arg u32[1] --uniform scale=3 --uniform settings.shift=4,5 --uniform extra=1";
    assert_eq!(studio.words(named, 0), [16]);
    assert_eq!(studio.words("a.wgsl --arg u32=3 --arg u32=4 --arg u32=5 --arg u32[1]", 3), [15]);
    assert_eq!(studio.words("a.wgsl --arg u32[4]=3,0,4,5 --arg u32[1]", 1), [15]);
}

#[test]
fn opengl_names_reach_into_arrays_and_counters() {
    let code = "#version 430
        layout(local_size_x = 4) in;
        struct Light { uint power; };
        uniform Light lights[2];
        layout(binding = 0) uniform atomic_uint next;
        layout(binding = 0) buffer V { uint v[]; };
        void main() { v[atomicCounterIncrement(next)] = lights[gl_LocalInvocationIndex / 2].power; }";
    let line = "a.comp --arg u32[5] --uniform lights[0].power=3 --uniform lights[1].power=4 --uniform next=1";
    assert_eq!(Studio::with("a.comp", code).words(line, 0), [0, 3, 3, 4, 4]);
}

#[test]
fn an_unused_buffer_may_be_given_or_left_out() {
    let wgsl = "@group(0) @binding(0) var<storage> spare: array<u32>;
        @group(0) @binding(1) var<storage, read_write> v: array<u32>;
        @group(0) @binding(1) var<storage, read_write> of_other: array<f32>;
        override unused: f32;
        @compute @workgroup_size(1) fn other() { of_other[0] = unused; }
        @compute @workgroup_size(1) fn main() { v[0] = 7u; }";
    let hlsl = "StructuredBuffer<uint> spare : register(t0);
        RWStructuredBuffer<uint> v : register(u0);
        [numthreads(1, 1, 1)] void main() { v[0] = 7; }";
    for (file, code) in [("a.wgsl", wgsl), ("a.hlsl", hlsl)] {
        let studio = Studio::with(file, code);
        assert_eq!(studio.words(&format!("{file} --arg u32[1]"), 0), [7]);
        assert_eq!(studio.words(&format!("{file} --arg u32[1] --arg u32[1]"), 1), [7]);
    }
}

#[test]
fn hlsl_registers_go_by_number_unless_numbers_repeat() {
    let studio = |written: &str, read: &str| {
        let code = format!(
            "RWStructuredBuffer<uint> to : register({written});
            StructuredBuffer<uint> from : register({read});
            [numthreads(1, 1, 1)] void main() {{ to[0] = 10 * from[0]; }}"
        );
        Studio::with("a.hlsl", code)
    };
    let line = "a.hlsl --arg u32[1]=1 --arg u32[1]=2";
    assert_eq!(studio("u0", "t0").words(line, 1), [10]);
    assert_eq!(studio("u0", "t1").words(line, 0), [20]);
}

#[test]
fn a_compute_shader_draws_in_its_storage_image() {
    let code = "RWTexture2D<float4> canvas;
        [numthreads(2, 2, 1)] void paint(uint2 at : SV_DispatchThreadID) {
            canvas[at] = float4(at, 0, 255) / 255;
        }";
    let expected = RgbaImage::from_fn(5, 3, |x, y| [x as u8, y as u8, 0, 255].into());
    assert_eq!(Studio::with("a.hlsl", code).draw("a.hlsl --size 5x3"), expected);
}
