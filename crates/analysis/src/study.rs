//! All that can be known of a CUDA kernel before its counts are looked at.

use std::cell::OnceCell;
use std::collections::HashMap;

use profile::{Kernel, Position, Profile};
use sass::{Class, Opcode};

use crate::code::{Code, Dependence, Site, dependences, find_sites};
use crate::cost::{Model, Rewrite};
use crate::source::{Place, Sources, Traceless, find_traceless, is_routine, place_sites};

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
    pub places: Vec<Place>,
    pub dependences: Vec<Dependence>,
    rewrites: Vec<OnceCell<Option<Rewrite>>>,
    pub traceless: Vec<Traceless>,
    /// For each instruction, whether what it works on may differ between lanes.
    pub per_lane: Vec<bool>,
    /// For each conditional branch, its site.
    site_of_branch: HashMap<usize, usize>,
}

impl<'a> Study<'a> {
    pub fn new(kernel: &'a Kernel, arch: u32) -> Study<'a> {
        let code = Code::new(kernel);
        Study { kernel, model: Model::new(&code, arch), code, conditionals: OnceCell::new() }
    }

    pub fn conditionals(&self, sources: &Sources) -> &Conditionals {
        self.conditionals.get_or_init(|| {
            let sites = find_sites(&self.code);
            let places = place_sites(sources, self.kernel, &self.code, &sites);
            let all = dependences(&self.code);
            let dependence = |site: &Site| all[site.definition.unwrap_or(site.uses[0].instruction)];
            let branches = sites
                .iter()
                .enumerate()
                .flat_map(|(index, site)| site.branches().map(move |at| (at, index)));
            Conditionals {
                dependences: sites.iter().map(dependence).collect(),
                rewrites: sites.iter().map(|_| OnceCell::new()).collect(),
                traceless: find_traceless(sources, self.kernel, &self.code, &sites, &places),
                per_lane: all.iter().map(|own| own.has_any(Dependence::PER_LANE)).collect(),
                site_of_branch: branches.collect(),
                sites,
                places,
            }
        })
    }

    /// Whether moving threads to other warps would change what the instructions that ran mean.
    pub fn cooperates(&self, profile: &Profile, mut ran: impl Iterator<Item = usize>) -> bool {
        ran.any(|at| {
            let innermost = self.kernel.instructions[at].source.first();
            let file = innermost.map(|&own| profile.file_of(own).path.as_str());
            self.code.instructions[at].involves_other_threads(file)
        })
    }
}

impl Conditionals {
    /// How a site that is one branch of the user's would become a select, if that is safe.
    pub fn rewrite(&self, study: &Study, index: usize) -> Option<&Rewrite> {
        let make = || {
            let (site, place) = (&self.sites[index], &self.places[index]);
            let &[branch] = site.branches().collect::<Vec<_>>().as_slice() else { return None };
            let place_of = |at: usize| self.site_of_branch.get(&at).map(|&own| &self.places[own]);
            let flattened = |at| {
                place_of(at).is_some_and(|own| own.position.is_some() && own.chain == place.chain)
            };
            let is_library = |at| {
                is_routine(study.kernel, at)
                    || place_of(at).is_some_and(Place::is_arithmetic_routine)
            };
            let is_own_branch =
                place.inside.is_none() && study.code.instructions[branch].opcode == Opcode::BRA;
            // The compiler may have predicated a side's loads and stores instead of jumping over them.
            let guarded = site.uses.iter().map(|own| own.instruction).filter(|&at| at != branch);
            let mut guarded = guarded.map(|at| study.code.instructions[at].opcode.class());
            let touches_memory = guarded
                .any(|own| matches!(own, Class::Load | Class::Store | Class::Atomic | Class::Flow));
            (is_own_branch && !touches_memory)
                .then(|| Rewrite::new(&study.code, branch, flattened, is_library))?
        };
        self.rewrites[index].get_or_init(make).as_ref()
    }

    /// For each site and then each traceless conditional, its number on its line. The user's own
    /// come first. Those in a callee have no line yet, and no number.
    pub fn numbers(&self) -> (Vec<Option<u32>>, HashMap<Option<Position>, u32>) {
        let mut used: HashMap<_, u32> = HashMap::new();
        let mut numbers = vec![None; self.sites.len() + self.traceless.len()];
        let sites = |foreign: bool| {
            let places = self.places.iter().enumerate();
            let chosen =
                places.filter(move |(_, own)| !own.in_callee && own.inside.is_some() == foreign);
            chosen.map(|(index, own)| (index, own.position))
        };
        let traceless = self
            .traceless
            .iter()
            .enumerate()
            .map(|(index, own)| (self.sites.len() + index, Some(own.position)));
        for (index, position) in sites(false).chain(traceless).chain(sites(true)) {
            let next = used.entry(position).or_default();
            numbers[index] = Some(*next);
            *next += 1;
        }
        (numbers, used)
    }
}
