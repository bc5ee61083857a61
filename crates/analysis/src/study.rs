//! All that can be known of a CUDA kernel before its counts are looked at.

use std::cell::OnceCell;
use std::collections::HashMap;

use profile::{Kernel, Position, Profile};
use sass::{Class, Opcode};

use crate::code::{Code, Dependence, Site, dependences, find_sites};
use crate::cost::{Flattening, Model};
use crate::source::{
    Attribution, Outlines, Traceless, find_traceless, is_routine, part_reused, place_sites,
};

/// What the `launches` table needs is made at once, and the rest when first asked for.
pub struct Study<'a> {
    pub kernel: &'a Kernel,
    pub code: Code,
    pub model: Model,
    conditionals: OnceCell<Conditionals>,
}

/// The first four lists have one entry for each site.
pub struct Conditionals {
    pub sites: Vec<Site>,
    pub places: Vec<Attribution>,
    pub dependences: Vec<Dependence>,
    rewrites: Vec<OnceCell<Option<Flattening>>>,
    pub traceless: Vec<Traceless>,
    /// For each instruction, what its result depends on.
    pub results: Vec<Dependence>,
    /// For each conditional branch, its site.
    site_of_branch: HashMap<usize, usize>,
}

impl<'a> Study<'a> {
    pub fn new(kernel: &'a Kernel, arch: u32) -> Study<'a> {
        let code = Code::new(kernel);
        Study { kernel, model: Model::new(&code, arch), code, conditionals: OnceCell::new() }
    }

    pub fn conditionals(&self, sources: &Outlines) -> &Conditionals {
        self.conditionals.get_or_init(|| {
            let mut sites = find_sites(&self.code);
            let mut places = place_sites(sources, self.kernel, &self.code, &sites);
            let mut traceless = find_traceless(sources, self.kernel, &self.code, &sites, &places);
            part_reused(sources, self.kernel, &mut sites, &mut places, &mut traceless);
            let all = dependences(&self.code);
            let dependence = |site: &Site| all[site.definition.unwrap_or(site.uses[0].instruction)];
            let branches = sites
                .iter()
                .enumerate()
                .flat_map(|(index, site)| site.branches().map(move |at| (at, index)));
            Conditionals {
                dependences: sites.iter().map(dependence).collect(),
                rewrites: sites.iter().map(|_| OnceCell::new()).collect(),
                traceless,
                site_of_branch: branches.collect(),
                results: all,
                sites,
                places,
            }
        })
    }

    /// Whether moving threads to other warps would change what the instructions that ran mean.
    pub fn cooperates(&self, profile: &Profile, mut ran: impl Iterator<Item = usize>) -> bool {
        ran.any(|at| {
            let innermost = self.kernel.instructions[at].source.first();
            let file = innermost.map(|&at| profile.file_of(at).path.as_str());
            catalog::involves_other_threads(&self.code.instructions[at], file)
        })
    }
}

impl Conditionals {
    /// Of a conditional branch.
    pub fn site_of(&self, branch: usize) -> Option<usize> {
        self.site_of_branch.get(&branch).copied()
    }

    /// How a site that is one branch of the user's would become a select, if that is safe as it stands.
    pub fn rewrite(&self, study: &Study, index: usize) -> Option<&Flattening> {
        self.rewrites[index].get_or_init(|| self.flatten(study, index, false)).as_ref()
    }

    /// With `widely`, sides may access memory, and the tests that follow an `else` go too.
    pub fn flatten(&self, study: &Study, index: usize, widely: bool) -> Option<Flattening> {
        let (site, place, code) = (&self.sites[index], &self.places[index], &study.code);
        let &[branch] = site.branches().collect::<Vec<_>>().as_slice() else { return None };
        let place_of = |at: usize| self.site_of_branch.get(&at).map(|&site| &self.places[site]);
        let flattened = |at| {
            place_of(at).is_some_and(|inner| {
                let is_chained =
                    widely && inner.inside.is_none() && code.join(at) == code.join(branch);
                is_chained || inner.position.is_some() && inner.chain == place.chain
            })
        };
        let is_library = |at| {
            is_routine(study.kernel, at)
                || place_of(at).is_some_and(Attribution::is_arithmetic_routine)
        };
        let is_users = place.inside.is_none() && code.instructions[branch].opcode == Opcode::BRA;
        // The compiler may have predicated a side's accesses instead of jumping over them.
        let guarded =
            site.uses.iter().map(|guarded| guarded.instruction).filter(|&at| at != branch);
        let has_effects =
            guarded.map(|at| code.instructions[at].opcode.class()).any(|class| match class {
                Class::Load | Class::Store => !widely,
                class => matches!(class, Class::Atomic | Class::Flow),
            });
        (is_users && !has_effects)
            .then(|| Flattening::new(code, branch, widely, flattened, is_library))?
    }

    /// For each site and then each traceless conditional, its number on its line. The user's own
    /// come first. Those in a callee have no line yet, and no number.
    pub fn numbers(&self) -> (Vec<Option<u32>>, HashMap<Option<Position>, u32>) {
        let mut used: HashMap<_, u32> = HashMap::new();
        let mut numbers = vec![None; self.sites.len() + self.traceless.len()];
        let sites = |foreign: bool| {
            let places = self.places.iter().enumerate();
            let chosen = places
                .filter(move |(_, place)| !place.in_callee && place.inside.is_some() == foreign);
            chosen.map(|(index, place)| (index, place.position))
        };
        let traceless = self
            .traceless
            .iter()
            .enumerate()
            .map(|(index, test)| (self.sites.len() + index, Some(test.position)));
        for (index, position) in sites(false).chain(traceless).chain(sites(true)) {
            let next = used.entry(position).or_default();
            numbers[index] = Some(*next);
            *next += 1;
        }
        (numbers, used)
    }
}
