//! Who launched a kernel, and what ran without being profiled.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use analysis::Summary;
use profile::{Caller, Launch, Unprofiled};

use crate::Report;
use crate::text::{counted, grouped, shortened};

/// A short report names so many callers of a kernel, or functions of a library.
const NAMED: usize = 3;
const LONGEST_PLACE: usize = 24;
const LONGEST_SOURCE: usize = 60;

/// A line of Python or else the NVTX ranges, with the line's text.
fn place(caller: &Caller) -> (String, &str) {
    match &caller.python {
        Some(python) => {
            let name = python.path.rsplit('/').next().unwrap_or_default();
            (format!("{name}:{}", python.line), &python.text)
        }
        None => (caller.nvtx_ranges.join("/"), ""),
    }
}

/// Numba numbers the kernels that it compiles with an ABI tag, such as `B2v1` or `B3v12`.
fn has_numba_tag(symbol: &str) -> bool {
    let is_tag = |at: &[u8]| matches!(at, [b'B', b'2'..=b'6', b'v', b'0'..=b'9']);
    symbol.starts_with("_ZN") && symbol.as_bytes().windows(4).any(is_tag)
}

fn most_frequent_first<K>(counts: BTreeMap<K, u64>) -> Vec<(K, u64)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

fn listed(items: Vec<String>, everything: bool) -> String {
    let shown = if everything { items.len() } else { items.len().min(NAMED) };
    let more = (shown < items.len()).then(|| format!("and {} more", items.len() - shown));
    Vec::from_iter(items.into_iter().take(shown).chain(more)).join(", ")
}

impl Report<'_> {
    fn launches_of(&self, summary: &Summary) -> impl Iterator<Item = &Launch> {
        summary.launches.iter().map(|&index| &self.profile.launches[index])
    }

    fn callers(&self, summary: &Summary) -> Vec<((String, &str), u64)> {
        let mut counts = BTreeMap::new();
        for caller in self.launches_of(summary).filter_map(|launch| launch.caller.as_deref()) {
            *counts.entry(place(caller)).or_default() += 1;
        }
        most_frequent_first(counts)
    }

    /// `train.py:35 +2` for a kernel that two other places launch too, less often.
    pub(crate) fn main_caller(&self, summary: &Summary) -> String {
        let callers = self.callers(summary);
        let Some(((place, _), _)) = callers.first() else { return String::new() };
        let others = (callers.len() > 1).then(|| format!(" +{}", callers.len() - 1));
        shortened(place, LONGEST_PLACE) + &others.unwrap_or_default()
    }

    pub(crate) fn launched_from(&self, summary: &Summary, everything: bool) -> Option<String> {
        let each = self.callers(summary).into_iter().map(|((mut place, source), count)| {
            if !source.is_empty() {
                place += &format!(" `{}`", shortened(source, LONGEST_SOURCE));
            }
            if summary.launches.len() > 1 {
                place += &format!(" ({}×)", grouped(count));
            }
            place
        });
        let each = Vec::from_iter(each);
        (!each.is_empty()).then(|| format!("Launched from {}.", listed(each, everything)))
    }

    /// What the key says of offsets, with the way to get source lines for these kernels.
    pub(crate) fn meaning_of_offset(&self, without_lines: &[&Summary]) -> &'static str {
        let is_from_python = |summary: &&Summary| {
            let mut callers = self.launches_of(summary).filter_map(|it| it.caller.as_deref());
            callers.any(|caller| caller.python.is_some())
        };
        let is_numbas = |summary: &&Summary| has_numba_tag(&self.kernel(summary).symbol);
        if without_lines.iter().any(is_numbas) {
            "an offset, in code without line information (Numba's @cuda.jit(lineinfo=True))"
        } else if without_lines.iter().all(is_from_python) {
            "an offset, in code without line information, such as PyTorch's own kernels"
        } else {
            "an offset, in code without line information (nvcc's -lineinfo)"
        }
    }

    /// `None` if there is no such work.
    pub(crate) fn unprofiled(&self, everything: bool) -> Option<String> {
        let Unprofiled { library_calls, trials } = &self.profile.unprofiled;
        let mut parts = Vec::new();
        if !library_calls.is_empty() {
            let total = library_calls.values().fold(0_u64, |sum, &count| sum.saturating_add(count));
            let each = most_frequent_first(library_calls.clone()).into_iter();
            let each = each.map(|(name, count)| format!("{name} {}×", grouped(count)));
            let (calls, each) = (counted(total, "call"), listed(each.collect(), everything));
            parts.push(format!("{calls} of cuBLAS ({each})"));
        }
        if *trials > 0 {
            parts.push(format!("{} of autotuning", counted(*trials, "trial launch")));
        }
        (!parts.is_empty()).then(|| format!("Run but not profiled: {}.", parts.join("; ")))
    }
}
