//! What a shader's run assumed, and what it never reached.

use std::collections::BTreeSet;

use analysis::{Conditional, Summary, Unreached};
use profile::{AssumedInput, Profile};

use super::listed;
use crate::Report;

/// Stretches of lines that a report names. The page marks every instruction.
const MAX_STRETCHES: usize = 12;
const MAX_NAMES: usize = 3;
const MAX_VALUE: usize = 48;

impl Report<'_> {
    /// For beside a table, which has no room for it.
    pub fn made_up_inputs(&self) -> Option<String> {
        let shadings = self.profile.launches.iter().flat_map(|launch| &launch.shading);
        let assumed = shadings.flat_map(|shading| &shading.dependence.assumed);
        let each: BTreeSet<_> = assumed.filter(|input| input.made_up).map(assignment).collect();
        let each = Vec::from_iter(each);
        (!each.is_empty()).then(|| format!("these inputs were made up: {}", each.join("; ")))
    }
}

pub(super) fn remarks(profile: &Profile, summary: &Summary) -> Vec<String> {
    let inputs = |made_up: bool| {
        let chosen = summary.coverage.assumed.iter().filter(|input| input.made_up == made_up);
        let each: Vec<_> = chosen.map(assignment).collect();
        (!each.is_empty()).then(|| each.join("; "))
    };
    let remarks = [
        inputs(true).map(|inputs| format!("Made up, since they were not given: {inputs}.")),
        inputs(false).map(|inputs| format!("Assumed: {inputs}.")),
        never_ran(profile, summary).map(|lines| format!("Never ran: {lines}.")),
    ];
    remarks.into_iter().flatten().collect()
}

fn assignment(AssumedInput { name, value, .. }: &AssumedInput) -> String {
    let cut = if value.chars().count() > MAX_VALUE { "…" } else { "" };
    format!("{name} = {value:.MAX_VALUE$}{cut}")
}

fn never_ran(profile: &Profile, summary: &Summary) -> Option<String> {
    let (stretches, unplaced) = (&summary.coverage.never_ran, summary.coverage.never_ran_unplaced);
    let name = |&Unreached { first, last_line, is_partial }: &Unreached| {
        let part = if is_partial { "part of " } else { "" };
        let end = if last_line > first.line { format!("-{last_line}") } else { String::new() };
        format!("{part}{}:{}{end}", profile.file_of(first).name(), first.line)
    };
    let mut each: Vec<_> = stretches.iter().take(MAX_STRETCHES).map(name).collect();
    each.extend(
        (stretches.len() > each.len()).then(|| format!("{} more", stretches.len() - each.len())),
    );
    each.extend(
        (unplaced > 0).then(|| format!("{unplaced} of the instructions that have no line")),
    );
    (!each.is_empty()).then(|| listed(&each))
}

/// The clause that stands in for a conditional's verdict.
pub(super) fn no_verdict(summary: &Summary, conditional: &Conditional) -> String {
    let inputs: Vec<_> = summary.coverage.doubts(conditional.uses[0]).collect();
    let made_up = inputs.iter().any(|input| input.made_up);
    let blamed = inputs.iter().filter(|input| input.made_up == made_up);
    let mut names: Vec<_> = blamed.map(|input| input.name.clone()).collect();
    if names.len() > MAX_NAMES + 1 {
        let more = format!("{} more", names.len() - MAX_NAMES);
        names.splice(MAX_NAMES.., [more]);
    }
    match made_up {
        true => format!("no verdict, as it depends on the made-up {}", listed(&names)),
        false => format!("no verdict, as one side went unused with the assumed {}", listed(&names)),
    }
}
