//! What one issue of an instruction asks of a GPU's parts, whatever addresses it has.
//!
//! The figures are cycles on an H200. `benchmarks/cost/pipes.cu` gives those of the pipes, and the
//! constants below are fitted to it, `pairs.cu` and `sides.cu`.

use std::iter::Sum;
use std::ops::{Add, Mul};

use sass::{Class, Instruction, Opcode, Operand, Register, Value};

use super::Gpu;
use crate::Limit;

const FLOW_STALL: f64 = 0.7;
const DIVERGENCE_STALL: f64 = 0.6;
const DOUBLE_ISSUE: f64 = 1.6;
/// Of issue, for each further operand from the same bank.
const BANK_CONFLICT: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Issue,
    EvenBank,
    OddBank,
    Alu,
    Multiplier,
    Double,
    Special,
    Tensor,
    /// Cycles lost at flow control, which nothing else can use.
    Stall,
    Barrier,
    /// L1 and shared memory, with the shuffles that pass through them.
    L1,
    Texture,
    Constant,
    /// A multiprocessor's link to L2.
    Port,
    L2,
    Dram,
    /// The one slice of L2 in which most stores and atomics meet.
    HotSlice,
    /// Handing out blocks.
    Dispatch,
    /// Bringing in code that the instruction caches do not hold.
    Fetch,
}

/// Who shares a [`Resource`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Scheduler,
    Multiprocessor,
    Gpu,
}

impl Resource {
    pub const ALL: [Resource; 19] = {
        use Resource::*;
        [
            Issue, EvenBank, OddBank, Alu, Multiplier, Double, Special, Tensor, Stall, Barrier, L1,
            Texture, Constant, Port, L2, Dram, HotSlice, Dispatch, Fetch,
        ]
    };

    pub fn scope(self) -> Scope {
        use Resource::*;
        match self {
            Barrier | L1 | Texture | Constant | Port => Scope::Multiprocessor,
            L2 | Dram | HotSlice | Dispatch | Fetch => Scope::Gpu,
            _ => Scope::Scheduler,
        }
    }

    pub fn limit(self) -> Limit {
        match self {
            Resource::Issue | Resource::EvenBank | Resource::OddBank | Resource::Stall => {
                Limit::Issue
            }
            Resource::Alu | Resource::Multiplier => Limit::Integer,
            Resource::Double => Limit::Double,
            Resource::Special => Limit::Special,
            Resource::Tensor => Limit::Tensor,
            Resource::Barrier => Limit::Barriers,
            Resource::L1 => Limit::L1,
            Resource::Texture => Limit::Texture,
            Resource::Constant => Limit::Constant,
            Resource::Port | Resource::L2 => Limit::L2,
            Resource::Dram => Limit::Dram,
            Resource::HotSlice => Limit::Contention,
            Resource::Dispatch => Limit::Blocks,
            Resource::Fetch => Limit::Code,
        }
    }
}

/// Cycles of each [`Resource`], summed over all the copies that a GPU has of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand([f64; Resource::ALL.len()]);

impl Demand {
    /// `before` is the instruction before it, whose operands it may reuse.
    pub fn of(instruction: &Instruction, before: Option<&Instruction>, gpu: Gpu) -> Demand {
        let is_double = instruction.opcode.class() == Class::Double;
        let mut demand =
            Demand::of_pipe(Resource::Issue, if is_double { DOUBLE_ISSUE } else { 1.0 });
        if let Some((pipe, cycles)) = pipe_of(instruction, gpu) {
            demand.0[pipe as usize] += cycles;
        }
        for register in registers_fetched(instruction, before) {
            let bank = if register % 2 == 0 { Resource::EvenBank } else { Resource::OddBank };
            demand.0[bank as usize] += 1.0;
        }
        let busier = demand.on(Resource::EvenBank).max(demand.on(Resource::OddBank));
        demand + Demand::of_pipe(Resource::Issue, BANK_CONFLICT * (busier - 1.0).max(0.0))
    }

    /// The compiler mostly makes a select by predicating a side's last instruction and moving its
    /// result on whichever pipe is free.
    pub fn of_select() -> Demand {
        Demand::of_pipe(Resource::Issue, 1.0)
    }

