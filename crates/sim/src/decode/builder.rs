//! What decoding accumulates for a whole program: its micro-ops, and the layout of its register
//! file.

use std::collections::HashMap;

use lanes::{Entry, ForwardingOp, MicroOp, Path, ThreadedCode};
use sass::Arch;

use super::optimize::{BasicBlockUses, OpUses, Successors, optimize};
use super::split_mask::SplitMask;
use super::{Flag, Input, OpKind, Output, Writeback};
use crate::registers::{Layout, MaskReg, VReg};
use crate::special_register::Special;
use crate::state::State;
use crate::{Linkage, Probe};

/// What a virtual register of the register file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    General(u8),
    Uniform(u8),
    /// A word of `Rpc`.
    Spare(u8),
    /// Lives from one micro-op of an instruction to another.
    Temporary(u8),
    /// Takes what is written to `RZ`.
    Discard,
    Immediate(u32),
    /// A small constant for each lane.
    ByLane([i8; 32]),
    /// What one instruction remembers from the last time that it ran, in any warp.
    Memo {
        instruction: u32,
        part: u8,
        at_first: u32,
    },
    Constant {
        bank: u8,
        offset: u32,
    },
    Special(Special),
}

pub(crate) struct Builder<'a> {
    pub arch: Arch,
    pub linkage: &'a Linkage<'a>,
    pub threaded_code: ThreadedCode<State>,
    pub layout: Layout,
    /// In order of virtual register, each with the first instruction that named it.
    pub contents: Vec<(VReg, Content, u32)>,
    /// Index of the instruction being decoded.
    pub instruction: u32,
    pub refusals: Vec<(usize, String)>,
    pub(super) sites: u32,
    pub(super) inline_caches: u8,
    vregs: HashMap<Content, VReg>,
    immediates: HashMap<VReg, u32>,
    /// The open basic block's probes; `None` once the predicate has been overwritten.
    probes: Vec<Option<Flag>>,
    /// The open basic block's micro-ops.
    uses: Vec<OpUses>,
    basic_blocks: Vec<BasicBlockUses>,
    /// One for each micro-op of every basic block. They wait until it is known what reads each
    /// result.
    emitters: Vec<Emitter>,
    /// The virtual registers that the instruction has named so far: all that its micro-ops can
    /// reach.
    named: Vec<VReg>,
    /// Temporaries, and what is written to `RZ`.
    scratch: Vec<VReg>,
}

type Emitter = Box<dyn FnOnce(&mut ThreadedCode<State>, &OpUses)>;

