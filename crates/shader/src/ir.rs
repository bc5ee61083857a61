//! The intermediate representation: one function of basic blocks, whose instructions ("insts") work on
//! 32-bit words.
//!
//! Every value is defined once. Lowering keeps the shader's variables in memory, and `passes::promote`
//! turns them into values and phis. Blocks stay in the order of `module::order`, so a loop is a range
//! of consecutive blocks, and only its back edge leads to an earlier one.

use std::collections::HashMap;

use profile::Work;

use crate::hazard::Hazard;
use crate::operations::Alu;
use crate::types::Scalar;

/// A word in every lane, defined once. After allocation the same number names a register.
pub(crate) type Value = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ValueKind {
    Computed,
    Constant(u32),
    /// Known before the run, but not to a driver's compiler.
    Uniform(u32),
    /// Like a uniform, but it stands for an input that was assumed, or that would differ between lanes.
    Input {
        word: u32,
        varies: bool,
        assumption: Option<u32>,
    },
    Builtin(Builtin),
}

impl ValueKind {
    /// The word in every lane, if it is known before the run.
    pub fn word(self) -> Option<u32> {
        match self {
            ValueKind::Constant(word)
            | ValueKind::Uniform(word)
            | ValueKind::Input { word, .. } => Some(word),
            ValueKind::Computed | ValueKind::Builtin(_) => None,
        }
    }
}

/// The number of the buffer that is a workgroup's memory.
pub(crate) const WORKGROUP: u32 = u32::MAX;

/// What a wave starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    /// The centre of the lane's pixel along an axis, as a float.
    Pixel(usize),
    /// The lane's number in its workgroup or tile.
    LocalIndex,
    Group(usize),
    GroupCount(usize),
    WaveWidth,
    /// In a draw of a mesh, the number of the lane's triangle.
    Triangle,
}

#[derive(Debug, Default)]
pub(crate) struct Code {
    /// In the order of running. The last one is empty, and ends the wave.
    pub blocks: Vec<Block>,
    pub kinds: Vec<ValueKind>,
    /// The size of each variable that every lane has for itself.
    pub variables: Vec<u32>,
    /// The contents of those that turned out to be constant.
    pub tables: Vec<Vec<u32>>,
    shared: HashMap<ValueKind, Value>,
}

#[derive(Debug, Default)]
pub(crate) struct Block {
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    pub exit: Terminator,
    /// The instructions of the listing that it stands for.
    pub listed: Vec<u32>,
}

#[derive(Debug)]
pub(crate) struct Phi {
    pub result: Value,
    /// The value for lanes that come from each block.
    pub incoming: Vec<(usize, Value)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub origin: Origin,
    /// A GPU does this as part of another operation.
    pub free: bool,
}

/// One inlined copy of an instruction of the listing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub instruction: Option<u32>,
    pub copy: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    /// It writes every lane, active or not.
    Alu(Alu),
    /// A copy in the active lanes only.
    Move,
    /// Operands come as pairs of words.
    Wide(Alu),
    Convert {
        from: Scalar,
        to: Scalar,
    },
    /// Faults unless its operand is below `length`, and gives it clamped.
    CheckIndex {
        length: u32,
    },
    /// Takes a buffer and an address, and gives the address. Faults unless the buffer has `size`
    /// bytes at `offset` from it.
    CheckAddress {
        offset: u32,
        size: u32,
    },
    /// The first operand of these two is a word's index, which the offsets are added to.
    Load {
        space: Space,
        offsets: Vec<u32>,
    },
    Store {
        space: Space,
        offsets: Vec<u32>,
    },
    /// The first operands of these three are a buffer's number and a byte's address.
    LoadBuffer(Vec<Field>),
    StoreBuffer(Vec<Field>),
    /// If it is `wide`, values come as pairs of words.
    Atomic {
        combine: Alu,
        wide: bool,
    },
    /// Takes a buffer, and gives its bytes.
    BufferSize,
    /// Zeroes a private variable.
    Clear(usize),
    Barrier,
    /// Makes helpers of the active lanes, or of those in which its operand holds.
    Demote,
    IsHelper,
    /// Gives each operand's difference along x, then each one's along y.
    Derivatives {
        coarse: bool,
        /// What the shader wants them for.
        purpose: Hazard,
    },
    /// Takes an image, three coordinates, a level and three offsets.
    Sample {
        layered: bool,
        gather: Option<usize>,
    },
    /// Takes an image, three coordinates and a level.
    Fetch,
    /// Takes an image, three coordinates and a texel.
    Write,
    /// Takes an image and a level, and gives three sides and the number of levels.
    ImageSize,
    Ballot,
    /// Gives its other operands as they are in the lane that the first one names.
    Shuffle,
    Reduce {
        combine: Alu,
        identity: u32,
        extent: Extent,
    },
    /// The first operand is the pixel's RGBA bytes.
    Output,
    /// Tells the observer which sides of a gate lanes need. A lane does without a side if all the
    /// operands equal that side's word.
    Probe {
        gate: usize,
        unused_at: [u32; 2],
    },
    /// Takes a weight, the value for a weight of 1, and that for 0, for each component of a blend.
    /// Tells the observer of lanes in which only the unused one is infinite or NaN.
    CheckBlend,
}

