//! What lanes see of one another: quads, subgroups and workgroups.

use super::{Studio, kernel, toy};

#[test]
fn subgroup_operations_take_in_the_active_lanes_of_the_wave() {
    let studio = kernel(
        64,
        "if (i % 2 == 1) {
            uvec4 ballot = subgroupBallot(i > 40);
            uint results[] = {
                gl_SubgroupSize, subgroupAdd(1u), subgroupExclusiveAdd(i), subgroupMin(i),
                subgroupBroadcastFirst(i), subgroupShuffleXor(i, 2), subgroupClusteredMax(i, 8),
                subgroupBallotBitCount(ballot), subgroupBallotFindLSB(ballot),
                uint(subgroupAll(i > 30)), subgroupQuadSwapVertical(i), subgroupQuadBroadcast(i, 3),
                bitfieldInsert(i, i, 8, 4)
            };
            if (i == 37) for (int at = 0; at < 13; at++) v[at] = results[at];
        }",
    );
    let results = |wave| studio.words(&format!("a.comp --arg u32[13] --wave {wave}"), 0);
    assert_eq!(results(32), [32, 16, 33 + 35, 33, 33, 39, 39, 12, 9, 1, 39, 39, 0x525]);
    assert_eq!(results(64), [64, 32, 18 * 18, 1, 1, 39, 39, 12, 41, 0, 39, 39, 0x525]);
}

#[test]
fn a_barrier_orders_the_waves_of_a_workgroup() {
    let studio =
        kernel(100, "board[i % 100] = i; barrier(); atomicAdd(v[i % 100], board[99 - i % 100]);");
    let sums: Vec<_> = (0..100).map(|at| 3 * (99 - at) + 300).collect();
    assert_eq!(studio.words("a.comp --groups 3 --arg u32[100]", 0), sums);
}

#[test]
fn a_wave_may_wait_for_a_later_one() {
    let studio = kernel(64, "if (i == 0) while (atomicOr(v[0], 0) == 0); if (i == 63) v[0] = 7;");
    assert_eq!(studio.words("a.comp --arg u32[1]", 0), [7]);
}

#[test]
fn a_barrier_that_lanes_skip_is_warned_of() {
    let outcome = kernel(32, "if (i < 5) barrier();").shader("a.comp").succeeds();
    outcome.says("a.comp:2: a barrier ran once in a wave that had split");
}

#[test]
fn derivatives_reach_past_the_edge_of_the_picture() {
    let picture = toy("colour = vec4(dFdx(at.x * at.x), dFdy(9.0 * at.y), 0, 0) / 255.0;")
        .draw("a.glsl --size 3x1");
    assert_eq!(picture.as_raw(), &[2, 9, 0, 255, 2, 9, 0, 255, 6, 9, 0, 255]);
}

#[test]
fn only_a_quad_that_really_split_is_warned_of() {
    let run = |edge: f32, value: &str| {
        let studio = toy(&format!("if (at.x < {edge:?})\ncolour = vec4({value});"));
        studio.shader("a.glsl --size 8x8 --texture iChannel0=noise").succeeds()
    };
    assert_eq!(run(2.0, "fwidth(at.x) + texture(iChannel0, at)").stderr, "");
    assert_eq!(run(3.0, "textureLod(iChannel0, at, 0.0)").stderr, "");
    run(3.0, "fwidth(at.x)").says("a.glsl:3: a derivative ran 4 times in a quad that had split");
    run(3.0, "texture(iChannel0, at)").says("a.glsl:3: a sample with an implicit level of detail");
}

#[test]
fn a_discarded_lane_helps_its_quad_in_wgsl_and_hlsl_but_writes_nothing() {
    let wgsl = "@group(0) @binding(0) var<storage, read_write> shown: atomic<u32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            if at.x < 1.0 { discard; }
            atomicAdd(&shown, 1u);
            return vec4f(dpdx(at.x * 51.0) / 255.0);
        }";
    let hlsl = "RWStructuredBuffer<uint> shown;
        float4 main(float4 at : SV_Position) : SV_Target {
            if (at.x < 1) discard;
            InterlockedAdd(shown[0], 1);
            return ddx(at.x * 51) / 255;
        }";
    for (file, code) in [("a.wgsl", wgsl), ("a.hlsl", hlsl)] {
        let (studio, line) = (Studio::with(file, code), format!("{file} --size 2x1 --arg u32[1]"));
        assert_eq!(studio.shader(&format!("{line} --image a.png")).succeeds().stderr, "");
        assert_eq!(studio.picture("a.png").as_raw(), &[0, 0, 0, 0, 51, 51, 51, 51]);
        assert_eq!(studio.words(&line, 0), [1]);
    }
}

#[test]
fn a_discard_in_glsl_ends_the_lane() {
    let outcome =
        toy("if (at.x < 1.0) discard;\ncolour = vec4(dFdx(at.x));").shader("a.glsl --size 2x2");
    outcome.succeeds().says("a.glsl:3: a derivative ran once in a quad that had split");
}

#[test]
fn the_rarer_ways_to_read_a_texture_agree_with_the_plain_ones() {
    let code = "#version 450
        layout(binding = 0) uniform sampler2D plain;
        layout(binding = 1) uniform sampler2DMS multi;
        layout(binding = 2) uniform samplerCubeArray cubes;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 holds;
        void main() {
            vec2 corner = vec2(10.0 / 256.0);
            vec4 four = textureGatherOffsets(plain, corner, ivec2[](ivec2(0), ivec2(5), ivec2(1), ivec2(2)));
            holds.r = float(four.y == texelFetch(multi, ivec2(14), 0).r);
            holds.g = float(distance(textureQueryLod(plain, uv * 4.0), vec2(8, 9)) < 0.01);
            holds.b = float(interpolateAtOffset(uv, vec2(0.25, 0)).x == uv.x + 0.125);
            holds.a = texture(cubes, vec4(0, -1, 0, 1)).r;
        }";
    let studio = Studio::with("a.frag", code);
    let faces = image::GrayImage::from_fn(1, 12, |_, face| [face as u8].into());
    faces.save(studio.0.path("faces.png")).unwrap();
    let line = "a.frag --size 2x2 --texture noise --texture noise --texture faces.png";
    assert_eq!(studio.draw(line)[(0, 0)].0, [255, 255, 255, 9]);
}

#[test]
fn the_statement_after_a_discard_still_runs() {
    let wgsl = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            loop { if at.x < 1 { discard; break; } else { break; } }
            if at.x < 1 { discard; return vec4f(0); }
            if at.x < 1 { return vec4f(sin(at.y)); }
            return vec4f(1);
        }";
    let hlsl = "float4 main(float4 at : SV_Position) : SV_Target {
            for (;;) { if (at.x < 1) { discard; break; } else break; }
            if (at.x < 1) { discard; return 0; }
            if (at.x < 1) return sin(at.y);
            return 1;
        }";
    for (file, code) in [("a.wgsl", wgsl), ("a.hlsl", hlsl)] {
        let splits = Studio::with(file, code).splits(&format!("{file} --size 2x2"));
        assert_eq!(splits, ["2 1/1", "3 1/1", "4 0/1"], "{file}");
    }
}

#[test]
fn a_pixel_has_one_sample_which_the_shader_may_drop() {
    let code = "#version 450
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(gl_SampleMaskIn[0]); gl_SampleMask[0] = int(gl_FragCoord.x); }";
    let picture = Studio::with("a.frag", code).draw("a.frag --size 2x1");
    assert_eq!(picture.as_raw(), &[0, 0, 0, 0, 255, 255, 255, 255]);
}
