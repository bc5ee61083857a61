//! What changed between two profiles, by kernel and by conditional.

pub(crate) mod growth;
mod hot_lines;
mod instructions;
mod kernels;
mod lines;
mod waiting;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;

use profile::Profile;

use crate::{Analysis, Fate, Line, Summary};
pub use growth::Growth;
pub use instructions::{CountDifference, InstructionDifference, LaunchComparison, Outcome};
pub use waiting::Steady;

/// Something from the first profile, from the second, or from both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pair<T> {
    Before(T),
    After(T),
    Both(T, T),
}

impl<T> Pair<T> {
    pub fn sides(&self) -> [Option<&T>; 2] {
        match self {
            Pair::Before(before) => [Some(before), None],
            Pair::After(after) => [None, Some(after)],
            Pair::Both(before, after) => [Some(before), Some(after)],
        }
    }
}

pub struct Diff<'a> {
    /// Before, then after.
    pub profiles: [&'a Profile; 2],
    /// In the second profile's order; then those that only the first has.
    pub kernels: Vec<KernelDiff>,
}

pub struct KernelDiff {
    pub summaries: Pair<Summary>,
    /// Indices into the summaries' lines. Empty unless both profiles have the kernel.
    pub lines: Vec<Pair<usize>>,
}

impl<'a> Diff<'a> {
    pub fn new(before: &'a Profile, after: &'a Profile) -> Diff<'a> {
        let profiles = [before, after];
        let summaries = profiles.map(|profile| Analysis::new(profile).kernels());
        let matching = kernels::pair(profiles, &summaries);
        let compare = |pair| {
            let [before, after] = &summaries;
            let (summaries, lines) = match pair {
                Pair::Before(old) => (Pair::Before(Summary::clone(&before[old])), Vec::new()),
                Pair::After(new) => (Pair::After(Summary::clone(&after[new])), Vec::new()),
                Pair::Both(old, new) => {
                    let (old, new): (&Summary, &Summary) = (&before[old], &after[new]);
                    (Pair::Both(old.clone(), new.clone()), lines::pair(profiles, [old, new]))
                }
            };
            KernelDiff { summaries, lines }
        };
        Diff { profiles, kernels: matching.pairs().into_iter().map(compare).collect() }
    }
}

impl Diff<'_> {
    /// A kernel's two sides without their waiting loops, if those make its counts depend on timing.
    pub fn steady(&self, kernel: &KernelDiff) -> Option<[Steady; 2]> {
        let Pair::Both(before, after) = &kernel.summaries else { return None };
        let sides = (before.timing_dependent || after.timing_dependent).then(|| {
            [(self.profiles[0], before), (self.profiles[1], after)]
                .map(|(profile, summary)| Steady::of(&profile.kernels[summary.kernel], summary))
        });
        sides.filter(|sides| sides.iter().any(|side| !side.waiting.is_empty()))
    }
}

impl Summary {
    /// What the conditionals that the user wrote on a line became; failing those, the others.
    pub fn fates_of(&self, line: &Line) -> BTreeSet<Fate> {
        let all = line.conditionals.iter().map(|&index| &self.conditionals[index]);
        let written = all.filter(|test| test.inside.is_none()).map(|test| test.fate);
        written.chain([line.fate]).collect()
    }
}

/// Pairs the items of two lists, by one rule after another.
struct Matching {
    /// For each side and item, its partner on the other side.
    partners: [Vec<Option<usize>>; 2],
}

impl Matching {
    fn new(lengths: [usize; 2]) -> Matching {
        Matching { partners: lengths.map(|len| vec![None; len]) }
    }

    fn single(&self, side: usize) -> Vec<usize> {
        let items = self.partners[side].iter().enumerate();
        items.filter(|(_, partner)| partner.is_none()).map(|(at, _)| at).collect()
    }

    /// Does nothing if either has a partner already.
    fn join(&mut self, before: usize, after: usize) {
        if self.partners[0][before].is_none() && self.partners[1][after].is_none() {
            self.partners[0][before] = Some(after);
            self.partners[1][after] = Some(before);
        }
    }

    /// Pairs single items with equal keys, in order.
    fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(usize, usize) -> Option<K>) {
        let mut waiting = HashMap::<K, VecDeque<usize>>::new();
        for at in self.single(0) {
            if let Some(key) = key(0, at) {
                waiting.entry(key).or_default().push_back(at);
            }
        }
        for at in self.single(1) {
            if let Some(before) = key(1, at).and_then(|key| waiting.get_mut(&key)?.pop_front()) {
                self.join(before, at);
            }
        }
    }

    fn pairs(&self) -> Vec<Pair<usize>> {
        let after = self.partners[1].iter().enumerate().map(|(at, partner)| match partner {
            Some(before) => Pair::Both(*before, at),
            None => Pair::After(at),
        });
        after.chain(self.single(0).into_iter().map(Pair::Before)).collect()
    }
}
