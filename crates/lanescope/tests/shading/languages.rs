//! Each language's own rules, and files as people save them.

use super::{Studio, kernel, toy};

const GREY: [u8; 4] = [51, 51, 51, 255];

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let shaders = [
        ("a.glsl", "// é\nvoid mainImage(out vec4 c, vec2 p) {\nif (p.x < 1.) c = vec4(1);\n}"),
        (
            "a.hlsl",
            "// é\nfloat4 f(float4 p : SV_Position) : SV_Target {\nif (p.x < 1) return 1;\nreturn 0; }",
        ),
        (
            "a.wgsl",
            "// é\n@fragment fn f(@builtin(position) p: vec4f) {\nif p.x < 1 { discard; }\n}",
        ),
    ];
    for (file, code) in shaders {
        let windows = format!("\u{feff}{}", code.replace('\n', "\r\n"));
        let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin = code.replace(' ', "\u{a0}").into_bytes();
        for contents in [windows.into_bytes(), wide, latin] {
            let splits = Studio::with(file, contents).splits(&format!("{file} --size 2x2"));
            assert_eq!(splits, ["3 1/1"], "{file}");
        }
    }
}

#[test]
fn shadertoy_code_runs_as_pasted() {
    for code in [
        // Names that later versions of GLSL took.
        "float round(float buffer) { float dmat2 = 0.2; return dmat2; }
         void mainImage(out vec4 c, vec2 p) { vec4 texture = texture(iChannel0, p); c += round(p.x); }",
        // Variables that start at zero each time.
        "void mainImage(out vec4 c, vec2 p) { for (int i; i++ < 2;) for (int j; j++ < 2;) { float x; x += .05; c += x; } }",
        "#define END;\nfloat iGlobalTime = 0.2 END\n#define mainImage(c, p) c = vec4(iGlobalTime)",
        "#define mainImage inner(out vec4, vec2); void mainImage(out vec4 c, vec2 p) { inner(c, p); c /= 2.; } void inner
         void mainImage(out vec4 c, vec2 p) { c = vec4(0.4); }",
        "const mat2 m = inverse(mat2(5)); struct S { float x; }; const S s = S(m[0][0]);
         void mainImage(out vec4 c, vec2 p) { c = vec4(s.x + iTime); }
         #ifdef OTHER_PLAYER\nvoid main() { mainImage(gl_FragColor, gl_FragCoord.xy); }\n#endif",
        "void mainImage(out vec4 c, vec2 p) { c = 0.2 + 0.0 * texture(iChannel0, p.xyx); }",
    ] {
        let picture = Studio::with("a.glsl", code).draw("a.glsl --size 1x1 --texture iChannel0=noise");
        assert_eq!(picture[(0, 0)].0, GREY, "{code}");
    }
}

#[test]
fn common_code_and_includes_keep_their_own_lines() {
    let studio = toy("colour = vec4(shade(at.x));");
    studio.0.write("common.glsl", "#include \"lib/shade.glsl\"\n");
    studio
        .0
        .write("lib/shade.glsl", "\n\nfloat shade(float x) { if (x < 1.) return 1.; return 0.; }");
    let rows = studio.table("a.glsl --common common.glsl --size 2x2", "conditionals");
    assert_eq!([&rows[0]["file"], &rows[0]["line"]], ["lib/shade.glsl", "3"]);
}

#[test]
fn older_dialects_run() {
    let webgl = "precision mediump float; varying vec2 uv; uniform sampler2D texture;
        void main() { gl_FragColor = vec4(vec3(0.2), 1) + 0.0 * texture2D(texture, uv); }";
    let direct3d_9 = "sampler2D photo;
        float4 main(float2 uv : TEXCOORD0) : COLOR { return float4(.2, .2, .2, 1) + 0 * tex2D(photo, uv); }";
    for (file, code) in [("a.frag", webgl), ("a.hlsl", direct3d_9)] {
        let picture = Studio::with(file, code).draw(&format!("{file} --size 1x1 --texture noise"));
        assert_eq!(picture[(0, 0)].0, GREY, "{file}");
    }
}

