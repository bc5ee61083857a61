//! The manual's `console` blocks hold what their commands print in `examples/tutorial`.
//!
//! After a change of wording, `UPDATE_MANUAL=1 cargo test -p lanescope manual` rewrites them.

#[cfg(feature = "shader")]
mod commands;

use std::collections::BTreeSet;
use std::{env, fs};

use regex::Regex;

use crate::sandbox::{Outcome, Sandbox, project_file};

const FENCE: &str = "```";
const PROMPT: &str = "$ lanescope ";
/// The manual leaves out the key that ends each report.
const KEY: &str = "\nKey  ";

#[test]
fn the_page_on_ci_is_current() {
    check("docs/ci.md");
}

#[test]
#[cfg(feature = "shader")]
fn the_page_on_shaders_is_current() {
    check("docs/shaders.md");
}

#[test]
fn the_tutorial_is_current() {
    check("docs/tutorial.md");
}

#[test]
fn the_manual_has_each_option_and_no_other() {
    let sandbox = Sandbox::new();
    let option = Regex::new(r"--[a-z][a-z-]+").unwrap();
    let options = |text: &str| -> BTreeSet<String> {
        option.find_iter(text).map(|found| found.as_str().to_owned()).collect()
    };
    let read = |page: &str| fs::read_to_string(project_file(&format!("docs/{page}.md"))).unwrap();
    let manual = ["commands", "ci"].map(read).concat();
    let commands = "run kernel build report diff check doctor completions".split(' ');
    let help = commands.map(|command| sandbox.lanescope(&[command, "--help"]).succeeds().stdout);
    let offered = options(&help.collect::<String>());
    let missing = &offered - &options(&manual);
    assert!(missing.is_empty(), "the manual lacks {missing:?}");
    let rows: String = manual.lines().filter(|line| line.starts_with("| `--")).collect();
    let stale = &options(&rows) - &offered;
    assert!(stale.is_empty(), "no command takes {stale:?}");
}

fn check(page: &str) {
    let sandbox = Sandbox::new();
    for example in fs::read_dir(project_file("examples/tutorial")).unwrap().flatten() {
        sandbox.write(example.file_name().to_str().unwrap(), fs::read(example.path()).unwrap());
    }
    sandbox.write(".git", "");
    let written = fs::read_to_string(project_file(page)).unwrap();
    assert!(written.contains(PROMPT));
    let replay = |part: &str| match part.strip_prefix("console\n") {
        Some(block) => format!("console\n{}", transcript(&sandbox, block)),
        None => part.to_owned(),
    };
    let current: Vec<_> = written.split(FENCE).map(replay).collect();
    if env::var_os("UPDATE_MANUAL").is_some() {
        return fs::write(project_file(page), current.join(FENCE)).unwrap();
    }
    for (written, current) in written.split(FENCE).zip(&current) {
        assert!(written == current, "set UPDATE_MANUAL=1: {page} has\n{written}\nnot\n{current}");
    }
}

/// Runs a block's commands, whose words hold no spaces.
fn transcript(sandbox: &Sandbox, block: &str) -> String {
    let run = |line: &str| {
        let command = line.strip_suffix(" 2>/dev/null");
        let words = command.unwrap_or(line).split(' ').map(|word| word.trim_matches('\''));
        let words: Vec<_> = words.collect();
        let Outcome { code, stdout, stderr } =
            Outcome::of(sandbox.command(&words).env("COLUMNS", "96"));
        assert!(code == Some(0) || code == Some(1) && words[0] == "check", "{line}: {stderr}");
        let printed = if command.is_some() { stdout } else { stdout + &stderr };
        format!("{PROMPT}{line}\n{}", printed.split(KEY).next().unwrap())
    };
    block.lines().filter_map(|line| line.strip_prefix(PROMPT)).map(run).collect()
}
