//! What one worker has seen of a launch, or several together.

use profile::Balance;

use super::paths::WarpPaths;
use super::tally::Tally;
use crate::map::Mapper;
use crate::trace::WarpTrace;

#[derive(Clone)]
pub(super) struct Observations {
    pub tally: Tally,
    pub mapper: Option<Mapper>,
    pub traces: Vec<WarpTrace>,
    pub paths: Vec<WarpPaths>,
    pub balance: Balance,
}

impl Observations {
    pub fn merge(mut self, other: Observations) -> Observations {
        self.balance = self.balance.merge(other.balance);
        self.tally.merge(&other.tally);
        if let (Some(mapper), Some(other)) = (&mut self.mapper, &other.mapper) {
            mapper.merge(other);
        }
        self.traces.extend(other.traces);
        self.paths.extend(other.paths);
        self
    }
}
