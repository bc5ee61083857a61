//! Two profiles compared, by kernel and conditional.

mod hot_lines;
mod instructions;

use std::io;

use analysis::diff::Pair;

use super::screen::{Align, BOLD, DIM, NOTABLE, PLAIN, Screen};
use crate::comparison::{Comparison, KernelChange, LineChange, LineFacts, Verdict, change};
use crate::text;

/// Of the lines whose fate stayed the same.
const LINES: usize = 8;

impl Comparison<'_> {
    pub fn write_kernels(&self, screen: &mut Screen) -> io::Result<()> {
        self.write_heading(screen)?;
        let kernels = self.kernels();
        for kernel in kernels.iter().filter(|kernel| kernel.verdict == Verdict::Different) {
            self.write_kernel(screen, kernel)?;
        }
        screen.blank()?;
        for (side, label) in ["Only before", "Only after"].into_iter().enumerate() {
            let lone = kernels.iter().filter(|kernel| kernel.verdict == Verdict::Only(side));
            let names: Vec<_> = lone.map(|kernel| kernel.name.as_str()).collect();
            if !names.is_empty() {
                screen.paragraph(0, PLAIN, &format!("{label}: {}.", names.join(", ")))?;
            }
        }
        if let Some(total) = self.total(&kernels) {
            screen.paragraph(0, PLAIN, &total)?;
        }
        screen.paragraph(0, BOLD, &self.tally(&kernels))
    }

    fn write_heading(&self, screen: &mut Screen) -> io::Result<()> {
        self.reports[0].write_ending(screen, "before")?;
        self.reports[1].write_ending(screen, "after")?;
        for (side, label) in ["before", "after "].into_iter().enumerate() {
            let command = text::shortened(&self.reports[side].profile.command.join(" "), 40);
            screen
                .clipped(0, &[(BOLD, label), (PLAIN, &command), (DIM, &self.provenance(side))])?;
        }
        Ok(())
    }

    fn write_kernel(&self, screen: &mut Screen, change: &KernelChange) -> io::Result<()> {
        let Pair::Both(before, after) = &change.kernel.summaries else { return Ok(()) };
        screen.blank()?;
        screen.clipped(0, &[(BOLD, &change.name)])?;
        let head = [("", Align::Left), ("before", Align::Right), ("after", Align::Right)];
        screen.table(2, head, change.figures.iter().cloned())?;
        change.remarks.iter().try_for_each(|remark| screen.paragraph(2, DIM, remark))?;
        write_lines(screen, &change.lines)?;
        self.write_hot_lines(screen, change.kernel, [before, after])
    }
}

fn write_lines(screen: &mut Screen, lines: &[LineChange]) -> io::Result<()> {
    let mut others = 0;
    for line in lines.iter().filter(|line| !line.is_same()) {
        let label = line.label();
        others += usize::from(label.is_empty());
        if label.is_empty() && others > screen.terminal.at_most(LINES) {
            continue;
        }
        screen.clipped(2, &[(BOLD, &change(line.places.clone())), (PLAIN, line.source)])?;
        let column = |of: fn(&LineFacts) -> Option<String>| {
            change(line.facts.each_ref().map(|side| of(side.as_ref()?)))
        };
        let splits = Some(column(|line| line.splits.clone())).filter(|text| !text.is_empty());
        let counts = format!(
            "{}{}; idle {}",
            column(|line| Some(line.fate.clone())),
            splits.map(|splits| format!("; split {splits}")).unwrap_or_default(),
            column(|line| Some(line.idle.clone())),
        );
        let label = if label.is_empty() { String::new() } else { format!("{label}:") };
        screen.clipped(6, &[(NOTABLE, &label), (PLAIN, &counts)])?;
    }
    screen.more(2, others.saturating_sub(screen.terminal.at_most(LINES)), "line")
}
