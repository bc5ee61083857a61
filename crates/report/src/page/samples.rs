//! The page's pictures of one launch: its traced warps, and the map of its grid.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use analysis::{Line, Summary};
use profile::{Cells, Dim3, GridMap, Launch, Pixels};
use serde::Serialize;

use crate::Report;
use crate::strokes::{self, Stroke, strokes, warp_number};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Samples {
    grid: Dim3,
    block: Dim3,
    warps_per_block: u64,
    pixels: Option<Pixels>,
    picture: Option<String>,
    traces: Vec<Trace>,
    map: Option<Map>,
    /// One for each of the view's lines.
    lines: Vec<LinePictures>,
}

#[derive(Serialize)]
struct Trace {
    number: u64,
    cell: Option<u64>,
    idle: u64,
    skipped: u64,
    truncated: bool,
    /// First instruction, length, active and working lanes, and what happens next. The masks are
    /// in hexadecimal, since JavaScript's numbers hold only 53 bits.
    strokes: Vec<(usize, usize, String, String, Option<&'static str>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Map {
    warps_per_cell: u64,
    tile: Option<[u32; 2]>,
    /// In thousandths of each cell's lane slots. `None` where the run ended before any of it ran.
    idle: Vec<Option<u64>>,
    diverged: Vec<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LinePictures {
    /// Those in which it is known to have split.
    cells: BTreeSet<u32>,
    /// False if the map lacks one of its splits.
    is_complete: bool,
    /// The trace that loses most to it, and the stroke in which that first splits there.
    trace: Option<(usize, usize)>,
}

/// Many more launches are sampled for their paths alone.
pub fn pictured(launch: &Launch) -> Option<&profile::Samples> {
    launch.samples.as_deref().filter(|samples| !samples.traces.is_empty() || samples.map.is_some())
}

impl Report<'_> {
    /// `summary` is that of the launch alone.
    pub(super) fn samples(&self, index: usize, summary: &Summary) -> Option<Samples> {
        let launch = &self.profile.launches[index];
        let picture = launch.shading.as_ref().and_then(|shading| shading.picture.clone());
        let samples = pictured(launch);
        if samples.is_none() && picture.is_none() {
            return None;
        }
        // A mesh's waves lie on no grid, so its picture is shown without a map.
        let draw = launch.shading.as_ref().and_then(|shading| shading.draw);
        let whole = draw.map(|draw| Pixels { size: draw.size, tile: draw.size, upward: false });
        let map = samples.filter(|_| draw.is_none()).and_then(|samples| samples.map.as_ref());
        let traces = samples.iter().flat_map(|samples| &samples.traces);
        let drawn = traces.filter(|trace| !trace.steps.is_empty()).map(|trace| Drawn {
            trace,
            strokes: strokes(self.profile.kernel_of(launch), trace),
            splits: trace.splits().collect(),
        });
        let drawn: Vec<_> = drawn.collect();
        let splits = map.iter().flat_map(|map| &map.splits);
        let splits = splits.map(|split| (split.instruction, &split.cells[..])).collect();
        let of_line = |line| LinePictures::of(summary, line, &splits, &drawn);
        Some(Samples {
            grid: launch.grid,
            block: launch.block,
            warps_per_block: launch.warps_per_block(),
            pixels: launch.pixels.or(whole),
            picture,
            traces: drawn.iter().map(|drawn| Trace::of(drawn, launch, map)).collect(),
            map: map.map(|map| Map::of(map, launch.wave)),
            lines: summary.lines.iter().map(of_line).collect(),
        })
    }
}

struct Drawn<'a> {
    trace: &'a profile::Trace,
    strokes: Vec<Stroke>,
    splits: BTreeSet<usize>,
}

impl Trace {
    fn of(Drawn { trace, strokes, .. }: &Drawn, launch: &Launch, map: Option<&GridMap>) -> Trace {
        let row = |&Stroke { first, len, active, working, event }| {
            let event = event.map(strokes::Event::phrase);
            (first, len, format!("{active:#x}"), format!("{working:#x}"), event)
        };
        let number = warp_number(launch, trace);
        Trace {
            number,
            cell: map.map(|map| Cells::of(launch, map).find(number.min(launch.warps() - 1)).0),
            idle: strokes::idle(strokes, launch.wave),
            skipped: trace.skipped,
            truncated: trace.truncated,
            strokes: strokes.iter().map(row).collect(),
        }
    }
}

impl Map {
    fn of(map: &GridMap, wave: u32) -> Map {
        let share = |(&idle, &executed): (&u64, &u64)| {
            let slots = executed as f64 * f64::from(wave);
            (executed > 0).then(|| (1000.0 * idle as f64 / slots).round_ties_even() as u64)
        };
        Map {
            warps_per_cell: map.warps_per_cell,
            tile: map.tile,
            idle: map.idle.iter().zip(&map.executed).map(share).collect(),
            diverged: map.diverged.clone(),
        }
    }
}

impl LinePictures {
    /// `splits` has the cells of each instruction.
    fn of(
        summary: &Summary,
        line: &Line,
        splits: &HashMap<usize, &[u32]>,
        traces: &[Drawn],
    ) -> LinePictures {
        let conditionals = || line.conditionals.iter().map(|&index| &summary.conditionals[index]);
        let steered: BTreeSet<_> = conditionals().flat_map(|it| &it.uses).copied().collect();
        let showing = traces.iter().enumerate().filter(|(_, it)| !it.splits.is_disjoint(&steered));
        let losses = showing.filter_map(|(index, drawn)| {
            let blame = strokes::blame(&drawn.strokes, &steered);
            let idle: u64 = blame.iter().map(|stroke| stroke.idle).sum();
            Some((Reverse(idle), index, blame.iter().position(|stroke| stroke.splits)?))
        });
        LinePictures {
            cells: steered
                .iter()
                .filter_map(|at| splits.get(at).copied())
                .flatten()
                .copied()
                .collect(),
            is_complete: conditionals()
                .filter(|conditional| conditional.split > Some(0))
                .all(|conditional| conditional.uses.iter().any(|at| splits.contains_key(at))),
            trace: losses.min().map(|(_, index, stroke)| (index, stroke)),
        }
    }
}
