//! What the page opens with: where the time goes, and what is worth doing.

use analysis::{Change, Priority, Summary, Totals};
use serde::Serialize;

use super::LONGEST_SOURCE;
use crate::wording::{self, TimeRow};
use crate::{Report, overview, text};

#[derive(Serialize)]
pub struct Lead {
    /// `None` for a shader.
    times: Option<Times>,
    title: String,
    /// What stands between the title and the findings.
    remark: String,
    findings: Vec<Finding>,
    /// The suggestions that are folded away.
    lesser: Vec<Finding>,
}

#[derive(Serialize)]
struct Times {
    title: &'static str,
    total: String,
    measure: &'static str,
    rows: Vec<TimeRow>,
    unprofiled: Option<String>,
}

#[derive(Serialize)]
struct Finding {
    kernel: usize,
    /// An index into the lines of the kernel's sum, if it is about a conditional.
    line: Option<usize>,
    instruction: Option<usize>,
    label: String,
    source: String,
    /// Its gain, or failing that its idle share.
    figure: String,
    stake: String,
    advice: String,
}

impl Lead {
    pub fn names(&self, kernel: usize) -> bool {
        self.findings.iter().any(|finding| finding.kernel == kernel)
    }
}

impl Report<'_> {
    pub(super) fn lead(&self, summaries: &[Summary]) -> Lead {
        let times = (!self.is_shader() && !summaries.is_empty()).then(|| {
            let ((title, total), measure) =
                (wording::headline(summaries), wording::measure(summaries));
            Times {
                title,
                total,
                measure,
                rows: self.time_rows(summaries, false),
                unprofiled: self.unprofiled(true),
            }
        });
        let title = "No kernel launch was profiled.".to_owned();
        let remark = self.unprofiled(true).filter(|_| summaries.is_empty()).unwrap_or_default();
        let mut lead = Lead { times, title, remark, findings: Vec::new(), lesser: Vec::new() };
        if summaries.iter().any(Summary::has_what_ifs) {
            let [leading, rest] = self.worth_doing(summaries);
            lead.title = self.verdict(summaries, &leading, &rest);
            [lead.findings, lead.lesser] = [leading, rest].map(|priorities| {
                priorities.iter().map(|priority| self.suggested(summaries, priority)).collect()
            });
        } else if let Some(first) = summaries.first() {
            let leading = self.idlest(summaries);
            lead.title = self.idleness(summaries, &leading);
            lead.remark = match self.is_shader() {
                true => self.lesson(first) + &self.at_other_width(first).unwrap_or_default(),
                false => self.nothing_to_do(summaries, 0),
            };
            let each = leading.into_iter();
            lead.findings = each.map(|(at, line)| self.idling(&summaries[at], at, line)).collect();
        }
        lead
    }

    /// For each kernel, whether it is trivial or a library's. One that the page leads with is not.
    pub(super) fn folded(&self, summaries: &[Summary], lead: &Lead) -> Vec<bool> {
        let each = summaries.iter().zip(overview::shares(summaries)).enumerate();
        let folded = each.map(|(at, (summary, share))| {
            !lead.names(at) && (share < overview::TRIVIAL || self.is_library(summary))
        });
        let mut folded: Vec<_> = folded.collect();
        if !folded.is_empty() && !folded.contains(&false) {
            folded[0] = false;
        }
        folded
    }

    /// The page shows a shader at both widths, and leads with only one.
    fn at_other_width(&self, summary: &Summary) -> Option<String> {
        let other = self.profile.at_other_width()?;
        let totals = Totals::of_launch(&other, other.launches.first()?);
        Some(format!(
            " What follows is for {} lanes; with {}, {} of the slots are idle.",
            summary.totals.wave,
            totals.wave,
            text::share(totals.idle, totals.slots())
        ))
    }

    fn suggested(&self, summaries: &[Summary], priority: &Priority) -> Finding {
        let Priority { summary, suggestion, .. } = *priority;
        let (label, source) = self.subject(priority);
        let speedup = wording::factor(summary.speedup(suggestion.gain));
        let (instruction, figure) = match suggestion.change {
            Change::Rewrite(what_if) => (Some(what_if.instruction), speedup),
            _ => (None, format!("≤ {speedup}")),
        };
        Finding {
            kernel: summaries.iter().take_while(|other| !std::ptr::eq(*other, summary)).count(),
            line: suggestion.line,
            instruction,
            label,
            source: text::shortened(source, LONGEST_SOURCE),
            figure,
            stake: self.stake(priority),
            advice: self.suggestion(priority),
        }
    }

    fn idling(&self, summary: &Summary, kernel: usize, index: usize) -> Finding {
        let line = &summary.lines[index];
        Finding {
            kernel,
            line: Some(index),
            instruction: None,
            label: self.place_of(summary, line),
            source: text::shortened(self.text_of(summary, line), LONGEST_SOURCE),
            figure: text::share(line.wasted, summary.totals.slots()),
            stake: self.idle_stake(summary, line),
            advice: self.advice(summary, line),
        }
    }
}
