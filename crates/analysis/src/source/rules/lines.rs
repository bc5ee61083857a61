//! The rules that choose a site's line.

use std::collections::HashSet;

use profile::{Construct, Position};
use sass::Opcode;

use super::Facts;
use crate::code::{Purpose, Site, Use};
use crate::source::Attribution;
use crate::{Fate, Inside};

/// A predicate that merges a long condition is asked no further back than this many comparisons.
const MAX_FEEDERS: usize = 8;

/// A conditional is on its comparison's line. Its `SEL` or `BRA` often carries the `else` line or
/// a closing brace.
pub fn comparison(facts: &Facts, places: &mut [Attribution]) {
    for (site, place) in facts.sites.iter().zip(places) {
        *place = place_by(facts, site, site.anchor(facts.code));
    }
}

/// Where the comparison's line has no statement, is borrowed, or is a loop's that the site does not
/// end, the instructions around the comparison are asked for theirs.
pub fn witness(facts: &Facts, places: &mut [Attribution]) {
    for (site, place) in facts.sites.iter().zip(places) {
        let borrowed = borrows_its_line(facts, site.anchor(facts.code));
        let may_be_hoisted = place.is_loop() && site.purpose(facts.code) != Purpose::EndsLoop;
        if is_statement(place) && !borrowed && !may_be_hoisted {
            continue;
        }
        // The instructions of a division or a header are scattered among the user's.
        let is_plain = place.inside.is_none()
            && facts.remarks(place).is_none_or(|remarks| !remarks.may_call_routine());
        let witnesses = witnesses(facts, site, borrowed || is_plain).into_iter();
        let mut told: Vec<_> = witnesses.map(|at| place_by(facts, site, at)).collect();
        told.retain(|other| other.construct.is_some());
        let is_confirmed =
            is_statement(place) && told.iter().any(|other| other.position == place.position);
        if let Some(first) = told.into_iter().next().filter(|_| !is_confirmed) {
            *place = first;
        }
    }
}

/// A test on a line that could not have asked for one belongs to the statement around what it
/// steers, as a loop's test for its last few rounds does.
pub fn enclosure(facts: &Facts, places: &mut [Attribution]) {
    let around = |site: &Site| {
        let first = site.uses.iter().find(|used| used.fate != Fate::Select)?;
        let steered = facts.chain_of(first.instruction).first()?;
        let statement = facts.sources.outline(steered.file)?.statement_around(steered.line)?;
        (!statement.constant).then_some((statement, steered.file))
    };
    for (site, place) in facts.sites.iter().zip(places) {
        if place.construct.is_none()
            && site.definition.is_some()
            && facts.remarks(place).is_some_and(|remarks| remarks.is_silent())
            && let Some((statement, file)) = around(site)
        {
            place.give_to(statement, file);
        }
    }
}

/// A comparison that was kept in a variable belongs to the statement that tests the variable.
pub fn variable(facts: &Facts, places: &mut [Attribution]) {
    let testing = |site: &Site| {
        let mut place = place_by(facts, site, site.anchor(facts.code));
        let Position { file, line } = place.position.filter(|_| !is_statement(&place))?;
        let used_at = facts.chain_of(site.uses.iter().min_by_key(|used| used.fate)?.instruction);
        let statement =
            facts.sources.outline(file)?.statements_testing(line).find(|statement| {
                used_at
                    .iter()
                    .any(|frame| frame.file == file && statement.whole.contains(&frame.line))
            })?;
        place.give_to(statement, file);
        Some(place)
    };
    for (site, place) in facts.sites.iter().zip(places) {
        if let Some(better) = testing(site) {
            *place = better;
        }
    }
}

/// A chain of `else if` on one variable becomes a switch, whose tests all carry the first line.
/// Each test but the outermost belongs to the first `else if` whose side it steers.
pub fn else_if(facts: &Facts, places: &mut [Attribution]) {
    let written = places.iter().filter(|place| place.inside.is_none());
    let tested: HashSet<_> = written.filter_map(|place| place.position).collect();
    for group in facts.by_chain(places, |place| place.has_else) {
        let sides = facts.sides_of(&group);
        for site in facts.among(&group, &sides) {
            let Some(Position { file, line }) = places[site].position else { continue };
            let Some(outline) = facts.sources.outline(file) else { continue };
            let untested: Vec<_> = (outline.else_ifs(line))
                .filter(|later| !tested.contains(&Position { file, line: later.line() }))
                .collect();
            let Some(last_line) = untested.first().map(|next| *next.whole.end()) else { continue };
            let extent = facts.sites[site].extent(facts.code);
            let frames = extent.iter().flat_map(|at| facts.chain_of(at));
            let lines = frames.filter(|frame| frame.file == file).map(|frame| frame.line);
            let first = lines.filter(|steered| (line + 1..=last_line).contains(steered)).min();
            if let Some(statement) = untested.iter().rfind(|later| Some(later.line()) <= first) {
                places[site].give_to(statement, file);
            }
        }
    }
}

