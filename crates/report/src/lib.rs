//! Shows a profile: in the terminal, as a page, as CSV. Knows nothing of the simulator.
//!
//! Everything but the page is written to a [`Screen`], which escapes users' text.

mod callers;
mod comparison;
mod ending;
mod escape;
mod metrics;
mod names;
mod overview;
mod page;
mod strokes;
mod tables;
mod terminal;
mod text;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use analysis::{Analysis, Fate, Line, Summary};
use profile::{Instruction, Kernel, Position, Profile, Target};

pub use comparison::Comparison;
pub use metrics::{Metric, MetricLayout, UnknownMetric};
pub use tables::Table;
pub use terminal::{Checked, Screen, Terminal, Traced, WarpChoice, WarpError};

/// How many lines a report leads with.
const FINDINGS: usize = 5;

/// The chosen launches of a profile, ready to be written in any form.
pub struct Report<'a> {
    profile: &'a Profile,
    analysis: Analysis<'a>,
    /// Indices into the profile's launches, ascending.
    launches: Vec<usize>,
    /// One for each of the profile's kernels.
    short_names: Vec<String>,
}

impl<'a> Report<'a> {
    pub fn new(profile: &'a Profile) -> Report<'a> {
        Report {
            profile,
            analysis: Analysis::new(profile),
            launches: (0..profile.launches.len()).collect(),
            short_names: names::short_names(&profile.kernels),
        }
    }

    pub fn keep_kernels(&mut self, wanted: impl Fn(&Kernel) -> bool) {
        let wanted: Vec<bool> = self.profile.kernels.iter().map(wanted).collect();
        self.launches.retain(|&index| wanted[self.profile.launches[index].kernel]);
    }

    pub fn keep_launch(&mut self, wanted: usize) {
        self.launches.retain(|&index| index == wanted);
    }

    pub fn has_launch(&self, index: usize) -> bool {
        self.launches.binary_search(&index).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    /// The short names of the chosen launches' kernels.
    pub fn kernel_names(&self) -> Vec<String> {
        let kernels = self.launches.iter().map(|&index| self.profile.launches[index].kernel);
        let distinct = BTreeSet::from_iter(kernels).into_iter();
        distinct.map(|kernel| escape::printable(&self.short_names[kernel])).collect()
    }

    /// The chosen launches summed by kernel, the costliest first.
    fn summaries(&self) -> Vec<Summary> {
        if let [only] = self.launches[..] {
            return vec![self.analysis.launch(only)];
        }
        let mut summaries = self.analysis.kernels();
        summaries.retain(|summary| self.has_launch(summary.launches[0]));
        let mut ranked: Vec<_> = overview::shares(&summaries).into_iter().zip(summaries).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().map(|(_, summary)| summary).collect()
    }

    fn kernel(&self, summary: &Summary) -> &'a Kernel {
        &self.profile.kernels[summary.kernel]
    }

    /// The user's own line, or failing that a header's.
    fn position_of(&self, instruction: &Instruction) -> Option<Position> {
        self.profile.user_position(&instruction.source).or(instruction.source.first().copied())
    }

    /// `basics.cu:35`, or an offset in code without line information.
    fn place_of(&self, summary: &Summary, line: &Line) -> String {
        if let Some(position) = line.position {
            return text::place(self.profile, position);
        }
        self.first_instruction(summary, line).map_or("?".into(), text::offset)
    }

    /// What is written there: the source, or the instruction in code without line information.
    fn text_of(&self, summary: &Summary, line: &Line) -> &'a str {
        match line.position {
            Some(_) => text::source(self.profile, line.position),
            None => {
                self.first_instruction(summary, line).map_or("", |instruction| &instruction.text)
            }
        }
    }

    /// A line's place and source, or else those of the instruction.
    fn located(
        &self,
        summary: &Summary,
        position: Option<Position>,
        instruction: usize,
    ) -> (String, &'a str) {
        let instruction = &self.kernel(summary).instructions[instruction];
        match position {
            Some(line) => (text::place(self.profile, line), text::source(self.profile, position)),
            None => (text::offset(instruction), &instruction.text),
        }
    }

    fn first_instruction(&self, summary: &Summary, line: &Line) -> Option<&'a Instruction> {
        let conditional = &summary.conditionals[line.conditionals[0]];
        let index =
            conditional.met_at.or(conditional.uses.first().copied()).or(conditional.definition)?;
        Some(&self.kernel(summary).instructions[index])
    }

    fn is_shader(&self) -> bool {
        self.profile.kernels.iter().any(|kernel| kernel.target == Target::Spirv)
    }

    /// What the reader calls a group of lanes.
    fn warp(&self) -> &'static str {
        if self.is_shader() { "wave" } else { "warp" }
    }
}

/// The lines that waste most, then a shader's selects that should be branches. Each is given by
/// the index of its summary and its index there.
fn findings(summaries: &[Summary]) -> Vec<(usize, usize)> {
    let lines = summaries.iter().enumerate().flat_map(|(kernel, summary)| {
        let wasteful = summary.lines.iter().enumerate().filter(|(_, line)| line.wasted > 0);
        wasteful.map(move |(line, _)| (kernel, line))
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort_by_key(|&(kernel, line)| {
        let line = &summaries[kernel].lines[line];
        (line.split == Some(0), Reverse(line.wasted))
    });
    let costly_selects = summaries.iter().enumerate().flat_map(|(kernel, summary)| {
        let of_kernel = summary.lines.iter().enumerate();
        let costly = of_kernel
            .filter(|(_, line)| line.fate == Fate::Select && line.advice.is_worth_trying());
        costly.map(move |(line, _)| (kernel, line))
    });
    let costly_selects: Vec<_> = costly_selects.take(FINDINGS).collect();
    // A line that idles under 1% of its kernel is noise, unless there is nothing else to say.
    let only = lines.first().copied().filter(|_| costly_selects.is_empty());
    lines.retain(|&(kernel, line)| {
        let summary = &summaries[kernel];
        Some((kernel, line)) == only || summary.lines[line].wasted >= summary.totals.slots() / 100
    });
    lines.truncate(FINDINGS);
    lines.extend(costly_selects);
    lines
}
