//! Basic blocks, branches and inlined calls.
//!
//! Blocks are emitted in their function's order, and only if some branch leads to them. Branches name
//! labels, which are resolved to blocks at the end. A block with one unconditional predecessor just
//! before it is merged into that one. `OpPhi` and return values go through private variables, which
//! the SSA construction promotes like any others.

use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use super::{Item, Lowering, Num};
use crate::error::{Error, OrMalformed, Result, malformed, unsupported};
use crate::ir::{self, Choice, Origin, Terminator};
use crate::module::{Block, Function, Id, Instruction, Language};
use crate::types::Scalar;

/// The most operands and results, once every call is inlined.
const MAX_SIZE: usize = 1 << 23;
const MAX_CALL_DEPTH: usize = 64;

/// Until the end, exits name labels. This one is the end of the wave.
const END: usize = 0;

#[derive(Default)]
pub(super) struct State {
    labels: Vec<Label>,
    calls: Vec<Id>,
    /// Whether control can reach the end of the last block.
    open: bool,
}

#[derive(Clone, Copy, Default)]
struct Label {
    block: usize,
    jumps: u32,
    placed: bool,
    heads_loop: bool,
}

/// One inlined copy of a function.
struct Frame<'m> {
    id: Id,
    blocks: HashMap<Id, (&'m Block, usize)>,
    /// The label after the call.
    after: usize,
    /// The merge blocks of the constructs around the current block.
    merges: Vec<Id>,
}

impl<'a> Lowering<'a> {
    pub(super) fn shader(&mut self) -> Result<()> {
        self.flow.labels.push(Label::default());
        self.start_block();
        self.declarations()?;
        self.fill_builtins()?;
        self.inline(self.module.entry.function, Vec::new())?;
        self.builder.origin.set(Origin::default());
        if self.flow.open {
            let may_discard = self.flow.labels[END].jumps > 0;
            self.write_outputs(may_discard)?;
            self.jump(END)?;
        }
        self.flow.labels[END].block = self.start_block();
        for block in &mut self.builder.code.borrow_mut().blocks {
            block
                .exit
                .targets
                .iter_mut()
                .for_each(|target| *target = self.flow.labels[*target].block);
        }
        Ok(())
    }

    pub(super) fn start_block(&mut self) -> usize {
        let blocks = &mut self.builder.code.borrow_mut().blocks;
        blocks.push(ir::Block::default());
        self.flow.open = true;
        blocks.len() - 1
    }

    fn new_label(&mut self, heads_loop: bool) -> usize {
        self.flow.labels.push(Label { heads_loop, ..Label::default() });
        self.flow.labels.len() - 1
    }

    /// Goes on at a label, unless nothing leads there. A lone jump to it is dropped.
    fn place(&mut self, label: usize) {
        let Label { jumps, heads_loop, .. } = self.flow.labels[label];
        self.flow.labels[label].placed = true;
        let mut code = self.builder.code.borrow_mut();
        let exit = &mut code.blocks.last_mut().expect("a block is open").exit;
        if jumps == 1 && !heads_loop && exit.choice == Choice::Jump && exit.targets == [label] {
            exit.targets.clear();
            self.flow.open = true;
        } else if jumps > 0 {
            drop(code);
            self.flow.labels[label].block = self.start_block();
        }
    }

    fn leave(&mut self, choice: Choice, operand: Option<Num>, targets: Vec<usize>) -> Result<()> {
        for &target in &targets {
            let label = &mut self.flow.labels[target];
            if label.placed && (!label.heads_loop || label.jumps == 0) {
                return malformed("a branch leads back to a block that heads no loop");
            }
            label.jumps += 1;
        }
        let exit = Terminator { choice, operand: operand.map(|operand| operand.low), targets };
        self.builder.code.borrow_mut().blocks.last_mut().expect("a block is open").exit = exit;
        self.flow.open = false;
        Ok(())
    }

    fn jump(&mut self, label: usize) -> Result<()> {
        self.leave(Choice::Jump, None, vec![label])
    }

    fn inline(&mut self, id: Id, arguments: Vec<Item<'a>>) -> Result<()> {
        let function: &'a Function =
            self.module.functions.get(&id).or_malformed("a function is missing")?;
        if self.flow.calls.contains(&id) {
            return malformed("a function calls itself");
        } else if self.flow.calls.len() == MAX_CALL_DEPTH {
            return Err(Error::TooLarge(format!("calls nest over {MAX_CALL_DEPTH} deep")));
        } else if arguments.len() != function.parameters.len() {
            return malformed("a call has the wrong number of arguments");
        }
        self.flow.calls.push(id);
        self.items.extend(function.parameters.iter().copied().zip(arguments));
        let mut frame =
            Frame { id, blocks: HashMap::new(), after: self.new_label(false), merges: Vec::new() };
        for block in &function.blocks {
            let heads_loop = block.merge.as_ref().is_some_and(|merge| merge.op == Op::LoopMerge);
            frame.blocks.insert(block.label, (block, self.new_label(heads_loop)));
        }
        self.jump(frame.blocks[&function.blocks[0].label].1)?;
        for block in &function.blocks {
            frame.merges.pop_if(|merge| *merge == block.label);
            frame.merges.extend(block.merge.iter().flat_map(|merge| merge.operands.first()));
            self.place(frame.blocks[&block.label].1);
            self.block(block, &frame)?;
        }
        self.place(frame.after);
        self.flow.calls.pop();
        Ok(())
    }

