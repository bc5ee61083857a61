//! The tests that an unrolled loop needs for its odd rounds carry the line of the first conditional
//! in its body. This gives them back to the loop.

use std::collections::HashMap;

use profile::{Construct, Position};
use sass::{Opcode, Operand, Register, Value};

use super::{Place, Sources};
use crate::Fate;
use crate::code::{Code, Role, Site};

/// The compiler unrolls a loop of unknown length no more often than this.
const MAX_COPIES: i64 = 16;

pub fn reclaim_guards(sources: &Sources, code: &Code, sites: &[Site], places: &mut [Place]) {
    let mut copies = HashMap::<_, Vec<&Site>>::new();
    let is_choice = |own: &Place| matches!(own.construct, Some(Construct::If | Construct::Ternary));
    for (site, place) in sites.iter().zip(&*places).filter(|(_, own)| is_choice(own)) {
        copies.entry(place.chain.clone()).or_default().push(site);
    }
    for (site, place) in sites.iter().zip(places).filter(|(_, own)| is_choice(own)) {
        let around =
            |own: &Position| Some((sources.outline(own.file)?.loop_around(own.line)?, own.file));
        if site.role(code) == Role::Steers
            && counts_rounds(code, site)
            && let Some((statement, file)) = place.chain.iter().find_map(around)
            && skips_copies(code, site, &copies[&place.chain], has_one_test(sources, place))
        {
            *place = place.as_test_of(statement, file);
        }
    }
}

fn counts_rounds(code: &Code, site: &Site) -> bool {
    let comparison = &code.instructions[site.anchor(code)];
    let is_small = |operand: &Operand| {
        matches!(operand, Operand::Value(own) if own.value == Value::Register(Register::Zero))
            || operand.integer().is_some_and(|own| (0..MAX_COPIES).contains(&own))
    };
    comparison.opcode.lane_twin() == Opcode::ISETP && comparison.sources().iter().any(is_small)
}

fn has_one_test(sources: &Sources, place: &Place) -> bool {
    let position = place.position;
    position.and_then(|own| Some((sources.outline(own.file)?, own.line))).is_some_and(
        |(outline, line)| {
            matches!(outline.statements_at(line).collect::<Vec<_>>()[..], [only] if !only.compound)
                && outline.else_ifs(line).is_empty()
        },
    )
}

/// Whether it jumps over later rounds' tests of its own line, as no test that stays in the loop
/// can. A line with several tests may skip its own in one round, so there a whole loop must be skipped.
fn skips_copies(code: &Code, site: &Site, copies: &[&Site], has_one_test: bool) -> bool {
    let Some(branch) = site.branches().next() else { return false };
    let region = code.region(branch);
    let skipped: Vec<_> = copies.iter().filter(|own| site.encloses(own, code)).collect();
    let leaves_the_loop = |copy: &Site| {
        copy.role(code) == Role::EndsLoop
            || copy.uses.iter().any(|own| own.fate == Fate::Exit)
            || !counts_rounds(code, copy)
                && copy.branches().any(|at| code.region(at).join == region.join)
    };
    let repeats = |copy: &Site| {
        let mut ends = region.members.iter().filter(|&&at| code.controls_loop(at));
        ends.any(|&at| code.region(at).contains(copy.uses[0].instruction))
    };
    let stays = |copy: &Site| copy.branches().all(|at| code.region(at).join != region.join);
    !skipped.iter().any(|own| leaves_the_loop(own))
        && skipped.iter().any(|own| stays(own) && (has_one_test || repeats(own)))
}
