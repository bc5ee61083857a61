//! `lanescope report`: shows a saved profile.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use profile::Profile;
use regex::Regex;
use report::{Report, WarpChoice};

use crate::input::{keep_kernels, open_profile};
use crate::output::print_notices;
use crate::stream::Stream;
use crate::view::View;
use crate::{files, status};

const EXAMPLES: &str = "\
Examples:
  lanescope report profile.json                      The terminal report again
  lanescope report profile.json --html page.html     As a page
  lanescope report profile.json --csv conditionals   What each conditional became, as a table
  lanescope report profile.json --launch 3 --warp    One warp's lanes over time
  lanescope report profile.json --warp main.cu:21    The warp that wastes most on a line
  lanescope report profile.json --metrics branch_efficiency,smsp__inst_executed.sum --csv";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    /// A profile saved with -o, or an Nsight Compute report (.ncu-rep)
    profile: PathBuf,

    /// Print a table; or with --metrics and no table, print those in Nsight Compute's CSV layout
    #[arg(long, value_enum, value_name = "TABLE")]
    csv: Option<Option<Table>>,

    /// Draw a warp's lanes over time: warp N of a launch, or the traced warp that wastes most on a
    /// line [default: the one that wastes most in all]
    #[arg(long, value_name = "N|FILE:LINE", conflicts_with_all = ["csv", "metrics"])]
    warp: Option<Option<WarpChoice>>,

    #[command(flatten)]
    view: View,

    /// Show only the kernels whose names contain a match
    #[arg(long, value_name = "REGEX", help_heading = "Choosing launches")]
    kernel_name: Option<Regex>,

    /// Show only this launch, counted from 0
    #[arg(long, value_name = "N", help_heading = "Choosing launches")]
    launch: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Launches,
    Instructions,
    Conditionals,
    #[value(name = "what_ifs")]
    WhatIfs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let view = &args.view;
    files::claim_input(&args.profile)?;
    view.check(args.csv.is_some())?;
    match (args.csv, view.metrics.is_empty()) {
        (Some(None), true) => {
            bail!("--csv needs a table: launches, instructions, conditionals or what_ifs")
        }
        (Some(Some(_)), false) => bail!("with --metrics, --csv takes no table"),
        _ => {}
    }
    let profile = open_profile(&args.profile)?;
    let report = choose(&profile, &args)?;
    let is_summary = args.csv.is_none() && args.warp.is_none() && view.metrics.is_empty();
    view.warn_of_doubts(&report, is_summary && view.html.is_none());
    view.write_page(&report)?;
    if let Some(Some(table)) = args.csv {
        let table = match table {
            Table::Launches => report::Table::Launches,
            Table::Instructions => report::Table::Instructions,
            Table::Conditionals => report::Table::Conditionals,
            Table::WhatIfs => report::Table::WhatIfs,
        };
        view.emit(Stream::Stdout, |screen| report.write_table(table, screen))?;
    } else if let Some(choice) = &args.warp {
        let warp = report.traced_warp(choice.as_ref())?;
        view.emit(Stream::Stdout, |screen| report.write_warp(&warp, screen))?;
    } else if let Some(page) = view.html.as_deref().filter(|_| view.metrics.is_empty()) {
        status::note(format_args!("wrote {}", page.display()));
    } else {
        view.print(&report, args.csv.is_some(), Stream::Stdout)?;
    }
    if report.is_empty() {
        status::warning("the profile holds no launch");
    }
    print_notices(&profile);
    Ok(ExitCode::SUCCESS)
}

fn choose<'a>(profile: &'a Profile, args: &Args) -> Result<Report<'a>> {
    let mut report = Report::new(profile);
    if let Some(launch) = args.launch {
        report.keep_launch(launch);
        let launches = profile.launches.len();
        ensure!(
            !report.is_empty(),
            "there is no launch {launch}: the profile has {launches}, from 0"
        );
    }
    keep_kernels(&mut report, args.kernel_name.as_ref())?;
    Ok(report)
}
