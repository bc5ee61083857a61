//! Two profiles compared, by kernel and conditional, in the words that the terminal and the page
//! share.

mod figures;
mod lines;

use analysis::diff::{Diff, KernelDiff, Pair};

use crate::Report;
use crate::text::counted;
pub(crate) use lines::{LineChange, LineFacts};

pub struct Comparison<'a> {
    pub(crate) diff: Diff<'a>,
    /// Before, then after.
    pub(crate) reports: [Report<'a>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Same,
    /// One side is an estimate, and its margins explain the differences.
    WithinMargin,
    Different,
    /// Only this side has the kernel.
    Only(usize),
}

/// What became of one kernel.
pub(crate) struct KernelChange<'c> {
    pub kernel: &'c KernelDiff,
    pub name: String,
    pub verdict: Verdict,
    /// Each with its name, before and after.
    pub figures: Vec<[String; 3]>,
    pub remarks: Vec<String>,
    pub lines: Vec<LineChange<'c>>,
}

impl<'a> Comparison<'a> {
    pub fn new(diff: Diff<'a>) -> Comparison<'a> {
        Comparison { reports: diff.profiles.map(Report::new), diff }
    }

    pub(crate) fn kernels(&self) -> Vec<KernelChange<'_>> {
        self.diff.kernels.iter().map(|kernel| self.kernel(kernel)).collect()
    }

    fn kernel<'c>(&'c self, kernel: &'c KernelDiff) -> KernelChange<'c> {
        let name = change([0, 1].map(|side| {
            Some(self.reports[side].short_names[kernel.summaries.sides()[side]?.kernel].clone())
        }));
        let Pair::Both(before, after) = &kernel.summaries else {
            let verdict = Verdict::Only(usize::from(matches!(kernel.summaries, Pair::After(_))));
            let (figures, remarks, lines) = Default::default();
            return KernelChange { kernel, name, verdict, figures, remarks, lines };
        };
        let summaries = [before, after];
        let figures = figures::rows(summaries);
        let lines = lines::changes(&self.reports, summaries, &kernel.lines);
        let verdict =
            if !figures::differ(summaries, &figures) && lines.iter().all(LineChange::is_same) {
                Verdict::Same
            } else if figures::agree_within_margins(summaries)
                && lines.iter().all(|line| line.label().is_empty())
            {
                Verdict::WithinMargin
            } else {
                Verdict::Different
            };
        let timing = (before.timing_dependent || after.timing_dependent)
            .then(|| "Its counts depend on timing, so runs may differ anyway.".to_owned());
        let estimates = ["Before", "After"].into_iter().enumerate().filter_map(|(side, name)| {
            Some(format!("{name}: {}", self.reports[side].estimate_remark(summaries[side])?))
        });
        let remarks = timing.into_iter().chain(estimates).collect();
        KernelChange { kernel, name, verdict, figures, remarks, lines }
    }

    /// The time of all kernels, if any changed.
    pub(crate) fn total(&self, kernels: &[KernelChange]) -> Option<String> {
        figures::total(&self.diff).filter(|_| kernels.iter().any(KernelChange::differs))
    }

    /// `1 kernel different, 2 the same; 1 fate changed.`
    pub(crate) fn tally(&self, kernels: &[KernelChange]) -> String {
        let changed = Vec::from_iter(kernels.iter().filter(|kernel| kernel.differs()));
        let same = kernels.len() - changed.len();
        if !changed.is_empty() {
            let fates = lines::changed_fates(changed.iter().flat_map(|kernel| &kernel.lines));
            return format!(
                "{} different, {same} the same; {fates}.",
                counted(changed.len(), "kernel")
            );
        }
        let same = counted(same, "kernel");
        if kernels.iter().any(|kernel| kernel.verdict == Verdict::WithinMargin) {
            format!("{same} the same, within the estimates' margins.")
        } else if self.reports.iter().any(|report| report.cut_short().is_some()) {
            format!("{same} the same, as far as both ran.")
        } else {
            format!("No differences in {same}.")
        }
    }

    /// `3 launches, simulated on sm_90`
    pub(crate) fn provenance(&self, side: usize) -> String {
        let report = &self.reports[side];
        format!("{}, {}", counted(report.launches.len(), "launch"), report.provenance())
    }
}

impl KernelChange<'_> {
    pub fn differs(&self) -> bool {
        matches!(self.verdict, Verdict::Different | Verdict::Only(_))
    }
}

/// `a → b`, or one of them if they are equal or the other is missing.
pub(crate) fn change(sides: [Option<String>; 2]) -> String {
    match sides {
        [Some(before), Some(after)] if before != after => format!("{before} → {after}"),
        [before, after] => after.or(before).unwrap_or_default(),
    }
}
