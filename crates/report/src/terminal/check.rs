//! What `check` found: for a person, and as annotations for GitHub Actions.

use std::io;
use std::path::Path;

use analysis::Summary;
use analysis::budget::{Breach, Gap, Violation};
use profile::Kernel;

use super::screen::{BAD, BOLD, DIM, NOTABLE, PLAIN, Screen};
use crate::text::{self, counted, grouped, percent};
use crate::{Report, names};

/// The result of `check`.
pub struct Checked<'a> {
    /// The kernels that were checked.
    pub summaries: &'a [Summary],
    pub violations: Vec<Violation<'a>>,
    pub gaps: Vec<Gap<'a>>,
    /// A kernel that is gone counts as a violation.
    pub fail_on_missing: bool,
}

impl Checked<'_> {
    pub fn failures(&self) -> usize {
        self.certain().count() + self.gaps.iter().filter(|gap| self.fails(gap)).count()
    }

    fn certain(&self) -> impl Iterator<Item = &Violation<'_>> {
        self.violations.iter().filter(|violation| !violation.is_within_margin)
    }

    fn fails(&self, gap: &Gap) -> bool {
        self.fail_on_missing && matches!(gap, Gap::Gone(_))
    }
}

impl Report<'_> {
    /// All that `check` says of a run that was cut short.
    pub fn write_unchecked(&self, github: bool, screen: &mut Screen) -> io::Result<()> {
        self.write_ending(screen, "FAIL")?;
        let ending = self.cut_short().filter(|_| github);
        ending.map_or(Ok(()), |ending| screen.annotation("error", None, &ending))
    }

    pub fn write_checked(&self, checked: &Checked, screen: &mut Screen) -> io::Result<()> {
        let same_cause = |one: &Violation, next: &Violation| {
            one.summary.kernel == next.summary.kernel
                && one.line == next.line
                && one.growth() == next.growth()
        };
        if let Some(ending) = self.cut_short() {
            screen.paragraph(0, NOTABLE, &format!("NOTE {ending}"))?;
        }
        for summary in checked.summaries {
            if let Some(remark) = self.estimate_remark(summary) {
                let name = &self.short_names[summary.kernel];
                screen.paragraph(0, NOTABLE, &format!("NOTE {name}: {remark}"))?;
            }
        }
        for group in checked.violations.chunk_by(same_cause) {
            for violation in group {
                let (style, label) =
                    if violation.is_within_margin { (NOTABLE, "NOTE") } else { (BAD, "FAIL") };
                screen.paragraph(0, style, &format!("{label} {}", self.describe(violation)))?;
            }
            if let Violation { summary, line: Some(line), .. } = group[0] {
                let place = format!("at {}", self.place_of(summary, line));
                let source = self.text_of(summary, line);
                screen.clipped(5, &[(PLAIN, &place), (PLAIN, source)])?;
                screen.paragraph(5, DIM, &self.advice(summary, line))?;
            } else if let Some(growth) = group[0].growth() {
                let place = format!("at {}", text::place(self.profile, growth.position));
                let source = text::source(self.profile, Some(growth.position));
                screen.clipped(5, &[(PLAIN, &place), (PLAIN, source)])?;
                let [before, after] = [growth.before, growth.after].map(|mean| mean.round() as u64);
                let (issued, before) = (counted(after, "instruction"), grouped(before));
                screen.paragraph(
                    5,
                    DIM,
                    &format!("It issues {issued} for each warp, up from {before}."),
                )?;
            } else if let Violation { summary, breach: Breach::Idle { .. }, .. } = group[0] {
                let part = text::share(summary.waste.partial_warps, summary.totals.slots());
                screen.paragraph(5, DIM, &format!("Partial {}s idle {part}.", self.warp()))?;
            }
        }
        for (gap, words) in self.describe_gaps(checked) {
            let (style, label) = if checked.fails(gap) { (BAD, "FAIL") } else { (NOTABLE, "NOTE") };
            screen.paragraph(0, style, &format!("{label} {words}"))?;
        }
        let kernels = counted(checked.summaries.len(), "kernel");
        let mut tally = match checked.failures() {
            0 => format!("passed: {kernels} checked"),
            count => format!("failed: {} in {kernels} checked", counted(count, "violation")),
        };
        let gone = checked.gaps.iter().filter(|gap| matches!(gap, Gap::Gone(_))).count();
        if gone > 0 {
            tally += &format!("; {} of the baseline missing", counted(gone, "kernel"));
        }
        screen.paragraph(0, BOLD, &tally)
    }

    /// Workflow commands, which name files relative to the repository at `root`.
    pub fn write_annotations(
        &self,
        checked: &Checked,
        root: &Path,
        screen: &mut Screen,
    ) -> io::Result<()> {
        for violation in &checked.violations {
            let place = violation.position().map(|position| {
                let path = Path::new(&self.profile.file_of(position).path);
                // A compiler may have named it from a build folder, or through a link.
                let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
                (real.strip_prefix(root).unwrap_or(path).display().to_string(), position.line)
            });
            let place = place.as_ref().map(|(path, line)| (path.as_str(), *line));
            let advice = violation.line.map(|line| self.advice(violation.summary, line));
            let message = format!("{}. {}", self.describe(violation), advice.unwrap_or_default());
            let level = if violation.is_within_margin { "warning" } else { "error" };
            screen.annotation(level, place, message.trim_end())?;
        }
        for (gap, words) in self.describe_gaps(checked).filter(|it| matches!(it.0, Gap::Gone(_))) {
            let level = if checked.fails(gap) { "error" } else { "warning" };
            screen.annotation(level, None, &words)?;
        }
        Ok(())
    }

    /// A kernel that is gone is named so as to tell it from those that are not.
    fn describe_gaps<'c>(
        &self,
        checked: &'c Checked,
    ) -> impl Iterator<Item = (&'c Gap<'c>, String)> {
        let (kernels, remarks): (Vec<_>, Vec<_>) = checked.gaps.iter().map(explain).unzip();
        let has_gap = |kernel: &Kernel| kernels.iter().any(|&other| std::ptr::eq(other, kernel));
        let others = self.profile.kernels.iter().filter(|kernel| !has_gap(kernel));
        let all: Vec<_> = kernels.iter().copied().chain(others).map(|it| &*it.name).collect();
        let each = names::distinct(&all).into_iter().zip(remarks);
        checked.gaps.iter().zip(each.map(|(name, remark)| format!("{name}: {remark}")))
    }

    fn describe(&self, violation: &Violation) -> String {
        let breach = match violation.breach {
            Breach::Below { efficiency, found, limit } => {
                format!("{} is {}, below the budget of {limit}%", efficiency.name(), percent(found))
            }
            Breach::Diverged { found, limit } => {
                format!(
                    "{} diverged, above the budget of {}",
                    counted(found, "branch"),
                    grouped(limit)
                )
            }
            Breach::Idle { found, limit } => {
                format!("{} of lane slots are idle, above the budget of {limit}%", percent(found))
            }
            Breach::Waste { found, limit } => {
                format!(
                    "one line idles {} of its slots, above the budget of {limit}%",
                    percent(found)
                )
            }
            Breach::Fell { efficiency, baseline, found, waiting_left_out } => {
                let (name, baseline, found) =
                    (efficiency.name(), percent(baseline), percent(found));
                let part = if waiting_left_out { " outside its waiting loops" } else { "" };
                format!("{name}{part} regressed from {baseline} to {found}")
            }
            Breach::Slower { percent: slower, limit, .. } => {
                format!("estimated {} slower than the baseline, above {limit}%", percent(slower))
            }
        };
        let doubt = if violation.is_within_margin { ", but within the margin" } else { "" };
        format!("{}: {breach}{doubt}", self.short_names[violation.summary.kernel])
    }
}

fn explain<'a>(gap: &Gap<'a>) -> (&'a Kernel, &'static str) {
    match *gap {
        Gap::New(kernel) => (kernel, "not in the baseline, so only budgets apply to it"),
        Gap::Gone(kernel) => (kernel, "in the baseline, but missing from this profile"),
        Gap::Waits(kernel) => (
            kernel,
            "its counts depend on timing, so its waiting loops and its estimated time were not \
             compared",
        ),
    }
}
