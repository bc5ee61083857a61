//! The command line. Knows nothing of what instructions do.

#![forbid(unsafe_code)]
// Those macros panic on a closed pipe and escape nothing. Use `Stream::print` and `status`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod arguments;
mod commands;
mod descendants;
mod files;
mod formats;
mod hosting;
mod input;
mod interrupt;
mod options;
mod output;
#[cfg(feature = "shader")]
mod shader_compiler;
mod status;
mod stream;
mod tty;
mod view;
mod watchdog;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

/// The exit status when lanescope itself cannot do what was asked.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    #[cfg(feature = "shader")]
    if let Some(status) = radv::serve_if_worker() {
        return status;
    }
    let result = run();
    interrupt::heed();
    result.unwrap_or_else(|error| {
        status::error(format_args!("{error:#}"));
        ExitCode::from(TROUBLE)
    })
}

fn run() -> Result<ExitCode> {
    #[cfg(feature = "shader")]
    if shader_compiler::is_this_process() {
        return shader_compiler::serve();
    }
    let cli = match commands::Cli::try_parse() {
        Ok(cli) => cli,
        // It quotes the words that it did not understand.
        Err(mistake) if mistake.use_stderr() => {
            status::quote(&mistake.to_string());
            return Ok(ExitCode::from(TROUBLE));
        }
        Err(help) => help.exit(),
    };
    interrupt::install().context("cannot handle signals")?;
    cli.command.run()
}
