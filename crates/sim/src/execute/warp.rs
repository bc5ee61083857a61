//! One warp: how long its next time slice may be, and why its last one ended.

use std::num::NonZeroU32;
use std::ops::Range;

use lanes::{ALL, Mask, first_lane};

use super::activity::{Activity, Pace};
use super::barrier::{Arrival, CLUSTER_BARRIER, NAMED_BARRIERS};
use super::convergence::{Convergence, Group, Parked, Until};
use super::grid::Grid;
use crate::decode::Input;
use crate::fault::Trap;
use crate::instructions::{Barrier, Scope, Terminator};
use crate::polls::Reach;
use crate::registers::{MaskReg, RegisterFile};
use crate::state::State;
use crate::{FaultKind, Program, TimingKind, Wait, Waiter};

/// Instructions that a warp may issue before the others have a time slice.
pub(super) const SLICE_INSTRUCTIONS: u64 = 50_000;
/// The leader's time slices double up to this, so that an endless loop soon meets its limit. Longer
/// ones would keep the observer's ticks waiting.
const LEADER_INSTRUCTIONS: u64 = 1 << 23;
/// Or to this if it polls, as it may be waiting for the others.
const POLLING_LEADER_INSTRUCTIONS: u64 = 32 * SLICE_INSTRUCTIONS;

/// Fruitless polls after which other warps get a time slice. It doubles with each such time slice,
/// since a loop that checks a flag may be doing real work too.
const POLLS_IN_A_SLICE: Range<u32> = 2..4096;
/// Time slices of nothing but polling that show the warp to be waiting for another thread.
const SLICES_OF_WAITING: u32 = 8;
/// After this many, the warp's other lanes get a time slice although the code never yields to them.
const SLICES_BEFORE_FORCING: u32 = 64;

/// Only a warp that is left to poll because nothing else can run makes this many in one time slice.
const POLLS_IN_VAIN: u32 = 1 << 18;
// A leader's time slice must have room for them, in a loop of this many instructions.
const _: () = assert!(32 * POLLS_IN_VAIN as u64 <= LEADER_INSTRUCTIONS);

pub(super) struct Warp {
    pub state: Box<State>,
    /// The block whose special registers it holds.
    pub block: Option<u64>,
    pub number: u32,
    /// Instructions issued.
    pub issued: u64,
    pub lanes: Convergence,
    /// The barrier that the warp last arrived at.
    pub barrier: Option<u32>,
    /// The instruction by which it has asked that its block's next barrier span the grid.
    pub syncs_grid: Option<u32>,
    /// The length of its next time slice, if it is to leave a barrier beside the others.
    pub head_start: Option<NonZeroU32>,
    pub polling_slices: u32,
    /// Of its last time slice.
    pub activity: Activity,
    pub has_polled: bool,
    /// Of the lanes in each collective, those that arrived last.
    pub hosts: Mask,
    /// Its registers and clock after the last time slice of [`POLLS_IN_VAIN`].
    after_polling: Option<(RegisterFile, u64)>,
}

#[derive(Clone, Copy)]
pub(super) enum Pause {
    Ended,
    /// The state holds the trap.
    Faulted,
    Barrier(Arrival),
    Preempted,
    Polling,
    /// Its lanes wait for one another in different places.
    Stuck,
}

#[inline(always)]
pub(super) fn arrival(state: &State, barrier: Barrier, lanes: Mask) -> Arrival {
    let voted = barrier.reduction.map_or(0, |(_, flag)| flag.mask(state));
    let id = barrier.id.get(state, first_lane(lanes));
    Arrival {
        id: match barrier.scope {
            Scope::Block => id % NAMED_BARRIERS,
            Scope::Warpgroup => NAMED_BARRIERS + id / 4,
            Scope::Cluster => CLUSTER_BARRIER,
        },
        threads: barrier.threads.get(state, first_lane(lanes)) & 0xfff,
        waits: barrier.waits,
        reduction: barrier.reduction.map(|(reduction, _)| reduction),
        votes: [(lanes & voted).count_ones(), (lanes & !voted).count_ones()],
    }
}

