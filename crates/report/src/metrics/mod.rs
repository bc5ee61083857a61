//! The divergence metrics of nvprof and Nsight Compute, each by its own tool's definition.

mod layout;
mod memory;

use analysis::Totals;
use profile::{Flow, Launch, Origin, Profile, Target};
use regex::Regex;

use crate::Report;
pub use layout::MetricLayout;
use memory::{MEMORY, MemorySum};

/// The simulated sm_90 is an H200.
const HOPPER_SMS: f64 = 132.0;
const PARTITIONS_PER_SM: f64 = 4.0;

/// What the formulas draw on.
struct Figures<'a> {
    profile: &'a Profile,
    launch: &'a Launch,
    totals: Totals,
    /// Issues of flow control other than `EXIT`.
    branches: u64,
}

type Count = fn(&Figures) -> u64;

const EXECUTED: Count = |figures| figures.totals.executed;
const THREADS: Count = |figures| figures.totals.threads;
const THREADS_ON: Count = |figures| figures.totals.threads_on;
const UNIFORM: Count = |figures| figures.totals.uniform_branches;
const TARGETS: Count = |figures| figures.totals.branch_targets();
const BRANCHES: Count = |figures| figures.branches;
const SLOTS: Count = |figures| figures.totals.slots();

/// Nsight Compute's counters, without their `smsp__` or `sm__`.
const COUNTERS: [(&str, &str, Count); 11] = [
    ("sass_branch_targets", "branches", TARGETS),
    ("sass_branch_targets_threads_divergent", "branches", |figures| {
        figures.totals.divergent_targets
    }),
    ("sass_branch_targets_threads_uniform", "branches", UNIFORM),
    ("sass_inst_executed_op_branch", "inst", BRANCHES),
    ("inst_executed", "inst", EXECUTED),
    ("sass_inst_executed", "inst", EXECUTED),
    ("thread_inst_executed", "inst", THREADS),
    ("sass_thread_inst_executed", "inst", THREADS),
    ("thread_inst_executed_pred_on", "inst", THREADS_ON),
    ("sass_thread_inst_executed_pred_on", "inst", THREADS_ON),
    ("thread_inst_executed_pred_off", "inst", |figures| {
        figures.totals.threads - figures.totals.threads_on
    }),
];

/// Nsight Compute's ratios: the part, the whole, and the whole at which the ratio is 100%.
const RATIOS: [(&str, Count, Count, Count); 5] = [
    ("sass_average_branch_targets_threads_uniform", UNIFORM, TARGETS, TARGETS),
    ("thread_inst_executed_per_inst_executed", THREADS, EXECUTED, SLOTS),
    ("average_thread_inst_executed_per_inst_executed", THREADS, EXECUTED, SLOTS),
    ("thread_inst_executed_pred_on_per_inst_executed", THREADS_ON, EXECUTED, SLOTS),
    ("average_thread_inst_executed_pred_on_per_inst_executed", THREADS_ON, EXECUTED, SLOTS),
];

const NVPROF: [(&str, &str, Formula); 7] = [
    ("branch_efficiency", "%", Formula::PercentOrAll(UNIFORM, BRANCHES)),
    ("warp_execution_efficiency", "%", Formula::Percent(THREADS, SLOTS)),
    ("warp_nonpred_execution_efficiency", "%", Formula::Percent(THREADS_ON, SLOTS)),
    ("inst_executed", "inst", Formula::Sum(EXECUTED)),
    ("inst_per_warp", "inst", Formula::Ratio(EXECUTED, |figures| figures.launch.warps())),
    ("branch", "branches", Formula::Sum(BRANCHES)),
    ("divergent_branch", "branches", Formula::Sum(|figures| figures.branches - UNIFORM(figures))),
];

#[derive(Clone, Copy, Debug)]
enum Formula {
    Sum(Count),
    /// The sum over this many units in each SM.
    Average(Count, f64),
    /// 0 where the whole is 0, as in Nsight Compute.
    Ratio(Count, Count),
    Percent(Count, Count),
    /// 100 where the whole is 0: no branch, so none diverged.
    PercentOrAll(Count, Count),
    Memory(MemorySum),
}

