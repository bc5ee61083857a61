//! The interpreter's main loop: one time slice of one warp.
//!
//! It takes the next ready group of lanes, runs the micro-ops of that group's basic block, carries
//! out the terminator, and tells the observer. The slice ends when the warp exits, waits or has
//! used its budget of instructions. Between basic blocks, every live lane is in exactly one group:
//! the running one, or one that [`super::convergence`] holds.

use lanes::{Mask, Simd, first_lane};

use super::convergence::Group;
use super::grid::Grid;
use super::warp::{Pause, Warp, arrival};
use crate::decode::{Input, Pair};
use crate::instructions::Terminator;
use crate::registers::MaskReg;
use crate::state::State;
use crate::{BasicBlock, Dim3, Issue, Observer};

pub(super) struct TimeSlice<'a, O: Observer> {
    pub grid: &'a Grid<'a>,
    pub block: Dim3,
    pub budget: u64,
    /// Fruitless polls that end it early.
    pub polls_allowed: u32,
    pub warp: &'a mut Warp,
    pub observer: &'a mut O,
    pub watch: &'a mut O::Warp,
}

impl<O: Observer> TimeSlice<'_, O> {
    /// `simd` is the program's path.
    #[inline(always)]
    pub fn run(self, simd: impl Simd) -> Pause {
        let TimeSlice { grid, block, polls_allowed, warp, observer, watch, .. } = self;
        let (program, basic_blocks) = (grid.program, &grid.program.basic_blocks[..]);
        let mut issued = warp.issued;
        let deadline = (issued + self.budget).min(grid.launch.limits.max_steps);
        (warp.barrier, warp.state.polls.fruitless) = (None, 0);
        let mut next = None;
        let pause = 'slice: loop {
            let Some(Group { basic_block: mut at, lanes: active }) =
                next.or_else(|| warp.lanes.next(&mut warp.state.convergence_barriers))
            else {
                if warp.lanes.alive == 0 {
                    break Pause::Ended;
                }
                match warp.when_none_is_ready() {
                    Some(pause) => break pause,
                    None => continue,
                }
            };
            let state = &mut *warp.state;
            state.masks[MaskReg::ACTIVE] = active;
            // Most basic blocks end with their lanes still together, which this loop alone handles.
            let (basic_block, mut issue) = loop {
                if issued >= deadline || state.polls.fruitless >= polls_allowed {
                    std::hint::cold_path();
                    break 'slice warp.interrupt(
                        grid,
                        Group { basic_block: at, lanes: active },
                        issued,
                    );
                }
                let basic_block = &basic_blocks[at as usize];
                if !program.threaded_code.run_on(simd, basic_block.micro_ops, state) {
                    break 'slice Pause::Faulted;
                }
                issued += u64::from(basic_block.len);
                let on = active & basic_block.guard.mask(state);
                let issue = Issue {
                    basic_block: at as usize,
                    len: basic_block.len,
                    active,
                    probes: &[],
                    on,
                    jumped: 0,
                    divergent_targets: 0,
                    exited: false,
                };
                let Some((target, condition)) = basic_block.plain_branch else {
                    break (basic_block, issue);
                };
                let jumped = on & condition.mask(state);
                if jumped == active {
                    at = target;
                } else if jumped == 0 {
                    at += 1;
                } else {
                    break (basic_block, Issue { jumped, ..issue });
                }
                tell(observer, watch, state, Issue { jumped, ..issue }, basic_block);
            };
            let (on, through) = (issue.on, |lanes| Group { basic_block: at + 1, lanes });
            let group = match basic_block.terminator {
                Terminator::Branch { target, .. } => {
                    issue.divergent_targets = 1;
                    let jumped = Group { basic_block: target, lanes: issue.jumped };
                    warp.lanes.split(through(active & !issue.jumped), jumped)
                }
                Terminator::Bsync { barrier } if on == active => through(warp.lanes.reconverge(
                    &mut state.convergence_barriers,
                    barrier,
                    through(active),
                )),
                Terminator::Exit { condition } => {
                    (issue.jumped, issue.exited) = (on & condition.mask(state), true);
                    warp.exit(program, issue.jumped);
                    through(active & !issue.jumped)
                }
                Terminator::Indirect { base, value, condition }
                    if on & condition.mask(state) == active
                        && let Some(offset) = common_value(simd, state, value, active)
                        && let Some(basic_block) =
                            program.code.basic_block_at(base.wrapping_add(offset)) =>
                {
                    issue.jumped = active;
                    Group { basic_block, lanes: active }
                }
                Terminator::Barrier(barrier) if on == warp.lanes.alive => {
                    let arrival = arrival(state, barrier, on);
                    warp.barrier = Some(arrival.id);
                    warp.lanes.suspend(through(on));
                    tell(observer, watch, state, issue, basic_block);
                    break Pause::Barrier(arrival);
                }
                Terminator::Await { over }
                    if state.polls.stalls(on & !over.mask(state) != 0, basic_block.first) =>
                {
                    warp.lanes.suspend(Group { basic_block: at, lanes: active });
                    break Pause::Preempted;
                }
                _ => {
                    state.instruction = basic_block.last();
                    // A copy, so that `issue` itself stays in registers.
                    let mut copy = Issue { ..issue };
                    let outcome =
                        warp.execute_terminator(grid, block, &basic_block.terminator, &mut copy);
                    issue.jumped = copy.jumped;
                    issue.divergent_targets = copy.divergent_targets;
                    match outcome {
                        Ok(group) => group,
                        Err(trap) => {
                            warp.state.trap = Some(trap);
                            break Pause::Faulted;
                        }
                    }
                }
            };
            tell(observer, watch, &mut warp.state, issue, basic_block);
            next = Some(group).filter(|group| group.lanes != 0);
        };
        warp.issued = issued;
        if !matches!(pause, Pause::Polling) {
            warp.polling_slices = 0;
        }
        pause
    }
}

#[inline(always)]
fn common_value(simd: impl Simd, state: &State, value: Pair, lanes: Mask) -> Option<u64> {
    let first = value.get(state, first_lane(lanes));
    let (low, high) = (&state.file[value.0], &state.file[value.1]);
    let differing =
        simd.mask_where(|lane| (low[lane] != first as u32) | (high[lane] != (first >> 32) as u32));
    (lanes & differing == 0).then_some(first)
}

#[inline(always)]
fn tell<O: Observer>(
    observer: &mut O,
    watch: &mut O::Warp,
    state: &mut State,
    issue: Issue,
    basic_block: &BasicBlock,
) {
    if state.is_watched {
        let exited = if issue.exited { issue.jumped } else { 0 };
        tell_watchers(observer, watch, state, basic_block, (issue.active, exited));
    }
    observer.issue(watch, Issue { probes: state.masks.probes(basic_block.probes), ..issue });
    if observer.resumes_watching(watch) {
        state.accesses.get_or_insert_default();
        state.is_watched = true;
    }
}

#[cold]
#[inline(never)]
fn tell_watchers<O: Observer>(
    observer: &mut O,
    watch: &mut O::Warp,
    state: &mut State,
    basic_block: &BasicBlock,
    (active, exited): (Mask, Mask),
) {
    state.check.take_if(|check| !check.issue(basic_block.instructions(), active, exited));
    for access in state.accesses.iter_mut().flat_map(|accesses| accesses.drain(..)) {
        observer.access(watch, &access);
    }
    if !observer.watches_accesses(watch) {
        state.accesses = None;
    }
    state.is_watched = state.accesses.is_some() || state.check.is_some();
}
