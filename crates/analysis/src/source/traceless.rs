//! The conditionals of the source that have no predicate of their own in the code.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use profile::{Construct, Kernel, Position};
use sass::Opcode;

use super::outline::Lines;
use super::{Place, Sources, Statement};
use crate::Fate;
use crate::code::{Code, Site};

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
    sources: &Sources,
    kernel: &Kernel,
    code: &Code,
    sites: &[Site],
    places: &[Place],
) -> Vec<Traceless> {
    let mut files: BTreeMap<usize, ByLine> = BTreeMap::new();
    for (at, instruction) in kernel.instructions.iter().enumerate() {
        // The padding after the last `EXIT` never runs, whatever line it carries.
        if !code.predecessors(at).iter().all(|&own| own == at) || code.function(at).start == at {
            for position in &instruction.source {
                files.entry(position.file).or_default().entry(position.line).or_default().push(at);
            }
        }
    }
    let written = places.iter().filter(|own| own.inside.is_none());
    let mut covered: HashSet<_> = written.filter_map(|own| own.position).collect();
    let finder = Finder {
        sources,
        kernel,
        code,
        sites,
        places,
        related: related_instructions(code, sites, places),
    };
    let mut found = Vec::new();
    for (&file, by_line) in &files {
        let statements = sources.outline(file).map_or(&[][..], |own| &own.statements);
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
    places: &[Place],
) -> HashMap<usize, (usize, bool)> {
    let mut related = HashMap::new();
    for (index, site) in sites.iter().enumerate().filter(|(own, _)| !places[*own].in_callee) {
        let mut waiting: Vec<_> = site.definition.into_iter().collect();
        while let Some(at) = waiting.pop() {
            if let Entry::Vacant(entry) = related.entry(at) {
                entry.insert((index, true));
                waiting.extend(code.inputs(at));
            }
        }
        let takes_its_line = places[index].construct.is_none() && places[index].inside.is_none();
        for own in site.uses.iter().filter(|own| own.fate != Fate::Predicated || takes_its_line) {
            related.entry(own.instruction).or_insert((index, false));
        }
    }
    let is_foreign = |site: usize| places[site].inside.is_some();
    related.retain(|_, (site, _)| !is_foreign(*site));
    related
}

struct Finder<'a> {
    sources: &'a Sources<'a>,
    kernel: &'a Kernel,
    code: &'a Code,
    sites: &'a [Site],
    places: &'a [Place],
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
            by_line.range(lines.clone()).flat_map(|(_, own)| own.iter().copied()).collect()
        };
        let (head, whole) = (within(&statement.head), within(&statement.whole));
        let is_own = |&at: &usize| {
            let innermost = self.kernel.instructions[at].source[0];
            innermost.file == position.file && statement.head.contains(&innermost.line)
        };
        let own: Vec<_> = head.into_iter().filter(is_own).collect();
        let traced = self.trace_of(position, statement, &own).filter(|_| !statement.constant);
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
        own: &[usize],
    ) -> Option<(Evidence, usize)> {
        let related = own.iter().filter_map(|&at| Some((at, *self.related.get(&at)?)));
        if let Some((at, (site, feeds))) = related.min_by_key(|(_, (_, feeds))| !feeds) {
            let evidence = if feeds { Evidence::Feeds(site) } else { Evidence::Shares(site) };
            return Some((evidence, at));
        }
        let declared = statement.tests_variable_of.map(|line| Position { line, ..position });
        let computes_it = |(site, place): (&Site, &Place)| {
            let compared_at = self.kernel.instructions[site.anchor(self.code)].source.first();
            declared.is_some() && compared_at == declared.as_ref() && place.inside.is_none()
        };
        if let Some(site) = self.sites.iter().zip(self.places).position(computes_it) {
            return Some((Evidence::Shares(site), self.sites[site].uses[0].instruction));
        }
        // A call or a division on the line could account for such an instruction too.
        let remarks =
            self.sources.remarks(position).filter(|own| own.calls.is_empty() && !own.divides);
        let chooses = matches!(statement.construct, Construct::If | Construct::Ternary);
        let instruction = own.iter().copied().find(|&at| {
            use Opcode::{
                FMNMX, FMNMX3, FSET, HMNMX2, IABS, IMNMX, ISET, VIADDMNMX, VIMNMX, VIMNMX3,
            };
            let opcode = self.code.instructions[at].opcode.lane_twin();
            [FMNMX, FMNMX3, FSET, HMNMX2, IABS, IMNMX, ISET, VIADDMNMX, VIMNMX, VIMNMX3]
                .contains(&opcode)
        });

        let instruction = instruction.filter(|_| chooses && remarks.is_some())?;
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
    let in_scope = || by_line.range(statement.scope.clone());
    let after = in_scope().find(|(line, _)| *line > statement.whole.end());
    let nearest = after.or_else(|| in_scope().next_back());
    nearest.map(|(_, own)| own.clone()).unwrap_or_default()
}
