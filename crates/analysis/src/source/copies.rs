//! Tells which sites are unrolled or inlined copies of one test, so that their counts may be summed.
//!
//! The counts of one site are always true of it, and a sum over different tests is true of nothing.
//! So in doubt a site stands alone.

use std::collections::HashMap;

use profile::{Construct, Position};
use sass::Opcode;

use super::{Attribution, Facts, Statement};
use crate::code::{Dependence, Site};
use crate::{Fate, Inside};

/// Sites on one line that agree in this are copies.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// Any test of the line's one loop: on entry, at the bottom, or for odd rounds.
    Loop,
    /// A test of the line's one choice. What else may have strayed onto the line differs from it
    /// in these, as a rule.
    Choice { per_lane: bool, fate: Option<Fate> },
    /// The same one of as many tests, wherever the line was inlined. Unrolled copies of several
    /// tests cannot be told from one another.
    Nth { index: usize, of: usize, opcode: Opcode, callees: Vec<Position>, inside: Option<Inside> },
}

pub fn number_tests(facts: &Facts, places: &mut [Attribution]) {
    let mut firsts = HashMap::new();
    for group in facts.by_chain(places, |_| true) {
        let choices: Vec<_> =
            group.iter().copied().filter(|&site| places[site].is_choice()).collect();
        let sides = facts.sides_of(&choices);
        for (index, &number) in group.iter().enumerate() {
            let (site, place) = (&facts.sites[number], &places[number]);
            let identity = match only_statement(facts, place) {
                Some(_) if place.is_loop() => Identity::Loop,
                // A copy lies on a side of another only if that jumps past the later rounds.
                Some(statement) if statement.jumps || !sides.contains(site.start()) => {
                    choice(facts, site, place)
                }
                _ => Identity::Nth {
                    index,
                    of: group.len(),
                    opcode: facts.code.instructions[site.anchor(facts.code)].opcode,
                    callees: callees(place),
                    inside: place.inside.clone(),
                },
            };
            places[number].test = *firsts.entry((place.position, identity)).or_insert(number);
        }
    }
}

/// The statement that a place tests, if the source has no other test there to mistake it for.
fn only_statement<'a>(facts: &Facts<'a>, place: &Attribution) -> Option<&'a Statement> {
    let position = place.position.filter(|_| place.is_loop() || place.is_choice())?;
    let mut statements = facts.sources.statements_at(position);
    statements.retain(|statement| match statement.construct {
        // A loop's tests were told from a choice's. A `break` on its line could not be.
        Construct::Loop => place.is_loop(),
        _ => !statement.constant && (statement.jumps || place.is_choice()),
    });
    let [only] = statements[..] else { return None };
    let is_plain = |line| {
        let remarks = facts.sources.remarks(Position { line, ..position });
        remarks.is_some_and(|remarks| !remarks.expands_tests)
    };
    (!only.compound && only.head.clone().all(is_plain)).then_some(only)
}

fn choice(facts: &Facts, site: &Site, place: &Attribution) -> Identity {
    let remarks = place.position.and_then(|position| facts.sources.remarks(position));
    let has_routine = remarks.is_some_and(|remarks| remarks.may_call_routine());
    Identity::Choice {
        per_lane: site.dependence(facts.code).has_any(Dependence::PER_LANE),
        fate: site.uses.iter().map(|used| used.fate).min().filter(|_| has_routine),
    }
}

/// The part of a place's chain that lies inside what its line calls.
fn callees(place: &Attribution) -> Vec<Position> {
    place.chain.iter().copied().take_while(|&frame| Some(frame) != place.position).collect()
}
