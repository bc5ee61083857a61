//! The order in which one warp issued its instructions.

use std::cmp::Reverse;

use profile::{Dim3, Trace, TraceStep};

const MAX_STEPS: usize = 1024;
/// Of the warps traced, the profile keeps the first few and the most idle of the rest.
const KEPT: usize = 8;
const KEPT_FROM_THE_START: usize = 2;

#[derive(Default)]
pub(crate) struct Tracer {
    steps: Vec<TraceStep>,
    truncated: bool,
}

impl Tracer {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.truncated
    }

    pub fn push(&mut self, step: TraceStep) {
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

    /// `number` and `idle` are the warp's, and `warp` is its number in `block`.
    pub fn finish(self, number: u64, idle: u64, block: Dim3, warp: u32) -> WarpTrace {
        let trace = Trace { block, warp, steps: self.steps, truncated: self.truncated };
        WarpTrace { number, idle, trace }
    }
}

#[derive(Clone)]
pub(crate) struct WarpTrace {
    number: u64,
    idle: u64,
    trace: Trace,
}

pub(crate) fn worth_keeping(mut traces: Vec<WarpTrace>) -> Vec<Trace> {
    traces.sort_by_key(|warp| warp.number);
    if let Some(rest) = traces.get_mut(KEPT_FROM_THE_START..) {
        rest.sort_by_key(|warp| Reverse(warp.idle));
    }
    traces.truncate(KEPT);
    traces.sort_by_key(|warp| warp.number);
    traces.into_iter().map(|warp| warp.trace).collect()
}
