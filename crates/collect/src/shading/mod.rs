//! Running a shader under observation, and recording the launch.

mod heatmap;
mod plan;
mod selects;
mod sides;
mod tally;
mod unfinished;
mod watcher;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::atomic::Ordering::Relaxed;

use profile::{
    Counts, Dim3, Draw, InstructionCounts, KnownConditional, Launch, Notice, Pixels, Severity,
    Shading,
};
use shader::{Hazard, Memory, Picture, Program, Shape};

use crate::sampler::Depth;
use crate::tally::BasicBlockTally;
use plan::Plan;
pub use plan::ShaderWatch;
use selects::Selects;
use tally::Tally;
use watcher::Watcher;

pub struct ShaderRun {
    /// It is yet to be given its kernel, its counts and its picture.
    pub launch: Launch,
    pub counts: Counts,
    /// In order of instruction.
    pub conditionals: Vec<KnownConditional>,
    pub picture: Option<Picture>,
    pub heatmap: Option<Picture>,
}

/// After a fault, the result holds what was counted until then.
pub fn run_shader(
    program: &Program,
    memory: &Memory,
    launch: &shader::Launch,
    watch: &ShaderWatch,
) -> ShaderRun {
    let plan = Plan::new(program, launch, watch);
    let counts_of = |tally: &Tally| {
        counts(program, tally, &plan.selects.issued(&tally.blocks), &plan.selects, launch.wave)
    };
    let outcome = shader::run(program, memory, launch, || Watcher::new(&plan, &counts_of));
    let mut tallies: Vec<_> = outcome.observers.into_iter().map(Watcher::finish).collect();
    let was_stopped = watch.stop.load(Relaxed) && outcome.fault.is_none();
    let scaled = was_stopped.then(|| unfinished::scale(&plan, &mut tallies, counts_of)).flatten();
    let mut tally = Tally::new(&plan);
    tallies.into_iter().for_each(|other| tally.merge(other));
    let (counts, estimate) = match scaled {
        Some((counts, estimate)) => {
            tally.mapper.extrapolate();
            (counts, Some(estimate))
        }
        None => (counts_of(&tally), None),
    };

    let issued = plan.selects.issued(&tally.blocks);
    let sides = sides::measure(program, &tally, &issued, &plan.selects);
    let work = program
        .blocks
        .iter()
        .zip(&issued)
        .map(|(block, counted)| block.work * counted.issues as f64);
    let shading = Shading {
        picture: None,
        draw: draw(program, launch),
        dependence: program.dependence.clone(),
        never_ran: never_ran(program, &tally),
        work: work.sum(),
        sides,
        language: program.language,
    };
    let conditionals = conditionals(program, &shading, &plan.selects);
    let faults = [(outcome.overrun, Severity::Warning), (outcome.fault, Severity::Fault)];
    let faults = faults.into_iter().filter_map(|(fault, severity)| {
        fault.map(|fault| Notice {
            severity,
            message: fault.message(program, launch),
            instruction: fault.instruction,
        })
    });
    let pixels = match launch.shape {
        Shape::Pixels { size, tile } => Some(Pixels { size, tile, upward: program.upward }),
        Shape::Groups(_) | Shape::Quads { .. } => None,
    };
    ShaderRun {
        counts,
        heatmap: plan.heatmap.as_ref().map(heatmap::Heatmap::picture),
        picture: outcome.picture,
        launch: Launch {
            wave: launch.wave,
            estimate,
            pixels,
            notices: hazard_warnings(program, &tally).chain(faults).collect(),
            samples: (watch.depth == Depth::Full).then(|| Box::new(tally.into_samples(&plan))),
            shading: Some(Box::new(shading)),
            ..Launch::new(0, Dim3(launch.grid()), Dim3(launch.block(program)))
        },
        conditionals,
    }
}

