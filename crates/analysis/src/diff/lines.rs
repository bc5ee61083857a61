//! Finds each line of a kernel again after the source was edited. Line numbers play no part.
//!
//! Matching is greedy, from the strictest rule to the loosest: the same text with both neighbours,
//! with one, the text alone, similar text (the Sørensen-Dice coefficient), and last a neighbour
//! alone. A line that is paired stays so.

use std::collections::HashMap;

use profile::{Position, Profile};

use super::{Matching, Pair};
use crate::{Line, Summary};

/// Lines that are less alike than this are taken for different conditionals.
const LEAST_LIKENESS: f64 = 0.6;
/// Past this many pairs of edited lines, only equal text pairs them.
const MOST_COMPARISONS: usize = 100_000;
const COMPARED_CHARACTERS: usize = 200;

/// A line as it reads, without comments and spaces.
struct Wording {
    line: usize,
    text: String,
    /// The nearest lines of code above and below.
    neighbours: [String; 2],
}

/// Pairs indices into the summaries' lines.
pub fn pair(profiles: [&Profile; 2], summaries: [&Summary; 2]) -> Vec<Pair<usize>> {
    pair_wordings([0, 1].map(|side| wordings(profiles[side], summaries[side])))
}

/// Pairs indices into two sorted lists of lines. Without their text, lines are known by number.
pub fn pair_positions(profiles: [&Profile; 2], positions: &[Vec<Position>; 2]) -> Vec<Pair<usize>> {
    pair_wordings([0, 1].map(|side| {
        let mut texts = Texts::new(profiles[side]);
        let wording = |(line, &position): (usize, &Position)| {
            let by_number = || (position.line.to_string(), Default::default());
            let (text, neighbours) = texts.read(position).unwrap_or_else(by_number);
            Wording { line, text, neighbours }
        };
        positions[side].iter().enumerate().map(wording).collect()
    }))
}

fn pair_wordings(sides: [Vec<Wording>; 2]) -> Vec<Pair<usize>> {
    let mut matching = Matching::new(sides.each_ref().map(Vec::len));
    let at = |side: usize, index: usize| &sides[side][index];
    matching.pair_by(|side, index| Some((&at(side, index).text, &at(side, index).neighbours)));
    for neighbour in 0..2 {
        matching.pair_by(|side, index| {
            Some((&at(side, index).text, &at(side, index).neighbours[neighbour]))
        });
    }
    matching.pair_by(|side, index| Some(&at(side, index).text));
    pair_alike(&mut matching, &sides);
    // A conditional that was rewritten in place still follows or precedes the same code.
    for neighbour in 0..2 {
        matching.pair_by(|side, index| {
            Some(&at(side, index).neighbours[neighbour]).filter(|text| text.len() > 2)
        });
    }
    let lines = matching.pairs().into_iter().map(|pair| match pair {
        Pair::Before(before) => Pair::Before(at(0, before).line),
        Pair::After(after) => Pair::After(at(1, after).line),
        Pair::Both(before, after) => Pair::Both(at(0, before).line, at(1, after).line),
    });
    lines.collect()
}

fn pair_alike(matching: &mut Matching, sides: &[Vec<Wording>; 2]) {
    let (before, after) = (matching.single(0), matching.single(1));
    if before.len() * after.len() > MOST_COMPARISONS {
        return;
    }
    let pairs = before.iter().flat_map(|&old| after.iter().map(move |&new| (old, new)));
    let mut scored: Vec<_> = pairs
        .map(|(old, new)| {
            (strsim::sorensen_dice(&sides[0][old].text, &sides[1][new].text), old, new)
        })
        .filter(|&(likeness, ..)| likeness >= LEAST_LIKENESS)
        .collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (_, old, new) in scored {
        matching.join(old, new);
    }
}

/// In the order of the source.
fn wordings(profile: &Profile, summary: &Summary) -> Vec<Wording> {
    let mut lines: Vec<_> = summary.lines.iter().enumerate().collect();
    lines.sort_by_key(|(_, line)| (line.position, line.conditionals[0]));
    let mut texts = Texts::new(profile);
    let wording = |(index, line): (usize, &Line)| {
        let in_source = line.position.and_then(|position| texts.read(position));
        let (text, neighbours) =
            in_source.unwrap_or_else(|| (machine_code(profile, summary, line), Default::default()));
        Wording { line: index, text, neighbours }
    };
    lines.into_iter().map(wording).collect()
}

/// A profile's files, each split into lines when first needed.
struct Texts<'a> {
    profile: &'a Profile,
    lines: HashMap<usize, Vec<&'a str>>,
}

impl<'a> Texts<'a> {
    fn new(profile: &'a Profile) -> Texts<'a> {
        Texts { profile, lines: HashMap::new() }
    }

    /// A line, and its neighbours.
    fn read(&mut self, Position { file, line }: Position) -> Option<(String, [String; 2])> {
        let text = self.profile.files[file].text.as_deref()?;
        let lines = self.lines.entry(file).or_insert_with(|| text.lines().collect());
        let (above, rest) = lines.split_at_checked((line as usize).checked_sub(1)?)?;
        let (line, below) = rest.split_first()?;
        let nearest = |lines: &mut dyn Iterator<Item = &&str>| {
            lines.map(|line| bare(line)).find(|line| !line.is_empty()).unwrap_or_default()
        };
        Some((bare(line), [nearest(&mut above.iter().rev()), nearest(&mut below.iter())]))
    }
}

fn bare(line: &str) -> String {
    let code = line.split("//").next().unwrap_or_default();
    code.chars().filter(|letter| !letter.is_whitespace()).take(COMPARED_CHARACTERS).collect()
}

/// Where there is no source, a conditional is known by its comparison.
fn machine_code(profile: &Profile, summary: &Summary, line: &Line) -> String {
    let conditionals = line.conditionals.iter().min().map(|&index| &summary.conditionals[index]);
    let index = conditionals.and_then(|test| test.definition.or(test.uses.first().copied()));
    let instructions = &profile.kernels[summary.kernel].instructions;
    index.map(|index| bare(&instructions[index].text)).unwrap_or_default()
}