/// The compiler gathers a warp before a block barrier, with a mask that the user never wrote.
fn waits_for_barrier(program: &Program, parked: &Parked) -> bool {
    let is_next = matches!(
        program.basic_blocks[parked.group.basic_block as usize].terminator,
        Terminator::Barrier(_)
    );
    matches!(parked.until, Until::Barrier(_)) || is_next && parked.until.expected() == ALL
}

impl Warp {
    pub fn new(state: Box<State>) -> Warp {
        Warp {
            state,
            block: None,
            number: 0,
            issued: 0,
            lanes: Convergence::default(),
            barrier: None,
            syncs_grid: None,
            head_start: None,
            polling_slices: 0,
            activity: Activity::Advancing,
            has_polled: false,
            hosts: 0,
            after_polling: None,
        }
    }

    #[inline(always)]
    pub fn start(&mut self, number: u32, lanes: Mask, watches_accesses: bool) {
        (self.number, self.issued, self.polling_slices) = (number, 0, 0);
        (self.activity, self.has_polled, self.after_polling) = (Activity::Advancing, false, None);
        self.lanes.start(lanes);
        self.state.polls.forget();
        (self.state.clock, self.state.convergence_barriers) = (0, [0; 16]);
        if watches_accesses != self.state.accesses.is_some() {
            self.state.accesses = watches_accesses.then(Vec::new);
        }
        self.state.is_watched = watches_accesses || self.state.check.is_some();
    }

    /// The instructions and the fruitless polls that end its next time slice. One warp of each
    /// worker `leads`.
    #[inline(always)]
    pub fn plan_slice(&mut self, pace: Pace, leads: bool, block_waits: bool) -> (u64, u32) {
        let budget = |warp: &mut Warp, longest| match warp.head_start.take() {
            Some(instructions) => instructions.get().into(),
            None if leads => warp.issued.clamp(SLICE_INSTRUCTIONS, longest),
            None => SLICE_INSTRUCTIONS,
        };
        if !self.has_polled && !block_waits {
            return (budget(self, LEADER_INSTRUCTIONS), POLLS_IN_A_SLICE.start);
        }
        std::hint::cold_path();
        let polls = &mut self.state.polls;
        let waits = block_waits || self.polling_slices > 0 || polls.is_stalled();
        polls.holds_clock = waits && pace == Pace::Held;
        polls.is_patient = leads && matches!(pace, Pace::GivingUp(_));
        if polls.is_patient {
            return (budget(self, LEADER_INSTRUCTIONS), u32::MAX);
        }
        let is_brief = polls.is_in_wait_loop
            && (self.polling_slices < SLICES_BEFORE_FORCING
                || polls.holds_clock && self.activity == Activity::Idle);
        let doublings = if is_brief { 0 } else { self.polling_slices.min(16) };
        let allowed = POLLS_IN_A_SLICE.end.min(POLLS_IN_A_SLICE.start << doublings);
        (budget(self, POLLING_LEADER_INSTRUCTIONS), allowed)
    }

    /// For a warp that has just reached a barrier.
    #[inline(always)]
    pub fn take_head_start(&mut self, program: &Program) {
        let next = self.lanes.ready.last();
        self.head_start = next.and_then(|group| program.code.head_start(group.basic_block));
    }

    /// What it did in a time slice whose polls found nothing new.
    pub fn activity_after(&self, pause: Pause) -> Activity {
        let polls = &self.state.polls;
        let parked = self.lanes.parked.iter().fold(0, |all, parked| all | parked.group.lanes);
        // Its other lanes may be at work, or be what these wait for.
        let others = self.lanes.alive & !parked & !self.state.masks[MaskReg::ACTIVE];
        match pause {
            Pause::Polling if !polls.is_in_wait_loop => Activity::Polling,
            Pause::Polling if others == 0 => Activity::Idle,
            Pause::Polling if self.polling_slices > SLICES_BEFORE_FORCING => Activity::Polling,
            Pause::Preempted if polls.is_stalled() && others == 0 => Activity::Idle,
            _ => Activity::Advancing,
        }
    }

