//! Running a program: workgroups or tiles spread over threads, and waves through blocks.

mod access;
mod buffers;
mod context;
mod effects;
mod fault;
mod group;
mod launch;
mod observer;
mod wave;

use std::sync::atomic::Ordering::Relaxed;

use context::Shared;
pub use fault::{Fault, FaultKind};
pub use launch::{DEFAULT_MAX_STEPS, Launch, Shape, default_tile, pixel_in_tile};
pub use observer::{Observer, Waiting};

use crate::buffer::Buffer;
use crate::memory::{Memory, Outputs};
use crate::program::Program;
use crate::raster;
use crate::texture::Picture;

pub struct Outcome<O> {
    pub observers: Vec<O>,
    /// What a fragment shader drew. Discarded pixels are transparent black.
    pub picture: Option<Picture>,
    /// It stopped the run.
    pub fault: Option<Fault>,
    /// The first that was tolerated.
    pub overrun: Option<Fault>,
}

/// While groups start in order, the fault that is reported does not depend on the threads.
pub fn run<O: Observer>(
    program: &Program,
    memory: &Memory,
    launch: &Launch,
    new_observer: impl Fn() -> O + Sync,
) -> Outcome<O> {
    let size = if let Shape::Pixels { size, .. } = launch.shape { Some(size) } else { None };
    let pixels = Buffer::zeroed(size.map_or(0, |[width, height]| width as usize * height as usize));
    let (next_group, stopped, wide_atomic) = Default::default();
    let shared = Shared { program, memory, launch, pixels, next_group, stopped, wide_atomic };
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
    let picture = match program.geometry.as_deref() {
        Some(geometry) => {
            let Outputs { buffer, is_early, .. } = memory.outputs;
            let pixels =
                raster::resolve(geometry, &program.quads, &memory.buffers[buffer], is_early);
            Some(Picture { size: geometry.size, rgba: pixels.bytes() })
        }
        None => size.map(|size| Picture { size, rgba: shared.pixels.bytes() }),
    };
    Outcome {
        fault: earliest(&mut finished.iter().map(|(_, fault, _)| fault.clone())),
        overrun: earliest(&mut finished.iter().map(|(.., overrun)| overrun.clone())),
        observers: finished.into_iter().map(|(observer, ..)| observer).collect(),
        picture: picture.map(|picture| if program.upward { picture.flipped() } else { picture }),
    }
}
