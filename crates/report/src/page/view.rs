//! What the page shows of one launch, or of the sum of a kernel's launches.

use std::collections::BTreeSet;

use analysis::{Line, Summary, idle_slots};
use serde::Serialize;

use super::costs::Costs;
use super::samples::Samples;
use super::{FileLine, LONGEST_SOURCE, place};
use crate::{Report, text, wording};

/// Index, executed, idle slots, taken, not taken and diverged for flow control, and share of time.
type CountRow = (usize, u64, u64, Option<[Option<u64>; 3]>, Option<f32>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    label: String,
    /// `None` for a sum.
    launch: Option<usize>,
    shape: String,
    wave: u32,
    /// `None` where a fault left an unknown number of them unrun.
    warps: Option<u64>,
    executed: u64,
    idle: u64,
    branch_efficiency: Option<f64>,
    flow_efficiency: Option<f64>,
    /// `an estimated 4.20 µs, limited by barriers`
    time: Option<String>,
    cost: String,
    outcomes: Vec<(&'static str, u64)>,
    waste: [(&'static str, u64); 4],
    estimated: bool,
    remarks: Vec<String>,
    counts: Vec<CountRow>,
    lines: Vec<LineRow>,
    costs: Costs,
    samples: Option<Samples>,
}

#[derive(Serialize)]
struct LineRow {
    label: String,
    place: Option<FileLine>,
    source: String,
    fate: String,
    splits: Option<String>,
    wasted: u64,
    best: Option<String>,
    /// Each range of trip counts, with its share of the threads as a number and as text.
    trips: Vec<(String, f32, String)>,
    worthwhile: bool,
    advice: String,
    select: Option<String>,
    /// The instructions that define and use its conditionals.
    instructions: BTreeSet<usize>,
    costliest: Option<usize>,
}

impl Report<'_> {
    pub(super) fn view(&self, summary: &Summary) -> View {
        let (totals, waste) = (summary.totals, summary.waste);
        let code = self.kernel(summary).instructions.iter().zip(&summary.instructions).enumerate();
        let counts =
            code.filter(|(_, (_, counts))| counts.executed > 0).map(|(index, (code, counts))| {
                let outcomes = code.flow.map(|_| [counts.taken, counts.not_taken, counts.diverged]);
                let time = summary.time_shares.get(index).map(|&share| share as f32);
                (index, counts.executed, idle_slots(code.flow, counts, totals.wave), outcomes, time)
            });
        let launch = summary.launches.first().copied().filter(|_| summary.launches.len() == 1);
        let label = match launch {
            Some(_) if self.is_shader() && self.profile.launches.len() == 1 => {
                format!("{} lanes", totals.wave)
            }
            Some(only) => format!("Launch {only}"),
            None => format!("All {}", text::counted(summary.launches.len(), "launch")),
        };
        let limit = wording::limit_of(summary).map(|limit| format!(", limited by {limit}"));
        View {
            label,
            launch,
            shape: self.shape(summary),
            wave: totals.wave,
            warps: (!self.is_partial(summary)).then_some(summary.warps),
            executed: totals.executed,
            idle: totals.idle,
            branch_efficiency: totals.branch_efficiency(),
            flow_efficiency: totals.control_flow_efficiency(),
            time: wording::time_taken(std::slice::from_ref(summary))
                .map(|time| time + &limit.unwrap_or_default()),
            cost: text::cost(summary),
            outcomes: self.outcomes(summary),
            waste: [
                ("waiting at a branch", waste.branches),
                ("predicated off", waste.predication),
                ("left early", waste.exits),
                ("never filled", waste.partial_warps),
            ],
            estimated: waste.estimated,
            remarks: self
                .estimate_remark(summary)
                .into_iter()
                .chain(self.remarks(summary))
                .collect(),
            counts: counts.collect(),
            lines: summary.lines.iter().map(|line| self.line_row(summary, line)).collect(),
            costs: self.costs(summary),
            samples: launch.and_then(|launch| self.samples(launch, summary)),
        }
    }

    fn line_row(&self, summary: &Summary, line: &Line) -> LineRow {
        let conditionals = line.conditionals.iter().map(|&index| &summary.conditionals[index]);
        let instructions = conditionals
            .flat_map(|conditional| conditional.uses.iter().chain(&conditional.definition));
        let trips = line.prospect.iter().flat_map(|prospect| &prospect.trips);
        LineRow {
            label: self.place_of(summary, line),
            place: line.position.map(place),
            source: text::shortened(self.text_of(summary, line), LONGEST_SOURCE),
            fate: text::fate(summary, line),
            splits: text::splits(line),
            wasted: line.wasted,
            best: text::at_best(summary, line),
            trips: trips
                .map(|bin| (text::trips(bin), bin.share as f32, text::trip_share(bin)))
                .collect(),
            worthwhile: line.advice.is_worth_trying(),
            advice: self.advice(summary, line),
            select: text::as_select(summary, line, self.warp()).filter(|_| !summary.has_what_ifs()),
            instructions: instructions.copied().collect(),
            costliest: costliest_instruction(summary, line),
        }
    }
}

/// Of the conditional that wastes most, the instruction that does.
fn costliest_instruction(summary: &Summary, line: &Line) -> Option<usize> {
    let each = line.conditionals.iter().rev().map(|&index| &summary.conditionals[index]);
    let conditional = each.max_by_key(|it| (it.wasted, it.met_at.is_some()))?;
    let cost = |&index: &usize| {
        let counts = &summary.instructions[index];
        (counts.idle.unwrap_or(0), counts.diverged.unwrap_or(0), conditional.met_at == Some(index))
    };
    conditional.uses.iter().rev().copied().max_by_key(cost).or(conditional.definition)
}
