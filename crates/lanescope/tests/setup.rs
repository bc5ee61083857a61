//! Finding and fetching the toolchain, help and completions.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use toolchain::{Cache, TOOLKIT_VARIABLE};

use crate::sandbox::{Outcome, Sandbox, project_file, toolchain};

/// Runs lanescope with an empty cache, and with the sandbox's `bin` first on the path.
fn on_fresh_machine(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    let mut command = sandbox.command(arguments);
    command.env_remove(TOOLKIT_VARIABLE).env_remove("CUDA_HOME").env_remove("CUDA_PATH");
    command.env(Cache::VARIABLE, sandbox.path("cache"));
    Outcome::of(command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display())))
}

#[test]
fn doctor_names_the_toolkit_and_its_version() {
    let root = toolchain().root().display().to_string();
    Sandbox::new().lanescope(&["doctor"]).succeeds().prints(&root).prints("13.0.88");
}

#[test]
fn an_incomplete_toolkit_is_named_with_the_command_that_fixes_it() {
    let sandbox = Sandbox::new();
    sandbox.write("cuda/bin/nvcc", "").write("a.cu", "int main() {}");
    let mut command = sandbox.command(&["run", "a.cu"]);
    Outcome::of(command.env(TOOLKIT_VARIABLE, sandbox.path("cuda")))
        .refuses("lacks ptxas, nvlink, cuobjdump, nvdisasm")
        .says("lanescope doctor --fetch-toolchain");
}

#[test]
fn the_users_toolkit_is_found_on_the_path() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("bin")).unwrap();
    symlink(toolchain().root().join("bin/nvcc"), sandbox.path("bin/nvcc")).unwrap();
    on_fresh_machine(&sandbox, &["doctor"]).succeeds().prints("(from $PATH)");
}

#[test]
fn an_interrupted_fetch_recovers_and_is_then_preferred() {
    let sandbox = Sandbox::new();
    let stand_in_for_pip = |then: &str| {
        let start = r#"#!/bin/sh
            while [ "$1" != --target ]; do shift; done
            mkdir "$2/nvidia" || exit"#;
        sandbox.write("bin/python3", format!("{start}\n{then}\n"));
        fs::set_permissions(sandbox.path("bin/python3"), PermissionsExt::from_mode(0o755)).unwrap();
    };
    let fetch = || on_fresh_machine(&sandbox, &["doctor", "--fetch-toolchain"]);

    stand_in_for_pip("kill -KILL $PPID");
    assert_eq!(fetch().says("docs.nvidia.com/cuda/eula").code, None);
    stand_in_for_pip("exit 1");
    fetch().refuses("pip failed");
    stand_in_for_pip(&format!(r#"ln -s '{}' "$2/nvidia/cu13""#, toolchain().root().display()));
    fetch().succeeds();
    on_fresh_machine(&sandbox, &["doctor"]).succeeds().prints("(fetched by lanescope)");
}

#[test]
fn every_commands_help_opens_with_examples() {
    let sandbox = Sandbox::new();
    let overview = sandbox.lanescope(&["--help"]).succeeds().stdout;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"run"), "{overview}");
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = sandbox.lanescope(&[command, "--help"]).succeeds().stdout;
        let examples = help.find("Examples:").unwrap_or(usize::MAX);
        assert!(examples < help.find("Usage:").unwrap(), "{help}");
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::new().lanescope(&["completions", shell]).succeeds().prints("fetch-toolchain");
    }
}

#[test]
fn the_wheels_extra_pins_what_is_fetched() {
    let read = |path| fs::read_to_string(project_file(path)).unwrap();
    let project = read("pyproject.toml");
    for requirement in read("crates/toolchain/requirements.txt").lines() {
        assert!(project.contains(&format!("\"{requirement}\"")), "{requirement}");
    }
}
