//! Runs a command with lanescope's library in the place of CUDA's, and gathers what it recorded.

mod gpu;
mod library;
mod linkage;
mod process;
mod relay;

use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use device::{Filter, Options, Settings, hosting};
use profile::{Ending, Profile};
use toolchain::{Cache, TOOLKIT_VARIABLE, Toolchain};

use crate::status::StatusLine;
pub use gpu::measure;
pub use linkage::Linkage;
pub use process::{Exit, exit_code, supervise};

/// How a hosted command went.
pub struct Hosted {
    pub profile: Profile,
    pub exit: Exit,
    /// It was ended because the chosen launches were done.
    pub stopped: bool,
}

impl Hosted {
    fn new(mut profile: Profile, exit: Exit, stopped: bool) -> Hosted {
        profile.end_at_fault();
        if !stopped {
            exit.record(&mut profile.ending);
        } else if profile.ending == Ending::Finished {
            profile.ending = Ending::Stopped;
        }
        Hosted { profile, exit, stopped }
    }
}

pub fn host(
    mut command: Command,
    linkage: &Linkage,
    toolchain: &Toolchain,
    options: Options,
    filter: Filter,
) -> Result<Hosted> {
    let scratch = toolchain::scratch_folder()?;
    let journal = scratch.path();
    let settings = Settings { options, filter, journal: journal.to_owned() };
    command.env(Settings::VARIABLE, settings.to_json()?);
    command.env(TOOLKIT_VARIABLE, toolchain.root()).env(Cache::VARIABLE, toolchain.cache().root());
    library::preload(&mut command, toolchain, journal, |exports, path| {
        linkage.build_stubs(exports, path)
    })?;

    let watched = journal.to_owned();
    let progress = StatusLine::footer(move || hosting::progress(&watched));
    let deadline = settings.options.deadline();
    let is_over =
        || settings.is_done() || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let may_end_early = settings.filter.stop_when_done || deadline.is_some();
    let exit = supervise(&mut command, may_end_early.then_some(&is_over))?;
    drop(progress);
    Ok(Hosted::new(profile::merge_journals(journal)?, exit, settings.is_done()))
}
