//! What every form of report says first of a run that was cut short.

use profile::{Basis, Cause, CutShort};

use crate::Report;
use crate::names::short_name;

impl Report<'_> {
    /// How the run ended and what the figures therefore cover. `None` for a whole run.
    pub fn cut_short(&self) -> Option<String> {
        let CutShort { cause, kernel } = self.profile.ending.cut_short()?;
        let kernel = kernel.as_deref().map(|name| format!("`{}`", short_name(name)));
        let place = kernel.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        let how = match cause {
            Cause::Fault => format!("{place} by a fault"),
            Cause::Signal(signal) => format!("{place} by {signal}"),
            Cause::TimeLimit => format!("{place} by the time limit"),
            Cause::Status(status) => format!("{place}: the program failed with status {status}"),
            Cause::AbandonedLaunch => format!("{place}: its process ended during the launch"),
            Cause::RefusedLaunch => {
                format!(": a launch of {} was refused", kernel.as_deref().unwrap_or("a kernel"))
            }
        };
        let launches = &self.profile.launches;
        let coverage = if launches.is_empty() {
            "No launch finished.".to_owned()
        } else if launches.iter().any(|launch| launch.has_fault()) {
            format!("The figures cover only the {}s that ran before it.", self.warp())
        } else if let Some(estimate) = launches.iter().rev().find_map(|launch| launch.estimate) {
            match estimate.basis {
                Basis::Unscaled => "The launch in flight is counted as far as it got.".to_owned(),
                _ => "The figures of the launch in flight are estimates.".to_owned(),
            }
        } else {
            "The figures cover only the launches that finished.".to_owned()
        };
        Some(format!("The run was cut short{how}. {coverage}"))
    }
}
