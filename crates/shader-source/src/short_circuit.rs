//! HLSL 2021 skips the side of `&&`, `||` and `?:` that its condition rules out. glslang computes
//! both, one after the other, so each side is a run of instructions that a branch can go around.

use std::collections::HashSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Block, Instruction, Operand};
use rspirv::spirv::{Op, SelectionControl, Word};

/// Returns `None` if the module cannot be read back.
pub(crate) fn add_branches(words: &[u32]) -> Option<Vec<u32>> {
    let mut module = dr::load_words(words).ok()?;
    let boolean = module.types_global_values.iter().find(|own| own.class.opcode == Op::TypeBool);
    let mut rewriter = Rewriter {
        boolean: boolean.and_then(|boolean| boolean.result_id),
        next_id: module.header.as_ref()?.bound,
        code: Vec::new(),
        defined: HashSet::new(),
    };
    for function in &mut module.functions {
        function.blocks = function.blocks.drain(..).flat_map(|own| rewriter.block(own)).collect();
    }
    module.header.as_mut()?.bound = rewriter.next_id;
    Some(module.assemble())
}

struct Rewriter {
    boolean: Option<Word>,
    next_id: Word,
    /// What one of glslang's blocks has become so far, with labels.
    code: Vec<Instruction>,
    defined: HashSet<Word>,
}

/// A side's instructions, and the value that it gives.
type Side = (Vec<Instruction>, Word);

impl Rewriter {
    fn block(&mut self, block: Block) -> Vec<Block> {
        self.defined.clear();
        for instruction in block.label.into_iter().chain(block.instructions) {
            self.defined.extend(instruction.result_id);
            if self.branch_for(&instruction).is_none() {
                self.code.push(instruction);
            }
        }
        let blocks = self.code.chunk_by(|_, next| next.class.opcode != Op::Label);
        let blocks = blocks
            .map(|code| Block { label: Some(code[0].clone()), instructions: code[1..].to_vec() })
            .collect();
        self.code.clear();
        blocks
    }

    /// Like GLSL, this leaves alone the sides that are cheaper than a branch.
    fn branch_for(&mut self, operator: &Instruction) -> Option<()> {
        let op = operator.class.opcode;
        let cheap = match op {
            Op::LogicalAnd | Op::LogicalOr => 1,
            Op::Select => 0,
            _ => return None,
        };
        let ids: Vec<_> = ids_in(operator).collect();
        let start = self.definition(ids[0])? + 1;
        let test = &self.code[start - 1];
        let is_light = |own: &&Instruction| matches!(own.class.opcode, Op::Line | Op::Load);
        let work = self.code[start..].iter().filter(|own| !is_light(own));
        let is_risky = |own: &Instruction| {
            matches!(own.class.opcode, Op::FunctionCall | Op::AccessChain | Op::Store)
        };
        let is_cheap = work.count() <= cheap && !self.code[start..].iter().any(is_risky);
        if test.result_type != self.boolean || is_cheap || self.is_marked(test) {
            return None;
        }
        let middle = if op == Op::Select { self.end_of(ids[1], start) } else { self.code.len() };
        let second = self.code.split_off(middle);
        let first = (self.code.split_off(start), ids[1]);
        let (mut condition, otherwise) = (ids[0], ids.get(2).copied().unwrap_or(ids[0]));
        if op == Op::LogicalOr {
            condition = self.new_id();
            let operands = vec![Operand::IdRef(ids[0])];
            self.code.push(Instruction::new(
                Op::LogicalNot,
                self.boolean,
                Some(condition),
                operands,
            ));
        }
        self.choose(operator, condition, [first, (second, otherwise)]);
        Some(())
    }

    /// Appends a branch around the sides, and a phi in the operator's place.
    fn choose(&mut self, operator: &Instruction, condition: Word, sides: [Side; 2]) {
        let (header, merge) = (self.current_label(), self.new_id());
        let labels =
            sides.each_ref().map(|(code, _)| if code.is_empty() { merge } else { self.new_id() });
        let plain = |op, operands| Instruction::new(op, None, None, operands);
        let label = |id| Instruction::new(Op::Label, None, Some(id), Vec::new());
        let control = Operand::SelectionControl(SelectionControl::NONE);
        self.code.push(plain(Op::SelectionMerge, vec![Operand::IdRef(merge), control]));
        let targets = [condition, labels[0], labels[1]].map(Operand::IdRef);
        self.code.push(plain(Op::BranchConditional, targets.into()));
        let mut incoming = Vec::new();
        // The block that each side began in, which a phi within it may name.
        let mut began_in = header;
        for ((mut code, value), own) in sides.into_iter().zip(labels) {
            let mut from = header;
            if own != merge {
                let operands = code.iter_mut().flat_map(|inner| &mut inner.operands);
                operands
                    .filter_map(Operand::id_ref_any_mut)
                    .filter(|id| **id == began_in)
                    .for_each(|id| *id = own);
                self.code.extend([label(own)].into_iter().chain(code));
                from = self.current_label();
                began_in = if from == own { began_in } else { from };
                self.code.push(plain(Op::Branch, vec![Operand::IdRef(merge)]));
            }
            incoming.extend([value, from].map(Operand::IdRef));
        }
        let phi = Instruction::new(Op::Phi, operator.result_type, operator.result_id, incoming);
        self.code.extend([label(merge), phi]);
    }

    /// A side goes on past its value for as long as its results are used, as in `x++`.
    fn end_of(&self, value: Word, start: usize) -> usize {
        let Some(mut last) = self.definition(value).filter(|&at| at >= start) else { return start };
        let results = |code: &[Instruction]| -> Vec<_> {
            code.iter().filter_map(|own| own.result_type.and(own.result_id)).collect()
        };
        let mut own: HashSet<_> = results(&self.code[start..=last]).into_iter().collect();
        for at in last + 1..self.code.len() {
            if ids_in(&self.code[at]).any(|id| own.contains(&id)) {
                own.extend(results(&self.code[last + 1..=at]));
                last = at;
            }
        }
        last + 1
    }

    /// The function `select` computes both sides. Its macro says so with `!!`.
    fn is_marked(&self, test: &Instruction) -> bool {
        let negated = |own: &Instruction| {
            let operand = ids_in(own).next().filter(|_| own.class.opcode == Op::LogicalNot)?;
            Some(&self.code[self.definition(operand)?])
        };
        negated(test).and_then(negated).is_some()
    }

    fn definition(&self, id: Word) -> Option<usize> {
        self.defined.get(&id)?;
        self.code.iter().rposition(|own| own.result_id == Some(id))
    }

    fn current_label(&self) -> Word {
        let label = self.code.iter().rfind(|own| own.class.opcode == Op::Label);
        label.and_then(|label| label.result_id).expect("a block starts with a label")
    }

    fn new_id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }
}

fn ids_in(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}
