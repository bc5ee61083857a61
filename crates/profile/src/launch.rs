//! One launch, and what was noticed during it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Estimate, Samples, Schedule, Shading, is_default};

/// A size or a place in three dimensions. It prints as `4x1x1`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    pub fn volume(self) -> u64 {
        self.0.iter().fold(1, |volume, &side| volume.saturating_mul(side.into()))
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(formatter, "{x}x{y}x{z}")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Launch {
    /// An index into the profile's kernels.
    pub kernel: usize,
    /// An index into the profile's counts.
    pub counts: usize,
    /// Blocks or workgroups; for a fragment shader, tiles.
    pub grid: Dim3,
    /// Threads in each of those.
    pub block: Dim3,
    /// Lanes in a warp: 32 or 64.
    pub wave: u32,
    /// For a simulated launch from Python or inside an NVTX range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<Box<Caller>>,
    /// These counts depend on which warp comes first, so hardware need not repeat them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timing_dependent: bool,
    /// One reason for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing_cause: Option<TimingCause>,
    /// The run ended during this launch, so its counts are not exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// How long a real GPU took, by Nsight Compute's `gpu__time_duration.sum`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_nanoseconds: Option<u64>,
    /// For a simulated CUDA kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// For a fragment shader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pixels: Option<Pixels>,
    /// For any shader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shading: Option<Box<Shading>>,
    /// Absent under `--counts-only`, on a real GPU, and for most of a kernel's many launches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<Box<Samples>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
}

impl Launch {
    /// A launch in warps of 32, with nothing but counts. A [`crate::Sink`] fills in `counts`.
    pub fn new(kernel: usize, grid: Dim3, block: Dim3) -> Launch {
        Launch {
            kernel,
            counts: 0,
            grid,
            block,
            wave: 32,
            caller: None,
            timing_dependent: false,
            timing_cause: None,
            estimate: None,
            measured_nanoseconds: None,
            schedule: None,
            pixels: None,
            shading: None,
            samples: None,
            notices: Vec::new(),
        }
    }

    /// 1 for an exact launch.
    pub fn share_simulated(&self) -> f64 {
        self.estimate.map_or(1.0, |estimate| estimate.share_simulated)
    }

    pub fn warps_per_block(&self) -> u64 {
        self.block.volume().div_ceil(self.wave.into())
    }

    pub fn warps(&self) -> u64 {
        self.grid.volume().saturating_mul(self.warps_per_block())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TimingCause {
    pub kind: TimingKind,
    /// The instruction of the launch's kernel whose outcome depends on timing.
    pub instruction: usize,
    /// For a race, the instruction that writes, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write: Option<usize>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum TimingKind {
    /// A loop waits for another thread, or retries a compare-and-swap.
    Wait,
    /// The kernel reads the clock.
    Clock,
    /// What an atomic returns reaches a branch, a guard or an address.
    Atomic,
    /// So does a load that may or may not see another warp's write.
    Race,
    /// Lanes yield to others of their warp.
    Yield,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pixels {
    /// Width and height of the picture.
    pub size: [u32; 2],
    /// Width and height of the pixels that share a wave.
    pub tile: [u32; 2],
    /// The first row of tiles is at the bottom of the picture, as in OpenGL and Shadertoy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upward: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    pub severity: Severity,
    /// Complete in itself: it names the kernel and the line where they matter.
    pub message: String,
    /// The instruction of the launch's kernel that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warning,
    /// It ended a launch.
    Fault,
}
