//! What is said of a shader that is wrong, or wrongly launched.

use std::fs;

use image::ImageFormat;

use super::{Studio, kernel, toy};

#[test]
fn a_compiler_error_quotes_the_users_line() {
    toy("#line 70\n/* two\nlines */ colour = oops;")
        .shader("a.glsl")
        .refuses("a.glsl:4: 'oops'")
        .says("4 | lines */ colour");
    let hlsl = Studio::with("a.hlsl", "float4 main() : SV_Target {\n\nreturn oops; }");
    hlsl.shader("a.hlsl").refuses("a.hlsl:3: undefined identifier 'oops'").says("3 | return oops");
    let wgsl = Studio::with("a.wgsl", "@fragment fn main() {\n\nlet a = oops; }");
    wgsl.shader("a.wgsl").refuses("a.wgsl:3:9");
    Studio::with("a.glsl", "").shader("a.glsl").refuses("has no function `main` or `mainImage`");
    Studio::with("a.vert", "").shader("a.vert").refuses("is not a fragment or compute shader");
}

#[test]
fn a_crash_of_glslang_is_a_refusal() {
    let code = "#version 450
        layout(constant_id = 0) const int N = 2;
        void main() { switch (1) { case N: break; } }";
    Studio::with("a.comp", code).shader("a.comp").refuses("glslang, the shader compiler, crashed");
}

#[test]
fn an_endless_loop_is_named_and_not_the_loops_inside_it() {
    let studio = toy("while (at.x > 3.0)\nfor (int i = 0; i < 9; i++) colour += 1.0;");
    let outcome = studio.shader("a.glsl --max-steps 100000 --image a.png").exits_with(1);
    outcome.says("a.glsl:2: endless loop: pixel (3, 0)");
    assert!(!studio.0.path("a.png").exists());
}

#[test]
fn an_index_out_of_range_is_named_or_clamped() {
    let studio = kernel(32, "\nv[i] = i;");
    let outcome = studio.shader("a.comp --groups 2 --arg u32[40]").exits_with(1);
    outcome.says("a.comp:3: index 40 is out of range for 40 elements, in invocation 8 of workgroup (1, 0, 0)");
    assert_eq!(studio.words("a.comp --arg u32[2] --tolerate-overruns", 0), [0, 31]);
    let outcome = toy("colour[int(at.x) - 1] = 1.0;").shader("a.glsl").exits_with(1);
    outcome.says("a.glsl:2: index -1 is out of range for 4 elements, in pixel (0, 0)");
}

#[test]
fn inputs_that_are_missing_or_do_not_fit_are_named() {
    let studio = kernel(1, "v[0] = 1;");
    studio.shader("a.comp").refuses("missing buffer `v` (binding 0): give it with --arg");
    studio.shader("a.comp --arg u32[1] --arg u32[1]").refuses("more --arg buffers than");
    studio.shader("a.comp --arg i64[1]").refuses("holds uint32, but was given int64");
    studio.shader("a.comp --arg u32[1] --tile 8x4").refuses("--tile is for fragment shaders");
    let studio = toy("colour = texture(iChannel1, at);");
    for (options, message) in [
        ("", "missing texture `iChannel1`: give it with --texture iChannel1=FILE"),
        ("--texture iChannel1=a.glsl", "cannot read a.glsl as a PNG or JPEG"),
        ("--uniform itime=1", "the shader has no input `itime`; it has iChannel0,"),
        ("--uniform iFrame=0.5", "`iFrame` is of type i32, and cannot be 0.5"),
        ("--texture iChannel1=noise --tile 8x2", "has 16 pixels, but a wave has 32 lanes"),
        ("--wave 16", "a wave has 32 or 64 lanes"),
        ("--image a.glsl", "it is the input"),
        ("--uniform iChannel1=1", "`iChannel1` is an image: give it with --texture"),
    ] {
        studio.shader(&format!("a.glsl {options}")).refuses(message);
    }
}

