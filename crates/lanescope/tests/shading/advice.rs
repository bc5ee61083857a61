//! Branches that count as selects, and advice that can be followed.

use super::{Studio, toy};

const HEAVY: &str =
    "float heavy(float x) { for (int i = 0; i < 30; i++) x = sin(x) * 1.7 + 0.3; return x; }";

fn hlsl(statement: &str) -> Studio {
    let main = "float4 main(float4 p : SV_Position) : SV_Target { float c = 0;";
    Studio::with("a.hlsl", format!("{HEAVY}\n{main}\n{statement}\nreturn c; }}"))
}

fn executed(studio: &Studio, line: &str) -> u64 {
    studio.table(line, "launches")[0]["executed"].parse().unwrap()
}

#[test]
fn a_short_branch_idles_no_lanes() {
    let studio = toy("if (at.x < 2.0) colour.x = at.y;");
    assert_eq!(studio.conditionals("a.glsl --size 8x8"), ["2 select 1/2"]);
    studio.shader("a.glsl --size 8x8").succeeds().prints("No lane was ever idle");
    assert_eq!(studio.draw("a.glsl --size 8x8")[(2, 0)][0], 0);
}

#[test]
fn a_short_branch_that_is_marked_stays_one() {
    let studio = hlsl("[branch] if (p.x < 2) c = p.y;");
    assert_eq!(studio.conditionals("a.hlsl --size 8x8"), ["3 branch 1/2"]);
}

#[test]
fn every_wave_pays_for_a_flattened_side_and_its_loop() {
    let [some, all] =
        ["8", "64"].map(|edge| hlsl(&format!("[flatten] if (p.x < {edge}) c = heavy(p.y);")));
    let unmarked = hlsl("if (p.x < 64) c = heavy(p.y);");
    let line = "a.hlsl --size 64x64";
    assert_eq!(executed(&some, line), executed(&all, line));
    assert!(executed(&some, line) >= executed(&unmarked, line));
    assert!(some.conditionals(line).contains(&"3 select 0/128".into()));
    let report = some.report(line);
    assert!(report.contains("88% of waves never use, so remove `[flatten]`"), "{report}");
}

#[test]
fn a_branch_that_discards_cannot_be_flattened() {
    let studio = hlsl("[flatten] if (p.x < 2) discard;");
    assert_eq!(studio.conditionals("a.hlsl --size 8x8"), ["3 branch 1/2"]);
}

#[test]
fn the_select_that_is_advised_is_one() {
    let [yes, no] = ["(x * 1.7 + .1) * (x * -.3 + 1.05)", "(x * -1.8 + 1.85) * (x * .1 + .9)"];
    let report = |choice: String| {
        let start = "float x = fract(at.x * .371 + at.y * .613);";
        toy(&format!("{start} for (int i = 0; i < 64; i++)\nx = {choice};\ncolour.x = x;"))
            .report("a.glsl --size 16x16")
    };
    let before = report(format!("x < .5 ? {yes} : {no}"));
    assert!(
        before.contains("`?:` branches too, so compute both sides, then write `mix(b, a, cond)`"),
        "{before}"
    );
    let after = report(format!("mix({no}, {yes}, x < .5)"));
    assert!(after.contains("No lane was ever idle") && !after.contains("use a"), "{after}");
}

#[test]
fn a_branch_around_a_sample_needs_gradients() {
    let report = |sample: &str| {
        let sum =
            [3, 7, 19].map(|scale| sample.replace("UV", &format!("at * {scale}.0"))).join("+");
        toy(&format!("colour = mix(vec4(0), {sum}, step(at.x, 8.0));"))
            .report("a.glsl --size 64x64 --texture iChannel0=noise")
    };
    let [implicit, explicit] =
        ["texture(iChannel0, UV)", "textureLod(iChannel0, UV, 0.0)"].map(report);
    assert!(implicit.contains("use a branch") && implicit.contains("`textureGrad`"), "{implicit}");
    assert!(explicit.contains("use a branch") && !explicit.contains("`textureGrad`"), "{explicit}");
}

#[test]
fn a_nan_from_an_unused_side_is_pointed_out() {
    let run = |value: &str| {
        toy(&format!("float x = at.x - 4.0; colour.x = {value};"))
            .shader("a.glsl --size 8x8")
            .succeeds()
    };
    let warning = "a.glsl:2: a `mix` or a product gave NaN 32 times";
    run("mix(0.25, sqrt(x), step(0.0, x))").says(warning).prints("turns the result into NaN");
    run("step(0.0, x) * sqrt(x)").says(warning);
    for sound in ["mix(0.25, sqrt(x), x >= 0.0)", "mix(0.25, sqrt(abs(x)), step(0.0, x))"] {
        assert!(!run(sound).stderr.contains("NaN"), "{sound}");
    }
}

#[test]
fn only_an_index_that_may_be_out_of_range_blocks_an_estimate() {
    for (test, index, is_guarded) in [
        ("at.x < 2.0", "k", false),
        ("at.x < 2.0", "2 - k", false),
        ("at.x < 2.0", "int(at.y) & 1", false),
        ("c[int(at.y) / 4] < 2.0", "int(at.y) / 4", false),
        ("k < 2", "k + 1", true),
        ("k > 0", "k - 1", true),
        ("at.y < 3.0", "int(at.y)", true),
    ] {
        let body = format!("if ({test}) colour.x += pow(c[{index}], at.x) * sin(at.y);");
        let report = toy(&format!("vec3 c = at.xyx; for (int k = 0; k < 3; k++)\n{body}"))
            .report("a.glsl --size 8x8 --all");
        assert_eq!(report.contains("may guard an index"), is_guarded, "{index}: {report}");
    }
}

const COSTLY: &str = "float y = step(60.0, at.x), v = at.y;
    for (int i = 0; i < 30; i++) v = sin(v) * 1.7 + 0.3;";

#[test]
fn two_gates_with_one_weight_get_one_sentence() {
    let studio = toy(&format!("{COSTLY}\ncolour.x = y * mix(1.0, v, y);"));
    assert_eq!(studio.conditionals("a.glsl --size 64x8").len(), 3);
    let report = studio.shader("a.glsl --size 64x8").succeeds();
    assert_eq!(report.stdout.matches("costly").count(), 1, "{}", report.stdout);
}

#[test]
fn a_gain_comes_before_a_line_that_hardly_idles() {
    let rare = "if (at.x + at.y < 2.0) colour.y = sin(at.x) * cos(at.y) + tan(at.x) / at.y;";
    toy(&format!("{COSTLY}\n{rare}\ncolour.x = mix(1.0, v, y);"))
        .shader("a.glsl --size 64x64")
        .succeeds()
        .prints("1. a.glsl:5");
}