fn is_statement(place: &Attribution) -> bool {
    !matches!(place.construct, None | Some(Construct::And | Construct::Or))
}

/// The place that one instruction's line would give a site.
fn place_by(facts: &Facts, site: &Site, at: usize) -> Attribution {
    let (profile, chain) = (facts.sources.profile, with_its_file(facts, facts.chain_of(at)));
    let header = chain.first().map(|&frame| profile.file_of(frame)).filter(|file| file.library);
    let users = profile.user_position(&chain);
    let mut place = Attribution {
        position: users.or(chain.first().copied()),
        inside: header.map(|file| Inside::Header(file.name().to_owned())),
        in_callee: users.is_none() && facts.code.function(at).start > 0,
        chain,
        ..Attribution::default()
    };
    let purpose = site.purpose(facts.code);
    let innermost = place.chain.iter().enumerate().find_map(|(depth, &frame)| {
        let statement = facts.sources.statement_at(frame, purpose)?;
        // What is inlined on the line of a loop is mostly its body.
        let is_body =
            depth > 0 && statement.construct == Construct::Loop && purpose == Purpose::Chooses;
        let has_no_test = statement.constant && purpose != Purpose::EndsLoop;
        (!has_no_test && !is_body).then_some((depth, frame, statement))
    });
    let Some((depth, frame, statement)) = innermost else { return place };
    // A function that returns a comparison is part of its caller's test.
    let is_used_outside = |callee: &Position| {
        site.uses.iter().any(|used| !facts.chain_of(used.instruction).contains(callee))
    };
    if depth == 0 || is_used_outside(&place.chain[depth - 1]) {
        place.give_to(statement, frame.file);
    } else if users == Some(frame) {
        place.position = Some(Position { line: statement.line(), ..frame });
    }
    place
}

/// The compiler leaves out a change of position when only the file changes and the line number
/// does not, which puts a statement's test into whichever header was inlined before it.
fn with_its_file(facts: &Facts, chain: &[Position]) -> Vec<Position> {
    let statement_at = |position| facts.sources.statement_at(position, Purpose::Steers);
    if let [inner, outer, rest @ ..] = chain
        && inner.file != outer.file
        && statement_at(*inner).is_none()
        && facts.sources.remarks(*inner).is_some_and(|remarks| remarks.is_silent())
        && let meant = (Position { line: inner.line, ..*outer })
        && statement_at(meant).is_some_and(|statement| statement.whole.contains(&outer.line))
    {
        return [&[meant], rest].concat();
    }
    chain.to_vec()
}

/// A comparison that the compiler made up has no line, so it shows the one before it. Such are
/// those that absorbed an `&&` or `||`, and those that carry a line past the place where it ended.
fn borrows_its_line(facts: &Facts, at: usize) -> bool {
    let Some(before) = at.checked_sub(1) else { return false };
    let comparison = &facts.code.instructions[at];
    let absorbs = !comparison.read_predicates().is_empty() && !comparison.has_modifier("EX");
    let follows_a_join = facts.code.instructions[before].opcode == Opcode::BSYNC;
    (absorbs || follows_a_join) && facts.chain_of(before) == facts.chain_of(at)
}

/// The other instructions that may carry a site's line, the most trustworthy first: its branches
/// and exits, and if `all`, the comparisons that feed it and then its other uses.
fn witnesses(facts: &Facts, site: &Site, all: bool) -> Vec<usize> {
    let (steering, others): (Vec<&Use>, _) = site.uses.iter().partition(|used| used.steers());
    let mut witnesses: Vec<_> = steering.iter().map(|used| used.instruction).collect();
    if all {
        let mut feeders = facts.code.inputs(site.anchor(facts.code));
        for next in 0..MAX_FEEDERS {
            let Some(&feeder) = feeders.get(next) else { break };
            feeders.extend(facts.code.inputs(feeder));
        }
        witnesses.extend(feeders.into_iter().filter(|&at| !borrows_its_line(facts, at)));
        witnesses.extend(others.iter().map(|used| used.instruction));
    }
    witnesses
}
