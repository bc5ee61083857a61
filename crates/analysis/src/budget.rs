//! Limits on divergence, and on how much worse it may get than a baseline.

use profile::{Kernel, Position};

use crate::diff::{Diff, Growth, KernelDiff, Pair, Steady, growth};
use crate::{Line, Summary, Totals};

/// Each limit holds for each kernel, with its launches summed. All but one are in percent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub min_branch_efficiency: Option<f64>,
    pub min_control_flow_efficiency: Option<f64>,
    pub max_diverged: Option<u64>,
    /// The share of the kernel's lane slots that may be idle.
    pub max_idle: Option<f64>,
    /// The share of the kernel's lane slots that one line may leave idle.
    pub max_waste: Option<f64>,
}

/// How much worse than in the baseline a kernel may be.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// Percentage points of either efficiency.
    pub tolerance: f64,
    /// Percent of the estimated cycles for each warp.
    pub max_slowdown: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Efficiency {
    Branch,
    ControlFlow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Breach {
    Below { efficiency: Efficiency, found: f64, limit: f64 },
    Diverged { found: u64, limit: u64 },
    Idle { found: f64, limit: f64 },
    Waste { found: f64, limit: f64 },
    Fell { efficiency: Efficiency, baseline: f64, found: f64, waiting_left_out: bool },
    Slower { percent: f64, limit: f64 },
}

#[derive(Clone, Copy, Debug)]
pub struct Violation<'a> {
    pub summary: &'a Summary,
    /// The line of conditionals that is most to blame.
    pub line: Option<&'a Line>,
    growth: Option<Growth>,
    pub breach: Breach,
    /// The figure is an estimate, and its margin reaches the limit. That is no failure.
    pub is_within_margin: bool,
}

impl Violation<'_> {
    /// The line that is to blame in place of `line`, for doing more than in the baseline.
    pub fn growth(&self) -> Option<Growth> {
        self.growth
    }

    /// Where the blame lies.
    pub fn position(&self) -> Option<Position> {
        self.growth.map(|growth| growth.position).or_else(|| self.line?.position)
    }
}

/// A kernel that could not be compared with the baseline, or not all of it.
#[derive(Clone, Copy, Debug)]
pub enum Gap<'a> {
    New(&'a Kernel),
    Gone(&'a Kernel),
    /// Only its efficiencies outside its waiting loops were compared.
    Waits(&'a Kernel),
}

impl Efficiency {
    pub fn name(self) -> &'static str {
        match self {
            Efficiency::Branch => "branch efficiency",
            Efficiency::ControlFlow => "control-flow efficiency",
        }
    }

    /// A kernel without branches has none that diverged.
    fn of(self, totals: &Totals) -> f64 {
        let efficiency = match self {
            Efficiency::Branch => totals.branch_efficiency(),
            Efficiency::ControlFlow => totals.control_flow_efficiency(),
        };
        efficiency.unwrap_or(100.0)
    }

    /// In percentage points.
    fn margin(self, summary: &Summary) -> f64 {
        match self {
            Efficiency::Branch => summary.margin().branch_efficiency,
            Efficiency::ControlFlow => summary.margin().control_flow_efficiency,
        }
    }

    /// How much of this efficiency a line costs, in percentage points.
    fn loss(self, summary: &Summary, line: &Line) -> f64 {
        let (part, whole) = match self {
            Efficiency::Branch => {
                let uses =
                    line.conditionals.iter().flat_map(|&index| &summary.conditionals[index].uses);
                let targets = uses.map(|&index| summary.instructions[index].divergent_targets);
                (targets.sum(), summary.totals.branch_targets())
            }
            Efficiency::ControlFlow => (line.wasted, summary.totals.slots()),
        };
        100.0 * part as f64 / whole.max(1) as f64
    }

    fn costliest(self, summary: &Summary) -> Option<&Line> {
        worst(summary.lines.iter().map(|line| (line, self.loss(summary, line))))
    }
}

impl Breach {
    /// How far past its limit the figure is, in its own unit.
    fn excess(self, tolerance: f64) -> f64 {
        match self {
            Breach::Below { found, limit, .. } => limit - found,
            Breach::Diverged { found, limit } => (found - limit) as f64,
            Breach::Idle { found, limit } | Breach::Waste { found, limit } => found - limit,
            Breach::Fell { baseline, found, .. } => baseline - tolerance - found,
            Breach::Slower { percent, limit } => percent - limit,
        }
    }

    /// Of the figure, in the same unit. A line's idle slots are given the margin of the kernel's.
    fn margin(self, summary: &Summary) -> f64 {
        match self {
            Breach::Below { efficiency, .. } | Breach::Fell { efficiency, .. } => {
                efficiency.margin(summary)
            }
            Breach::Diverged { found, .. } => found as f64 * summary.margin().diverged / 100.0,
            Breach::Idle { .. } | Breach::Waste { .. } => Efficiency::ControlFlow.margin(summary),
            Breach::Slower { .. } => summary.margin().executed,
        }
    }
}

impl Budget {
    pub fn check<'a>(&self, summary: &'a Summary) -> Vec<Violation<'a>> {
        let mut violations = Vec::new();
        let mut add = |line, breach: Breach| {
            let is_within_margin = breach.excess(0.0) <= breach.margin(summary);
            violations.push(Violation { summary, line, growth: None, breach, is_within_margin });
        };
        let found = 100.0 * summary.totals.idle as f64 / summary.totals.slots().max(1) as f64;
        if let Some(limit) = self.max_idle.filter(|&limit| found > limit) {
            // No line is to blame for the lanes that warps never had.
            let line = Efficiency::ControlFlow.costliest(summary);
            let line = line.filter(|line| line.wasted >= summary.waste.partial_warps);
            add(line, Breach::Idle { found, limit });
        }
        for (efficiency, limit) in [
            (Efficiency::Branch, self.min_branch_efficiency),
            (Efficiency::ControlFlow, self.min_control_flow_efficiency),
        ] {
            let found = efficiency.of(&summary.totals);
            if let Some(limit) = limit.filter(|&limit| found < limit) {
                add(efficiency.costliest(summary), Breach::Below { efficiency, found, limit });
            }
        }
        let found = summary.instructions.iter().filter_map(|counts| counts.diverged).sum();
        if let Some(limit) = self.max_diverged.filter(|&limit| found > limit) {
            let line = Efficiency::Branch.costliest(summary);
            let line = line.or_else(|| Efficiency::ControlFlow.costliest(summary));
            add(line, Breach::Diverged { found, limit });
        }
        for line in &summary.lines {
            let found = Efficiency::ControlFlow.loss(summary, line);
            if let Some(limit) = self.max_waste.filter(|&limit| found > limit) {
                add(Some(line), Breach::Waste { found, limit });
            }
        }
        violations
    }
}

