//! The conditionals of the source that have no predicate of their own in the code.
//!
//! Each statement of the outline that no site was attributed to is explained by the instructions
//! that carry its line: they feed or share another site's predicate, or choose without one.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use profile::{Construct, Kernel, Position};
use sass::Opcode;

use super::outline::Lines;
use super::{Attribution, Outlines, Statement};
use crate::Fate;
use crate::code::{Code, Site};

/// The instructions that choose without a predicate.
const CHOOSERS: [Opcode; 10] = {
    use Opcode::{FMNMX, FMNMX3, FSET, HMNMX2, IABS, IMNMX, ISET, VIADDMNMX, VIMNMX, VIMNMX3};
    [FMNMX, FMNMX3, FSET, HMNMX2, IABS, IMNMX, ISET, VIADDMNMX, VIMNMX, VIMNMX3]
};

pub struct Traceless {
    pub position: Position,
    pub construct: Construct,
    pub evidence: Evidence,
    /// It ran if one of these did.
    pub witnesses: Vec<usize>,
}

pub enum Evidence {
    /// Its comparison was folded into this site's predicate.
    Feeds(usize),
    /// It steers by this site's predicate.
    Shares(usize),
    /// It became a minimum, maximum, absolute value or comparison into a register.
    Computed,
    /// Nothing to count, and so much to say.
    Only(Fate),
}

/// The instructions that carry each line of one file, anywhere in their inline chains.
type ByLine = BTreeMap<u32, Vec<usize>>;

pub fn find_traceless(
    sources: &Outlines,
    kernel: &Kernel,
    code: &Code,
    sites: &[Site],
    places: &[Attribution],
) -> Vec<Traceless> {
    let mut files: BTreeMap<usize, ByLine> = BTreeMap::new();
    for (at, instruction) in kernel.instructions.iter().enumerate() {
        // The padding after the last `EXIT` never runs, whatever line it carries.
        if !code.predecessors(at).iter().all(|&from| from == at) || code.function(at).start == at {
            for position in &instruction.source {
                files.entry(position.file).or_default().entry(position.line).or_default().push(at);
            }
        }
    }
    let written = places.iter().filter(|place| place.inside.is_none());
    let mut covered: HashSet<_> = written.filter_map(|place| place.position).collect();
    let mut compared_at = HashMap::new();
    for index in (0..sites.len()).filter(|&index| places[index].inside.is_none()) {
        if let Some(&position) = kernel.instructions[sites[index].anchor(code)].source.first() {
            compared_at.entry(position).or_insert(index);
        }
    }
    let finder = Finder {
        sources,
        kernel,
        code,
        sites,
        compared_at,
        related: related_instructions(code, sites, places),
    };
    let mut found = Vec::new();
    for (&file, by_line) in &files {
        let statements = sources.outline(file).map_or(&[][..], |outline| &outline.statements);
        for statement in statements {
            let position = Position { file, line: statement.line() };
            if !covered.contains(&position)
                && let Some(traceless) = finder.explain(position, statement, by_line)
            {
                covered.insert(position);
                found.push(traceless);
            }
        }
    }
    found
}

/// The comparisons that feed a site's predicate, and the instructions that steer by it.
fn related_instructions(
    code: &Code,
    sites: &[Site],
    places: &[Attribution],
) -> HashMap<usize, (usize, bool)> {
    let mut related = HashMap::new();
    for (index, site) in sites.iter().enumerate().filter(|(index, _)| !places[*index].in_callee) {
        let mut waiting: Vec<_> = site.definition.into_iter().collect();
        while let Some(at) = waiting.pop() {
            if let Entry::Vacant(entry) = related.entry(at) {
                entry.insert((index, true));
                waiting.extend(code.inputs(at));
            }
        }
        let takes_its_line = places[index].construct.is_none() && places[index].inside.is_none();
        for used in site.uses.iter().filter(|used| used.fate != Fate::Predicated || takes_its_line)
        {
            related.entry(used.instruction).or_insert((index, false));
        }
    }
    let is_foreign = |site: usize| places[site].inside.is_some();
    related.retain(|_, (site, _)| !is_foreign(*site));
    related
}

