//! `lanescope check`: fails on a budget, or on a regression from a baseline.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use analysis::budget::{Allowance, Budget};
use analysis::diff::{Diff, Pair};
use analysis::{Analysis, Summary};
use anyhow::{Result, ensure};
use clap::ArgGroup;
use profile::Profile;
use regex::Regex;
use report::Report;

use crate::input::{keep_kernels, open_profile};
use crate::output::{has_fault, print_notices};
use crate::status;
use crate::view::Stream;

const EXAMPLES: &str = "\
Examples:
  lanescope check profile.json --min-control-flow-efficiency 80
  lanescope check profile.json --kernel-name reduce --max-diverged 0
  lanescope check profile.json --baseline main.json --github

Each limit holds for each kernel, with its launches summed. The exit status is 1 if one is broken.";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES, group = ArgGroup::new("limits").required(true).multiple(true))]
#[command(override_usage = "lanescope check [OPTIONS] <BUDGET|--baseline PROFILE>... PROFILE")]
pub struct Args {
    /// A profile, or an Nsight Compute report
    profile: PathBuf,

    /// Check only the kernels whose names contain a match
    #[arg(long, value_name = "REGEX")]
    kernel_name: Option<Regex>,

    /// Also print annotations for GitHub Actions
    #[arg(long)]
    github: bool,

    /// The least share of branches that must keep their warp together
    #[arg(long, value_name = "PERCENT", value_parser = share, group = "limits")]
    #[arg(help_heading = "Budgets")]
    min_branch_efficiency: Option<f64>,

    /// The least share of lane slots that must do work
    #[arg(long, value_name = "PERCENT", value_parser = share, group = "limits")]
    #[arg(help_heading = "Budgets")]
    min_control_flow_efficiency: Option<f64>,

    /// The most branches and exits that may diverge
    #[arg(long, value_name = "N", group = "limits", help_heading = "Budgets")]
    max_diverged: Option<u64>,

    /// The largest share of a kernel's lane slots that one line may leave idle
    #[arg(long, value_name = "PERCENT", value_parser = share, group = "limits")]
    #[arg(help_heading = "Budgets")]
    max_waste: Option<f64>,

    /// Fail if either efficiency is lower than in this profile
    #[arg(long, value_name = "PROFILE", group = "limits", help_heading = "Regressions")]
    baseline: Option<PathBuf>,

    /// The percentage points by which an efficiency may fall
    #[arg(long, value_name = "POINTS", value_parser = share, default_value_t = 1.0)]
    #[arg(requires = "baseline", help_heading = "Regressions")]
    tolerance: f64,

    /// Fail too if the estimated cycles for each warp grow by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    #[arg(requires = "baseline", help_heading = "Regressions")]
    max_slowdown: Option<f64>,
}

fn percentage(text: &str) -> Result<f64> {
    let value: f64 = text.trim_end_matches('%').parse()?;
    ensure!(value.is_finite() && value >= 0.0, "it must be 0 or more");
    Ok(value)
}

fn share(text: &str) -> Result<f64> {
    let value = percentage(text)?;
    ensure!(value <= 100.0, "it must be from 0 to 100");
    Ok(value)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let profile = open_profile(&args.profile)?;
    if has_fault(&profile) {
        print_notices(&profile);
        status::error("the check fails, since a kernel faulted in this profile");
        return Ok(ExitCode::FAILURE);
    }
    let mut report = Report::new(&profile);
    ensure!(!report.is_empty(), "{} holds no launch to check", args.profile.display());
    keep_kernels(&mut report, args.kernel_name.as_ref())?;
    let is_chosen = |summary: &Summary| report.has_launch(summary.launches[0]);
    let budget = Budget {
        min_branch_efficiency: args.min_branch_efficiency,
        min_control_flow_efficiency: args.min_control_flow_efficiency,
        max_diverged: args.max_diverged,
        max_waste: args.max_waste,
    };
    let summaries: Vec<_> =
        Analysis::new(&profile).kernels().into_iter().filter(is_chosen).collect();
    let mut violations: Vec<_> = summaries.iter().flat_map(|own| budget.check(own)).collect();

    let baseline = args.baseline.as_deref().map(open_profile).transpose()?;
    let mut kernels = baseline.as_ref().map_or(Vec::new(), |own| Diff::new(own, &profile).kernels);
    kernels.retain(|kernel| kernel.summaries.sides()[1].is_some_and(is_chosen));
    if let Some(path) = &args.baseline {
        note_new_kernels(&profile, kernels.iter().map(|kernel| &kernel.summaries), path)?;
    }
    let allowance = Allowance { tolerance: args.tolerance, max_slowdown: args.max_slowdown };
    violations.extend(kernels.iter().flat_map(|kernel| allowance.check(kernel)));

    let root = repository()?;
    let printed = Stream::Stdout.print(true, |terminal, out| {
        if args.github {
            report.write_annotations(&violations, &root, &mut *out)?;
        }
        report.write_violations(&violations, summaries.len(), terminal, out)
    });
    // A reader that closes the pipe early must not turn a failure into a success.
    if violations.is_empty() { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

/// The checkout that holds the working folder, which need not be the top of GitHub's workspace.
fn repository() -> Result<PathBuf> {
    let here = env::current_dir()?;
    let checkout = here.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
    Ok(checkout.or(env::var_os("GITHUB_WORKSPACE").map(PathBuf::from)).unwrap_or(here))
}

fn note_new_kernels<'a>(
    profile: &Profile,
    kernels: impl ExactSizeIterator<Item = &'a Pair<Summary>>,
    baseline: &Path,
) -> Result<()> {
    let all = kernels.len();
    let new = kernels.filter_map(|pair| match pair {
        Pair::After(summary) => Some(&profile.kernels[summary.kernel].name),
        _ => None,
    });
    let new: Vec<_> = new.collect();
    ensure!(new.len() < all, "{} has none of these kernels", baseline.display());
    for name in new {
        status::note(format_args!("{name:?} is not in the baseline"));
    }
    Ok(())
}
