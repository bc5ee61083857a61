//! Running a program: workgroups or tiles spread over threads, and waves through blocks.

mod access;
mod effects;
mod executable;
mod fault;
mod group;
mod steps;
mod wave;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub(crate) use executable::Executable;
pub use fault::{Fault, FaultKind, Hazard};
pub use group::pixel_in_tile;

use crate::memory::{Buffer, Memory};
use crate::program::Program;
use crate::texture::Picture;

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
}

impl Launch {
    /// Tiles or workgroups along each axis.
    pub fn grid(&self) -> [u32; 3] {
        match self.shape {
            Shape::Pixels { size, tile } => {
                [size[0].div_ceil(tile[0]), size[1].div_ceil(tile[1]), 1]
            }
            Shape::Groups(groups) => groups,
        }
    }

    /// Threads along each axis of one of those.
    pub fn block(&self, program: &Program) -> [u32; 3] {
        match self.shape {
            Shape::Pixels { tile: [width, height], .. } => [width, height, 1],
            Shape::Groups(_) => program.group_size,
        }
    }

    pub fn groups(&self) -> u64 {
        self.grid().iter().map(|&side| u64::from(side)).product()
    }

    pub fn waves_per_group(&self, program: &Program) -> u32 {
        self.block(program).iter().product::<u32>().div_ceil(self.wave)
    }

    /// Where the group with this number lies in the grid.
    pub fn group_at(&self, number: u64) -> [u32; 3] {
        let [across, down, _] = self.grid().map(u64::from);
        [number % across, number / across % down, number / across / down].map(|at| at as u32)
    }
}

/// Lanes that wait at a later block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiting {
    pub lanes: u64,
    /// The block whose branch parted them from the lanes that run.
    pub cause: u32,
    block: u32,
}

/// One for each thread. It watches, and never steers. Bit 0 of a mask is lane 0.
pub trait Observer: Send {
    /// Later events are of this wave. Waves are numbered group after group.
    fn wave(&mut self, number: u64);
    fn block(&mut self, block: usize, active: u64, waiting: &[Waiting]);
    /// The block's branch sent lanes to this many targets. `first` is whether any took the first.
    fn branch(&mut self, block: usize, ways: u32, first: bool);
    /// `needing` are the lanes that use each side.
    fn gate(&mut self, gate: usize, needing: [u64; 2], split: bool);
    /// An instruction needed lanes that were inactive, in this many quads or waves.
    fn hazard(&mut self, instruction: usize, hazard: Hazard, times: u32);
}

pub struct Outcome<O> {
    pub observers: Vec<O>,
    /// What a fragment shader drew. Discarded pixels are transparent black.
    pub picture: Option<Picture>,
    /// It stopped the run.
    pub fault: Option<Fault>,
    /// The first that was tolerated.
    pub overrun: Option<Fault>,
}

/// What a launch's threads share.
struct Shared<'a> {
    program: &'a Program,
    memory: &'a Memory,
    launch: &'a Launch,
    /// One word of RGBA for each pixel.
    pixels: Buffer,
    next_group: AtomicU64,
    stopped: AtomicBool,
}

/// Groups start in order, so the fault that is reported does not depend on the threads.
pub fn run<O: Observer>(
    program: &Program,
    memory: &Memory,
    launch: &Launch,
    new_observer: impl Fn() -> O + Sync,
) -> Outcome<O> {
    let size = if let Shape::Pixels { size, .. } = launch.shape { Some(size) } else { None };
    let pixels = Buffer::zeroed(size.map_or(0, |[width, height]| width as usize * height as usize));
    let (next_group, stopped) = Default::default();
    let shared = Shared { program, memory, launch, pixels, next_group, stopped };
    let work = || {
        let mut worker = group::Worker::new(&shared, new_observer());
        let fault = worker.run_groups().err();
        shared.stopped.fetch_or(fault.is_some(), Relaxed);
        (worker.context.observer, fault, worker.context.overrun)
    };
    let threads = (launch.threads as u64).clamp(1, launch.groups().max(1));
    let finished: Vec<_> = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let joined = others.into_iter().map(|thread| thread.join().expect("workers do not panic"));
        [work()].into_iter().chain(joined).collect()
    });
    let earliest = |faults: &mut dyn Iterator<Item = Option<Fault>>| {
        faults.flatten().min_by_key(|fault| fault.wave)
    };
    let picture = size.map(|size| Picture { size, rgba: shared.pixels.bytes() });
    Outcome {
        fault: earliest(&mut finished.iter().map(|(_, fault, _)| fault.clone())),
        overrun: earliest(&mut finished.iter().map(|(.., overrun)| overrun.clone())),
        observers: finished.into_iter().map(|(observer, ..)| observer).collect(),
        picture: picture.map(|picture| if program.upward { picture.flipped() } else { picture }),
    }
}