/// The lanes whose values a lane's reduction takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Cluster(u32),
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// A variable's number; after allocation, its first word in the lanes' own memory.
    Private(usize),
    Table(usize),
}

/// The bytes of a buffer that one word is loaded from or stored to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub offset: u32,
    pub size: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Terminator {
    pub choice: Choice,
    /// The condition or selector.
    pub operand: Option<Value>,
    pub targets: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Choice {
    /// To the only target, or out of the shader if there is none.
    #[default]
    Jump,
    /// To the first target where the condition holds, and else to the second.
    Branch,
    /// Each case's literal and its index among the targets. The first target is the default.
    Switch(Vec<(u32, usize)>),
}

impl Code {
    pub fn value(&mut self, kind: ValueKind) -> Value {
        let next = self.kinds.len() as Value;
        let value = match kind {
            ValueKind::Computed => next,
            _ => *self.shared.entry(kind).or_insert(next),
        };
        if value == next {
            self.kinds.push(kind);
        }
        value
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        if let ValueKind::Constant(word) = self.kinds[value as usize] { Some(word) } else { None }
    }

    /// The result of an operation that a compiler would work out.
    pub fn fold(&mut self, op: Alu, operands: &[Value]) -> Option<Value> {
        const ONE: u32 = 1f32.to_bits();
        let known =
            [0, 1, 2].map(|index| operands.get(index).map_or(Some(0), |&v| self.constant(v)));
        match (op, known) {
            (_, [Some(a), Some(b), Some(c)]) => {
                Some(self.value(ValueKind::Constant(op.apply([a, b, c]))))
            }
            // Any other condition picks bit by bit.
            (Alu::Select, [Some(0), ..]) => Some(operands[2]),
            (Alu::Select, [Some(u32::MAX), ..]) => Some(operands[1]),
            (Alu::IAdd, [_, Some(0), _]) | (Alu::IMul, [_, Some(1), _]) => Some(operands[0]),
            (Alu::FMul | Alu::FDiv, [_, Some(ONE), _]) => Some(operands[0]),
            (Alu::IAdd, [Some(0), ..]) | (Alu::FMul, [Some(ONE), ..]) => Some(operands[1]),
            _ => None,
        }
    }

    pub fn work(&self, inst: &Inst) -> Work {
        let plain = |operations: usize| Work { operations: operations as f64, ..Work::default() };
        let by_constant = inst.operands.get(1).and_then(|&divisor| self.constant(divisor));
        match &inst.op {
            // Those of a sample are free only as long as the texture unit takes them.
            Op::Derivatives { .. } => {
                let count = 2 * inst.operands.len();
                Work { derivatives: count as f64, ..plain(if inst.free { 0 } else { count }) }
            }
            _ if inst.free => Work::default(),
            // Compilers multiply by a constant divisor's reciprocal.
            Op::Alu(Alu::FDiv) if by_constant.is_some() => plain(1),
            Op::Alu(
                Alu::FMod | Alu::FRem | Alu::UDiv | Alu::SDiv | Alu::UMod | Alu::SRem | Alu::SMod,
            ) if by_constant.is_some() => plain(3),
            Op::Alu(Alu::Pow) if by_constant == Some(2f32.to_bits()) => plain(1),
            Op::Alu(op) => op.work(),
            Op::Wide(op) => op.work() * 2.0,
            Op::Move
            | Op::Clear(_)
            | Op::CheckIndex { .. }
            | Op::CheckAddress { .. }
            | Op::CheckBlend
            | Op::Probe { .. } => Work::default(),
            Op::LoadBuffer(fields) | Op::StoreBuffer(fields) => {
                plain(fields.iter().map(|field| field.size as usize).sum::<usize>().div_ceil(16))
            }
            Op::Load { offsets, .. } | Op::Store { offsets, .. } => {
                plain(offsets.len().div_ceil(4))
            }
            Op::Sample { .. } | Op::Fetch | Op::Write => Work { samples: 1.0, ..plain(1) },
            Op::Reduce { .. } => plain(10),
            _ => plain(1),
        }
    }

    /// Calls `visit` on every use of a value.
    pub fn for_each_use(&mut self, mut visit: impl FnMut(&mut Value)) {
        for block in &mut self.blocks {
            let incoming = block.phis.iter_mut().flat_map(|phi| &mut phi.incoming);
            let operands = block.insts.iter_mut().flat_map(|inst| &mut inst.operands);
            let uses =
                incoming.map(|(_, value)| value).chain(operands).chain(&mut block.exit.operand);
            uses.for_each(&mut visit);
        }
    }
}

impl Inst {
    /// An inst that the passes add, which stands for nothing in the shader.
    pub fn added(op: Op, operands: Vec<Value>, results: Vec<Value>) -> Inst {
        Inst { op, operands, results, origin: Origin::default(), free: true }
    }
}

impl Op {
    /// Whether it matters even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Store { .. }
                | StoreBuffer(_)
                | Atomic { .. }
                | Clear(_)
                | Barrier
                | Demote
                | Write
                | Output
                | Probe { .. }
                | CheckBlend
        )
    }
}
