//! A kernel's figures on both sides, and the time of all kernels.

use analysis::diff::Diff;
use analysis::{HotLine, Summary, Time, Totals};
use profile::Margin;

use crate::text::{self, grouped, percent, share};
use crate::wording;

const MEASURED: &str = "measured time";
/// A GPU's times differ by this ratio from run to run.
const NOISE: f64 = 1.1;
/// Estimated times differ by this ratio with the blocks whose memory traffic was sampled.
const SAMPLING_NOISE: f64 = 1.03;

/// The name, before and after. A figure that one profile cannot have is left out.
pub fn rows(summaries: [&Summary; 2]) -> Vec<[String; 3]> {
    let row = |name: &str, of: &dyn Fn(&Summary) -> Option<String>| {
        let [before, after] = summaries.map(of);
        let known = before.is_some() || after.is_some();
        known.then(|| [name.to_owned(), before.unwrap_or("-".into()), after.unwrap_or("-".into())])
    };
    let if_changed = |row: Option<[String; 3]>| row.filter(|[_, old, new]| old != new);
    let [old, new] = summaries.map(Summary::has_what_ifs);
    let traffic = |name: &str, of: fn(&HotLine) -> u64| {
        let sum = |summary: &Summary| Some(grouped(summary.hot_lines.iter().map(of).sum()));
        if_changed(row(name, &sum)).filter(|_| old && new)
    };
    let time = summaries[0].time.zip(summaries[1].time).and_then(|(before, after)| {
        row(name_of([before, after]), &|side| Some(text::duration(side.time?.microseconds)))
    });
    let rows = [
        if_changed(row("launches", &|side| Some(grouped(side.launches.len() as u64)))),
        time,
        row("limited by", &|side| Some(wording::limit(side.time?.limit).into()))
            .filter(|_| old && new),
        row("instructions issued", &|side| {
            Some(grouped(side.totals.executed) + &within(side, |it| it.executed, "%"))
        }),
        row("diverged", &|side| {
            Some(grouped(side.totals.diverged?) + &within(side, |it| it.diverged, "%"))
        }),
        row("lane slots idle", &|side| Some(share(side.totals.idle, side.totals.slots()))),
        row("branch efficiency", &|side| {
            Some(
                percent(side.totals.branch_efficiency()?)
                    + &within(side, |it| it.branch_efficiency, ""),
            )
        }),
        row("control-flow efficiency", &|side| {
            Some(
                percent(side.totals.control_flow_efficiency()?)
                    + &within(side, |it| it.control_flow_efficiency, ""),
            )
        }),
        traffic("global sectors", |line| line.sectors.made),
        traffic("shared wavefronts", |line| line.wavefronts.made),
        traffic("local sectors (spills)", |line| line.local_sectors),
        // Cycles include memory only where the traffic is known.
        row("estimated cycles", &text::estimated_cycles).filter(|_| old == new),
    ];
    rows.into_iter().flatten().collect()
}

/// What follows an estimated figure.
fn within(summary: &Summary, of: fn(Margin) -> f64, unit: &str) -> String {
    let margin = summary.estimate.and_then(|estimate| estimate.margin());
    margin.map(|margin| format!(" {}{unit}", wording::margin(of(margin)))).unwrap_or_default()
}

pub fn differ(summaries: [&Summary; 2], rows: &[[String; 3]]) -> bool {
    let [before, after] = summaries.map(|side| side.time.map_or(0.0, |time| time.microseconds));
    let is_noise = before.max(after) < NOISE * before.min(after);
    summaries[0].totals.idle != summaries[1].totals.idle
        || rows.iter().any(|[name, old, new]| old != new && !(name == MEASURED && is_noise))
}

/// Whether either side is an estimate, and the margins explain every difference in their totals.
pub fn agree_within_margins([before, after]: [&Summary; 2]) -> bool {
    let agree = |figure: fn(&Totals) -> Option<f64>, margin: &dyn Fn(&Summary) -> f64| {
        let [old, new] = [before, after].map(|side| figure(&side.totals).unwrap_or(0.0));
        (old - new).abs() <= margin(before).hypot(margin(after))
    };
    let of = |count: u64, percent: f64| count as f64 * percent / 100.0;
    let has_margin = |side: &Summary| side.estimate.is_some_and(|it| it.margin().is_some());
    let same_time = before.time.zip(after.time).is_none_or(|(old, new)| {
        let ratio = old.microseconds.max(new.microseconds) / old.microseconds.min(new.microseconds);
        ratio < SAMPLING_NOISE + before.margin().executed.hypot(after.margin().executed) / 100.0
    });
    (has_margin(before) || has_margin(after))
        && same_time
        && agree(|it| Some(it.executed as f64), &|it| of(it.totals.executed, it.margin().executed))
        && agree(Totals::branch_efficiency, &|it| it.margin().branch_efficiency)
        && agree(Totals::control_flow_efficiency, &|it| it.margin().control_flow_efficiency)
}

/// Of all kernels, those that only one side has included.
pub fn total(diff: &Diff) -> Option<String> {
    let [before, after] = [0, 1].map(|side| {
        let summaries = diff.kernels.iter().filter_map(|kernel| kernel.summaries.sides()[side]);
        let times: Vec<_> = summaries.map(|summary| summary.time).collect::<Option<_>>()?;
        let microseconds = times.iter().map(|time| time.microseconds).sum();
        Some(Time { microseconds, ..*times.first()? })
    });
    let (before, after) = (before?, after?);
    let ratio = match before.microseconds / after.microseconds {
        _ if before.is_measured != after.is_measured => String::new(),
        slower @ ..1.0 => format!(", {} times as long", wording::times(slower.recip())),
        faster => format!(", {} times as fast", wording::times(faster)),
    };
    let [old, new] = [before, after].map(|time| text::duration(time.microseconds));
    Some(format!("All kernels, {}: {old} → {new}{ratio}.", name_of([before, after])))
}

fn name_of(times: [Time; 2]) -> &'static str {
    match times.map(|time| time.is_measured) {
        [true, true] => MEASURED,
        [false, false] => "estimated time",
        [true, false] => "time, measured then estimated",
        [false, true] => "time, estimated then measured",
    }
}
