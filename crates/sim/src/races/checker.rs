//! The check of one launch, and the handles through which blocks and warps tell it what they do.
//!
//! It lives on the thread that starts the launch. Once its allowance is spent it ignores all that
//! follows, so it never judges an access with a part of the synchronisation missing.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use lanes::{Lanes, Mask, WIDTH};

use super::budget::Allowance;
use super::cell::Record;
use super::findings::Findings;
use super::global::GlobalShadow;
use super::ordering::BlockOrder;
use super::request::Request;
use super::roles::{Roles, Semantics};
use super::shadow::SharedShadow;
use crate::{Access, AccessKind, Space};

/// Costs, in the units of [`super::budget`].
const BLOCK_COST: u64 = 500;
const BASIC_BLOCK_COST: u64 = 4;
const ACCESS_COST: u64 = 16;
const SHARED_CELL_COST: u64 = 3;
const GLOBAL_CELL_COST: u64 = 20;

/// How often each warp's issues of an instruction are checked, where not all can be. This takes
/// the check past a long loop, and past the first warp.
const ISSUES_TO_CHECK: u8 = 12;

pub(super) struct Checker {
    pub roles: Arc<Roles>,
    pub allowance: Allowance,
    pub spent: u64,
    pub findings: Findings,
    pub global: Option<GlobalShadow>,
    /// The place in the grid of each block that has started, and its state until it ends.
    pub blocks: Vec<(u64, Option<Box<CheckedBlock>>)>,
    /// The instructions that checked warps have issued.
    pub instructions: u64,
    /// No access has been left out so far.
    pub is_complete: bool,
    pub threads: u32,
    pub shared_bytes: u32,
}

pub(super) struct CheckedBlock {
    order: BlockOrder,
    shadow: SharedShadow,
    /// For each warp and instruction.
    issues: Vec<u8>,
    uses_shared_memory: bool,
    /// A store was left out since a barrier last opened, so the shadow is behind.
    is_blind: bool,
}

#[derive(Clone)]
pub(crate) struct LaunchCheck(pub(super) Rc<RefCell<Checker>>);

pub(crate) struct BlockCheck {
    checker: Rc<RefCell<Checker>>,
    block: u16,
}

pub(crate) struct WarpCheck {
    block: BlockCheck,
    warp: usize,
    /// The instruction that is about to store, and what.
    stored: (usize, Vec<Lanes>),
}

impl LaunchCheck {
    /// Whether blocks must still run in order on this thread, for the findings to repeat.
    pub fn wants_order(&self) -> bool {
        self.0.borrow().is_in_order()
    }

    /// Other threads are about to take blocks.
    pub fn end_order(&self) {
        self.0.borrow_mut().allowance.in_order = 0;
    }

    /// `None` if the block is not to be checked.
    pub fn start_block(&self, index: u64) -> Option<BlockCheck> {
        let checker = &mut *self.0.borrow_mut();
        let block = u16::try_from(checker.blocks.len()).ok().filter(|_| checker.is_in_order())?;
        let (roles, order) = (&checker.roles, BlockOrder::new(checker.threads));
        let issues = vec![0; order.warps.len() * roles.of.len()];
        checker.spent += BLOCK_COST + issues.len() as u64 / 64;
        let state = CheckedBlock {
            order,
            shadow: SharedShadow::new(checker.shared_bytes, roles.shared_granule),
            issues,
            uses_shared_memory: roles.names_shared_memory,
            is_blind: false,
        };
        checker.blocks.push((index, Some(Box::new(state))));
        Some(BlockCheck { checker: self.0.clone(), block })
    }
}

impl BlockCheck {
    pub fn start_warp(&self, warp: u32) -> Box<WarpCheck> {
        let block = BlockCheck { checker: self.checker.clone(), block: self.block };
        Box::new(WarpCheck { block, warp: warp as usize, stored: (0, Vec::new()) })
    }

    #[cold]
    pub fn arrive(&self, warp: u32, barrier: u32) {
        self.with_state(|block| block.order.arrive(warp as usize, barrier as usize));
    }

    /// `woken` has a bit for each warp that waited at the barrier.
    #[cold]
    pub fn open(&self, barrier: usize, woken: u32) {
        self.with_state(|block| {
            block.order.open(barrier, woken);
            block.is_blind = false;
        });
    }

    fn with_state(&self, change: impl FnOnce(&mut CheckedBlock)) {
        let mut checker = self.checker.borrow_mut();
        checker.blocks[usize::from(self.block)].1.as_deref_mut().map(change);
    }
}

