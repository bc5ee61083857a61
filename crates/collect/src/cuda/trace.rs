//! The order in which one warp issued its instructions.

use std::cmp::Reverse;

use profile::{Dim3, Step, Trace};
use sim::{Issue, WarpPlace};

use super::plan::Plan;

const MAX_STEPS: usize = 1024;
/// Of the warps traced, the profile keeps the first few and the most idle of the rest.
const KEPT: usize = 8;
const KEPT_FROM_THE_START: usize = 2;

#[derive(Default)]
pub(crate) struct Tracer {
    steps: Vec<Step>,
    truncated: bool,
}

impl Tracer {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.truncated
    }

    #[inline(never)]
    pub(super) fn issue(&mut self, plan: &Plan, issue: &Issue) {
        let run = &plan.runs[issue.run];
        for index in run.instructions() {
            let on = match plan.probed[index].guard {
                Some(probe) if probe.negated => {
                    issue.active & !issue.probes[usize::from(probe.index)]
                }
                Some(probe) => issue.probes[usize::from(probe.index)],
                None if index == run.last() => issue.on,
                None => issue.active,
            };
            self.push(Step { first: index, len: 1, active: issue.active.into(), on: on.into() });
        }
    }

    pub fn push(&mut self, step: Step) {
        let full = self.steps.len() == MAX_STEPS;
        match self.steps.last_mut() {
            _ if self.truncated => {}
            Some(last)
                if (last.first + last.len, last.active, last.on)
                    == (step.first, step.active, step.on) =>
            {
                last.len += 1;
            }
            _ if full => self.truncated = true,
            _ => self.steps.push(step),
        }
    }

    pub fn finish(self, block: Dim3, warp: u32) -> Trace {
        Trace { block, warp, steps: self.steps, truncated: self.truncated }
    }
}

/// Chooses among traces, each given with its warp's idle slots.
pub(super) fn worth_keeping(mut traces: Vec<(WarpPlace, u64, Trace)>) -> Vec<Trace> {
    let in_order = |(place, ..): &(WarpPlace, u64, Trace)| (place.block, place.warp);
    traces.sort_by_key(in_order);
    if let Some(rest) = traces.get_mut(KEPT_FROM_THE_START..) {
        rest.sort_by_key(|(_, idle, _)| Reverse(*idle));
    }
    traces.truncate(KEPT);
    traces.sort_by_key(in_order);
    traces.into_iter().map(|(.., trace)| trace).collect()
}
