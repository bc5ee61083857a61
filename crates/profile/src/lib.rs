//! What was counted, and its file format. Knows nothing of how it was counted.
//!
//! A [`Profile`] holds each source file, kernel and distinct table of counts once, and launches
//! refer to them by index. One that [`Profile::load`] returns has been checked, so its indices are
//! in range and sums of its counts fit in a `u64`.

mod builder;
mod caller;
mod cells;
mod code;
mod compilation;
mod counts;
mod dependence;
mod ending;
mod estimate;
mod file;
mod journal;
mod launch;
mod regrouping;
mod replace;
mod samples;
mod schedule;
mod shading;
mod traffic;
mod validate;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use builder::{Builder, NewLaunch, Sink};
pub use caller::{Caller, PythonLine, Unprofiled};
pub use cells::Cells;
pub use code::{
    Construct, Flow, Function, Hint, Instruction, Kernel, KnownConditional, Position, SourceFile,
    Target, without_parameters, without_template_arguments,
};
pub use compilation::{Compilation, CompiledConditional, Form, OtherForm};
pub use counts::{Counts, InstructionCounts};
pub use dependence::{AssumedInput, Dependence};
pub use ending::{Cause, CutShort, Ending};
pub use estimate::{Basis, Estimate, Margin};
pub use file::{Error, FORMAT, MAX_FILE_BYTES, schema};
pub use journal::{Journal, merge_journals};
pub use launch::{Dim3, Launch, Notice, Pixels, Severity, TimingCause, TimingKind};
pub use regrouping::{BasicBlock, PathClass, Rearranged, Regrouping, Reshaping, Sorting};
pub use replace::{ignore_closed_pipe, is_stream, write_atomically};
pub use samples::{GridMap, Samples, SplitCells, Trace, TraceStep};
pub use schedule::{Balance, Schedule};
pub use shading::{Draw, Language, Obstacle, Shading, Sides, Work};
pub use traffic::{Accesses, Array, Footprint, Traffic};

/// Everything that a report needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// What was profiled, as its words on the command line.
    #[serde(default)]
    pub command: Vec<String>,
    pub origin: Origin,
    /// How the run ended.
    #[serde(default)]
    pub ending: Ending,
    pub files: Vec<SourceFile>,
    pub kernels: Vec<Kernel>,
    /// Launches that counted the same share one table.
    pub counts: Vec<Counts>,
    /// In order of starting, across processes.
    pub launches: Vec<Launch>,
    /// A shader's launch again, in waves of 64 for 32 or of 32 for 64. It is part of no total.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_width: Option<Launch>,
    /// For the shaders that a driver was asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compilations: Vec<Compilation>,
    /// Faults and warnings that belong to no launch in the profile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unprofiled: Unprofiled,
}

/// Where the counts come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Simulated,
    /// By a profiler on a real GPU, which cannot tell every count.
    Measured { device: String, profiler: String },
}

impl Profile {
    pub fn kernel_of(&self, launch: &Launch) -> &Kernel {
        &self.kernels[launch.kernel]
    }

    pub fn counts_of(&self, launch: &Launch) -> &Counts {
        &self.counts[launch.counts]
    }

    pub fn file_of(&self, position: Position) -> &SourceFile {
        &self.files[position.file]
    }

    /// The innermost position of an inline chain that lies in the user's own code.
    pub fn user_position(&self, chain: &[Position]) -> Option<Position> {
        chain.iter().copied().find(|&position| !self.file_of(position).library)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
