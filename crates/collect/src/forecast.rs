//! How far a launch has come and how long it will take, for the progress line.

use std::time::{Duration, Instant};

use crate::pace::LONG;

/// A launch that takes longer is told of `--time-limit`.
const TEDIOUS_SECONDS: f64 = 60.0;

/// Keep one for each launch, and ask it a few times a second.
pub struct Forecast {
    started: Instant,
    blocks: u64,
    has_time_limit: bool,
    /// The time and the blocks done when the launch became long. Only from then on are its blocks
    /// scattered, and so their rate is that of the whole.
    base: Option<(Duration, u64)>,
}

impl Forecast {
    pub fn new(blocks: u64, has_time_limit: bool) -> Forecast {
        Forecast { started: Instant::now(), blocks, has_time_limit, base: None }
    }

    /// `3% of 12 min; see --time-limit`
    pub fn describe(&mut self, done: u64) -> String {
        self.describe_at(self.started.elapsed(), done)
    }

    fn describe_at(&mut self, age: Duration, done: u64) -> String {
        let done = done.min(self.blocks);
        let left = (self.blocks - done) as f64;
        let mut text = format!("{}%", (100.0 * done as f64 / self.blocks as f64) as u32);
        if age < LONG || left == 0.0 {
            return text;
        }
        let (then, done_then) = *self.base.get_or_insert((age, done));
        let mut seconds = age.as_secs_f64();
        if done > done_then {
            seconds += left * (age - then).as_secs_f64() / (done - done_then) as f64;
            text += &format!(" of {}", rounded(seconds));
        }
        if seconds > TEDIOUS_SECONDS && !self.has_time_limit {
            text += "; see --time-limit";
        }
        text
    }
}

fn rounded(seconds: f64) -> String {
    match seconds {
        ..100.0 => format!("{seconds:.0} s"),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_first_blocks_do_not_count_towards_the_rate() {
        let mut forecast = Forecast::new(1000, false);
        let mut at = |seconds, done| forecast.describe_at(Duration::from_secs(seconds), done);
        assert_eq!(at(1, 400), "40%");
        assert_eq!(at(2, 401), "40% of 10 min; see --time-limit");
        assert_eq!(at(3, 500), "50% of 13 s");
    }
}
