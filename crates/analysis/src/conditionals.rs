//! Joins a kernel's conditionals with its counts.

use std::cmp::Reverse;
use std::collections::HashMap;

use profile::{Construct, InstructionCounts, Position};
use sass::{Opcode, Predicate};

use crate::code::{Code, Dependence, Site, Use};
use crate::cost::{Demand, Flattening};
use crate::source::{Evidence, Outlines, Traceless, is_routine};
use crate::study::{Conditionals, Study};
use crate::{Conditional, Fate, Pattern};

/// One kernel with the counts of some of its launches.
pub struct Counted<'a> {
    pub sources: &'a Outlines<'a>,
    pub study: &'a Study<'a>,
    pub known: &'a Conditionals,
    pub counts: &'a [InstructionCounts],
    /// For each instruction, the inactive slots that it caused.
    pub inactive: &'a [u64],
    /// All that they ask of a GPU that is kept full.
    pub demand: Demand,
}

/// A conditional that ran, with the site that it was made from, if any.
pub struct Row {
    pub conditional: Conditional,
    pub site: Option<usize>,
}

/// For each function, by its first instruction, the user's line that calls it most often.
type CallingLines = HashMap<usize, Position>;

impl Counted<'_> {
    /// In order of file, line and site.
    pub fn rows(&self) -> Vec<Row> {
        let (numbers, mut used) = self.known.numbers();
        let mut number = |known: Option<u32>, position| {
            known.unwrap_or_else(|| {
                let next = used.entry(position).or_default();
                std::mem::replace(next, *next + 1)
            })
        };
        let calling_lines = self.calling_lines();
        let mut rows = Vec::new();
        let (of_sites, of_traceless) = numbers.split_at(self.known.sites.len());
        for (index, &known) in of_sites.iter().enumerate() {
            if let Some(found) = self.of_site(index, &calling_lines) {
                let site = number(known, found.position);
                rows.push(Row { conditional: Conditional { site, ..found }, site: Some(index) });
            }
        }
        self.add_selects(&mut rows);
        let row_of: HashMap<_, usize> =
            rows.iter().zip(0..).map(|(row, at)| (row.site, at)).collect();
        for (traceless, &known) in self.known.traceless.iter().zip(of_traceless) {
            let of_site = |site| Some(&rows[*row_of.get(&Some(site))?]);
            if let Some(found) = self.of_traceless(traceless, of_site) {
                rows.push(Row {
                    conditional: Conditional { site: number(known, found.position), ..found },
                    site: None,
                });
            }
        }
        for found in self.unguarded_splits(&calling_lines) {
            rows.push(Row {
                conditional: Conditional { site: number(None, found.position), ..found },
                site: None,
            });
        }
        let files = &self.sources.profile.files;
        let key = |test: &Conditional| {
            (test.position.map(|at| (&files[at.file].path, at.line)), test.site)
        };
        rows.sort_by(|a, b| key(&a.conditional).cmp(&key(&b.conditional)));
        rows
    }

    fn code(&self) -> &Code {
        &self.study.code
    }

    fn of_site(&self, index: usize, calling_lines: &CallingLines) -> Option<Conditional> {
        let (site, place) = (&self.known.sites[index], &self.known.places[index]);
        let deciding = self.deciding_use(site)?;
        let at = deciding.instruction;
        // `printf`, `malloc` and most calls through a pointer have just one target.
        let is_call =
            site.definition.is_none() && self.code().instructions[at].opcode == Opcode::CALL;
        if is_call && self.counts[at].divergent_targets == 0 && self.inactive[at] == 0 {
            return None;
        }
        let pattern = self.pattern(index, deciding);
        Some(Conditional {
            position: if place.in_callee {
                calling_lines.get(&self.code().function(at).start).copied().or(place.position)
            } else {
                place.position
            },
            test: Some(place.test),
            chain: place.chain.clone(),
            construct: place.construct,
            inside: place.inside.clone(),
            fate: deciding.fate,
            definition: site.definition,
            uses: site.uses.iter().map(|usage| usage.instruction).collect(),
            met_at: Some(at),
            evaluated: Some(self.counts[at].executed),
            split: self.split_of(site, deciding),
            wasted: site.uses.iter().map(|usage| self.wasted_at(usage)).sum(),
            pattern,
            never_ran: self.never_ran(site, deciding).filter(|_| pattern != Pattern::TripCount),
            ..Conditional::default()
        })
    }

    /// The use that gives the fate and the counts: of the first fate that ran, the most issued.
    fn deciding_use(&self, site: &Site) -> Option<Use> {
        let ran =
            site.uses.iter().copied().filter(|usage| self.counts[usage.instruction].executed > 0);
        ran.min_by_key(|&usage| {
            (usage.fate, Reverse((self.counts[usage.instruction].executed, self.split_at(usage))))
        })
    }

    /// `BRA.U` lets lanes that disagree go on together, so the sides that it predicates tell.
    fn split_of(&self, site: &Site, deciding: Use) -> Option<u64> {
        let branch = &self.code().instructions[deciding.instruction];
        let keeps_together = branch.opcode == Opcode::BRA && branch.has_modifier("U");
        let sides =
            site.uses.iter().filter(|usage| keeps_together && usage.fate == Fate::Predicated);
        sides.map(|&usage| self.split_at(usage)).fold(self.split_at(deciding), Option::max)
    }

    fn split_at(&self, usage: Use) -> Option<u64> {
        let counts = &self.counts[usage.instruction];
        let split = match usage.fate {
            Fate::Branch | Fate::Exit => counts.diverged,
            _ => counts.split.filter(|_| usage.counted),
        };
        // A GPU does not count these, but a guard that was always or never true did not split.
        let is_guard = usage.fate != Fate::Select
            && self.code().instructions[usage.instruction].guard != Predicate::TRUE;
        split.or((is_guard && [0, counts.threads].contains(&counts.threads_on)).then_some(0))
    }

    fn wasted_at(&self, usage: &Use) -> u64 {
        let counts = &self.counts[usage.instruction];
        match usage.fate {
            Fate::Branch | Fate::Exit if usage.counted => self.inactive[usage.instruction],
            Fate::Predicated => counts.threads - counts.threads_on,
            _ => 0,
        }
    }

    fn pattern(&self, index: usize, deciding: Use) -> Pattern {
        let dependence = self.known.dependences[index];
        let steers = matches!(deciding.fate, Fate::Branch | Fate::Exit);
        let construct = self.known.places[index].construct;
        if (construct == Some(Construct::Loop) && deciding.fate != Fate::Select)
            || (steers && self.code().controls_loop(deciding.instruction))
        {
            Pattern::TripCount
        } else if dependence.has_any(Dependence::DATA) {
            Pattern::Data
        } else if dependence.has_any(Dependence::LOST) {
            Pattern::Unknown
        } else if dependence.has_any(Dependence::PER_LANE) {
            Pattern::ThreadIndex
        } else if self.split_at(deciding).is_some_and(|split| split > 0) {
            Pattern::EarlierPath
        } else {
            Pattern::Uniform
        }
    }

    fn never_ran(&self, site: &Site, deciding: Use) -> Option<usize> {
        let at = deciding.instruction;
        let counts = &self.counts[at];
        match deciding.fate {
            Fate::Branch | Fate::Exit if site.definition.is_some() => {
                let mut ways = self.code().successors(at).iter().copied();
                let unused = ways.find(|&first| self.counts[first].executed == 0);
                unused.or_else(|| self.never_on(site))
            }
            Fate::Predicated => self.never_on(site),
            Fate::Select => counts
                .selected
                .is_some_and(|lanes| lanes == 0 || lanes == counts.threads)
                .then_some(at),
            _ => None,
        }
    }

    /// The first of the instructions under one value of the predicate, if it never had that value.
    fn never_on(&self, site: &Site) -> Option<usize> {
        [false, true].into_iter().find_map(|negated| {
            let side = || {
                site.uses
                    .iter()
                    .filter(|usage| usage.fate == Fate::Predicated && usage.negated == negated)
            };
            let unused = side().all(|usage| self.counts[usage.instruction].threads_on == 0);
            side().next().filter(|_| unused).map(|usage| usage.instruction)
        })
    }

    /// Calls are followed outwards through the functions that the user did not write.
    fn calling_lines(&self) -> CallingLines {
        const MAX_CALL_DEPTH: usize = 64;
        let (kernel, calls) = (self.study.kernel, self.code().busiest_calls(self.counts));
        let outer = |&call: &usize| calls.get(&self.code().function(call).start).copied();
        let line_of = |call: usize| {
            let position = self.sources.profile.user_position(&kernel.instructions[call].source);
            position.filter(|_| !is_routine(kernel, call))
        };
        let each = calls.iter().filter_map(|(&entry, &call)| {
            let mut stack = std::iter::successors(Some(call), outer).take(MAX_CALL_DEPTH);
            Some((entry, stack.find_map(line_of)?))
        });
        each.collect()
    }

    /// The branches of one line are rewritten together, so they share one estimate, and none has
    /// any if one of them cannot be rewritten.
    fn add_selects(&self, rows: &mut [Row]) {
        /// Nobody flattens more branches than this, and trying each of a deep nest is not linear.
        const MAX_NESTED: usize = 64;
        let mut branches: Vec<_> = self.known.sites.iter().flat_map(Site::branches).collect();
        branches.sort_unstable();
        let is_shallow = |&site: &usize| {
            self.known.sites[site].branches().all(|branch| {
                let nested = self.code().between(branch).pick(&branches, |&at| at);
                nested.map(<[usize]>::len).sum::<usize>() <= MAX_NESTED
            })
        };
        let mut groups: HashMap<_, Option<Vec<(usize, &Flattening)>>> = HashMap::new();
        for (row, Row { conditional: test, site }) in rows.iter().enumerate() {
            if test.fate == Fate::Branch
                && test.inside.is_none()
                && test.pattern != Pattern::TripCount
            {
                let rewrite =
                    site.filter(is_shallow).and_then(|site| self.known.rewrite(self.study, site));
                let group = groups.entry(test.position.ok_or(row)).or_insert(Some(Vec::new()));
                match (group.as_mut(), rewrite) {
                    (Some(members), Some(rewrite)) => members.push((row, rewrite)),
                    _ => *group = None,
                }
            }
        }
        let groups: Vec<_> = groups.into_values().flatten().collect();
        for members in groups {
            let all = || members.iter().map(|(_, rewrite)| *rewrite);
            let outermost: Vec<_> = all()
                .filter(|rewrite| !all().any(|other| other.covers(rewrite.branch())))
                .collect();
            let estimate = Flattening::estimate(
                &outermost,
                self.code(),
                &self.study.model,
                self.counts,
                self.demand,
            );
            for (row, _) in members {
                rows[row].conditional.as_select = Some(estimate);
            }
        }
    }

    fn of_traceless<'r>(
        &self,
        traceless: &Traceless,
        of_site: impl Fn(usize) -> Option<&'r Row>,
    ) -> Option<Conditional> {
        let &witness = traceless.witnesses.iter().find(|&&at| self.counts[at].executed > 0)?;
        let evaluated = Some(self.counts[witness].executed);
        let placed = Conditional {
            position: Some(traceless.position),
            chain: vec![traceless.position],
            construct: Some(traceless.construct),
            ..Conditional::default()
        };
        Some(match traceless.evidence {
            Evidence::Feeds(site) | Evidence::Shares(site) => {
                let shared = &of_site(site)?.conditional;
                let uses = &self.known.sites[site].uses;
                let usage = uses.iter().find(|usage| usage.instruction == witness);
                let split = usage.and_then(|&usage| self.split_at(usage));
                let definition = Some(witness);
                Conditional {
                    fate: shared.fate,
                    pattern: shared.pattern,
                    as_select: shared.as_select,
                    tested_at: shared.position,
                    definition,
                    evaluated,
                    split,
                    ..placed
                }
            }
            Evidence::Computed => {
                Conditional { fate: Fate::Select, uses: vec![witness], evaluated, ..placed }
            }
            Evidence::Only(Fate::Removed) => Conditional {
                fate: Fate::Removed,
                evaluated: Some(0),
                split: Some(0),
                pattern: Pattern::Uniform,
                ..placed
            },
            Evidence::Only(fate) => Conditional { fate, ..placed },
        })
    }

    /// Flow control at which lanes parted with no predicate, as at a return to different callers.
    fn unguarded_splits(&self, calling_lines: &CallingLines) -> Vec<Conditional> {
        let uses = self.known.sites.iter().flat_map(|site| &site.uses);
        let mut claimed = vec![false; self.counts.len()];
        uses.for_each(|usage| claimed[usage.instruction] = true);
        let unclaimed = (0..self.counts.len()).filter(|&at| !claimed[at] && self.inactive[at] > 0);
        let each = unclaimed.map(|at| {
            let chain = self.study.kernel.instructions[at].source.clone();
            Conditional {
                position: self
                    .sources
                    .profile
                    .user_position(&chain)
                    .or_else(|| calling_lines.get(&self.code().function(at).start).copied()),
                chain,
                fate: Fate::Branch,
                uses: vec![at],
                evaluated: Some(self.counts[at].executed),
                split: self.counts[at].diverged,
                wasted: self.inactive[at],
                ..Conditional::default()
            }
        });
        each.collect()
    }
}
