//! What is kept of some warps beside the counts: traces, the grid map, traffic and paths.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Dim3, Regrouping, Traffic, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Samples {
    /// In order of block and warp.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map: Option<GridMap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regrouping: Option<Regrouping>,
}

/// What one warp issued, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    pub block: Dim3,
    /// Its number in the block.
    pub warp: u32,
    /// The instructions that it issued before the first step. One warp may have several traces.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: u64,
    pub steps: Vec<TraceStep>,
    /// The warp ran on after the last step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub truncated: bool,
}

impl Trace {
    /// The instructions at which its lanes are seen to disagree, in order of issue.
    pub fn splits(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().enumerate().flat_map(|(index, step)| -> Range<usize> {
            let end = step.first + step.len;
            let next = self.steps.get(index + 1).map_or(step.active, |next| next.active);
            if step.on != 0 && step.on != step.active {
                step.first..end
            } else {
                end - usize::from(next != step.active && next & !step.active == 0)..end
            }
        })
    }
}

/// `[first, len, active, on]`: consecutive instructions that the same lanes issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "(usize, usize, u64, u64)", into = "(usize, usize, u64, u64)")]
pub struct TraceStep {
    pub first: usize,
    pub len: usize,
    /// Bit 0 is lane 0.
    pub active: u64,
    /// The active lanes whose guard was true.
    pub on: u64,
}

impl From<(usize, usize, u64, u64)> for TraceStep {
    fn from((first, len, active, on): (usize, usize, u64, u64)) -> TraceStep {
        TraceStep { first, len, active, on }
    }
}

impl From<TraceStep> for (usize, usize, u64, u64) {
    fn from(step: TraceStep) -> Self {
        (step.first, step.len, step.active, step.on)
    }
}

/// Which warps diverge. The three lists have one entry for each cell. A cell that issued nothing
/// was not reached before the run ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GridMap {
    /// Without a `tile`, cell `i` sums the warps from `i * warps_per_cell` on. Warps are numbered
    /// block after block, x fastest.
    pub warps_per_cell: u64,
    /// Each cell sums so many blocks across and down, through all layers. Cells go row by row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tile: Option<[u32; 2]>,
    /// Instructions issued.
    pub executed: Vec<u64>,
    /// Lane slots of those issues that were idle.
    pub idle: Vec<u64>,
    /// Issues of flow control at which a warp parted.
    pub diverged: Vec<u64>,
    /// For each instruction at which some warp's lanes disagreed, where that happened. A large
    /// kernel keeps only those that waste most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub splits: Vec<SplitCells>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SplitCells {
    pub instruction: usize,
    /// In ascending order.
    pub cells: Vec<u32>,
}
