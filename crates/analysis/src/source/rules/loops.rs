//! The rules that tell a loop's tests from those of a choice near it.
//!
//! Besides the latch at its bottom, a loop gets a test on entry and, if it is unrolled, several
//! for its odd rounds. The compiler makes those up, so they often carry a neighbour's line.

use std::collections::HashMap;

use profile::{Construct, Position};
use sass::{Opcode, Operand, Register, Value};

use super::Facts;
use crate::Fate;
use crate::code::{Code, Dependence, Purpose, Site, Spans};
use crate::source::{Attribution, Statement};

/// The compiler unrolls a loop of unknown length no more often than this.
const MAX_COPIES: usize = 16;
/// A test for odd rounds skips no more than those copies of a line with four tests.
const MAX_SKIPPED: usize = 4 * MAX_COPIES;

/// The tests for an unrolled loop's odd rounds carry the line of the first choice in its body. They
/// compare a counter with a small number, and skip later copies of that choice.
pub fn odd_rounds(facts: &Facts, places: &mut [Attribution]) {
    let loop_around = |frame: &Position| {
        Some((facts.sources.outline(frame.file)?.loop_around(frame.line)?, frame.file))
    };
    for copies in facts.by_chain(places, Attribution::is_choice) {
        for &index in &copies {
            let (site, place) = (&facts.sites[index], &mut places[index]);
            if site.purpose(facts.code) == Purpose::Steers
                && counts_rounds(facts.code, site)
                && let Some((statement, file)) = place.chain.iter().find_map(loop_around)
                && skips_copies(facts, site, &copies, has_one_test(facts, place))
            {
                place.give_to(statement, file);
            }
        }
    }
}

/// A loop's entry test may carry the line of the choice before it. Its branch carries the loop's
/// line and skips the loop, and the choice has another test.
pub fn loop_entry(facts: &Facts, places: &mut [Attribution]) {
    let loops = find_loops(facts, places);
    let entered_by = |site: &Site, place: &Attribution| {
        let branch = site.uses.iter().find(|used| used.steers())?.instruction;
        let frame = *facts.chain_of(branch).first()?;
        let statement = facts.sources.statement_at(frame, Purpose::EndsLoop)?;
        let position = Position { line: statement.line(), ..frame };
        let entered = loops.get(&position).filter(|_| place.position != Some(position))?;
        let skips_it =
            site.extent(facts.code).pick(&entered.latches, |&at| at).any(|all| !all.is_empty());
        (skips_it && entered.may_own(facts.code, site)).then_some((statement, frame.file))
    };
    for group in facts.by_chain(places, Attribution::is_choice) {
        let each =
            group.iter().map(|&site| Some((site, entered_by(&facts.sites[site], &places[site])?)));
        let entries: Vec<_> = each.flatten().collect();
        if entries.len() < group.len() {
            entries
                .into_iter()
                .for_each(|(site, (entered, file))| places[site].give_to(entered, file));
        }
    }
}

/// A loop and a choice on one line. In `for (…) if (…)`, the loop has every branch that may be its
/// own. In `if (…) for (…)`, it has those of them that lie on a side of another.
pub fn loop_beside_choice(facts: &Facts, places: &mut [Attribution]) {
    let loops = find_loops(facts, places);
    let is_loop = |statement: &&Statement| statement.construct == Construct::Loop;
    for group in facts.by_chain(places, |place| place.is_choice() || place.is_loop()) {
        let sides = facts.sides_of(&group);
        for index in group {
            let (site, place) = (&facts.sites[index], &mut places[index]);
            let Some(position) = place.position else { continue };
            let statements = facts.sources.statements_at(position);
            let mut live = statements.iter().copied().filter(|statement| !statement.constant);
            if let Some(known) = loops.get(&position)
                && let Some(repeating) = statements.iter().copied().find(is_loop)
                && let Some(choice) = live.find(|statement| !is_loop(statement))
                && let purpose @ (Purpose::Steers | Purpose::Chooses) = site.purpose(facts.code)
            {
                let is_the_loops = known.may_own(facts.code, site)
                    && (purpose == Purpose::Steers || counts_rounds(facts.code, site))
                    && (is_loop(&statements[0]) || sides.contains(site.start()));
                if is_the_loops != place.is_loop() {
                    place.give_to(if is_the_loops { repeating } else { choice }, position.file);
                }
            }
        }
    }
}

