//! One warp's turn: run after run, until it ends, must wait, or has had its share.

use std::ops::Range;

use lanes::{Job, Lanes, Mask, Simd, first_lane};

use super::barrier::{Arrival, BARRIERS};
use super::convergence::{Convergence, Group, Until, by_value, set_lanes};
use super::grid::Grid;
use crate::decode::{Input, Pair, Word};
use crate::fault::Trap;
use crate::instructions::{Barrier, Callee, Control};
use crate::registers::MaskSlot;
use crate::state::State;
use crate::{Dim3, FaultKind, Issue, Observer, Program, Wait, Waiter};

/// Fruitless polls after which other warps get a turn. It doubles with each such turn, since a
/// loop that checks a flag may be doing real work too.
const POLLS_IN_A_TURN: Range<u32> = 2..4096;
/// Turns of nothing but polling that show the warp to be waiting for another thread.
const TURNS_OF_WAITING: u32 = 8;
/// After this many, the warp's other lanes get a turn although the code never yields to them.
const TURNS_BEFORE_FORCING: u32 = 64;

pub(super) struct Warp {
    pub state: Box<State>,
    pub number: u32,
    /// Instructions issued.
    pub steps: u64,
    lanes: Convergence,
    /// The barrier that the warp last arrived at.
    barrier: Option<u32>,
    polling_turns: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Pause {
    Ended,
    /// The state holds the trap.
    Faulted,
    Barrier(Arrival),
    OutOfTurn,
    Polling,
    /// Its lanes wait for one another in different places.
    Stuck,
}

pub(super) struct Turn<'a, O: Observer> {
    pub grid: &'a Grid<'a>,
    pub block: Dim3,
    pub steps: u64,
    /// Whether to keep on polling.
    pub patient: bool,
    pub warp: &'a mut Warp,
    pub observer: &'a mut O,
    pub watch: &'a mut O::Warp,
}

impl<O: Observer> Job for Turn<'_, O> {
    type Output = Pause;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Pause {
        let Turn { grid, block, patient, warp, observer, watch, .. } = self;
        let program = grid.program;
        let mut steps = warp.steps;
        let deadline = (steps + self.steps).min(grid.launch.limits.max_steps);
        let polls_allowed = if patient {
            u32::MAX
        } else {
            POLLS_IN_A_TURN.end.min(POLLS_IN_A_TURN.start << warp.polling_turns.min(16))
        };
        (warp.barrier, warp.state.polls.fruitless) = (None, 0);
        let pause = 'turn: loop {
            let Group { run: mut at, lanes: mut active } = match warp.lanes.ready.pop() {
                Some(group) => group,
                None => match warp.when_none_is_ready() {
                    Some(pause) => break pause,
                    None => continue,
                },
            };
            while active != 0 {
                let run = &program.runs[at as usize];
                let state = &mut *warp.state;
                if steps >= deadline || state.polls.fruitless >= polls_allowed {
                    std::hint::cold_path();
                    break 'turn warp.interrupt(grid, Group { run: at, lanes: active }, steps);
                }
                state.masks[MaskSlot::ACTIVE] = active;
                // SAFETY: the run's steps were closed in these chains.
                if !unsafe { program.chains.run(run.steps, state) } {
                    break 'turn Pause::Faulted;
                }
                steps += u64::from(run.len);
                let on = active & run.guard.mask(state);
                let mut issue = Issue {
                    run: at as usize,
                    active,
                    probes: &[],
                    on,
                    jumped: 0,
                    divergent_targets: 0,
                    exited: false,
                };
                at += 1;
                match run.control {
                    Control::Next => {}
                    Control::Branch { target, condition } => {
                        issue.jumped = on & condition.mask(state);
                        if issue.jumped == active {
                            at = target;
                        } else if issue.jumped != 0 {
                            issue.divergent_targets = 1;
                            let through = Group { run: at, lanes: active & !issue.jumped };
                            Group { run: at, lanes: active } = warp
                                .lanes
                                .split(through, Group { run: target, lanes: issue.jumped });
                        }
                    }
                    Control::Join { barrier } if on == active => {
                        active = warp.lanes.join(
                            &mut state.joins,
                            barrier,
                            Group { run: at, lanes: active },
                        );
                    }
                    Control::Exit { condition } => {
                        (issue.jumped, issue.exited) = (on & condition.mask(state), true);
                        active &= !issue.jumped;
                        warp.exit(program, issue.jumped);
                    }
                    Control::Barrier(barrier) if on == warp.lanes.alive => {
                        let arrival = arrival(state, barrier, on);
                        warp.lanes.ready.push(Group { run: at, lanes: on });
                        warp.barrier = Some(arrival.id);
                        tell(observer, watch, &mut warp.state, issue, run.probes);
                        break 'turn Pause::Barrier(arrival);
                    }
                    _ => {
                        warp.state.instruction = run.last();
                        match warp.steer(grid, block, &run.control, &mut issue) {
                            Ok(group) => (at, active) = (group.run, group.lanes),
                            Err(trap) => {
                                warp.state.trap = Some(trap);
                                break 'turn Pause::Faulted;
                            }
                        }
                    }
                }
                tell(observer, watch, &mut warp.state, issue, run.probes);
            }
        };
        warp.steps = steps;
        if !matches!(pause, Pause::Polling) {
            warp.polling_turns = 0;
        }
        pause
    }
}