struct Finder<'a> {
    sources: &'a Outlines<'a>,
    kernel: &'a Kernel,
    code: &'a Code,
    sites: &'a [Site],
    /// For a position, the first of the user's sites whose comparison carries it.
    compared_at: HashMap<Position, usize>,
    /// For an instruction, the site that it belongs to, and whether it feeds the predicate.
    related: HashMap<usize, (usize, bool)>,
}

impl Finder<'_> {
    fn explain(
        &self,
        position: Position,
        statement: &Statement,
        by_line: &ByLine,
    ) -> Option<Traceless> {
        let within = |lines: &Lines| -> Vec<usize> {
            by_line.range(lines.clone()).flat_map(|(_, all)| all.iter().copied()).collect()
        };
        let (head, whole) = (within(&statement.head), within(&statement.whole));
        let is_innermost = |&at: &usize| {
            let innermost = self.kernel.instructions[at].source[0];
            innermost.file == position.file && statement.head.contains(&innermost.line)
        };
        let tests: Vec<_> = head.into_iter().filter(is_innermost).collect();
        let traced = self.trace_of(position, statement, &tests).filter(|_| !statement.constant);
        let (evidence, witnesses) = match traced {
            Some((evidence, instruction)) => (evidence, vec![instruction]),
            None if !statement.surely_compiled => return None,
            None => {
                let fate = self.fate_without_trace(statement, &whole);
                let witnesses =
                    if whole.is_empty() { neighbours(statement, by_line) } else { whole };
                (Evidence::Only(fate), witnesses)
            }
        };
        let construct = statement.construct;
        (!witnesses.is_empty()).then_some(Traceless { position, construct, evidence, witnesses })
    }

    fn trace_of(
        &self,
        position: Position,
        statement: &Statement,
        tests: &[usize],
    ) -> Option<(Evidence, usize)> {
        let related = tests.iter().filter_map(|&at| Some((at, *self.related.get(&at)?)));
        if let Some((at, (site, feeds))) = related.min_by_key(|(_, (_, feeds))| !feeds) {
            let evidence = if feeds { Evidence::Feeds(site) } else { Evidence::Shares(site) };
            return Some((evidence, at));
        }
        let declared = statement.tests_variable_of.map(|line| Position { line, ..position });
        if let Some(&site) = declared.and_then(|declared| self.compared_at.get(&declared)) {
            return Some((Evidence::Shares(site), self.sites[site].start()));
        }
        // A call or a division on the line could account for such an instruction too.
        let remarks =
            self.sources.remarks(position).filter(|remarks| !remarks.calls && !remarks.divides);
        let chooses = matches!(statement.construct, Construct::If | Construct::Ternary);
        let computes =
            |&at: &usize| CHOOSERS.contains(&self.code.instructions[at].opcode.lane_twin());
        let instruction =
            tests.iter().copied().find(computes).filter(|_| chooses && remarks.is_some())?;
        Some((Evidence::Computed, instruction))
    }

    /// An `if` may have become arithmetic on another line, so only a constant one is surely gone.
    fn fate_without_trace(&self, statement: &Statement, instructions: &[usize]) -> Fate {
        if statement.construct != Construct::Loop {
            return if statement.constant { Fate::Removed } else { Fate::Unknown };
        }
        let inside: HashSet<_> = instructions.iter().copied().collect();
        let jumps_back = |&at: &usize| {
            self.code.successors(at).iter().any(|next| *next < at && inside.contains(next))
        };
        let loops = instructions.iter().any(jumps_back);
        if loops && (statement.endless || !statement.constant) {
            Fate::Branch
        } else if statement.constant && !loops
            || (!instructions.is_empty() && !instructions.iter().any(|&at| self.code.in_cycle(at)))
        {
            Fate::Removed
        } else {
            Fate::Unknown
        }
    }
}

/// The instructions of the nearest line in the same scope, which tell whether control came by.
fn neighbours(statement: &Statement, by_line: &ByLine) -> Vec<usize> {
    let after = by_line.range(statement.whole.end() + 1..).next();
    let after = after.filter(|(line, _)| statement.scope.contains(line));
    let nearest = after.or_else(|| by_line.range(statement.scope.clone()).next_back());
    nearest.map(|(_, instructions)| instructions.clone()).unwrap_or_default()
}
