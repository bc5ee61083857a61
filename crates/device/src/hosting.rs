//! What `lanescope run` and the processes that it hosts tell each other.
//!
//! Settings go down in one environment variable. Everything that comes back is a file in the
//! journal folder, so that it outlives a process that crashes.

use std::ffi::CStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use catalog::Filter;
use serde::{Deserialize, Serialize};

/// Its length is the number of chosen launches that have finished, if the run is to stop after them.
pub(crate) const FINISHED: &str = "finished";
const PROGRESS_EXTENSION: &str = "progress";

/// AddressSanitizer stops unless it is loaded first, lest another library replace `malloc`, which
/// lanescope's does not.
pub const ASAN_OPTIONS: &CStr = c"verify_asan_link_order=0";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub options: Options,
    pub filter: Filter,
    /// An existing folder, shared by all processes of the run.
    pub journal: PathBuf,
}

/// How kernels are simulated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// 90 is sm_90.
    pub arch: u32,
    /// All cores if `None`.
    pub threads: Option<usize>,
    /// The simulator's own limit if `None`.
    pub max_steps: Option<u64>,
    pub counts_only: bool,
    pub tolerate_overruns: bool,
    /// When `--time-limit` ends the run.
    pub deadline: Option<SystemTime>,
}

impl Options {
    /// By this process's clock.
    pub fn deadline(&self) -> Option<Instant> {
        let left = self.deadline?.duration_since(SystemTime::now()).unwrap_or_default();
        Some(Instant::now() + left)
    }
}

impl Settings {
    /// The environment variable that holds [`Settings::to_json`].
    pub const VARIABLE: &str = "LANESCOPE_SETTINGS";

    /// Fails if the journal's path is not UTF-8.
    pub fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    /// `None` in a process that lanescope did not start.
    pub fn from_environment() -> Option<Settings> {
        serde_json::from_str(&std::env::var(Settings::VARIABLE).ok()?).ok()
    }

    /// Whether the chosen launches are done, in all processes, and the run is to end there.
    pub fn is_done(&self) -> bool {
        let finished = fs::metadata(self.journal.join(FINISHED));
        finished.is_ok_and(|finished| Some(finished.len()) == self.filter.launch_count)
    }
}

/// One line on what the process that reported last is doing.
pub fn progress(journal: &Path) -> Option<String> {
    let entries = fs::read_dir(journal).ok()?.flatten();
    let newest = entries
        .filter(|entry| entry.path().extension().is_some_and(|found| found == PROGRESS_EXTENSION))
        .max_by_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok())?;
    Some(fs::read_link(newest.path()).ok()?.display().to_string())
}

pub(crate) fn progress_file(journal: &Path) -> PathBuf {
    journal.join(format!("{}.{PROGRESS_EXTENSION}", std::process::id()))
}
