//! Gathers conditionals by source line. Waste is the whole line's, and the counts are one test's.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use profile::Construct;

use crate::{Advice, Conditional, Fate, Line, Pattern};

/// `conditionals` are in order of line. The lines have no advice yet.
pub fn gather(conditionals: &[Conditional]) -> Vec<Line> {
    let indices: Vec<_> = (0..conditionals.len()).collect();
    let position = |&index: &usize| conditionals[index].position;
    let groups = indices.chunk_by(|a, b| position(a).is_some() && position(a) == position(b));
    let mut lines: Vec<_> = groups.map(|group| line_of(conditionals, group.to_vec())).collect();
    // Predication idles lanes even where all of them agree, which is no divergence.
    let diverges = |line: &Line| line.wasted > 0 && line.split != Some(0);
    lines.sort_by_key(|line| Reverse((diverges(line), line.wasted, line.split)));
    lines
}

/// A division's or a loop's waste is spread over many tests, so a line is led by the kind that
/// wastes most, and then by the conditional that does.
fn kind(conditional: &Conditional) -> (bool, bool) {
    (conditional.inside.is_some(), conditional.construct == Some(Construct::Loop))
}

fn line_of(conditionals: &[Conditional], mut members: Vec<usize>) -> Line {
    let mut weights = HashMap::<_, u64>::new();
    for member in members.iter().map(|&index| &conditionals[index]) {
        // Nothing can be done about a library's predication, so that never leads a line.
        let counts = member.inside.is_none() || member.fate <= Fate::Exit;
        *weights.entry(kind(member)).or_default() += if counts { member.wasted } else { 0 };
    }
    members.sort_by_key(|&index| {
        let member = &conditionals[index];
        (
            Reverse(weights[&kind(member)]),
            member.inside.is_some(),
            // The compiler peels a loop's first round off, test and all.
            member.pattern != Pattern::TripCount || member.wasted == 0,
            Reverse((member.wasted, member.split)),
            member.fate,
        )
    });
    let all = || members.iter().map(|&index| &conditionals[index]);
    let fate =
        all().min_by_key(|member| (member.inside.is_some(), member.fate)).map(|member| member.fate);
    // A split rate belongs to one test: the lead's, in all its copies.
    let (lead, mut seen) = (&conditionals[members[0]], HashSet::new());
    let counted: Vec<_> = all()
        .filter(|other| {
            std::ptr::eq(*other, lead) || lead.test.is_some() && other.test == lead.test
        })
        .filter(|copy| copy.split.is_some() || lead.split.is_none())
        // A branch on two predicates is one test.
        .filter(|member| member.met_at.is_none_or(|at| seen.insert(at)))
        .collect();
    Line {
        position: lead.position,
        fate: fate.unwrap_or(Fate::Unknown),
        evaluated: counted.iter().map(|member| member.evaluated).sum(),
        split: counted.iter().map(|member| member.split).sum(),
        wasted: all().map(|member| member.wasted).sum(),
        prospect: None,
        advice: Advice::default(),
        conditionals: members,
    }
}
