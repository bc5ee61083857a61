//! What each instruction's result depends on: thread indices, loaded data or neither.
//!
//! It is a divergence analysis: a forward dataflow problem over registers and predicates, solved
//! with a worklist. The sets only grow, so it ends. It follows values and not control, so a
//! constant that is set on one side of a divergent branch still counts as uniform.

use std::collections::{BTreeSet, HashMap};
use std::ops::{BitOr, BitOrAssign, Range};

use sass::{Class, Instruction, Opcode, Operand, Predicate, Register};

use super::Code;

/// A set of the constants below. The empty set is a value that the whole grid shares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence(u8);

impl Dependence {
    /// `threadIdx.x`, or the lane.
    pub const COLUMN: Dependence = Dependence(1);
    /// `threadIdx.y` or `threadIdx.z`.
    pub const ROW: Dependence = Dependence(2);
    pub const BLOCK: Dependence = Dependence(4);
    /// What lanes loaded from different places, or worked out in floating point or by a hash.
    pub const DATA: Dependence = Dependence(8);
    /// It passed through the stack or came from an unknown caller.
    pub const LOST: Dependence = Dependence(16);
    pub const PER_LANE: Dependence = Dependence(1 | 2 | 8 | 16);

    pub fn has_any(self, of: Dependence) -> bool {
        self.0 & of.0 != 0
    }

    pub fn includes(self, other: Dependence) -> bool {
        self | other == self
    }
}

impl BitOr for Dependence {
    type Output = Dependence;

    fn bitor(self, other: Dependence) -> Dependence {
        Dependence(self.0 | other.0)
    }
}

impl BitOrAssign for Dependence {
    fn bitor_assign(&mut self, other: Dependence) {
        self.0 |= other.0;
    }
}

/// General and uniform registers, then both kinds of predicate.
const PLACES: usize = 2 * 256 + 2 * 8;
/// Where the calling convention passes arguments, and returns a result.
const ARGUMENTS: Range<usize> = 4..12;
const RESULT: Range<usize> = 4..6;

type State = [Dependence; PLACES];

/// An instruction, reduced to the flow of dependence through it.
struct Transfer {
    reads: Vec<usize>,
    writes: Vec<usize>,
    adds: Dependence,
    /// What it writes is data if this many of the places that it reads differ by lane.
    makes_data_of: usize,
}

/// For each instruction.
pub fn dependences(code: &Code) -> Vec<Dependence> {
    code.dependences().to_vec()
}

impl Code {
    /// For each instruction.
    pub fn dependences(&self) -> &[Dependence] {
        self.dependences.get_or_init(|| solve(self))
    }
}

/// A forward dataflow analysis over basic blocks, the earliest waiting block first.
fn solve(code: &Code) -> Vec<Dependence> {
    let mut calls = HashMap::new();
    let transfers: Vec<_> = (0..code.len()).map(|at| transfer(code, at, &mut calls)).collect();
    let starts_block = |at: usize| match code.predecessors(at) {
        &[only] => only + 1 != at || code.successors(only).len() > 1,
        _ => true,
    };
    let mut waiting: BTreeSet<_> = (0..code.len()).filter(|&at| starts_block(at)).collect();
    let entry_state = |at: usize| {
        let through_pointer =
            at > 0 && code.function(at).start == at && code.callers(at).is_empty();
        [if through_pointer { Dependence::LOST } else { Dependence::default() }; PLACES]
    };
    let mut states: HashMap<usize, State> =
        waiting.iter().map(|&at| (at, entry_state(at))).collect();
    let mut results = vec![Dependence::default(); code.len()];
    while let Some(mut at) = waiting.pop_first() {
        let mut state = states[&at];
        let mut pass_on = |state: &State, next: usize| {
            let Some(known) = states.get_mut(&next) else { return };
            let before = *known;
            known.iter_mut().zip(state).for_each(|(known, more)| *known |= *more);
            if *known != before {
                waiting.insert(next);
            }
        };
        loop {
            if let Some(callee) = code.callee(at) {
                pass_on(&state, callee);
            }
            results[at] = transfers[at].apply(&mut state);
            match code.successors(at) {
                &[next] if !starts_block(next) => at = next,
                _ => break,
            }
        }
        code.successors(at).iter().for_each(|&next| pass_on(&state, next));
    }
    results
}

impl Transfer {
    fn apply(&self, state: &mut State) -> Dependence {
        let read = self.reads.iter().fold(Dependence::default(), |all, &place| all | state[place]);
        let varying = self.reads.iter().filter(|&&read| state[read].has_any(Dependence::PER_LANE));
        let is_data = varying.count() >= self.makes_data_of;
        let result = self.adds | if is_data { Dependence::DATA } else { read };
        for &place in &self.writes {
            state[place] = result;
        }
        result
    }
}

