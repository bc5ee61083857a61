//! Two profiles compared, by kernel and conditional.

mod figures;
mod hot_lines;
mod instructions;

use std::io;

use analysis::diff::{Diff, KernelDiff, Pair};
use analysis::{Line, Summary};

use super::screen::{Align, BOLD, DIM, NOTABLE, PLAIN, Screen};
use crate::Report;
use crate::text::{self, counted, share};

/// Of the lines whose fate stayed the same.
const LINES: usize = 8;

const FATE_CHANGED: &str = "fate changed";
const GONE: &str = "gone";
const NEW: &str = "new";

pub struct Comparison<'a> {
    diff: Diff<'a>,
    /// Before, then after.
    reports: [Report<'a>; 2],
}

/// What is said of one line in one profile.
#[derive(PartialEq)]
struct LineFacts {
    fate: String,
    splits: Option<String>,
    idle: String,
}

impl<'a> Comparison<'a> {
    pub fn new(diff: Diff<'a>) -> Comparison<'a> {
        Comparison { reports: diff.profiles.map(Report::new), diff }
    }

    pub fn write_kernels(&self, screen: &mut Screen) -> io::Result<()> {
        self.write_heading(screen)?;
        let (mut unchanged, mut within_margin, mut labels) = (0, 0, Vec::new());
        for kernel in &self.diff.kernels {
            let Pair::Both(before, after) = &kernel.summaries else { continue };
            let figures = figures::rows([before, after]);
            let lines = line_facts(kernel, [before, after]);
            if !figures::differ([before, after], &figures)
                && lines.iter().all(|[old, new]| old == new)
            {
                unchanged += 1;
                continue;
            }
            let is_same_fate = |facts| label(facts).is_empty();
            if figures::agree_within_margins([before, after]) && lines.iter().all(is_same_fate) {
                (unchanged, within_margin) = (unchanged + 1, within_margin + 1);
                continue;
            }
            screen.blank()?;
            screen.clipped(0, &[(BOLD, &change([0, 1].map(|side| self.name(kernel, side))))])?;
            let head = [("", Align::Left), ("before", Align::Right), ("after", Align::Right)];
            screen.table(2, head, figures.into_iter())?;
            if before.timing_dependent || after.timing_dependent {
                screen.paragraph(
                    2,
                    DIM,
                    "Its counts depend on timing, so runs may differ anyway.",
                )?;
            }
            for ((report, summary), side) in
                self.reports.iter().zip([before, after]).zip(["Before", "After"])
            {
                if let Some(remark) = report.estimate_remark(summary) {
                    screen.paragraph(2, DIM, &format!("{side}: {remark}"))?;
                }
            }
            self.write_lines(screen, kernel, &lines)?;
            self.write_hot_lines(screen, kernel, [before, after])?;
            labels.extend(lines.iter().map(label));
        }
        screen.blank()?;
        for (side, label) in ["Only before", "Only after"].into_iter().enumerate() {
            let lone = self
                .diff
                .kernels
                .iter()
                .filter(|kernel| kernel.summaries.sides()[1 - side].is_none());
            let names: Vec<_> = lone.filter_map(|kernel| self.name(kernel, side)).collect();
            if !names.is_empty() {
                screen.paragraph(0, PLAIN, &format!("{label}: {}.", names.join(", ")))?;
            }
        }
        if let Some(total) =
            figures::total(&self.diff).filter(|_| unchanged < self.diff.kernels.len())
        {
            screen.paragraph(0, PLAIN, &total)?;
        }
        let changed = self.diff.kernels.len() - unchanged;
        let tally = match changed {
            0 if within_margin > 0 => {
                format!("{} the same, within the estimates' margins.", counted(unchanged, "kernel"))
            }
            0 if self.reports.iter().any(|report| report.cut_short().is_some()) => {
                format!("{} the same, as far as both ran.", counted(unchanged, "kernel"))
            }
            0 => format!("No differences in {}.", counted(unchanged, "kernel")),
            _ => {
                let (changed, fates) = (counted(changed, "kernel"), changed_fates(&labels));
                format!("{changed} different, {unchanged} the same; {fates}.")
            }
        };
        screen.paragraph(0, BOLD, &tally)
    }

    fn write_heading(&self, screen: &mut Screen) -> io::Result<()> {
        self.reports[0].write_ending(screen, "before")?;
        self.reports[1].write_ending(screen, "after")?;
        for (label, report) in ["before", "after "].into_iter().zip(&self.reports) {
            let launches = counted(report.launches.len(), "launch");
            let command = text::shortened(&report.profile.command.join(" "), 40);
            let facts = format!("{launches}, {}", report.provenance());
            screen.clipped(0, &[(BOLD, label), (PLAIN, &command), (DIM, &facts)])?;
        }
        Ok(())
    }

    fn name(&self, kernel: &KernelDiff, side: usize) -> Option<String> {
        Some(self.reports[side].short_names[kernel.summaries.sides()[side]?.kernel].clone())
    }

    fn write_lines(
        &self,
        screen: &mut Screen,
        kernel: &KernelDiff,
        facts: &[[Option<LineFacts>; 2]],
    ) -> io::Result<()> {
        let mut others = 0;
        for (pair, facts) in kernel.lines.iter().zip(facts).filter(|(_, [old, new])| old != new) {
            let label = label(facts);
            others += usize::from(label.is_empty());
            if label.is_empty() && others > screen.terminal.at_most(LINES) {
                continue;
            }
            let sides = [0, 1].map(|side| {
                let summary = kernel.summaries.sides()[side]?;
                let (report, line) = (&self.reports[side], &summary.lines[*pair.sides()[side]?]);
                Some((report.place_of(summary, line), report.text_of(summary, line)))
            });
            let source = sides.iter().flatten().last().map_or("", |side| side.1);
            screen
                .clipped(2, &[(BOLD, &change(sides.map(|side| Some(side?.0)))), (PLAIN, source)])?;
            let column = |of: fn(&LineFacts) -> Option<String>| {
                change(facts.each_ref().map(|side| of(side.as_ref()?)))
            };
            let splits = Some(column(|line| line.splits.clone())).filter(|text| !text.is_empty());
            let counts = format!(
                "{}{}; idle {}",
                column(|line| Some(line.fate.clone())),
                splits.map(|splits| format!("; split {splits}")).unwrap_or_default(),
                column(|line| Some(line.idle.clone())),
            );
            let label = if label.is_empty() { String::new() } else { format!("{label}:") };
            screen.clipped(6, &[(NOTABLE, &label), (PLAIN, &counts)])?;
        }
        screen.more(2, others.saturating_sub(screen.terminal.at_most(LINES)), "line")
    }
}

/// What became of a line; nothing if its fate is the same.
fn label(facts: &[Option<LineFacts>; 2]) -> &'static str {
    match facts {
        [Some(old), Some(new)] if old.fate == new.fate => "",
        [Some(_), Some(_)] => FATE_CHANGED,
        [None, _] => NEW,
        [_, None] => GONE,
    }
}

