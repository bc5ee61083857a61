//! Programs whose output alone is compared with an sm_90 GPU's: those that check instructions, and
//! the corpus compiled for other architectures. Those beyond the basic programs run only with `--ignored`.

use std::fs;

use lanes::Path;
use libtest_mimic::{Failed, Trial};
use sass::Arch;

use crate::sandbox::{Outcome, Sandbox, project_file};

const INSTRUCTIONS: [&str; 7] =
    ["exchange", "float", "half", "integer", "library", "tensor", "texture"];

/// Each with the oldest architecture that it compiles for, and whether it is always run.
const PROGRAMS: [(&str, u32, bool); 15] = [
    ("basics", 75, true),
    ("control", 75, true),
    ("cooperate", 80, true),
    ("numeric", 75, true),
    ("irregular", 75, true),
    ("algorithms", 75, false),
    ("applications", 75, false),
    ("calls", 75, false),
    ("features", 80, false),
    ("graphs", 75, false),
    ("loops", 75, false),
    ("maths", 75, false),
    ("staging", 80, false),
    ("textbook", 75, false),
    ("warps", 80, false),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for name in INSTRUCTIONS {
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
            trials.push(Trial::test(format!("{arch}::{name}"), check).with_ignored_flag(true));
        }
        for (name, _, always) in PROGRAMS.into_iter().filter(|&(_, oldest, _)| arch.0 >= oldest) {
            let trial = Trial::test(format!("{arch}::{name}"), move || check_program(name, arch));
            trials.push(trial.with_ignored_flag(!always));
        }
    }
    trials
}

fn check_instructions(name: &str, arch: Arch, path: Path) -> Result<(), Failed> {
    let recorded = fs::read_to_string(project_file(&format!("tests/instructions/{name}.txt")))?;
    let printed = output(&format!("tests/instructions/{name}.cu"), arch, path);
    if arch == Arch::HOPPER {
        return expect_same(&printed, &recorded, name);
    }
    // Other architectures lack some forms.
    assert!(!printed.is_empty());
    let is_new = |line: &&str| !recorded.lines().any(|own| own == *line);
    excuse(printed.lines().filter(is_new), &arch.to_string())
}

fn check_program(name: &str, arch: Arch) -> Result<(), Failed> {
    let recorded = crate::recording(name)?.stdout;
    let printed = output(&format!("corpus/{name}.cu"), arch, Path::available()[0]);
    expect_same(&printed, &recorded, &arch.to_string())
}

fn output(source: &str, arch: Arch, path: Path) -> String {
    let sandbox = Sandbox::named(&format!("outputs/{source}-{arch}-{}", path.name()));
    let (source, arch) = (project_file(source), arch.to_string());
    let mut command = sandbox.command(&["run", "--launch-count=1", "--arch", &arch, &source]);
    // In one folder, the paths share a build.
    command.current_dir(project_file(""));
    Outcome::of(command.env(Path::VARIABLE, path.name())).succeeds().stdout
}

/// `subject` is an architecture or a recording, as `corpus/differs.txt` names them.
pub fn expect_same(printed: &str, recorded: &str, subject: &str) -> Result<(), Failed> {
    assert_eq!(printed.lines().count(), recorded.lines().count(), "the number of lines");
    let pairs = printed.lines().zip(recorded.lines());
    excuse(pairs.filter(|(ours, theirs)| ours != theirs).map(|(ours, _)| ours), subject)
}

fn excuse<'a>(differing: impl Iterator<Item = &'a str>, subject: &str) -> Result<(), Failed> {
    let excuses = fs::read_to_string(project_file("corpus/differs.txt"))?;
    let parts: Vec<_> = (excuses.lines().filter_map(|rule| rule.split_once(": ")))
        .filter(|(subjects, _)| subjects.split(' ').any(|own| own == subject))
        .map(|(_, part)| part)
        .collect();
    let wrong: Vec<_> =
        differing.filter(|line| !parts.iter().any(|part| line.contains(part))).collect();
    if wrong.is_empty() {
        return Ok(());
    }
    Err(format!("the GPU did not print:\n{}", wrong.join("\n")).into())
}
