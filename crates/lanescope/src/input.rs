//! Opens what `report`, `diff` and `check` are given.

use std::path::Path;

use anyhow::{Result, ensure};
use profile::Profile;
use regex::Regex;
use report::Report;

pub fn open_profile(path: &Path) -> Result<Profile> {
    Ok(Profile::load(path)?)
}

/// Applies `--kernel-name`, which must match something.
pub fn keep_kernels(report: &mut Report, pattern: Option<&Regex>) -> Result<()> {
    let Some(pattern) = pattern else { return Ok(()) };
    let names = report.kernel_names().join("\n  ");
    report.keep_kernels(|own| pattern.is_match(&own.name) || pattern.is_match(&own.symbol));
    ensure!(!report.is_empty(), "no kernel matches `{pattern}`; there are:\n  {names}");
    Ok(())
}
