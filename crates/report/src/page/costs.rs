//! Where one kernel's time goes, and what each rewrite would make of it.

use analysis::{HotLine, Summary, Transactions, WhatIf};
use profile::InstructionCounts;
use serde::Serialize;

use super::{FileLine, LONGEST_SOURCE, place};
use crate::overview::TRIVIAL;
use crate::text::{self, grouped, percent};
use crate::{Report, wording};

const HOT_LINES: usize = 30;
/// An estimate nearer to 1 than this is no loss to speak of.
const LOSS: f64 = 0.95;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Costs {
    what_ifs: Vec<WhatIfRow>,
    hottest: Vec<HotRow>,
    remarks: Vec<String>,
    /// For each source line, its share of the time. Empty without what-ifs.
    line_times: Vec<(FileLine, String)>,
    /// For each instruction that touched memory: its index, its faults, and its traffic in words.
    accesses: Vec<(usize, Vec<String>, String)>,
}

/// What a row of a table is about.
#[derive(Serialize)]
struct Subject {
    label: String,
    place: Option<FileLine>,
    instruction: usize,
}

#[derive(Serialize)]
struct WhatIfRow {
    #[serde(flatten)]
    subject: Subject,
    /// An index into the view's lines, if it is about a conditional.
    line: Option<usize>,
    rewrite: String,
    /// As launched, and at full size.
    gains: [String; 2],
    verdict: Option<&'static str>,
}

#[derive(Serialize)]
struct HotRow {
    #[serde(flatten)]
    subject: Subject,
    source: String,
    time: Option<String>,
    /// Of the instructions: all, those in calls, and those that use local memory.
    instructions: [Option<String>; 3],
    faults: Vec<String>,
}

fn faults(sectors: Transactions, wavefronts: Transactions, is_local: bool) -> Vec<String> {
    let excess = |name: &str, transactions: Transactions| {
        Some(format!("{name} {}", wording::factor(transactions.excess()?)))
    };
    let local = is_local.then(|| "spill or local array".to_owned());
    let each = [excess("uncoalesced", sectors), excess("bank conflicts", wavefronts), local];
    each.into_iter().flatten().collect()
}

pub fn line_faults(line: &HotLine) -> Vec<String> {
    faults(line.sectors, line.wavefronts, line.in_local_memory.instructions > 0.0)
}

fn time_share(line: &HotLine) -> String {
    percent(100.0 * line.spent.time)
}

fn access(counts: &InstructionCounts) -> Option<(Vec<String>, String)> {
    let sentence = |name: &str, made: Option<u64>, ideal: Option<u64>| {
        let ideal = ideal.map(|ideal| format!(", where {} would do", grouped(ideal)));
        let made = made.filter(|&made| made > 0)?;
        Some(format!("{name}: {}{}.", grouped(made), ideal.unwrap_or_default()))
    };
    let sentences = [
        sentence("Sectors", counts.sectors, counts.ideal_sectors),
        sentence("Passes over shared memory", counts.wavefronts, counts.ideal_wavefronts),
        sentence("Sectors of local memory", counts.local_sectors, None),
    ];
    let sentences: Vec<_> = sentences.into_iter().flatten().collect();
    let faults = faults(
        Transactions::of(counts.sectors, counts.ideal_sectors),
        Transactions::of(counts.wavefronts, counts.ideal_wavefronts),
        counts.local_sectors > Some(0),
    );
    (!sentences.is_empty()).then(|| (faults, sentences.join(" ")))
}

impl Report<'_> {
    pub(super) fn costs(&self, summary: &Summary) -> Costs {
        let timed = summary.hot_lines.iter().filter(|_| summary.has_what_ifs());
        let accesses = summary.instructions.iter().enumerate().filter_map(|(index, counts)| {
            access(counts).map(|(faults, traffic)| (index, faults, traffic))
        });
        let hottest = summary.hot_lines.iter().filter_map(|line| self.hot_row(summary, line));
        Costs {
            what_ifs: summary.what_ifs.iter().map(|it| self.what_if_row(summary, it)).collect(),
            hottest: hottest.take(HOT_LINES).collect(),
            remarks: (self.launched_from(summary, true).into_iter())
                .chain(wording::memory_remarks(self, summary, false))
                .collect(),
            line_times: timed
                .filter_map(|line| Some((place(line.position?), time_share(line))))
                .collect(),
            accesses: accesses.collect(),
        }
    }

    fn what_if_row(&self, summary: &Summary, what_if: &WhatIf) -> WhatIfRow {
        let WhatIf { position, instruction, rewrite, gain, advised } = *what_if;
        let label = self.located(summary, position, instruction).0;
        let is_cured = |line| summary.cures_for(line).any(|cure| cure == what_if);
        WhatIfRow {
            subject: Subject { label, place: position.map(place), instruction },
            line: summary.lines.iter().position(is_cured),
            rewrite: wording::noun(rewrite),
            gains: [gain.as_launched, gain.at_full_size].map(wording::factor),
            verdict: match advised {
                true => Some("advised"),
                false => (summary.speedup(gain) < LOSS).then_some("slower"),
            },
        }
    }

    /// `None` for a line that costs little and uses memory well.
    fn hot_row(&self, summary: &Summary, line: &HotLine) -> Option<HotRow> {
        let HotLine { position, instruction, spent, in_calls, in_local_memory, .. } = *line;
        let (executed, faults) = (summary.totals.executed as f64, line_faults(line));
        if spent.time.max(spent.instructions / executed) < TRIVIAL && faults.is_empty() {
            return None;
        }
        let (label, source) = self.located(summary, position, instruction);
        Some(HotRow {
            subject: Subject { label, place: position.map(place), instruction },
            source: text::shortened(source, LONGEST_SOURCE),
            time: summary.has_what_ifs().then(|| time_share(line)),
            instructions: [spent, in_calls, in_local_memory].map(|part| {
                (part.instructions > 0.0).then(|| percent(100.0 * part.instructions / executed))
            }),
            faults,
        })
    }
}
