//! Runs a shader's launches until the time limit or Ctrl-C, with a line of progress.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use collect::{Forecast, ShaderRun};
use profile::Profile;
use shader::Launch;

use crate::status::StatusLine;
use crate::watchdog::{self, Stop};

/// Keep it until the report is written.
#[derive(Default)]
pub struct Limit {
    /// The time runs from the first launch.
    started: OnceCell<Instant>,
    stop: OnceCell<Stop>,
}

impl Limit {
    /// `run` gets what a [`collect::ShaderWatch`] needs. Launch nothing more once [`Limit::is_reached`].
    pub fn watch(
        &self,
        time_limit: Option<Duration>,
        launch: &Launch,
        run: impl FnOnce(&AtomicU64, Option<Instant>, &AtomicBool) -> ShaderRun,
    ) -> ShaderRun {
        let deadline = time_limit.map(|limit| *self.started.get_or_init(Instant::now) + limit);
        let (started, stop) = (Arc::new(AtomicU64::new(0)), AtomicBool::new(false));
        let (seen, wave) = (started.clone(), launch.wave);
        let mut forecast = Forecast::new(launch.groups(), deadline.is_some());
        let _status = StatusLine::inline(move || {
            Some(format!("waves of {wave}: {}", forecast.describe(seen.load(Relaxed))))
        });
        let (run, stopped) = watchdog::watch(
            deadline,
            || stop.store(true, Relaxed),
            || run(&started, deadline, &stop),
        );
        if let Some(stopped) = stopped {
            self.stop.get_or_init(|| stopped);
        }
        run
    }

    pub fn is_reached(&self) -> bool {
        self.stop.get().is_some()
    }

    /// Makes the profile's ending say so, if the limit was reached.
    pub fn record(&self, profile: &mut Profile) {
        if let Some(stop) = self.stop.get() {
            profile.ending.cut(stop.cause.clone(), None);
        }
    }
}