#[test]
fn an_array_of_another_type_is_refused_with_the_conversion() {
    let code = "#version 450
        layout(binding = 0) uniform U { float scale; };
        layout(binding = 1) uniform sampler2D photo;
        layout(binding = 2) buffer V { uint v[]; };
        void main() { v[0] = uint(scale * texelFetch(photo, ivec2(0), 0).r); }";
    let studio = Studio::with("a.comp", code);
    let run =
        |[a, b, c]: [&str; 3]| studio.shader(&format!("a.comp --arg {a} --arg {b} --arg {c}"));
    run(["f32[1]", "f32[1,1]", "i32[1]=5"]).succeeds();
    for (arrays, message, conversion) in [
        (["i32[1]", "f32[1,1]", "u32[1]"], "holds float32, but was given int32", "float32"),
        (
            ["f32[1]", "u8[1,1,4]", "u32[1]"],
            "image `photo` holds float32, but was given uint8",
            "float32",
        ),
        (["f32[1]", "f64[1,1]", "u32[1]"], "but was given float64", "float32"),
        (["f32[1]", "f32[1,1]", "f32[1]"], "holds uint32, but was given float32", "uint32"),
        (["f32[1]", "f32[1,1]", "u16[2]"], "but was given uint16", "uint32"),
        (["f32[1]", "f32[1,1]", "i32[1]=-1"], "but was given int32", "uint32"),
    ] {
        run(arrays).refuses(message).says(&format!("array.astype('{conversion}')"));
    }
}

#[test]
fn an_output_has_the_format_that_its_name_says() {
    let studio = toy("colour = vec4(1);");
    for output in [
        "--image a.exr",
        "--heatmap a.TIFF",
        "--spirv a.spvasm",
        "-o a.csv",
        "--html a.pdf",
        "--log-file a.csv",
    ] {
        studio.shader(&format!("a.glsl {output}")).refuses("whatever its name says");
    }
    studio.shader("a.glsl --size 8x8 --image a.JPG --heatmap b.PNG -o tmp.Xy12").succeeds();
    let format = |file| image::guess_format(&fs::read(studio.0.path(file)).unwrap()).unwrap();
    assert_eq!(["a.JPG", "b.PNG"].map(format), [ImageFormat::Jpeg, ImageFormat::Png]);
}

#[test]
fn a_size_that_cannot_be_names_the_constants_that_gave_it() {
    let code = "#version 450
        layout(local_size_x_id = 2) in;
        layout(constant_id = 0) const uint ROWS = 1;
        layout(constant_id = 1) const uint PARTS = 1;
        layout(constant_id = 2) const uint WIDTH = 1;
        shared float tile[ROWS / (PARTS * 2)];
        void main() { tile[0] = WIDTH; }";
    let studio = Studio::with("a.comp", code);
    studio.shader("a.comp").refuses("(ROWS=1, PARTS=1) give it an array of 0 elements");
    studio
        .shader("a.comp --uniform ROWS=2 --uniform WIDTH=0")
        .refuses("(WIDTH=0) give it a workgroup");
}

#[test]
fn damaged_spirv_is_refused_or_run_but_never_crashes() {
    let studio = Studio::of(&["voronoi.glsl"]);
    studio.shader("voronoi.glsl --size 2x2 --spirv whole.spv").succeeds();
    let whole = fs::read(studio.0.path("whole.spv")).unwrap();
    let run = |bytes: &[u8]| {
        studio.0.write("a.spv", bytes);
        studio.shader("a.spv --size 2x2 --max-steps 100000")
    };
    run(b"#version 450").refuses("malformed SPIR-V: it does not start with the magic number");
    run(&whole[..whole.len() - 1]).refuses("malformed SPIR-V: it is cut short");
    run(&whole[..whole.len() - 4]).refuses("malformed SPIR-V: it ends inside a function");
    for at in (20..whole.len()).step_by(4 * 37) {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 + (at % 7) as u8;
        assert!(matches!(run(&damaged).code, Some(0..=2)), "byte {at}");
    }
}

#[test]
fn what_is_not_supported_is_named() {
    kernel(1, "v[0] = uint(subgroupAdd(double(i)));")
        .shader("a.comp --arg u32[1]")
        .refuses("a.comp:2: a subgroup reduction on 64 bits is not supported");
}

#[test]
fn past_a_limit_a_shader_is_refused() {
    toy(&" ".repeat(1 << 20)).shader("a.glsl").refuses("larger than a shader may be (1 MiB)");
    let nested = format!("colour.x = {}1.0{};", "(".repeat(20_000), ")".repeat(20_000));
    toy(&nested).shader("a.glsl").refuses("a.glsl:2: brackets nest over 256 deep");
    toy("float big[100000]; big[int(at.x)] = 1.0; colour.x = big[1];")
        .shader("a.glsl")
        .refuses("too large");

    let doubling =
        |level| format!("float f{level}(float x) {{ return f{0}(f{0}(x)); }}\n", level - 1);
    let functions: String = (1..40).map(doubling).collect();
    let studio = toy("colour.x = f39(at.x);");
    studio.0.write("common.glsl", format!("float f0(float x) {{ return x * x; }}\n{functions}"));
    studio.shader("a.glsl --common common.glsl").refuses("with its calls inlined, it has over");
}
