//! Advice, pictures, and the commands that read a shader's profile.

use super::{Studio, toy};

const COSTLY: &str = "sin(cos(sin(exp2(sin(cos(sin(cos(at.x + at.y))))))))";
const CHECKERED: &str = "mod(at.x + at.y, 2.0) < 0.5";

fn advice(statements: &str) -> String {
    toy(statements).report("a.glsl --size 64x64")
}

#[test]
fn a_branch_that_whole_waves_skip_is_kept() {
    let report = advice(&format!("if (at.x < 8.0) colour.x = {COSTLY};"));
    assert!(
        report
            .contains("Lanes did not split on this data; keep the branch, as a select would take"),
        "{report}"
    );
}

#[test]
fn a_short_branch_that_always_splits_becomes_a_select() {
    let report = advice(&format!(
        "if ({CHECKERED}) colour.xy = at * at + 1.0; else colour.yz = at * 3.0 * at.x;"
    ));
    assert!(report.contains("Lanes split every time; use a select"), "{report}");
}

#[test]
fn a_tiny_branch_makes_no_difference() {
    let report = advice(&format!("if ({CHECKERED}) colour.x = 1.0;"));
    assert!(report.contains("makes no difference"), "{report}");
    assert!(report.contains("the shader as written, not a vendor's machine code"), "{report}");
}

#[test]
fn a_mix_or_step_that_computes_an_unused_side_is_pointed_out() {
    for form in
        [format!("mix(0.5, {COSTLY}, step(at.x, 8.0))"), format!("step(at.x, 8.0) * {COSTLY}")]
    {
        let report = advice(&format!("colour.x = {form};"));
        assert!(report.contains("a costly side that 88% of waves never use"), "{report}");
    }
    assert!(!advice(&format!("colour.x = mix(0.5, {COSTLY}, at.x / 64.0);")).contains("a.glsl:2"));
}

#[test]
fn a_mix_that_only_chooses_becomes_a_select() {
    let report = advice("colour = mix(at.xyxy, at.yxyx, step(at.x, at.y));");
    assert!(report.contains("use a select, which is one operation shorter than `mix`"), "{report}");
}

#[test]
fn the_report_states_the_tile() {
    toy("").shader("a.glsl --size 8x8").prints("2 waves of 32 lanes in tiles of 4x8");
    toy("").shader("a.glsl --size 8x8 --wave 64").prints("1 wave of 64 lanes in tiles of 8x8");
}

#[test]
fn the_heatmap_lights_the_lanes_that_waited() {
    let studio = toy(&format!("if (at.x < 1.0 && at.y < 1.0) colour.x = {COSTLY};"));
    studio.shader("a.glsl --size 8x16 --heatmap heat.png").succeeds();
    let heat = studio.picture("heat.png");
    let lit = |x, y| heat[(x, y)][0] > 0;
    // Shadertoy's first row is the picture's last.
    assert_eq!([lit(0, 15), lit(1, 15), lit(3, 8), lit(4, 15)], [false, true, true, false]);
}

#[test]
fn the_page_holds_both_widths() {
    let studio = Studio::of(&["bands.glsl"]);
    studio.shader("bands.glsl --size 64x64 -o a.json").succeeds();
    studio.run("report a.json --html a.html").succeeds();
    let page = studio.0.read("a.html");
    assert!(page.contains(r#""tile":[4,8]"#) && page.contains(r#""tile":[8,8]"#));
}

#[test]
fn diff_and_check_see_a_conditional_start_to_split() {
    let studio = toy(&format!("if (at.x < 32.0) colour.x = {COSTLY};"));
    studio.shader("a.glsl --size 64x64 -o before.json").succeeds();
    let changed =
        studio.0.read("a.glsl").replace("if (at.x < 32.0)", &format!("\nif ({CHECKERED})"));
    studio.0.write("a.glsl", changed);
    studio.shader("a.glsl --size 64x64 -o after.json").succeeds();

    studio.run("diff before.json before.json").succeeds().prints("No differences");
    studio.run("diff before.json after.json").succeeds().prints("a.glsl:2 → a.glsl:3");
    studio.run("check before.json --min-branch-efficiency 99").succeeds();
    studio
        .run("check after.json --min-branch-efficiency 99")
        .exits_with(1)
        .prints("FAIL mainImage");
    studio.run("check after.json --baseline before.json").exits_with(1).prints("regressed");
}
