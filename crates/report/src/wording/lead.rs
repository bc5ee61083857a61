//! What a report opens with: where the time goes, and where lanes idle if no rewrite is estimated.

use analysis::{Line, Priority, Summary};
use serde::Serialize;

use super::limit;
use crate::Report;
use crate::overview::{self, TRIVIAL};
use crate::text::{self, counted, grouped, share};

const KERNEL_ROWS: usize = 5;

/// A row of the table of where the time goes: one kernel, or all that are folded away.
#[derive(Serialize)]
pub struct TimeRow {
    /// An index into the summaries, for one kernel.
    pub kernel: Option<usize>,
    /// A time, or failing that the instructions issued.
    pub amount: String,
    /// From 0 to 1.
    pub share: f64,
    pub launches: u64,
    pub idle: String,
    pub limit: &'static str,
    /// A line of Python or an NVTX range.
    pub caller: String,
    pub name: String,
}

/// What kernels are ranked by.
pub fn measure(summaries: &[Summary]) -> &'static str {
    if overview::is_timed(summaries) { "time" } else { "instructions" }
}

/// The title over the table, and the figures for all the kernels.
pub fn headline(summaries: &[Summary]) -> (&'static str, String) {
    let (title, total) = match time_taken(summaries) {
        Some(time) => ("Where the time goes", time),
        None => ("Where the instructions go", format!("{} issued", issued(summaries.iter()))),
    };
    (title, format!("{total}, with {} of lane slots idle", idle(summaries.iter())))
}

/// `an estimated 4.20 µs`
pub fn time_taken(summaries: &[Summary]) -> Option<String> {
    let times: Vec<_> = summaries.iter().map(|summary| summary.time).collect::<Option<_>>()?;
    let all = duration(summaries.iter());
    Some(match times.iter().all(|time| time.is_measured) {
        true => format!("{all} by the GPU's own clock"),
        false => format!("an estimated {all}"),
    })
}

/// What bounds a kernel's time, where the model has all that it needs to tell.
pub fn limit_of(summary: &Summary) -> Option<&'static str> {
    summary.time.filter(|_| summary.has_what_ifs()).map(|time| limit(time.limit))
}

fn duration<'a>(summaries: impl Iterator<Item = &'a Summary>) -> String {
    text::duration(summaries.filter_map(|summary| summary.time).map(|time| time.microseconds).sum())
}

fn issued<'a>(summaries: impl Iterator<Item = &'a Summary>) -> String {
    grouped(summaries.map(|summary| summary.totals.executed).sum())
}

/// The share of the kernels' lane slots that were idle.
fn idle<'a>(summaries: impl Iterator<Item = &'a Summary> + Clone) -> String {
    let idle = summaries.clone().map(|summary| summary.totals.idle).sum();
    share(idle, summaries.map(|summary| summary.totals.slots()).sum())
}

impl Report<'_> {
    /// A row for each of the costliest kernels, or for `every` one, and then one for the rest.
    pub(crate) fn time_rows(&self, summaries: &[Summary], every: bool) -> Vec<TimeRow> {
        let (shares, is_timed) = (overview::shares(summaries), overview::is_timed(summaries));
        let row = |first: usize, count: usize| {
            let (group, kernel) = (&summaries[first..][..count], (count == 1).then_some(first));
            TimeRow {
                kernel,
                amount: if is_timed { duration(group.iter()) } else { issued(group.iter()) },
                share: shares[first..][..count].iter().sum(),
                launches: group.iter().map(|summary| summary.launches.len() as u64).sum(),
                idle: idle(group.iter()),
                limit: kernel.and_then(|_| limit_of(&group[0])).unwrap_or_default(),
                caller: kernel.map(|_| self.main_caller(&group[0])).unwrap_or_default(),
                name: match kernel {
                    Some(_) => self.short_names[group[0].kernel].clone(),
                    None => counted(count, "more kernel"),
                },
            }
        };
        let has_row = |&at: &usize| every || at == 0 || at < KERNEL_ROWS && shares[at] >= TRIVIAL;
        let mut rows: Vec<_> =
            (0..summaries.len()).take_while(has_row).map(|at| row(at, 1)).collect();
        if rows.len() < summaries.len() {
            rows.push(row(rows.len(), summaries.len() - rows.len()));
        }
        rows
    }

    /// The title over the `leading` suggestions, or why there are none.
    pub(crate) fn verdict(
        &self,
        summaries: &[Summary],
        leading: &[Priority],
        rest: &[Priority],
    ) -> String {
        match leading {
            [] => self.nothing_to_do(summaries, rest.len()),
            _ => "Worth doing".to_owned(),
        }
    }

    /// What a wave is, for the reader of a shader's report.
    pub(crate) fn lesson(&self, summary: &Summary) -> String {
        format!(
            "A {} gives each instruction to {} threads (lanes) at once. Where they disagree at a \
             conditional, some sit idle.",
            self.warp(),
            summary.totals.wave
        )
    }

    /// Leads up to the lines that idle most.
    pub(crate) fn idleness(&self, summaries: &[Summary], leading: &[(usize, usize)]) -> String {
        let warp = self.warp();
        let slots = summaries.iter().map(|summary| summary.totals.slots()).sum();
        let unfilled: u64 = summaries.iter().map(|summary| summary.waste.partial_warps).sum();
        let all_idle = format!("{} of all lane slots were idle", idle(summaries.iter()));
        match (summaries.iter().any(|summary| summary.totals.idle > 0), leading) {
            (false, _) if self.profile.ending.cut_short().is_some() => {
                "No lane was idle in the part that ran.".to_owned()
            }
            (false, []) => "No lane was ever idle.".to_owned(),
            (false, _) => "No lane was ever idle, but some work went unused:".to_owned(),
            (_, []) => format!("{all_idle}, in partial {warp}s."),
            (_, &[(kernel, line), ..]) if summaries[kernel].lines[line].wasted == 0 => {
                format!("{all_idle}, and some work went unused:")
            }
            (_, &[(kernel, line), ..]) if unfilled > summaries[kernel].lines[line].wasted => {
                let part = share(unfilled, slots);
                format!("{all_idle}: {part} in partial {warp}s, and the rest most because of:")
            }
            _ => format!("{all_idle}, most because of:"),
        }
    }

    /// `idles 40.0% of the slots in shade; became a branch and split 3 of 4 times`
    pub(crate) fn idle_stake(&self, summary: &Summary, line: &Line) -> String {
        let times = if line.evaluated == Some(1) { "time" } else { "times" };
        let splits = text::splits(line).map(|splits| format!(" and split {splits} {times}"));
        format!(
            "idles {} of the slots in {}; {}{}",
            share(line.wasted, summary.totals.slots()),
            self.short_names[summary.kernel],
            text::became(summary, line),
            splits.unwrap_or_default(),
        )
    }
}
