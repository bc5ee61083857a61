//! `lanescope check`: fails on a budget, or on a regression from a baseline.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use analysis::budget::{Allowance, Budget, Gap};
use analysis::diff::Diff;
use analysis::{Analysis, Summary};
use anyhow::{Result, bail, ensure};
use clap::ArgGroup;
use profile::Profile;
use regex::Regex;
use report::{Checked, Report};

use crate::input::{is_named, keep_kernels, open_profile};
use crate::output::print_notices;
use crate::status;
use crate::stream::Stream;

const EXAMPLES: &str = "\
Examples:
  lanescope check profile.json --max-idle 20
  lanescope check profile.json --kernel-name reduce --max-diverged 0
  lanescope check profile.json --baseline main.json --github

Each limit holds for each kernel, with its launches summed. The exit status is 1 if one is broken,
or if anything but --time-limit cut the run short. An estimate fails only beyond its margin.";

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

    /// The largest share of a kernel's lane slots that may be idle, as reports give it
    #[arg(long, value_name = "PERCENT", value_parser = share, group = "limits")]
    #[arg(help_heading = "Budgets")]
    max_idle: Option<f64>,

    /// The least share of branches that must keep their warp together
    #[arg(long, value_name = "PERCENT", value_parser = share, group = "limits")]
    #[arg(help_heading = "Budgets")]
    min_branch_efficiency: Option<f64>,

    /// The least control-flow efficiency, as Nsight defines it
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

    /// Fail too if a kernel of the baseline was not launched
    #[arg(long, requires = "baseline", help_heading = "Regressions")]
    fail_on_missing: bool,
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
    let mut report = Report::new(&profile);
    if profile.ending.cut_short().is_some() && !profile.ending.is_out_of_time() {
        Stream::Stdout.print(true, |screen| report.write_unchecked(args.github, screen))?;
        print_notices(&profile);
        let reason =
            if profile.has_fault() { "a kernel faulted" } else { "launches may be missing" };
        status::error(format_args!("the check fails, since {reason}"));
        return Ok(ExitCode::FAILURE);
    }
    ensure!(!report.is_empty(), "{} holds no launch to check", args.profile.display());
    keep_kernels(&mut report, args.kernel_name.as_ref())?;
    let is_chosen = |summary: &Summary| report.has_launch(summary.launches[0]);
    let budget = Budget {
        min_branch_efficiency: args.min_branch_efficiency,
        min_control_flow_efficiency: args.min_control_flow_efficiency,
        max_diverged: args.max_diverged,
        max_idle: args.max_idle,
        max_waste: args.max_waste,
    };
    let summaries: Vec<_> =
        Analysis::new(&profile).kernels().into_iter().filter(is_chosen).collect();
    let mut checked = Checked {
        summaries: &summaries,
        violations: summaries.iter().flat_map(|summary| budget.check(summary)).collect(),
        gaps: Vec::new(),
        fail_on_missing: args.fail_on_missing,
    };

    let baseline = args.baseline.as_deref().map(open_baseline).transpose()?;
    let diff = baseline.as_ref().map(|baseline| Diff::new(baseline, &profile));
    if let Some((diff, path)) = diff.as_ref().zip(args.baseline.as_ref()) {
        compare(diff, &args, &mut checked);
        let new = checked.gaps.iter().filter(|gap| matches!(gap, Gap::New(_))).count();
        ensure!(
            new < summaries.len(),
            "{} has none of these kernels:\n  {}\nIt has:\n  {}",
            path.display(),
            report.kernel_names().join("\n  "),
            Report::new(diff.profiles[0]).kernel_names().join("\n  ")
        );
    }

    let root = repository()?;
    Stream::Stdout.print(true, |screen| {
        if args.github {
            report.write_annotations(&checked, &root, screen)?;
        }
        report.write_checked(&checked, screen)
    })?;
    Ok(if checked.failures() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// One that was cut short would let the kernels that it lacks pass as new, unless its user set that limit.
fn open_baseline(path: &Path) -> Result<Profile> {
    let baseline = open_profile(path)?;
    if let Some(ending) =
        Report::new(&baseline).cut_short().filter(|_| !baseline.ending.is_out_of_time())
    {
        bail!("{} cannot be a baseline. {ending}", path.display());
    }
    Ok(baseline)
}

fn compare<'a>(diff: &'a Diff, args: &Args, checked: &mut Checked<'a>) {
    let allowance = Allowance { tolerance: args.tolerance, max_slowdown: args.max_slowdown };
    for kernel in &diff.kernels {
        let sides = kernel.summaries.sides().into_iter().zip(diff.profiles);
        let mut code = sides.filter_map(|(side, profile)| Some(&profile.kernels[side?.kernel]));
        let latest = code.next_back().zip(args.kernel_name.as_ref());
        if latest.is_none_or(|(kernel, pattern)| is_named(kernel, pattern)) {
            let (violations, gap) = allowance.check(diff, kernel);
            checked.violations.extend(violations);
            checked.gaps.extend(gap);
        }
    }
}

/// The checkout that holds the working folder, which need not be the top of GitHub's workspace.
fn repository() -> Result<PathBuf> {
    let here = env::current_dir()?;
    let checkout = here.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
    Ok(checkout.or(env::var_os("GITHUB_WORKSPACE").map(PathBuf::from)).unwrap_or(here))
}
