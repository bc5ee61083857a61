//! Who launched a kernel, and work that runs without being profiled. `wheels` has PyTorch's side.

use crate::sandbox::{Sandbox, project_file};

/// Nsight Compute 2025.3 chose in the same way, but wants a slash after a pushed range's lone name.
#[test]
fn nvtx_ranges_name_and_choose_launches() {
    let (sandbox, program) =
        (Sandbox::new(), project_file("crates/lanescope/tests/programs/ranges.cu"));
    let run = |options: &[&str]| {
        sandbox.lanescope(&[&["run", "-o", "p.json"], options, &[&program]].concat())
    };
    run(&["--all"]).succeeds().says("Launched from outer/inner.");
    let ranges = sandbox.column("p.json", "launches", "nvtx_range");
    assert_eq!(ranges, ["outer", "outer", "", "outer/inner", "started", "outer"]);

    for (options, kernels) in [
        (&["--nvtx-include", "outer"][..], &["outer()", "replayed()", "outer_inner()"][..]),
        (&["--nvtx-include", "outer/", "--launch-skip", "2"], &["outer_inner()"]),
        (
            &["--nvtx-include", "started", "--nvtx-include", "mine@outer/"],
            &["started()", "in_domain()"],
        ),
        (&["--nvtx-include", "outer/", "--nvtx-exclude", "outer]"], &["outer_inner()"]),
    ] {
        run(options).succeeds();
        assert_eq!(sandbox.column("p.json", "launches", "kernel"), kernels, "{options:?}");
    }
    run(&["--nvtx-include", "capture"]).succeeds().says("no launch was chosen by --nvtx-include");
    run(&["--nvtx-include", "a//b"]).refuses("has no name");
}

#[test]
fn cublas_runs_unprofiled_and_is_checked_as_a_kernel_is() {
    let script = project_file("crates/lanescope/tests/python/blas_by_hand.py");
    let run = |argument| Sandbox::new().lanescope(&["run", "python3", &script, argument]);
    let listed = "Run but not profiled: 2 calls of cuBLAS (cublasSdot 1×, cublasSscal 1×).";
    run("3").succeeds().prints("72.0").says(listed);
    run("5").exits_with(1).says("illegal address in cublasSscal: an operand of 5x1 elements");
    run("rotate").exits_with(1).says("calls cublasSrot_v2, which lanescope does not support");
}
