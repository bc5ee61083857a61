//! The command line. Knows nothing of what instructions do.

#![forbid(unsafe_code)]

mod arguments;
mod commands;
mod hosting;
mod input;
mod options;
mod output;
mod status;
mod view;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// The exit status when lanescope itself cannot do what was asked.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    commands::Cli::parse().command.run().unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        let cause = error.root_cause().downcast_ref::<io::Error>();
        if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        status::error(format_args!("{error:#}"));
        ExitCode::from(TROUBLE)
    })
}