    fn block(&mut self, block: &Block, frame: &Frame) -> Result<()> {
        for instruction in &block.instructions {
            if !self.flow.open {
                return Ok(());
            }
            self.begin(instruction)?;
            self.steer(instruction, block, frame).map_err(|cause| {
                match (instruction.listed, cause) {
                    (Some(index), cause @ (Error::Unsupported(_) | Error::Malformed(_))) => {
                        Error::At {
                            place: self.module.listing.place(index),
                            cause: Box::new(cause),
                        }
                    }
                    (_, cause) => cause,
                }
            })?;
        }
        if self.flow.open {
            malformed(format!("block %{} has no end", block.label))
        } else {
            Ok(())
        }
    }

    fn begin(&self, instruction: &Instruction) -> Result<()> {
        let builder = self.builder;
        builder
            .origin
            .update(|last| Origin { instruction: instruction.listed, copy: last.copy + 1 });
        builder
            .code
            .borrow_mut()
            .blocks
            .last_mut()
            .expect("a block is open")
            .listed
            .extend(instruction.listed);
        builder.size.update(|size| size + 1);
        if builder.size.get() > MAX_SIZE {
            return Err(Error::TooLarge(format!(
                "with its calls inlined, it has over {MAX_SIZE} operands"
            )));
        }
        Ok(())
    }

    fn steer(&mut self, instruction: &Instruction, block: &Block, frame: &Frame) -> Result<()> {
        match instruction.op {
            Op::Branch | Op::BranchConditional | Op::Switch => {
                self.branch(instruction, block, frame)
            }
            Op::Return => self.jump(frame.after),
            Op::ReturnValue => {
                let value = self.operand(instruction, 0)?.clone();
                let result = self.private(frame.id, value.of)?;
                self.store(&result, &value.parts)?;
                self.jump(frame.after)
            }
            Op::Kill if self.module.language == Language::Wgsl && !frame.merges.is_empty() => {
                self.builder.emit(ir::Op::Demote, &[], 0);
                let merge = frame.blocks.get(&frame.merges[frame.merges.len() - 1]);
                self.jump(merge.or_malformed("a merge block is missing")?.1)
            }
            Op::Kill | Op::TerminateInvocation | Op::Unreachable => self.jump(END),
            Op::FunctionCall => {
                let arguments = instruction.words_from(1).iter().map(|&id| self.item(id).cloned());
                let (callee, arguments) = (instruction.word(0)?, arguments.collect::<Result<_>>()?);
                self.inline(callee, arguments)?;
                if self.flow.open { self.receive(instruction, callee) } else { Ok(()) }
            }
            Op::Phi => self.receive(instruction, instruction.result),
            Op::Variable => self.variable(instruction).map(drop),
            _ => self.instruction(instruction),
        }
    }

    /// Defines a result as what other blocks left in the variable kept for `id`.
    fn receive(&mut self, instruction: &Instruction, id: Id) -> Result<()> {
        let variable = self.private(id, self.result_type(instruction)?)?;
        let parts = self.load(&variable)?;
        self.define(instruction, parts)
    }

    fn branch(&mut self, instruction: &Instruction, from: &Block, frame: &Frame) -> Result<()> {
        let mut targets = Vec::new();
        let mut indices = Vec::new();
        for label in instruction.targets() {
            let &(block, label) =
                frame.blocks.get(&label).or_malformed("a branch leads nowhere")?;
            let known = targets.iter().position(|&target| target == label);
            indices.push(known.unwrap_or(targets.len()));
            if known.is_none() {
                targets.push(label);
                self.feed_phis(from.label, block)?;
            }
        }
        if targets.len() == 1 {
            return self.jump(targets[0]);
        }
        let operand = self.scalar(instruction, 0)?;
        if operand.high.is_some() {
            return unsupported("a switch on 64 bits");
        }
        // A signed selector's literals are sign-extended.
        let is_signed = self.operand(instruction, 0)?.of.scalar().is_some_and(Scalar::is_signed);
        let operand = if is_signed { operand.sign_extended() } else { operand };
        let literals = instruction.parsed.iter().filter_map(|operand| match operand {
            Operand::LiteralBit32(literal) => Some(*literal),
            _ => None,
        });
        let choice = match instruction.op {
            Op::Switch => Choice::Switch(literals.zip(indices.into_iter().skip(1)).collect()),
            _ => Choice::Branch,
        };
        self.leave(choice, Some(operand), targets)
    }

    fn feed_phis(&mut self, from: Id, to: &Block) -> Result<()> {
        for phi in to.instructions.iter().take_while(|instruction| instruction.op == Op::Phi) {
            let source = phi.operands.as_chunks().0.iter().find(|[_, parent]| *parent == from);
            let [id, _] = source.or_malformed("an OpPhi lacks a block that leads to it")?;
            let value = self.data(*id)?.clone();
            let variable = self.private(phi.result, value.of)?;
            self.store(&variable, &value.parts)?;
        }
        Ok(())
    }
}
