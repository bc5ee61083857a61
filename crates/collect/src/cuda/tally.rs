//! A kernel's counts by basic block and probe, and their spreading over its instructions.

use profile::{Counts, InstructionCounts};
use sass::Opcode;
use sim::{Probe, Program, Space, Traffic};

use super::plan::{BasicBlockPlan, Plan, ProbePlan};
use crate::site::Site;
use crate::tally::BasicBlockTally;

/// One worker's counts.
#[derive(Clone)]
pub(super) struct Tally {
    pub basic_blocks: Vec<Entry>,
    pub probes: Vec<ProbeTally>,
    pub partial_warp_idle: u64,
}

/// A basic block's tally, with what the observer needs of its plan at hand.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Entry {
    pub tally: BasicBlockTally,
    pub first_probe: u32,
    pub is_flow: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ProbeTally {
    pub lanes: u64,
    /// From the plan, to have it at hand.
    pub guards: [u32; 2],
    /// The cell of the grid map in which it last split.
    pub marked_cell: u32,
    pub split: u64,
}

impl Tally {
    pub fn new(plan: &Plan) -> Tally {
        let probe = |plan: &ProbePlan| ProbeTally {
            lanes: 0,
            split: 0,
            guards: plan.guards,
            marked_cell: u32::MAX,
        };
        let basic_block = |plan: &BasicBlockPlan| Entry {
            first_probe: plan.first_probe,
            is_flow: plan.flow.is_some(),
            tally: BasicBlockTally::default(),
        };
        Tally {
            basic_blocks: plan.basic_blocks.iter().map(basic_block).collect(),
            probes: plan.probes.iter().map(probe).collect(),
            partial_warp_idle: 0,
        }
    }

    pub fn merge(&mut self, other: &Tally) {
        for (entry, other) in self.basic_blocks.iter_mut().zip(&other.basic_blocks) {
            entry.tally += other.tally;
        }
        for (probe, other) in self.probes.iter_mut().zip(&other.probes) {
            probe.lanes += other.lanes;
            probe.split += other.split;
        }
        self.partial_warp_idle += other.partial_warp_idle;
    }

    pub fn executed(&self, plan: &Plan) -> u64 {
        self.basic_blocks
            .iter()
            .zip(&plan.basic_blocks)
            .map(|(entry, basic_block)| entry.tally.issues * u64::from(basic_block.len))
            .sum()
    }

    pub fn diverged(&self) -> bool {
        self.basic_blocks.iter().any(|entry| entry.tally.diverged > 0)
    }

    pub fn sites(&self, plan: &Plan) -> Vec<Site> {
        let site = |instruction, splits: u64, idle: u64| Site {
            instruction,
            waste: if splits > 0 { splits + idle } else { 0 },
        };
        let probes = self.probes.iter().zip(&plan.probes).map(|(probe, plan)| {
            let off = self.basic_blocks[plan.basic_block].tally.threads - probe.lanes;
            let [plain, negated] = plan.guards.map(u64::from);
            site(plan.instruction, probe.split, plain * off + negated * probe.lanes)
        });
        let ends = self.basic_blocks.iter().zip(&plan.basic_blocks).map(|(entry, plan)| {
            let BasicBlockTally { diverged, guard_split, idle, .. } = entry.tally;
            site(Some(plan.last()), diverged + guard_split, idle)
        });
        probes.chain(ends).collect()
    }

    /// `traffic` has an entry for each instruction.
    pub fn counts(&self, plan: &Plan, program: &Program, traffic: Option<&[Traffic]>) -> Counts {
        let opcodes: Vec<_> =
            program.instructions().map(|instruction| instruction.opcode).collect();
        let mut table = Counts::default();
        table.partial_warp_idle = self.partial_warp_idle;
        let tallies =
            plan.basic_blocks.iter().zip(self.basic_blocks.iter().map(|entry| &entry.tally));
        for (basic_block, tally) in tallies.filter(|(_, tally)| tally.issues > 0) {
            let probe = |probe: Probe| {
                let held = self.probes[basic_block.first_probe as usize + usize::from(probe.index)];
                ProbeTally {
                    lanes: if probe.negated { tally.threads - held.lanes } else { held.lanes },
                    ..held
                }
            };
            for index in basic_block.instructions() {
                let guard = plan.probed[index].guard.map(probe);
                let selector = plan.probed[index].selector.map(probe);
                let mut counts = InstructionCounts {
                    threads_on: guard.map_or(tally.threads, |guard| guard.lanes),
                    split: selector.or(guard).map(|probe| probe.split),
                    selected: selector.map(|selector| selector.lanes),
                    ..tally.counts()
                };
                if index == basic_block.last() {
                    count_terminator(basic_block, tally, &mut counts);
                }
                if let Some(traffic) = traffic {
                    count_traffic(opcodes[index], traffic[index], &mut counts);
                }
                table.push(index, 1, counts);
            }
        }
        table
    }
}

fn count_traffic(opcode: Opcode, traffic: Traffic, counts: &mut InstructionCounts) {
    let within = |space, count| Traffic::spaces(opcode).contains(&space).then_some(count);
    counts.sectors = within(Space::Global, traffic.sectors);
    counts.ideal_sectors = within(Space::Global, traffic.ideal_sectors);
    counts.wavefronts = within(Space::Shared, traffic.wavefronts);
    counts.ideal_wavefronts = within(Space::Shared, traffic.ideal_wavefronts);
    counts.local_sectors = within(Space::Local, traffic.local_sectors);
}

fn count_terminator(
    plan: &BasicBlockPlan,
    tally: &BasicBlockTally,
    counts: &mut InstructionCounts,
) {
    if plan.guarded_end {
        counts.threads_on = tally.threads_on;
    }
    counts.divergent_targets = tally.divergent_targets;
    if plan.flow.is_some() {
        *counts = tally.with_outcomes(*counts);
    } else if tally.diverged > 0 {
        counts.split = Some(tally.diverged);
    } else if plan.guarded_end {
        counts.split = Some(tally.guard_split);
    }
}
