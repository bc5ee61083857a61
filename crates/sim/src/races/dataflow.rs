//! Two iterative data-flow analyses of a kernel's registers: a backward slice, and a forward
//! propagation of where each address came from.
//!
//! Both are flow-sensitive in registers and context-insensitive across calls. A guarded
//! instruction may leave its destination as it was, so it kills nothing.

use std::collections::HashMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use sass::{Class, Constant, Instruction, Opcode, Operand, Predicate, Register, Section, Value};

use super::flow_graph::{self, BasicBlock};

/// A register or a predicate, numbered densely in order of first use.
type Variable = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Register(Register),
    Predicate { index: u8, uniform: bool },
}

/// The variables that one instruction names.
struct Operands {
    results: Vec<Variable>,
    flags: Vec<Variable>,
    /// Registers within brackets.
    address: Vec<Variable>,
    /// The other registers that it reads.
    data: Vec<Variable>,
    /// The predicates that it reads.
    conditions: Vec<Variable>,
    guard: Option<Variable>,
}

/// What an address was computed from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Origin {
    /// A bit for each of [`Origins::constants`].
    pub constants: u64,
    /// Something read from memory went into it, as in `x[index[i]]`.
    pub is_indirect: bool,
}

pub(super) struct Origins {
    /// The bank and the offset of each constant that may be a pointer.
    pub constants: Vec<(u8, u32)>,
    /// For each instruction.
    pub addresses: Vec<Origin>,
}

pub(super) struct DataFlow<'a> {
    code: &'a [&'a Instruction],
    blocks: Vec<BasicBlock>,
    operands: Vec<Operands>,
    variables: usize,
}

/// The bank in which the loader puts the addresses of `__device__` variables.
const ADDRESS_BANK: u8 = 4;

