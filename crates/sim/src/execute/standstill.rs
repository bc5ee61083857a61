//! Detects a standstill: every worker of every running launch is waiting, and none can be released
//! by another.
//!
//! This is termination detection by epochs. The epoch changes whenever a worker starts or stops
//! advancing, since memory may have changed. A worker confirms the epoch when a round that it began
//! in that epoch found all of its warps waiting. Once all workers have confirmed one epoch, each has
//! seen all that the others wrote.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::activity::Activity;

/// The workers of all of a simulator's launches.
#[derive(Default)]
pub(super) struct Census {
    counts: Mutex<Counts>,
    /// Changed only under the lock.
    epoch: AtomicU64,
    changed: Condvar,
}

#[derive(Default)]
struct Counts {
    workers: usize,
    advancing: usize,
    sleeping: usize,
    /// Those that have confirmed this epoch, and the most that any of them does.
    confirmed: usize,
    busiest: Activity,
}

/// One worker's entry. It starts as advancing.
pub(super) struct Member<'a> {
    census: &'a Census,
    is_advancing: bool,
    confirmed: Option<u64>,
}

impl Census {
    pub fn join(&self) -> Member<'_> {
        let mut counts = self.counts();
        counts.workers += 1;
        counts.advancing += 1;
        self.start_epoch(&mut counts);
        Member { census: self, is_advancing: true, confirmed: None }
    }

    pub fn advancing(&self) -> usize {
        self.counts().advancing
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start_epoch(&self, counts: &mut Counts) {
        (counts.confirmed, counts.busiest) = (0, Activity::Idle);
        self.epoch.store(self.epoch.load(Ordering::Relaxed) + 1, Ordering::Release);
    }

    fn wake(&self, counts: &Counts) {
        if counts.sleeping > 0 {
            self.changed.notify_all();
        }
    }
}

impl Member<'_> {
    pub fn epoch(&self) -> u64 {
        self.census.epoch.load(Ordering::Acquire)
    }

    pub fn is_advancing(&self) -> bool {
        self.is_advancing
    }

    pub fn set_advancing(&mut self, is_advancing: bool) {
        let mut counts = self.census.counts();
        counts.advancing += usize::from(is_advancing);
        counts.advancing -= usize::from(std::mem::replace(&mut self.is_advancing, is_advancing));
        self.census.start_epoch(&mut counts);
        if !is_advancing {
            self.census.wake(&counts);
        }
    }

    /// Notes a round of waiting that began in `epoch`. At a standstill, returns the most that any
    /// worker does.
    pub fn confirm(&mut self, epoch: u64, activity: Activity) -> Option<Activity> {
        let mut counts = self.census.counts();
        if epoch != self.epoch() {
            return None;
        }
        counts.busiest = counts.busiest.max(activity);
        if self.confirmed.replace(epoch) != Some(epoch) {
            counts.confirmed += 1;
            if counts.confirmed == counts.workers {
                self.census.wake(&counts);
            }
        }
        (counts.confirmed == counts.workers).then_some(counts.busiest)
    }

    /// Returns early if there is reason to look at memory again.
    pub fn sleep(&self, epoch: u64, longest: Duration) {
        let mut counts = self.census.counts();
        if epoch == self.epoch() {
            counts.sleeping += 1;
            let woken = self.census.changed.wait_timeout(counts, longest);
            woken.unwrap_or_else(PoisonError::into_inner).0.sleeping -= 1;
        }
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        let mut counts = self.census.counts();
        counts.workers -= 1;
        counts.advancing -= usize::from(self.is_advancing);
        self.census.start_epoch(&mut counts);
        self.census.wake(&counts);
    }
}
