//! Finds a side that no lane took.

use profile::Position;
use sass::Class;

use super::Adviser;
use crate::{Fate, Line, Pattern, Unused};

/// How many instructions of a side are asked for their line.
const LOOKAHEAD: usize = 16;

impl Adviser<'_> {
    pub(super) fn unused_side(&self, line: &Line) -> Option<Unused> {
        let all = line.conditionals.iter().map(|&row| &self.rows[row].conditional);
        let written: Vec<_> = all
            .filter(|test| test.inside.is_none() && test.pattern != Pattern::TripCount)
            .collect();
        let mut starts = written.iter().filter_map(|test| test.never_ran);
        match starts.find_map(|first| self.first_unused_line(first, line.position?)) {
            Some(line) => Some(Unused::SideAt { line }),
            None if written.is_empty() || written.iter().any(|test| test.never_ran.is_none()) => {
                None
            }
            None if line.fate == Fate::Select => Some(Unused::Value),
            None => Some(Unused::Side),
        }
    }

    /// The scheduler may have put any of a side's lines first.
    fn first_unused_line(&self, first: usize, test: Position) -> Option<u32> {
        let (code, counts) = (&self.counted.study.code, self.counted.counts);
        let next = |&at: &usize| match code.successors(at) {
            &[only] if only == at + 1 && counts[only].executed == 0 => Some(only),
            _ => None,
        };
        let side = std::iter::successors(Some(first), next).take(LOOKAHEAD);
        let lines = side.filter_map(|at| self.unused_line(at, test));
        lines.min_by_key(|&line| (line < test.line, line))
    }

    /// The line that an instruction comes from in the file of `test`, if none of that line ran.
    fn unused_line(&self, instruction: usize, test: Position) -> Option<u32> {
        let (study, counts) = (self.counted.study, self.counted.counts);
        let chain_of = |at: usize| &study.kernel.instructions[at].source;
        let position = *chain_of(instruction).iter().rfind(|at| at.file == test.file)?;
        // Where the sides meet again carries the line of either.
        let joins = |at: usize| study.code.instructions[at].opcode.class() == Class::Convergence;
        let has_run = (0..counts.len())
            .any(|at| counts[at].threads_on > 0 && !joins(at) && chain_of(at).contains(&position));
        let is_users = !self.counted.sources.profile.file_of(position).library;
        (is_users && !has_run).then_some(position.line)
    }
}
