//! `lanescope diff`: compares two profiles.

use std::path::PathBuf;
use std::process::ExitCode;

use analysis::diff::Diff;
use anyhow::Result;
use profile::Origin;
use report::Comparison;

use crate::input::open_profile;
use crate::stream::Stream;
use crate::{files, formats, status};

const EXAMPLES: &str = "\
Examples:
  lanescope diff before.json after.json    What an edit did to each kernel and conditional
  lanescope diff before.json after.json --html diff.html
                                           The same as a page, with both sources side by side
  lanescope diff sim.json gpu.json         Every instruction that a real GPU counted differently";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    /// A profile, or an Nsight Compute report
    before: PathBuf,

    /// The one to compare it with
    after: PathBuf,

    /// What to compare [default: instructions if only one was simulated, else conditionals]
    #[arg(long, value_enum)]
    by: Option<Unit>,

    /// Leave no changed line out
    #[arg(long)]
    all: bool,

    /// Write a page with both versions side by side, in place of the text [default: lanescope-diff.html]
    #[arg(long, value_name = "FILE", conflicts_with = "by")]
    #[arg(num_args = 0..=1, default_missing_value = "lanescope-diff.html")]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unit {
    Conditionals,
    Instructions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    [&args.before, &args.after].into_iter().try_for_each(|path| files::claim_input(path))?;
    args.html.as_deref().map_or(Ok(()), files::claim_output)?;
    formats::check_name(args.html.as_deref(), "HTML", &["html", "htm"])?;
    let (before, after) = (open_profile(&args.before)?, open_profile(&args.after)?);
    let one_simulated = (before.origin == Origin::Simulated) != (after.origin == Origin::Simulated);
    let unit = if one_simulated { Unit::Instructions } else { Unit::Conditionals };
    let comparison = Comparison::new(Diff::new(&before, &after));
    if let Some(path) = &args.html {
        profile::write_atomically(path, |out| comparison.write_page(out))?;
        status::note(format_args!("wrote {}", path.display()));
        return Ok(ExitCode::SUCCESS);
    }
    Stream::Stdout.print(args.all, |screen| match args.by.unwrap_or(unit) {
        Unit::Conditionals => comparison.write_kernels(screen),
        Unit::Instructions => comparison.write_instructions(screen),
    })?;
    Ok(ExitCode::SUCCESS)
}
