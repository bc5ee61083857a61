//! What other warps would save: threads sorted by path, or blocks of another shape.

use std::collections::HashMap;

use profile::{Dim3, Launch, Profile, Regrouping};
use sass::Operand;

use crate::code::Dependence;
use crate::conditionals::{Counted, Row};
use crate::{Fate, Regroup, Reshape, Totals};

const WARP: u32 = 32;
/// A shape is offered if it saves this share of the instructions.
const WORTHWHILE: f64 = 0.05;

/// For each launch, the sample that speaks for it: its own, that of a launch which counted the
/// same, or else that of the kernel's latest sampled launch before it.
pub fn samples_by_launch(profile: &Profile) -> Vec<Option<&Regrouping>> {
    let (mut by_counts, mut by_kernel) = (HashMap::new(), HashMap::new());
    let each = profile.launches.iter().map(|launch| {
        let same = (launch.kernel, launch.counts);
        if let Some(own) = sample_of(launch) {
            by_counts.insert(same, own);
            by_kernel.insert(launch.kernel, own);
        }
        by_counts.get(&same).or(by_kernel.get(&launch.kernel)).copied()
    });
    each.collect()
}

fn sample_of(launch: &Launch) -> Option<&Regrouping> {
    launch.samples.as_ref()?.regrouping.as_ref().filter(|own| own.executed > 0)
}

/// For threads that do not cooperate. Where no warp parted, there is nothing to gain.
pub fn executed_if_regrouped(totals: &Totals, sample: Option<&Regrouping>) -> Option<u64> {
    if totals.diverged == Some(0) {
        return Some(totals.executed);
    }
    let sample = sample?;
    let scaled = scale(totals.executed, sample.executed_if_regrouped, sample.executed);
    Some(scaled.max(totals.threads.div_ceil(totals.wave.into())).min(totals.executed))
}

/// What memory moves for each thread's access, if caches serve every sector after its first touch.
pub fn bytes_per_access<'a>(samples: impl Iterator<Item = &'a Regrouping>) -> Option<f64> {
    const SECTOR_BYTES: f64 = 32.0;
    let (sectors, accesses) = samples.fold((0.0, 0.0), |(sectors, accesses), own| {
        (sectors + own.distinct_sectors as f64, accesses + own.accesses as f64)
    });
    (accesses > 0.0).then(|| SECTOR_BYTES * sectors / accesses)
}

fn scale(whole: u64, after: u64, before: u64) -> u64 {
    (whole as f64 * after as f64 / before as f64).round() as u64
}

/// Launches of one kernel, each with its totals and the sample that speaks for it.
pub type Sampled<'a> = (&'a Launch, Totals, Option<&'a Regrouping>);

pub fn regroup(launches: &[Sampled]) -> Option<Regroup> {
    let each = launches.iter().map(|(_, totals, sample)| executed_if_regrouped(totals, *sample));
    let executed = each.sum::<Option<u64>>()?;
    let sum = |part: fn(&Regrouping) -> u64| -> f64 {
        launches.iter().filter_map(|(.., sample)| *sample).map(|own| part(own) as f64).sum()
    };
    let threads =
        launches.iter().map(|(own, ..)| own.grid.volume() as f64 * own.block.volume() as f64);
    let followed =
        launches.iter().filter_map(|(own, ..)| sample_of(own)).map(|own| own.threads as f64);
    let sectors = sum(|own| own.sectors);
    (sum(|own| own.threads) > 0.0).then(|| Regroup {
        executed,
        sector_ratio: (sectors > 0.0).then(|| sum(|own| own.sectors_if_regrouped) / sectors),
        sampled: (followed.sum::<f64>() / threads.sum::<f64>()).min(1.0),
    })
}

/// The best other shape, if it is worth the change.
pub fn reshape(counted: &Counted, rows: &[Row], launches: &[Sampled]) -> Option<Reshape> {
    let executed: u64 = launches.iter().map(|(_, totals, _)| totals.executed).sum();
    let best =
        whole_rows(counted, rows, launches, executed).or_else(|| best_tile(counted, launches))?;
    (best.executed as f64 <= executed as f64 * (1.0 - WORTHWHILE)).then_some(best)
}

/// Whether a site depends on `threadIdx.y` or `.z`, and on nothing else that differs in a warp.
pub fn splits_by_row(counted: &Counted, row: &Row) -> bool {
    let dependence = row.site.map(|site| counted.known.dependences[site]).unwrap_or_default();
    dependence.has_any(Dependence::ROW)
        && !dependence.has_any(Dependence::COLUMN | Dependence::DATA | Dependence::LOST)
}

/// With rows of 32, a warp lies in one row, and a branch on the row never splits it.
fn whole_rows(
    counted: &Counted,
    rows: &[Row],
    launches: &[Sampled],
    executed: u64,
) -> Option<Reshape> {
    let by_row =
        rows.iter().filter(|row| row.conditional.fate <= Fate::Exit && splits_by_row(counted, row));
    let saved: u64 =
        by_row.flat_map(|row| &row.conditional.uses).map(|&at| counted.inactive[at]).sum();
    let narrow = launches.iter().filter(|(own, ..)| !own.block.0[0].is_multiple_of(WARP));
    let Dim3([width, height, depth]) = narrow.max_by_key(|(_, totals, _)| totals.idle)?.0.block;
    let block = Dim3([WARP, (width * height / WARP).max(1), depth]);
    (saved > 0)
        .then_some(Reshape { block, executed: executed.saturating_sub(saved / u64::from(WARP)) })
}

/// The samples keep each thread at its place in the grid, which holds only for a kernel that works
/// that place out from both of the block's coordinates.
fn best_tile(counted: &Counted, launches: &[Sampled]) -> Option<Reshape> {
    let operands = || counted.study.code.instructions.iter().flat_map(|own| &own.operands);
    let reads = |name| operands().any(|own| matches!(own, Operand::Word(word) if word == name));
    let shapes = &launches.iter().find_map(|(.., sample)| *sample)?.shapes;
    let estimate = |block: Dim3| {
        let each = launches.iter().map(|(_, totals, sample)| {
            let shape = sample.and_then(|own| {
                Some((own.shapes.iter().find(|own| own.block == block)?, own.executed))
            });
            shape.map_or(totals.executed, |(shape, before)| {
                scale(totals.executed, shape.executed, before)
            })
        });
        Reshape { block, executed: each.fold(0, u64::saturating_add) }
    };
    let best = shapes.iter().map(|shape| estimate(shape.block)).min_by_key(|own| own.executed);
    best.filter(|_| reads("SR_CTAID.X") && reads("SR_CTAID.Y"))
}