/// `1 fate changed, 2 conditionals new`
fn changed_fates(labels: &[&str]) -> String {
    let kinds =
        [(FATE_CHANGED, "fate", "changed"), (GONE, "conditional", GONE), (NEW, "conditional", NEW)];
    let parts = kinds.into_iter().filter_map(|(kind, noun, what)| {
        let count = labels.iter().filter(|&&label| label == kind).count();
        (count > 0).then(|| format!("{} {what}", counted(count, noun)))
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { "every fate is the same".to_owned() } else { parts.join(", ") }
}

/// `a → b`, or one of them if they are equal or the other is missing.
fn change(sides: [Option<String>; 2]) -> String {
    match sides {
        [Some(before), Some(after)] if before != after => format!("{before} → {after}"),
        [before, after] => after.or(before).unwrap_or_default(),
    }
}

fn line_facts(kernel: &KernelDiff, summaries: [&Summary; 2]) -> Vec<[Option<LineFacts>; 2]> {
    let facts = |summary: &Summary, line: &Line| LineFacts {
        fate: summary.fates_of(line).iter().map(|fate| fate.name()).collect::<Vec<_>>().join(" + "),
        splits: text::splits(line),
        idle: share(line.wasted, summary.totals.slots()),
    };
    let of_pair = |pair: &Pair<usize>| {
        [0, 1]
            .map(|side| Some(facts(summaries[side], &summaries[side].lines[*pair.sides()[side]?])))
    };
    kernel.lines.iter().map(of_pair).collect()
}
