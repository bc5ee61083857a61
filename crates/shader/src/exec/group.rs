//! One thread's share of a launch: starting each group's waves, and letting them take turns.

use std::sync::atomic::Ordering::Relaxed;

use lanes::{Job, Lanes, Simd, WIDTH};

use super::wave::{Pause, Wave};
use super::{Fault, Observer, Shape, Shared};
use crate::ir::{Builtin, Source};
use crate::memory::Buffer;

/// What a wave needs besides its own state.
pub(super) struct Context<'a, O> {
    pub shared: &'a Shared<'a>,
    pub observer: O,
    pub workgroup: Buffer,
    pub overrun: Option<Fault>,
}

pub(super) struct Worker<'a, O> {
    pub context: Context<'a, O>,
    waves: Vec<Wave>,
    /// The registers that each wave starts with a built-in value in.
    builtins: Vec<(usize, Builtin)>,
    /// Where each lane of a wave lies in its tile.
    in_tile: Vec<[u32; 2]>,
}

/// Four lanes in a row are a quad of 2x2 pixels. Quads fill a tile column by column, as on an H100.
pub fn pixel_in_tile(lane: u32, [_, height]: [u32; 2]) -> [u32; 2] {
    let (quad, down) = (lane / 4, height / 2);
    [quad / down * 2 + lane % 2, quad % down * 2 + lane / 2 % 2]
}

impl<'a, O: Observer> Worker<'a, O> {
    pub fn new(shared: &'a Shared<'a>, observer: O) -> Worker<'a, O> {
        let (executable, launch) = (&shared.program.executable, shared.launch);
        let builtins =
            executable.registers.iter().enumerate().filter_map(|(register, source)| match source {
                Source::Builtin(builtin) => Some((register, *builtin)),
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
                Shape::Groups(_) => vec![[0; 2]; launch.wave as usize],
            },
        }
    }

    pub fn run_groups(&mut self) -> Result<(), Fault> {
        let shared = self.context.shared;
        // A workgroup may wait for an earlier one, so those are taken one at a time.
        let batch = if matches!(shared.launch.shape, Shape::Pixels { .. }) { 16 } else { 1 };
        while !shared.stopped.load(Relaxed) {
            let first = shared.next_group.fetch_add(batch, Relaxed);
            if first >= shared.launch.groups() {
                break;
            }
            for group in first..(first + batch).min(shared.launch.groups()) {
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
        self.context.workgroup.0.iter_mut().for_each(|word| *word.get_mut() = 0);
        for (wave, index) in self.waves.iter_mut().zip(0u32..) {
            let first = index * launch.wave;
            let threads = (block.iter().product::<u32>() - first).min(launch.wave);
            wave.start(group * count + u64::from(index), u64::MAX >> (64 - threads));
            let corner = [0, 1].map(|axis| place[axis].wrapping_mul(block[axis]));
            if let Shape::Pixels { size, .. } = launch.shape {
                wave.cover(
                    size,
                    self.in_tile.iter().map(|at| [corner[0] + at[0], corner[1] + at[1]]),
                );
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
            let open = waves.iter().all(|wave| wave.pause != Pause::Turn);
            // The first gets half of all the time, so that an endless loop is found soon.
            let mut turns = waves.len() as u64;
            for wave in waves.iter_mut() {
                if wave.pause == Pause::Turn || open && wave.pause == Pause::Barrier {
                    context.observer.wave(wave.number);
                    wave.pause = wave.run(simd, std::mem::replace(&mut turns, 1), context)?;
                }
            }
        }
        Ok(())
    }
}
