//! What a report says of inputs that were not given, and of code that never ran.

use super::{Studio, kernel, toy};

const LIT: &str = "#version 450
    layout(location = 0) in vec3 normal;
    layout(location = 1) in vec2 unused;
    layout(location = 0) out vec4 o;
    void main() {
        o = vec4(0);
        if (gl_FragCoord.x > 2.0) o = sin(gl_FragCoord.xyxy);
        if (normal.x > 0.4) o += cos(o);
    }";

fn says(report: &str, words: &str) {
    assert!(report.contains(words), "no {words:?} in {report}");
}

#[test]
fn a_made_up_input_is_listed_and_denies_only_its_own_conditionals_a_verdict() {
    let report = Studio::with("a.frag", LIT).report("a.frag --size 16x8 --all");
    says(&report, "with inputs that were made up");
    says(&report, "Made up, since they were not given: normal = u,v,0.");
    says(&report, "a branch or a select makes no difference");
    says(&report, "no verdict, as it depends on the made-up normal");
}

#[test]
fn an_input_that_is_given_is_not_made_up() {
    let studio = Studio::with("a.frag", LIT);
    for (value, split) in
        [("uv", "Lanes split 25% of the time"), ("1,0,0", "did not split on this data")]
    {
        let report = studio.report(&format!("a.frag --size 16x8 --all --uniform normal={value}"));
        assert!(!report.contains("ade up") && !report.contains("no verdict"), "{report}");
        says(&report, split);
    }
}

#[test]
fn a_default_that_keeps_code_from_running_is_named_with_that_code() {
    let studio = toy(
        "if (iFrame < 1) return;\nfor (int i = 0; i < int(at.x); i++)\ncolour += sin(colour + 1.0);",
    );
    let report = studio.report("a.glsl --size 8x8");
    says(&report, "Assumed: iFrame = 0. Never ran: a.glsl:3-");
    says(
        &report,
        "Lanes cannot split; no verdict, as one side went unused with the assumed iFrame",
    );
    let report = studio.report("a.glsl --size 8x8 --uniform iFrame=1");
    assert!(!report.contains("Assumed") && !report.contains("no verdict"), "{report}");
    says(&report, "Never ran: part of a.glsl:2.");
}

#[test]
fn guesses_from_a_name_and_defaults_of_constants_are_listed() {
    let code = "#version 450
        layout(constant_id = 0) const int STEP = -3;
        layout(push_constant) uniform P { uint resolution; float sample_rate, time; } grid;
        layout(binding = 0) buffer B { float v[]; };
        void main() { v[0] = grid.resolution + grid.sample_rate * STEP; }";
    let report = Studio::with("a.comp", code).report("a.comp --arg f32[1]");
    says(&report, "Assumed: STEP = -3; resolution = 640; sample_rate = 44100.");
}

#[test]
fn only_a_condition_that_no_data_can_split_is_called_uniform() {
    // Nothing splits here, since the buffer holds zeros.
    let lines = [
        ("if (v[0] > 0) v[1] = 1;", true),
        ("if (v[i] > 0) v[1] = 2;", false),
        ("if (subgroupAny(v[i] > 0)) v[1] = 3;", true),
        ("uint joined = 0; if (v[i] > 1) { v[1] = 4; joined = 1; }", false),
        ("if (joined > 0) v[1] = 5;", false),
        ("uint trips = 0; while (trips < v[i]) trips++;", false),
        ("if (trips > 0) v[1] = 6;", false),
        ("uint local[2]; local[v[0]] = v[i]; if (local[v[2]] > 0) v[1] = 7;", false),
        ("if (v[i] == 0)", false),
        ("for (uint k = 0; k < v[0]; k++) v[1] = 8;", true),
    ];
    let studio = kernel(32, &lines.map(|(line, _)| line).join("\n"));
    studio.shader("a.comp --arg u32[32] --counts-only -o p.json").succeeds();
    let profile: serde_json::Value = serde_json::from_str(&studio.0.read("p.json")).unwrap();
    let uniform = profile["launches"][0]["shading"]["dependence"]["uniform"].as_array().unwrap();
    let conditionals = profile["kernels"][0]["conditionals"].as_array().unwrap();
    let found: Vec<_> =
        conditionals.iter().map(|known| uniform.contains(&known["instruction"])).collect();
    assert_eq!(found, lines.map(|(_, uniform)| uniform));
}

#[test]
fn a_table_comes_with_a_warning_of_made_up_inputs() {
    Studio::with("a.frag", LIT)
        .shader("a.frag --size 16x8 --metrics branch_efficiency")
        .succeeds()
        .says("these inputs were made up: normal = u,v,0");
}
