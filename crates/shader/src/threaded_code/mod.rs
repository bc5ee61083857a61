//! Allocated code as threaded code, ready for a wave to run.
//!
//! Consecutive arithmetic insts of a basic block become micro-ops, each of which jumps straight to the
//! next. An inst that needs memory, other lanes or the observer ends the sequence, and is left for
//! `exec` to interpret. The copies that replace phis are short sequences on the edges.

mod micro_ops;

use lanes::{Entry, Lanes, Path, ThreadedCode};

use crate::error::{Error, Result};
use crate::ir::{Choice, Inst, Op, Value, ValueKind};
use crate::passes::allocate::Allocated;
pub(crate) use micro_ops::HalfWave;
use micro_ops::{emit_micro_ops, is_micro_op};

/// Registers and indexed variables of one lane.
const MAX_LANE_WORDS: usize = 1 << 16;

pub(crate) struct Executable {
    pub path: Path,
    pub blocks: Vec<Block>,
    pub registers: Vec<ValueKind>,
    /// The first word of each private variable, and then their end.
    pub private: Vec<usize>,
    pub tables: Vec<Vec<u32>>,
    pub workgroup_words: u32,
    threaded_code: ThreadedCode<HalfWave>,
}

pub(crate) struct Block {
    pub actions: Vec<Action>,
    /// Instructions of the listing.
    pub length: u64,
    pub choice: Choice,
    pub operand: usize,
    pub edges: Vec<Edge>,
}

pub(crate) struct Edge {
    pub target: u32,
    /// For the lanes that take it.
    pub moves: Vec<Entry>,
}

pub(crate) enum Action {
    MicroOps(Entry),
    Effect(Box<Inst>),
}

impl Executable {
    pub fn new(allocated: Allocated, workgroup_words: u32, path: Path) -> Result<Executable> {
        let Allocated { code, moves, registers, private } = allocated;
        let computed = registers.iter().filter(|&&kind| kind == ValueKind::Computed).count();
        if computed + private.last().unwrap_or(&0) > MAX_LANE_WORDS {
            return Err(Error::TooLarge("a thread has over 256 KiB of variables".into()));
        }
        let mut threaded_code = ThreadedCode::new(path);
        let mut blocks = Vec::new();
        for (mut block, mut moves) in code.blocks.into_iter().zip(moves) {
            let as_insts = |moves: Vec<(Value, Value)>| -> Vec<Inst> {
                moves
                    .into_iter()
                    .map(|(to, from)| Inst::added(Op::Move, vec![from], vec![to]))
                    .collect()
            };
            if let [only] = moves.as_mut_slice() {
                block.insts.extend(as_insts(std::mem::take(only)));
            }
            let mut actions = Vec::new();
            for run in block.insts.chunk_by(|a, b| is_micro_op(a) && is_micro_op(b)) {
                if is_micro_op(&run[0]) {
                    actions.extend(
                        emit_micro_ops(&mut threaded_code, run).into_iter().map(Action::MicroOps),
                    );
                } else {
                    actions.push(Action::Effect(Box::new(run[0].clone())));
                }
            }
            let edges = block.exit.targets.iter().zip(moves);
            blocks.push(Block {
                actions,
                length: block.listed.len() as u64,
                choice: block.exit.choice,
                operand: block.exit.operand.unwrap_or(0) as usize,
                edges: edges
                    .map(|(&target, moves)| Edge {
                        target: target as u32,
                        moves: emit_micro_ops(&mut threaded_code, &as_insts(moves)),
                    })
                    .collect(),
            });
        }
        Ok(Executable {
            path,
            blocks,
            registers,
            private,
            tables: code.tables,
            workgroup_words,
            threaded_code,
        })
    }

    pub fn new_half(&self) -> HalfWave {
        let initial = |kind: &ValueKind| Lanes::splat(kind.word().unwrap_or(0));
        HalfWave {
            active: 0,
            registers: self.registers.iter().map(initial).collect(),
            private: vec![Lanes::splat(0); *self.private.last().unwrap_or(&0)].into(),
        }
    }

    #[inline(always)]
    pub fn run_micro_ops(&self, entry: Entry, half: &mut HalfWave) {
        self.threaded_code.run(entry, half);
    }
}
