//! The table of a kernel's conditionals, with what is said under each row.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::io;

use analysis::{FEW_SLOTS, Fate, Line, Remedy, Summary, TripBin};

use super::Said;
use super::kernel::Room;
use super::screen::{Align, DIM, PLAIN, Screen, aligned};
use crate::Report;
use crate::text::{self, counted, grouped, share};

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

impl Report<'_> {
    pub(super) fn write_conditionals(
        &self,
        screen: &mut Screen,
        summary: &Summary,
        room: Room,
        said: &Said,
    ) -> io::Result<()> {
        let (everything, is_library) = (screen.terminal.everything, self.is_library(summary));
        let is_folded = |line: &Line| {
            let in_library = line.position.is_some_and(|at| self.profile.file_of(at).library);
            !everything
                && (line.fate == Fate::Removed && line.wasted == 0 || in_library && !is_library)
        };
        let kept = summary.lines.iter().enumerate().filter(|(_, line)| !is_folded(line));
        let kept: Vec<_> = kept.collect();
        let is_costly =
            |line: &Line| line.wasted as f64 >= FEW_SLOTS * summary.totals.slots() as f64;
        let has_row = |&(place, &(_, line)): &(usize, &(usize, &Line))| {
            room.has_details || place == 0 || is_costly(line) || line.advice.is_worth_trying()
        };
        let shown = kept.iter().enumerate().filter(has_row).map(|(_, &line)| line);
        let shown: Vec<_> = shown.take(room.conditionals).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let table = self.table_of(summary, shown.iter().map(|&(_, line)| line));
        screen.clipped(2, &[(DIM, &table[0])])?;
        let (mut sentences, mut histograms) = (HashSet::new(), 0);
        for (place, (&(index, line), row)) in shown.iter().zip(&table[1..]).enumerate() {
            screen.clipped(2, &[(PLAIN, row)])?;
            if everything || room.has_details && place == 0 && line.position.is_some() {
                self.write_instructions(screen, summary, line)?;
            }
            let trips = line.prospect.as_ref().map_or(&[][..], |prospect| &prospect.trips);
            if !trips.is_empty() && (everything || is_costly(line) && histograms == 0) {
                write_histogram(screen, trips)?;
                histograms += 1;
            }
            let estimates = match summary.has_what_ifs() {
                true => self.cures_tried(summary, line).filter(|_| everything),
                false => text::as_select(summary, line, self.warp()),
            };
            if let Some(estimates) = estimates.filter(|_| everything || line.wasted > 0) {
                screen.paragraph(6, DIM, &estimates)?;
            }
            let advice = self.advice(summary, line);
            let is_news = !said.contains(&(summary.kernel, index))
                && (self.is_shader() || is_notable(line, place == 0))
                && sentences.len() < room.sentences;
            if everything || is_news && sentences.insert(advice.clone()) {
                screen.paragraph(6, PLAIN, &advice)?;
            }
        }
        screen.more(2, if room.has_details { kept.len() - shown.len() } else { 0 }, "line")
    }

    fn table_of<'s>(
        &self,
        summary: &Summary,
        lines: impl Iterator<Item = &'s Line>,
    ) -> Vec<String> {
        let rows = lines.map(|line| {
            [
                self.place_of(summary, line),
                text::fate(summary, line),
                text::splits(line).unwrap_or("-".into()),
                share(line.wasted, summary.totals.slots()),
                text::at_best(summary, line).unwrap_or_default(),
                self.text_of(summary, line).to_owned(),
            ]
        });
        let (left, right) = (Align::Left, Align::Right);
        let head = [
            ("conditional", left),
            ("became", left),
            ("split", right),
            ("idle", right),
            ("at best", right),
            ("source", left),
        ];
        aligned(head, rows)
    }

    /// Those of a line's instructions that diverged, the most often first.
    fn write_instructions(
        &self,
        screen: &mut Screen,
        summary: &Summary,
        line: &Line,
    ) -> io::Result<()> {
        let uses = line.conditionals.iter().flat_map(|&index| &summary.conditionals[index].uses);
        let mut diverged: Vec<_> = BTreeSet::from_iter(uses)
            .into_iter()
            .filter_map(|&index| Some((index, summary.instructions[index].diverged?)))
            .filter(|&(_, diverged)| diverged > 0)
            .collect();
        diverged.sort_by_key(|&(_, diverged)| Reverse(diverged));
        for &(index, diverged) in diverged.iter().take(screen.terminal.at_most(1)) {
            let instruction = &self.kernel(summary).instructions[index];
            let (offset, code) =
                (text::offset(instruction), text::shortened(&instruction.text, 48));
            let issues = counted(summary.instructions[index].executed, "time");
            let row = format!("{offset}  {code}  diverged {} of {issues}", grouped(diverged));
            screen.clipped(6, &[(DIM, &row)])?;
        }
        Ok(())
    }
}

/// Whether a line's advice earns its place in a short report. Only the first is told to be left alone.
fn is_notable(line: &Line, is_first: bool) -> bool {
    line.advice.judgement().is_some_and(|judgement| match judgement.remedy {
        Remedy::LeaveAlone(_) => {
            is_first && (line.wasted > 0 || line.split > Some(0) || judgement.unused.is_some())
        }
        _ => true,
    })
}

fn write_histogram(screen: &mut Screen, bins: &[TripBin]) -> io::Result<()> {
    let tallest = bins.iter().map(|bin| bin.share).fold(0.0, f64::max);
    let (mut trips, mut threads) = ("trips in all".to_owned(), "of threads  ".to_owned());
    for bin in bins {
        let (range, share) = (text::trips(bin), bin.share);
        let height = HEIGHTS[(share / tallest * (HEIGHTS.len() - 1) as f64).round() as usize];
        let bar = format!("{height} {}", text::trip_share(bin));
        let width = range.len().max(bar.chars().count());
        trips += &format!("  {range:width$}");
        threads += &format!("  {bar:width$}");
    }
    screen.clipped(6, &[(DIM, trips.trim_end())])?;
    screen.clipped(6, &[(PLAIN, threads.trim_end())])
}
