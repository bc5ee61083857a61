//! `lanescope build`: builds an unchanged project so that `run` can profile it.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::ValueHint;
use device::{Filter, Options};

use crate::hosting::{self, Linkage};
use crate::options::Gpu;

const EXAMPLES: &str = "\
Examples:
  lanescope build make -B                 Rebuild a make project
  lanescope build cmake -B profiling      Configure a CMake project in a new folder...
  lanescope build cmake --build profiling ...and build it
  lanescope build nvcc a.cu b.cu -o app   Call nvcc yourself";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    /// The command that builds the project, and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    words: Vec<OsString>,

    #[command(flatten)]
    gpu: Gpu,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let toolchain = args.gpu.fetch.toolchain()?;
    let arch = args.gpu.compiled_arch()?.0;
    let mut command = Command::new(&args.words[0]);
    toolchain.prepare_build(command.args(&args.words[1..]), arch)?;

    // Builds run programs too, to detect the GPU or to list tests, so they get a simulated one.
    let options = Options {
        arch,
        threads: None,
        max_steps: None,
        counts_only: true,
        tolerate_overruns: false,
        deadline: None,
    };
    let hosted =
        hosting::host(command, &Linkage::default(), &toolchain, options, Filter::default())?;
    Ok(hosting::exit_code(hosted.exit.into_status()))
}