    #[inline(always)]
    pub fn exit(&mut self, program: &Program, lanes: Mask) {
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
                && !waits_for_barrier(program, parked)
            {
                self.state.instruction =
                    program.basic_blocks[parked.group.basic_block as usize - 1].last();
                let arrived = self.lanes.arrived(parked.until);
                self.state.warn(FaultKind::MaskMismatch { mask, arrived }, arrived);
            }
        }
        self.lanes.release_after_exit(&mut self.state.convergence_barriers, lanes);
    }

    /// Returns `None` if it made some lanes ready after all.
    #[inline(never)]
    pub fn when_none_is_ready(&mut self) -> Option<Pause> {
        if let Some(group) = self.lanes.choose_waiting(&mut self.state.convergence_barriers) {
            self.lanes.suspend(group);
            return None;
        }
        if let Some(arrival) = self.lanes.barrier_arrival() {
            self.barrier = Some(arrival.id);
            return Some(Pause::Barrier(arrival));
        }
        Some(Pause::Stuck)
    }

    #[inline(never)]
    pub fn interrupt(&mut self, grid: &Grid, group: Group, issued: u64) -> Pause {
        // One that only sleeps waits for nothing.
        let polling = self.state.polls.fruitless >= POLLS_IN_A_SLICE.start
            && self.state.polls.reach > Reach::Nothing;
        if issued >= grid.launch.limits.max_steps || self.is_frozen() {
            self.state.instruction = grid.program.basic_blocks[group.basic_block as usize].first;
            self.state.trap =
                Some(Trap { kind: FaultKind::Endless { issued, polling }, lanes: group.lanes });
            return Pause::Faulted;
        }
        self.polling_slices += 1;
        let waiting = polling && self.polling_slices >= SLICES_OF_WAITING;
        if waiting && self.state.polls.timing.is_none_or(|cause| cause.kind != TimingKind::Wait) {
            let instruction = grid.program.basic_blocks[group.basic_block as usize].first;
            self.state.polls.note_timing(TimingKind::Wait, instruction);
        }
        if waiting
            && group.lanes != self.lanes.alive
            && self.polling_slices >= SLICES_BEFORE_FORCING
        {
            self.lanes.yield_to_others(group);
        } else {
            self.lanes.suspend(group);
        }
        if polling { Pause::Polling } else { Pause::Preempted }
    }

    /// Whether a long time slice of polling changed nothing, not even a count of tries: it never
    /// will.
    fn is_frozen(&mut self) -> bool {
        self.state.polls.fruitless >= POLLS_IN_VAIN && {
            let before = self.after_polling.replace((self.state.file.clone(), self.state.clock));
            before == self.after_polling
        }
    }

    /// Who waits for what, in a warp that cannot go on.
    pub fn waiters(&self, program: &Program, at_barrier: impl Fn(u32) -> Wait) -> Vec<Waiter> {
        let waiter = |group: Group, wait| {
            let instruction = program.basic_blocks[group.basic_block as usize - 1].last() as usize;
            Waiter { warp: self.number, lanes: group.lanes, instruction, wait }
        };
        let arrived = self
            .barrier
            .into_iter()
            .flat_map(|id| self.lanes.ready.iter().map(move |&group| (group, id)));
        let parked = self.lanes.parked.iter().map(|parked| {
            let missing =
                parked.until.expected() & self.lanes.alive & !self.lanes.arrived(parked.until);
            let wait =
                if waits_for_barrier(program, parked) { Wait::LanesAtBarrier } else { Wait::Lanes };
            waiter(parked.group, wait(missing))
        });
        arrived.map(|(group, id)| waiter(group, at_barrier(id))).chain(parked).collect()
    }
}
