//! Counts from a real GPU, tested on what Nsight Compute recorded there.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fates::number;
use crate::sandbox::{Outcome, Row, Sandbox, project_file, toolchain};

fn recorded(name: &str) -> String {
    project_file(&format!("crates/lanescope/tests/recorded/{name}"))
}

fn stand_in(sandbox: &Sandbox, program: &str, script: &str) {
    let file = format!("bin/{program}");
    sandbox.write(&file, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.path(&file), fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_ncu(sandbox: &Sandbox, script: &str, arguments: &[&str]) -> Outcome {
    Outcome::of(&mut under_ncu(sandbox, script, arguments))
}

/// lanescope with an `ncu` that is this script, with `$log` and `$report` set.
fn under_ncu(sandbox: &Sandbox, script: &str, arguments: &[&str]) -> Command {
    let parse = r#"echo "$@" > asked
        while case $1 in -*) true;; *) false;; esac; do
          case $1 in --log-file) log=$2;; -o) report=$2;; esac; shift 2
        done"#;
    stand_in(sandbox, "ncu", &format!("{parse}\n{script}"));
    let path = format!("{}:{}", sandbox.path("bin").display(), env::var("PATH").unwrap());
    let words = [&["run", "--device", "gpu"], arguments].concat();
    let mut command = sandbox.command(&words);
    command.env("PATH", path);
    command
}

/// For each launch, the line that wastes most.
fn worst_lines(sandbox: &Sandbox, profile: &str) -> Vec<String> {
    let rows = sandbox.table(profile, "conditionals");
    let worst = |launch: &[Row]| {
        let lines = launch.chunk_by(|one, next| one["line"] == next["line"]);
        let wasted =
            |line: &&[Row]| line.iter().map(|row| number(row, "wasted") as u64).sum::<u64>();
        lines.max_by_key(wasted).unwrap()[0]["line"].clone()
    };
    rows.chunk_by(|one, next| one["launch"] == next["launch"]).map(worst).collect()
}

#[test]
fn a_measured_profile_equals_the_simulated_one() {
    let sandbox = Sandbox::new();
    let measured = recorded("control.ncu-repz");
    sandbox.lanescope(&["run", "-o", "p.json", &project_file("corpus/control.cu")]).succeeds();
    let diff = sandbox.lanescope(&["diff", "p.json", &measured]).succeeds();
    let diff = diff.prints(" of 1,227 instructions differ").stdout;
    // The corpus test grades the GPU's own counts. These are the derived ones.
    assert!(!diff.contains("taken") && !diff.contains("diverged"), "{diff}");
    for column in ["line", "site", "fate", "evaluated"] {
        let of = |profile| sandbox.column(profile, "conditionals", column);
        assert_eq!(of(&measured), of("p.json"), "{column}");
    }
    let [simulated, estimated] = ["p.json", &measured].map(|path| worst_lines(&sandbox, path));
    assert_eq!(estimated, simulated);
    for row in sandbox.table(&measured, "instructions") {
        assert!(!row["instruction"].contains("BRA ") || !row["taken"].is_empty(), "{row:?}");
    }
}

#[test]
fn memory_traffic_and_time_are_measured() {
    let sandbox = Sandbox::new();
    let measured = recorded("textbook.ncu-repz");
    sandbox.lanescope(&["run", "-o", "p.json", &project_file("corpus/textbook.cu")]).succeeds();
    for column in profile::InstructionCounts::MEMORY {
        let of = |profile| sandbox.column(profile, "instructions", column);
        assert_eq!(of(&measured), of("p.json"), "{column}");
    }
    let name = "derived__memory_l1_wavefronts_shared_excessive";
    sandbox.lanescope(&["report", "p.json", "--metrics", name, "--launch=1"]).prints(" 386\n");
    let unmeasured = recorded("control.ncu-repz");
    sandbox.lanescope(&["report", &unmeasured, "--metrics", "gst_transactions"]).prints(" n/a\n");
    let recording = nsight::Recording::read(&fs::read(&measured).unwrap()[..]).unwrap();
    let launches = recording.to_profile(&toolchain()).unwrap().launches;
    assert_eq!(launches[0].measured_nanoseconds.map(|time| time.div_ceil(10)), Some(298));
}

