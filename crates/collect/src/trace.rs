//! The order in which one warp issued its instructions.
//!
//! A sample of warps is traced from the start. That may miss a rare or late split, so each site
//! also triggers a short trace at its first split, as a logic analyser would.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use profile::{Dim3, Trace, TraceStep};

use crate::site::{self, Site};

const MAX_STEPS: usize = 1024;
const MAX_TRIGGERED_STEPS: usize = 128;
/// Of the sample, the profile keeps the first few and the most idle of the rest.
const KEPT: usize = 8;
const KEPT_FROM_THE_START: usize = 2;
/// It adds up to this many, for the costliest splits that those do not show.
const KEPT_FOR_SPLITS: usize = 24;

/// The default traces a warp from its start.
#[derive(Default)]
pub(crate) struct Tracer {
    steps: Vec<TraceStep>,
    truncated: bool,
    trigger: Option<Trigger>,
}

#[derive(Clone, Copy)]
struct Trigger {
    site: usize,
    cell: u32,
    /// The instructions that the warp had issued before.
    skipped: u64,
}

impl Tracer {
    pub fn is_full(&self) -> bool {
        self.truncated
    }

    pub fn push(&mut self, step: TraceStep) {
        let most = if self.trigger.is_some() { MAX_TRIGGERED_STEPS } else { MAX_STEPS };
        let full = self.steps.len() == most;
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
}

/// All the traces of one warp.
#[derive(Default)]
pub(crate) struct Tracers {
    running: Vec<Tracer>,
    full: Vec<Tracer>,
}

impl Tracers {
    pub fn start(&mut self, tracer: Tracer) {
        self.running.push(tracer);
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn record(&mut self, steps: impl Iterator<Item = TraceStep>) {
        steps.for_each(|step| self.running.iter_mut().for_each(|tracer| tracer.push(step)));
        self.full.extend(self.running.extract_if(.., |tracer| tracer.is_full()));
    }

    /// `number` and `idle` are the warp's, and `warp` is its number in `block`.
    pub fn finish(
        self,
        number: u64,
        idle: u64,
        block: Dim3,
        warp: u32,
    ) -> impl Iterator<Item = WarpTrace> {
        self.full.into_iter().chain(self.running).map(
            move |Tracer { steps, truncated, trigger }| {
                let skipped = trigger.map_or(0, |trigger| trigger.skipped);
                let trace = Trace { block, warp, skipped, steps, truncated };
                WarpTrace { number, idle, trigger, trace }
            },
        )
    }
}

/// For each site, the cell of the grid map below which a split starts a trace. Each worker ends up
/// with its lowest cell, so the lowest of all does not depend on how the grid was shared out.
#[derive(Clone)]
pub(crate) struct Triggers(Vec<u32>);

impl Triggers {
    pub fn new(armed: impl Iterator<Item = bool>) -> Triggers {
        Triggers(armed.map(|armed| if armed { u32::MAX } else { 0 }).collect())
    }

    #[inline(always)]
    pub fn is_armed(&self, site: usize, cell: u32) -> bool {
        cell < self.0[site]
    }

    /// `skipped` instructions came before the basic block that split.
    pub fn fire(&mut self, site: usize, cell: u32, skipped: u64) -> Tracer {
        self.0[site] = cell;
        Tracer { trigger: Some(Trigger { site, cell, skipped }), ..Tracer::default() }
    }
}

#[derive(Clone)]
pub(crate) struct WarpTrace {
    number: u64,
    idle: u64,
    trigger: Option<Trigger>,
    trace: Trace,
}

pub(crate) fn worth_keeping(traces: Vec<WarpTrace>, sites: &[Site]) -> Vec<Trace> {
    let (mut kept, mut triggered): (Vec<_>, Vec<_>) =
        traces.into_iter().partition(|warp| warp.trigger.is_none());
    kept.sort_by_key(|warp| warp.number);
    if let Some(rest) = kept.get_mut(KEPT_FROM_THE_START..) {
        rest.sort_by_key(|warp| Reverse(warp.idle));
    }
    let spare = kept.split_off(KEPT.min(kept.len()));
    triggered.sort_by_key(|warp| (warp.trigger.map(|it| (it.site, it.cell)), warp.number));
    triggered.dedup_by_key(|warp| warp.trigger.map(|it| it.site));

    // A whole trace says more than a triggered one, so it is tried first.
    let with_splits = |warp: WarpTrace| (BTreeSet::from_iter(warp.trace.splits()), warp);
    let mut spare: Vec<_> = spare.into_iter().chain(triggered).map(with_splits).collect();
    let mut shown = BTreeSet::from_iter(kept.iter().flat_map(|warp| warp.trace.splits()));
    let most = kept.len() + KEPT_FOR_SPLITS;
    for instruction in site::by_waste(sites) {
        let shows_it = |(splits, warp): &(BTreeSet<usize>, WarpTrace)| {
            splits.contains(&instruction)
                && warp.trigger.is_none_or(|it| sites[it.site].instruction == Some(instruction))
        };
        if kept.len() < most
            && !shown.contains(&instruction)
            && let Some(at) = spare.iter().position(shows_it)
        {
            let (splits, warp) = spare.remove(at);
            shown.extend(splits);
            kept.push(warp);
        }
    }
    kept.sort_by_key(|warp| (warp.number, warp.trace.skipped));
    kept.into_iter().map(|warp| warp.trace).collect()
}
