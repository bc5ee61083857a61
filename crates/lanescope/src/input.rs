//! Opens what `report`, `diff` and `check` are given.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nsight::Recording;
use profile::{Kernel, Profile};
use regex::Regex;
use report::Report;
use toolchain::Toolchain;

use crate::status::StatusLine;

/// A saved profile, or a report of Nsight Compute.
pub fn open_profile(path: &Path) -> Result<Profile> {
    if !nsight::is_report(path) {
        let mut profile = Profile::load(path)?;
        // A profile may name a static kernel with the compiler's hash, which no other build shares.
        profile.kernels.iter_mut().for_each(|kernel| kernel.name = catalog::demangle(&kernel.name));
        return Ok(profile);
    }
    let _status = StatusLine::inline(|| Some("disassembling the report's kernels".into()));
    import(path, || Toolchain::find().context("its machine code is read with nvdisasm"))
}

/// Looks for the toolchain only once the report is known to be sound.
pub fn import(path: &Path, toolchain: impl FnOnce() -> Result<Toolchain>) -> Result<Profile> {
    let read = || -> Result<Profile> {
        let recording = Recording::read(BufReader::new(File::open(path)?))?;
        Ok(recording.to_profile(&toolchain()?)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Applies `--kernel-name`, which must match something.
pub fn keep_kernels(report: &mut Report, pattern: Option<&Regex>) -> Result<()> {
    let Some(pattern) = pattern else { return Ok(()) };
    let names = report.kernel_names().join("\n  ");
    report.keep_kernels(|kernel| is_named(kernel, pattern));
    ensure!(!report.is_empty(), "no kernel matches `{pattern}`; there are:\n  {names}");
    Ok(())
}

pub fn is_named(kernel: &Kernel, pattern: &Regex) -> bool {
    catalog::is_named(&kernel.name, &kernel.symbol, pattern)
}
