//! How many waves there are, and which invocations or pixels each one holds.

use crate::program::Program;
use crate::raster::Quad;

/// Instructions that one wave may issue. An endless loop uses them up in about a second.
pub const DEFAULT_MAX_STEPS: u64 = 250_000_000;

/// NVIDIA's layout for 32 lanes, as measured on a Hopper GPU, and a square for 64.
pub fn default_tile(wave: u32) -> [u32; 2] {
    if wave == 32 { [4, 8] } else { [8, 8] }
}

#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub shape: Shape,
    /// 32 or 64.
    pub wave: u32,
    pub threads: usize,
    pub max_steps: u64,
    /// An index out of range is clamped, as browsers do, and the run goes on.
    pub tolerate_overruns: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A tile has even sides, and as many pixels as a wave has lanes.
    Pixels {
        size: [u32; 2],
        tile: [u32; 2],
    },
    Groups([u32; 3]),
    /// Each wave takes the next of the program's quads.
    Quads {
        size: [u32; 2],
        waves: u32,
    },
}

impl Launch {
    /// Tiles or workgroups along each axis.
    pub fn grid(&self) -> [u32; 3] {
        match self.shape {
            Shape::Pixels { size, tile } => {
                [size[0].div_ceil(tile[0]), size[1].div_ceil(tile[1]), 1]
            }
            Shape::Groups(groups) => groups,
            Shape::Quads { waves, .. } => [waves, 1, 1],
        }
    }

    /// Threads along each axis of one of those.
    pub fn block(&self, program: &Program) -> [u32; 3] {
        match self.shape {
            Shape::Pixels { tile: [width, height], .. } => [width, height, 1],
            Shape::Groups(_) => program.group_size,
            Shape::Quads { .. } => [self.wave, 1, 1],
        }
    }

    pub fn groups(&self) -> u64 {
        self.grid().iter().map(|&side| u64::from(side)).product()
    }

    pub fn waves_per_group(&self, program: &Program) -> u32 {
        self.block(program).iter().product::<u32>().div_ceil(self.wave)
    }

    /// The quad of a lane of a wave, in a draw of a mesh.
    pub fn quad(&self, program: &Program, wave: u64, lane: u32) -> Quad {
        program.quads[((wave * u64::from(self.wave) + u64::from(lane)) / 4) as usize]
    }

    /// Where the group with this number lies in the grid.
    pub fn group_at(&self, number: u64) -> [u32; 3] {
        let [across, down, _] = self.grid().map(u64::from);
        [number % across, number / across % down, number / across / down].map(|at| at as u32)
    }
}

/// Four lanes in a row are a quad of 2x2 pixels. Quads fill a tile column by column, as on an H100.
pub fn pixel_in_tile(lane: u32, [_, height]: [u32; 2]) -> [u32; 2] {
    let (quad, down) = (lane / 4, height / 2);
    [quad / down * 2 + lane % 2, quad % down * 2 + lane / 2 % 2]
}
