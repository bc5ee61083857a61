//! How often waves split, against hand counts and a real GPU.

use std::fs;

use serde_json::Value;

use super::{Studio, kernel, toy};
use crate::sandbox::{Outcome, project_file};

#[test]
fn bands_split_by_the_shape_of_the_tile() {
    let studio = Studio::of(&["bands.glsl"]);
    let splits = |options| studio.conditionals(&format!("bands.glsl --size 64x64 {options}"));
    assert_eq!(splits("--tile 8x4"), ["11 branch 0/128", "12 branch 0/128", "13 branch 128/128"]);
    assert_eq!(splits("--wave 64"), ["11 branch 0/64", "12 branch 64/64", "13 branch 64/64"]);
}

#[test]
fn halves_split_only_waves_of_64() {
    let studio = Studio::of(&["halves.wgsl"]);
    let splits = |wave| format!("halves.wgsl --groups 4 --arg f32[512] --wave {wave}");
    assert_eq!(studio.conditionals(&splits(32)), ["7 branch 0/16"]);
    assert_eq!(studio.conditionals(&splits(64)), ["7 branch 8/8"]);
}

/// What `benchmarks/shaders/gpu.py` found with subgroup operations.
fn measured() -> Value {
    let file = fs::read_to_string(project_file("benchmarks/shaders/gpu.json")).unwrap();
    serde_json::from_str(&file).unwrap()
}
#[test]
fn splits_are_those_of_a_real_gpu() {
    let measured = measured();
    for (file, options) in [
        ("bands.glsl", "--size 64x64"),
        ("sort.comp", "--groups 3 --arg u32[768]"),
        ("bits.comp", "--groups 2,2 --arg u32[3840]"),
    ] {
        let ours = Studio::of(&[file]).splits(&format!("{file} {options}"));
        for (line, splits) in measured["splits by line"][file].as_object().unwrap() {
            let theirs = format!("{line} {}", splits.as_str().unwrap().replace(" of ", "/"));
            assert!(ours.contains(&theirs), "{file}: no {theirs} in {ours:?}");
        }
    }
}

#[test]
fn lanes_lie_in_a_tile_as_on_a_real_gpu() {
    let code = "#extension GL_KHR_shader_subgroup_basic : enable
        layout(binding = 0) buffer V { uint lanes[8][4]; };
        void main() { lanes[int(gl_FragCoord.y)][int(gl_FragCoord.x)] = gl_SubgroupInvocationID; }";
    let lanes = Studio::with("a.frag", code).words("a.frag --size 4x8 --arg u32[32]", 0);
    let rows: Vec<_> =
        lanes.as_chunks().0.iter().map(|[a, b, c, d]| format!("{a} {b} {c} {d}")).collect();
    assert_eq!(measured()["waves by order of lanes"][rows.join(" / ")], 640 * 360 / 32);
}

#[test]
fn a_loop_splits_each_time_that_some_lanes_leave() {
    let studio = kernel(32, "for (uint trip = 0; trip < i % 4; trip++) v[i]++;");
    assert_eq!(studio.conditionals("a.comp --arg u32[32]"), ["2 branch 3/4"]);
}

#[test]
fn a_partial_tile_runs_only_the_quads_that_hold_pixels() {
    let launches = toy("colour = vec4(at.x);").table("a.glsl --size 3x1", "launches");
    assert_eq!(launches[0]["control_flow_efficiency"].parse(), Ok(25.0));
}

#[test]
fn threads_and_simd_paths_change_nothing() {
    let studio = Studio::of(&["raymarch.glsl"]);
    let profile = |threads, path: Option<&str>| {
        let line = format!("shader raymarch.glsl --size 48x32 --threads {threads} -o p.json");
        let mut command = studio.command(&line);
        Outcome::of(command.envs(path.map(|path| ("LANESCOPE_SIMD", path)))).succeeds();
        studio.0.read("p.json")
    };
    assert!(profile(3, None) == profile(1, Some("portable")));
}
