//! A launch's time: the busiest part of the GPU against the longest chain of waits.
//!
//! It is a bottleneck model. Throughput gives one bound, from the cycles that each unit is busy.
//! Latency gives another, from the blocks that follow one another in one place on a multiprocessor.
//! The two are joined by a p-norm, whose fitted power stands for queueing.

use super::demand::{Demand, Resource, Scope};
use super::fetch::Fetch;
use super::gpu::{DRAM_LATENCY, L1_LATENCY, SCHEDULERS_PER_MULTIPROCESSOR};
use super::memory::{Delay, Hierarchy};
use super::operation::Kind;
use super::workload::Workload;
use super::{Model, busiest, latency, side_by_side, soft_max};
use crate::Limit;

/// What a kernel takes that does next to nothing, with the first fetch of its code and parameters.
const LAUNCH_MICROSECONDS: f64 = 1.85;
/// Of a multiprocessor, to start a block and each of its warps.
const DISPATCH_CYCLES: [f64; 2] = [156.0, 5.7];

/// From the end of one block to the start of the next in its place.
const TURNAROUND_CYCLES: f64 = 250.0;
/// A block waits for its slowest warp's loads: this much longer for each doubling of its warps.
const SLOWEST_WARP: f64 = 0.05;
/// The powers of [`soft_max`] between throughput and waits. Waits for loads hide less, and warps
/// that barriers keep in step hide least.
const QUEUEING: f64 = 3.1;
const QUEUEING_FOR_LOADS: f64 = 0.6;
const QUEUEING_IN_STEP: f64 = 2.2;
/// The power between all that and the supply of blocks and code.
const FRONT_OVERLAP: f64 = 7.0;

/// One launch, priced.
pub struct Estimate {
    pub microseconds: f64,
    /// The cycles of each part where it is busiest, and of them all.
    busy: Demand,
    throughput: f64,
    chain: Chain,
    /// For each instruction that issued.
    demands: Vec<(usize, Demand)>,
    /// For each instruction, the cycles that warps spend issuing it and waiting for it.
    waits: Vec<f64>,
}

/// The blocks that follow one another in one place on a multiprocessor, had they the GPU to themselves.
struct Chain {
    cycles: f64,
    /// The share of a warp's time that it waits for memory.
    on_memory: f64,
    /// Most of it is a warp that runs far longer than the others.
    is_one_warps: bool,
}

impl Model {
    pub fn time(&self, workload: &Workload) -> Estimate {
        let hierarchy = Hierarchy::new(self, workload, false);
        let mut delays = vec![Delay::default(); workload.work.len()];
        let demands: Vec<_> =
            self.demands(workload, &hierarchy, |at, delay| delays[at] = delay).collect();
        let demand = demands.iter().map(|(_, demand)| *demand).sum::<Demand>() + workload.extra;
        let blocks = (workload.blocks / self.gpu.multiprocessors).ceil();
        let dispatch =
            DISPATCH_CYCLES[0].max(DISPATCH_CYCLES[1] * workload.warps_per_block) * (blocks - 1.0);
        let uneven = demands.iter().filter(|&&(at, _)| workload.is_uneven(at));
        let (issues, uneven) = uneven.fold((0.0, Demand::default()), |sum, &(at, demand)| {
            (sum.0 + workload.work[at].issues, sum.1 + demand)
        });
        let busy = self.on_busiest_multiprocessor(
            workload,
            demand,
            uneven * (workload.executed() / f64::max(issues, 1.0)),
        );
        let throughput = side_by_side(busy);

        let waits = latency::cycles(self, workload, &delays);
        let latencies: Vec<_> = delays.iter().map(|delay| delay.near + delay.far).collect();
        let has_barrier = demands.iter().any(|&(at, _)| self.operations[at].kind == Kind::Barrier);
        let chain =
            self.longest_chain(workload, &waits, &latencies, throughput / blocks, has_barrier);

        // Nothing is busy until the first data has come, and a warp queues only behind others.
        let first_wait = latencies.iter().copied().fold(0.0, f64::max).min(DRAM_LATENCY);
        let others =
            1.0 - (blocks.min(workload.resident_blocks) * workload.warps_per_block).recip();
        let power = if has_barrier {
            QUEUEING_IN_STEP
        } else {
            QUEUEING - QUEUEING_FOR_LOADS * chain.on_memory
        };
        let queued =
            soft_max([(throughput + first_wait) * others, chain.cycles], power).max(throughput);
        let fetch = Fetch::of(self, workload);
        let cycles =
            soft_max([queued, dispatch + first_wait, fetch.cycles], FRONT_OVERLAP) + fetch.delay;
        Estimate {
            microseconds: LAUNCH_MICROSECONDS + cycles / self.gpu.cycles_per_microsecond,
            busy: busy
                + Demand::of_pipe(Resource::Dispatch, dispatch)
                + Demand::of_pipe(Resource::Fetch, fetch.cycles),
            throughput: throughput.max(dispatch).max(fetch.cycles),
            chain,
            demands,
            waits,
        }
    }

