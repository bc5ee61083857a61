//! What the passes know of a program: the registers that each micro-op reads and writes.

use lanes::Origins;

use crate::decode::{OpKind, WriteMode};
use crate::registers::{MaskReg, VReg};

/// What a micro-op does with the register file.
#[derive(Debug)]
pub(crate) struct OpUses {
    pub kind: OpKind,
    /// The lanes that it works on.
    pub on: MaskReg,
    /// In the order in which it reads them.
    pub reads: Vec<VReg>,
    /// How many of the first of those can be forwarded to it.
    pub forwardable: usize,
    pub origins: Origins,
    /// What it writes and forwards, in order.
    pub results: Vec<VReg>,
    pub modes: Vec<WriteMode>,
}

/// One basic block's micro-ops, and what may follow them.
pub(crate) struct BasicBlockUses {
    pub ops: Vec<OpUses>,
    /// What its control instruction reads.
    pub operands: Vec<VReg>,
    pub successors: Successors,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Successors {
    Known([Option<u32>; 2]),
    /// Any register may be read next.
    Unknown,
}

impl OpUses {
    pub fn new(kind: OpKind, on: MaskReg, reads: Vec<VReg>, results: Vec<VReg>) -> OpUses {
        OpUses {
            kind,
            on,
            reads,
            forwardable: 0,
            origins: Origins::default(),
            results,
            modes: Vec::new(),
        }
    }

    pub(super) fn leave_out(&mut self) {
        *self = OpUses::new(OpKind::Removed, self.on, Vec::new(), Vec::new());
    }

    /// Whether no active lane keeps what its results held before.
    pub(super) fn overwrites(&self) -> bool {
        self.on == MaskReg::ACTIVE
    }
}
