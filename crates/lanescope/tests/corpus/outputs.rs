//! Programs whose output alone is compared with an sm_90 GPU's: those that check instructions, and
//! the corpus compiled for other architectures.

use std::fs;
use std::process::Command;

use lanes::Path;
use libtest_mimic::{Failed, Trial};
use sass::Arch;
use toolchain::Tool;

use crate::excuses;
use crate::sandbox::{Outcome, Sandbox, project_file, toolchain};

const INSTRUCTIONS: [&str; 7] =
    ["exchange", "float", "half", "integer", "library", "tensor", "texture"];

/// Those that use `wgmma` or edit tensor maps, which sm_90a alone can.
const HOPPER_INSTRUCTIONS: [&str; 2] = ["tma", "wgmma"];

/// Each with the oldest architecture that it compiles for.
const PROGRAMS: [(&str, u32); 16] = [
    ("basics", 75),
    ("clusters", 90),
    ("control", 75),
    ("cooperate", 80),
    ("numeric", 75),
    ("irregular", 75),
    ("algorithms", 75),
    ("applications", 75),
    ("calls", 75),
    ("features", 80),
    ("graphs", 75),
    ("loops", 75),
    ("maths", 75),
    ("staging", 80),
    ("textbook", 75),
    ("warps", 80),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for name in INSTRUCTIONS.into_iter().chain(HOPPER_INSTRUCTIONS) {
        for path in Path::available() {
            let title = format!("instructions::{name}::{}", path.name());
            trials.push(Trial::test(title, move || check_instructions(name, Arch::HOPPER, path)));
        }
    }
    for arch in
        Arch::SUPPORTED.into_iter().filter(|arch| ![Arch::FERMI, Arch::HOPPER].contains(arch))
    {
        for name in INSTRUCTIONS {
            let check = move || check_instructions(name, arch, Path::available()[0]);
            trials.push(Trial::test(format!("{arch}::{name}"), check));
        }
        for (name, _) in PROGRAMS.into_iter().filter(|&(_, oldest)| arch.0 >= oldest) {
            trials.push(Trial::test(format!("{arch}::{name}"), move || check_program(name, arch)));
        }
    }
    trials
}

fn check_instructions(name: &str, arch: Arch, path: Path) -> Result<(), Failed> {
    let recorded = fs::read_to_string(project_file(&format!("tests/instructions/{name}.txt")))?;
    let source = format!("tests/instructions/{name}.cu");
    let absent =
        if arch == Arch::HOPPER { 0 } else { forms(&source, Arch::HOPPER) - forms(&source, arch) };
    expect_recorded(&output(&source, arch, path), &recorded, absent, &format!("{arch}::{name}"))
}

/// How many forms the preprocessor leaves in a program, as some architectures lack some.
fn forms(source: &str, arch: Arch) -> usize {
    let mut nvcc = Command::new(toolchain().path_of(Tool::Nvcc));
    nvcc.args(["-E", &format!("-arch={arch}"), &project_file(source)]);
    Outcome::of(&mut nvcc).succeeds().stdout.matches("if (form == ").count()
}

fn check_program(name: &str, arch: Arch) -> Result<(), Failed> {
    let recorded = crate::recording(name)?.stdout;
    let printed = output(&format!("corpus/{name}.cu"), arch, Path::available()[0]);
    expect_recorded(&printed, &recorded, 0, &format!("{arch}::{name}"))
}

fn output(source: &str, arch: Arch, path: Path) -> String {
    let sandbox = Sandbox::named(&format!("outputs/{source}-{arch}-{}", path.name()));
    let is_hoppers =
        HOPPER_INSTRUCTIONS.iter().any(|name| source.ends_with(&format!("/{name}.cu")));
    let target = if is_hoppers { "--arch=sm_90a".to_owned() } else { format!("--arch={arch}") };
    let mut command = sandbox.command(&["run", "--launch-count=1", &target, &project_file(source)]);
    // In one folder, the paths share a build.
    command.current_dir(project_file(""));
    Outcome::of(command.env(Path::VARIABLE, path.name())).succeeds().stdout
}

/// Requires every recorded line in order, but for a number that are `absent`, and for those in whose
/// place `corpus/differs.txt` gives this test another.
pub fn expect_recorded(
    printed: &str,
    recorded: &str,
    absent: usize,
    test: &str,
) -> Result<(), Failed> {
    Ok(compare(printed, recorded, absent, &excuses::for_test(excuses::DIFFERS, test))?)
}

fn compare(printed: &str, recorded: &str, absent: usize, excused: &[String]) -> Result<(), String> {
    let (mut problems, mut unused) = (Vec::new(), excused.to_vec());
    let mut rest = recorded.lines();
    for line in printed.lines() {
        let mut ahead = rest.clone();
        if ahead.any(|recorded| recorded == line) {
            rest = ahead;
        } else if let Some(at) = unused.iter().position(|excuse| excuse == line) {
            unused.remove(at);
        } else {
            problems.push(format!("the GPU did not print there: {line}"));
        }
    }
    problems
        .extend(unused.iter().map(|line| format!("{} needlessly has: {line}", excuses::DIFFERS)));
    let (found, wanted) = (printed.lines().count(), recorded.lines().count() - absent);
    if found != wanted {
        problems.push(format!("{found} lines were printed, not {wanted}"));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
}

pub fn only_the_whole_recording_passes() -> Result<(), Failed> {
    let passes = |printed: &str, absent, excused: &[&str]| {
        let excused: Vec<_> = excused.iter().map(|line| line.to_string()).collect();
        compare(&printed.replace(' ', "\n"), "a\nb\nc", absent, &excused).is_ok()
    };
    assert!(passes("a b c", 0, &[]) && passes("a c", 1, &[]) && passes("a x c", 0, &["x"]));
    for wrong in ["", "a", "a b", "a c b", "a a c", "a x c", "a b c c"] {
        assert!(!passes(wrong, 0, &[]), "{wrong}");
    }
    for wrong in ["a b c", "a y c", "a x x", "a x b c"] {
        assert!(!passes(wrong, 0, &["x"]), "{wrong}");
    }
    Ok(())
}
