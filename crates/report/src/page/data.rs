//! What the page shows. `page/src/data.d.ts` describes the same shapes for the scripts.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use analysis::{Line, Summary, Totals, idle_slots};
use profile::{Dim3, Instruction, Launch};
use serde::Serialize;

use super::costs::Costs;
use super::lead::Lead;
use super::samples::{Samples, pictured};
use super::{FileLine, LONGEST_SOURCE, place};
use crate::wording::{self, TimeRow};
use crate::{Report, text};

/// A kernel's launches that can be opened singly. All of them are in its sum and in the list.
const SINGLE_LAUNCHES: usize = 12;

#[derive(Serialize)]
pub struct Page<'a> {
    title: String,
    provenance: String,
    /// `None` for a whole run.
    ending: Option<String>,
    shader: bool,
    files: Vec<File<'a>>,
    kernels: Vec<Kernel<'a>>,
    lead: Lead,
    key: Vec<(&'static str, String)>,
    launches: Vec<LaunchRow>,
    notices: BTreeSet<&'a str>,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    text: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Kernel<'a> {
    name: &'a str,
    full_name: &'a str,
    cost: TimeRow,
    /// It is trivial or a library's.
    folded: bool,
    /// Offset, text, and the user's lines that it comes from, innermost first.
    instructions: Vec<(u32, &'a str, Vec<FileLine>)>,
    /// The sum first, then single launches or the other wave width.
    views: Vec<View>,
    machine_code: Option<MachineCode<'a>>,
}

/// What a driver made of a shader.
#[derive(Serialize)]
struct MachineCode<'a> {
    title: String,
    resources: String,
    listing: &'a [String],
}

/// Number, kernel, view, grid, block, executed, diverged and the two efficiencies.
type LaunchRow = (usize, usize, Option<usize>, Dim3, Dim3, u64, Option<u64>, [Option<f32>; 2]);

/// Index, executed, idle slots, taken, not taken and diverged for flow control, and share of time.
type CountRow = (usize, u64, u64, Option<[Option<u64>; 3]>, Option<f32>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct View {
    label: String,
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
    /// Each range of trip counts, with its share of the threads.
    trips: Vec<(String, f32)>,
    worthwhile: bool,
    advice: String,
    select: Option<String>,
    /// The instructions that define and use its conditionals.
    instructions: BTreeSet<usize>,
}

/// Launches with the same key counted the same.
fn likeness(launch: &Launch) -> (usize, usize, Dim3, Dim3) {
    (launch.kernel, launch.counts, launch.grid, launch.block)
}

impl Report<'_> {
    pub(super) fn page(&self) -> Page<'_> {
        let profile = self.profile;
        let summaries = self.summaries();
        let mut homes = HashMap::new();
        let mut kernels = Vec::new();
        let lead = self.lead(&summaries);
        let ranks =
            self.time_rows(&summaries, true).into_iter().zip(self.folded(&summaries, &lead));
        for (summary, (cost, folded)) in summaries.iter().zip(ranks) {
            let singles = self.single_launches(summary);
            let first = usize::from(summary.launches.len() > 1);
            let views = singles.iter().zip(first..);
            homes.extend(views.map(|(&launch, view)| (likeness(&profile.launches[launch]), view)));
            kernels.push(self.page_kernel(summary, &singles, cost, folded));
        }
        let places: HashMap<_, _> =
            summaries.iter().zip(0..).map(|(summary, at)| (summary.kernel, at)).collect();
        let launches = self.launches.iter().map(|&index| {
            let launch = &profile.launches[index];
            let totals = Totals::of_launch(profile, launch);
            let view = homes.get(&likeness(launch)).copied();
            let efficiencies = [totals.branch_efficiency(), totals.control_flow_efficiency()];
            let efficiencies = efficiencies.map(|efficiency| efficiency.map(|value| value as f32));
            let (kernel, grid, block) = (places[&launch.kernel], launch.grid, launch.block);
            (index, kernel, view, grid, block, totals.executed, totals.diverged, efficiencies)
        });
        let notices = self.launches.iter().flat_map(|&index| &profile.launches[index].notices);
        let files = profile.files.iter();
        Page {
            title: profile.command.join(" "),
            provenance: self.provenance(),
            ending: self.cut_short(),
            shader: self.is_shader(),
            files: files
                .map(|file| File { name: file.name(), text: file.text.as_deref() })
                .collect(),
            lead,
            key: self.key(&Vec::from_iter(&summaries), true),
            launches: launches.collect(),
            notices: notices
                .chain(&profile.notices)
                .map(|notice| notice.message.as_str())
                .collect(),
            kernels,
        }
    }

    /// Launches that differ from one another: those with pictures first, then the longest.
    fn single_launches(&self, summary: &Summary) -> Vec<usize> {
        let launches = &self.profile.launches;
        let mut distinct = HashMap::new();
        for &index in &summary.launches {
            let kept = distinct.entry(likeness(&launches[index])).or_insert(index);
            if pictured(&launches[*kept]).is_none() && pictured(&launches[index]).is_some() {
                *kept = index;
            }
        }
        let mut chosen: Vec<_> = distinct.into_values().collect();
        chosen.sort_by_cached_key(|&index| {
            let executed = Totals::of_launch(self.profile, &launches[index]).executed;
            (pictured(&launches[index]).is_none(), Reverse(executed), index)
        });
        chosen.truncate(SINGLE_LAUNCHES);
        chosen.sort_unstable();
        chosen
    }

    fn page_kernel(
        &self,
        summary: &Summary,
        singles: &[usize],
        cost: TimeRow,
        folded: bool,
    ) -> Kernel<'_> {
        let kernel = self.kernel(summary);
        let mut views = vec![self.view(summary)];
        if summary.launches.len() > 1 {
            views.extend(singles.iter().map(|&index| self.view(&self.analysis.launch(index))));
        }
        if let Some(other) = self.profile.at_other_width() {
            let report = Report::new(&other);
            views.push(report.view(&report.analysis.launch(0)));
        }
        let instructions = kernel.instructions.iter();
        Kernel {
            name: &self.short_names[summary.kernel],
            full_name: &kernel.name,
            cost,
            folded,
            instructions: instructions
                .map(|instruction| {
                    (instruction.offset, &*instruction.text, self.places(instruction))
                })
                .collect(),
            views,
            machine_code: self.profile.compilation_of(summary.kernel).map(|compiled| MachineCode {
                title: format!("Machine code for {}, from {}", compiled.gpu, compiled.driver),
                resources: wording::shader::resources(compiled),
                listing: &compiled.listing,
            }),
        }
    }

    fn places(&self, instruction: &Instruction) -> Vec<FileLine> {
        let chain = instruction.source.iter().copied();
        let written: Vec<_> = chain.filter(|&at| !self.profile.file_of(at).library).collect();
        let shown = if written.is_empty() {
            Vec::from_iter(self.position_of(instruction))
        } else {
            written
        };
        shown.into_iter().map(place).collect()
    }

    fn view(&self, summary: &Summary) -> View {
        let (totals, waste) = (summary.totals, summary.waste);
        let code = self.kernel(summary).instructions.iter().zip(&summary.instructions).enumerate();
        let counts =
            code.filter(|(_, (_, counts))| counts.executed > 0).map(|(index, (code, counts))| {
                let outcomes = code.flow.map(|_| [counts.taken, counts.not_taken, counts.diverged]);
                let time = summary.time_shares.get(index).map(|&share| share as f32);
                (index, counts.executed, idle_slots(code.flow, counts, totals.wave), outcomes, time)
            });
        let (label, samples) = match summary.launches[..] {
            [only] if self.is_shader() && self.profile.launches.len() == 1 => {
                (format!("{} lanes", totals.wave), self.samples(only))
            }
            [only] => (format!("Launch {only}"), self.samples(only)),
            ref all => (format!("All {}", text::counted(all.len(), "launch")), None),
        };
        let limit = wording::limit_of(summary).map(|limit| format!(", limited by {limit}"));
        View {
            label,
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
            samples,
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
            trips: trips.map(|bin| (text::trips(bin), bin.share as f32)).collect(),
            worthwhile: line.advice.is_worth_trying(),
            advice: self.advice(summary, line),
            select: text::as_select(summary, line, self.warp()).filter(|_| !summary.has_what_ifs()),
            instructions: instructions.copied().collect(),
        }
    }
}
