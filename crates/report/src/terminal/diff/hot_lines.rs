//! The lines whose cost changed most.

use std::io;

use analysis::diff::KernelDiff;
use analysis::{HotLine, Summary};

use crate::comparison::{Comparison, change};
use crate::terminal::screen::{BOLD, DIM, PLAIN, Screen};
use crate::text::{grouped, percent};
use crate::wording;

const LINES: usize = 4;

impl Comparison<'_> {
    pub(super) fn write_hot_lines(
        &self,
        screen: &mut Screen,
        kernel: &KernelDiff,
        summaries: [&Summary; 2],
    ) -> io::Result<()> {
        let (mut pairs, most) = (self.diff.hot_lines(kernel), screen.terminal.at_most(LINES));
        let passes_on =
            |pair: &[Option<&HotLine>; 2]| pair.iter().flatten().any(|line| line.passes_on);
        pairs.sort_by_key(passes_on);
        if !pairs.is_empty() {
            screen.paragraph(
                2,
                DIM,
                "lines whose cost changed most, with the calls that they make",
            )?;
        }
        for &pair in pairs.iter().take(most) {
            let sides = [0, 1].map(|side| {
                let line = pair[side]?;
                Some(self.reports[side].located(summaries[side], line.position, line.instruction))
            });
            let source = sides.iter().flatten().last().map_or("", |(_, source)| source);
            let places = change(sides.map(|side| Some(side?.0)));
            screen.clipped(2, &[(BOLD, &places), (PLAIN, source)])?;
            screen.paragraph(6, PLAIN, &costs(pair, summaries))?;
        }
        screen.more(2, pairs.len().saturating_sub(most), "line")
    }
}

/// A line that one side lacks cost nothing there.
fn costs(pair: [Option<&HotLine>; 2], summaries: [&Summary; 2]) -> String {
    let lines = pair.map(|line| line.copied().unwrap_or_default());
    let figure = |name: &str, of: fn(&HotLine) -> f64, write: fn(f64) -> String| {
        let values = lines.each_ref().map(of);
        (values != [0.0; 2])
            .then(|| format!("{name} {}", change(values.map(|value| Some(write(value))))))
    };
    let count = |value: f64| grouped(value.round() as u64);
    let excess = |name: &str, of: fn(&HotLine) -> Option<f64>| {
        let ratios = lines.each_ref().map(of);
        let written = ratios.map(|ratio| {
            Some(ratio.map_or("no".into(), |ratio| format!("{}×", wording::times(ratio))))
        });
        (ratios != [None; 2]).then(|| format!("{name} {}", change(written)))
    };
    let has_traffic = summaries.iter().all(|summary| summary.has_what_ifs());
    let figures = [
        figure("share of time", |line| 100.0 * line.spent.time, percent).filter(|_| has_traffic),
        figure("instructions", |line| line.spent.instructions, count),
        figure("in calls", |line| line.in_calls.instructions, count),
        figure("in spills", |line| line.in_local_memory.instructions, count),
        excess("uncoalesced", |line| line.sectors.excess()).filter(|_| has_traffic),
        excess("bank conflicts", |line| line.wavefronts.excess()).filter(|_| has_traffic),
    ];
    figures.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
