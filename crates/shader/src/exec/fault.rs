//! What the shader did wrong: an outcome of the run, not an error of the tool.

use super::launch::{Launch, Shape, pixel_in_tile};
use crate::module::Stage;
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
    IndexOutOfRange {
        index: u32,
        length: u32,
    },
    /// An access at this address, whose buffer has `size` bytes.
    OutsideBuffer {
        address: u64,
        size: usize,
    },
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
                let [across, down] = pixel_in_tile(self.lane, tile);
                format!("pixel ({}, {})", x * tile[0] + across, y * tile[1] + down)
            }
            Shape::Quads { .. } => {
                let quad = launch.quad(program, self.wave, self.lane);
                let [x, y] = quad.pixel(self.lane as usize);
                format!("pixel ({x}, {y}) of triangle {}", quad.triangle)
            }
            Shape::Groups(_) if program.stage == Stage::Vertex => {
                format!("vertex {}", x * launch.wave + self.lane)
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
            FaultKind::OutsideBuffer { address, size } => format!(
                "{place}{}, in {who}. {}",
                match size {
                    0 => format!("the address {address:#x} is in no buffer"),
                    _ => format!(
                        "an access at byte {} runs past the {size} bytes of its buffer",
                        address as u32
                    ),
                },
                if launch.tolerate_overruns {
                    "Such accesses read zeros and wrote nothing"
                } else {
                    "--tolerate-overruns skips such accesses and goes on"
                }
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
