//! Allocated code as chains of vector steps, with the effects between them.

use std::marker::PhantomData;

use lanes::{Chains, Entry, Lanes, Mask, Path, Simd};

use crate::error::{Error, Result};
use crate::ir::{Choice, Op, Source, Step, Value};
use crate::operations::{Pure, Visitor};
use crate::passes::allocate::Allocated;

/// An unoptimised build takes a stack frame for each step of a chain.
const MAX_CHAIN: usize = 128;

/// Registers and indexed variables of one lane.
const MAX_LANE_WORDS: usize = 1 << 16;

/// 32 lanes' own state. A wave of 64 has two.
pub(super) struct Half {
    pub active: Mask,
    pub registers: Box<[Lanes]>,
    pub private: Box<[Lanes]>,
}

pub(crate) struct Executable {
    pub(super) path: Path,
    pub(super) blocks: Vec<Block>,
    pub(super) registers: Vec<Source>,
    /// The first word of each private variable, and then their end.
    pub(super) private: Vec<usize>,
    pub(super) tables: Vec<Vec<u32>>,
    pub(super) workgroup_words: u32,
    chains: Chains<Half>,
}

pub(super) struct Block {
    pub actions: Vec<Action>,
    /// Instructions of the listing.
    pub length: u64,
    pub choice: Choice,
    pub operand: usize,
    pub edges: Vec<Edge>,
}

pub(super) struct Edge {
    pub target: u32,
    /// For the lanes that take it.
    pub moves: Vec<Entry>,
}

pub(super) enum Action {
    Chain(Entry),
    Effect(Box<Step>),
}

impl Executable {
    pub fn new(allocated: Allocated, workgroup_words: u32, path: Path) -> Result<Executable> {
        let Allocated { code, moves, registers, private } = allocated;
        let computed = registers.iter().filter(|&&source| source == Source::Computed).count();
        if computed + private.last().unwrap_or(&0) > MAX_LANE_WORDS {
            return Err(Error::TooLarge("a thread has over 256 KiB of variables".into()));
        }
        let mut chains = Chains::new(path);
        let mut blocks = Vec::new();
        for (mut block, mut moves) in code.blocks.into_iter().zip(moves) {
            let as_steps = |moves: Vec<(Value, Value)>| -> Vec<Step> {
                moves
                    .into_iter()
                    .map(|(to, from)| Step::added(Op::Move, vec![from], vec![to]))
                    .collect()
            };
            if let [only] = moves.as_mut_slice() {
                block.steps.extend(as_steps(std::mem::take(only)));
            }
            let mut actions = Vec::new();
            for run in block.steps.chunk_by(|a, b| is_chained(a) && is_chained(b)) {
                if is_chained(&run[0]) {
                    actions.extend(chain(&mut chains, run).into_iter().map(Action::Chain));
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
                        moves: chain(&mut chains, &as_steps(moves)),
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
            chains,
        })
    }

    pub(super) fn new_half(&self) -> Half {
        let initial = |source: &Source| match *source {
            Source::Constant(word) | Source::Uniform(word) => Lanes::splat(word),
            _ => Lanes::splat(0),
        };
        Half {
            active: 0,
            registers: self.registers.iter().map(initial).collect(),
            private: vec![Lanes::splat(0); *self.private.last().unwrap_or(&0)].into(),
        }
    }

    #[inline(always)]
    pub(super) fn run_chain(&self, entry: Entry, half: &mut Half) {
        // SAFETY: entries are made only in `new`, from these chains, and a wave keeps to one program.
        unsafe { self.chains.run(entry, half) };
    }
}

fn is_chained(step: &Step) -> bool {
    matches!(step.op, Op::Alu(_) | Op::Move)
}

fn chain(chains: &mut Chains<Half>, steps: &[Step]) -> Vec<Entry> {
    let close = |steps: &[Step]| {
        for step in steps {
            let to = step.results[0];
            let from = [0, 1, 2].map(|index| step.operands.get(index).copied().unwrap_or(to));
            match step.op {
                Op::Alu(op) => op.visit(Push { chains, to, from }),
                _ => chains.push(Move { to, from: from[0] }),
            }
        }
        chains.close()
    };
    steps.chunks(MAX_CHAIN).map(close).collect()
}

struct Push<'a> {
    chains: &'a mut Chains<Half>,
    to: Value,
    from: [Value; 3],
}

impl Visitor for Push<'_> {
    type Output = ();

    fn visit<F: Pure>(self) {
        self.chains.push(Compute::<F> { to: self.to, from: self.from, operation: PhantomData });
    }
}

#[derive(Clone, Copy)]
struct Compute<F> {
    to: Value,
    from: [Value; 3],
    operation: PhantomData<F>,
}

impl<F: Pure> lanes::Step<Half> for Compute<F> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, half: &mut Half) -> bool {
        let registers = &mut half.registers;
        let a = &registers[self.from[0] as usize];
        let b = if F::ARITY > 1 { &registers[self.from[1] as usize] } else { a };
        let c = if F::ARITY > 2 { &registers[self.from[2] as usize] } else { a };
        registers[self.to as usize] = Lanes::from_fn(
            #[inline(always)]
            |lane| F::apply([a[lane], b[lane], c[lane]]),
        );
        true
    }
}

#[derive(Clone, Copy)]
struct Move {
    to: Value,
    from: Value,
}

impl lanes::Step<Half> for Move {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, half: &mut Half) -> bool {
        let (registers, to) = (&mut half.registers, self.to as usize);
        registers[to] = simd.select(half.active, &registers[self.from as usize], &registers[to]);
        true
    }
}
