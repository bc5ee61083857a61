//! Meshes through a vertex shader, and inputs that are given for each pixel.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{SHADERS, Studio};
use crate::sandbox::project_file;

const VERTEX: &str = "#version 450
layout(location = 0) in vec3 inPos;
void main() { gl_Position = vec4(inPos, 1); }";

/// It covers the top left quarter of a picture whose y runs up, counter-clockwise.
const QUARTER: &str = "v -1 0 0.5\nv 0 0 0.5\nv 0 1 0.5\nv -1 1 0.5\nf 1 2 3 4\n";

fn flat(mesh: &str, statements: &str) -> Studio {
    let main = format!("void main() {{ colour = vec4(1); {statements} }}");
    let studio = Studio::with(
        "a.frag",
        format!("#version 450\nlayout(location = 0) out vec4 colour;\n{main}"),
    );
    studio.0.write("a.vert", VERTEX).write("a.obj", mesh);
    studio
}

const DRAW: &str = "a.frag --vertex a.vert --mesh a.obj";

/// Which quarters are drawn, in reading order.
fn quarters(studio: &Studio, line: &str) -> [bool; 4] {
    let picture = studio.draw(&format!("{line} --size 8x8"));
    [(1, 2), (5, 2), (1, 6), (5, 6)].map(|pixel| picture[pixel][3] > 0)
}

fn launch(studio: &Studio, line: &str) -> Value {
    studio.shader(&format!("{line} -o a.json")).succeeds();
    serde_json::from_str::<Value>(&studio.0.read("a.json")).unwrap()["launches"][0].take()
}

#[test]
fn pictures_are_those_of_lavapipe() {
    for name in ["lit", "cut"] {
        let [shader, recorded] = ["frag", "png"].map(|kind| format!("draw/{name}.{kind}"));
        let studio = Studio::of(&[&shader, "draw/lit.vert", "draw/torus.obj"]);
        let line = "--vertex draw/lit.vert --mesh draw/torus.obj --size 96x64";
        let ours = studio.draw(&format!("{shader} {line}"));
        let theirs =
            image::open(project_file(&format!("{SHADERS}/{recorded}"))).unwrap().into_rgba8();
        let pairs = ours.pixels().zip(theirs.pixels());
        let different = pairs.filter(|(a, b)| (0..4).any(|at| a[at].abs_diff(b[at]) > 2)).count();
        assert!(different < 96 * 64 / 100, "{name}: {different} pixels differ");
    }
}

#[test]
fn quads_fill_waves_as_on_a_real_gpu() {
    let mut mesh = String::new();
    for cell in 0..32 * 32 {
        for corner in [0, 1, 2, 2, 1, 3] {
            let [u, v] =
                [cell % 32 + corner % 2, cell / 32 + corner / 2].map(|at| f64::from(at) / 32.0);
            mesh += &format!("v {} {} 0.5\n", 1.8 * u + 0.07 * v - 0.93, 1.8 * v - 0.05 * u - 0.88);
        }
        mesh += "f -6 -5 -4\nf -3 -2 -1\n";
    }
    let ours = launch(&flat(&mesh, ""), &format!("{DRAW} --size 512x512 --counts-only"));
    let measured = fs::read_to_string(project_file("benchmarks/shaders/meshes.json")).unwrap();
    let theirs = &serde_json::from_str::<Value>(&measured).unwrap()["meshes"]["grid of 32"];
    let draw = &ours["shading"]["draw"];
    for (what, count) in
        [("fragments", &draw["fragments"]), ("quads", &draw["quads"]), ("waves", &ours["grid"][0])]
    {
        let ratio = count.as_f64().unwrap() / theirs[what].as_f64().unwrap();
        assert!((ratio - 1.0).abs() < 0.002, "{count} {what}");
    }
}

#[test]
fn helper_lanes_are_reported() {
    // The two triangles share the two quads on their diagonal.
    let report = flat(QUARTER, "").report(&format!("{DRAW} --size 8x8"));
    assert!(
        report.contains("16 fragments")
            && report.contains("33% of the lanes that ran were helpers"),
        "{report}"
    );
}

#[test]
fn hidden_fragments_are_shaded_only_if_the_shader_may_discard() {
    let both = format!("{QUARTER}{}", QUARTER.replace("0.5", "0.7").replace("1 2 3 4", "5 6 7 8"));
    let fragments = |statements, options| {
        launch(&flat(&both, statements), &format!("{DRAW} --size 8x8 {options}"))["shading"]["draw"]
            ["fragments"]
            .take()
    };
    assert_eq!(fragments("", ""), 16);
    assert_eq!(fragments("", "--depth greater"), 32);
    assert_eq!(fragments("if (gl_FragCoord.x > 9.0) discard;", ""), 32);
}

