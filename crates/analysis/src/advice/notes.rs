//! What concerns a kernel as a whole.

use super::{Adviser, CHEAP, percent};
use crate::{Line, Reshape, Verdict};

const MEMORY_BOUND: &str = "Since it looks memory-bound, fewer instructions may save no time.";
/// A smaller rise in memory sectors is within the error of the sample.
const SAME_SECTORS: f64 = 1.05;

impl Adviser<'_> {
    /// What-ifs are left out where every line is to be left alone.
    pub fn notes(&self, lines: &[Line]) -> Vec<String> {
        let mut notes = Vec::from_iter(self.on_partial_warps());
        if lines.iter().any(|line| line.verdict == Verdict::Try) {
            notes.extend(self.on_reshaping());
            notes.extend(self.on_regrouping());
            let memory_bound = self.summary.cost.is_some_and(|own| own.memory_bound);
            notes.extend(memory_bound.then(|| MEMORY_BOUND.to_owned()));
        }
        notes
    }

    fn on_partial_warps(&self) -> Option<String> {
        let share = self.share(self.summary.waste.partial_warps);
        (share >= CHEAP).then(|| {
            format!(
                "{} of the lane slots are idle because blocks end in a partial warp; make the \
                 block size a multiple of 32.",
                percent(share)
            )
        })
    }

    fn on_reshaping(&self) -> Option<String> {
        let Reshape { block, executed } = self.summary.reshape?;
        let rows = if block.0[0] == 32 { ", with rows of 32," } else { "" };
        let saving = percent(self.saving(executed));
        Some(format!(
            "Blocks of {block}{rows} would issue an estimated {saving} fewer instructions."
        ))
    }

    fn on_regrouping(&self) -> Option<String> {
        let (saving, regroup) = (percent(self.regrouping_saves()?), self.summary.regroup?);
        let sectors = match regroup.sector_ratio {
            None => String::new(),
            Some(..SAME_SECTORS) => " and touch no more memory sectors".to_owned(),
            Some(ratio) => format!(
                " and touch {ratio:.1} times as many memory sectors, unless the data moves with them"
            ),
        };
        let sample = (regroup.sampled < 1.0)
            .then(|| format!(" (from a sample of {} of the threads)", percent(regroup.sampled)));
        Some(format!(
            "Threads regrouped by path would issue an estimated {saving} fewer \
             instructions{sectors}{}.",
            sample.unwrap_or_default()
        ))
    }
}