    /// What a warp's parting adds to the flow instruction.
    pub fn of_divergence() -> Demand {
        Demand::of_pipe(Resource::Stall, DIVERGENCE_STALL)
    }

    pub fn of_pipe(pipe: Resource, cycles: f64) -> Demand {
        let mut demand = Demand::default();
        demand.0[pipe as usize] = cycles;
        demand
    }

    pub fn on(&self, resource: Resource) -> f64 {
        self.0[resource as usize]
    }

    pub fn map(self, each: impl Fn(Resource, f64) -> f64) -> Demand {
        Demand(Resource::ALL.map(|resource| each(resource, self.on(resource))))
    }
}

impl Add for Demand {
    type Output = Demand;

    fn add(self, other: Demand) -> Demand {
        Demand(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }
}

impl Sum for Demand {
    fn sum<I: Iterator<Item = Demand>>(parts: I) -> Demand {
        parts.fold(Demand::default(), Add::add)
    }
}

impl Mul<f64> for Demand {
    type Output = Demand;

    fn mul(self, times: f64) -> Demand {
        Demand(self.0.map(|cycles| cycles * times))
    }
}

pub fn pipe_of(instruction: &Instruction, gpu: Gpu) -> Option<(Resource, f64)> {
    let has = |modifier| instruction.has_modifier(modifier);
    Some(match (instruction.opcode, instruction.opcode.class()) {
        (Opcode::IMAD, _) if has("WIDE") || has("HI") => (Resource::Multiplier, 4.0),
        (Opcode::IMAD | Opcode::IMUL | Opcode::IDP | Opcode::VIADD, _) => {
            (Resource::Multiplier, 2.0)
        }
        (Opcode::VOTE, _) | (_, Class::Alu) => (Resource::Alu, 2.0),
        (_, Class::Fma) if gpu.one_float_pipe => (Resource::Multiplier, 2.0),
        // This form runs beside the other half-precision instructions, on a pipe of its own.
        (_, Class::Half) if has("MMA") => return None,
        (_, Class::Half) => (Resource::Multiplier, 2.0),
        (_, Class::Double) => (Resource::Double, gpu.double_cycles),
        (Opcode::F2F | Opcode::F2I | Opcode::I2F | Opcode::FRND, _)
            if has("F64") && gpu.double_cycles > 8.0 =>
        {
            (Resource::Double, gpu.double_cycles)
        }
        (_, Class::Special) if has("F64") => (Resource::Special, 9.0),
        (Opcode::REDUX, _) | (_, Class::Special) => (Resource::Special, 8.0),
        (Opcode::BAR, _) => (Resource::Barrier, 2.0),
        (_, Class::Flow) => (Resource::Stall, FLOW_STALL),
        (_, Class::Warp) => (Resource::L1, 1.0),
        (_, Class::Texture) => (Resource::Texture, 8.0),
        // A warp's share of a `wgmma` takes a cycle for every two columns, at the GPU's peak rate.
        (_, Class::Tensor) if let Some([64, columns, _]) = instruction.matrix_shape() => {
            (Resource::Tensor, f64::from(columns) / 2.0)
        }
        (_, Class::Tensor) => (Resource::Tensor, 8.0),
        _ => return None,
    })
}

/// The register file has two banks, each of which gives one operand a cycle. An operand that the
/// instruction before marked `.reuse`, in the same place, is not fetched again.
fn registers_fetched(instruction: &Instruction, before: Option<&Instruction>) -> Vec<u8> {
    let general = |operand: &Operand| match operand {
        Operand::Value(source) => match source.value {
            Value::Register(Register::General(index)) => Some((index, source.reuse)),
            _ => None,
        },
        _ => None,
    };
    let kept = |slot: usize| before.and_then(|before| general(before.sources().get(slot)?));
    let sources = instruction.sources().iter().enumerate();
    let operands = sources.filter_map(|(slot, operand)| Some((slot, general(operand)?.0)));
    let mut fetched: Vec<_> = operands
        .filter(|&(slot, index)| kept(slot) != Some((index, true)))
        .map(|(_, index)| index)
        .collect();
    if instruction.opcode.class() == Class::Double {
        fetched.extend(fetched.clone().into_iter().map(|low| low.wrapping_add(1)));
    }
    fetched.sort_unstable();
    fetched.dedup();
    fetched
}
