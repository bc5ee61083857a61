//! What to try, for a split that costs something.

use profile::Construct;
use sass::{Class, Operand};

use super::{Adviser, CLEAR_GAIN, percent};
use crate::conditionals::Row;
use crate::regroup::splits_by_row;
use crate::{AsSelect, Conditional, Fate, Line, Pattern};

impl Adviser<'_> {
    pub(super) fn remedy(&self, line: &Line, row: &Row) -> String {
        let lead = &row.conditional;
        if let Some(shape) = self.summary.reshape.filter(|_| splits_by_row(self.counted, row)) {
            let (block, saving) = (shape.block, percent(self.saving(shape.executed)));
            return format!(
                "use rows of 32 threads, as in a {block} block, for an estimated {saving} fewer \
                 instructions"
            );
        }
        let change = self.without_select(line, row);
        let keeps = lead.as_select.is_some_and(|own| own.speedup * CLEAR_GAIN <= 1.0);
        match self.faster_as_select(lead).map(to_select) {
            Some(select) if self.regrouping_saves().is_some() => format!("{change}, or {select}"),
            Some(select) => select,
            None if keeps => format!("keep the branch, which beats a select, and {change}"),
            None => change,
        }
    }

    fn without_select(&self, line: &Line, row: &Row) -> String {
        let lead = &row.conditional;
        if let Some(change) = self.for_special_case(row) {
            return change.to_owned();
        }
        // Without a sample of paths, sorting is still the usual cure. Where a thread has many
        // items, it helps although moving whole threads does not.
        let sorting_helps = self.regrouping_saves().is_some()
            || !self.cooperates && (self.summary.regroup.is_none() || self.in_strided_loop(row));
        let has_cases = lead.construct == Some(Construct::Switch) || lead.definition.is_none();
        let has_else = row.site.is_some_and(|site| self.counted.known.places[site].has_else);
        let change = match lead.pattern {
            Pattern::ThreadIndex => {
                "assign the work so that 32 consecutive threads go the same way"
            }
            Pattern::TripCount if sorting_helps => {
                "sort the items by how long they take, if that can be told beforehand"
            }
            Pattern::TripCount => {
                "even out the work, for instance by giving a finished lane its next item"
            }
            _ if sorting_helps && lead.fate == Fate::Exit => {
                "gather the items that need work into a dense list first"
            }
            _ if sorting_helps && has_cases => "sort or bin the items by the case that they take",
            _ if sorting_helps => "sort or bin the items by this condition",
            _ if has_cases || has_else => {
                "its sides run in turn, so move what they share out of them"
            }
            _ => "shorten what it guards, or queue those items for full warps to work on",
        };
        // The estimate is for the whole kernel, so it goes with a line that stands for most of it.
        let gain = self.regrouping_saves().filter(|&own| own <= 2.0 * self.share(line.wasted));
        let gain = gain.map(|own| format!(" (an estimated {} fewer instructions)", percent(own)));
        format!("{change}{}", gain.unwrap_or_default())
    }

    fn for_special_case(&self, row: &Row) -> Option<&'static str> {
        let lead = &row.conditional;
        Some(match lead.pattern {
            _ if self.is_slow_path(row) => {
                "some operands take its slow path, so avoid zero, tiny and huge ones, or use a \
                 narrower type or a fast intrinsic if that will do"
            }
            _ if lead.split == Some(0) && lead.fate == Fate::Predicated => {
                "every warp still issues the predicated instructions, so move the test out of the \
                 hot code"
            }
            Pattern::TripCount if self.retries_an_atomic(row) => {
                "they succeed at the atomic one by one, so combine a warp's updates and let one \
                 lane make them"
            }
            Pattern::ThreadIndex if self.has_one_worker(lead) => {
                "one lane works while the rest wait, so share that work among the warp"
            }
            _ => return None,
        })
    }

    fn in_strided_loop(&self, row: &Row) -> bool {
        let (known, code) = (self.counted.known, &self.counted.study.code);
        let mut loops = known.sites.iter().zip(&known.places).filter(|(_, own)| own.strided);
        row.site.is_some_and(|site| loops.any(|(own, _)| own.encloses(&known.sites[site], code)))
    }

    /// A loop that moves on to another address, as a hash table's does, is no retry.
    fn retries_an_atomic(&self, row: &Row) -> bool {
        let (code, controlled) = (&self.counted.study.code, self.controlled(row));
        let body = || controlled.iter().map(|&at| &code.instructions[at]);
        let stays = |operand: &Operand| {
            matches!(operand, Operand::Address(address)
                if !body().any(|own| own.written_registers().contains(&address.base)))
        };
        body().any(|own| {
            own.opcode.class() == Class::Atomic
                && ["CAS", "CAST", "EXCH"].iter().any(|kind| own.has_modifier(kind))
                && own.operands.iter().any(stays)
        })
    }

    /// Whether only one lane of a warp ever goes on past it.
    fn has_one_worker(&self, conditional: &Conditional) -> bool {
        let code = &self.counted.study.code;
        let ways = conditional.uses.iter().flat_map(|&at| code.successors(at));
        let mut counts = ways.map(|&at| &self.counted.counts[at]);
        counts.any(|own| own.executed > 0 && own.threads == own.executed)
    }
}

fn to_select(AsSelect { speedup, break_even }: AsSelect) -> String {
    let unless = break_even.map(|own| format!(" unless more than {} of warps agree", percent(own)));
    format!(
        "compute both sides and select one, an estimated {speedup:.2} times as fast{}",
        unless.unwrap_or_default()
    )
}
