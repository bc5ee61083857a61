//! How a run ended, which decides whether its profile can stand for the whole program.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Basis, Launch, Notice, Profile, Severity};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It ran to its end.
    #[default]
    Finished,
    /// `--stop-when-done` ended it, with every chosen launch counted.
    Stopped,
    /// Launches may be missing.
    CutShort(CutShort),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CutShort {
    pub cause: Cause,
    /// The demangled name of the kernel that was running or was refused, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A kernel or shader faulted, or a call could not be carried out. A notice has the details.
    Fault,
    /// By its name, such as SIGINT.
    Signal(String),
    /// A GPU would not have started a launch. A notice says why.
    RefusedLaunch,
    /// `--time-limit` ended it.
    TimeLimit,
    /// The program's exit status, which is not 0.
    Status(i32),
    /// A process ended during a launch, although the command that started it succeeded.
    AbandonedLaunch,
}

impl Ending {
    /// `None` for a whole run.
    pub fn cut_short(&self) -> Option<&CutShort> {
        match self {
            Ending::Finished | Ending::Stopped => None,
            Ending::CutShort(cut) => Some(cut),
        }
    }

    /// Whether nothing went wrong but that `--time-limit` was reached.
    pub fn is_out_of_time(&self) -> bool {
        self.cut_short().is_some_and(|cut| cut.cause == Cause::TimeLimit)
    }

    /// Records a cause. Of several, the one that best explains the others is kept.
    pub fn cut(&mut self, cause: Cause, kernel: Option<String>) {
        let earlier = self.cut_short();
        if earlier.is_some_and(|earlier| earlier.cause.rank() >= cause.rank()) {
            return;
        }
        let running = earlier.filter(|earlier| earlier.cause != Cause::RefusedLaunch);
        let kernel = kernel.or(running.and_then(|earlier| earlier.kernel.clone()));
        *self = Ending::CutShort(CutShort { cause, kernel });
    }
}

impl Cause {
    /// Programs abort after a fault, and return an error after a refusal.
    fn rank(&self) -> u8 {
        match self {
            Cause::AbandonedLaunch => 0,
            Cause::Status(_) => 1,
            Cause::TimeLimit => 2,
            Cause::RefusedLaunch => 3,
            Cause::Signal(_) => 4,
            Cause::Fault => 5,
        }
    }
}

impl Launch {
    /// Whether its counts cover only what ran before a fault or the end of the run.
    pub fn is_partial(&self) -> bool {
        self.has_fault() || self.estimate.is_some_and(|estimate| estimate.basis == Basis::Unscaled)
    }

    pub fn has_fault(&self) -> bool {
        self.notices.iter().any(|notice| notice.severity == Severity::Fault)
    }
}

impl Profile {
    /// Those of its launches, then the rest.
    pub fn all_notices(&self) -> impl Iterator<Item = &Notice> {
        self.launches.iter().flat_map(|launch| &launch.notices).chain(&self.notices)
    }

    pub fn has_fault(&self) -> bool {
        self.all_notices().any(|notice| notice.severity == Severity::Fault)
    }

    /// Whether the run failed before any launch was counted.
    pub fn is_void(&self) -> bool {
        self.launches.is_empty() && self.ending.cut_short().is_some()
    }

    /// Makes the ending agree with the notices.
    pub fn end_at_fault(&mut self) {
        if self.has_fault() {
            let partial = self.launches.iter().find(|launch| launch.has_fault());
            let kernel = partial.map(|launch| self.kernel_of(launch).name.clone());
            self.ending.cut(Cause::Fault, kernel);
        }
    }
}
