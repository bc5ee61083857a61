//! What becomes of a new profile: the last step of `run`, `kernel` and `shader`.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use profile::{Notice, Profile, Severity};
use report::Report;

use crate::status;
pub use crate::view::Stream;
use crate::view::View;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Save the profile, for `report`, `diff` and `check`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    view: View,

    /// Print --metrics in Nsight Compute's CSV layout
    #[arg(long, requires = "metrics")]
    csv: bool,
}

impl Output {
    /// Finds a bad path or metric before the work is done. No output may replace `input`.
    pub fn check(&self, input: &Path) -> Result<()> {
        self.view.check(input, self.output.as_deref())
    }

    /// Whether the profile outlives the terminal report, as a file or a page.
    #[cfg(feature = "shader")]
    pub fn is_kept(&self) -> bool {
        self.output.is_some() || self.view.html.is_some()
    }

    /// Saves and shows the profile. One step's failure does not stop the others.
    pub fn present(&self, profile: &Profile, stream: Stream) -> Result<()> {
        let saved = self.output.as_deref().map_or(Ok(()), |path| save(profile, path));
        let report = Report::new(profile);
        let page = self.view.write_page(&report);
        let printed = self.view.print(&report, self.csv, stream);
        print_notices(profile);
        saved.and(page).and(printed)
    }
}

pub fn has_fault(profile: &Profile) -> bool {
    notices(profile).any(|notice| notice.severity == Severity::Fault)
}

fn notices(profile: &Profile) -> impl Iterator<Item = &Notice> {
    profile.launches.iter().flat_map(|launch| &launch.notices).chain(&profile.notices)
}

/// Several launches or processes may have said the same thing; it is printed once.
pub fn print_notices(profile: &Profile) {
    let mut seen = HashSet::new();
    for notice in notices(profile).filter(|notice| seen.insert(&notice.message)) {
        match notice.severity {
            Severity::Warning => status::warning(&notice.message),
            Severity::Fault => status::error(&notice.message),
        }
    }
}

/// Fails unless a file can be put at `path` without replacing `input`. Changes nothing.
pub fn check_writable(path: &Path, input: &Path) -> Result<()> {
    let probe = || {
        let Ok(target) = fs::canonicalize(path) else {
            ensure!(
                path.file_name().is_some() && !path.to_string_lossy().ends_with('/'),
                "it names no file"
            );
            return probe_folder_of(path);
        };
        if target.is_dir() {
            bail!("it is a folder");
        }
        if !target.is_file() {
            return Ok(());
        }
        ensure!(!fs::canonicalize(input).is_ok_and(|input| input == target), "it is the input");
        OpenOptions::new().append(true).open(&target)?;
        probe_folder_of(&target)
    };
    probe().with_context(|| format!("cannot write {}", path.display()))
}

fn probe_folder_of(path: &Path) -> Result<()> {
    // A pipe such as /dev/stdout has no canonical path.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Ok(());
    }
    let path = std::path::absolute(path)?;
    tempfile::tempfile_in(path.parent().unwrap_or(&path))?;
    Ok(())
}

/// A profile may have taken hours, so if `path` fails it is kept in the temporary folder.
fn save(profile: &Profile, path: &Path) -> Result<()> {
    let Err(error) = profile.save(path) else { return Ok(()) };
    let rescue = || -> Result<PathBuf> {
        let spare = tempfile::Builder::new().prefix("lanescope-").suffix(".json").tempfile()?;
        profile.save(spare.path())?;
        Ok(spare.keep()?.1)
    };
    if let Ok(spare) = rescue() {
        status::note(format_args!("the profile was saved as {} instead", spare.display()));
    }
    Err(error.into())
}
