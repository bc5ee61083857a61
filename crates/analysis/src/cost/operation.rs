//! What the model knows of an instruction from its text alone.

use sass::{Class, Instruction, Opcode, Operand, Predicate, Register};

use super::demand::{Demand, Resource, Scope, pipe_of};
use super::gpu::Gpu;

/// The places that a scoreboard follows: both register files, both kinds of predicate, the pipes
/// and the asynchronous copies.
pub const PLACES: usize = COPIES + 1;
const PREDICATES: usize = 2 * 256;
const PIPES: usize = PREDICATES + 2 * 8;
const COPIES: usize = PIPES + Resource::ALL.len();

pub struct Operation {
    pub demand: Demand,
    pub memory: Option<Memory>,
    pub reads: Vec<u16>,
    pub writes: Vec<u16>,
    /// Cycles until arithmetic can use its result. A load's depend on where its data is.
    pub latency: f64,
    /// The pipe that it holds, as a place, and for how long.
    pub pipe: Option<(u16, f64)>,
    /// Whether it reads a predicate to steer or guard itself, which needs it earlier.
    pub guard: Option<u16>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Flow,
    /// A call, a return or a jump through a register.
    FarJump,
    Join,
    Barrier,
    Fence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    pub space: Space,
    pub kind: MemoryKind,
    /// For each lane.
    pub bytes: f64,
    /// It passes L1 by, as a volatile load does.
    pub is_strong: bool,
    /// Its address comes from loaded data, as far as [`mark_indirect`] sees.
    pub is_indirect: bool,
    /// What it adds to its address register.
    pub offset: i64,
}

/// A generic access counts as global here; its counts tell where it went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Load,
    Store,
    IntegerAtomic,
    FloatAtomic,
}

impl Operation {
    /// `before` is the instruction before it.
    pub fn of(instruction: &Instruction, before: Option<&Instruction>, gpu: Gpu) -> Operation {
        let mut reads = places(instruction.read_registers(), instruction.read_predicates());
        let mut writes = places(instruction.written_registers(), instruction.written_predicates());
        match instruction.opcode {
            Opcode::LDGSTS => writes.push(COPIES as u16),
            Opcode::DEPBAR => reads.push(COPIES as u16),
            _ => {}
        }
        let memory = Memory::of(instruction);
        let pipe = memory.map(|_| (Resource::L1, 0.0)).or(pipe_of(instruction, gpu));
        let pipe = pipe.filter(|&(pipe, _)| pipe != Resource::Stall);
        // A scheduler gets a quarter of what the whole multiprocessor shares.
        let held =
            |pipe: Resource, cycles| if pipe.scope() == Scope::Scheduler { cycles } else { 2.0 };
        Operation {
            demand: Demand::of(instruction, before, gpu),
            memory,
            reads,
            writes,
            latency: latency_of(instruction, gpu),
            pipe: pipe.map(|(pipe, cycles)| ((PIPES + pipe as usize) as u16, held(pipe, cycles))),
            guard: places(Vec::new(), vec![instruction.guard]).pop(),
            kind: match instruction.opcode {
                Opcode::BAR | Opcode::UCGABAR_WAIT => Kind::Barrier,
                Opcode::MEMBAR if !instruction.has_modifier("CTA") => Kind::Fence,
                Opcode::BSYNC | Opcode::WARPSYNC => Kind::Join,
                Opcode::BRA | Opcode::EXIT => Kind::Flow,
                opcode if opcode.is_flow() => Kind::FarJump,
                _ => Kind::Plain,
            },
        }
    }
}

/// Follows loaded values through the code in order of address, twice for the sake of loops.
pub fn mark_indirect(operations: &mut [Operation]) {
    let mut loaded = [false; PLACES];
    for _ in 0..2 {
        for operation in &mut *operations {
            let reads = operation.reads.iter().any(|&place| loaded[usize::from(place)]);
            operation.memory.iter_mut().for_each(|memory| memory.is_indirect = reads);
            let is_loaded = reads || operation.memory.is_some();
            operation.writes.iter().for_each(|&place| loaded[usize::from(place)] = is_loaded);
        }
    }
}

