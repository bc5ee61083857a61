//! Two versions of a kernel's source, aligned line by line with a patience diff, each line with
//! its figures.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use analysis::Summary;
use profile::{Position, SourceFile};
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::costs::line_faults;
use crate::Report;
use crate::comparison::LineFacts;
use crate::text::{self, grouped};

/// The lines that are shown on either side of one that has code.
const CONTEXT: u32 = 3;

#[derive(Serialize)]
pub struct FilePair<'a> {
    names: [Option<&'a str>; 2],
    /// Before, after, and whether the text differs.
    rows: Vec<(Option<SourceLine<'a>>, Option<SourceLine<'a>>, bool)>,
}

#[derive(Serialize)]
struct SourceLine<'a> {
    number: u32,
    text: &'a str,
    time: Option<String>,
    /// With those of its calls.
    instructions: Option<String>,
    conditional: Option<LineFacts>,
    /// Its idle slots, as a share of those of the side that has more.
    heat: f32,
    faults: Vec<String>,
}

/// The part of one of the user's files that a kernel comes from.
struct Excerpt<'a> {
    file: &'a SourceFile,
    lines: Vec<SourceLine<'a>>,
}

/// Files are paired by name, and the rest in order.
pub fn side_by_side<'a>(
    reports: &[Report<'a>; 2],
    summaries: [Option<&Summary>; 2],
) -> Vec<FilePair<'a>> {
    let slots = summaries.iter().flatten().map(|summary| summary.totals.slots()).max().unwrap_or(0);
    let [before, mut after] = [0, 1].map(|side| {
        summaries[side].map(|summary| excerpts(&reports[side], summary, slots)).unwrap_or_default()
    });
    let namesake = |old: Excerpt<'a>| {
        let at = after.iter().position(|new| new.file.name() == old.file.name());
        (old, at.map(|at| after.remove(at)))
    };
    let named: Vec<_> = before.into_iter().map(namesake).collect();
    let mut rest = after.into_iter();
    let each = named.into_iter().map(|(old, new)| align([Some(old), new.or_else(|| rest.next())]));
    let mut pairs: Vec<_> = each.collect();
    pairs.extend(rest.map(|new| align([None, Some(new)])));
    pairs
}

fn excerpts<'a>(report: &Report<'a>, summary: &Summary, slots: u64) -> Vec<Excerpt<'a>> {
    let code = report.kernel(summary).instructions.iter();
    let mut shown = BTreeMap::<usize, BTreeSet<u32>>::new();
    for &Position { file, line } in code.flat_map(|instruction| &instruction.source) {
        let near = line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT);
        shown.entry(file).or_default().extend(near);
    }
    let costs: HashMap<_, _> = summary.hot_lines.iter().map(|it| (it.position, it)).collect();
    let conditionals: HashMap<_, _> = summary.lines.iter().map(|it| (it.position, it)).collect();
    let time = summary.time.filter(|_| summary.has_what_ifs());
    let source_line = |position: Position, text| {
        let (cost, line) = (costs.get(&Some(position)), conditionals.get(&Some(position)));
        SourceLine {
            number: position.line,
            text,
            time: cost.zip(time).map(|(it, all)| text::duration(it.spent.time * all.microseconds)),
            instructions: cost.map(|cost| grouped(cost.spent.instructions.round() as u64)),
            conditional: line.map(|line| LineFacts::of(summary, line)),
            heat: line.map_or(0.0, |line| line.wasted as f32 / slots.max(1) as f32),
            faults: cost.map(|cost| line_faults(cost)).unwrap_or_default(),
        }
    };
    let excerpt = |(index, numbers): (usize, BTreeSet<u32>)| {
        let file = &report.profile.files[index];
        let lines = (1..).zip(file.text.as_deref()?.lines()).filter(|it| numbers.contains(&it.0));
        let lines = lines.map(|(line, text)| source_line(Position { file: index, line }, text));
        Some(Excerpt { file, lines: lines.collect() })
    };
    shown.into_iter().filter_map(excerpt).collect()
}

fn align(sides: [Option<Excerpt>; 2]) -> FilePair {
    let names = sides.each_ref().map(|side| Some(side.as_ref()?.file.name()));
    let lines = sides.map(|side| side.map(|side| side.lines).unwrap_or_default());
    let [old, new] =
        lines.each_ref().map(|lines| Vec::from_iter(lines.iter().map(|line| line.text.trim())));
    let [mut before, mut after] = lines.map(Vec::into_iter);
    let mut rows = Vec::new();
    for edit in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
        let (tag, old, new) = edit.as_tag_tuple();
        for row in 0..old.len().max(new.len()) {
            let left = if row < old.len() { before.next() } else { None };
            let right = if row < new.len() { after.next() } else { None };
            rows.push((left, right, tag != DiffTag::Equal));
        }
    }
    FilePair { names, rows }
}
