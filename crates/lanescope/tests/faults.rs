//! Broken kernels: what the user is told, and what the program is.

use std::fs;

use crate::sandbox::{Outcome, Sandbox, project_file};

const PROGRAM: &str = "crates/lanescope/tests/cuda/faults.cu";

fn run(sandbox: &Sandbox, options: &[&str], case: &str) -> Outcome {
    let program = project_file(PROGRAM);
    sandbox.lanescope(&[&["run", "-o", "p.json"], options, &[&program, case]].concat())
}

/// The codes are those of an H200, which lets `past_the_end` pass and never ends a hang.
#[track_caller]
fn assert_faults(case: &str, (error, code): (&str, u32), phrases: &[&str]) {
    let sandbox = Sandbox::new();
    let source = fs::read_to_string(project_file(PROGRAM)).unwrap();
    let marked = (1..).zip(source.lines()).find(|(_, text)| text.ends_with(&format!("// {case}")));
    let (line, text) = marked.unwrap();
    let outcome = run(&sandbox, &[], case)
        .exits_with(1)
        .prints(&format!("{error}: {code} 0 {code} 0 {code}\n"))
        .says(&format!("in kernel {case}(int*)"))
        .says(&format!("faults.cu:{line}: {}", text.trim()));
    phrases.iter().fold(outcome, |outcome, phrase| outcome.says(phrase));
    assert_eq!(sandbox.column("p.json", "launches", "kernel"), ["sound(int*)"]);
}

const ILLEGAL_ADDRESS: (&str, u32) = ("cudaErrorIllegalAddress", 700);
const TIMEOUT: (&str, u32) = ("cudaErrorLaunchTimeout", 702);

#[test]
fn a_store_past_the_end() {
    let phrases = [
        "past the end of an allocation of 256 bytes, at offset 256",
        "block (0, 0, 0), warp 1, lane 31 (thread (63, 0, 0))",
        "--tolerate-overruns",
    ];
    assert_faults("past_the_end", ILLEGAL_ADDRESS, &phrases);
}

#[test]
fn an_overrun_can_be_tolerated() {
    run(&Sandbox::new(), &["--tolerate-overruns"], "past_the_end")
        .succeeds()
        .prints("cudaSuccess: 0 0 0 0 0")
        .says("The kernel went on");
}

#[test]
fn a_null_pointer() {
    assert_faults("null_pointer", ILLEGAL_ADDRESS, &["through a null pointer", "lanes 0-31"]);
}

#[test]
fn a_fault_in_a_header_is_put_on_the_users_line() {
    assert_faults("in_a_header", ILLEGAL_ADDRESS, &["atomic of 4 bytes"]);
}

#[test]
fn a_misaligned_store() {
    assert_faults("misaligned", ("cudaErrorMisalignedAddress", 716), &["misaligned address"]);
}

#[test]
fn an_overrun_of_shared_memory() {
    assert_faults(
        "shared_overrun",
        ILLEGAL_ADDRESS,
        &["past the end of shared memory", "lanes 1-31"],
    );
}

#[test]
fn a_failed_assertion() {
    let as_on_a_gpu = ": void failed_assert(int *): block: [0,0,0], thread: [37,0,0] Assertion \
                       `out[threadIdx.x] != 37` failed.\n";
    assert_faults("failed_assert", ("cudaErrorAssert", 710), &[as_on_a_gpu, "warp 1, lane 5 "]);
}

#[test]
fn a_trap() {
    assert_faults("trap", ("cudaErrorLaunchFailure", 719), &["warp 0, lane 3 "]);
}

#[test]
fn a_deadlock_says_who_waits() {
    let phrases = [
        "warp 0, lanes 0-31: waits at barrier 1, which 32 of 64 threads have reached",
        "warp 1, lanes 0-31: waits at barrier 2",
    ];
    assert_faults("deadlock", TIMEOUT, &phrases);
}

#[test]
fn an_endless_loop_is_stopped_by_default() {
    assert_faults("endless", TIMEOUT, &["endless loop", "warp 0, lane 5 "]);
}

#[test]
fn a_long_wait_that_counts_its_tries_is_not_endless_but_depends_on_timing() {
    run(&Sandbox::new(), &[], "bounded_wait").succeeds().says("depend on timing");
}

#[test]
fn a_mask_that_names_absent_lanes_is_warned_of() {
    run(&Sandbox::new(), &[], "wrong_mask")
        .succeeds()
        .says("names lanes 0-31 (0xffffffff), and is reached by lanes 0-15")
        .says("// wrong_mask");
}

#[test]
fn a_deadlock_within_a_warp_points_to_the_mask() {
    let outcome = run(&Sandbox::new(), &[], "mask_deadlock").exits_with(1);
    outcome.says("lanes 0-15: waits at a block barrier for lanes 16-31").says("does the mask");
}

#[test]
fn a_barrier_that_only_some_threads_reach_is_warned_of_once() {
    let program = project_file("crates/lanescope/tests/cuda/barriers.cu");
    let expected = [
        ("half_a_warp", 64, "have exited"),
        ("ragged_loop", 72, "have exited"),
        ("whole_warps_skip", 64, "have exited"),
        ("one_on_each_side", 96, "wait at another"),
        ("counted_by_some", 40, "have exited"),
    ];
    for arch in ["sm_80", "sm_90"] {
        let said = Sandbox::new().lanescope(&["run", "--arch", arch, &program]).succeeds().stderr;
        let warnings: Vec<_> = said.split("warning: ").skip(1).collect();
        assert_eq!(warnings.len(), expected.len(), "{said}");
        for (warning, (kernel, arrived, others)) in warnings.iter().zip(expected) {
            let lines: Vec<_> = warning.lines().collect();
            let headline = format!(
                "only {arrived} of a block's 128 threads reach this block barrier; the others {others}"
            );
            assert!(
                lines[0].ends_with(&headline) && lines[2].ends_with(kernel),
                "{arch}: {warning}"
            );
        }
    }
}

#[test]
fn a_stack_overflow() {
    assert_faults("stack_overflow", ILLEGAL_ADDRESS, &["stack overflow", "cudaLimitStackSize"]);
}

fn run_listing(arch: &str, listing: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("kernel.sass", format!("{listing}\nEXIT ;\n"));
    let shape = ["--grid", "1", "--block", "32", "--arg", "u32[32]"];
    sandbox.lanescope(&[&["kernel", "--arch", arch, "kernel.sass"][..], &shape].concat())
}

#[test]
fn a_tensor_copy_without_a_valid_map() {
    run_listing("sm_90", "ULDC.64 UR6, c[0x0][0x210] ;\nUTMALDG.1D [UR8], [UR6] ;")
        .exits_with(1)
        .says("illegal instruction: a tensor copy was given no valid tensor map");
}

#[test]
fn blackwells_own_instructions_are_refused_with_a_way_out() {
    run_listing("sm_100", "LDCU.64 UR6, c[0x0][0x380] ;\nUTCBAR [UR4], URZ ;")
        .exits_with(1)
        .says("does not simulate the opcode UTCBAR")
        .says("Try --arch sm_90");
}
