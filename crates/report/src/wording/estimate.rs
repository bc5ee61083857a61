//! What is said of figures that were scaled from part of a launch.

use analysis::Summary;
use profile::{Basis, Estimate};

use crate::Report;

/// Two significant digits, and never 100% or, unless it is, 0%.
fn share_simulated(estimate: Estimate) -> String {
    let percent = (100.0 * estimate.share_simulated).min(99.0);
    let decimals = if percent > 0.0 { (1.0 - percent.log10().floor()) as usize } else { 0 };
    format!("{percent:.decimals$}%")
}

/// Rounded up, so that a margin is never understated.
pub fn margin(value: f64) -> String {
    format!("±{:.1}", (value * 10.0).ceil().max(1.0) / 10.0)
}

impl Report<'_> {
    /// What a kernel's figures rest on, unless they are exact.
    pub(crate) fn estimate_remark(&self, summary: &Summary) -> Option<String> {
        let (estimate, warps) = (summary.estimate?, format!("{}s", self.warp()));
        let share = share_simulated(estimate);
        Some(match estimate.basis {
            Basis::Sample(margins) => format!(
                "Estimated from {share} of its {warps}, taken from all over the grid. At 95% \
                 confidence: instructions {}%, idle slots and control-flow efficiency {} points, \
                 branch efficiency {}.",
                margin(margins.executed),
                margin(margins.control_flow_efficiency),
                margin(margins.branch_efficiency),
            ),
            Basis::FirstBlocks => format!(
                "Estimated from the first {share} of its {warps}. The rest may be unlike them, so \
                 no margin can be given."
            ),
            Basis::Unscaled => format!(
                "These figures are only what its {warps} had done when the run ended, with {share} \
                 of them finished. They are not scaled to the grid, and give no time."
            ),
        })
    }
}
