//! Runs that `--time-limit` ends. No assertion depends on how many blocks had run by then.

use crate::sandbox::{Row, Sandbox, project_file};

const BLOCKS: f64 = 1e8;
const SECONDS: &str = "4";

fn source() -> String {
    project_file("crates/lanescope/tests/cuda/long.cu")
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Exact counts, which also leave the program's code in the cache.
fn run_whole(sandbox: &Sandbox, blocks: &str) -> f64 {
    sandbox.lanescope(&["run", "-o", "whole.json", &source(), blocks, "200"]).succeeds();
    number(&sandbox.table("whole.json", "launches")[1], "executed")
}

#[test]
fn the_launch_in_flight_is_scaled_from_blocks_all_over_the_grid() {
    let sandbox = Sandbox::new();
    let [idle, one_more] = ["512", "513"].map(|blocks| run_whole(&sandbox, blocks));
    let expected = idle + (BLOCKS - 512.0) * (one_more - idle);

    let (source, blocks) = (source(), BLOCKS.to_string());
    let run = sandbox.lanescope(&[
        "run",
        "--time-limit",
        SECONDS,
        "-o",
        "p.json",
        &source,
        &blocks,
        "200",
    ]);
    run.succeeds().says("by the time limit").says("Estimated from").prints("begun");
    let [exact, estimated] = &sandbox.table("p.json", "launches")[..] else { panic!() };
    assert_eq!([&exact["share_simulated"], &exact["executed_margin"]], ["1", "0"]);
    assert!(number(estimated, "share_simulated") < 0.5);
    assert!((number(estimated, "executed") / expected - 1.0).abs() < 0.01, "{estimated:?}");
    assert!(number(estimated, "executed_margin") < 1.0);
    assert!(number(estimated, "estimated_microseconds") > 1e4);
    // It needs the paths of the warps that are followed, which a few blocks seldom hold by chance.
    assert!(number(estimated, "executed_if_regrouped") < number(estimated, "executed") / 2.0);

    // About 74% of the slots are idle. Widened, the margin reaches the first budget only.
    let margin = regex::Regex::new(r#""control_flow_efficiency":[^,}]+"#).unwrap();
    let widened =
        margin.replace(&sandbox.read("p.json"), r#""control_flow_efficiency":10"#).into_owned();
    sandbox.write("wide.json", widened);
    let check = |profile, most| sandbox.lanescope(&["check", profile, "--max-idle", most]);
    check("p.json", "70").exits_with(1).prints("FAIL");
    check("wide.json", "70").succeeds().prints("NOTE");
    check("wide.json", "60").exits_with(1);
    sandbox.lanescope(&["check", "p.json", "--baseline", "wide.json"]).succeeds();
    sandbox.lanescope(&["diff", "p.json", "wide.json"]).succeeds().prints("within the estimates'");
}

#[test]
fn a_block_that_is_too_long_is_reported_as_far_as_it_got() {
    let sandbox = Sandbox::new();
    sandbox.write("a.sass", "/*0000*/ IADD3 R0, R0, 0x1, RZ;\n/*0010*/ BRA 0x0;\n");
    let run = sandbox.lanescope(&["kernel", "--time-limit", SECONDS, "-o", "p.json", "a.sass"]);
    run.succeeds().prints("as far as it got").prints("some of 1 warp");
    let launch = &sandbox.table("p.json", "launches")[0];
    assert_eq!([&launch["share_simulated"], &launch["estimated_microseconds"]], ["0", ""]);
    assert!(number(launch, "executed") > 0.0);
}

#[test]
fn a_run_that_ends_in_time_is_whole_and_a_bad_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .lanescope(&["run", "--time-limit", "1000", "-o", "p.json", "sh", "-c", "exit 3"])
        .exits_with(3);
    sandbox
        .lanescope(&["run", "--time-limit", "0.1", "sleep", "600"])
        .succeeds()
        .says("No launch finished");
    for limit in ["0", "nan", "1e30", "soon"] {
        sandbox.lanescope(&["run", "--time-limit", limit, "true"]).refuses("seconds above 0");
    }
}

#[cfg(feature = "shader")]
#[test]
fn a_shader_is_estimated_too_and_draws_no_partial_picture() {
    let sandbox = Sandbox::new();
    let code = "void mainImage(out vec4 colour, vec2 at) {
        colour = vec4(0);
        for (int i = 0; i < (int(at.x) % 2 == 0 ? 100000 : 0); i++) colour += sin(colour + 1.0);
    }";
    sandbox.write("a.glsl", code);
    let shader = |line: &str| sandbox.lanescope(&Vec::from_iter(line.split(' '))).succeeds();
    shader("shader a.glsl --size 4x8 -o one.json");
    shader(&format!(
        "shader a.glsl --size 2048x2048 -o p.json --image a.png --time-limit {SECONDS}"
    ))
    .prints("Estimated from");
    let [one, all] = ["one.json", "p.json"].map(|name| sandbox.table(name, "launches").remove(0));
    for column in ["executed", "estimated_cycles"] {
        let ratio = number(&all, column) / number(&one, column) / (2048.0 * 2048.0 / 32.0);
        assert!((ratio - 1.0).abs() < 0.25, "{column}: {ratio}");
    }
    assert!(!sandbox.path("a.png").exists());
}