fn draw(program: &Program, launch: &shader::Launch) -> Option<Draw> {
    let Shape::Quads { size, .. } = launch.shape else { return None };
    let covered = || program.quads.iter().map(|quad| u64::from(quad.coverage.count_ones()));
    Some(Draw {
        size,
        triangles: program.geometry.as_ref()?.triangles() as u64,
        fragments: covered().sum(),
        quads: covered().filter(|&lanes| lanes > 0).count() as u64,
    })
}

fn conditionals(program: &Program, shading: &Shading, selects: &Selects) -> Vec<KnownConditional> {
    let branches = program.blocks.iter().flat_map(|block| &block.branch);
    let has_sides = |instruction| {
        shading.sides.binary_search_by_key(&instruction, |sides| sides.instruction).is_ok()
    };
    let gates = program.gates.iter().filter(|gate| has_sides(gate.instruction));
    let all: BTreeMap<_, _> = branches
        .map(|branch| (branch.instruction, (branch.construct, branch.hint)))
        .chain(gates.map(|gate| (gate.instruction, (gate.construct, None))))
        .collect();
    all.into_iter()
        .map(|(instruction, (construct, hint))| {
            let flattened = selects.instructions.contains(&instruction);
            KnownConditional { instruction, construct, flattened, hint }
        })
        .collect()
}

/// The instructions of which no inlined copy ran.
fn never_ran(program: &Program, tally: &Tally) -> Vec<usize> {
    let instructions = |ran: bool| -> BTreeSet<usize> {
        let blocks = program
            .blocks
            .iter()
            .zip(&tally.blocks)
            .filter(|(_, counted)| (counted.issues > 0) == ran);
        blocks.flat_map(|(block, _)| &block.instructions).map(|&index| index as usize).collect()
    };
    instructions(false).difference(&instructions(true)).copied().collect()
}

/// Sums the inlined copies of each instruction.
fn counts(
    program: &Program,
    tally: &Tally,
    issued: &[BasicBlockTally],
    selects: &Selects,
    wave: u32,
) -> Counts {
    let mut dense = vec![InstructionCounts::default(); program.instructions().len()];
    let mut unexplained = 0;
    for ((block, counted), ran) in program.blocks.iter().zip(issued).zip(&tally.blocks) {
        let inactive = counted.issues * u64::from(wave) - counted.threads;
        unexplained += inactive * block.instructions.len() as u64;
        // Any flow control but the block's own branch always jumps.
        let jump =
            BasicBlockTally { issues: counted.issues, jumps: counted.issues, ..Default::default() };
        for index in block.instructions.iter().map(|&index| index as usize) {
            let chooses = block.branch.as_ref().is_some_and(|branch| branch.instruction == index);
            dense[index].add(&match program.instructions()[index].flow {
                Some(_) if selects.instructions.contains(&index) => {
                    InstructionCounts { split: Some(ran.diverged), ..counted.counts() }
                }
                Some(_) if chooses => counted.with_outcomes(counted.counts()),
                Some(_) => jump.with_outcomes(counted.counts()),
                None => counted.counts(),
            });
        }
    }
    for (gate, counted) in program.gates.iter().zip(&tally.gates) {
        *dense[gate.instruction].split.get_or_insert(0) += counted.split;
        *dense[gate.instruction].selected.get_or_insert(0) += counted.selected;
    }
    unexplained -= dense.iter().filter_map(|counts| counts.idle).sum::<u64>();
    let mut counts: Counts = dense.into_iter().collect();
    counts.partial_warp_idle = unexplained;
    counts
}

/// One for each line and kind.
fn hazard_warnings(program: &Program, tally: &Tally) -> impl Iterator<Item = Notice> {
    let mut places = HashSet::new();
    tally.hazards.iter().filter_map(move |(&(instruction, hazard), &times)| {
        let place = program.place(instruction);
        let message = hazard.message(&place, times);
        let notice =
            Notice { severity: Severity::Warning, message, instruction: Some(instruction) };
        places.insert((place, hazard == Hazard::NanInBlend)).then_some(notice)
    })
}
