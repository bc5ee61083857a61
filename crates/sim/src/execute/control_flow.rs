//! The less common terminators, which the main loop leaves out so that it stays small.

use lanes::{Lanes, Mask, first_lane};

use super::convergence::{Group, Until, by_value, set_lanes};
use super::grid::Grid;
use super::warp::{Warp, arrival};
use crate::decode::{Input, Pair, Word};
use crate::fault::Trap;
use crate::instructions::{Callee, Terminator};
use crate::{Dim3, FaultKind, Issue, TimingKind};

impl Warp {
    /// Fills in where the lanes jumped. Returns the group to go on with, which may be empty.
    #[inline(never)]
    pub(super) fn execute_terminator(
        &mut self,
        grid: &Grid,
        block: Dim3,
        terminator: &Terminator,
        issue: &mut Issue,
    ) -> Result<Group, Trap> {
        let Issue { active, on, .. } = *issue;
        let next = issue.basic_block as u32 + 1;
        let state = &mut *self.state;
        let stay = |lanes| Group { basic_block: next, lanes };
        let mut all_or_none = |jumps: bool, target| {
            issue.jumped = if jumps { active } else { 0 };
            Group { basic_block: if jumps { target } else { next }, lanes: active }
        };
        Ok(match *terminator {
            Terminator::BranchTogether { any, target, condition } => {
                let willing = on & condition.mask(state);
                all_or_none(if any { willing != 0 } else { willing == active }, target)
            }
            Terminator::BranchOnConvergence { target, condition, mask, when_converged } => {
                let on = on & condition.mask(state);
                let mask = mask.get(state, first_lane(active));
                let converged = mask & self.lanes.alive == on;
                all_or_none(on != 0 && converged == when_converged, target)
            }
            Terminator::Indirect { base, value, condition } => {
                issue.jumped = on & condition.mask(state);
                self.jump_indirectly(grid, block, base, value, issue)?
            }
            Terminator::CallExternal { external, condition } => {
                issue.jumped = on & condition.mask(state);
                issue.divergent_targets = u32::from(issue.jumped != 0 && issue.jumped != active);
                stay(active & !self.call_external(grid, block, external, stay(issue.jumped))?)
            }
            Terminator::BsyncAt { barrier, target } => {
                let group = Group { basic_block: target, lanes: on };
                let lanes = if on == 0 {
                    0
                } else {
                    self.lanes.reconverge(&mut state.convergence_barriers, barrier, group)
                };
                self.lanes.ready.extend((lanes != 0).then_some(Group { lanes, ..group }));
                stay(active & !on)
            }
            Terminator::Break { barrier, condition } => {
                let leaving = on & condition.mask(state);
                self.lanes.leave(&mut state.convergence_barriers, barrier, stay(active), leaving)
            }
            Terminator::SyncWarp { mask, exclusive } => {
                let before = self.lanes.ready.len();
                let masks = self.wait_for_masks(mask, stay(on), Until::Synced);
                if exclusive {
                    issue.divergent_targets = masks.saturating_sub(1);
                } else {
                    self.lanes.merge_since(before);
                }
                stay(active & !on)
            }
            Terminator::Collective { mask, resume } => {
                set_lanes(&mut self.lanes.resume, on, resume);
                self.wait_for_masks(mask, stay(on), Until::Collected);
                Group { basic_block: resume, lanes: active & !on }
            }
            Terminator::EndCollective => {
                // The lanes that came last go on first, and alone.
                let (resume, hosts) = (self.lanes.resume, active & self.hosts);
                self.lanes.scatter(&resume, active & !hosts);
                self.lanes.scatter(&resume, hosts);
                stay(0)
            }
            Terminator::Barrier(barrier) => {
                if on != 0 {
                    self.lanes.park(stay(on), Until::Barrier(arrival(state, barrier, on)));
                }
                stay(active & !on)
            }
            Terminator::Yield => {
                if on == 0 || on == self.lanes.alive {
                    return Ok(stay(active));
                }
                // Code yields where it may be waiting for other threads.
                state.polls.note_timing(TimingKind::Yield, state.instruction);
                self.lanes.yield_to_others(stay(on));
                stay(active & !on)
            }
            Terminator::Await { .. } => stay(active),
            Terminator::FellOff => {
                let kind = FaultKind::Unsupported("running past the last instruction".into());
                return Err(Trap { kind, lanes: active });
            }
            Terminator::Bsync { .. } if on == 0 => stay(active),
            Terminator::Bsync { barrier } => stay(
                active & !on
                    | self.lanes.reconverge(&mut state.convergence_barriers, barrier, stay(on)),
            ),
            Terminator::Next | Terminator::Branch { .. } | Terminator::Exit { .. } => {
                unreachable!("the main loop handles these itself")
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
        let next = issue.basic_block as u32 + 1;
        let addresses = Lanes::from_fn(|lane| base.wrapping_add(value.get(&self.state, lane)));
        let mut basic_blocks = Lanes::splat(next);
        let mut ways = u32::from(issue.jumped != issue.active);
        let mut waiting = 0;
        for (address, lanes) in by_value(&addresses, issue.jumped) {
            ways += 1;
            match grid.program.code.callee_at(address) {
                Some(Callee::BasicBlock(basic_block)) => {
                    set_lanes(&mut basic_blocks, lanes, basic_block)
                }
                Some(Callee::External(external)) => {
                    waiting |= self.call_external(
                        grid,
                        block,
                        external,
                        Group { basic_block: next, lanes },
                    )?
                }
                None => return Err(Trap { kind: FaultKind::BadJump { address }, lanes }),
            }
        }
        issue.divergent_targets = ways - 1;
        self.lanes.scatter(&basic_blocks, issue.active & !waiting);
        Ok(Group { basic_block: next, lanes: 0 })
    }

    /// Parks a group by the mask that each of its lanes gives. Returns how many masks there are.
    fn wait_for_masks(&mut self, mask: Word, group: Group, until: fn(Mask) -> Until) -> u32 {
        let (masks, mut count) = (self.state.file[mask.0], 0);
        for (expected, lanes) in by_value(&masks, group.lanes) {
            if lanes & !expected != 0 {
                self.state.warn(
                    FaultKind::MaskMismatch { mask: expected, arrived: lanes },
                    lanes & !expected,
                );
            }
            self.hosts = self.hosts & !self.lanes.arrived(until(expected)) | lanes;
            self.lanes.park(Group { lanes, ..group }, until(expected));
            count += 1;
        }
        count
    }
}