#[inline(always)]
fn tell<O: Observer>(
    observer: &mut O,
    watch: &mut O::Warp,
    state: &mut State,
    issue: Issue,
    probes: u8,
) {
    if let Some(accesses) = &mut state.accesses {
        std::hint::cold_path();
        accesses.drain(..).for_each(|access| observer.access(watch, &access));
        if !observer.watches_accesses(watch) {
            state.accesses = None;
        }
    }
    observer.issue(watch, &Issue { probes: state.masks.probes(probes), ..issue });
}

#[inline(always)]
fn arrival(state: &State, barrier: Barrier, lanes: Mask) -> Arrival {
    let voted = barrier.reduction.map_or(0, |(_, flag)| flag.mask(state));
    Arrival {
        id: barrier.id.get(state, first_lane(lanes)) % BARRIERS as u32,
        threads: barrier.threads.get(state, first_lane(lanes)) & 0xfff,
        waits: barrier.waits,
        reduction: barrier.reduction.map(|(reduction, _)| reduction),
        votes: [(lanes & voted).count_ones(), (lanes & !voted).count_ones()],
    }
}

impl Warp {
    pub fn new(state: Box<State>) -> Warp {
        Warp {
            state,
            number: 0,
            steps: 0,
            lanes: Convergence::default(),
            barrier: None,
            polling_turns: 0,
        }
    }

    pub fn start(&mut self, number: u32, lanes: Mask, watches_accesses: bool) {
        (self.number, self.steps, self.polling_turns) = (number, 0, 0);
        self.lanes.start(lanes);
        self.state.polls.forget();
        (self.state.clock, self.state.joins) = (0, [0; 16]);
        self.state.accesses = watches_accesses.then(Vec::new);
    }

