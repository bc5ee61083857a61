//! Follows one block's synchronisation, and so says which of its accesses are ordered.
//!
//! The executor tells of barriers. All other events are read off the code: before each access,
//! and at the end of each basic block, those of the instructions just passed are applied.

use std::collections::VecDeque;
use std::ops::Range;

use lanes::{ALL, Mask, WIDTH, lanes_of, lowest_lanes};

use super::clocks::{Clock, WarpClock};
use super::roles::{Event, Roles};
use super::shadow::SharedShadow;

/// Sixteen named ones, and one for each warpgroup.
const BARRIERS: usize = 24;

pub(super) struct WarpOrder {
    pub clock: WarpClock,
    /// It has passed a fence since its last barrier.
    pub is_fenced: bool,
    /// The granules that its uncommitted `cp.async`s write.
    pub copies: Vec<u32>,
    /// Those of each committed group, oldest first.
    groups: VecDeque<Vec<u32>>,
    /// Lanes that have exited or never existed. Every meeting takes them in.
    gone: Mask,
    /// Lanes at a `WARPSYNC`. When one of them runs again, all have met.
    waiting: Mask,
    awaits_cluster: bool,
    /// Within a basic block, the first instruction whose event is still to come.
    cursor: Option<usize>,
}

pub(super) struct BlockOrder {
    pub warps: Vec<WarpOrder>,
    /// What the warps that have arrived at each barrier released.
    barriers: [Clock; BARRIERS],
    cluster: Clock,
}

impl BlockOrder {
    pub fn new(threads: u32) -> BlockOrder {
        let warp = |number: u32| WarpOrder {
            clock: WarpClock::new(number as usize),
            is_fenced: false,
            copies: Vec::new(),
            groups: VecDeque::new(),
            gone: !lowest_lanes(threads - WIDTH as u32 * number),
            waiting: 0,
            awaits_cluster: false,
            cursor: None,
        };
        BlockOrder {
            warps: (0..threads.div_ceil(WIDTH as u32)).map(warp).collect(),
            barriers: [[0; WIDTH]; BARRIERS],
            cluster: [0; WIDTH],
        }
    }

    /// `active` lanes of `warp` are about to make the access of `instruction`.
    pub fn reach(
        &mut self,
        roles: &Roles,
        shadow: &mut SharedShadow,
        (warp, active): (usize, Mask),
        instruction: usize,
    ) {
        let leader = roles.leaders[instruction] as usize;
        self.pass(roles, shadow, (warp, active), leader..instruction);
        let order = &mut self.warps[warp];
        match roles.of[instruction].event {
            // `ldmatrix` and `stmatrix` gather the warp first, too.
            Some(Event::Collective) => order.meet(active),
            Some(Event::AwaitAllCopies) => order.await_all_copies(shadow, warp),
            _ => {}
        }
        order.cursor = Some(instruction);
    }

    /// `active` lanes of `warp` have issued `instructions`, from the start of a basic block.
    pub fn pass(
        &mut self,
        roles: &Roles,
        shadow: &mut SharedShadow,
        (warp, active): (usize, Mask),
        instructions: Range<usize>,
    ) {
        let order = &mut self.warps[warp];
        let cursor =
            order.cursor.take().filter(|at| (instructions.start..=instructions.end).contains(at));
        if order.waiting & active != 0 {
            order.meet(order.waiting);
            order.waiting &= !active;
        }
        if std::mem::take(&mut order.awaits_cluster) {
            let released = self.with_ended_warps(self.cluster);
            self.warps[warp].clock.acquire(&released);
        }
        let passed = &roles.of[cursor.unwrap_or(instructions.start)..instructions.end];
        for event in passed.iter().filter_map(|role| role.event) {
            let order = &mut self.warps[warp];
            match event {
                Event::Collective => order.meet(active),
                Event::AwaitLanes => order.waiting |= active,
                Event::Fence => order.is_fenced = true,
                Event::CommitCopies => order.groups.push_back(std::mem::take(&mut order.copies)),
                Event::AwaitCopies(left) => order.await_copies(shadow, warp, left),
                Event::AwaitAllCopies => order.await_all_copies(shadow, warp),
                Event::ArriveAtCluster => order.clock.release(&mut self.cluster),
                Event::AwaitCluster => order.awaits_cluster = true,
                Event::AwaitAnyone => self.acquire_everything(warp),
            }
        }
    }

    /// Returns whether the warp has ended.
    pub fn exit(&mut self, warp: usize, lanes: Mask) -> bool {
        self.warps[warp].gone |= lanes;
        self.warps[warp].gone == ALL
    }

    pub fn has_ended(&self) -> bool {
        self.warps.iter().all(|order| order.gone == ALL)
    }

    pub fn arrive(&mut self, warp: usize, barrier: usize) {
        let order = &mut self.warps[warp];
        order.meet(ALL);
        order.clock.release(&mut self.barriers[barrier]);
        order.is_fenced = false;
    }

    /// `woken` has a bit for each warp that waited there.
    pub fn open(&mut self, barrier: usize, woken: u32) {
        let released = std::mem::take(&mut self.barriers[barrier]);
        let released = self.with_ended_warps(released);
        lanes_of(woken).for_each(|warp| self.warps[warp].clock.acquire(&released));
    }

    /// For synchronisation that is not followed.
    pub fn acquire_everything(&mut self, warp: usize) {
        let mut everything = [0; WIDTH];
        self.warps.iter().for_each(|order| order.clock.release(&mut everything));
        self.warps[warp].clock.acquire(&everything);
    }

    /// To a barrier, a warp that has ended has arrived.
    fn with_ended_warps(&self, mut released: Clock) -> Clock {
        let ended = self.warps.iter().filter(|order| order.gone == ALL);
        ended.for_each(|order| order.clock.release(&mut released));
        released
    }
}

impl WarpOrder {
    fn meet(&mut self, lanes: Mask) {
        self.clock.meet(lanes | self.gone);
    }

    fn await_all_copies(&mut self, shadow: &mut SharedShadow, warp: usize) {
        self.groups.push_back(std::mem::take(&mut self.copies));
        self.await_copies(shadow, warp, 0);
    }

    fn await_copies(&mut self, shadow: &mut SharedShadow, warp: usize, left: usize) {
        let time = self.clock.tick();
        for granule in self.groups.drain(..self.groups.len().saturating_sub(left)).flatten() {
            shadow.cell(granule).land(warp, time);
        }
    }
}
