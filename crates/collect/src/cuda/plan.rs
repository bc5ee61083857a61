//! What the observer needs to know of a program, worked out once.

use std::ops::Range;

use profile::Flow;
use sim::{Probes, Program};

use super::describe::flow_of;

pub(super) struct Plan {
    pub runs: Vec<RunPlan>,
    /// For each probe of each run.
    pub probes: Vec<ProbePlan>,
    /// For each instruction.
    pub probed: Vec<Probes>,
    /// Some instruction involves other threads, so moving threads between warps means nothing.
    pub cooperates: bool,
}

pub(super) struct RunPlan {
    pub first: u32,
    pub len: u32,
    /// Where its probes start in [`Plan::probes`].
    pub first_probe: u32,
    /// What its last instruction is, if that is flow control.
    pub flow: Option<Flow>,
    /// Whether it ends in a control instruction that has a guard.
    pub guarded_end: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ProbePlan {
    /// The first instruction that uses it.
    pub instruction: Option<usize>,
    /// How many instructions it guards, and how many its negation does.
    pub guards: [u32; 2],
}

impl Plan {
    pub fn new(program: &Program) -> Plan {
        let instructions: Vec<_> = program.instructions().collect();
        let (mut runs, mut probes) = (Vec::new(), Vec::new());
        for run in program.runs() {
            let (range, first_probe) = (run.instructions(), probes.len());
            probes.resize(first_probe + run.probe_count(), ProbePlan::default());
            for index in range.clone() {
                let Probes { guard, selector } = program.probes()[index];
                for probe in guard.into_iter().chain(selector) {
                    probes[first_probe + usize::from(probe.index)].instruction.get_or_insert(index);
                }
                if let Some(probe) = guard {
                    probes[first_probe + usize::from(probe.index)].guards
                        [usize::from(probe.negated)] += 1;
                }
            }
            let control = instructions[range.clone()].last().filter(|_| run.ends_in_control());
            runs.push(RunPlan {
                first: range.start as u32,
                len: range.len() as u32,
                first_probe: first_probe as u32,
                flow: control.and_then(|last| flow_of(last.opcode)),
                guarded_end: control.is_some_and(|last| last.guard != sass::Predicate::TRUE),
            });
        }
        let cooperates = instructions
            .iter()
            .any(|own| own.involves_other_threads(own.source.first().map(|line| &*line.file)));
        Plan { runs, probes, probed: program.probes().to_vec(), cooperates }
    }
}

impl RunPlan {
    pub fn instructions(&self) -> Range<usize> {
        self.first as usize..(self.first + self.len) as usize
    }

    pub fn last(&self) -> usize {
        self.instructions().end.saturating_sub(1)
    }
}
