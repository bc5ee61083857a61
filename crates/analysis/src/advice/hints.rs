//! The cures that are known by the shape of the code.

use sass::{Class, Operand};

use super::Adviser;
use crate::conditionals::Row;
use crate::{Conditional, Fate, Hint, Pattern};

impl Adviser<'_> {
    pub(super) fn hint(&self, row: &Row) -> Option<Hint> {
        let lead = &row.conditional;
        Some(match lead.pattern {
            _ if self.is_slow_path(row) => Hint::SlowPath,
            _ if lead.split == Some(0) && lead.fate == Fate::Predicated => Hint::IdlePredication,
            Pattern::TripCount if self.retries_an_atomic(row) => Hint::RetriedAtomic,
            Pattern::TripCount if self.is_strided_loop(row) => Hint::FewTrips,
            Pattern::ThreadIndex if self.has_one_worker(lead) => Hint::OneWorker,
            _ => return None,
        })
    }

    /// Whether it is the branch around a slow path of division or the math library.
    pub(super) fn is_slow_path(&self, row: &Row) -> bool {
        row.conditional.fate == Fate::Branch
            && row.site.is_some_and(|site| self.counted.known.places[site].is_arithmetic_routine())
    }

    /// A loop that moves on to another address, as a hash table's does, is no retry.
    fn retries_an_atomic(&self, row: &Row) -> bool {
        let (code, controlled) = (&self.counted.study.code, self.controlled(row));
        let body = || controlled.iter().map(|&at| &code.instructions[at]);
        let stays = |operand: &Operand| {
            matches!(operand, Operand::Address(address)
                if !body().any(|instruction| instruction.written_registers().contains(&address.base)))
        };
        body().any(|instruction| {
            instruction.opcode.class() == Class::Atomic
                && ["CAS", "CAST", "EXCH"].iter().any(|kind| instruction.has_modifier(kind))
                && instruction.operands.iter().any(stays)
        })
    }

    /// Whether only one lane of a warp ever goes on past it.
    fn has_one_worker(&self, conditional: &Conditional) -> bool {
        let code = &self.counted.study.code;
        let ways = conditional.uses.iter().flat_map(|&at| code.successors(at));
        let mut counts = ways.map(|&at| &self.counted.counts[at]);
        counts.any(|counts| counts.executed > 0 && counts.threads == counts.executed)
    }
}
