//! A picture of how long each lane sat idle, as a share of its wave's instructions.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use shader::{Launch, Picture, Program, Shape};

/// Workgroups past this many pixels are left out.
const MAX_PIXELS: u64 = 1 << 26;

pub(super) struct Heatmap {
    launch: Launch,
    upward: bool,
    /// The pixels that stand for one tile or workgroup.
    block: [u32; 2],
    /// How many of those lie side by side.
    across: u64,
    size: [u32; 2],
    shares: Vec<AtomicU8>,
}

impl Heatmap {
    /// Workgroups lie as in their grid, layer below layer. A row of rows is stacked instead.
    pub fn new(program: &Program, launch: &Launch) -> Heatmap {
        let [width, height, depth] = launch.block(program);
        let block = [width, height * depth];
        let is_row = block[1] == 1 && launch.grid()[1] == 1;
        let across = if is_row { 1 } else { u64::from(launch.grid()[0]) };
        let size = match launch.shape {
            Shape::Pixels { size, .. } | Shape::Quads { size, .. } => size,
            Shape::Groups(_) => {
                let width = (across * u64::from(block[0])).min(MAX_PIXELS);
                let height = (launch.groups() / across).saturating_mul(block[1].into());
                [width as u32, height.min(MAX_PIXELS / width) as u32]
            }
        };
        let shares =
            (0..u64::from(size[0]) * u64::from(size[1])).map(|_| AtomicU8::new(0)).collect();
        Heatmap { launch: *launch, upward: program.upward, block, across, size, shares }
    }

    /// `thread` counts within the tile or workgroup.
    pub fn set(&self, program: &Program, group: u64, thread: u32, idle_share: f64) {
        let share = (idle_share * 255.0).ceil() as u8;
        let within = match self.launch.shape {
            Shape::Pixels { tile, .. } => shader::pixel_in_tile(thread, tile),
            Shape::Groups(_) => [thread % self.block[0], thread / self.block[0]],
            // A pixel that is drawn several times shows its idlest lane.
            Shape::Quads { size: [width, _], .. } => {
                let quad = self.launch.quad(program, group, thread);
                if quad.covers(thread as usize) {
                    let [x, y] = quad.pixel(thread as usize);
                    self.shares[(y * width + x) as usize].fetch_max(share, Relaxed);
                }
                return;
            }
        };
        let corner = [group % self.across, group / self.across];
        let [x, y] =
            [0, 1].map(|axis| corner[axis] * u64::from(self.block[axis]) + u64::from(within[axis]));
        let [width, height] = self.size.map(u64::from);
        if within[1] < self.block[1] && x < width && y < height {
            self.shares[(y * width + x) as usize].store(share, Relaxed);
        }
    }

    /// Black for a lane that never waited, then ever lighter through red and yellow to white.
    pub fn picture(&self) -> Picture {
        let colour = |share: &AtomicU8| {
            let heat = 3 * i32::from(share.load(Relaxed));
            let [red, green, blue] = [0, 255, 510].map(|start| (heat - start).clamp(0, 255) as u8);
            [red, green, blue, 255]
        };
        let picture =
            Picture { size: self.size, rgba: self.shares.iter().flat_map(colour).collect() };
        if self.upward { picture.flipped() } else { picture }
    }
}
