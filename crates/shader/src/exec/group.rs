//! One host thread's share of a launch. It takes workgroups or tiles from a shared counter, and runs
//! one at a time to its end.
//!
//! The waves of a workgroup are scheduled round-robin, each until it ends, reaches a barrier or has
//! used its time slice. They stay on one thread, so workgroup memory needs no fences.

use std::sync::atomic::Ordering::Relaxed;

use lanes::{Job, Lanes, Simd, WIDTH};

use super::context::{Context, Shared};
use super::fault::Fault;
use super::launch::{Shape, pixel_in_tile};
use super::observer::Observer;
use super::wave::{Pause, Wave};
use crate::buffer::Buffer;
use crate::ir::{Builtin, ValueKind};

pub(super) struct Worker<'a, O> {
    pub context: Context<'a, O>,
    waves: Vec<Wave>,
    /// The registers that each wave starts with a built-in value in.
    builtins: Vec<(usize, Builtin)>,
    /// Where each lane of a wave lies in its tile or, for a mesh, in the picture.
    in_tile: Vec<[u32; 2]>,
}

impl<'a, O: Observer> Worker<'a, O> {
    pub fn new(shared: &'a Shared<'a>, observer: O) -> Worker<'a, O> {
        let (executable, launch) = (&shared.program.executable, shared.launch);
        let builtins =
            executable.registers.iter().enumerate().filter_map(|(register, kind)| match kind {
                ValueKind::Builtin(builtin) => Some((register, *builtin)),
                _ => None,
            });
        let workgroup = Buffer::zeroed(executable.workgroup_words as usize);
        Worker {
            context: Context { shared, observer, workgroup, overrun: None },
            waves: (0..launch.waves_per_group(shared.program))
                .map(|_| Wave::new(executable, launch.wave))
                .collect(),
            builtins: builtins.collect(),
            in_tile: match launch.shape {
                Shape::Pixels { tile, .. } => {
                    (0..launch.wave).map(|lane| pixel_in_tile(lane, tile)).collect()
                }
                Shape::Groups(_) | Shape::Quads { .. } => vec![[0; 2]; launch.wave as usize],
            },
        }
    }

    pub fn run_groups(&mut self) -> Result<(), Fault> {
        let shared = self.context.shared;
        // A workgroup may wait for an earlier one, so those are taken one at a time.
        let batch = if matches!(shared.launch.shape, Shape::Groups(_)) { 1 } else { 16 };
        while !shared.stopped.load(Relaxed) {
            let groups = self.context.observer.claim(batch).unwrap_or_else(|| {
                let first = shared.next_group.fetch_add(batch, Relaxed);
                first..(first + batch).min(shared.launch.groups())
            });
            if groups.is_empty() {
                break;
            }
            for group in groups {
                shared.program.executable.path.run(Group { worker: self, group })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn start(&mut self, group: u64) {
        let Shared { launch, program, .. } = self.context.shared;
        let place = launch.group_at(group);
        let block = launch.block(program);
        let count = self.waves.len() as u64;
        self.context.workgroup.words.iter_mut().for_each(|word| *word.get_mut() = 0);
        for (wave, index) in self.waves.iter_mut().zip(0u32..) {
            let first = index * launch.wave;
            let threads = (block.iter().product::<u32>() - first).min(launch.wave);
            wave.start(group * count + u64::from(index), u64::MAX >> (64 - threads));
            let mut corner = [0, 1].map(|axis| place[axis].wrapping_mul(block[axis]));
            if let Shape::Pixels { size, .. } = launch.shape {
                wave.cover(
                    size,
                    self.in_tile.iter().map(|at| [corner[0] + at[0], corner[1] + at[1]]),
                );
            }
            let quad = |lane: usize| launch.quad(program, group, lane as u32);
            if let Shape::Quads { .. } = launch.shape {
                corner = [0, 0];
                self.in_tile
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, at)| *at = quad(lane).pixel(lane));
                wave.add_helpers((0..launch.wave as usize).map(|lane| !quad(lane).covers(lane)));
            }
            for (half, start) in wave.halves.iter_mut().zip((0..).step_by(WIDTH)) {
                for &(register, builtin) in &self.builtins {
                    half.registers[register] = match builtin {
                        Builtin::Pixel(axis) => Lanes::from_fn(|lane| {
                            (corner[axis].wrapping_add(self.in_tile[start + lane][axis]) as f32
                                + 0.5)
                                .to_bits()
                        }),
                        Builtin::LocalIndex => Lanes::from_fn(|lane| first + (start + lane) as u32),
                        Builtin::Group(axis) => Lanes::splat(place[axis]),
                        Builtin::GroupCount(axis) => Lanes::splat(launch.grid()[axis]),
                        Builtin::Triangle => Lanes::from_fn(|lane| quad(start + lane).triangle),
                        Builtin::WaveWidth => Lanes::splat(launch.wave),
                    };
                }
            }
        }
    }
}

struct Group<'w, 'a, O> {
    worker: &'w mut Worker<'a, O>,
    group: u64,
}

impl<O: Observer> Job for Group<'_, '_, O> {
    type Output = Result<(), Fault>;

    /// A barrier opens once every wave has reached one or ended, as on a GPU.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Result<(), Fault> {
        self.worker.start(self.group);
        let Worker { waves, context, .. } = self.worker;
        while waves.iter().any(|wave| wave.pause != Pause::Ended) {
            if context.observer.gives_up() {
                context.shared.stopped.store(true, Relaxed);
                break;
            }
            let open = waves.iter().all(|wave| wave.pause != Pause::Ready);
            // The first gets half of all the time, so that an endless loop is found soon.
            let mut slices = waves.len() as u64;
            for wave in waves.iter_mut() {
                if wave.pause == Pause::Ready || open && wave.pause == Pause::Barrier {
                    context.observer.wave(wave.number);
                    wave.pause = wave.run(simd, std::mem::replace(&mut slices, 1), context)?;
                }
            }
        }
        Ok(())
    }
}
