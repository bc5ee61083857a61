//! One module per command.

mod build;
mod check;
mod completions;
mod diff;
mod doctor;
mod kernel;
mod report;
mod run;
#[cfg(feature = "shader")]
mod shader;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Help opens with what the command is for and examples of it, before the reference.
const HELP_TEMPLATE: &str =
    "{about}\n\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";

const EXAMPLES: &str = "\
Examples:
  lanescope run --fetch-toolchain program.cu     Build and profile a CUDA program
  lanescope run -o profile.json ./app --size 64  Profile any command, and save the profile
  lanescope report profile.json --html page.html Open it again, as a page
  lanescope shader toy.glsl --heatmap idle.png   Profile a shader
  lanescope help run                             All options of one command";

/// Shows where a GPU program's warps split and what that costs, with no GPU.
#[derive(Parser)]
#[command(name = "lanescope", version, before_help = EXAMPLES, help_template = HELP_TEMPLATE)]
#[command(mut_subcommands = |command: clap::Command| command.help_template(HELP_TEMPLATE))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Profile a .cu file that has a main(), or any command that uses CUDA
    Run(run::Args),
    /// Profile one kernel from a .cu file, PTX, a cubin or a SASS listing
    Kernel(kernel::Args),
    /// Profile a fragment or compute shader: Shadertoy code, GLSL, HLSL, Slang, WGSL or SPIR-V
    #[cfg(feature = "shader")]
    Shader(Box<shader::Args>),
    /// Show a saved profile again: in the terminal, as a page or as a table
    Report(report::Args),
    /// Compare two profiles by kernel and conditional, or a simulated with a measured one
    Diff(diff::Args),
    /// Fail if a profile breaks a budget, or is worse than a baseline
    Check(check::Args),
    /// Run make, cmake or nvcc so that what it builds can be profiled
    Build(build::Args),
    /// Say which tools were found
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Command::Run(args) => run::run(args),
            Command::Kernel(args) => kernel::run(args),
            #[cfg(feature = "shader")]
            Command::Shader(args) => shader::run(*args),
            Command::Report(args) => report::run(args),
            Command::Build(args) => build::run(args),
            Command::Diff(args) => diff::run(args),
            Command::Check(args) => check::run(args),
            Command::Doctor(args) => doctor::run(args),
            Command::Completions(args) => completions::run(args),
        }
    }
}
