//! Parts a site that serves several statements.
//!
//! The compiler evaluates a repeated test such as `tid == 0` once, and branches on the predicate for
//! each `if`. A later branch on another statement's line becomes that statement's own site, so that
//! its splits and its waste are its own.

use profile::{Construct, Kernel};

use super::{Attribution, Evidence, Outlines, Traceless};
use crate::code::{Site, Use};

/// Takes the statements that get a site out of `traceless`. Their sites go at the end.
pub fn part_reused(
    sources: &Outlines,
    kernel: &Kernel,
    sites: &mut Vec<Site>,
    places: &mut Vec<Attribution>,
    traceless: &mut Vec<Traceless>,
) {
    let mut test = places.iter().map(|place| place.test).max().unwrap_or(0);
    traceless.retain(|&Traceless { position, construct, ref evidence, ref witnesses }| {
        let (&Evidence::Shares(shared), Construct::If) = (evidence, construct) else { return true };
        let chain = &kernel.instructions[witnesses[0]].source;
        let is_its = |usage: &Use| {
            usage.steers() && kernel.instructions[usage.instruction].source.first() == chain.first()
        };
        let Site { definition, uses } = &sites[shared];
        let (its, rest): (Vec<Use>, Vec<Use>) = uses.iter().partition(|usage| is_its(usage));
        let statements = sources.statements_at(position);
        let statement = statements.iter().find(|statement| statement.construct == construct);
        let is_later = its.first().is_some_and(|first| first.instruction > uses[0].instruction);
        let Some(statement) = statement.filter(|_| is_later && places[shared].is_choice()) else {
            return true;
        };
        test += 1;
        let mut place = Attribution { chain: chain.clone(), test, ..Attribution::default() };
        place.give_to(statement, position.file);
        places.push(place);
        sites.push(Site { definition: *definition, uses: its });
        sites[shared].uses = rest;
        false
    });
}
