//! The registers and predicates that an instruction writes and reads.

use crate::{Class, Instruction, Opcode, Operand, Predicate, Register, Value, opcode::Writes};

impl Instruction {
    /// The leading operands that it writes.
    pub fn destinations(&self) -> &[Operand] {
        let predicates_from =
            |start: usize| self.operands.iter().skip(start).map_while(Operand::predicate).count();
        let count = match self.opcode.writes() {
            Writes::Nothing => 0,
            Writes::First => 1,
            Writes::FirstTwo => 2,
            Writes::AllButLast => self.operands.len().saturating_sub(1),
            Writes::Texels => predicates_from(0) + 2,
            Writes::Value => {
                let after = predicates_from(0) + 1;
                after + predicates_from(after)
            }
        };
        &self.operands[..count.min(self.operands.len())]
    }

    /// The operands after its destinations.
    pub fn sources(&self) -> &[Operand] {
        &self.operands[self.destinations().len()..]
    }

    /// Without `PT`.
    pub fn written_predicates(&self) -> Vec<Predicate> {
        self.predicates_in(self.destinations())
    }

    /// Its predicate operands with their negations, without `PT` and without the guard.
    pub fn read_predicates(&self) -> Vec<Predicate> {
        self.predicates_in(self.sources())
    }

    /// Every part of a wide destination, without `RZ`.
    pub fn written_registers(&self) -> Vec<Register> {
        self.registers_in(0..self.destinations().len())
    }

    /// Every part of each source, address and constant index, without `RZ`.
    pub fn read_registers(&self) -> Vec<Register> {
        self.registers_in(self.destinations().len()..self.operands.len())
    }

    /// Those of [`Instruction::read_registers`] that are within brackets.
    pub fn address_registers(&self) -> Vec<Register> {
        let is_address = |&position: &usize| match &self.operands[position] {
            Operand::Value(source) => matches!(source.value, Value::Constant(_)),
            operand => matches!(operand, Operand::Address(_)),
        };
        self.registers_in((0..self.operands.len()).filter(is_address))
    }

    fn predicates_in(&self, operands: &[Operand]) -> Vec<Predicate> {
        let mut predicates = Vec::new();
        for operand in operands {
            match operand {
                Operand::Predicate(predicate) if !predicate.is_constant() => {
                    predicates.push(*predicate)
                }
                // `P2R` and `R2P` name the whole file, and pick from it with their last operand.
                Operand::Word(word) if word == "PR" || word == "UPR" => {
                    let mask = self.operands.last().and_then(Operand::integer).unwrap_or(0x7f);
                    let picked = (0..7).filter(|index| mask >> index & 1 != 0);
                    let uniform = word == "UPR";
                    predicates.extend(picked.map(|index| Predicate {
                        index,
                        uniform,
                        negated: false,
                    }));
                }
                _ => {}
            }
        }
        predicates
    }

    fn registers_in(&self, positions: impl Iterator<Item = usize>) -> Vec<Register> {
        let mut registers = Vec::new();
        let mut add = |first: Register, width: u8| {
            if first != Register::Zero {
                registers.extend((0..width).map(|part| first.plus(part)));
            }
        };
        for position in positions {
            match &self.operands[position] {
                Operand::Value(source) => match &source.value {
                    Value::Register(register) => add(*register, self.width(position)),
                    Value::Constant(constant) => add(constant.index, 1),
                    Value::Immediate(_) | Value::Symbol(_) => {}
                },
                Operand::Address(address) => {
                    let wide = self.has_modifier("E");
                    add(address.base, 1 + u8::from(address.wide.unwrap_or(wide)));
                    add(address.uniform, 1 + u8::from(wide));
                }
                Operand::MatrixDescriptors { first, .. } => add(*first, 4),
                _ => {}
            }
        }
        registers
    }

    /// Registers in the operand at `position`. Matrix fragments and texture vectors count as their
    /// first register.
    fn width(&self, position: usize) -> u8 {
        let is_value = |operand: &&Operand| matches!(operand, Operand::Value(_));
        let nth = self.operands[..position].iter().filter(is_value).count();
        let any = |words: &[&str]| words.iter().any(|word| self.has_modifier(word));
        let wide = match self.opcode.lane_twin() {
            _ if self.has_modifier("128") => return 4,
            _ if self.opcode.class() == Class::Double => true,
            Opcode::LDSM | Opcode::STSM if self.has_modifier("4") => return 4,
            Opcode::LDSM | Opcode::STSM => self.has_modifier("2"),
            Opcode::IMAD if self.has_modifier("WIDE") => nth == 0 || nth == 3,
            Opcode::IMAD => self.has_modifier("HI") && nth == 3,
            Opcode::F2F => {
                let mut formats =
                    self.modifiers.iter().filter(|word| word.ends_with(char::is_numeric));
                formats.nth(nth).is_some_and(|format| format == "F64")
            }
            Opcode::F2I | Opcode::I2F if (nth == 0) == (self.opcode.lane_twin() == Opcode::I2F) => {
                self.has_modifier("F64")
            }
            Opcode::F2I | Opcode::I2F => any(&["S64", "U64"]),
            Opcode::CS2R => !self.has_modifier("32"),
            Opcode::LEPC | Opcode::RET | Opcode::CALL | Opcode::BRX => true,
            Opcode::SHF => false,
            Opcode::MATCH => nth == 1 && self.has_modifier("U64"),
            _ => any(&["64", "S64", "U64", "F64"]),
        };
        1 + u8::from(wide)
    }
}