/// `calls` keeps what each function does, by its first instruction and whether the call is absolute.
fn transfer(code: &Code, at: usize, calls: &mut HashMap<(usize, bool), Transfer>) -> Transfer {
    let instruction = &code.instructions[at];
    let mut reads = places(instruction.read_registers(), instruction.read_predicates());
    let mut writes = places(instruction.written_registers(), instruction.written_predicates());
    let mut adds = source_of(instruction);
    if instruction.guard != Predicate::TRUE {
        reads.extend(places(Vec::new(), vec![instruction.guard]));
        // Where the guard is false, the old value stays.
        reads.extend(&writes);
    }
    if let Some(callee) = code.callee(at) {
        let (body, is_absolute) =
            (&code.instructions[code.function(callee)], instruction.has_modifier("ABS"));
        let call = calls.entry((callee, is_absolute)).or_insert_with(|| call_of(body, is_absolute));
        adds |= call.adds;
        reads.extend(&call.reads);
        writes.extend(&call.writes);
    }
    Transfer { reads, writes, adds, makes_data_of: makes_data_of(instruction) }
}

fn call_of(body: &[Instruction], is_absolute: bool) -> Transfer {
    let all = |registers: fn(&Instruction) -> Vec<Register>| {
        let each = body.iter().flat_map(|instruction| places(registers(instruction), Vec::new()));
        Vec::from_iter(BTreeSet::from_iter(each))
    };
    let (reads, writes) = if is_absolute {
        let arguments = ARGUMENTS.take_while(|&register| reads_before_writing(body, register));
        (arguments.collect(), RESULT.collect())
    } else {
        // Within a section there is no convention: it may write whatever it likes.
        (all(Instruction::read_registers), all(Instruction::written_registers))
    };
    let adds = body.iter().map(source_of_call).fold(Dependence::default(), BitOr::bitor);
    Transfer { reads, writes, adds, makes_data_of: usize::MAX }
}

/// A random number or a ray's direction starts from the thread's index, but no order of the
/// threads follows from that.
fn makes_data_of(instruction: &Instruction) -> usize {
    const EXCLUSIVE_OR: [i64; 2] = [0x3c, 0x96];
    let table = instruction.operands.iter().rev().find_map(Operand::integer);
    match (instruction.opcode, instruction.opcode.class()) {
        (Opcode::I2F | Opcode::I2FP, _) | (_, Class::Load | Class::Constant | Class::Texture) => 1,
        (Opcode::LOP3, _) if table.is_some_and(|table| EXCLUSIVE_OR.contains(&table)) => 2,
        (Opcode::IMAD, _) if scrambles(instruction) => 1,
        _ => usize::MAX,
    }
}

/// Whether it multiplies by a large odd number, as hashes and congruential generators do. Division
/// by a constant keeps the product's high half, and a test of divisibility uses the divisor's inverse.
fn scrambles(multiply: &Instruction) -> bool {
    const LARGE: u32 = 1 << 20;
    let is_large = |number: u32| (number as i32).unsigned_abs() >= LARGE;
    // The odd numbers modulo 2^32 form a group of 2^31 members.
    let inverse = |odd: u32| odd.wrapping_pow((1 << 31) - 1);
    let factor = multiply.sources().get(1).and_then(Operand::integer).map(|factor| factor as u32);
    factor.is_some_and(|factor| factor % 2 == 1 && is_large(factor) && is_large(inverse(factor)))
        && !["HI", "WIDE"].iter().any(|half| multiply.has_modifier(half))
}

fn reads_before_writing(body: &[Instruction], register: usize) -> bool {
    let register = Register::General(register as u8);
    let first = body.iter().find_map(|instruction| {
        let reads = instruction.read_registers().contains(&register);
        (reads || instruction.written_registers().contains(&register)).then_some(reads)
    });
    first.unwrap_or(false)
}

/// What an instruction brings in, whatever its operands.
fn source_of(instruction: &Instruction) -> Dependence {
    let special = instruction.operands.iter().find_map(|operand| match operand {
        Operand::Word(word) => word.strip_prefix("SR_"),
        _ => None,
    });
    match (special, instruction.opcode) {
        (Some("TID.Y" | "TID.Z"), _) => Dependence::ROW,
        (Some(name), _) if name.starts_with("CTAID") => Dependence::BLOCK,
        (Some(name), _)
            if name.starts_with("TID") || name.ends_with("MASK") || name == "LANEID" =>
        {
            Dependence::COLUMN
        }
        (_, Opcode::LDL) => Dependence::LOST,
        (_, opcode) if opcode.class() == Class::Atomic => Dependence::DATA,
        _ => Dependence::default(),
    }
}

/// The same for an instruction of a callee, which restores its caller's registers from the stack.
fn source_of_call(instruction: &Instruction) -> Dependence {
    match instruction.opcode {
        Opcode::LDL => Dependence::default(),
        Opcode::CALL => Dependence::LOST,
        opcode if opcode.class() == Class::Load => Dependence::DATA,
        _ => source_of(instruction),
    }
}

fn places(registers: Vec<Register>, predicates: Vec<Predicate>) -> Vec<usize> {
    let registers = registers.into_iter().filter_map(|register| match register {
        Register::General(index) => Some(usize::from(index)),
        Register::Uniform(index) => Some(256 + usize::from(index)),
        Register::Zero => None,
    });
    let predicates = predicates.into_iter().filter(|predicate| !predicate.is_constant());
    let place = |predicate: Predicate| {
        2 * 256 + 8 * usize::from(predicate.uniform) + usize::from(predicate.index & 7)
    };
    registers.chain(predicates.map(place)).collect()
}
