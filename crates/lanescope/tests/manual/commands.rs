//! Every command in the `sh` blocks of every page works, among the stand-ins in `files/`.
//!
//! Those that need a GPU, or would build, test or install the project again, are not run. What they
//! name must exist.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use toolchain::{Cache, TOOLKIT_VARIABLE};

use super::FENCE;
use crate::cuda_api::NUMBA;
use crate::projects::CMAKE;
use crate::sandbox::{Outcome, Sandbox, project_file, python_environment, toolchain};

/// How the commands start that are not run.
const NOT_RUN: [&str; 10] = [
    "./",
    "apt install ",
    "benchmarks/",
    "cargo install ",
    "cargo test ",
    "corpus/record.py ",
    "ncu ",
    "nvcc ",
    "pip install ",
    "scripts/test",
];

#[test]
fn each_command_of_the_manual_works() {
    let sandbox = Sandbox::new();
    for file in fs::read_dir(project_file("crates/lanescope/tests/manual/files")).unwrap().flatten()
    {
        fs::copy(file.path(), sandbox.path(file.file_name().to_str().unwrap())).unwrap();
    }
    shell(&sandbox, ". ./prepare.sh").succeeds();
    let (packages, mut problems) = (packages(), Vec::new());
    for (page, command) in commands() {
        let problem = if NOT_RUN.iter().any(|start| command.starts_with(start)) {
            missing_name(&command, &packages).map(|name| format!("there is no {name}"))
        } else {
            // The simulator stands in for a GPU, and this build for a release.
            let command =
                command.replace(" --device gpu", "").replace("cargo run --release --", "lanescope");
            let Outcome { code, stderr, .. } = shell(&sandbox, &command);
            (code != Some(0)).then_some(stderr)
        };
        problems.extend(problem.map(|problem| format!("{}: {command}\n{problem}", page.display())));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn a_command_that_is_not_run_must_name_what_exists() {
    let packages = packages();
    for (command, missing) in [
        ("cargo test -p sim --test listings", None),
        ("cargo test -p sim --test corpus", Some("corpus")),
        ("cargo test -p sim --example refusals", Some("refusals")),
        ("cargo test -p simulator", Some("simulator")),
        ("nvcc sides.cu", Some("sides.cu")),
        ("benchmarks/measure.py", Some("benchmarks/measure.py")),
    ] {
        assert_eq!(missing_name(command, &packages), missing);
    }
}

/// Each with its page, and without its comment.
fn commands() -> Vec<(PathBuf, String)> {
    let folders = ["", "corpus", "docs"].map(|folder| fs::read_dir(project_file(folder)).unwrap());
    let mut pages: Vec<_> =
        folders.into_iter().flatten().map(|file| file.unwrap().path()).collect();
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let mut commands = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", "");
        let blocks = text.split(FENCE).filter_map(|part| part.strip_prefix("sh\n"));
        let lines =
            blocks.flat_map(str::lines).map(|line| line.split(" # ").next().unwrap().trim());
        commands.extend(
            lines.filter(|line| !line.is_empty()).map(|line| (page.clone(), line.to_owned())),
        );
    }
    assert!(!commands.is_empty());
    commands
}

/// Runs a script as a user would, but with the sandbox for a home.
fn shell(sandbox: &Sandbox, script: &str) -> Outcome {
    let lanescope = Path::new(env!("CARGO_BIN_EXE_lanescope")).parent().unwrap().to_owned();
    let tools = [lanescope, python_environment(NUMBA), python_environment(CMAKE)];
    let path = env::var_os("PATH").unwrap_or_default();
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", script]).current_dir(sandbox.path(""));
    bash.env("PATH", env::join_paths(tools.into_iter().chain(env::split_paths(&path))).unwrap());
    bash.env("HOME", sandbox.path("")).env("PROJECT", project_file(""));
    bash.env(Cache::VARIABLE, Cache::locate().unwrap().root());
    Outcome::of(bash.env(TOOLKIT_VARIABLE, toolchain().root()))
}

/// The workspace's, as cargo describes them.
fn packages() -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(project_file(""));
    let metadata: Value = serde_json::from_str(&Outcome::of(&mut cargo).succeeds().stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

/// The first package, target or file of the repository that the command names in vain.
fn missing_name<'a>(command: &'a str, packages: &[Value]) -> Option<&'a str> {
    let (mut before, mut packages) = ("", packages.iter().collect::<Vec<_>>());
    command.split_whitespace().find(|&word| {
        let is_file = word.ends_with(".cu") || word.contains('/');
        let is_made =
            word.starts_with("./") || word.starts_with("target/") || word.contains("NAME");
        match std::mem::replace(&mut before, word) {
            "-p" => {
                packages.retain(|package| package["name"] == word);
                packages.is_empty()
            }
            option @ ("--test" | "--example" | "--bin" | "--bench") => {
                let mut targets =
                    packages.iter().flat_map(|package| package["targets"].as_array().unwrap());
                !targets.any(|target| target["name"] == word && target["kind"][0] == option[2..])
            }
            _ => is_file && !is_made && !Path::new(&project_file(word)).exists(),
        }
    })
}
