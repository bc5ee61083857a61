//! What a report opens with: where the time goes, and what is worth doing.

use std::io;

use analysis::Summary;

use super::Said;
use super::screen::{Align, BOLD, DIM, PLAIN, Screen};
use crate::text::{grouped, percent};
use crate::{Report, wording};

impl Report<'_> {
    pub(super) fn write_times(&self, screen: &mut Screen, summaries: &[Summary]) -> io::Result<()> {
        let (title, total) = wording::headline(summaries);
        screen.blank()?;
        screen.clipped(0, &[(BOLD, title), (PLAIN, &total)])?;
        let rows = self.time_rows(summaries, screen.terminal.everything).into_iter().map(|row| {
            let (share, launches) = (percent(100.0 * row.share), grouped(row.launches));
            [row.amount, share, launches, row.idle, row.limit.to_owned(), row.caller, row.name]
        });
        let (left, right) = (Align::Left, Align::Right);
        let head = [
            (wording::measure(summaries), right),
            ("share", right),
            ("launches", right),
            ("idle", right),
            ("limited by", left),
            ("from", left),
            ("kernel", left),
        ];
        screen.table(2, head, rows)?;
        self.write_unprofiled(screen, 2)
    }

    pub(super) fn write_unprofiled(&self, screen: &mut Screen, indent: usize) -> io::Result<()> {
        let unprofiled = self.unprofiled(screen.terminal.everything);
        unprofiled.map_or(Ok(()), |sentence| screen.paragraph(indent, PLAIN, &sentence))
    }

    pub(super) fn write_suggestions(
        &self,
        screen: &mut Screen,
        summaries: &[Summary],
    ) -> io::Result<Said> {
        let [mut shown, mut rest] = self.worth_doing(summaries);
        if screen.terminal.everything {
            shown.append(&mut rest);
        }
        screen.blank()?;
        screen.paragraph(0, BOLD, &self.verdict(summaries, &shown, &rest))?;
        let mut said = Said::new();
        for (rank, priority) in (1..).zip(&shown) {
            let (place, source) = self.subject(priority);
            screen.clipped(2, &[(BOLD, &format!("{rank}. {place}")), (PLAIN, source)])?;
            screen.paragraph(5, DIM, &self.stake(priority))?;
            screen.paragraph(5, PLAIN, &self.suggestion(priority))?;
            let lines = priority.suggestion.line.iter().chain(&priority.suggestion.also_cures);
            said.extend(lines.map(|&line| (priority.summary.kernel, line)));
        }
        if let Some(lesser) = self.lesser(&rest) {
            screen.paragraph(2, DIM, &lesser)?;
        }
        Ok(said)
    }

    /// Without what-ifs, lines are ranked by the slots that they idle.
    pub(super) fn write_findings(
        &self,
        screen: &mut Screen,
        summaries: &[Summary],
    ) -> io::Result<Said> {
        let leading = self.idlest(summaries);
        let idleness = self.idleness(summaries, &leading);
        screen.blank()?;
        if self.is_shader() {
            screen.paragraph(0, PLAIN, &format!("{} {idleness}", self.lesson(&summaries[0])))?;
        } else {
            screen.paragraph(0, PLAIN, &self.nothing_to_do(summaries, 0))?;
            screen.paragraph(0, BOLD, &idleness)?;
        }
        for (rank, &(kernel, line)) in (1..).zip(&leading) {
            let (summary, line) = (&summaries[kernel], &summaries[kernel].lines[line]);
            let place = format!("{rank}. {}", self.place_of(summary, line));
            screen.clipped(2, &[(BOLD, &place), (PLAIN, self.text_of(summary, line))])?;
            screen.paragraph(5, DIM, &self.idle_stake(summary, line))?;
            screen.paragraph(5, PLAIN, &self.advice(summary, line))?;
        }
        Ok(leading.iter().map(|&(kernel, line)| (summaries[kernel].kernel, line)).collect())
    }
}