    /// The cycles of each part where most work falls: on the multiprocessor with the last or the
    /// largest block, and there on the scheduler with most warps.
    /// That block's further work is priced as `uneven` is, which stands for as many instructions as `all`.
    fn on_busiest_multiprocessor(
        &self,
        workload: &Workload,
        all: Demand,
        uneven: Demand,
    ) -> Demand {
        let blocks = (workload.blocks / self.gpu.multiprocessors).ceil();
        let most =
            (all * blocks + uneven * (workload.skew.largest_block - 1.0)) * workload.blocks.recip();
        let warps = blocks * workload.warps_per_block;
        let of_warps = (warps / SCHEDULERS_PER_MULTIPROCESSOR).ceil() / warps;
        all.map(|resource, all| match resource.scope() {
            Scope::Scheduler => most.on(resource).min(all) * of_warps,
            Scope::Multiprocessor => most.on(resource).min(all),
            Scope::Gpu => all,
        })
    }

    /// A block lasts as long as its longest warp, and the longest of all may be in the last block.
    /// `of_block` is the cycles for which one block keeps the GPU's parts busy.
    fn longest_chain(
        &self,
        workload: &Workload,
        waits: &[f64],
        latencies: &[f64],
        of_block: f64,
        has_barrier: bool,
    ) -> Chain {
        let (warps, executed) = (workload.warps(), workload.executed());
        let mean = (waits.iter().sum::<f64>() + workload.extra_wait) / warps;
        let for_memory =
            waits.iter().zip(latencies).filter(|(_, latency)| **latency > L1_LATENCY * 3.0);
        let on_memory = for_memory.map(|(wait, _)| wait).sum::<f64>() / warps;

        // Warps that start together, or meet at barriers, wait at the same time and then queue.
        let in_step = if has_barrier { 1.0 } else { DRAM_LATENCY / on_memory.max(DRAM_LATENCY) };
        let of_other_warps = of_block * (1.0 - workload.warps_per_block.recip());
        let queueing = in_step
            * (soft_max([mean - on_memory, of_other_warps], 2.0) - (mean - on_memory))
            * (on_memory / mean.max(1.0)).max(0.0).powf(0.25)
            + in_step * on_memory * SLOWEST_WARP * workload.warps_per_block.log2();

        let uneven = (0..waits.len()).filter(|&at| workload.is_uneven(at));
        let (issues, cycles) = uneven
            .fold((0.0, 0.0), |sum, at| (sum.0 + workload.work[at].issues, sum.1 + waits[at]));
        let of_warp = |skew: f64| {
            mean + queueing + (skew - 1.0) * executed / warps * cycles / f64::max(issues, 1.0)
        };
        let earlier = (workload.waves(self).ceil() - 1.0)
            * (of_warp(workload.skew.block_span) + TURNAROUND_CYCLES);
        let longest = of_warp(workload.skew.longest_warp);
        Chain {
            cycles: earlier + longest,
            on_memory: on_memory / mean.max(1.0),
            is_one_warps: longest > 2.0 * (mean + queueing) && longest > earlier,
        }
    }
}

impl Estimate {
    /// Whether the launch is too short for its time to say much about its code.
    pub fn is_mostly_overhead(&self) -> bool {
        self.microseconds < 2.5 * LAUNCH_MICROSECONDS
    }

    pub fn limit(&self) -> Limit {
        match () {
            _ if self.microseconds < 2.0 * LAUNCH_MICROSECONDS => Limit::Launch,
            _ if self.throughput >= self.chain.cycles => busiest(self.busy).limit(),
            _ if self.chain.is_one_warps => Limit::SlowestWarp,
            _ if self.chain.on_memory > 0.5 => Limit::LoadLatency,
            _ => Limit::InstructionLatency,
        }
    }

    /// For each instruction, its share of the time. It answers for its part of each bound, as far
    /// as that bound sets the time.
    pub fn shares(&self) -> Vec<f64> {
        const FOCUS: i32 = 4;
        let relative =
            |cycles: f64| (cycles / self.throughput.max(self.chain.cycles).max(1.0)).powi(FOCUS);
        let all: Demand = self.demands.iter().map(|(_, demand)| *demand).sum();
        let weights = all.map(
            |resource, all| if all > 0.0 { relative(self.busy.on(resource)) / all } else { 0.0 },
        );
        let waiting = relative(self.chain.cycles) / self.waits.iter().sum::<f64>().max(1.0);

        let mut shares: Vec<_> = self.waits.iter().map(|wait| waiting * wait).collect();
        for (at, demand) in &self.demands {
            shares[*at] +=
                Resource::ALL.iter().map(|&part| demand.on(part) * weights.on(part)).sum::<f64>();
        }
        let whole = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        shares.into_iter().map(|share| share / whole).collect()
    }
}
