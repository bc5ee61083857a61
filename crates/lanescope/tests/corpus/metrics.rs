//! `--metrics` against the totals that Nsight Compute recorded.

use std::collections::BTreeMap;

use crate::sandbox::{Row, Sandbox};

/// Its recorded totals count two more divergent targets than its recorded instructions do.
const AT_ODDS_WITH_ITSELF: &str = "recursion";

/// A row for each launch of `profile.json`, with a column for each `sass` metric.
pub fn of_launches(sandbox: &Sandbox) -> Vec<Row> {
    let words = ["report", "profile.json", "--metrics", "regex:smsp__sass", "--csv", "--page=raw"];
    let text = sandbox.lanescope(&words).succeeds().stdout;
    let mut table = csv::Reader::from_reader(text.as_bytes());
    let units = 1;
    table.deserialize().skip(units).map(Result::unwrap).collect()
}

/// For a launch whose counts are exact. The other totals come from hardware counters.
pub fn differences(kernel: &str, totals: &BTreeMap<String, f64>, metrics: &Row) -> Vec<String> {
    let comparable = totals.iter().filter(|(name, _)| name.contains("sass"));
    comparable
        .filter(|_| kernel != AT_ODDS_WITH_ITSELF)
        .filter(|&(name, total)| (metrics[name].parse::<f64>().unwrap() - total).abs() > 0.006)
        .map(|(name, total)| format!("{kernel}: {name} is {}, not {total}", metrics[name]))
        .collect()
}