impl<'a> Builder<'a> {
    pub fn new(arch: Arch, linkage: &'a Linkage<'a>, path: Path) -> Self {
        Builder {
            arch,
            linkage,
            threaded_code: ThreadedCode::new(path),
            layout: Layout::default(),
            contents: Vec::new(),
            instruction: 0,
            refusals: Vec::new(),
            sites: 0,
            inline_caches: 0,
            vregs: HashMap::new(),
            immediates: HashMap::new(),
            probes: Vec::new(),
            uses: Vec::new(),
            basic_blocks: Vec::new(),
            emitters: Vec::new(),
            named: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn start_instruction(&mut self, index: u32) {
        self.instruction = index;
        self.named.clear();
    }

    pub fn vreg(&mut self, content: Content) -> VReg {
        let vreg = *self.vregs.entry(content).or_insert_with(|| {
            let vreg = self.layout.add();
            self.contents.push((vreg, content, self.instruction));
            match content {
                Content::Immediate(bits) => drop(self.immediates.insert(vreg, bits)),
                Content::Temporary(_) | Content::Discard => self.scratch.push(vreg),
                _ => {}
            }
            vreg
        });
        self.named.push(vreg);
        vreg
    }

    pub fn push(&mut self, op: impl MicroOp<State>) {
        self.uses.push(OpUses::new(
            OpKind::Opaque,
            MaskReg::ACTIVE,
            self.named.clone(),
            Vec::new(),
        ));
        self.emitters.push(Box::new(move |threaded_code, _| threaded_code.push(op)));
    }

    /// For a micro-op that loads `input` and then stores `output`, and touches no other vector.
    /// `op` makes it once the optimiser has settled where those are.
    pub fn push_with_operands<O: Output, I: Input, T: ForwardingOp<State>>(
        &mut self,
        kind: OpKind,
        on: MaskReg,
        (mut output, mut input): (O, I),
        op: impl FnOnce(Writeback, O, I) -> T + 'static,
    ) {
        let (mut reads, mut results) = (Vec::new(), Vec::new());
        input.each_vreg(&mut |vreg| reads.push(*vreg));
        output.each_vreg(&mut |vreg| results.push(*vreg));
        let forwardable = if self.threaded_code.forwards() { T::FORWARDED } else { 0 };
        self.uses.push(OpUses { forwardable, ..OpUses::new(kind, on, reads, results) });
        self.emitters.push(Box::new(move |threaded_code, uses| {
            let mut vregs = uses.reads.iter().chain(&uses.results);
            let rename = &mut |vreg: &mut VReg| *vreg = *vregs.next().expect("one for each");
            input.each_vreg(rename);
            output.each_vreg(rename);
            threaded_code
                .push_forwarding(op(Writeback::new(on, &uses.modes), output, input), uses.origins)
        }));
    }

    /// For a micro-op that touches no vector.
    pub fn push_on_masks(&mut self, op: impl ForwardingOp<State>) {
        let none = (Flag::DISCARD, Flag::TRUE);
        self.push_with_operands(OpKind::SideEffect, MaskReg::ACTIVE, none, move |_, _, _| op);
    }

    pub fn immediate_in(&self, vreg: VReg) -> Option<u32> {
        self.immediates.get(&vreg).copied()
    }

    /// A probe of the open basic block that holds `flag` as it is now, and the virtual register of
    /// the lanes where it does.
    pub fn probe(&mut self, flag: Flag) -> (Probe, MaskReg) {
        let find =
            |flag| self.probes.iter().position(|&probe| probe == Some(flag)).map(|at| at as u8);
        let opposite_of = |index: u8| MaskReg::FIRST_OPPOSITE.checked_add(index).map(MaskReg);
        if let Some(index) = find(flag.negated())
            && let Some(opposite) = opposite_of(index)
        {
            return (Probe { index, negated: true }, opposite);
        }
        let index = find(flag).unwrap_or(self.probes.len() as u8);
        let into = MaskReg(MaskReg::FIRST_PROBE + index);
        if usize::from(index) == self.probes.len() {
            let rest = opposite_of(index).unwrap_or(MaskReg::DISCARD);
            self.push_on_masks(SplitMask { lanes: MaskReg::ACTIVE, flag, into, rest });
            self.probes.push(Some(flag));
        }
        (Probe { index, negated: false }, into)
    }

    pub fn overwrite(&mut self, predicate: MaskReg) {
        for probe in &mut self.probes {
            probe.take_if(|flag| flag.vreg == predicate);
        }
    }

    /// Returns the basic block's number of probes. A control instruction reads its operands after
    /// the micro-ops.
    pub fn close_basic_block(&mut self, successors: Successors, has_terminator: bool) -> u8 {
        let operands = if has_terminator { self.named.clone() } else { Vec::new() };
        self.basic_blocks.push(BasicBlockUses {
            ops: std::mem::take(&mut self.uses),
            operands,
            successors,
        });
        std::mem::take(&mut self.probes).len() as u8
    }

    /// Lays out the micro-ops of all basic blocks, and returns where each basic block's start.
    pub fn emit(&mut self) -> Vec<Entry> {
        optimize(&mut self.basic_blocks, &self.scratch, &mut self.layout);
        let mut emitters = self.emitters.drain(..);
        let emit_basic_block = |basic_block: &BasicBlockUses| {
            for (uses, emit) in basic_block.ops.iter().zip(&mut emitters) {
                if uses.kind != OpKind::Removed {
                    emit(&mut self.threaded_code, uses);
                }
            }
            self.threaded_code.close()
        };
        self.basic_blocks.iter().map(emit_basic_block).collect()
    }
}