#[test]
fn diff_lists_each_instruction_that_differs() {
    let sandbox = Sandbox::new();
    let source = fs::read_to_string(project_file("corpus/control.cu")).unwrap();
    let header = fs::read_to_string(project_file("corpus/corpus.h")).unwrap();
    sandbox
        .write("control.cu", source.replace("<<<4, 128>>>", "<<<2, 128>>>"))
        .write("corpus.h", header);
    sandbox.lanescope(&["run", "-o", "p.json", "--kernel-name", "nested", "control.cu"]).succeeds();
    let diff = sandbox.lanescope(&["diff", "p.json", &recorded("control.ncu-repz")]).succeeds();
    diff.prints("0x0000  LDC R1, c[0x0][0x28]")
        .prints("executed 8 simulated → 16 measured; threads 256 simulated → 512 measured")
        .prints("launch 1, switch_tree: only after")
        .prints("0 of 13 launches identical");
}

#[test]
fn what_a_gpu_cannot_tell_is_left_empty() {
    let sandbox = Sandbox::new();
    let report = recorded("two-processes.ncu-rep");
    assert_eq!(sandbox.column(&report, "launches", "executed"), ["419", "105", "419", "105"]);
    // 28 lanes left one of four warps, which the counts cannot tell from 7 leaving each.
    assert_eq!(sandbox.column(&report, "launches", "diverged")[..2], ["", "4"]);
    assert_eq!(sandbox.column(&report, "launches", "executed_if_regrouped"), [""; 4]);
    sandbox.lanescope(&["report", &report]).succeeds().prints("measured on NVIDIA H200");
    sandbox
        .lanescope(&["report", &report, "--warp"])
        .refuses("no warp of these launches was traced");
}

