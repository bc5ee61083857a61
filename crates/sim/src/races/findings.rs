//! Sorts conflicts into races, which are warned of, and reasons why counts depend on timing.

use fixedbitset::FixedBitSet;

use super::cell::{Conflict, Record};
use super::clocks::IN_FLIGHT;
use super::roles::{Roles, Semantics};
use crate::{AccessKind, TimingCause, TimingKind};

pub(super) struct FoundRace {
    pub write: Record,
    pub other: Record,
    pub address: u32,
    pub is_copy_in_flight: bool,
}

pub(super) struct Findings {
    /// For each writing instruction, its first race between warps and its first between lanes.
    pub races: Vec<FoundRace>,
    /// The first for each reading instruction.
    pub causes: Vec<TimingCause>,
    /// For each instruction, the lanes whose access was checked.
    pub sampled_lanes: Vec<u32>,
    has_race: FixedBitSet,
    has_cause: FixedBitSet,
}

impl Findings {
    pub fn new(instructions: usize) -> Findings {
        Findings {
            races: Vec::new(),
            causes: Vec::new(),
            sampled_lanes: vec![0; instructions],
            has_race: FixedBitSet::with_capacity(2 * instructions),
            has_cause: FixedBitSet::with_capacity(instructions),
        }
    }

    /// `is_fenced` if the write came just after a fence, as that of a flag does.
    #[inline(never)]
    pub fn in_shared_memory(
        &mut self,
        roles: &Roles,
        conflict: Conflict,
        address: u32,
        is_fenced: bool,
    ) {
        self.note_dependence(roles, conflict);
        let role = |record: &Record| &roles.of[record.instruction as usize];
        let (mut write, mut other) = match conflict {
            Conflict::ReadAfterWrite(write, other)
            | Conflict::WriteAfterRead(other, write)
            | Conflict::WriteAfterWrite(other, write, _) => (write, other),
        };
        if role(&write).kind == AccessKind::Atomic && role(&other).kind == AccessKind::Store {
            std::mem::swap(&mut write, &mut other);
        }
        let (writer, reader) = (role(&write), role(&other));
        let is_meant = reader.polls
            || writer.polls && reader.kind != AccessKind::Load
            || is_fenced && reader.steers
            || [writer, reader].iter().all(|role| role.semantics == Semantics::Synchronizing);
        let in_one_warp = write.shares_warp_with(&other);
        let (Conflict::ReadAfterWrite(earlier, _)
        | Conflict::WriteAfterRead(earlier, _)
        | Conflict::WriteAfterWrite(earlier, ..)) = conflict;
        let is_copy_in_flight = earlier.time == IN_FLIGHT;
        let is_known = !in_one_warp || roles.tells_lanes_apart || is_copy_in_flight;
        if !is_meant
            && is_known
            && !self.has_race.put(2 * write.instruction as usize + usize::from(in_one_warp))
        {
            self.races.push(FoundRace { write, other, address, is_copy_in_flight });
        }
    }

    #[inline(never)]
    pub fn note_dependence(&mut self, roles: &Roles, conflict: Conflict) {
        let (read, write, rivals) = match conflict {
            Conflict::ReadAfterWrite(write, read) | Conflict::WriteAfterRead(read, write) => {
                (read, write, [read, write])
            }
            Conflict::WriteAfterWrite(earlier, later, read) => (read, later, [earlier, later]),
        };
        if write.changes && !rivals[0].shares_warp_with(&rivals[1]) {
            self.note_cause(roles, read.instruction, Some(write.instruction));
        }
    }

    /// What `read` finds depends on when `write` comes.
    pub fn note_cause(&mut self, roles: &Roles, read: u32, write: Option<u32>) {
        if roles.of[read as usize].steers && !self.has_cause.put(read as usize) {
            self.causes.push(cause(roles, read, write));
        }
    }
}

pub(super) fn cause(roles: &Roles, read: u32, write: Option<u32>) -> TimingCause {
    let instruction = read as usize;
    match roles.of[instruction].kind {
        AccessKind::Atomic => TimingCause::new(TimingKind::Atomic, instruction),
        _ => {
            TimingCause { kind: TimingKind::Race, instruction, write: write.map(|it| it as usize) }
        }
    }
}
