//! `--metrics` against the totals that Nsight Compute recorded.

use crate::grade::RecordedLaunch;
use crate::sandbox::{Row, Sandbox};

/// A row for each launch of `profile.json`, with a column for each `sass` metric.
pub fn of_launches(sandbox: &Sandbox) -> Vec<Row> {
    let words = ["report", "profile.json", "--metrics", "regex:smsp__sass", "--csv", "--page=raw"];
    let text = sandbox.lanescope(&words).succeeds().stdout;
    let mut table = csv::Reader::from_reader(text.as_bytes());
    let units = 1;
    table.deserialize().skip(units).map(Result::unwrap).collect()
}

/// For a launch whose counts are exact. The other totals come from hardware counters.
pub fn differences(recorded: &RecordedLaunch, metrics: &Row) -> Vec<String> {
    let RecordedLaunch { kernel, totals, .. } = recorded;
    let comparable = totals.iter().filter(|(name, _)| name.contains("sass"));
    comparable
        .filter(|_| recorded.agrees_with_itself())
        .filter(|&(name, total)| (metrics[name].parse::<f64>().unwrap() - total).abs() > 0.006)
        .map(|(name, total)| format!("{kernel}: {name} is {}, not {total}", metrics[name]))
        .collect()
}
