//! Gathers conditionals by source line.

use std::cmp::Reverse;

use crate::{Conditional, Fate, Line, Verdict};

/// `conditionals` are in order of line. `advise` is given each line without its verdict and advice.
pub fn gather(
    conditionals: &[Conditional],
    advise: impl Fn(&Line) -> (Verdict, String),
) -> Vec<Line> {
    let indices: Vec<_> = (0..conditionals.len()).collect();
    let position = |&index: &usize| conditionals[index].position;
    let groups = indices.chunk_by(|a, b| position(a).is_some() && position(a) == position(b));
    let mut lines: Vec<_> = groups
        .map(|group| {
            let line = line_of(conditionals, group.to_vec());
            let (verdict, advice) = advise(&line);
            Line { verdict, advice, ..line }
        })
        .collect();
    lines.sort_by_key(|line| Reverse((line.wasted, line.split)));
    lines
}

fn line_of(conditionals: &[Conditional], mut members: Vec<usize>) -> Line {
    let key = |own: &Conditional| {
        (Reverse(own.wasted), own.inside.is_some(), Reverse(own.split), own.fate)
    };
    members.sort_by_key(|&index| key(&conditionals[index]));
    let all = || members.iter().map(|&index| &conditionals[index]);
    let fate = all().min_by_key(|own| (own.inside.is_some(), own.fate)).map(|own| own.fate);
    // A division's many tests would drown the counts of the `if` beside it, unless they waste more.
    let is_foreign = conditionals[members[0]].inside.is_some();
    let alike = || all().filter(|own| own.inside.is_some() == is_foreign);
    Line {
        position: conditionals[members[0]].position,
        fate: fate.unwrap_or(Fate::Unknown),
        evaluated: alike().map(|own| own.evaluated).sum(),
        split: alike().map(|own| own.split).sum(),
        wasted: all().map(|own| own.wasted).sum(),
        verdict: Verdict::LeaveAlone,
        advice: String::new(),
        conditionals: members,
    }
}