    /// Carries out the less common control instructions. Returns the group to go on with, which
    /// may be empty.
    #[inline(never)]
    fn steer(
        &mut self,
        grid: &Grid,
        block: Dim3,
        control: &Control,
        issue: &mut Issue,
    ) -> Result<Group, Trap> {
        let Issue { active, on, .. } = *issue;
        let next = issue.run as u32 + 1;
        let state = &mut *self.state;
        let stay = |lanes| Group { run: next, lanes };
        let mut all_or_none = |jumps: bool, target| {
            issue.jumped = if jumps { active } else { 0 };
            Group { run: if jumps { target } else { next }, lanes: active }
        };
        Ok(match *control {
            Control::BranchTogether { target, condition } => {
                all_or_none(on & condition.mask(state) == active, target)
            }
            Control::BranchOnConvergence { target, condition, mask, when_converged } => {
                let on = on & condition.mask(state);
                let mask = mask.get(state, first_lane(active));
                let converged = mask & self.lanes.alive == on;
                all_or_none(on != 0 && converged == when_converged, target)
            }
            Control::Indirect { base, value, condition } => {
                issue.jumped = on & condition.mask(state);
                self.jump_indirectly(grid, block, base, value, issue)?
            }
            Control::CallExternal { external, condition } => {
                issue.jumped = on & condition.mask(state);
                issue.divergent_targets = u32::from(issue.jumped != 0 && issue.jumped != active);
                self.call_external(grid, block, external, issue.jumped)?;
                stay(active)
            }
            Control::JoinAt { barrier, target } => {
                let group = Group { run: target, lanes: on };
                let lanes =
                    if on == 0 { 0 } else { self.lanes.join(&mut state.joins, barrier, group) };
                self.lanes.ready.extend((lanes != 0).then_some(Group { lanes, ..group }));
                stay(active & !on)
            }
            Control::Break { barrier, condition } => {
                let leaving = on & condition.mask(state);
                self.lanes.excuse(&mut state.joins, barrier, leaving);
                stay(active)
            }
            Control::SyncWarp { mask, exclusive } => {
                self.wait_for_masks(mask, stay(on), Until::Synced, exclusive);
                stay(active & !on)
            }
            Control::Collective { mask, resume } => {
                set_lanes(&mut self.lanes.resume, on, resume);
                self.wait_for_masks(mask, stay(on), Until::Collected, false);
                Group { run: resume, lanes: active & !on }
            }
            Control::EndCollective => {
                let resume = self.lanes.resume;
                self.lanes.scatter(&resume, active);
                stay(0)
            }
            Control::Barrier(barrier) => {
                if on != 0 {
                    self.lanes.park(stay(on), Until::Barrier(arrival(state, barrier, on)));
                }
                stay(active & !on)
            }
            Control::Yield { sleeps } => {
                state.polls.fruitless += u32::from(sleeps && on != 0);
                if on == 0 || on == self.lanes.alive {
                    return Ok(stay(active));
                }
                // Which lanes a GPU runs next after this is only partly known.
                state.polls.timed = true;
                self.lanes.step_aside(&mut state.joins, stay(on));
                stay(active & !on)
            }
            Control::FellOff => {
                let kind = FaultKind::Unsupported("running past the last instruction".into());
                return Err(Trap { kind, lanes: active });
            }
            Control::Join { .. } if on == 0 => stay(active),
            Control::Join { barrier } => {
                stay(active & !on | self.lanes.join(&mut state.joins, barrier, stay(on)))
            }
            Control::Next | Control::Branch { .. } | Control::Exit { .. } => {
                unreachable!("the turn handles these itself")
            }
        })
    }

    fn jump_indirectly(
        &mut self,
        grid: &Grid,
        block: Dim3,
        base: u64,
        value: Pair,
        issue: &mut Issue,
    ) -> Result<Group, Trap> {
        let next = issue.run as u32 + 1;
        let addresses = Lanes::from_fn(|lane| base.wrapping_add(value.get(&self.state, lane)));
        let mut runs = Lanes::splat(next);
        let mut ways = u32::from(issue.jumped != issue.active);
        for (address, lanes) in by_value(&addresses, issue.jumped) {
            ways += 1;
            match grid.program.code.callee_at(address) {
                Some(Callee::Run(run)) if lanes == issue.active => return Ok(Group { run, lanes }),
                Some(Callee::Run(run)) => set_lanes(&mut runs, lanes, run),
                Some(Callee::External(external)) => {
                    self.call_external(grid, block, external, lanes)?
                }
                None => return Err(Trap { kind: FaultKind::BadJump { address }, lanes }),
            }
        }
        issue.divergent_targets = ways - 1;
        self.lanes.scatter(&runs, issue.active);
        Ok(Group { run: next, lanes: 0 })
    }