impl<'a> DataFlow<'a> {
    /// `code` is the instructions of `sections`, in order.
    pub fn new(sections: &[Section], code: &'a [&'a Instruction]) -> Self {
        let mut numbers = HashMap::new();
        let mut number = |name| {
            let next = numbers.len();
            *numbers.entry(name).or_insert(next)
        };
        let operands = code.iter().map(|instruction| Operands::of(instruction, &mut number));
        let operands = operands.collect();
        DataFlow { code, blocks: flow_graph::of(sections), operands, variables: numbers.len() }
    }

    /// The instructions whose result reaches a branch, a guard or an address.
    ///
    /// Shared and local memory each count as one variable: if a load from one is in the slice,
    /// so is all that is stored there. Values are not followed through global memory.
    pub fn steering(&self) -> FixedBitSet {
        use Opcode::*;
        const SPACES: [(&[Opcode], &[Opcode]); 2] =
            [(&[LDS, LDSM, LD], &[STS, STSM, LDGSTS, ST]), (&[LDL, LD], &[STL, ST])];
        let mut stores: Vec<Opcode> = Vec::new();
        loop {
            let mut slice = self.slice(|at, wanted| {
                let (instruction, operands) = (self.code[at], &self.operands[at]);
                wanted.extend(operands.address.iter().chain(&operands.guard).copied());
                let is_control = matches!(instruction.opcode, BAR | BREAK | WARPSYNC);
                if is_control || instruction.opcode.is_flow() {
                    wanted.extend(operands.conditions.iter().copied());
                }
                if is_control || matches!(instruction.opcode, BRX | CALL) {
                    wanted.extend(operands.data.iter().copied());
                }
                if stores.contains(&instruction.opcode) {
                    wanted.extend(operands.data.iter().copied());
                }
            });
            let is_read = |loads: &[Opcode]| {
                slice.ones().any(|instruction| loads.contains(&self.code[instruction].opcode))
            };
            let read = SPACES.iter().filter(|(loads, _)| is_read(loads));
            let found: Vec<Opcode> = read.flat_map(|(_, stores)| *stores).copied().collect();
            if found == stores {
                let is_copy = |&at: &usize| self.code[at].opcode == LDGSTS;
                slice.extend((0..self.code.len()).filter(is_copy).filter(|_| found.contains(&STS)));
                return slice;
            }
            stores = found;
        }
    }

    /// The instructions whose result reaches the value that a compare-and-swap expects.
    pub fn expected_by_swaps(&self) -> FixedBitSet {
        let swaps = |instruction: &Instruction| {
            instruction.has_modifier("CAS") || instruction.has_modifier("CAST")
        };
        if !self.code.iter().any(|instruction| swaps(instruction)) {
            return FixedBitSet::new();
        }
        self.slice(|at, wanted| {
            wanted.extend(self.operands[at].data.first().filter(|_| swaps(self.code[at])).copied());
        })
    }

    /// Whether one of `body` writes a register of an instruction's address.
    pub fn moves_address(&self, instruction: usize, body: Range<usize>) -> bool {
        let address = &self.operands[instruction].address;
        let mut results = self.operands[body].iter().flat_map(|operands| &operands.results);
        results.any(|result| address.contains(result))
    }

    /// The instructions whose result reaches a variable that `criterion` adds at some instruction.
    fn slice(&self, criterion: impl Fn(usize, &mut FixedBitSet)) -> FixedBitSet {
        let mut slice = FixedBitSet::with_capacity(self.code.len());
        let mut wanted = FixedBitSet::with_capacity(self.variables);
        let mut on_entry = vec![wanted.clone(); self.blocks.len()];
        let mut stale = self.all_blocks();
        while let Some(number) = stale.maximum() {
            stale.remove(number);
            let block = &self.blocks[number];
            wanted.clear();
            block.successors.iter().for_each(|&next| wanted.union_with(&on_entry[next]));
            for at in block.instructions.clone().rev() {
                if self.step_back(at, &mut wanted) {
                    slice.insert(at);
                }
                criterion(at, &mut wanted);
            }
            if wanted != on_entry[number] {
                on_entry[number].clone_from(&wanted);
                stale.extend(block.predecessors.iter().copied());
            }
        }
        slice
    }

    fn all_blocks(&self) -> FixedBitSet {
        (0..self.blocks.len()).collect()
    }

    /// Turns what is wanted after an instruction into what is wanted before it. Returns whether
    /// its result is.
    fn step_back(&self, at: usize, wanted: &mut FixedBitSet) -> bool {
        let Operands { results, flags, data, conditions, guard, .. } = &self.operands[at];
        let any_wanted = |variables: &[Variable]| variables.iter().any(|&it| wanted[it]);
        // An atomic's predicate says only whether the operation exists in that space.
        let is_wanted = any_wanted(results) || any_wanted(flags) && !reads_memory(self.code[at]);
        if guard.is_none() {
            results.iter().chain(flags).for_each(|&variable| wanted.remove(variable));
        }
        if is_wanted && !reads_memory(self.code[at]) {
            wanted.extend(data.iter().chain(conditions).copied());
        }
        is_wanted
    }

    /// `parameter_base` is where the kernel's parameters start in bank 0.
    pub fn origins(&self, parameter_base: u32) -> Origins {
        let mut constants = Vec::new();
        let mut bit = |&Constant { bank, offset, .. }: &Constant| {
            let place = (bank, offset as u32 & !7);
            if bank != ADDRESS_BANK && (bank != 0 || place.1 < parameter_base) {
                return 0;
            }
            let known = constants.iter().position(|&known| known == place);
            if known.is_none() && constants.len() == u64::BITS as usize {
                return 0;
            }
            constants.extend(known.is_none().then_some(place));
            1 << known.unwrap_or(constants.len() - 1)
        };
        let named = self.code.iter().map(|instruction| {
            instruction.operands.iter().filter_map(constant).fold(0, |all, it| all | bit(it))
        });
        let named: Vec<u64> = named.collect();

        let mut addresses = vec![Origin::default(); self.code.len()];
        let mut on_entry = vec![vec![Origin::default(); self.variables]; self.blocks.len()];
        let mut stale = self.all_blocks();
        while let Some(number) = stale.minimum() {
            stale.remove(number);
            let (mut origins, mut guarded) = (on_entry[number].clone(), HashMap::new());
            for at in self.blocks[number].instructions.clone() {
                addresses[at] = self.step_forward(at, named[at], &mut origins, &mut guarded);
            }
            for &next in &self.blocks[number].successors {
                for (known, &origin) in on_entry[next].iter_mut().zip(&origins) {
                    if known.with(origin) != *known {
                        *known = known.with(origin);
                        stale.insert(next);
                    }
                }
            }
        }
        Origins { constants, addresses }
    }

    /// Gives an instruction's results their origin. Returns that of its address.
    ///
    /// `guarded` has the results of the basic block's guarded instructions. Under the same guard,
    /// what their registers held before does not count.
    fn step_forward(
        &self,
        at: usize,
        constants: u64,
        origins: &mut [Origin],
        guarded: &mut HashMap<Variable, (Predicate, Origin)>,
    ) -> Origin {
        let (Operands { results, address, data, .. }, guard) =
            (&self.operands[at], self.code[at].guard);
        let of = |variable: &Variable| match guarded.get(variable) {
            Some(&(condition, origin)) if condition == guard => origin,
            _ => origins[*variable],
        };
        let of_all =
            |variables: &[Variable]| variables.iter().map(of).fold(Origin::default(), Origin::with);
        let address = of_all(address);
        let result = if reads_memory(self.code[at]) {
            // A spill is no data.
            Origin { constants: 0, is_indirect: self.code[at].opcode != Opcode::LDL }
        } else {
            of_all(data).with(Origin { constants, is_indirect: false })
        };
        for &variable in results {
            if guard.is_constant() {
                guarded.remove(&variable);
                origins[variable] = result;
                continue;
            }
            let before = match guarded.insert(variable, (guard, result)) {
                Some((condition, other_side))
                    if condition == Predicate { negated: !guard.negated, ..guard } =>
                {
                    other_side
                }
                _ => origins[variable],
            };
            origins[variable] = before.with(result);
        }
        address
    }
}

impl Origin {
    fn with(self, other: Origin) -> Origin {
        Origin {
            constants: self.constants | other.constants,
            is_indirect: self.is_indirect | other.is_indirect,
        }
    }
}

impl Operands {
    fn of(instruction: &Instruction, number: &mut impl FnMut(Name) -> Variable) -> Operands {
        let (address, mut data) = (instruction.address_registers(), instruction.read_registers());
        for register in &address {
            if let Some(at) = data.iter().position(|other| other == register) {
                data.remove(at);
            }
        }
        let [results, address, data] = [instruction.written_registers(), address, data]
            .map(|registers| registers.into_iter().map(Name::Register).map(&mut *number).collect());
        let mut predicate =
            |Predicate { index, uniform, .. }| number(Name::Predicate { index, uniform });
        let [flags, conditions] = [instruction.written_predicates(), instruction.read_predicates()]
            .map(|predicates| predicates.into_iter().map(&mut predicate).collect());
        let guard = Some(instruction.guard).filter(|guard| !guard.is_constant()).map(predicate);
        Operands { results, flags, address, data, conditions, guard }
    }
}

fn reads_memory(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.class(), Class::Load | Class::Atomic | Class::Texture)
}

fn constant(operand: &Operand) -> Option<&Constant> {
    match operand {
        Operand::Value(sass::Source { value: Value::Constant(constant), .. }) => Some(constant),
        _ => None,
    }
}
