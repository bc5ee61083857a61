//! Decides whether a launch's counts depend on timing, from what the kernel's checks have shown.
//!
//! A launch that was checked whole is judged by its own conflicts. Any other is marked if it ran
//! an instruction that has had a conflict before, or a *suspect* that no sample has cleared:
//!
//! - a steering atomic;
//! - a steering load from an array that the launch also writes, where the index of either was
//!   read from memory, or either is atomic or strong.

use std::collections::HashMap;

use super::findings::{Findings, cause};
use super::global::Pointers;
use super::roles::{Roles, Semantics};
use crate::{AccessKind, Launch, TimingCause, Traffic};

/// The lanes that one launch's sample must have, without a conflict, to clear a suspect. A sample
/// of blocks says little about an atomic in global memory, of which each block may issue one.
const LANES_TO_CLEAR_LOAD: u32 = 2048;
const LANES_TO_CLEAR_SHARED_ATOMIC: u32 = 64;

struct Suspect {
    instruction: u32,
    /// For a load, the writes that it may race with.
    writes: Vec<u32>,
    lanes_to_clear: u32,
    /// The most that one launch's sample had.
    sampled_lanes: u32,
}

pub(super) struct Evidence {
    suspects: Vec<Suspect>,
    /// The conflicts of all checks so far.
    proven: Vec<TimingCause>,
    /// The most warps of any checked launch, for as long as each was checked whole.
    whole_up_to: Option<u64>,
}

impl Evidence {
    pub fn new(roles: &Roles) -> Evidence {
        let role = |instruction: u32| &roles.of[instruction as usize];
        let is_irregular = |instruction| {
            let role = role(instruction);
            role.origin.is_indirect || role.semantics == Semantics::Synchronizing
        };
        let suspect = |instruction, writes, lanes_to_clear| Suspect {
            instruction,
            writes,
            lanes_to_clear,
            sampled_lanes: 0,
        };
        let global = roles.global_readers.iter().filter_map(|&read| {
            if role(read).kind == AccessKind::Atomic {
                return Some(suspect(read, Vec::new(), u32::MAX));
            }
            let writes = roles.global_writers.iter().copied().filter(|&write| {
                role(read).origin.constants & role(write).origin.constants != 0
                    && (is_irregular(read) || is_irregular(write))
            });
            let writes: Vec<_> = writes.collect();
            (!writes.is_empty()).then(|| suspect(read, writes, LANES_TO_CLEAR_LOAD))
        });
        let shared = (roles.shared_atomics.iter())
            .map(|&atomic| suspect(atomic, Vec::new(), LANES_TO_CLEAR_SHARED_ATOMIC));
        Evidence {
            suspects: global.chain(shared).collect(),
            proven: Vec::new(),
            whole_up_to: Some(0),
        }
    }

    /// Whether a larger sample would be of use.
    pub fn suspects_loads(&self) -> bool {
        self.proven.is_empty() && self.suspects.iter().any(|suspect| !suspect.writes.is_empty())
    }

    pub fn add(&mut self, roles: &Roles, launch: &Launch, findings: &Findings, is_whole: bool) {
        for cause in &findings.causes {
            if self.proven.iter().all(|known| known.instruction != cause.instruction) {
                self.proven.push(*cause);
            }
        }
        // Loads that index one array alike are cleared together. The sample may never reach the
        // remainder of an unrolled loop, or the code of a ragged last block.
        let pointers = Pointers::new(roles, launch).mask();
        let group = |suspect: &Suspect| {
            let origin = roles.of[suspect.instruction as usize].origin;
            match suspect.writes.is_empty() {
                true => Err(suspect.instruction),
                false => Ok((origin.constants & pointers, origin.is_indirect)),
            }
        };
        let mut lanes = HashMap::new();
        for suspect in &self.suspects {
            *lanes.entry(group(suspect)).or_insert(0) +=
                findings.sampled_lanes[suspect.instruction as usize];
        }
        for suspect in &mut self.suspects {
            suspect.sampled_lanes = suspect.sampled_lanes.max(lanes[&group(suspect)]);
        }
        self.whole_up_to =
            self.whole_up_to.filter(|_| is_whole).map(|most| most.max(launch.warps()));
    }

    /// For a launch that was not checked whole. Its `traffic` says which instructions ran.
    pub fn judge(
        &self,
        roles: &Roles,
        launch: &Launch,
        traffic: &[Traffic],
    ) -> Option<TimingCause> {
        let ran = |instruction: usize| {
            traffic.get(instruction).is_some_and(|it| it.sectors + it.wavefronts > 0)
        };
        let proven = self.proven.iter().copied();
        let proven = proven.filter(|cause| ran(cause.instruction) && cause.write.is_none_or(ran));
        let is_like_whole = self.whole_up_to.is_some_and(|most| launch.warps() <= most);
        let is_open = |suspect: &&Suspect| {
            suspect.sampled_lanes < if is_like_whole { 1 } else { suspect.lanes_to_clear }
                && ran(suspect.instruction as usize)
        };
        let mut pointers = None;
        let accuse = |&Suspect { instruction, ref writes, .. }: &Suspect| {
            if writes.is_empty() {
                return Some(cause(roles, instruction, None));
            }
            let constants = |instruction: u32| roles.of[instruction as usize].origin.constants;
            let pointers = *pointers.get_or_insert_with(|| Pointers::new(roles, launch).mask());
            // An address that may be in either of two arrays is no ground for suspicion.
            let array =
                Some(constants(instruction) & pointers).filter(|it| it.is_power_of_two())?;
            let is_rival =
                |&&write: &&u32| ran(write as usize) && constants(write) & pointers == array;
            let write = writes.iter().find(is_rival);
            write.map(|&write| cause(roles, instruction, Some(write)))
        };
        proven.min().or_else(|| self.suspects.iter().filter(is_open).filter_map(accuse).min())
    }
}
