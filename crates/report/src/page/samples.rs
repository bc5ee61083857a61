//! The page's pictures of one launch: its traced warps, and the map of its grid.

use profile::{Dim3, GridMap, Launch, Pixels, SplitCells};
use serde::Serialize;

use crate::Report;
use crate::strokes::{self, Stroke, strokes, warp_number};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Samples {
    launch: usize,
    grid: Dim3,
    warps_per_block: u64,
    pixels: Option<Pixels>,
    picture: Option<String>,
    traces: Vec<Trace>,
    map: Option<Map>,
}

#[derive(Serialize)]
struct Trace {
    number: u64,
    idle: u64,
    truncated: bool,
    /// First instruction, length, active and working lanes, and what happens next. The masks are
    /// in hexadecimal, since JavaScript's numbers hold only 53 bits.
    strokes: Vec<(usize, usize, String, String, Option<&'static str>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Map {
    warps_per_cell: u64,
    /// In thousandths of each cell's lane slots.
    idle: Vec<u64>,
    diverged: Vec<u64>,
    splits: Vec<SplitCells>,
}

/// Many more launches are sampled for their paths alone.
pub fn pictured(launch: &Launch) -> Option<&profile::Samples> {
    launch.samples.as_deref().filter(|samples| !samples.traces.is_empty() || samples.map.is_some())
}

impl Report<'_> {
    pub(super) fn samples(&self, index: usize) -> Option<Samples> {
        let launch = &self.profile.launches[index];
        let picture = launch.shading.as_ref().and_then(|shading| shading.picture.clone());
        let samples = pictured(launch);
        if samples.is_none() && picture.is_none() {
            return None;
        }
        let traces = samples.iter().flat_map(|samples| &samples.traces).map(|trace| {
            let strokes = strokes(self.profile.kernel_of(launch), trace);
            let row = |&Stroke { first, len, active, working, event }| {
                let event = event.map(strokes::Event::phrase);
                (first, len, format!("{active:#x}"), format!("{working:#x}"), event)
            };
            Trace {
                number: warp_number(launch, trace),
                idle: strokes::idle(&strokes, launch.wave),
                truncated: trace.truncated,
                strokes: strokes.iter().map(row).collect(),
            }
        });
        // A mesh's waves lie on no grid, so its picture is shown without a map.
        let draw = launch.shading.as_ref().and_then(|shading| shading.draw);
        let whole = draw.map(|draw| Pixels { size: draw.size, tile: draw.size, upward: false });
        Some(Samples {
            launch: index,
            grid: launch.grid,
            warps_per_block: launch.warps_per_block(),
            pixels: launch.pixels.or(whole),
            picture,
            traces: traces.collect(),
            map: samples
                .filter(|_| draw.is_none())
                .and_then(|samples| samples.map.as_ref())
                .map(|map| Map::of(map, launch.wave)),
        })
    }
}

impl Map {
    fn of(map: &GridMap, wave: u32) -> Map {
        let share = |(&idle, &executed): (&u64, &u64)| {
            (1000.0 * idle as f64 / (executed.max(1) as f64 * f64::from(wave))).ceil() as u64
        };
        Map {
            warps_per_cell: map.warps_per_cell,
            idle: map.idle.iter().zip(&map.executed).map(share).collect(),
            diverged: map.diverged.clone(),
            splits: map.splits.clone(),
        }
    }
}
