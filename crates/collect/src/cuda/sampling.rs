//! Which launches and warps are looked at closely. It never depends on time or on worker threads.
//!
//! Warps are a stratified sample of whole blocks. Launches are rationed by a token bucket, which
//! fills with the instructions simulated and is drained by each sample's estimated cost.

use lanes::WIDTH;
use profile::{Accesses, Dim3, Samples};
use sim::WarpId;

use super::plan::Plan;
use crate::sampler::{Sampler, TracedWarps};

/// In a kernel's first launches, a sample of warps is traced from the start.
const TRACED_LAUNCHES: u64 = 4;
const TRACED_WARPS: u64 = 32;
/// About the most warps whose threads' paths are followed in one launch.
const FOLLOWED_WARPS: u64 = 256;
/// Following a warp takes memory for each basic block of the kernel, so large kernels get fewer.
const FOLLOWED_BASIC_BLOCKS: u64 = 1 << 17;
/// About the most of those whose requests are kept too.
const RECORDED_WARPS: u64 = 64;
/// Fewer units than this would not show what blocks share.
const FEWEST_UNITS: u64 = 4;

/// Rations sampling over a kernel's launches, so that it stays a small part of the work. Costs are
/// in instructions, as many as could be simulated in that time.
#[derive(Default)]
pub(super) struct Budget {
    launches: u64,
    samples: u64,
    earned: u64,
    spent: u64,
}

/// What each kernel has in hand, and how many instructions it must run to earn one more.
const FIRST_CREDIT: u64 = 3_000_000;
const INSTRUCTIONS_PER_CREDIT: u64 = 16;
/// Each sample is charged this much more than the one before, to keep a long run's profile small.
const RISING_PRICE: u64 = 4000;

impl Budget {
    pub fn earn(&mut self, executed: u64) {
        self.earned = self.earned.saturating_add(executed);
    }

    pub fn pay(&mut self, warps: u64, samples: &Samples) {
        let replay = |rows: &[Accesses]| -> u64 {
            rows.iter().map(|row| 60 * row.requests + 8 * row.sectors).sum()
        };
        let as_run = samples.traffic.as_ref().map_or(0, |traffic| replay(&traffic.accesses));
        let orders = samples
            .regrouping
            .as_ref()
            .map_or(0, |sample| 1 + sample.sorts.len() + sample.shapes.len());
        self.samples += 1;
        self.spent += (1 + orders as u64) * (500 * warps + as_run) + RISING_PRICE * self.samples;
    }

    pub fn next_launch(&mut self, plan: &Plan, grid: Dim3, block: Dim3) -> Sampling {
        let mut sampling = Sampling::none(grid, block);
        (sampling.is_mapped, sampling.is_traced) = (true, self.launches < TRACED_LAUNCHES);
        // Threads that cooperate are not regrouped, so fewer of their paths are needed.
        let wanted = if plan.cooperates { RECORDED_WARPS } else { FOLLOWED_WARPS };
        let warps = wanted
            .min(FOLLOWED_BASIC_BLOCKS / plan.basic_blocks.len() as u64)
            .min(sampling.warps());
        let has_credit = self.spent <= FIRST_CREDIT + self.earned / INSTRUCTIONS_PER_CREDIT;
        // An iteration's later launches may be unlike its first, so some are always followed.
        if has_credit || sampling.is_traced || self.launches.is_power_of_two() {
            let unit = sampling.unit_warps();
            let units = |warps: u64| (warps / unit).max(FEWEST_UNITS);
            let sampler = Sampler::new(sampling.warps() / unit, units(warps));
            let followed = (sampling.warps() / unit).div_ceil(sampler.stride);
            let recorded = (followed / units(RECORDED_WARPS)).max(1);
            sampling.followed = Some(Followed { unit, sampler, recorded });
        }
        self.launches += 1;
        sampling
    }
}

/// Warps are followed in units of whole blocks, one unit in each stride.
#[derive(Clone, Copy)]
struct Followed {
    /// In warps.
    unit: u64,
    /// Of units.
    sampler: Sampler,
    /// Requests are kept of one followed unit in this many.
    recorded: u64,
}

pub(super) struct Sampling {
    pub grid: Dim3,
    pub block: Dim3,
    pub warps_per_block: u64,
    pub is_mapped: bool,
    /// Whether a sample of warps is traced from the start.
    pub is_traced: bool,
    followed: Option<Followed>,
}

impl Sampling {
    pub fn none(grid: Dim3, block: Dim3) -> Sampling {
        let warps_per_block = block.volume().div_ceil(WIDTH as u64);
        Sampling {
            grid,
            block,
            warps_per_block,
            is_mapped: false,
            is_traced: false,
            followed: None,
        }
    }

