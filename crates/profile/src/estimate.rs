//! How far to trust the counts of a launch that was still running when the run ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// The share of its warps that ran to their end, from 0 to under 1.
    pub share_simulated: f64,
    pub basis: Basis,
}

/// What the counts were made from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Blocks from all over the grid, scaled to the whole of it.
    Sample(Margin),
    /// The first blocks, scaled to the whole grid. The rest may be unlike them.
    FirstBlocks,
    /// What the warps had done so far, not scaled, as most of it was in blocks that had not ended.
    Unscaled,
}

/// Half the width of each figure's 95% confidence interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Margin {
    /// In percent of the instructions issued.
    pub executed: f64,
    /// In percent of the issues that diverged.
    pub diverged: f64,
    /// In percentage points.
    pub branch_efficiency: f64,
    /// In percentage points.
    pub control_flow_efficiency: f64,
}

impl Estimate {
    pub fn margin(&self) -> Option<Margin> {
        match self.basis {
            Basis::Sample(margin) => Some(margin),
            Basis::FirstBlocks | Basis::Unscaled => None,
        }
    }

    pub(crate) fn is_in_range(&self) -> bool {
        let Margin { executed, diverged, branch_efficiency, control_flow_efficiency } =
            self.margin().unwrap_or_default();
        let margins = [executed, diverged, branch_efficiency, control_flow_efficiency];
        (0.0..1.0).contains(&self.share_simulated) && margins.iter().all(|&margin| margin >= 0.0)
    }
}
