//! A site is anything that can split: a branch, a guard or a select. Each observer numbers its own.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// What one launch did at a site.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// Inlined copies share one.
    pub instruction: Option<usize>,
    /// Its splits and the slots that they idled; 0 if it never split.
    pub waste: u64,
}

/// The instructions that split, the most wasteful first.
pub(crate) fn by_waste(sites: &[Site]) -> Vec<usize> {
    let mut wastes = BTreeMap::<usize, u64>::new();
    for site in sites.iter().filter(|site| site.waste > 0) {
        site.instruction.into_iter().for_each(|at| *wastes.entry(at).or_default() += site.waste);
    }
    let mut instructions = Vec::from_iter(wastes.keys().copied());
    instructions.sort_by_key(|instruction| Reverse(wastes[instruction]));
    instructions
}