impl Allowance {
    /// A kernel that either profile lacks has not regressed.
    pub fn check<'a>(
        &self,
        diff: &'a Diff,
        kernel: &'a KernelDiff,
    ) -> (Vec<Violation<'a>>, Option<Gap<'a>>) {
        let code = |side: usize, summary: &Summary| &diff.profiles[side].kernels[summary.kernel];
        match &kernel.summaries {
            Pair::Before(before) => (Vec::new(), Some(Gap::Gone(code(0, before)))),
            Pair::After(after) => (Vec::new(), Some(Gap::New(code(1, after)))),
            Pair::Both(before, after) => {
                let steady = diff.steady(kernel);
                let violations =
                    self.compare(diff, [before, after], &kernel.lines, steady.as_ref());
                (violations, steady.map(|_| Gap::Waits(code(1, after))))
            }
        }
    }

    fn compare<'a>(
        &self,
        diff: &Diff,
        [before, summary]: [&'a Summary; 2],
        lines: &[Pair<usize>],
        steady: Option<&[Steady; 2]>,
    ) -> Vec<Violation<'a>> {
        let waits = |line: &Line| {
            let mut uses = line.conditionals.iter().flat_map(|&at| &summary.conditionals[at].uses);
            steady.is_some_and(|[_, after]| uses.any(|at| after.waiting.contains(at)))
        };
        let worsened = |efficiency: Efficiency| {
            worst(lines.iter().filter_map(|pair| {
                let [old, new] = pair.sides();
                let earlier = old.map_or(0.0, |&old| efficiency.loss(before, &before.lines[old]));
                let line = Some(&summary.lines[*new?]).filter(|line| !waits(line))?;
                Some((line, efficiency.loss(summary, line) - earlier))
            }))
        };
        let totals = steady
            .map_or([before.totals, summary.totals], |sides| sides.each_ref().map(|it| it.totals));
        let waiting_left_out = steady.is_some();
        let splits_as_before = |line: &Line| {
            let rate = |line: &Line| Some(line.split? as f64 / line.evaluated? as f64);
            lines.iter().any(|&pair| {
                matches!(pair, Pair::Both(old, new) if std::ptr::eq(&summary.lines[new], line)
                    && rate(line).is_some_and(|now| Some(now) <= rate(&before.lines[old])))
            })
        };
        let growth = || growth::of(diff.profiles, [before, summary]).filter(|_| !waiting_left_out);
        let mut violations = Vec::new();
        let mut add = |line: Option<_>, growth: Option<_>, breach: Breach| {
            let line = line.filter(|_| growth.is_none());
            // The two estimates err independently.
            let margin = breach.margin(before).hypot(breach.margin(summary));
            let is_within_margin = breach.excess(self.tolerance) <= margin;
            violations.push(Violation { summary, line, growth, breach, is_within_margin });
        };
        for efficiency in [Efficiency::Branch, Efficiency::ControlFlow] {
            let [baseline, found] = totals.map(|totals| efficiency.of(&totals));
            if found < baseline - self.tolerance {
                let breach = Breach::Fell { efficiency, baseline, found, waiting_left_out };
                // Work that is added under an old split idles lanes too.
                let line = worsened(efficiency);
                let is_old_split =
                    efficiency == Efficiency::ControlFlow && line.is_some_and(splits_as_before);
                add(line, is_old_split.then(growth).flatten(), breach);
            }
        }
        let cycles = before.cost.zip(summary.cost).map(|(old, new)| old.comparable(new));
        if let (Some(limit), Some([old, new]), None) = (self.max_slowdown, cycles, steady) {
            let (old, new) = (old / before.warps as f64, new / summary.warps as f64);
            let percent = 100.0 * (new / old - 1.0);
            if percent > limit {
                add(worsened(Efficiency::ControlFlow), growth(), Breach::Slower { percent, limit });
            }
        }
        violations
    }
}

fn worst<'a>(losses: impl Iterator<Item = (&'a Line, f64)>) -> Option<&'a Line> {
    let lossy = losses.filter(|&(_, loss)| loss > 0.0);
    lossy.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(line, _)| line)
}