    /// Parks a group by the mask that each of its lanes gives.
    fn wait_for_masks(
        &mut self,
        mask: Word,
        group: Group,
        until: fn(Mask) -> Until,
        exclusive: bool,
    ) {
        let (masks, before) = (self.state.file[mask.0], self.lanes.ready.len());
        for (expected, lanes) in by_value(&masks, group.lanes) {
            if lanes & !expected != 0 {
                self.state.warn(
                    FaultKind::MaskMismatch { mask: expected, arrived: lanes },
                    lanes & !expected,
                );
            }
            self.lanes.park(Group { lanes, ..group }, until(expected));
        }
        if !exclusive {
            self.lanes.merge_since(before);
        }
    }

    #[inline(always)]
    fn exit(&mut self, program: &Program, lanes: Mask) {
        self.lanes.alive &= !lanes;
        if lanes != 0 && self.lanes.has_waiters() {
            self.exit_past_waiters(program, lanes);
        }
    }

    #[inline(never)]
    fn exit_past_waiters(&mut self, program: &Program, lanes: Mask) {
        for parked in &self.lanes.parked {
            if let Until::Synced(mask) | Until::Collected(mask) = parked.until
                && mask & lanes != 0
            {
                self.state.instruction = program.runs[parked.group.run as usize - 1].last();
                let arrived = self.lanes.arrived(parked.until);
                self.state.warn(FaultKind::MaskMismatch { mask, arrived }, arrived);
            }
        }
        self.lanes.release_after_exit(&mut self.state.joins);
    }

    /// Returns `None` if it made some lanes ready after all.
    #[inline(never)]
    fn when_none_is_ready(&mut self) -> Option<Pause> {
        if self.lanes.alive == 0 {
            return Some(Pause::Ended);
        }
        if let Some(group) = self.lanes.wake() {
            self.lanes.ready.push(group);
            return None;
        }
        if let Some(arrival) = self.lanes.barrier_arrival() {
            self.barrier = Some(arrival.id);
            return Some(Pause::Barrier(arrival));
        }
        (!self.lanes.give_up_joining(&mut self.state.joins)).then_some(Pause::Stuck)
    }

    #[inline(never)]
    fn interrupt(&mut self, grid: &Grid, group: Group, steps: u64) -> Pause {
        let polling = self.state.polls.fruitless >= POLLS_IN_A_TURN.start;
        if steps >= grid.launch.limits.max_steps {
            self.state.instruction = grid.program.runs[group.run as usize].first;
            self.state.trap =
                Some(Trap { kind: FaultKind::Endless { steps, polling }, lanes: group.lanes });
            return Pause::Faulted;
        }
        self.polling_turns += 1;
        let waiting = polling && self.polling_turns >= TURNS_OF_WAITING;
        self.state.polls.timed |= waiting;
        if waiting && group.lanes != self.lanes.alive && self.polling_turns >= TURNS_BEFORE_FORCING
        {
            self.lanes.step_aside(&mut self.state.joins, group);
        } else {
            self.lanes.ready.push(group);
        }
        if polling { Pause::Polling } else { Pause::OutOfTurn }
    }

    /// Who waits for what, in a warp that cannot go on.
    pub fn waiters(&self, program: &Program, at_barrier: impl Fn(u32) -> Wait) -> Vec<Waiter> {
        let waiter = |group: Group, wait| {
            let instruction = program.runs[group.run as usize - 1].last() as usize;
            Waiter { warp: self.number, lanes: group.lanes, instruction, wait }
        };
        let arrived = self
            .barrier
            .into_iter()
            .flat_map(|id| self.lanes.ready.iter().map(move |&group| (group, id)));
        let parked = self.lanes.parked.iter().map(|parked| {
            waiter(
                parked.group,
                Wait::Lanes(
                    parked.until.expected() & self.lanes.alive & !self.lanes.arrived(parked.until),
                ),
            )
        });
        arrived.map(|(group, id)| waiter(group, at_barrier(id))).chain(parked).collect()
    }
}
