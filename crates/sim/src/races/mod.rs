//! Finds races in shared memory, and launches whose counts depend on timing.
//!
//! The detector is happens-before with vector clocks (`clocks`, `ordering`) over shadow memory
//! (`cell`). It runs on the first blocks of some launches (`budget`); other blocks pay nothing.
//! A backward slice (`dataflow`) says which reads *steer*: what they find reaches a branch, a guard
//! or an address. A conflict between warps on such a read makes counts depend on timing (`timing`).
//!
//! Invariants:
//! - The check only watches. No count or result depends on it.
//! - Whatever it cannot model adds order or is left out, so that it gives no false alarm.
//! - The checked blocks start in order on one thread, so findings do not depend on how many there are.

mod budget;
mod cell;
mod checker;
mod clocks;
mod dataflow;
mod findings;
mod flow_graph;
mod global;
mod ordering;
mod request;
mod roles;
mod shadow;
mod shared;
mod timing;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sass::{Arch, Instruction, Section};

use crate::geometry::coordinates;
use crate::{Fault, FaultKind, Launch, Outcome, Race, Racer};
use budget::Budget;
use cell::Record;
use checker::Checker;
pub(crate) use checker::{BlockCheck, LaunchCheck, WarpCheck};
use findings::{Findings, FoundRace};
use global::GlobalShadow;
use roles::Roles;
use timing::Evidence;

/// One missing barrier makes many races.
const MOST_RACES_IN_KERNEL: usize = 3;

/// What a kernel's launches have shown so far.
pub(crate) struct Races(Option<Mutex<History>>);

struct History {
    roles: Arc<Roles>,
    budget: Budget,
    evidence: Evidence,
    /// The writes that have been warned of.
    reported: Vec<usize>,
}

impl Races {
    /// Fermi's code is not checked: its lanes ran in lock step, and its barriers are refused.
    pub fn new(
        arch: Arch,
        sections: &[Section],
        basic_blocks: impl Iterator<Item = Range<usize>>,
    ) -> Races {
        Races((arch != Arch::FERMI).then(|| {
            let roles = Arc::new(Roles::new(arch, sections, basic_blocks));
            let evidence = Evidence::new(&roles);
            Mutex::new(History { roles, budget: Budget::new(), evidence, reported: Vec::new() })
        }))
    }

    /// `None` if this launch is not to be checked.
    pub fn start_launch(&self, launch: &Launch, shared_bytes: u32) -> Option<LaunchCheck> {
        let History { roles, budget, evidence, .. } = &mut *self.history(launch)?;
        let may_share = roles.names_shared_memory || roles.stores_generically && shared_bytes > 0;
        let may_conflict = launch.warps() > 1 && !roles.global_readers.is_empty();
        if !may_share && !may_conflict {
            return None;
        }
        let allowance = budget.next_launch(launch, evidence.suspects_loads())?;
        let global = may_conflict.then(|| GlobalShadow::new(roles, launch)).flatten();
        (may_share || global.is_some()).then(|| {
            LaunchCheck(Rc::new(RefCell::new(Checker {
                findings: Findings::new(roles.of.len()),
                roles: roles.clone(),
                allowance,
                spent: 0,
                global,
                blocks: Vec::new(),
                instructions: 0,
                is_complete: true,
                threads: launch.threads_in_block(),
                shared_bytes,
            })))
        })
    }

    /// Adds to `outcome` the races that are new, and any reason why its counts depend on timing.
    pub fn finish_launch<O>(
        &self,
        check: Option<LaunchCheck>,
        sections: &[Section],
        launch: &Launch,
        outcome: &mut Outcome<O>,
    ) {
        let Some(mut history) = self.history(launch) else { return };
        let mut verdict = None;
        if let Some(LaunchCheck(checker)) = check {
            let checker = &mut *checker.borrow_mut();
            let is_whole = history.learn(checker, launch);
            verdict = is_whole.then(|| checker.findings.causes.iter().copied().min());
            outcome.warnings.extend(history.new_races(checker, sections, launch));
        }
        let judge = || history.evidence.judge(&history.roles, launch, &outcome.traffic);
        if let Some(cause) = verdict.unwrap_or_else(judge).filter(|_| launch.warps() > 1) {
            cause.note(&mut outcome.timing);
        }
    }

    fn history(&self, launch: &Launch) -> Option<MutexGuard<'_, History>> {
        let history = self.0.as_ref().filter(|_| launch.checks_races)?;
        Some(history.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl History {
    /// Returns whether every access of the launch was checked.
    fn learn(&mut self, checker: &mut Checker, launch: &Launch) -> bool {
        let blocks = checker.blocks.len() as u64;
        let is_whole = checker.is_complete && blocks == launch.blocks();
        for read in
            checker.global.iter().filter(|_| !is_whole).flat_map(|it| it.overwritten_reads())
        {
            checker.findings.note_cause(&self.roles, read, None);
        }
        self.evidence.add(&self.roles, launch, &checker.findings, is_whole);
        let warps = blocks * u64::from(launch.threads_in_block().div_ceil(32));
        self.budget.pay(checker.allowance, checker.spent, checker.instructions / warps.max(1));
        is_whole
    }

    /// One for each line that writes, with those between warps first.
    fn new_races(
        &mut self,
        checker: &mut Checker,
        sections: &[Section],
        launch: &Launch,
    ) -> Vec<Fault> {
        let races = &mut checker.findings.races;
        if races.is_empty() || self.reported.len() == MOST_RACES_IN_KERNEL {
            return Vec::new();
        }
        races.sort_by_key(|race| race.write.shares_warp_with(&race.other));
        let code: Vec<&Instruction> =
            sections.iter().flat_map(|section| &section.instructions).collect();
        let racer = |record: Record| Racer {
            instruction: record.instruction as usize,
            thread: record.thread.into(),
            kind: self.roles.of[record.instruction as usize].kind,
        };
        let mut warnings = Vec::new();
        for &FoundRace { write, other, address, is_copy_in_flight } in &*races {
            let instruction = write.instruction as usize;
            let is_new =
                self.reported.iter().all(|&known| code[known].source != code[instruction].source);
            if is_new && self.reported.len() < MOST_RACES_IN_KERNEL {
                self.reported.push(instruction);
                let race =
                    Race { address, write: racer(write), other: racer(other), is_copy_in_flight };
                warnings.push(Fault {
                    kind: FaultKind::Race(Box::new(race)),
                    instruction,
                    block: coordinates(checker.blocks[usize::from(write.block)].0, launch.grid),
                    warp: write.warp() as u32,
                    lanes: 1 << write.lane(),
                });
            }
        }
        warnings
    }
}
