//! How fast a worker runs while all of its warps wait.
//!
//! Work is about a thousand times slower here than on a GPU, and polling is faster. Left alone, a
//! wait would reach its time limit or its last try long before what it waits for had happened. So:
//!
//! | While | The clock of a waiting warp | The worker |
//! |---|---|---|
//! | Anything on the device can advance | Is held | Backs off exponentially |
//! | Only the host can, for a moment | Is held | Backs off, if its warps do nothing but wait |
//! | Only the host can, after that | Runs | Polls no faster than a GPU |
//! | Nothing can, or the host is long overdue | Runs | Runs one warp on to its limit |

use std::thread;
use std::time::{Duration, Instant};

use super::activity::{Activity, Pace, Round};
use super::standstill::Member;
use crate::{Limits, Outside};

/// A GPU takes about this long to poll global or host memory once.
const POLL: Duration = Duration::from_micros(1);
/// A running host may have lost its core, or be just about to write.
const GRACE: Duration = Duration::from_millis(250);
const LONGEST_SLEEP: Duration = Duration::from_millis(10);
/// The system does not sleep for less.
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);

/// Lasts while a worker waits without a break.
pub(super) struct Wait {
    began: Instant,
    round_began: Instant,
    /// Who alone could end the standstill, and since when.
    standstill: Option<(Outside, Instant)>,
    /// When a GPU would have made the polls that were made so far.
    due: Instant,
    rounds: u32,
}

impl Wait {
    pub fn new() -> Wait {
        let now = Instant::now();
        Wait { began: now, round_began: now, standstill: None, due: now, rounds: 0 }
    }

    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    /// Whether the host was waited for in vain, so that it need not be given more grace.
    pub fn has_outlasted_grace(&self) -> bool {
        matches!(self.standstill, Some((Outside::HostRuns, since)) if since.elapsed() >= GRACE)
    }

    /// Passes the time after a round that began in `epoch`. Returns the pace of the next.
    /// `standstill` is the most that any worker does, if there is one.
    pub fn pass_time(
        &mut self,
        member: &Member,
        epoch: u64,
        round: Round,
        standstill: Option<(Activity, Outside)>,
        grants_grace: bool,
        limits: Limits,
    ) -> Pace {
        let now = Instant::now();
        let pace = match standstill {
            None | Some((_, Outside::DeviceWorks)) => {
                self.standstill = None;
                self.back_off(member, epoch, round.activity, now);
                Pace::Held
            }
            Some((busiest, outside)) => {
                let known = self.standstill.filter(|&(before, _)| before == outside);
                let lasted = now - self.standstill.insert(known.unwrap_or((outside, now))).1;
                let host_runs = outside == Outside::HostRuns;
                let is_held = host_runs && grants_grace && lasted < GRACE;
                if lasted >= patience(outside, limits) {
                    Pace::GivingUp(busiest)
                } else if is_held && round.activity == Activity::Idle {
                    self.back_off(member, epoch, round.activity, now);
                    Pace::Held
                } else {
                    self.keep_to_real_time(member, epoch, round, host_runs, now);
                    if is_held { Pace::Held } else { Pace::RealTime }
                }
            }
        };
        (self.round_began, self.rounds) = (Instant::now(), self.rounds.saturating_add(1));
        pace
    }

    /// Adds at most a quarter to the length of the wait.
    fn back_off(&self, member: &Member, epoch: u64, activity: Activity, now: Instant) {
        let pause = ((now - self.began) / 4).min(LONGEST_SLEEP);
        if pause < SHORTEST_SLEEP {
            thread::yield_now();
            while now.elapsed() < pause && member.epoch() == epoch {
                thread::yield_now();
            }
            return;
        }
        // However often others start and stop, they get most of this core.
        let rest = (3 * (now - self.round_began)).min(pause / 2);
        if activity == Activity::Idle && rest >= SHORTEST_SLEEP {
            thread::sleep(rest);
        }
        member.sleep(epoch, pause.saturating_sub(now.elapsed()));
    }

    fn keep_to_real_time(
        &mut self,
        member: &Member,
        epoch: u64,
        round: Round,
        host_runs: bool,
        now: Instant,
    ) {
        self.due = self.due.max(self.round_began) + POLL * round.polls;
        if host_runs && round.activity == Activity::Idle {
            // Many waiting warps are slower than a GPU's, and would take the host's core.
            self.due = self.due.max(now + 3 * (now - self.round_began));
        }
        self.due = self.due.min(now + LONGEST_SLEEP);
        if self.due > now + SHORTEST_SLEEP {
            member.sleep(epoch, self.due - now);
        }
    }
}

/// How long a standstill may last. A higher limit on instructions lengthens it in proportion.
fn patience(outside: Outside, limits: Limits) -> Duration {
    let seconds = match outside {
        Outside::Nobody => 0,
        Outside::HostWaits => 5,
        Outside::HostRuns | Outside::DeviceWorks => 300,
    };
    Duration::from_secs(seconds * (limits.max_steps / Limits::default().max_steps).max(1))
}
