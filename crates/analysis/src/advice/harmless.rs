//! The splits that are not worth a programmer's time.

use std::collections::HashSet;

use sass::Opcode;

use super::{Adviser, FEW_SLOTS};
use crate::code::Dependence;
use crate::conditionals::Row;
use crate::{Fate, Harmless, Line, Pattern, WORTH_DOING};

/// So many instructions cost less than any way of avoiding them.
const SHORT: usize = 12;
/// A limit on `threadIdx` alone that idles more than this leaves most of a warp without work.
const BLOCK_EDGE_SHARE: f64 = 0.25;
/// A shared loop that idles more than this has hardly any round but its last.
const LAST_ROUND_SHARE: f64 = 0.5;
/// A line is left alone if even the end of all its divergence would gain less.
const LITTLE_GAIN: f64 = 1.1;

impl Adviser<'_> {
    pub(super) fn reason_to_leave(&self, line: &Line, row: &Row) -> Option<Harmless> {
        let lead = &row.conditional;
        let most_gain = line.prospect.as_ref().map(|prospect| prospect.most_gain.best());
        // Sides that wait for memory in turn cost time although they idle few slots.
        let costs_time = most_gain.is_some_and(|gain| gain >= WORTH_DOING);
        let is_cheap = self.share(line.wasted) < FEW_SLOTS && !costs_time;
        Some(if line.fate == Fate::Select && line.wasted == 0 {
            Harmless::Select
        } else if self.is_bounds_check(line, row) {
            Harmless::BoundsCheck
        } else if line.wasted == 0 {
            Harmless::NoIdleLanes
        } else if lead.inside.is_some() && (is_cheap || !self.is_slow_path(row)) {
            Harmless::NotWritten
        } else if lead.fate == Fate::Predicated
            && (is_cheap || !costs_time && lead.uses.len() <= SHORT)
        {
            Harmless::Predicated
        } else if is_cheap {
            Harmless::FewSlots
        } else if self.is_strided_loop(row) && self.share(line.wasted) < LAST_ROUND_SHARE {
            Harmless::LastRound
        } else if !costs_time && self.is_short(line, row) {
            Harmless::ShortWait
        } else if most_gain.is_some_and(|gain| gain < LITTLE_GAIN) {
            Harmless::LittleToGain
        } else {
            return None;
        })
    }

    /// It orders a thread's place against a limit, and only warps at the edge split.
    fn is_bounds_check(&self, line: &Line, row: &Row) -> bool {
        let Row { conditional, site: Some(site) } = row else { return false };
        let (known, code) = (self.counted.known, &self.counted.study.code);
        let (place, dependence) = (&known.places[*site], known.dependences[*site]);
        let comparison = &code.instructions[known.sites[*site].anchor(code)];
        let orders = comparison.opcode == Opcode::ISETP
            && ["LT", "LE", "GT", "GE"].iter().any(|order| comparison.has_modifier(order));
        let by_place = dependence.has_any(Dependence::COLUMN | Dependence::ROW)
            && !dependence.has_any(Dependence::DATA);
        let of_grid = dependence.has_any(Dependence::BLOCK);
        let is_loop = conditional.pattern == Pattern::TripCount;
        let at_edge = match conditional.split.zip(conditional.evaluated) {
            Some((split, evaluated)) => {
                let once_a_launch = of_grid && split <= self.summary.launches.len() as u64;
                once_a_launch || !is_loop && 3 * split <= evaluated
            }
            // A GPU does not count the splits of an exit.
            None => of_grid && !is_loop,
        };
        let spares_the_warp = of_grid || self.share(line.wasted) < BLOCK_EDGE_SHARE;
        let guarded = known.sites[*site].uses.iter().filter(|usage| usage.fate == Fate::Predicated);
        let senses = HashSet::<_>::from_iter(guarded.map(|usage| usage.negated));
        let has_else = place.has_else || place.construct.is_none() && senses.len() > 1;
        orders && by_place && at_edge && spares_the_warp && !has_else && place.inside.is_none()
    }

    pub(super) fn is_strided_loop(&self, row: &Row) -> bool {
        let known = self.counted.known;
        row.site.is_some_and(|site| {
            known.places[site].strided && known.dependences[site].has_any(Dependence::COLUMN)
        })
    }

    fn is_short(&self, line: &Line, row: &Row) -> bool {
        let (lead, code) = (&row.conditional, &self.counted.study.code);
        let controlled = self.controlled(row);
        let goes_far = |&at: &usize| {
            code.instructions[at].opcode == Opcode::CALL
                || code.successors(at).iter().any(|&next| next <= at)
        };
        let idle_if_short = (SHORT as u64 * u64::from(self.summary.totals.wave)) as f64;
        let waits_briefly =
            line.split.is_none_or(|split| line.wasted as f64 <= split as f64 * idle_if_short);
        lead.pattern != Pattern::TripCount
            && (1..=SHORT).contains(&controlled.len())
            && !controlled.iter().any(goes_far)
            && waits_briefly
    }
}