fn places(registers: Vec<Register>, predicates: Vec<Predicate>) -> Vec<u16> {
    let registers = registers.into_iter().filter_map(|register| match register {
        Register::General(index) => Some(u16::from(index)),
        Register::Uniform(index) => Some(256 + u16::from(index)),
        Register::Zero => None,
    });
    let predicates = predicates.into_iter().filter(|predicate| !predicate.is_constant());
    let place = |predicate: Predicate| {
        PREDICATES as u16 + 8 * u16::from(predicate.uniform) + u16::from(predicate.index & 7)
    };
    registers.chain(predicates.map(place)).collect()
}

fn latency_of(instruction: &Instruction, gpu: Gpu) -> f64 {
    match (instruction.opcode, instruction.opcode.class()) {
        (Opcode::IMAD, _) if instruction.has_modifier("WIDE") || instruction.has_modifier("HI") => {
            6.0
        }
        (Opcode::VOTE | Opcode::VOTEU, _) => 16.0,
        (Opcode::S2R | Opcode::S2UR, _) | (_, Class::Warp) => 24.0,
        (_, Class::Constant) => 29.0,
        (_, Class::Half) => 6.0,
        (_, Class::Double) => gpu.double_cycles.max(8.0),
        (_, Class::Uniform) => 6.0,
        (_, Class::Special) => 18.0,
        (_, Class::Tensor) => 30.0,
        // Texels' addresses are not recorded, so this stands for a mix of hits and misses.
        (_, Class::Texture) => 400.0,
        _ => 4.0,
    }
}

impl Memory {
    fn of(instruction: &Instruction) -> Option<Memory> {
        use Opcode::{ATOMS, LDGSTS, LDL, LDS, LDSM, STL, STS, STSM};
        const WIDTHS: [(&str, f64); 9] = [
            ("U8", 1.0),
            ("S8", 1.0),
            ("U16", 2.0),
            ("S16", 2.0),
            ("64", 8.0),
            ("S64", 8.0),
            ("F64", 8.0),
            ("128", 16.0),
            ("256", 32.0),
        ];
        let has = |modifier| instruction.has_modifier(modifier);
        let is_float = instruction
            .modifiers
            .iter()
            .any(|word| word.starts_with('F') || word.starts_with("BF"));
        let is_indexed = |operand: &Operand| {
            operand.register().is_none() && !instruction.read_registers().is_empty()
        };
        let kind = match instruction.opcode.class() {
            Class::Store if instruction.opcode != LDGSTS => MemoryKind::Store,
            Class::Load | Class::Store => MemoryKind::Load,
            Class::Constant if instruction.sources().iter().any(is_indexed) => MemoryKind::Load,
            Class::Atomic if is_float => MemoryKind::FloatAtomic,
            Class::Atomic => MemoryKind::IntegerAtomic,
            _ => return None,
        };
        let space = match instruction.opcode {
            ATOMS | LDS | LDSM | STS | STSM => Space::Shared,
            LDL | STL => Space::Local,
            Opcode::LDC => Space::Constant,
            _ => Space::Global,
        };
        Some(Memory {
            space,
            kind,
            bytes: WIDTHS.iter().find(|(name, _)| has(name)).map_or(4.0, |&(_, bytes)| bytes),
            is_strong: has("STRONG") && (has("GPU") || has("SYS")) || has("BYPASS"),
            is_indirect: false,
            offset: instruction
                .operands
                .iter()
                .find_map(|operand| match operand {
                    Operand::Address(address) => Some(address.offset),
                    _ => None,
                })
                .unwrap_or(0),
        })
    }

    /// The cycles that L1 takes to return or accept a whole warp's values.
    pub fn words(self) -> f64 {
        (self.bytes / 4.0).ceil()
    }
}
