//! The report for a terminal: where the time goes, what is worth doing, and the main kernels.

mod check;
mod conditionals;
mod diff;
mod kernel;
mod lead;
mod screen;
mod warp;

use std::io;

use analysis::Summary;

use crate::text::counted;
use crate::{Report, overview};
pub use check::Checked;
use kernel::Room;
use screen::{BAD, BOLD, DIM};
pub use screen::{Screen, Terminal};
pub use warp::{Traced, WarpChoice, WarpError};

/// A short report has a section for so many kernels at most, and for one fewer if there are more.
const SECTIONS: usize = 3;
/// A kernel with less of the time has one only if it has the first suggestion.
const MAJOR: f64 = 0.1;

/// The lines whose advice the report has led with, each by its kernel and its index in the summary.
type Said = Vec<(usize, usize)>;

impl Report<'_> {
    /// Writes nothing for a whole run in which nothing ran.
    pub fn write_summary(&self, screen: &mut Screen) -> io::Result<()> {
        self.write_ending(screen, "lanescope")?;
        let summaries = self.summaries();
        if summaries.is_empty() {
            return self.write_unprofiled(screen, 0);
        }
        let subject = if self.is_shader() {
            self.profile.command.first().cloned().unwrap_or("a shader".into())
        } else {
            let launches = counted(self.launches.len(), "launch");
            format!("{launches} of {}", counted(summaries.len(), "kernel"))
        };
        screen.paragraph(0, BOLD, &format!("lanescope: {subject}, {}", self.provenance()))?;
        if !self.is_shader() {
            self.write_times(screen, &summaries)?;
        }
        let said = if summaries.iter().any(Summary::has_what_ifs) {
            self.write_suggestions(screen, &summaries)?
        } else {
            self.write_findings(screen, &summaries)?
        };
        let everything = screen.terminal.everything;
        let shown = if everything || self.is_shader() {
            summaries.iter().collect()
        } else {
            self.main_kernels(&summaries)
        };
        let room = match shown.len() {
            _ if everything => Room::UNLIMITED,
            _ if self.is_shader() => Room::OF_SHADER,
            kernels => Room::shared_by(kernels),
        };
        for summary in &shown {
            self.write_kernel(screen, summary, room, &said)?;
        }
        self.write_key(screen, &shown)
    }

    fn write_key(&self, screen: &mut Screen, summaries: &[&Summary]) -> io::Result<()> {
        screen.blank()?;
        let more = "--all shows every kernel and line; --html FILE draws them beside the source";
        screen.clipped(0, &[(BOLD, "Key"), (DIM, more)])?;
        let terms = self.key(summaries, screen.terminal.everything);
        terms.iter().try_for_each(|(term, meaning)| screen.definition(DIM, term, meaning))
    }

    /// Says that the run was cut short, if it was. Every report opens with this.
    fn write_ending(&self, screen: &mut Screen, label: &str) -> io::Result<()> {
        let Some(ending) = self.cut_short() else { return Ok(()) };
        screen.paragraph(0, BAD, &format!("{label}: {ending}"))
    }

    /// The kernel with the first suggestion and the user's own costliest, or else the costliest of all.
    fn main_kernels<'s>(&self, summaries: &'s [Summary]) -> Vec<&'s Summary> {
        let [leading, _] = self.worth_doing(summaries);
        let leads = |summary: &Summary| {
            leading.first().is_some_and(|first| first.summary.kernel == summary.kernel)
        };
        let is_main = |&(summary, share): &(&Summary, f64)| {
            leads(summary) || share >= MAJOR && !self.is_library(summary)
        };
        let each = summaries.iter().zip(overview::shares(summaries)).filter(is_main);
        let mut main: Vec<_> = each.map(|(summary, _)| summary).collect();
        main.sort_by_key(|summary| !leads(summary));
        main.truncate(SECTIONS - usize::from(summaries.len() > SECTIONS));
        if main.is_empty() { vec![&summaries[0]] } else { main }
    }
}