#[test]
fn the_programs_output_and_status_pass_through() {
    let sandbox = Sandbox::new();
    let (report, log) = (recorded("two-processes.ncu-rep"), recorded("exit-3.log"));
    let ncu = format!(r#"cp '{report}' "$report"; cp '{log}' "$log"; exec "$@""#);
    let words = ["-o", "p.json", "--launch-count", "9", "sh", "-c", "echo hello; exit 3"];
    let run = with_ncu(&sandbox, &ncu, &words).exits_with(3).says("4 launches of 2 kernels");
    assert_eq!(run.stdout, "hello\n");
    assert!(sandbox.read("asked").contains("--launch-count 9 sh -c"));
    assert_eq!(sandbox.table("p.json", "launches").len(), 4);
}

#[test]
fn a_source_is_built_for_the_first_visible_gpu() {
    let sandbox = Sandbox::new();
    let nvidia_smi = r#"[ "$1" = -L ] || exec printf '9.0\n8.0\n'
        printf 'GPU 0: H100 (UUID: GPU-aa11)\nGPU 1: A100 (UUID: GPU-bb22)\n  MIG 1g.5gb Device 0: (UUID: MIG-cc33)\n'"#;
    stand_in(&sandbox, "nvidia-smi", nvidia_smi);
    // The driver numbers the GPUs its own way, and has the last word where it answers.
    let driver = r#"
        int cuInit() { const char* ours = getenv("DRIVER"); return ours ? 0 : 100; }
        int cuDeviceGetCount(int* count) { *count = 1; return 0; }
        int cuDeviceGet(int* device) { *device = atoi(getenv("CUDA_VISIBLE_DEVICES")); return 0; }
        int cuDeviceGetAttribute(int* value, int which, int gpu) { *value = which == 75 ? 9 - !gpu : 0; return 0; }
        int cuGetErrorName(int error, const char** name) { *name = ""; return 0; }"#;
    let program = r#"int main() { printf("built for %d", __CUDA_ARCH_LIST__); }"#;
    sandbox.write("driver.c", driver).write("a.cu", format!("#include <cstdio>\n{program}"));
    let build = "-shared -fPIC -include stdlib.h driver.c -o bin/libcuda.so.1";
    Outcome::of(Command::new("cc").current_dir(sandbox.path("")).args(build.split(' '))).succeeds();
    for (visible, has_driver, built) in
        [("1,0", false, 800), ("GPU-aa", false, 900), ("MIG-cc33", false, 800), ("1", true, 900)]
    {
        let mut run = under_ncu(&sandbox, r#": > "$log"; exec "$@""#, &["a.cu"]);
        run.env("CUDA_VISIBLE_DEVICES", visible).env("LD_LIBRARY_PATH", sandbox.path("bin"));
        Outcome::of(run.envs(has_driver.then_some(("DRIVER", "1"))))
            .prints(&format!("built for {built}"));
    }
}

#[test]
fn a_name_chooses_the_same_launches_as_in_the_simulator() {
    let sandbox = Sandbox::new();
    let ncu = format!(r#"cp '{}' "$report"; : > "$log""#, recorded("control.ncu-repz"));
    with_ncu(&sandbox, &ncu, &["-o", "p.json", "--kernel-name", "^nested$", "true"]).succeeds();
    assert!(sandbox.read("asked").contains("regex:^(void )?nested([<(].*)?$ --launch-skip 0"));
    let kernels = sandbox.column("p.json", "launches", "kernel");
    assert!(kernels.len() == 1 && kernels[0].starts_with("nested("), "{kernels:?}");
    sandbox.lanescope(&["report", "p.json", "--kernel-name", "^nested$"]).succeeds();

    // `ncu` spells parameters its own way, so here lanescope counts the launches.
    let words = [
        "-o",
        "p.json",
        "--kernel-name",
        r"\*",
        "--launch-skip",
        "1",
        "--launch-count",
        "1",
        "true",
    ];
    with_ncu(&sandbox, &ncu, &words).succeeds();
    assert!(!sandbox.read("asked").contains("--launch"));
    assert!(
        matches!(&sandbox.column("p.json", "launches", "kernel")[..], [it] if it.starts_with("switch_tree"))
    );
}

#[test]
fn profile_from_start_is_passed_on() {
    let sandbox = Sandbox::new();
    let ncu = format!(r#"cp '{}' "$report""#, recorded("two-processes.ncu-rep"));
    with_ncu(&sandbox, &ncu, &["--profile-from-start", "off", "true"]).succeeds();
    assert!(sandbox.read("asked").contains("--profile-from-start off"));
}

#[test]
fn forbidden_counters_point_to_the_simulator() {
    let ncu = r#"echo "==ERROR== ERR_NVGPUCTRPERM - no permission" > "$log"; exit 1"#;
    with_ncu(&Sandbox::new(), ncu, &["true"]).refuses("ERR_NVGPUCTRPERM").says("the simulator");
}

#[test]
fn other_failures_of_the_profiler_are_passed_on() {
    let ncu = r#"echo "==ERROR== Driver could not be loaded." > "$log"; exit 1"#;
    with_ncu(&Sandbox::new(), ncu, &["true"]).refuses("Driver could not be loaded");
}

#[test]
fn a_bad_report_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    let good = fs::read(recorded("two-processes.ncu-rep")).unwrap();
    let replaced = |old: &[u8], new: &[u8]| {
        let at = good.windows(old.len()).position(|window| window == old).unwrap();
        [&good[..at], new, &good[at + old.len()..]].concat()
    };
    for (bytes, cause) in [
        (good[..good.len() / 2].to_vec(), "it is truncated"),
        (b"ID,Kernel Name\n".to_vec(), "not a report of Nsight Compute"),
        (replaced(b"\x08\x07", b"\x08\x09"), "report format 9"),
        (replaced(b"thread_inst_executed_true", &[b'x'; 25]), "--section SourceCounters"),
    ] {
        sandbox.write("bad.ncu-rep", bytes).lanescope(&["report", "bad.ncu-rep"]).refuses(cause);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn a_damaged_report_is_refused_or_gives_a_sound_profile(from_end in 1..57_000_usize, byte: u8) {
        let mut bytes = fs::read(recorded("two-processes.ncu-rep")).unwrap();
        // Its last two launches, and not its cubins, which would each cost a disassembly.
        let place = bytes.len() - from_end;
        bytes[place] = byte;
        let profile = nsight::Recording::read(&bytes[..]).and_then(|recording| recording.to_profile(&toolchain()));
        prop_assert_eq!(profile.map_or(Ok(()), |profile| profile.validate()), Ok(()));
    }
}
