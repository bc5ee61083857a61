//! What becomes of a new profile: the last step of `run`, `kernel` and `shader`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use profile::{Profile, Severity};
use report::Report;

pub use crate::stream::Stream;
use crate::view::View;
use crate::{files, formats, interrupt, status};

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
        files::claim_input(input)?;
        self.output.as_deref().map_or(Ok(()), files::claim_output)?;
        self.view.check(self.csv)?;
        formats::check_name(self.output.as_deref(), "a profile in JSON", &["json"])
    }

    /// Whether the profile outlives the terminal report, as a file or a page.
    #[cfg(feature = "shader")]
    pub fn is_kept(&self) -> bool {
        self.output.is_some() || self.view.html.is_some()
    }

    /// Saves and shows the profile. One step's failure does not stop the others.
    #[cfg(feature = "shader")]
    pub fn present(&self, profile: &Profile, stream: Stream) -> Result<()> {
        self.save(profile).and(self.show(profile, stream))
    }

    pub fn save(&self, profile: &Profile) -> Result<()> {
        let path = self.output.as_deref();
        interrupt::deferred_during(|| path.map_or(Ok(()), |path| save_or_rescue(profile, path)))
    }

    pub fn show(&self, profile: &Profile, stream: Stream) -> Result<()> {
        let report = Report::new(profile);
        let page =
            unless_kept(self.view.html.as_deref(), profile, || self.view.write_page(&report));
        self.view.warn_of_doubts(&report, self.view.metrics.is_empty());
        let print = || self.view.print(&report, self.csv, stream);
        let printed = unless_kept(self.view.log_path(), profile, print);
        print_notices(profile);
        let paths = [self.output.as_deref(), self.view.html.as_deref(), self.view.log_path()];
        if profile.is_void() && paths.iter().any(Option::is_some) {
            status::note("no earlier file is replaced, since no launch finished");
        }
        page.and(printed)
    }
}

/// Lets `write` replace the file at `path`, unless that would lose more than it gains.
fn unless_kept(
    path: Option<&Path>,
    profile: &Profile,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_earlier = |path: &&Path| {
        !profile::is_stream(path) && path.metadata().is_ok_and(|earlier| earlier.len() > 0)
    };
    let Some(path) = path.filter(is_earlier) else { return write() };
    // Which files the code includes is known only now.
    let is_source = profile.files.iter().any(|file| files::are_same(path, file.path.as_ref()));
    ensure!(!is_source, "cannot write {}: it is a source of the code that ran", path.display());
    if profile.is_void() { Ok(()) } else { write() }
}

/// Several launches or processes may have said the same thing; it is printed once.
pub fn print_notices(profile: &Profile) {
    let mut seen = HashSet::new();
    for notice in profile.all_notices().filter(|notice| seen.insert(&notice.message)) {
        match notice.severity {
            Severity::Warning => status::warning(&notice.message),
            Severity::Fault => status::error(&notice.message),
        }
    }
}

/// A profile may have taken hours, so if `path` fails it is kept in the temporary folder.
fn save_or_rescue(profile: &Profile, path: &Path) -> Result<()> {
    let Err(error) = unless_kept(Some(path), profile, || Ok(profile.save(path)?)) else {
        return Ok(());
    };
    let rescue = || -> Result<PathBuf> {
        let spare = tempfile::Builder::new().prefix("lanescope-").suffix(".json").tempfile()?;
        profile.save(spare.path())?;
        Ok(spare.keep()?.1)
    };
    if let Ok(spare) = rescue() {
        status::note(format_args!("the profile was saved as {} instead", spare.display()));
    }
    Err(error)
}
