//! Saves an estimate of a long launch now and then. Ctrl-C or the time limit may end the process at
//! any moment, and the latest estimate is then what the profile gets.
//!
//! No worker waits for another. When a checkpoint is due, each posts a copy of what it has seen. The
//! first to look again a little later makes the estimate from the latest copies.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use profile::Counts;

use super::observations::Observations;
use crate::estimate::Strata;
use crate::pace::Pace;

/// How long the other workers have to post.
const POSTING: Duration = Duration::from_millis(40);

#[derive(Clone)]
pub(super) struct Snapshot {
    pub observations: Observations,
    pub counts: Counts,
    pub strata: Strata,
    pub depends_on_timing: bool,
}

pub(super) struct Board<'a> {
    pace: Pace,
    save: &'a (dyn Fn(Vec<Snapshot>) + Sync),
    posted: Mutex<HashMap<ThreadId, Snapshot>>,
    /// The number of the last checkpoint that was saved.
    saved: AtomicU32,
}

impl<'a> Board<'a> {
    pub fn new(pace: Pace, save: &'a (dyn Fn(Vec<Snapshot>) + Sync)) -> Board<'a> {
        Board { pace, save, posted: Mutex::default(), saved: AtomicU32::new(0) }
    }

    /// `last` is the checkpoint that this worker last posted for. Returns the one it has now.
    pub fn attend(&self, last: u32, snapshot: impl FnOnce() -> Snapshot) -> u32 {
        let now = Instant::now();
        let due = self.pace.checkpoints(now);
        if due > last {
            self.post(snapshot());
        }
        let ripe = now.checked_sub(POSTING).map_or(0, |earlier| self.pace.checkpoints(earlier));
        if ripe > self.saved.load(Relaxed) && ripe > self.saved.fetch_max(ripe, Relaxed) {
            let posted = self.posted.lock().unwrap_or_else(PoisonError::into_inner).clone();
            (self.save)(posted.into_values().collect());
        }
        due
    }

    pub fn post(&self, snapshot: Snapshot) {
        let mut posted = self.posted.lock().unwrap_or_else(PoisonError::into_inner);
        posted.insert(thread::current().id(), snapshot);
    }
}
