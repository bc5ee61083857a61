//! The key that ends a report, so that it can be read without the manual.

use std::collections::BTreeSet;

use analysis::{Fate, Summary};
use profile::Origin;

use crate::Report;

const OUTCOMES: (&str, &str) =
    ("taken", "all of a warp's lanes jumped at a branch or exit; not taken: none; diverged: some");
const IDLE: (&str, &str) = (
    "idle",
    "the share of lane slots (one lane in one instruction) that were inactive or predicated off. \
     Control-flow efficiency, which is Nsight's, also counts lanes that do not take a jump",
);
const AT_BEST: (&str, &str) =
    ("at best", "the kernel's estimated speed-up if that line's divergence ended at no cost");
const FULL_SIZE: (&str, &str) =
    ("full size", "with a grid that fills the GPU, and data to match; a small launch is judged so");
/// For `--all` and the page.
const DETAILS: [(&str, &str); 2] = [
    ("efficiency", "branch: the share of branches, exits aside, that kept the warp together"),
    ("split", "how often lanes disagreed, of the times that a warp made the line's costliest test"),
];
const HOTTEST: (&str, &str) = (
    "hottest",
    "a line's share of its kernel's estimated time and of its instructions, with the calls that it \
     makes",
);

fn meaning(fate: Fate) -> Option<&'static str> {
    match fate {
        Fate::Branch => Some("a real jump, which skips a side only if all lanes agree"),
        Fate::Exit => Some("lanes leave, and are idle until the rest of their warp is done"),
        Fate::Predicated => Some("no jump: every warp issues the sides, with some lanes off"),
        Fate::Select => Some("no jump: all lanes compute both values and keep one"),
        Fate::Unknown => Some("the test left no trace on its own line"),
        Fate::Removed => None,
    }
}

impl Report<'_> {
    /// The terms that a report of these kernels uses, each with its meaning.
    pub(crate) fn key(
        &self,
        summaries: &[&Summary],
        in_detail: bool,
    ) -> Vec<(&'static str, String)> {
        let lines = || summaries.iter().flat_map(|summary| &summary.lines);
        let fates = BTreeSet::from_iter(lines().map(|line| line.fate)).into_iter();
        let mut terms = vec![OUTCOMES, IDLE];
        terms.extend(lines().any(|line| line.prospect.is_some()).then_some(AT_BEST));
        let is_small = |summary: &&Summary| {
            summary.time.is_some_and(|time| time.is_small) && !summary.what_ifs.is_empty()
        };
        terms.extend(summaries.iter().any(is_small).then_some(FULL_SIZE));
        if in_detail {
            terms.extend(DETAILS);
            terms.extend((!self.is_shader()).then_some(HOTTEST));
            terms.extend(fates.filter_map(|fate| Some((fate.name(), meaning(fate)?))));
        }
        let lacks_lines =
            |summary: &&Summary| summary.lines.iter().any(|line| line.position.is_none());
        let without_lines = Vec::from_iter(summaries.iter().copied().filter(lacks_lines));
        if !without_lines.is_empty() {
            terms.push(("0x0040", self.meaning_of_offset(&without_lines)));
        }
        if self.profile.origin != Origin::Simulated {
            terms
                .push(("?", "a GPU's counters do not tell; each line's idle share is an estimate"));
        } else if lines().any(|line| line.evaluated.is_some() && line.split.is_none()) {
            terms.push(("?", "not counted apart from the test that it is part of"));
        }
        terms
            .into_iter()
            .map(|(term, meaning)| (term, meaning.replace("warp", self.warp())))
            .collect()
    }
}
