//! Running a shader under observation, and recording the launch.

mod heatmap;
mod sides;
mod tally;
mod watcher;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::AtomicU64;

use profile::{
    Counts, Dim3, InstructionCounts, KnownConditional, Launch, Notice, Pixels, Severity, Shading,
};
use shader::{Memory, Picture, Program, Shape};

use crate::Depth;
use tally::{BlockTally, Tally};
use watcher::{Plan, Watcher};

pub struct ShaderWatch<'a> {
    pub depth: Depth,
    pub heatmap: bool,
    /// Counts the waves that have started, for a progress display.
    pub started: &'a AtomicU64,
}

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
    let outcome = shader::run(program, memory, launch, || Watcher::new(&plan));
    let mut tally = Tally::new(&plan);
    outcome.observers.into_iter().for_each(|watcher| tally.merge(watcher.finish()));

    let sides = sides::measure(program, &tally);
    let work = program
        .blocks
        .iter()
        .zip(&tally.blocks)
        .map(|(block, own)| block.work * own.executed as f64);
    let shading = Shading { picture: None, work: work.sum(), sides };
    let conditionals = conditionals(program, &shading);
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
        Shape::Groups(_) => None,
    };
    ShaderRun {
        counts: counts(program, &tally, launch.wave),
        heatmap: plan.heatmap.as_ref().map(heatmap::Heatmap::picture),
        picture: outcome.picture,
        launch: Launch {
            wave: launch.wave,
            pixels,
            notices: hazard_warnings(program, &tally).chain(faults).collect(),
            samples: (watch.depth == Depth::Full).then(|| Box::new(tally.into_samples())),
            shading: Some(Box::new(shading)),
            ..Launch::new(0, Dim3(launch.grid()), Dim3(launch.block(program)))
        },
        conditionals,
    }
}

fn conditionals(program: &Program, shading: &Shading) -> Vec<KnownConditional> {
    let branches = program.blocks.iter().flat_map(|block| &block.branch);
    let has_sides = |instruction| {
        shading.sides.binary_search_by_key(&instruction, |own| own.instruction).is_ok()
    };
    let gates = program.gates.iter().filter(|gate| has_sides(gate.instruction));
    let all: BTreeMap<_, _> = branches
        .map(|branch| (branch.instruction, branch.construct))
        .chain(gates.map(|gate| (gate.instruction, gate.construct)))
        .collect();
    all.into_iter()
        .map(|(instruction, construct)| KnownConditional { instruction, construct })
        .collect()
}

/// Sums the inlined copies of each instruction.
fn counts(program: &Program, tally: &Tally, wave: u32) -> Counts {
    let mut dense = vec![InstructionCounts::default(); program.instructions().len()];
    let add = |count: &mut Option<u64>, more: u64| *count.get_or_insert(0) += more;
    let mut unexplained = 0;
    for (block, own) in program.blocks.iter().zip(&tally.blocks).filter(|(_, own)| own.executed > 0)
    {
        unexplained +=
            (own.executed * u64::from(wave) - own.threads) * block.instructions.len() as u64;
        for &index in &block.instructions {
            let (index, counts) = (index as usize, &mut dense[index as usize]);
            counts.executed += own.executed;
            counts.threads += own.threads;
            counts.threads_on += own.threads;
            if program.instructions()[index].flow.is_some() {
                let chooses =
                    block.branch.as_ref().is_some_and(|branch| branch.instruction == index);
                let own = if chooses {
                    *own
                } else {
                    BlockTally { taken: own.executed, ..Default::default() }
                };
                add(&mut counts.taken, own.taken);
                add(&mut counts.not_taken, own.not_taken);
                add(&mut counts.diverged, own.diverged);
                add(&mut counts.idle, own.idle);
                counts.divergent_targets += own.divergent_targets;
            }
        }
    }
    for (gate, own) in program.gates.iter().zip(&tally.gates) {
        add(&mut dense[gate.instruction].split, own.split);
        add(&mut dense[gate.instruction].selected, own.selected);
    }
    unexplained -= dense.iter().filter_map(|counts| counts.idle).sum::<u64>();
    let mut counts: Counts = dense.into_iter().collect();
    counts.partial_warp_idle = unexplained;
    counts
}

/// One for each line.
fn hazard_warnings(program: &Program, tally: &Tally) -> impl Iterator<Item = Notice> {
    let mut places = HashSet::new();
    tally.hazards.iter().filter_map(move |(&(instruction, hazard), &times)| {
        let place = program.place(instruction);
        let message = hazard.message(&place, times);
        let notice =
            Notice { severity: Severity::Warning, message, instruction: Some(instruction) };
        places.insert(place).then_some(notice)
    })
}
