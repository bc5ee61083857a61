//! Compares two runs of the same machine code, launch by launch and instruction by instruction.

use std::collections::BTreeMap;
use std::iter::zip;

use profile::{InstructionCounts, Kernel, Profile};

use super::{Diff, Matching, Pair};

type Count = fn(&InstructionCounts) -> Option<u64>;

/// By their columns in the `instructions` table.
const COUNTS: [(&str, Count); 7] = [
    ("executed", |counts| Some(counts.executed)),
    ("threads", |counts| Some(counts.threads)),
    ("threads_on", |counts| Some(counts.threads_on)),
    ("taken", |counts| counts.taken),
    ("not_taken", |counts| counts.not_taken),
    ("diverged", |counts| counts.diverged),
    ("divergent_targets", |counts| Some(counts.divergent_targets)),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchComparison {
    /// Indices into the profiles' launches.
    pub launches: Pair<usize>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The other profile has fewer launches of this kernel.
    Unmatched,
    /// The kernel was compiled differently, so its instructions do not correspond.
    OtherCode,
    Compared {
        instructions: usize,
        differences: Vec<InstructionDifference>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstructionDifference {
    /// An index into the first profile's kernel.
    pub instruction: usize,
    pub counts: Vec<CountDifference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CountDifference {
    pub name: &'static str,
    pub before: u64,
    pub after: u64,
}

impl Diff<'_> {
    /// Pairs each kernel's launches in order. A count that either side lacks is no difference.
    pub fn launches(&self) -> Vec<LaunchComparison> {
        let profiles = self.profiles;
        let name =
            |side: usize, at: usize| &profiles[side].kernel_of(&profiles[side].launches[at]).name;
        let mut matching = Matching::new(profiles.map(|profile| profile.launches.len()));
        matching.pair_by(|side, at| Some(name(side, at)));
        let compare = |launches| match launches {
            Pair::Both(before, after) => {
                LaunchComparison { launches, outcome: compare(profiles, [before, after]) }
            }
            _ => LaunchComparison { launches, outcome: Outcome::Unmatched },
        };
        matching.pairs().into_iter().map(compare).collect()
    }
}

fn compare(profiles: [&Profile; 2], launches: [usize; 2]) -> Outcome {
    let launches = [0, 1].map(|side| &profiles[side].launches[launches[side]]);
    let kernels = [0, 1].map(|side| profiles[side].kernel_of(launches[side]));
    let [before, after] = [0, 1].map(|side| {
        profiles[side].counts_of(launches[side]).to_dense(kernels[side].instructions.len())
    });
    let [old_code, new_code] = kernels.map(by_address);
    let mut differences = Vec::new();
    let mut instructions = 0;
    for (address, &new) in &new_code {
        if after[new].executed > 0 && !old_code.contains_key(address) {
            return Outcome::OtherCode;
        }
    }
    for (address, &old) in &old_code {
        let new = new_code.get(address).copied();
        if before[old].executed == 0 && new.is_none_or(|new| after[new].executed == 0) {
            continue;
        }
        let Some(new) = new.filter(|&new| mnemonic(kernels[0], old) == mnemonic(kernels[1], new))
        else {
            return Outcome::OtherCode;
        };
        instructions += 1;
        let counts = differing(&before[old], &after[new]);
        if !counts.is_empty() {
            differences.push(InstructionDifference { instruction: old, counts });
        }
    }
    Outcome::Compared { instructions, differences }
}

fn differing(before: &InstructionCounts, after: &InstructionCounts) -> Vec<CountDifference> {
    let issues = COUNTS.into_iter().map(|(name, count)| (name, (count(before), count(after))));
    let memory = zip(InstructionCounts::MEMORY, zip(before.memory(), after.memory()));
    let counts = issues.chain(memory).filter_map(|(name, (before, after))| {
        Some(CountDifference { name, before: before?, after: after? })
    });
    counts.filter(|count| count.before != count.after).collect()
}

/// Instructions by function and offset. The kernel's own symbol is left out, since one in an
/// anonymous namespace changes with the path that it was compiled from.
fn by_address(kernel: &Kernel) -> BTreeMap<(&str, u32), usize> {
    let addresses = kernel.instructions.iter().enumerate().map(|(index, instruction)| {
        let function = kernel.function_of(index).map_or("", |function| function.symbol.as_str());
        let function = if function.contains(&kernel.symbol) { "" } else { function };
        ((function, instruction.offset), index)
    });
    addresses.collect()
}

fn mnemonic(kernel: &Kernel, index: usize) -> Option<&str> {
    kernel.instructions[index].text.split_whitespace().find(|word| !word.starts_with('@'))
}
