//! One warp's picture: a column for each lane, and time running down.

mod choice;

use std::collections::BTreeMap;
use std::io;

use profile::Kernel;

use super::screen::{BOLD, CALM, DIM, NOTABLE, PLAIN, Screen};
use crate::Report;
use crate::strokes::{self, Blame, Event, Stroke};
use crate::text::{self, counted, grouped, share};
pub use choice::{Traced, WarpChoice, WarpError};

const ROWS: usize = 60;

impl Report<'_> {
    pub fn write_warp(&self, warp: &Traced, screen: &mut Screen) -> io::Result<()> {
        self.draw(screen, warp, &self.strokes_of(warp))?;
        let siblings = choice::numbers(self.traced().filter(|other| other.index == warp.index));
        screen.paragraph(
            0,
            DIM,
            &format!("Traced, for --launch {} --warp N: {siblings}", warp.index),
        )
    }

    fn draw(&self, screen: &mut Screen, warp: &Traced, strokes: &[Stroke]) -> io::Result<()> {
        let Traced { index, launch, trace, number, .. } = *warp;
        let kernel = self.profile.kernel_of(launch);
        let [x, y, z] = trace.block.0;
        let group = if self.is_shader() { "group" } else { "block" };
        let place = format!("launch {index}, {} {number}, in {group} ({x}, {y}, {z})", self.warp());
        screen.clipped(0, &[(BOLD, &self.short_names[launch.kernel]), (DIM, &place)])?;
        let scale: String = (0..launch.wave).step_by(8).map(|lane| format!("{lane:<8}")).collect();
        screen.clipped(2, &[(DIM, &scale), (DIM, "issued")])?;
        let rows: Vec<_> = strokes
            .chunk_by(|one, next| (one.active, one.working) == (next.active, next.working))
            .collect();
        let wanted = match &warp.aim {
            Some((_, blame)) if !screen.terminal.everything => around(&rows, blame),
            _ => (0..rows.len()).collect(),
        };
        if trace.skipped > 0 {
            let before = counted(trace.skipped, "instruction");
            screen.paragraph(2, DIM, &format!("The trace starts after {before}."))?;
        }
        let mut next = 0;
        for at in wanted.into_iter().take(screen.terminal.at_most(ROWS)) {
            if at > next {
                screen.paragraph(2, DIM, &format!("⋮ {} left out", counted(at - next, "row")))?;
            }
            self.draw_row(screen, kernel, launch.wave, rows[at])?;
            next = at + 1;
        }
        screen.more(2, rows.len() - next, "row")?;
        if trace.truncated {
            screen.paragraph(2, DIM, "The trace ends here, though it ran on.")?;
        }
        let slots = issued(strokes) * u64::from(launch.wave);
        let idle = share(strokes::idle(strokes, launch.wave), slots);
        screen.blank()?;
        let key = format!("█ working   ░ predicated off   · inactive   {idle} of these slots idle");
        screen.paragraph(0, PLAIN, &key)?;
        let Some((place, blame)) = &warp.aim else { return Ok(()) };
        let idle = share(blame.iter().map(|stroke| stroke.idle).sum(), slots);
        let reason =
            format!("{place} idles {idle} of them; no traced {} loses more to it.", self.warp());
        screen.paragraph(0, PLAIN, &reason)
    }

    fn draw_row(
        &self,
        screen: &mut Screen,
        kernel: &Kernel,
        wave: u32,
        row: &[Stroke],
    ) -> io::Result<()> {
        let last = row[row.len() - 1];
        let lane = |lane: u32| match (last.working >> lane & 1, last.active >> lane & 1) {
            (1, _) => '█',
            (_, 1) => '░',
            _ => '·',
        };
        let lanes: String = (0..wave).map(lane).collect();
        let count = format!("{:>6}", grouped(issued(row)));
        screen
            .clipped(2, &[(CALM, &lanes), (PLAIN, &count), (PLAIN, &self.busiest(kernel, row))])?;
        let Some(event) = last.event else { return Ok(()) };
        let instruction = &kernel.instructions[last.first + last.len - 1];
        let cause = match self.position_of(instruction) {
            _ if !matches!(event, Event::Splits | Event::Exits) => String::new(),
            Some(position) => {
                format!("{}  {}", text::place(self.profile, position), instruction.text)
            }
            None => format!("{}  {}", text::offset(instruction), instruction.text),
        };
        let label = format!("{:─^width$}", format!(" {} ", event.phrase()), width = wave as usize);
        let cause = if cause.is_empty() { cause } else { format!("{:8}{cause}", "") };
        screen.clipped(2, &[(NOTABLE, &label), (DIM, &cause)])
    }

    /// The line that most of a row's instructions come from, or else its first instruction.
    fn busiest(&self, kernel: &Kernel, row: &[Stroke]) -> String {
        let mut lines = BTreeMap::<_, usize>::new();
        let code = row.iter().flat_map(|step| &kernel.instructions[step.first..][..step.len]);
        for position in code.filter_map(|instruction| self.position_of(instruction)) {
            *lines.entry(position).or_default() += 1;
        }
        match lines.into_iter().max_by_key(|&(_, count)| count) {
            Some((position, _)) => {
                let source = text::source(self.profile, Some(position));
                format!("{}  {source}", text::place(self.profile, position))
            }
            None => {
                let first = &kernel.instructions[row[0].first];
                format!("{}  {}", text::offset(first), first.text)
            }
        }
    }
}

fn issued(strokes: &[Stroke]) -> u64 {
    strokes.iter().map(|stroke| stroke.len as u64).sum()
}

/// The rows in which a line splits the warp or keeps lanes idle, with their neighbours.
fn around(rows: &[&[Stroke]], mut blame: &[Blame]) -> Vec<usize> {
    let mut is_blamed = Vec::new();
    for row in rows {
        let (its, later) = blame.split_at(row.len());
        is_blamed.push(its.iter().any(|stroke| stroke.splits || stroke.idle > 0));
        blame = later;
    }
    let is_near =
        |&at: &usize| is_blamed[at.saturating_sub(1)..rows.len().min(at + 2)].contains(&true);
    (0..rows.len()).filter(is_near).collect()
}