    pub fn warps(&self) -> u64 {
        self.grid.volume().saturating_mul(self.warps_per_block)
    }

    pub fn number(&self, id: WarpId) -> u64 {
        id.block * self.warps_per_block + u64::from(id.warp)
    }

    pub fn block_coordinates(&self, block: u64) -> Dim3 {
        coordinates(self.grid, block)
    }

    /// A thread's coordinates among all the grid's threads.
    pub fn thread_coordinates(&self, id: WarpId, lane: usize) -> [u64; 3] {
        let Dim3(block) = self.block_coordinates(id.block);
        let Dim3(thread) = coordinates(self.block, u64::from(id.warp) * WIDTH as u64 + lane as u64);
        [0, 1, 2].map(|axis| {
            u64::from(block[axis]) * u64::from(self.block.0[axis]) + u64::from(thread[axis])
        })
    }

    fn traced(&self) -> Option<TracedWarps> {
        self.is_traced.then(|| TracedWarps::new(self.warps(), TRACED_WARPS))
    }

    pub fn traces(&self, id: WarpId) -> bool {
        self.traced().is_some_and(|traced| traced.contains(self.number(id)))
    }

    pub fn follows_any(&self) -> bool {
        self.followed.is_some()
    }

    pub fn follows(&self, id: WarpId) -> bool {
        self.followed.is_some_and(|followed| followed.sampler.picks(self.unit_of(id)))
    }

    /// Of a warp that is followed: whether its requests are kept.
    pub fn records(&self, id: WarpId) -> bool {
        self.followed.is_some_and(|Followed { sampler, recorded, .. }| {
            self.unit_of(id) / sampler.stride % recorded == recorded / 2
        })
    }

    pub fn unit_of(&self, id: WarpId) -> u64 {
        self.followed.map_or(0, |followed| self.number(id) / followed.unit)
    }

    /// No warp after `number` and before this one is traced or followed.
    pub fn next_candidate(&self, number: u64) -> u64 {
        let traced = self.traced().map(|traced| traced.next_candidate(number));
        let followed = self.followed.map(|Followed { unit, sampler, .. }| {
            if sampler.picks(number / unit) {
                number + 1
            } else {
                sampler.next_candidate(number / unit) * unit
            }
        });
        traced.into_iter().chain(followed).min().unwrap_or(u64::MAX)
    }

    /// The blocks with warps that are picked to be traced or followed; of a unit, the first.
    pub fn picked_blocks(&self) -> Vec<u64> {
        let followed = self.followed.iter().flat_map(|&Followed { unit, sampler, .. }| {
            sampler.all_picks(self.warps() / unit).map(move |pick| pick * unit)
        });
        let traced = self.traced().into_iter().flat_map(TracedWarps::picks);
        followed.chain(traced).map(|warp| warp / self.warps_per_block).collect()
    }

    /// The width in threads of the patches that are followed whole, for a block with several rows.
    /// Other block shapes can be tried only within such a patch.
    pub fn patch_width(&self) -> Option<u32> {
        let [width, height, _] = self.block.0;
        let blocks = (WIDTH as u32 / width).max(1);
        let blocks = if self.grid.0[0].is_multiple_of(blocks) { blocks } else { 1 };
        (height > 1).then_some(width * blocks)
    }

    pub fn unit_warps(&self) -> u64 {
        let blocks = self.patch_width().map(|width| u64::from(width / self.block.0[0]));
        blocks.unwrap_or(1) * self.warps_per_block
    }
}

fn coordinates(Dim3([x, y, _]): Dim3, index: u64) -> Dim3 {
    let (x, y) = (u64::from(x), u64::from(y));
    Dim3([index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sampled_warp_lies_before_the_next_candidate() {
        for (blocks, followed) in [(1, None), (300, Some((1, 7))), (41, Some((6, 5)))] {
            let sampling = Sampling {
                is_traced: true,
                followed: followed.map(|(unit, stride)| Followed {
                    unit,
                    sampler: Sampler { stride },
                    recorded: 1,
                }),
                ..Sampling::none(Dim3([blocks, 1, 1]), Dim3([96, 1, 1]))
            };
            let is_sampled = |number: u64| {
                let id = WarpId { block: number / 3, warp: (number % 3) as u32 };
                sampling.traces(id) || sampling.follows(id)
            };
            for number in 0..sampling.warps() {
                assert!(!(number + 1..sampling.next_candidate(number)).any(is_sampled), "{number}");
            }
        }
    }
}
