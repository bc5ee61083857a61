//! The plain sentences: keep the branch, use a select, use a branch, or it makes no difference.

use profile::{Construct, Obstacle};

use super::cost::Model;
use crate::advice::{CHEAP, CLEAR_GAIN, percent};
use crate::{Conditional, Fate, Line, Verdict};

/// Conditionals on one line that get a sentence each.
const MAX_SENTENCES: usize = 3;

const NO_DIFFERENCE: &str = "a branch or a select makes no difference";

pub(super) fn advise(
    line: &Line,
    conditionals: &[Conditional],
    model: &Model,
    slots: u64,
) -> (Verdict, String) {
    let each = line.conditionals.iter().map(|&index| &conditionals[index]);
    let mut advice: Vec<_> = each.map(|own| (own, remedy(own, model, slots))).collect();
    advice.sort_by_key(|(_, (verdict, _))| *verdict != Verdict::Try);
    let sentences = advice.iter().take(MAX_SENTENCES).map(|(own, (_, remedy))| {
        let name = own
            .construct
            .filter(|_| advice.len() > 1)
            .map(|construct| format!(" at the `{}`", construct.name()));
        format!("{}; {remedy}.", how_waves_split(own, &name.unwrap_or_default()))
    });
    let mut sentences: Vec<_> = sentences.collect();
    sentences.dedup();
    (advice[0].1.0, sentences.join(" "))
}

fn how_waves_split(conditional: &Conditional, place: &str) -> String {
    let (split, evaluated) = (conditional.split.unwrap_or(0), conditional.evaluated.unwrap_or(0));
    let verb = if conditional.fate == Fate::Select { "disagreed" } else { "split" };
    match split {
        0 if conditional.fate == Fate::Select => format!("No wave's lanes disagreed{place}"),
        0 => format!("No wave split{place}"),
        _ if split == evaluated => format!("Lanes {verb}{place} every time"),
        _ => {
            format!("Lanes {verb}{place} {} of the time", percent(split as f64 / evaluated as f64))
        }
    }
}

fn remedy(conditional: &Conditional, model: &Model, slots: u64) -> (Verdict, String) {
    if conditional.fate == Fate::Select {
        return for_select(conditional, model);
    }
    let keep = |why: &str| (Verdict::LeaveAlone, format!("keep the branch, {why}"));
    let costly = conditional.wasted as f64 >= CHEAP * slots as f64;
    let obstacle = model.sides(conditional.uses[0]).and_then(|sides| sides.obstacle);
    match (conditional.as_select.map(|own| own.speedup), conditional.construct, obstacle) {
        (Some(speedup), ..) if speedup >= CLEAR_GAIN => {
            (Verdict::Try, format!("use a select, for an estimated {speedup:.2} times the speed"))
        }
        (Some(speedup), ..) if speedup * CLEAR_GAIN <= 1.0 => {
            keep(&format!("as a select would take an estimated {:.2} times as long", 1.0 / speedup))
        }
        (Some(_), ..) if model.is_flattened(conditional.uses[0]) => (
            Verdict::LeaveAlone,
            format!("{NO_DIFFERENCE}, as drivers tend to flatten so short a branch"),
        ),
        (Some(_), ..) => (Verdict::LeaveAlone, NO_DIFFERENCE.into()),
        (_, Some(Construct::Loop), _) if costly => (
            Verdict::Try,
            "keep the branch, but lanes wait for the longest loop, so cut its worst case".into(),
        ),
        (_, Some(Construct::Loop), _) => keep("as no select can end a loop"),
        (_, Some(Construct::Switch), _) if costly => (
            Verdict::Try,
            "keep the branch, but a wave runs its cases in turn, so move what they share out"
                .into(),
        ),
        (_, Some(Construct::Switch), _) => keep("as a select would compute every case"),
        (.., Some(Obstacle::SideEffect)) => keep("as a side stores or involves other lanes"),
        (.., Some(Obstacle::GuardedIndex)) => keep("as it may guard an index"),
        (.., Some(Obstacle::UnseenLoop)) => keep("as it skips a loop"),
        _ if costly => (
            Verdict::Try,
            "keep the branch, but lanes that leave early wait for the rest, so cut the worst case"
                .into(),
        ),
        _ => keep("as no select can leave early"),
    }
}

fn for_select(conditional: &Conditional, model: &Model) -> (Verdict, String) {
    let instruction = conditional.uses[0];
    let Some((speedup, sides)) = model.as_branch(instruction).zip(model.sides(instruction)) else {
        return (Verdict::LeaveAlone, "a select idles no lanes".into());
    };
    let unused = |side: usize| sides.always[side].operations - sides.when_needed[side].operations;
    let needed = sides.needed_by[usize::from(unused(1) > unused(0))];
    let skipping = 1.0 - needed as f64 / conditional.evaluated.unwrap_or(1) as f64;
    let is_mix = conditional.construct == Some(Construct::Mix);
    if let Some(speedup) = model.without_mix(instruction).filter(|&own| is_mix && own >= CLEAR_GAIN)
    {
        let gain = format!("for an estimated {speedup:.2} times the speed");
        (Verdict::Try, format!("use a select, which is one operation shorter than `mix`, {gain}"))
    } else if speedup >= CLEAR_GAIN {
        let advice = format!(
            "it computes a costly side that {} of waves never use, so use a branch, \
             for an estimated {speedup:.2} times the speed",
            percent(skipping)
        );
        (Verdict::Try, advice)
    } else if speedup * CLEAR_GAIN <= 1.0 {
        (Verdict::LeaveAlone, "keep the select, which beats a branch".into())
    } else {
        (Verdict::LeaveAlone, NO_DIFFERENCE.into())
    }
}
