//! What became of each line's conditionals.

use analysis::diff::Pair;
use analysis::{Line, Summary};
use serde::Serialize;

use crate::Report;
use crate::text::{self, counted, share};

const FATE_CHANGED: &str = "fate changed";
const GONE: &str = "gone";
const NEW: &str = "new";

/// What is said of one line in one profile.
#[derive(PartialEq, Serialize)]
pub struct LineFacts {
    pub fate: String,
    pub splits: Option<String>,
    pub idle: String,
}

/// Before, then after.
pub struct LineChange<'a> {
    pub facts: [Option<LineFacts>; 2],
    pub places: [Option<String>; 2],
    /// As it was last written.
    pub source: &'a str,
}

impl LineFacts {
    pub fn of(summary: &Summary, line: &Line) -> LineFacts {
        let fates: Vec<_> = summary.fates_of(line).iter().map(|fate| fate.name()).collect();
        LineFacts {
            fate: fates.join(" + "),
            splits: text::splits(line),
            idle: share(line.wasted, summary.totals.slots()),
        }
    }
}

impl LineChange<'_> {
    pub fn is_same(&self) -> bool {
        self.facts[0] == self.facts[1]
    }

    /// Empty if its fate is the same.
    pub fn label(&self) -> &'static str {
        match &self.facts {
            [Some(old), Some(new)] if old.fate == new.fate => "",
            [Some(_), Some(_)] => FATE_CHANGED,
            [None, _] => NEW,
            [_, None] => GONE,
        }
    }
}

pub fn changes<'a>(
    reports: &[Report<'a>; 2],
    summaries: [&Summary; 2],
    pairs: &[Pair<usize>],
) -> Vec<LineChange<'a>> {
    let change = |pair: &Pair<usize>| {
        let line = |side: usize| Some(&summaries[side].lines[*pair.sides()[side]?]);
        let source = |side: usize| Some(reports[side].text_of(summaries[side], line(side)?));
        LineChange {
            facts: [0, 1].map(|side| Some(LineFacts::of(summaries[side], line(side)?))),
            places: [0, 1].map(|side| Some(reports[side].place_of(summaries[side], line(side)?))),
            source: source(1).or_else(|| source(0)).unwrap_or_default(),
        }
    };
    pairs.iter().map(change).collect()
}

/// `1 fate changed, 2 conditionals new`
pub fn changed_fates<'a>(lines: impl Iterator<Item = &'a LineChange<'a>>) -> String {
    let labels: Vec<_> = lines.map(LineChange::label).collect();
    let kinds =
        [(FATE_CHANGED, "fate", "changed"), (GONE, "conditional", GONE), (NEW, "conditional", NEW)];
    let parts = kinds.into_iter().filter_map(|(kind, noun, what)| {
        let count = labels.iter().filter(|&&label| label == kind).count();
        (count > 0).then(|| format!("{} {what}", counted(count, noun)))
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { "every fate is the same".to_owned() } else { parts.join(", ") }
}
