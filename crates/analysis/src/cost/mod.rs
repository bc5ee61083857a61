//! The time that a kernel's instructions would take on a GPU that is kept full.
//!
//! With many warps to choose from, latency is hidden and a scheduler's parts work side by side, so
//! the busiest part sets the time.

mod demand;
mod select;

use profile::InstructionCounts;
use sass::{Instruction, Opcode};

pub use demand::Demand;
use demand::Resource;
pub use select::Rewrite;

use crate::Cost;
use crate::code::Code;

const SCHEDULERS_PER_MULTIPROCESSOR: f64 = 4.0;

/// Where two parts are about equally busy, each is at times kept waiting by the other. The higher
/// this power, the nearer the time is to that of the busiest alone.
const OVERLAP: i32 = 8;

/// A typical large GPU of an architecture. Only sm_90 is measured; the rest is from data sheets.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    multiprocessors: f64,
    /// What its memory delivers, in bytes for each cycle of the multiprocessors.
    bandwidth: f64,
    double_cycles: f64,
    /// Single precision has one pipe of 16 lanes, not two.
    one_float_pipe: bool,
}

impl Gpu {
    pub fn of(arch: u32) -> Gpu {
        let (multiprocessors, bandwidth, double_cycles) = match arch {
            ..80 => (40.0, 190.0, 64.0),
            80 => (108.0, 1300.0, 4.0),
            81..90 => (82.0, 500.0, 64.0),
            90..100 => (132.0, 2150.0, 2.0),
            100..120 => (148.0, 3600.0, 2.0),
            120.. => (170.0, 650.0, 64.0),
        };
        Gpu { multiprocessors, bandwidth, double_cycles, one_float_pipe: arch <= 80 }
    }

    pub fn schedulers(self) -> f64 {
        self.multiprocessors * SCHEDULERS_PER_MULTIPROCESSOR
    }
}

/// The price of each of a kernel's instructions.
pub struct Model {
    gpu: Gpu,
    demands: Vec<Demand>,
    /// What each active lane moves to or from global memory.
    bytes: Vec<u8>,
}

impl Model {
    pub fn new(code: &Code, arch: u32) -> Model {
        let (gpu, all) = (Gpu::of(arch), &code.instructions);
        let demand = |at: usize| Demand::of(&all[at], at.checked_sub(1).map(|own| &all[own]), gpu);
        Model {
            gpu,
            demands: (0..all.len()).map(demand).collect(),
            bytes: all.iter().map(global_bytes).collect(),
        }
    }

    pub fn demand<'a>(
        &self,
        counts: impl IntoIterator<Item = (usize, &'a InstructionCounts)>,
    ) -> Demand {
        let each = counts.into_iter().map(|(at, own)| {
            self.demands[at] * own.executed as f64
                + Demand::of_divergence() * own.diverged.unwrap_or(0) as f64
        });
        each.fold(Demand::default(), |sum, own| sum + own)
    }

    pub fn cycles(&self, demand: Demand) -> f64 {
        use Resource::{EvenBank, Issue, OddBank, Stall};
        // An instruction is issued only once its operands can be fetched.
        let front = [Issue, EvenBank, OddBank];
        let issue = front.map(|own| demand.on(own)).into_iter().fold(0.0, f64::max);
        let pipes = Resource::ALL.into_iter().filter(|own| !front.contains(own) && *own != Stall);
        let powers = pipes.map(|own| demand.on(own)).chain([issue]).map(|own| own.powi(OVERLAP));
        let busy = powers.sum::<f64>().powf(f64::from(OVERLAP).recip());
        (busy + demand.on(Stall)) / self.gpu.schedulers()
    }

    /// Without `bytes_per_access` from a sample, every access whose address is `per_lane` is taken
    /// to miss the caches.
    pub fn cost(
        &self,
        counts: &[InstructionCounts],
        bytes_per_access: Option<f64>,
        per_lane: &[bool],
    ) -> Cost {
        let demand = self.demand(counts.iter().enumerate());
        let busiest =
            Resource::ALL.into_iter().rev().max_by(|a, b| demand.on(*a).total_cmp(&demand.on(*b)));
        let moved = (0..counts.len()).filter(|&at| self.bytes[at] > 0).map(|at| {
            let unsampled = if per_lane[at] { self.bytes[at].into() } else { 0.0 };
            counts[at].threads_on as f64 * bytes_per_access.unwrap_or(unsampled)
        });
        let cycles = self.cycles(demand);
        Cost {
            cycles,
            limit: busiest.unwrap_or(Resource::Issue).name(),
            memory_bound: moved.sum::<f64>() / self.gpu.bandwidth > cycles,
        }
    }
}

fn global_bytes(instruction: &Instruction) -> u8 {
    use Opcode::{ATOM, ATOMG, LD, LDG, LDGSTS, RED, REDG, ST, STG};
    const WIDTHS: [(&str, u8); 7] =
        [("U8", 1), ("S8", 1), ("U16", 2), ("S16", 2), ("64", 8), ("F64", 8), ("128", 16)];
    if ![ATOM, ATOMG, LD, LDG, LDGSTS, RED, REDG, ST, STG].contains(&instruction.opcode) {
        return 0;
    }
    WIDTHS.iter().find(|(name, _)| instruction.has_modifier(name)).map_or(4, |(_, bytes)| *bytes)
}
