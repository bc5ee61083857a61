//! What one thread counted, and the sum over threads.

use std::collections::BTreeMap;

use profile::Samples;
use shader::Hazard;

use super::plan::Plan;
use crate::estimate::Strata;
use crate::map::Mapper;
use crate::site::Site;
use crate::tally::BasicBlockTally;
use crate::trace::{self, WarpTrace};

#[derive(Clone, Copy, Default)]
pub(super) struct GateTally {
    pub needed_by: [u64; 2],
    pub split: u64,
    pub selected: u64,
}

pub(super) struct Tally {
    pub blocks: Vec<BasicBlockTally>,
    pub gates: Vec<GateTally>,
    /// By instruction.
    pub hazards: BTreeMap<(usize, Hazard), u64>,
    pub mapper: Mapper,
    pub traces: Vec<WarpTrace>,
    pub strata: Strata,
    /// `blocks` and `gates` as they were before the thread's first scattered group.
    pub in_order: Option<(Vec<BasicBlockTally>, Vec<GateTally>)>,
}

impl Tally {
    pub fn new(plan: &Plan) -> Tally {
        Tally {
            blocks: vec![BasicBlockTally::default(); plan.program.blocks.len()],
            gates: vec![GateTally::default(); plan.program.gates.len()],
            hazards: BTreeMap::new(),
            mapper: plan.new_mapper(),
            traces: Vec::new(),
            strata: Strata::default(),
            in_order: None,
        }
    }

    pub fn merge(&mut self, other: Tally) {
        self.blocks.iter_mut().zip(other.blocks).for_each(|(block, other)| *block += other);
        for (gate, other) in self.gates.iter_mut().zip(other.gates) {
            gate.needed_by = [0, 1].map(|side| gate.needed_by[side] + other.needed_by[side]);
            gate.split += other.split;
            gate.selected += other.selected;
        }
        for (hazard, times) in other.hazards {
            *self.hazards.entry(hazard).or_default() += times;
        }
        self.mapper.merge(&other.mapper);
        self.traces.extend(other.traces);
    }

    pub fn into_samples(self, plan: &Plan) -> Samples {
        let branches = plan.program.blocks.iter().zip(&self.blocks).map(|(block, tally)| Site {
            instruction: block.branch.as_ref().map(|branch| branch.instruction),
            waste: tally.diverged + tally.idle,
        });
        let gates = plan.program.gates.iter().zip(&self.gates);
        let gates = gates
            .map(|(gate, tally)| Site { instruction: Some(gate.instruction), waste: tally.split });
        let sites: Vec<_> = branches.chain(gates).collect();
        Samples {
            traces: trace::worth_keeping(self.traces, &sites),
            map: Some(self.mapper.finish(&sites)),
            ..Samples::default()
        }
    }
}
