//! Runs a command on a real GPU, under Nsight Compute.

use std::process::Command;

use anyhow::{Context, Result};
use device::Filter;
use nsight::Recorder;
use profile::{Notice, Origin, Profile, Severity};
use toolchain::Toolchain;

use super::{Hosted, supervise};
use crate::input::import;
use crate::status::StatusLine;

pub fn measure(program: &Command, toolchain: &Toolchain, filter: &Filter) -> Result<Hosted> {
    let mut scratch = toolchain::scratch_folder()?;
    let recorder = Recorder::new(toolchain.root(), scratch.path())?;
    let progress = StatusLine::footer(recorder.progress());
    let status = supervise(&mut recorder.command(program, filter), None)?;
    drop(progress);

    let mut profile = match (recorder.report(), recorder.error()) {
        (None, Some(error)) => return Err(error.into()),
        (None, None) => {
            let origin =
                Origin::Measured { device: "a GPU".into(), profiler: "Nsight Compute".into() };
            Profile { origin, ..Profile::default() }
        }
        // A long run's counts outlive a failure to read them.
        (Some(report), _) => import(report, || Ok(toolchain.clone()))
            .inspect_err(|_| scratch.disable_cleanup(true))
            .context("the counts were recorded, and the file is kept")?,
    };
    profile.notices.extend(recorder.error().map(|error| Notice {
        severity: Severity::Fault,
        message: error.to_string(),
        instruction: None,
    }));
    let launches = profile.launches.len() as u64;
    let stopped = filter.stop_when_done && filter.launch_count == Some(launches);
    Ok(Hosted { profile, status, stopped })
}
