//! Runs a command with lanescope's library in the place of CUDA's, and gathers what it recorded.

mod gpu;
mod library;
mod linkage;
mod process;

use std::process::{Command, ExitStatus};

use anyhow::Result;
use device::{Filter, Options, Settings, hosting};
use profile::Profile;
use toolchain::{Cache, TOOLKIT_VARIABLE, Toolchain};

use crate::status::StatusLine;
pub use gpu::measure;
pub use linkage::Linkage;
pub use process::{exit_code, supervise};

/// How a hosted command went.
pub struct Hosted {
    pub profile: Profile,
    pub status: ExitStatus,
    /// It was ended because the chosen launches were done.
    pub stopped: bool,
}

pub fn host(
    mut command: Command,
    toolchain: &Toolchain,
    options: Options,
    filter: Filter,
) -> Result<Hosted> {
    let scratch = toolchain::scratch_folder()?;
    let journal = scratch.path();
    let settings = Settings { options, filter, journal: journal.to_owned() };
    command.env(Settings::VARIABLE, settings.to_json()?);
    command.env(TOOLKIT_VARIABLE, toolchain.root()).env(Cache::VARIABLE, toolchain.cache().root());
    library::preload(&mut command, toolchain, journal)?;

    let watched = journal.to_owned();
    let progress = StatusLine::footer(move || hosting::progress(&watched));
    let is_done = || settings.is_done();
    let status = supervise(&mut command, settings.filter.stop_when_done.then_some(&is_done))?;
    drop(progress);
    Ok(Hosted { profile: profile::merge_journals(journal)?, status, stopped: is_done() })
}
