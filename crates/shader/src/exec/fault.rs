//! What the shader did wrong: an outcome of the run, not an error of the tool.

use super::{Launch, Shape};
use crate::program::Program;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub instruction: Option<usize>,
    /// Counted group after group.
    pub wave: u64,
    /// The first lane that it concerns.
    pub lane: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Endless,
    IndexOutOfRange { index: u32, length: u32 },
}

/// What has an undefined result unless all of a quad or a workgroup does it together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    Derivative,
    ImplicitLevel,
    Barrier,
}

impl Hazard {
    pub fn message(self, place: &str, times: u64) -> String {
        let (what, group, remedy) = match self {
            Hazard::Derivative => ("a derivative", "quad", "Take it before the branch"),
            Hazard::ImplicitLevel => (
                "a sample with an implicit level of detail",
                "quad",
                "Sample before the branch, or give a level or gradients",
            ),
            Hazard::Barrier => ("a barrier", "wave", "Let every invocation reach it"),
        };
        let times = if times == 1 { "once".into() } else { format!("{times} times") };
        format!(
            "{place}: {what} ran {times} in a {group} that had split, \
             where its result is undefined. {remedy}"
        )
    }
}

impl Fault {
    pub fn message(&self, program: &Program, launch: &Launch) -> String {
        let place = self
            .instruction
            .map(|instruction| program.place(instruction) + ": ")
            .unwrap_or_default();
        let waves = u64::from(launch.waves_per_group(program));
        let [x, y, z] = launch.group_at(self.wave / waves);
        let who = match launch.shape {
            Shape::Pixels { tile, .. } => {
                let [across, down] = super::group::pixel_in_tile(self.lane, tile);
                format!("pixel ({}, {})", x * tile[0] + across, y * tile[1] + down)
            }
            Shape::Groups(_) => {
                let thread = (self.wave % waves) as u32 * launch.wave + self.lane;
                format!("invocation {thread} of workgroup ({x}, {y}, {z})")
            }
        };
        match self.kind {
            FaultKind::Endless => format!(
                "{place}endless loop: {who} was still in it after {} instructions. \
                 If it does end, raise --max-steps",
                launch.max_steps
            ),
            FaultKind::IndexOutOfRange { index, length } => format!(
                "{place}index {} is out of range for {length} elements, in {who}. {}",
                index as i32,
                if launch.tolerate_overruns {
                    "Such indices were clamped"
                } else {
                    "--tolerate-overruns clamps such indices and goes on"
                }
            ),
        }
    }
}
