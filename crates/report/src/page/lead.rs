//! What the page opens with: where the time goes, and what is worth doing.

use analysis::{Change, Priority, Summary};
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
    /// 0 for the kernel's sum, or 1 for a shader's other width.
    view: usize,
    /// An index into the lines of that view, if it is about a conditional.
    line: Option<usize>,
    instruction: Option<usize>,
    label: String,
    source: String,
    /// What it is ranked by, and what that is a share of.
    figure: [String; 2],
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
                true => self.lesson(first),
                false => self.nothing_to_do(summaries, 0),
            };
            lead.findings = leading.into_iter().map(|line| self.idling(summaries, line)).collect();
            self.add_other_width(first, &mut lead);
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

    /// The title gives both widths, and lines that idle only at the other join the findings.
    fn add_other_width(&self, summary: &Summary, lead: &mut Lead) {
        let Some(profile) = self.profile.at_other_width() else { return };
        let report = Report::new(&profile);
        let other = [report.analysis.launch(0)];
        let [here, there] = [summary.totals, other[0].totals];
        if here.idle == 0 && there.idle == 0 {
            return;
        }
        let [idle, other_idle] = [here, there].map(|it| text::share(it.idle, it.slots()));
        lead.title = format!(
            "{idle} of all lane slots were idle with {} lanes, and {other_idle} with {}.",
            here.wave, there.wave
        );
        lead.findings
            .iter_mut()
            .for_each(|it| it.figure[1] += &format!(" with {} lanes", here.wave));
        for line in report.idlest(&other) {
            let mut finding = Finding { view: 1, ..report.idling(&other, line) };
            finding.figure[1] += &format!(" with {} lanes", there.wave);
            if lead.findings.iter().all(|known| known.label != finding.label) {
                lead.findings.push(finding);
            }
        }
    }

    fn suggested(&self, summaries: &[Summary], priority: &Priority) -> Finding {
        let Priority { summary, suggestion, .. } = *priority;
        let (label, source) = self.subject(priority);
        let saving = wording::roughly(priority.saving);
        let (instruction, figure) = match suggestion.change {
            Change::Rewrite(what_if) => (Some(what_if.instruction), saving),
            _ => (None, format!("≤ {saving}")),
        };
        Finding {
            kernel: summaries.iter().take_while(|other| !std::ptr::eq(*other, summary)).count(),
            view: 0,
            line: suggestion.line,
            instruction,
            label,
            source: text::shortened(source, LONGEST_SOURCE),
            figure: [figure, "of the time saved".into()],
            stake: self.stake(priority),
            advice: self.suggestion(priority),
        }
    }

    fn idling(&self, summaries: &[Summary], (kernel, index): (usize, usize)) -> Finding {
        let (summary, line) = (&summaries[kernel], &summaries[kernel].lines[index]);
        let slots = summaries.iter().map(|summary| summary.totals.slots()).sum();
        let figure = match line.wasted {
            0 => [String::new(), "work goes unused".into()],
            wasted => [text::share(wasted, slots), "of all slots idle".into()],
        };
        Finding {
            kernel,
            view: 0,
            line: Some(index),
            instruction: None,
            label: self.place_of(summary, line),
            source: text::shortened(self.text_of(summary, line), LONGEST_SOURCE),
            figure,
            stake: self.idle_stake(summary, line),
            advice: self.advice(summary, line),
        }
    }
}
