//! The rules that tell the compiler's and the math library's conditionals from the user's.
//!
//! That code has no line information, so its instructions carry the line that called it.

use std::collections::HashMap;

use profile::{Construct, Position};
use sass::Opcode;

use super::{Facts, shapes};
use crate::code::{Purpose, Site};
use crate::source::Attribution;
use crate::source::routines::routine_at;
use crate::{Fate, Inside};

/// A site in a subroutine of division or the math library is that routine's. The line that it
/// carries is left over from the kernel's end.
pub fn subroutine(facts: &Facts, places: &mut [Attribution]) {
    for (site, place) in facts.sites.iter().zip(places) {
        if let Some(routine) = routine_at(facts.kernel, site.anchor(facts.code)) {
            *place =
                Attribution { inside: Some(routine), in_callee: true, ..Attribution::default() };
        }
    }
}

/// Some inlined tests are known by their [`shapes`], on any line that could have asked for them.
pub fn shape(facts: &Facts, places: &mut [Attribution]) {
    for (site, place) in facts.sites.iter().zip(places) {
        if place.inside.is_none()
            && let Some(inside) = shapes::recognise(facts, site, place)
        {
            place.disown(inside);
        }
    }
}

/// Whatever a routine's branch skips on its line is that routine's too.
pub fn routine_side(facts: &Facts, places: &mut [Attribution]) {
    let is_inlined = |place: &Attribution| !matches!(place.inside, Some(Inside::Header(_)));
    for group in facts.by_chain(places, is_inlined) {
        let known = group.iter().filter(|&&site| !places[site].in_callee);
        let known: Vec<_> =
            known.filter_map(|&site| Some((site, places[site].inside.clone()?))).collect();
        for (outer, routine) in known {
            let skips =
                |&at: &usize| facts.code.join(at).is_some() && !facts.code.controls_loop(at);
            for branch in facts.sites[outer].branches().filter(skips) {
                for inner in facts.among(&group, facts.code.between(branch)) {
                    if places[inner].inside.is_none() {
                        places[inner].disown(routine.clone());
                    }
                }
            }
        }
    }
}

/// On a line that divides or calls the math library, and has no statement, comparison or testing
/// macro, every test is the routine's.
pub fn routine_line(facts: &Facts, places: &mut [Attribution]) {
    for (site, place) in facts.sites.iter().zip(places) {
        if place.inside.is_none()
            && place.construct.is_none()
            && site.definition.is_some()
            && let Some(remarks) = facts.remarks(place)
            && remarks.may_call_routine()
            && !remarks.compares
            && !remarks.expands_tests
        {
            place.disown(if remarks.calls_math { Inside::MathLibrary } else { Inside::Division });
        }
    }
}

/// On a line that calls the math library and has one statement, what a test steers tells whose it
/// is. The library's tests steer nothing beyond the line. In doubt, a test is the user's.
pub fn math_beside_statement(facts: &Facts, places: &mut [Attribution]) {
    let is_doubtful = |place: &Attribution| {
        place.construct.is_some() && facts.remarks(place).is_some_and(|remarks| remarks.calls_math)
    };
    let groups = facts.by_chain(places, is_doubtful);
    let carriers = carriers(facts, groups.iter().map(|group| places[group[0]].chain[0]));
    for mut group in groups {
        let position = places[group[0]].chain[0];
        let [statement] = facts.sources.statements_at(position)[..] else { continue };
        group.retain(|&site| facts.sites[site].definition.is_some());
        if statement.construct == Construct::Loop {
            group.retain(|&site| !may_count_rounds(facts, &facts.sites[site]));
        } else {
            let (sides, tests) = (facts.sides_of(&group), group.len());
            group.retain(|&site| !leaves_the_line(facts, &facts.sites[site], &carriers[&position]));
            let found_the_statement = group.len() < tests && statement.whole != statement.head;
            // The later parts of a compound condition lie on a side of the first.
            let is_on_a_side = |site: &Site| {
                sides.contains(site.start())
                    && (!statement.compound || site.purpose(facts.code) == Purpose::Chooses)
            };
            group.retain(|&site| found_the_statement || is_on_a_side(&facts.sites[site]));
        }
        group.into_iter().for_each(|site| places[site].disown(Inside::MathLibrary));
    }
}

/// For each position, the instructions that have it in their inline chains, in order.
fn carriers(
    facts: &Facts,
    positions: impl Iterator<Item = Position>,
) -> HashMap<Position, Vec<usize>> {
    let mut carriers: HashMap<_, _> = positions.map(|position| (position, Vec::new())).collect();
    for at in 0..facts.code.len() {
        for frame in facts.chain_of(at) {
            if let Some(list) = carriers.get_mut(frame).filter(|list| list.last() != Some(&at)) {
                list.push(at);
            }
        }
    }
    carriers
}

/// Whether most of what it steers is on other lines. The scheduler mixes a few instructions of those
/// into any stretch of code.
fn leaves_the_line(facts: &Facts, site: &Site, on_the_line: &[usize]) -> bool {
    let extent = site.extent(facts.code);
    let staying: usize = extent.pick(on_the_line, |&at| at).map(<[usize]>::len).sum();
    extent.count() - staying > staying
}

/// Whether it ends a loop, skips one, or tests a counter for an unrolled loop's last rounds.
fn may_count_rounds(facts: &Facts, site: &Site) -> bool {
    let code = facts.code;
    let is_integer = code.instructions[site.anchor(code)].opcode.lane_twin() == Opcode::ISETP;
    site.purpose(code) == Purpose::EndsLoop
        || site.uses.iter().any(|used| used.fate == Fate::Exit)
        || site.branches().any(|branch| facts.latches_in(code.between(branch)).next().is_some())
        || (is_integer && site.uses.iter().all(|used| used.fate != Fate::Select))
}
