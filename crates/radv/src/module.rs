//! A SPIR-V module as a list of instructions that can be edited.

use spirv::{Decoration, MAGIC_NUMBER, Op};

pub(crate) type Id = u32;

const HEADER_WORDS: usize = 5;

#[derive(Clone)]
pub(crate) struct Module {
    version: u32,
    /// Drivers work around the faults of some compilers.
    generator: u32,
    bound: Id,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone)]
pub(crate) struct Instruction {
    pub op: Op,
    /// With the type and the id of the result, where it has them.
    pub operands: Vec<u32>,
    /// In bytes, in the module as it was given. 0 for an instruction that was added.
    pub offset: u32,
}

impl Instruction {
    pub fn new(op: Op, operands: impl Into<Vec<u32>>) -> Instruction {
        Instruction { op, operands: operands.into(), offset: 0 }
    }

    /// What a type, a constant or a variable defines.
    pub fn declares(&self) -> Option<Id> {
        let has_type = self.op.is_constant() || matches!(self.op, Op::Variable | Op::Undef);
        let place = match self.op {
            Op::TypeForwardPointer => None,
            op if op.is_type() => Some(0),
            _ => has_type.then_some(1),
        };
        self.operands.get(place?).copied()
    }
}

impl Module {
    /// The module must be one that has been checked against SPIR-V's grammar.
    pub fn parse(bytes: &[u8]) -> Module {
        let is_swapped = bytes.starts_with(&MAGIC_NUMBER.to_be_bytes());
        let read = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| read(word)).collect();
        let (mut instructions, mut start) = (Vec::new(), HEADER_WORDS);
        while let Some(&first) = words.get(start) {
            let end = start + (first >> 16) as usize;
            let op = Op::from_u32(first & 0xffff).expect("the grammar has it");
            let operands = words[start + 1..end].to_vec();
            instructions.push(Instruction { op, operands, offset: 4 * start as u32 });
            start = end;
        }
        Module { version: words[1], generator: words[2], bound: words[3], instructions }
    }

    pub fn empty() -> Module {
        Module { version: 0x1_0000, generator: 0, bound: 1, instructions: Vec::new() }
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = vec![MAGIC_NUMBER, self.version, self.generator, self.bound, 0];
        for Instruction { op, operands, .. } in &self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | *op as u32);
            words.extend(operands);
        }
        words
    }

    pub fn new_id(&mut self) -> Id {
        self.bound = self.bound.wrapping_add(1);
        self.bound.wrapping_sub(1)
    }

    /// All that comes before the functions.
    pub fn globals(&self) -> &[Instruction] {
        let end = self.instructions.iter().position(|instruction| instruction.op == Op::Function);
        &self.instructions[..end.unwrap_or(self.instructions.len())]
    }

    /// The opcode of a type, a constant or a variable, and its operands.
    pub fn declaration(&self, id: Id) -> (Op, &[u32]) {
        let found = self.instructions.iter().find(|global| global.declares() == Some(id));
        found.map_or((Op::Nop, &[]), |global| (global.op, &global.operands))
    }

    /// The global variables: each one's id, its storage class and the type that it holds.
    pub fn variables(&self) -> Vec<(Id, u32, Id)> {
        let each = self.globals().iter().filter_map(|global| {
            let (Op::Variable, &[pointer, id, class, ..]) = (global.op, &global.operands[..])
            else {
                return None;
            };
            Some((id, class, *self.declaration(pointer).1.get(2)?))
        });
        each.collect()
    }

    /// The type of the innermost elements of arrays, and their number. `None` for a length that is
    /// open or computed.
    pub fn elements(&self, of: Id) -> (Id, Option<u32>) {
        match self.declaration(of) {
            (Op::TypeArray, &[_, element, length]) if element != of => {
                let (innermost, count) = self.elements(element);
                (innermost, count.zip(self.number(length)).and_then(|(a, b)| a.checked_mul(b)))
            }
            (Op::TypeRuntimeArray, &[_, element]) if element != of => {
                (self.elements(element).0, None)
            }
            _ => (of, Some(1)),
        }
    }

    pub fn number(&self, constant: Id) -> Option<u32> {
        match self.declaration(constant) {
            (Op::Constant, &[_, _, number, ..]) => Some(number),
            _ => None,
        }
    }

    /// Its first operand, or 0 for one that has none.
    pub fn decoration(&self, id: Id, which: Decoration) -> Option<u32> {
        self.globals().iter().find_map(|global| match (global.op, &global.operands[..]) {
            (Op::Decorate, [target, kind, rest @ ..]) if (*target, *kind) == (id, which as u32) => {
                Some(rest.first().copied().unwrap_or(0))
            }
            _ => None,
        })
    }

    pub fn decorates_members(&self, structure: Id, which: Decoration) -> bool {
        self.globals().iter().any(|global| {
            matches!((global.op, &global.operands[..]),
                (Op::MemberDecorate, &[target, _, kind, ..]) if (target, kind) == (structure, which as u32))
        })
    }

    /// Adds a decoration, which comes before every type.
    pub fn annotate(&mut self, op: Op, operands: impl Into<Vec<u32>>) {
        let types = self.instructions.iter().position(|global| global.op.is_type());
        self.instructions.insert(types.unwrap_or(0), Instruction::new(op, operands));
    }

    /// Adds a type, after all the others.
    pub fn add_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let is_same = |global: &&Instruction| global.op == op && global.operands[1..] == *operands;
        // Only structures may be declared twice.
        let known = self.globals().iter().find(is_same).filter(|_| op != Op::TypeStruct);
        known.map(|global| global.operands[0]).unwrap_or_else(|| {
            let id = self.new_id();
            self.add_global(op, [&[id], operands].concat());
            id
        })
    }

    /// Adds a constant or a variable.
    pub fn add_value(&mut self, op: Op, of: Id, operands: &[u32]) -> Id {
        let id = self.new_id();
        self.add_global(op, [&[of, id], operands].concat());
        id
    }

    pub fn add_global(&mut self, op: Op, operands: impl Into<Vec<u32>>) {
        self.instructions.insert(self.globals().len(), Instruction::new(op, operands));
    }

    /// Drops names, lines and source text. They do not change the code, and an old driver refuses
    /// the forms that are newer than it.
    pub fn strip(&mut self) {
        let remarks: Vec<_> = (self.instructions.iter())
            .filter(|import| import.op == Op::ExtInstImport)
            .filter(|import| text(&import.operands[1..]).starts_with("NonSemantic."))
            .map(|import| import.operands[0])
            .collect();
        self.instructions.retain(|Instruction { op, operands, .. }| match op {
            Op::ExtInstImport => !remarks.contains(&operands[0]),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => !remarks.contains(&operands[2]),
            Op::Source | Op::SourceContinued | Op::SourceExtension | Op::String => false,
            Op::Name | Op::MemberName | Op::ModuleProcessed | Op::Line | Op::NoLine => false,
            _ => true,
        });
    }
}

pub(crate) fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into()
}

/// The name of the entry points that are made here, as the words of a string.
pub(crate) const MAIN: [u32; 2] = [u32::from_le_bytes(*b"main"), 0];
