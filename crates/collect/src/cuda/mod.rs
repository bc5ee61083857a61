//! Profiles the launches of a CUDA kernel on the simulator.

mod album;
mod checkpoint;
mod idle;
mod observations;
mod paths;
mod plan;
mod record;
mod regroup;
mod reordering;
mod requests;
mod sampling;
mod schedule;
mod tally;
mod traffic;
mod watcher;

use std::time::{Instant, SystemTime};

use lanes::WIDTH;
use profile::{Dim3, NewLaunch, TimingKind};
use sim::{Fault, Outcome, Program, Simulator};

use crate::estimate::Population;
use crate::order::{Dispatcher, Reordering};
use crate::pace::Pace;
use crate::sampler::Depth;
use album::Album;
use checkpoint::Board;
use observations::Observations;
use plan::Plan;
use record::Recorder;
use sampling::{Budget, Sampling};
use watcher::{Shared, Watcher};

/// Keep one for each program, for as long as it may be launched.
pub struct Collector {
    kernel: usize,
    depth: Depth,
    plan: Plan,
    budget: Budget,
    album: Album,
}

/// What is done for a launch that may not be allowed to end.
pub struct Checkpoints<'a> {
    /// When the run will be ended, if that is known.
    pub deadline: Option<Instant>,
    /// Takes an estimate of a long launch now and then, on any thread. Each replaces the last.
    pub save: &'a (dyn Fn(NewLaunch) + Sync),
}

pub struct Collected {
    /// After a fault, it holds what was counted until then.
    pub record: NewLaunch,
    pub fault: Option<Fault>,
    pub warnings: Vec<Fault>,
}

impl Collector {
    /// `kernel` is what [`catalog::Catalog::add_kernel`] returned for the program's sections.
    pub fn new(program: &Program, kernel: usize, depth: Depth) -> Collector {
        let plan = Plan::new(program);
        Collector {
            kernel,
            depth,
            album: Album::new(plan.sites()),
            plan,
            budget: Budget::default(),
        }
    }

    /// Runs a launch of the program that this was made for.
    pub fn launch(
        &mut self,
        simulator: &Simulator,
        program: &Program,
        launch: &sim::Launch,
        checkpoints: &Checkpoints,
    ) -> Collected {
        let started = SystemTime::now();
        let (plan, grid, block) = (&self.plan, Dim3(launch.grid), Dim3(launch.block));
        let sampling = match self.depth {
            Depth::CountsOnly => Sampling::none(grid, block),
            Depth::Full => self.budget.next_launch(plan, grid, block),
        };
        let recorder = Recorder { kernel: self.kernel, program, plan, launch, sampling: &sampling };
        let population =
            Population { warps: sampling.warps(), wave: WIDTH as u32, flows: &plan.flows };
        let save = |snapshots| {
            if let Some((launch, counts)) = recorder.estimated(population, snapshots) {
                (checkpoints.save)(NewLaunch { launch, counts, started });
            }
        };
        let pace = Pace { started: Instant::now(), deadline: checkpoints.deadline };
        let reordering = if launch.cooperative { Reordering::MayHang } else { plan.reordering };
        let (warps_per_block, unit) = (sampling.warps_per_block, sampling.unit_warps());
        let shared = Shared {
            program,
            plan,
            sampling: &sampling,
            population,
            triggers: self.album.triggers(&sampling),
            dispatcher: Dispatcher::new(
                pace,
                reordering,
                launch.blocks(),
                warps_per_block,
                unit / warps_per_block,
            ),
            board: Board::new(pace, &save),
        };

        let watcher = || Watcher::new(&shared);
        let Outcome { observers, traffic, fault, warnings, timing } =
            simulator.launch(program, launch, watcher);
        let seen = observers.into_iter().map(Watcher::finish).reduce(Observations::merge);
        let mut seen = seen.unwrap_or_else(|| watcher().finish());
        if !self.album.admit(&sampling, &seen.tally.sites(plan)) {
            (seen.mapper, seen.traces) = (None, Vec::new());
        }
        self.budget.earn(seen.tally.executed(plan));

        // The basic block in which a warp faults has traffic, and no issue.
        let counts = seen.tally.counts(plan, program, fault.is_none().then_some(&traffic));
        let followed = seen.paths.len() as u64;
        let launch = profile::Launch {
            timing_dependent: timing.is_some(),
            timing_cause: timing.map(timing_cause),
            ..recorder.ended(seen, fault.is_some())
        };
        if let Some(samples) = launch.samples.as_ref().filter(|_| followed > 0) {
            self.budget.pay(followed, samples);
        }
        Collected { record: NewLaunch { launch, counts, started }, fault, warnings }
    }
}

fn timing_cause(
    sim::TimingCause { kind, instruction, write }: sim::TimingCause,
) -> profile::TimingCause {
    let kind = match kind {
        sim::TimingKind::Wait => TimingKind::Wait,
        sim::TimingKind::Clock => TimingKind::Clock,
        sim::TimingKind::Atomic => TimingKind::Atomic,
        sim::TimingKind::Race => TimingKind::Race,
        sim::TimingKind::Yield => TimingKind::Yield,
    };
    profile::TimingCause { kind, instruction, write }
}
