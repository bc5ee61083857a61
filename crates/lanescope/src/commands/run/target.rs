//! From what the user typed to the command that is started.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::CommandFactory;
use device::Obstacle;
use rustix::fs::{Access, access};
use toolchain::Toolchain;

use crate::commands::Cli;
use crate::options::Compilation;
use crate::status;

/// What compilers and linkers say of a header, a library or a function that is not there.
const SIGNS_OF_ABSENCE: [&str; 3] = ["No such file", "cannot find", "undefined reference"];

/// Builds `target` if it is a source file. Returns the command, and the file that it runs.
pub fn command_for(
    target: &Path,
    arguments: &[OsString],
    compilation: &Compilation,
    toolchain: &Toolchain,
) -> Result<(Command, PathBuf)> {
    let name = target.display();
    let extension = target.extension().unwrap_or_default().to_ascii_lowercase();
    let program = match extension.to_str() {
        Some("cu") => {
            note_misplaced_option(arguments);
            let built = compilation.build(toolchain, target, Toolchain::build_program);
            built.map_err(|error| explain_failed_build(error, target))?
        }
        Some("cuh" | "ptx" | "cubin" | "fatbin" | "sass") => {
            bail!("{name} is not a program: use `lanescope kernel`")
        }
        Some("glsl" | "frag" | "comp" | "hlsl" | "slang" | "wgsl" | "spv") => {
            bail!("{name} is a shader: use `lanescope shader`")
        }
        _ => {
            ensure!(compilation.nvcc_flags.is_empty(), "--nvcc-flag needs a .cu file to compile");
            target.to_owned()
        }
    };
    let file = locate(&program).with_context(|| format!("cannot start {name}"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok((command, file))
}

/// Looks for a program as a shell does.
fn locate(program: &Path) -> Result<PathBuf> {
    let name = program.display().to_string();
    let is_executable = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let found = if name.contains('/') {
        program.metadata()?;
        Some(program.to_owned()).filter(|path| is_executable(path))
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders)
            .map(|folder| folder.join(program))
            .find(|path| is_executable(path))
    };
    match found {
        Some(file) => Ok(file),
        None if is_executable(program) => bail!("it is not on the PATH; write ./{name}"),
        None if name.to_lowercase().ends_with(".py") => {
            bail!("write `lanescope run python {name}`")
        }
        None if program.exists() => bail!("it is neither a .cu file nor a program"),
        None => bail!("there is no such command"),
    }
}

fn explain_failed_build(error: Error, source: &Path) -> Error {
    let message = error.to_string();
    if message.contains("undefined reference to `main'") {
        return anyhow!(
            "{} has no main(); `lanescope kernel` launches a lone kernel",
            source.display()
        );
    }
    let absences =
        message.lines().filter(|line| SIGNS_OF_ABSENCE.iter().any(|it| line.contains(it)));
    let words = absences.flat_map(|line| line.split([' ', '`']));
    let mut names = words
        .filter(|word| !word.to_lowercase().contains(".cu"))
        .map(|word| word.trim_start_matches("-l"));
    let obstacle = |name: &str| {
        let unlinked = name.starts_with("cublas").then_some(Obstacle::UnlinkedCublas);
        unlinked.or(Obstacle::closed_library(name))
    };
    match names.find_map(obstacle) {
        Some(obstacle) => anyhow!("{message}\n\nNote that {obstacle}"),
        None => error,
    }
}

fn note_misplaced_option(arguments: &[OsString]) {
    let cli = Cli::command();
    let options = cli.find_subcommand("run").into_iter().flat_map(clap::Command::get_arguments);
    let names: Vec<_> = options.filter_map(clap::Arg::get_long).collect();
    let is_ours = |word: &&str| {
        *word == "-o" || word.strip_prefix("--").is_some_and(|it| names.contains(&it))
    };
    let mut words = arguments.iter().filter_map(|argument| argument.to_str()?.split('=').next());
    if let Some(option) = words.find(is_ours) {
        status::note(format_args!(
            "{option} goes to the program; lanescope's options come before the file"
        ));
    }
}
