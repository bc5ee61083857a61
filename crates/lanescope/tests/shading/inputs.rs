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

#[test]
fn unused_channels_keep_their_place_or_may_be_left_out() {
    let toy = toy("colour.rg = vec2(texture(iChannel2, at).r, texture(iChannel0, at).r);");
    let code = "#version 330
        uniform sampler2D a, unused;
        uniform sampler2D c;
        out vec4 colour;
        void main() { colour = vec4(texture(c, vec2(0)).r, texture(a, vec2(0)).r, 0, 1); }";
    toy.0.write("a.frag", code);
    for file in ["a.glsl", "a.frag"] {
        let line = format!("{file} --size 1x1 --arg f32[1]=0.2 --arg f32[1]=0.4");
        assert_eq!(toy.draw(&line)[(0, 0)].0, [102, 51, 0, 255]);
        assert_eq!(toy.draw(&format!("{line} --arg f32[1]=0.6"))[(0, 0)].0, [153, 51, 0, 255]);
    }
}

#[test]
fn an_array_is_a_channel_like_a_picture_with_the_same_rows() {
    let studio = toy(
        "colour.rg = vec2(texture(iChannel0, at / iResolution.xy).r, iChannelResolution[0].y / 255.);",
    );
    let line = "a.glsl --size 1x2 --arg f32[2,1]=1,0.2";
    assert_eq!(studio.draw(line).as_raw(), &[255, 2, 0, 255, 51, 2, 0, 255]);
    assert_eq!(studio.saved::<f32>(line, 0), [1.0, 0.2]);
}

#[test]
fn a_picture_of_16_bits_keeps_them() {
    let code = "#version 450
        layout(binding = 0) uniform sampler2D depth;
        layout(binding = 1) uniform usampler2D ids;
        layout(binding = 2) buffer V { uint v[]; };
        void main() {
            v[0] = uint(round(65535 * texelFetch(depth, ivec2(0), 0).r));
            v[1] = texelFetch(ids, ivec2(0), 0).r;
        }";
    let studio = Studio::with("a.comp", code);
    let depth = image::ImageBuffer::from_pixel(1, 1, image::Luma([65016_u16]));
    depth.save(studio.0.path("a.png")).unwrap();
    assert_eq!(studio.words("a.comp --arg u32[2] --texture a.png --texture a.png", 0), [65016; 2]);
}

#[test]
fn a_uniform_may_share_its_name_with_a_buffer_a_texture_or_an_override() {
    let glsl = "#version 450
        layout(push_constant) uniform P { uint D, photo; } p;
        layout(binding = 0) buffer D { uint v[]; };
        layout(binding = 1) uniform sampler2D photo;
        void main() { v[0] = p.D + p.photo + textureSize(photo, 0).x; }";
    let line = "a.comp --arg u32[1] --uniform D=1 --uniform photo=2 --texture photo=noise";
    assert_eq!(Studio::with("a.comp", glsl).words(line, 0), [259]);
    let wgsl = "override n: u32; struct U { n: u32 }
        @group(0) @binding(0) var<uniform> u: U;
        @group(0) @binding(1) var<storage, read_write> v: array<u32>;
        @compute @workgroup_size(1) fn main() { v[0] = n + u.n; }";
    assert_eq!(Studio::with("a.wgsl", wgsl).words("a.wgsl --arg u32[1] --uniform n=2", 0), [4]);
}

#[test]
fn constants_with_one_number_are_set_together() {
    let code = "#version 450
        layout(constant_id = 0) const uint WIDTH = 32;
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer V { uint v[]; };
        void main() { v[gl_LocalInvocationID.x] = WIDTH; }";
    let studio = Studio::with("a.comp", code);
    assert_eq!(studio.words("a.comp --arg u32[3] --uniform WIDTH=3", 0), [3; 3]);
    assert_eq!(studio.words("a.comp --arg u32[32]", 0), [32; 32]);
    let listed = studio.shader("a.comp --list-inputs").succeeds().stdout;
    assert_eq!(listed.matches("WIDTH").count(), 1, "{listed}");
}

#[test]
fn a_loop_up_to_a_derived_constant_keeps_its_line() {
    let code = "#version 450
        layout(constant_id = 0) const uint WIDTH = 4;
        const uint HALF = WIDTH / 2;
        layout(binding = 0) buffer V { uint v[]; };
        void main() {
            for (uint i = 0; i < HALF; i++) v[i] = i;
        }";
    assert_eq!(Studio::with("a.comp", code).conditionals("a.comp --arg u32[2]"), ["6 branch 0/3"]);
}

#[test]
fn buffers_at_one_binding_are_one_memory() {
    let code = "#version 450
        layout(binding = 0) buffer A { uint ones[]; };
        layout(binding = 0) buffer B { uvec2 pairs[]; };
        void main() { ones[1] = 7; ones[0] = pairs[0].y; }";
    assert_eq!(Studio::with("a.comp", code).words("a.comp --arg u32[2]", 0), [7, 7]);
}

#[test]
fn a_flat_input_is_the_same_in_every_pixel() {
    let code = "#version 450
        layout(location = 0) flat in float material;
        layout(location = 1) in Block { flat vec2 same; vec2 uv; } block;
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(material, block.same.x, block.uv.x, 1); }";
    let picture = Studio::with("a.frag", code).draw("a.frag --size 2x1");
    assert_eq!(picture.as_raw(), &[0, 0, 64, 255, 0, 0, 191, 255]);
}