impl WarpCheck {
    /// Comes before the access of a store.
    #[cold]
    pub fn will_store(&mut self, instruction: u32, words: &mut dyn Iterator<Item = Lanes>) {
        self.stored.0 = instruction as usize;
        self.stored.1.clear();
        self.stored.1.extend(words);
    }

    /// Comes before the access takes effect. `active` is all lanes that run, whatever their guard.
    pub fn access(&mut self, active: Mask, access: &Access) {
        let &Access { instruction, space, kind, lanes, bytes, ref addresses } = access;
        let (thread, block) = ((self.warp * WIDTH) as u16, self.block.block);
        let first = Record { instruction: instruction as u32, block, thread, ..Record::default() };
        let stored = if self.stored.0 == instruction { &self.stored.1[..] } else { &[] };
        let request = Request { first, kind, lanes, bytes, addresses, stored };
        self.block.checker.borrow_mut().access(active, space, &request);
    }

    /// The warp has issued a basic block, at whose end the lanes of `exited` did so. Returns
    /// whether it is still checked.
    pub fn issue(&mut self, instructions: Range<usize>, active: Mask, exited: Mask) -> bool {
        let (checker, number) = (&mut *self.block.checker.borrow_mut(), self.block.block);
        let is_in_order = checker.is_in_order();
        let is_covered =
            checker.allowance.covers(checker.spent, checker.instructions, checker.blocks.len());
        let state = &mut checker.blocks[usize::from(number)].1;
        let Some(block) = state else { return false };
        let has_ended = block.order.exit(self.warp, exited);
        checker.instructions += instructions.len() as u64;
        // While it holds up other threads, the instructions themselves are a cost.
        let length = instructions.len() as u64;
        checker.spent += BASIC_BLOCK_COST + if is_in_order { length } else { length / 8 };
        block.order.pass(&checker.roles, &mut block.shadow, (self.warp, active), instructions);
        if has_ended && block.order.has_ended() {
            checker.global.iter_mut().filter(|_| is_in_order).for_each(|it| it.end_block(number));
            *state = None;
        } else if !is_covered || !is_in_order && !block.uses_shared_memory {
            (*state, checker.is_complete) = (None, false);
        }
        state.is_some() && !has_ended
    }
}

impl Checker {
    fn is_in_order(&self) -> bool {
        self.spent < self.allowance.in_order
    }

    fn access(&mut self, active: Mask, space: Space, request: &Request) {
        let (instruction, warp) = (request.first.instruction as usize, request.first.warp());
        let (is_in_order, roles) = (self.is_in_order(), &*self.roles);
        let Some(block) = &mut self.blocks[usize::from(request.first.block)].1 else { return };
        let semantics = roles.of[instruction].semantics;
        let global = self.global.as_mut().filter(|global| global.follows(instruction));
        let is_followed = match space {
            Space::Shared => semantics != Semantics::Unchecked,
            Space::Global => global.is_some(),
            Space::Local | Space::Constant => false,
        };
        self.spent += ACCESS_COST;
        if !is_followed {
            return;
        }
        block.order.reach(roles, &mut block.shadow, (warp, active), instruction);
        let issues = &mut block.issues[warp * roles.of.len() + instruction];
        *issues = issues.saturating_add(1);
        let is_due = *issues <= ISSUES_TO_CHECK;
        let order = &mut block.order.warps[warp];
        if let (Space::Global, Some(global)) = (space, global) {
            if !(is_due && is_in_order) {
                self.is_complete = false;
                return;
            }
            self.spent +=
                GLOBAL_CELL_COST * global.access(roles, order, &mut self.findings, request);
        } else {
            block.uses_shared_memory = true;
            // Any access that may order others must be seen.
            let may_order = semantics == Semantics::Mbarrier
                || roles.has_flags
                || !roles.shared_atomics.is_empty();
            if !may_order && (block.is_blind || !is_due && !is_in_order) {
                block.is_blind |= request.kind != AccessKind::Load;
                self.is_complete = false;
                return;
            }
            block.shadow.access(roles, order, &mut self.findings, request);
            self.spent += SHARED_CELL_COST * std::mem::take(&mut block.shadow.work);
            // The arrivals may be those of other blocks, which heard from any warp of this one.
            if semantics == Semantics::Mbarrier
                && request.kind == AccessKind::Load
                && roles.has_cluster_barrier
            {
                block.order.acquire_everything(warp);
            }
        }
        self.findings.sampled_lanes[instruction] += request.lanes.count_ones();
    }
}
