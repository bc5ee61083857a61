//! How far to trust a sum of launches, some of which were estimated.

use profile::{Basis, Estimate, Launch, Margin, Profile};

use crate::Totals;

/// `None` if all are exact. The exact launches narrow the margins by their part of the sum.
pub fn of_sum(profile: &Profile, launches: &[usize], sum: &Totals) -> Option<Estimate> {
    let each = || launches.iter().map(|&index| &profile.launches[index]);
    let mut basis = None;
    for (launch, estimate) in each().filter_map(|launch| Some((launch, launch.estimate?))) {
        basis = Some(match (basis.unwrap_or(Basis::Sample(Margin::default())), estimate.basis) {
            (Basis::Sample(so_far), Basis::Sample(margin)) => {
                Basis::Sample(widened(so_far, margin, &Totals::of_launch(profile, launch), sum))
            }
            (Basis::Unscaled, _) | (_, Basis::Unscaled) => Basis::Unscaled,
            _ => Basis::FirstBlocks,
        });
    }
    let simulated = |launch: &Launch| launch.warps() as f64 * launch.share_simulated();
    let warps: f64 = each().map(|launch| launch.warps() as f64).sum();
    Some(Estimate { basis: basis?, share_simulated: each().map(simulated).sum::<f64>() / warps })
}

fn widened(so_far: Margin, margin: Margin, launch: &Totals, sum: &Totals) -> Margin {
    let part = |of: fn(&Totals) -> u64| of(launch) as f64 / of(sum).max(1) as f64;
    let executed = part(|totals| totals.executed);
    Margin {
        executed: so_far.executed + margin.executed * executed,
        diverged: so_far.diverged + margin.diverged * part(|totals| totals.diverged.unwrap_or(0)),
        branch_efficiency: so_far.branch_efficiency
            + margin.branch_efficiency * part(Totals::branch_targets),
        control_flow_efficiency: so_far.control_flow_efficiency
            + margin.control_flow_efficiency * executed,
    }
}
