//! Races in shared memory, and counts that depend on timing.

use std::collections::BTreeSet;
use std::fs;

use profile::Profile;

use crate::sandbox::{Sandbox, project_file};

const RACES: &str = "crates/lanescope/tests/cuda/races.cu";
const TIMING: &str = "crates/lanescope/tests/cuda/timing.cu";

/// The names in a program that start with `prefix`.
fn kernels_named(program: &str, prefix: &str) -> BTreeSet<String> {
    let source = fs::read_to_string(project_file(program)).unwrap();
    let words = source.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with(prefix) && *word != prefix).map(String::from).collect()
}

#[test]
fn each_race_is_warned_of_with_both_lines_and_nothing_else_is() {
    for option in ["--arch=sm_90", "--arch=sm_80", "--nvcc-flag=-G"] {
        let arguments = ["run", "--threads=1", option, &project_file(RACES)];
        let said = Sandbox::new().lanescope(&arguments).succeeds().stderr;
        let mut warned = BTreeSet::new();
        for warning in said.split("warning: race in shared memory").skip(1) {
            let kernel = warning.split_once("in kernel ").unwrap().1.split_once('(').unwrap().0;
            let places = warning.lines().filter(|line| line.trim().starts_with("at "));
            // A debug build inlines no header's function, so those accesses keep their own place.
            let is_right = |line: &&str| {
                line.ends_with("// race") || option.ends_with("-G") && !line.contains("races.cu")
            };
            assert_eq!(places.filter(is_right).count(), 2, "{warning}");
            warned.insert(kernel.to_owned());
        }
        let mut racy = kernels_named(RACES, "racy_");
        // A debug build's volatile accesses are strong, and so do not race.
        racy.retain(|kernel| !(option.ends_with("-G") && kernel == "racy_lanes"));
        assert_eq!(warned, racy, "{option}: {said}");
    }
}

#[test]
fn a_race_stays_in_the_profile_and_fails_nothing() {
    let sandbox = Sandbox::new();
    sandbox.lanescope(&["run", "-o", "p.json", &project_file(RACES)]).succeeds();
    (sandbox.lanescope(&["report", "p.json", "--html", "p.html"]).succeeds())
        .says("between warps\n  in kernel racy_neighbour(int*)")
        .says("between lanes of a warp\n  in kernel racy_lanes(int*)")
        .says("with an asynchronous copy\n  in kernel racy_copy(int*)");
    assert!(sandbox.read("p.html").contains("race in shared memory, between lanes"));
    sandbox.lanescope(&["check", "p.json", "--max-idle", "100"]).succeeds();
}

#[test]
fn counts_that_depend_on_timing_are_marked_with_their_line_on_any_number_of_threads() {
    let varying = kernels_named(TIMING, "varying_");
    for threads in ["--threads=1", "--threads=3"] {
        let sandbox = Sandbox::new();
        (sandbox.lanescope(&["run", threads, "-o", "p.json", "--all", &project_file(TIMING)]))
            .succeeds()
            .says("These counts depend on timing: what the atomic at timing.cu:10");
        let profile = Profile::load(&sandbox.path("p.json")).unwrap();
        for launch in &profile.launches {
            let kernel = profile.kernel_of(launch);
            let name = kernel.name.split_once('(').unwrap().0;
            assert_eq!(launch.timing_dependent, varying.contains(name), "{name} with {threads}");
            if let Some(cause) = launch.timing_cause {
                let position =
                    profile.user_position(&kernel.instructions[cause.instruction].source);
                let line = position.and_then(|at| profile.file_of(at).line(at.line));
                assert!(line.unwrap().ends_with("// cause"), "{name}: {line:?}");
            }
        }
    }
}
