//! One kernel's section: its branch statistics, its conditionals and its hottest lines.

use std::io;

use analysis::{HotLine, Spent, Summary};

use super::Said;
use super::screen::{Align, BOLD, CALM, DIM, NOTABLE, PLAIN, Screen};
use crate::overview::TRIVIAL;
use crate::text::{self, counted, grouped, percent, share};
use crate::{Report, wording};

const BAR_WIDTH: f64 = 24.0;
const NAME_BESIDE_SHAPE: usize = 28;
/// A line with less of its kernel's time and instructions is not hot.
const HOT: f64 = 0.05;

/// How much of each kind a section may hold.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub conditionals: usize,
    /// Of advice.
    pub sentences: usize,
    pub hot_lines: usize,
    /// For conditionals that idle few lanes, and for the instruction that diverged most.
    pub has_details: bool,
}

impl Room {
    pub const UNLIMITED: Room = Room::new(usize::MAX, usize::MAX, usize::MAX, true);
    pub const OF_SHADER: Room = Room::new(6, 6, 0, true);

    /// For each of the sections on one screen.
    pub fn shared_by(kernels: usize) -> Room {
        match kernels {
            1 => Room::new(5, 2, 4, true),
            2 => Room::new(3, 1, 3, false),
            _ => Room::new(2, 1, 2, false),
        }
    }

    const fn new(
        conditionals: usize,
        sentences: usize,
        hot_lines: usize,
        has_details: bool,
    ) -> Room {
        Room { conditionals, sentences, hot_lines, has_details }
    }
}

impl Report<'_> {
    pub(super) fn write_kernel(
        &self,
        screen: &mut Screen,
        summary: &Summary,
        room: Room,
        said: &Said,
    ) -> io::Result<()> {
        screen.blank()?;
        let kernel = self.kernel(summary);
        let name = &self.short_names[summary.kernel];
        let shape = self.shape(summary);
        if name.len() <= NAME_BESIDE_SHAPE {
            screen.clipped(0, &[(BOLD, name), (DIM, &shape)])?;
        } else {
            screen.clipped(0, &[(BOLD, name)])?;
            screen.clipped(2, &[(DIM, &shape)])?;
        }
        if screen.terminal.everything && name.contains(['…', '#']) {
            screen.paragraph(2, DIM, &kernel.name)?;
        }
        if let Some(callers) = self.launched_from(summary, screen.terminal.everything) {
            screen.paragraph(2, DIM, &callers)?;
        }
        if let Some(remark) = self.estimate_remark(summary) {
            screen.paragraph(2, NOTABLE, &remark)?;
        }
        self.write_bars(screen, summary)?;
        screen.paragraph(2, PLAIN, &idleness(summary))?;
        if screen.terminal.everything || summary.time.is_none() {
            screen.paragraph(2, PLAIN, &text::cost(summary))?;
        }
        self.write_conditionals(screen, summary, room, said)?;
        self.write_hot_lines(screen, summary, room.hot_lines)?;
        let memory = wording::memory_remarks(self, summary, screen.terminal.everything);
        let mut remarks = memory.into_iter().chain(self.remarks(summary));
        remarks.try_for_each(|remark| screen.paragraph(2, PLAIN, &remark))
    }

    fn write_bars(&self, screen: &mut Screen, summary: &Summary) -> io::Result<()> {
        let bars = self.outcomes(summary);
        let per_warp = |count| format!("{:.2}", count as f64 / summary.warps.max(1) as f64);
        let most = bars.iter().map(|&(_, count)| count).max().unwrap_or(0);
        let (digits, places) = (grouped(most).len(), per_warp(most).len());
        for (label, count) in bars {
            let (total, each, warp) = (grouped(count), per_warp(count), self.warp());
            let mut figures = format!("{label:9}  {total:>digits$}");
            if !self.is_partial(summary) {
                figures += &format!("  {each:>places$} per {warp}");
            }
            let length = (BAR_WIDTH * count as f64 / summary.totals.flow.max(1) as f64).ceil();
            let style = if label == "diverged" { NOTABLE } else { CALM };
            screen.clipped(2, &[(PLAIN, &figures), (style, &"█".repeat(length as usize))])?;
        }
        Ok(())
    }

    fn write_hot_lines(
        &self,
        screen: &mut Screen,
        summary: &Summary,
        most: usize,
    ) -> io::Result<()> {
        let (executed, everything) = (summary.totals.executed as f64, screen.terminal.everything);
        let is_hot = |line: &&HotLine| {
            let Spent { time, instructions } = line.spent;
            let takes_time = time >= TRIVIAL || !summary.has_what_ifs();
            everything || !line.passes_on && takes_time && time.max(instructions / executed) >= HOT
        };
        let lines: Vec<_> = summary.hot_lines.iter().filter(is_hot).take(most).collect();
        if lines.is_empty() {
            return Ok(());
        }
        let of_all = |instructions: f64| percent(100.0 * instructions / executed);
        let rows = lines.iter().map(|line| {
            let (place, source) = self.located(summary, line.position, line.instruction);
            let time = summary.has_what_ifs().then(|| percent(100.0 * line.spent.time));
            let calls = Some(line.in_calls.instructions).filter(|&issued| issued > 0.0);
            [
                place,
                time.unwrap_or_default(),
                of_all(line.spent.instructions),
                calls.map(of_all).unwrap_or_default(),
                source.to_owned(),
            ]
        });
        let (left, right) = (Align::Left, Align::Right);
        let head = [
            ("hottest", left),
            ("time", right),
            ("instructions", right),
            ("in calls", right),
            ("source", left),
        ];
        screen.table(2, head, rows)
    }
}

/// Where no lane is idle, Nsight's two efficiencies add nothing.
fn idleness(summary: &Summary) -> String {
    let totals = summary.totals;
    if totals.idle == 0 {
        return format!("no idle lanes in {}", counted(totals.executed, "instruction"));
    }
    let branch = totals.branch_efficiency().map_or("n/a".into(), percent);
    let flow = totals.control_flow_efficiency().map_or("n/a".into(), percent);
    let idle = share(totals.idle, totals.slots());
    format!(
        "{idle} of lane slots idle (branch efficiency {branch}, control-flow efficiency {flow})"
    )
}