#[derive(Clone, Debug)]
pub struct Metric {
    name: String,
    unit: &'static str,
    formula: Formula,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no metric {:?}. These are known:\n{}", .0, known_metrics())]
pub struct UnknownMetric(String);

impl Metric {
    /// The metrics that these words name, in alphabetical order. As in Nsight Compute, a name
    /// without a suffix stands for all its suffixes, and `regex:` starts a pattern.
    pub fn select(words: &[impl AsRef<str>]) -> Result<Vec<Metric>, UnknownMetric> {
        let all = Metric::all();
        let mut chosen = Vec::new();
        for word in words.iter().map(|word| word.as_ref().trim()) {
            let pattern = match word.strip_prefix("regex:") {
                Some(pattern) => pattern.to_owned(),
                None => format!(r"^{}(\.\w+)?$", regex::escape(word).replace(r"\*", ".*")),
            };
            let pattern = Regex::new(&pattern).map_err(|_| UnknownMetric(word.to_owned()))?;
            let before = chosen.len();
            chosen.extend(all.iter().filter(|metric| pattern.is_match(&metric.name)).cloned());
            if chosen.len() == before {
                return Err(UnknownMetric(word.to_owned()));
            }
        }
        chosen.sort_by(|one, other| one.name.cmp(&other.name));
        chosen.dedup_by(|one, other| one.name == other.name);
        Ok(chosen)
    }

    fn all() -> Vec<Metric> {
        let mut all = Vec::new();
        let mut add = |name, unit, formula| all.push(Metric { name, unit, formula });
        for (name, unit, formula) in NVPROF {
            add(name.to_owned(), unit, formula);
        }
        for (name, unit, sum) in MEMORY {
            add(name.to_owned(), unit, Formula::Memory(sum));
        }
        for (prefix, per_sm) in [("smsp", PARTITIONS_PER_SM), ("sm", 1.0)] {
            for (name, unit, count) in COUNTERS {
                add(format!("{prefix}__{name}.sum"), unit, Formula::Sum(count));
                add(format!("{prefix}__{name}.avg"), unit, Formula::Average(count, per_sm));
            }
            for (name, part, whole, full) in RATIOS {
                add(format!("{prefix}__{name}.ratio"), "", Formula::Ratio(part, whole));
                add(format!("{prefix}__{name}.pct"), "%", Formula::Percent(part, full));
            }
        }
        all
    }

    /// As Nsight Compute prints it: two decimals unless whole, and `n/a` if unknown.
    fn value(&self, figures: &Figures, sms: Option<f64>) -> String {
        let ratio = |part: Count, whole: Count| part(figures) as f64 / whole(figures).max(1) as f64;
        let value = match (self.formula, sms) {
            (Formula::Sum(count), _) => return count(figures).to_string(),
            (Formula::Memory(sum), _) => {
                let sum = sum.of(figures.profile, figures.launch);
                return sum.map_or("n/a".into(), |sum| sum.to_string());
            }
            (Formula::Average(..), None) => return "n/a".into(),
            (Formula::Average(count, per_sm), Some(sms)) => count(figures) as f64 / (sms * per_sm),
            (Formula::Ratio(part, whole), _) => ratio(part, whole),
            (Formula::PercentOrAll(_, whole), _) if whole(figures) == 0 => 100.0,
            (Formula::Percent(part, whole) | Formula::PercentOrAll(part, whole), _) => {
                100.0 * ratio(part, whole)
            }
        };
        if value.fract() == 0.0 { format!("{value}") } else { format!("{value:.2}") }
    }
}

fn known_metrics() -> String {
    let nvprof = NVPROF.map(|metric| format!("  {}", metric.0));
    let counters = COUNTERS.map(|metric| format!("  smsp__{}  .sum .avg", metric.0));
    let ratios = RATIOS.map(|metric| format!("  smsp__{}  .pct .ratio", metric.0));
    let memory = MEMORY.map(|(name, ..)| format!("  {name}"));
    [&nvprof[..], &counters, &ratios, &memory].concat().join("\n")
}

impl Report<'_> {
    fn values(&self, index: usize, metrics: &[Metric]) -> Vec<String> {
        let launch = &self.profile.launches[index];
        let figures = self.metric_figures(launch);
        let is_hopper = self.profile.kernel_of(launch).target == Target::Sass(90);
        let sms = (is_hopper && self.profile.origin == Origin::Simulated).then_some(HOPPER_SMS);
        metrics.iter().map(|metric| metric.value(&figures, sms)).collect()
    }

    fn metric_figures<'a>(&'a self, launch: &'a Launch) -> Figures<'a> {
        let instructions = &self.profile.kernel_of(launch).instructions;
        let branches = self.profile.counts_of(launch).iter().filter_map(|(index, counts)| {
            (instructions[index].flow? != Flow::Exit).then_some(counts.executed)
        });
        let totals = Totals::of_launch(self.profile, launch);
        Figures { profile: self.profile, launch, totals, branches: branches.sum() }
    }
}