/// What the code has of one loop of the source, in all its copies.
struct Loop {
    /// In order.
    latches: Vec<usize>,
    body: Spans,
    /// What its number of rounds depends on.
    dependence: Dependence,
}

impl Loop {
    /// A loop's other tests lie outside its body, and depend on no more than its latches do.
    fn may_own(&self, code: &Code, site: &Site) -> bool {
        !self.body.contains(site.start()) && self.dependence.includes(site.dependence(code))
    }
}

/// By the position of their statements.
fn find_loops(facts: &Facts, places: &[Attribution]) -> HashMap<Position, Loop> {
    let mut ends = HashMap::<_, Vec<&Site>>::new();
    for (site, place) in facts.sites.iter().zip(places) {
        if place.is_loop()
            && site.purpose(facts.code) == Purpose::EndsLoop
            && let Some(position) = place.position
        {
            ends.entry(position).or_default().push(site);
        }
    }
    let describe = |sites: Vec<&Site>| {
        let uses = sites.iter().flat_map(|site| &site.uses).map(|used| used.instruction);
        let mut latches: Vec<_> = uses.filter(|&at| facts.code.controls_loop(at)).collect();
        latches.sort_unstable();
        let each = sites.iter().map(|site| site.dependence(facts.code));
        Loop {
            body: latches.iter().flat_map(|&at| facts.code.apart_after(at).ranges()).collect(),
            dependence: each.fold(Dependence::default(), |all, one| all | one),
            latches,
        }
    };
    ends.into_iter().map(|(position, sites)| (position, describe(sites))).collect()
}

/// Whether it compares an integer with a number of odd rounds.
fn counts_rounds(code: &Code, site: &Site) -> bool {
    let comparison = &code.instructions[site.anchor(code)];
    let is_small = |operand: &Operand| {
        matches!(operand, Operand::Value(source) if source.value == Value::Register(Register::Zero))
            || operand.integer().is_some_and(|number| (0..MAX_COPIES as i64).contains(&number))
    };
    comparison.opcode.lane_twin() == Opcode::ISETP && comparison.sources().iter().any(is_small)
}

fn has_one_test(facts: &Facts, place: &Attribution) -> bool {
    place.position.is_some_and(|position| {
        let outline = facts.sources.outline(position.file);
        matches!(facts.sources.statements_at(position)[..], [only] if !only.compound)
            && outline.is_some_and(|outline| outline.else_ifs(position.line).next().is_none())
    })
}

/// Whether it jumps over later rounds' tests of its own line, as no test that stays in the loop
/// can. A line with several tests may skip its own in one round, so there a whole loop must be skipped.
fn skips_copies(facts: &Facts, site: &Site, copies: &[usize], has_one_test: bool) -> bool {
    let code = facts.code;
    let Some(branch) = site.branches().next() else { return false };
    let shares_the_join =
        |copy: &Site| copy.branches().any(|at| code.join(at) == code.join(branch));
    let leaves_the_loop = |copy: &Site| {
        copy.purpose(code) == Purpose::EndsLoop
            || copy.uses.iter().any(|used| used.fate == Fate::Exit)
            || !counts_rounds(code, copy) && shares_the_join(copy)
    };
    let repeats = |copy: &Site| {
        let mut latches = facts.latches_in(code.between(branch)).take(MAX_SKIPPED);
        latches.any(|latch| code.between(latch).contains(copy.start()))
    };
    let skipped = facts.among(copies, code.between(branch)).map(|copy| &facts.sites[copy]);
    let skipped: Vec<_> = skipped.filter(|copy| copy.start() != branch).take(MAX_SKIPPED).collect();
    !skipped.iter().any(|copy| leaves_the_loop(copy))
        && skipped.iter().any(|copy| !shares_the_join(copy) && (has_one_test || repeats(copy)))
}