#[test]
fn each_language_has_its_own_way_up() {
    let studio = flat(QUARTER, "");
    assert_eq!(quarters(&studio, &format!("{DRAW} --cull front")), [false, false, true, false]);
    studio.shader(&format!("{DRAW} --cull back")).refuses("covers no pixel");
    let wgsl = "struct Out { @builtin(position) at: vec4f, @location(0) shade: f32 }
        @vertex fn corner(@location(0) position: vec3f) -> Out { return Out(vec4f(position, 1), 1); }
        @fragment fn fill(in: Out) -> @location(0) vec4f { return vec4f(in.shade); }";
    let hlsl = "struct Out { float4 at : SV_Position; float shade : SHADE; };
        Out corner(float3 position : POSITION) { Out o = { float4(position, 1), 1 }; return o; }
        float4 fill(Out o) : SV_Target { return o.shade; }";
    let vertex = "attribute vec3 position; varying float other, shade;
        void main() { gl_Position = vec4(position, 1); other = 0.0; shade = 1.0; }";
    let fragment = "varying float shade; void main() { gl_FragColor = vec4(shade); }";
    studio
        .0
        .write("a.wgsl", wgsl)
        .write("a.hlsl", hlsl)
        .write("old.vert", vertex)
        .write("old.frag", fragment);
    for stages in ["a.wgsl --vertex a.wgsl", "a.hlsl --vertex a.hlsl", "old.frag --vertex old.vert"]
    {
        let line = format!("{stages} --mesh a.obj --cull back");
        assert_eq!(quarters(&studio, &line), [true, false, false, false], "{stages}");
    }
}

#[test]
fn a_gltf_node_moves_its_mesh() {
    let corners =
        [0f32, 0., 0.5, 1., 0., 0.5, 0., 1., 0.5, 1., 1., 0.5].map(f32::to_le_bytes).concat();
    let gltf = r#"{"scenes": [{"nodes": [0]}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5}]}],
        "nodes": [{"translation": [0, -1, 0], "children": [1]}, {"mesh": 0, "rotation": [0, 0, 0.70711, 0.70711]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0}], "buffers": [{"uri": "URI"}]}"#;
    let studio = flat("", "");
    studio.0.write("a b.bin", &corners);
    let embedded =
        format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&corners));
    let line = DRAW.replace("a.obj", "a.gltf");
    for uri in ["a%20b.bin", &embedded] {
        studio.0.write("a.gltf", gltf.replace("URI", uri));
        assert_eq!(quarters(&studio, &line), [true, false, false, false]);
    }
    studio
        .0
        .write("a.gltf", gltf.replace("URI", &embedded).replace(r#""count": 4"#, r#""count": 5"#));
    studio.shader(&line).refuses("an accessor runs past its buffer");
}

#[test]
fn the_stages_share_named_inputs_and_say_what_is_missing() {
    let studio = flat(QUARTER, "");
    let vertex = VERTEX.replace("void", "layout(binding = 0) uniform U { float shift; };\nvoid");
    studio.0.write(
        "a.vert",
        vertex.replace("inPos, 1", "inPos + vec3(shift, 0, 0), 1").replace("inPos", "a"),
    );
    studio.shader(DRAW).refuses("--attribute a=").says("--uniform shift=X");
    studio.shader(&format!("{DRAW} --list-inputs")).succeeds().prints("shift");
    let line = format!("{DRAW} --attribute a=POSITION --uniform shift=1");
    assert_eq!(quarters(&studio, &line), [false, false, false, true]);
    studio.shader(&format!("{line} --uniform other=1")).refuses("no input `other`");
}

#[test]
fn a_uniform_or_a_texture_may_share_an_inputs_name() {
    let code = "struct Data { shade: f32 } @group(0) @binding(0) var<uniform> data: Data;
        @group(0) @binding(1) var tint: texture_2d<f32>;
        struct Out { @builtin(position) at: vec4f, @location(0) shade: f32, @location(1) tint: f32 }
        @vertex fn corner(@location(0) pos: vec3f) -> Out { return Out(vec4f(pos, 1), data.shade / 5, 0); }
        @fragment fn fill(in: Out) -> @location(0) vec4f { return vec4f(in.shade); }";
    let studio = Studio::with("a.wgsl", code);
    studio.0.write("a.obj", QUARTER);
    let line = "a.wgsl --size 8x8 --uniform shade=1 --texture tint=noise";
    assert_eq!(studio.draw(&format!("{line} --vertex a.wgsl --mesh a.obj"))[(1, 2)][0], 51);
    assert_eq!(studio.draw(line)[(1, 2)][0], 255);
}

#[test]
fn a_picture_gives_an_input_a_value_for_each_pixel() {
    let code =
        "#version 450\nlayout(location = 0) in vec3 given; layout(location = 0) out vec4 colour;
        void main() { colour = vec4(given, 1); }";
    let studio = Studio::with("a.frag", code);
    let given = image::RgbaImage::from_fn(5, 3, |x, y| [40 * x as u8, 70 * y as u8, 9, 255].into());
    given.save(studio.0.path("given.png")).unwrap();
    assert!(studio.draw("a.frag --size 5x3 --texture given=given.png") == given);
    studio.shader("a.frag --size 4x4 --texture given=given.png").refuses("set --size to match");
}
