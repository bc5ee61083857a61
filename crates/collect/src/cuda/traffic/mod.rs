//! What the sampled blocks ask of the caches, as they ran or with their threads in other warps.

mod cache;
mod coalesce;
mod footprints;

use lanes::{WIDTH, first_lane};
use profile::{Accesses, Traffic};
use sim::{Access, Memory, Space};

use super::paths::WarpPaths;
use super::plan::Plan;
use super::requests::{Dealer, Part};
use cache::Replay;
use coalesce::LINE_BYTES;
use footprints::Footprints;

/// About the most requests that are replayed, which takes a few milliseconds.
const REPLAYED_REQUESTS: usize = 6000;

pub(super) struct Caches<'a> {
    pub plan: &'a Plan,
    /// Of L1, for each warp that a multiprocessor holds.
    pub bytes_per_warp: f64,
}

/// Drops the requests of whole units of `unit` warps, until few enough are left to replay.
pub(super) fn thin(warps: &mut [WarpPaths], unit: usize) {
    let mut units: Vec<_> =
        warps.chunks_mut(unit).filter(|unit| unit[0].requests.is_some()).collect();
    let requests: usize =
        units.iter().flat_map(|unit| unit.iter().map(requests_of)).map(<[_]>::len).sum();
    // Two units are needed to see what blocks share.
    let stride = requests.div_ceil(REPLAYED_REQUESTS).min(units.len() / 2).max(1);
    for (_, unit) in units.iter_mut().enumerate().filter(|(index, _)| index % stride != 0) {
        unit.iter_mut().for_each(|warp| warp.requests = None);
    }
}

fn requests_of(warp: &WarpPaths) -> &[Access] {
    warp.requests.as_ref().map_or(&[], |requests| &requests.kept)
}

impl Caches<'_> {
    fn replay(&self) -> Replay<'_> {
        Replay::new(self.plan, self.bytes_per_warp / LINE_BYTES as f64)
    }

    /// `warps` are in order of block.
    pub fn as_run(&self, warps: &[WarpPaths], memory: &Memory) -> Option<Traffic> {
        let (mut replay, mut footprints) = (self.replay(), Footprints::new(memory));
        let blocks = warps.chunk_by(|a, b| a.id.block == b.id.block);
        let mut count = 0;
        for block in blocks.filter(|block| block[0].requests.is_some()) {
            let block: Vec<_> = block.iter().map(requests_of).collect();
            for access in
                block.iter().copied().flatten().filter(|access| access.space == Space::Global)
            {
                footprints.note(access.instruction, access.addresses[first_lane(access.lanes)]);
            }
            replay.block(&block, |access, line, sectors| {
                footprints.add(count, access, line, sectors)
            });
            count += 1;
        }
        let accesses = replay.finish(|instruction| footprints.array_of(instruction));
        (!accesses.is_empty()).then(|| Traffic {
            blocks: count.into(),
            arrays: footprints.finish(),
            accesses,
        })
    }

    /// Each of `blocks` lists its threads in their new order.
    pub fn rearranged<'a>(
        &self,
        as_run: &Traffic,
        blocks: impl Iterator<Item = Vec<&'a [Part<'a>]>>,
    ) -> Vec<Accesses> {
        let (mut replay, mut dealer) = (self.replay(), Dealer::new(self.plan));
        for threads in blocks {
            let warps: Vec<_> =
                threads.chunks(WIDTH).map(|warp| dealer.warp(warp.iter().copied())).collect();
            replay.block(&warps.iter().map(Vec::as_slice).collect::<Vec<_>>(), |_, _, _| ());
        }
        replay.finish(|instruction| {
            let row = as_run.accesses.binary_search_by_key(&instruction, |row| row.instruction);
            row.map_or(0, |row| as_run.accesses[row].array)
        })
    }
}
