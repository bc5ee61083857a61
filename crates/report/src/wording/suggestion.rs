//! The things worth doing, or why there are none.

use analysis::{Change, Line, Note, Priority, Remedy, Summary, WORTH_DOING};

use super::line::{cautions, hint, how_lanes_split};
use super::{kernel, listed, rewrite, roughly};
use crate::{Report, overview, text};

/// Of the suggestions that a short report leaves out.
const NAMED: usize = 2;
/// A split that no rewrite cures is named if it costs this share of the time.
const HIGH_STAKE: f64 = 0.25;

impl<'a> Report<'a> {
    /// The place that it is about, and what is written there.
    pub(crate) fn subject(&self, priority: &Priority) -> (String, &'a str) {
        let Priority { summary, suggestion, .. } = *priority;
        match (suggestion.line.map(|line| &summary.lines[line]), suggestion.change) {
            (Some(line), _) => (self.place_of(summary, line), self.text_of(summary, line)),
            (None, Change::Rewrite(what_if)) => {
                self.located(summary, what_if.position, what_if.instruction)
            }
            (None, _) => ("the launch".into(), ""),
        }
    }

    /// `in shade: saves an estimated 40% of all the time`
    pub(crate) fn stake(&self, priority: &Priority) -> String {
        let Priority { summary, suggestion, other_kernels, saving } = *priority;
        let others = (other_kernels > 0)
            .then(|| format!(" and {}", text::counted(other_kernels, "other kernel")));
        let bound = if matches!(suggestion.change, Change::Rewrite(_)) { "" } else { "at most " };
        let size = if summary.judges_at_full_size(suggestion.gain) { ", at full size" } else { "" };
        format!(
            "in {}{}; saves {bound}an estimated {} of the time in kernels{size}",
            self.short_names[summary.kernel],
            others.unwrap_or_default(),
            roughly(saving)
        )
    }

    pub(crate) fn suggestion(&self, priority: &Priority) -> String {
        let Priority { summary, suggestion, .. } = *priority;
        let line = suggestion.line.map(|line| &summary.lines[line]);
        let split = line.map(|line| how_lanes_split(summary, line));
        let at_most = || format!("at most {}", rewrite::gain(summary, suggestion.gain));
        let mut words = match suggestion.change {
            Change::Rewrite(what_if) => {
                let split = split.filter(|_| line.is_some_and(|line| line.split != Some(0)));
                let split = split.map(|split| split + ". ").unwrap_or_default();
                split + &self.rewrite(summary, &what_if, line)
            }
            Change::Hint(kind) => {
                format!("{}; {}: {}.", split.unwrap_or_default(), hint(kind), at_most())
            }
            Change::WholeWarps => {
                let share = 1.0 - suggestion.gain.as_launched.recip();
                let note = kernel::note(Note::PartialWarps { share }, None);
                format!("{}: {}.", note.trim_end_matches('.'), at_most())
            }
        };
        let others = suggestion.also_cures.iter();
        let others: Vec<_> =
            others.map(|&line| self.place_of(summary, &summary.lines[line])).collect();
        if !others.is_empty() {
            words += &format!(" The same change serves {}.", listed(&others));
        }
        let alternatives = suggestion.alternatives.iter().map(|what_if| {
            let speedup = rewrite::times(summary.speedup(what_if.gain));
            format!("{} ({speedup} times)", rewrite::noun(what_if.rewrite))
        });
        let alternatives: Vec<_> = alternatives.collect();
        if !alternatives.is_empty() {
            words += &format!(" Or try {}.", alternatives.join(", or "));
        }
        let judgement = line.and_then(|line| line.advice.judgement());
        words + &judgement.map(|judgement| cautions(summary, judgement)).unwrap_or_default()
    }

    /// Names the first of the suggestions that were left out, if any were.
    pub(crate) fn lesser(&self, rest: &[Priority]) -> Option<String> {
        let named = rest.iter().filter_map(|priority| {
            let Change::Rewrite(what_if) = priority.suggestion.change else { return None };
            let name = text::shortened(&self.short_names[priority.summary.kernel], 24);
            Some(format!("{} in {name}", rewrite::noun(what_if.rewrite)))
        });
        let named: Vec<_> = named.take(NAMED).collect();
        let such_as =
            if named.is_empty() { String::new() } else { format!(": {}", named.join("; ")) };
        (!rest.is_empty()).then(|| format!("--all has {} more{such_as}", rest.len()))
    }

    /// For a report with no suggestion to lead with. `minor` were left out of it.
    pub(crate) fn nothing_to_do(&self, summaries: &[Summary], minor: usize) -> String {
        if !summaries.iter().any(Summary::has_what_ifs) {
            "This profile has no memory traffic, so no rewrite is estimated: profile it again for those."
                .into()
        } else if let Some((summary, line, saving)) = most_at_stake(summaries) {
            format!(
                "Nothing that was tried is worth doing, though the split at {} costs up to an \
                 estimated {} of the time.",
                self.place_of(summary, line),
                roughly(saving)
            )
        } else if minor > 0 {
            "Nothing is worth doing: only trivial kernels or library code would gain.".into()
        } else {
            format!(
                "Nothing is worth doing: no rewrite that was tried is an estimated {WORTH_DOING} times as fast."
            )
        }
    }
}

/// The costliest split that no rewrite cures, with its share of all the time, if that is much.
fn most_at_stake(summaries: &[Summary]) -> Option<(&Summary, &Line, f64)> {
    let each = summaries.iter().zip(overview::shares(summaries)).flat_map(|(summary, share)| {
        summary.lines.iter().filter_map(move |line| {
            let speedup = summary.speedup(line.prospect.as_ref()?.most_gain);
            let is_uncured = line.advice.judgement()?.remedy == Remedy::NonePays;
            is_uncured.then_some((summary, line, share * (1.0 - speedup.recip())))
        })
    });
    each.filter(|&(.., saving)| saving >= HIGH_STAKE).max_by(|a, b| a.2.total_cmp(&b.2))
}