#[test]
fn every_language_skips_what_a_condition_guards() {
    let glsl = kernel(
        32,
        "bool a = i < 4 && v[i] == 0, b = i >= 4 || v[i] == 1;\nuint c = i < 4 ? v[i] + 1 : 0;\nif (a && !b) v[i] = c;",
    );
    let hlsl = "RWStructuredBuffer<unsigned int> v; [numthreads(32, 1, 1)] void main(uint i : SV_GroupIndex) {
        bool a = i < 4 && (i > 9 || v[i] == 0), b = i >= 4 || v[i] == 1;
        uint d = 0, c = i < 4 ? (i < 5 ? d++ : v[i]) : (i < 3 ? v[i] : 5);
        if (and(a, !b)) v[i] = select(i < 9, c + d, 2 * c); }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> v: array<u32>;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) {
        let a = i < 4 && v[i] == 0; let b = i >= 4 || v[i] == 1;
        if a && !b { v[i] = 1; } }";
    glsl.0.write("a.hlsl", hlsl).write("a.wgsl", wgsl);
    for file in ["a.comp", "a.hlsl", "a.wgsl"] {
        assert_eq!(glsl.words(&format!("{file} --arg u32[4]"), 0), [1; 4], "{file}");
        let report = glsl.report(&format!("{file} --arg u32[4] --all"));
        assert!(report.contains("at the `&&`") && report.contains("at the `||`"), "{report}");
    }
    assert!(glsl.conditionals("a.hlsl --arg u32[4]").contains(&"4 select 0/1".into()));
}

#[test]
fn hlsl_entry_points_are_found_by_what_they_give() {
    let code = "struct Targets { float4 colour : SV_Target0; };
        float4 vertex(float4 at : POSITION) : SV_Position { return at; }
        Targets first() { Targets targets; targets.colour = 1; return targets; }
        void second(out float4 colour : SV_TARGET) { colour = float4(.2, .2, .2, 1); }";
    let studio = Studio::with("a.hlsl", code);
    studio.shader("a.hlsl").refuses("choose one of first, second with --entry");
    assert_eq!(studio.draw("a.hlsl --entry second --size 1x1")[(0, 0)].0, GREY);
}

#[test]
fn an_append_buffer_has_a_counter_of_its_own() {
    let code = "AppendStructuredBuffer<uint> odd;
        [numthreads(6, 1, 1)] void main(uint i : SV_GroupIndex) { if (i & 1) odd.Append(i); }";
    assert_eq!(Studio::with("a.hlsl", code).words("a.hlsl --arg u32[4]", 0), [1, 3, 5, 0]);
}

#[test]
fn wgsl_integers_follow_its_own_rules() {
    let code = "enable subgroups;
        @group(0) @binding(0) var<storage, read_write> v: array<u32>;
        @compute @workgroup_size(1) fn main() {
            let zero = v[0];
            v[0] = 7u / zero; v[1] = 7u % zero; v[2] = u32(-7 % i32(zero + 4) + 10);
            v[3] = dot4U8Packed(pack4xU8(vec4(1, 2, 3, zero + 200)), 0x02020202u);
            v[4] = u32(-dot4I8Packed(0xff01u + zero, 0x0502u));
        }";
    assert_eq!(Studio::with("a.wgsl", code).words("a.wgsl --arg u32[5]", 0), [7, 0, 7, 412, 3]);
}

#[test]
fn floats_of_16_bits_round_at_each_step() {
    let code = "enable f16; @group(0) @binding(0) var<storage, read_write> v: array<u32>;
        @compute @workgroup_size(1) fn main() {
            let x = vec2h(f16(v[0]), 3.5);
            v[0] = u32(x.x); v[1] = u32(x.x + 1 + 1); v[2] = u32(select(0h, x.y * 2, x.x > 9));
        }";
    assert_eq!(Studio::with("a.wgsl", code).words("a.wgsl --arg u32[3]=2049", 0), [2048, 2048, 7]);
}

#[test]
fn spirv_runs_like_its_source() {
    let studio = Studio::of(&["bands.glsl"]);
    let from_source = studio.conditionals("bands.glsl --size 16x16 --spirv a.spv");
    assert_eq!(studio.conditionals("a.spv --size 16x16"), from_source);
}
