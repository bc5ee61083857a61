//! What the profile makes of launches that are queued, overlap or never end.

use crate::sandbox::{Outcome, Sandbox, project_file, toolchain};

/// Also returns the number of blocks of each launch in the profile.
fn run(options: &str, mode: &str) -> (Outcome, String) {
    let source = project_file("crates/lanescope/tests/cuda/queued.cu");
    let program = toolchain().build_program(source.as_ref(), 90, &[]).unwrap().path;
    let mut words = vec!["run", "-o", "p.json"];
    words.extend(options.split_whitespace().chain([program.to_str().unwrap(), mode]));
    let sandbox = Sandbox::new();
    let outcome = sandbox.lanescope(&words);
    let is_saved = sandbox.path("p.json").exists();
    let grids = if is_saved { sandbox.column("p.json", "launches", "grid") } else { Vec::new() };
    (outcome, grids.join(" ").replace("x1x1", ""))
}

#[test]
fn launches_are_chosen_and_listed_in_the_order_of_the_calls_even_after_main() {
    for (options, mode, blocks) in [
        ("", "plain", "2 3 4 6"),
        ("--launch-skip 1 --launch-count 1", "plain", "3"),
        ("--launch-skip 1 --launch-count 2 --stop-when-done", "plain", "3 4"),
        ("", "loop", "2 3 1 1 1 7 4 6"),
    ] {
        let (outcome, found) = run(options, mode);
        outcome.succeeds();
        assert_eq!(found, blocks, "{options} {mode}");
    }
}

#[test]
fn at_exit_earlier_kernels_print_and_host_functions_are_dropped() {
    run("", "print").0.succeeds().prints("hello");
    let (outcome, blocks) = run("", "call");
    outcome.succeeds().says("exited before a host function");
    assert_eq!(blocks, "2 3 4 6");
}

#[test]
fn launches_that_never_ran_cut_the_run_short() {
    run("", "vanish").0.says("hold");
}

#[test]
fn a_fault_ends_a_kernel_that_waits_in_another_stream() {
    let outcome = run("", "fault").0.exits_with(1).says("in kernel crash");
    assert!(!outcome.stderr.contains("endless"), "{}", outcome.stderr);
}

#[test]
fn a_kernel_and_a_host_that_wait_for_each_other_are_reported() {
    run("", "deadlock").0.exits_with(1).says("endless loop").says("queued.cu:8");
}
