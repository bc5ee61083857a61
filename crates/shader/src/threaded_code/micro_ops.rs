//! Arithmetic as micro-ops on vectors of 32 lanes. Each is compiled once for each SIMD path.
//!
//! They use result forwarding: the last two results stay in the CPU's vector registers, and a micro-op
//! is specialised to take its operands from there. Every result is stored as well, so forwarding never
//! changes what is computed.

use std::marker::PhantomData;

use lanes::{Entry, Forwarded, ForwardingOp, Lanes, Mask, Origin, Origins, Simd, ThreadedCode};

use crate::ir::{Inst, Op, Value};
use crate::operations::{Alu, Pure, Visitor};

/// An unoptimised build takes a stack frame for each micro-op of a sequence.
const MAX_SEQUENCE: usize = 128;

/// 32 lanes' own state. A wave of 64 has two.
pub(crate) struct HalfWave {
    pub active: Mask,
    pub registers: Box<[Lanes]>,
    pub private: Box<[Lanes]>,
}

/// A register's distance from the first, in bytes.
#[derive(Clone, Copy)]
struct Register(u32);

impl Register {
    fn new(number: Value) -> Register {
        Register(number * size_of::<Lanes>() as u32)
    }

    #[inline(always)]
    fn of(self, half: &mut HalfWave) -> &mut Lanes {
        // Only another program's register could lie past the end. Clamping costs no branch.
        let last = size_of_val(&*half.registers).checked_sub(size_of::<Lanes>());
        let offset = last.expect("a program with micro-ops has registers").min(self.0 as usize);
        // SAFETY: the offset is that of a register of this half.
        unsafe { &mut *half.registers.as_mut_ptr().byte_add(offset) }
    }
}

pub(super) fn is_micro_op(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alu(_) | Op::Move)
}

pub(super) fn emit_micro_ops(
    threaded_code: &mut ThreadedCode<HalfWave>,
    insts: &[Inst],
) -> Vec<Entry> {
    let close = |insts: &[Inst]| {
        let mut recent = [None; 2];
        for inst in insts {
            let to = inst.results[0];
            let from = [0, 1, 2].map(|index| inst.operands.get(index).copied().unwrap_or(to));
            let origins = from.map(|operand| match Some(operand) {
                operand if operand == recent[0] => Origin::Last,
                operand if operand == recent[1] => Origin::BeforeLast,
                _ => Origin::Stored,
            });
            let push = Push {
                threaded_code,
                to: Register::new(to),
                from: from.map(Register::new),
                origins,
            };
            match inst.op {
                Op::Alu(op) => op.visit(push),
                _ => push.micro_op(Move { to: Register::new(to), from: Register::new(from[0]) }),
            }
            recent = [Some(to), recent[0]];
        }
        threaded_code.close()
    };
    insts.chunks(MAX_SEQUENCE).map(close).collect()
}

struct Push<'a> {
    threaded_code: &'a mut ThreadedCode<HalfWave>,
    to: Register,
    from: [Register; 3],
    origins: Origins,
}

impl Push<'_> {
    fn micro_op<T: ForwardingOp<HalfWave>>(mut self, micro_op: T) {
        let forwardable = if self.threaded_code.forwards() { T::FORWARDED } else { 0 };
        self.origins[forwardable..].fill(Origin::Stored);
        self.threaded_code.push_forwarding(micro_op, self.origins);
    }
}

impl Visitor for Push<'_> {
    type Output = ();

    fn visit<F: Pure>(self) {
        let micro_op = Compute::<F> { to: self.to, from: self.from, operation: PhantomData };
        self.micro_op(micro_op);
    }
}

#[derive(Clone, Copy)]
struct Compute<F> {
    to: Register,
    from: [Register; 3],
    operation: PhantomData<F>,
}

impl<F: Pure> ForwardingOp<HalfWave> for Compute<F> {
    /// Each forwarded operand triples the code, so only the commonest operations have any.
    const FORWARDED: usize = match F::OP {
        Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv | Alu::FMin | Alu::FMax | Alu::FLess => 2,
        Alu::MulAdd => 3,
        Alu::FAbs | Alu::FClamp | Alu::Floor | Alu::Fract | Alu::Sqrt | Alu::Sin | Alu::Cos => 1,
        Alu::IAdd | Alu::IMul | Alu::Xor | Alu::ShiftRight => 1,
        _ => 0,
    };

    #[inline(always)]
    fn run<S: Simd>(&self, _: S, half: &mut HalfWave, forwarded: &mut Forwarded) -> bool {
        let a = forwarded.operand(self.from[0].of(half));
        let b = if F::ARITY > 1 { forwarded.operand(self.from[1].of(half)) } else { a };
        let c = if F::ARITY > 2 { forwarded.operand(self.from[2].of(half)) } else { a };
        let result = Lanes::from_fn(
            #[inline(always)]
            |lane| F::apply([a[lane], b[lane], c[lane]]),
        );
        *self.to.of(half) = result;
        forwarded.result(&result);
        true
    }
}

#[derive(Clone, Copy)]
struct Move {
    to: Register,
    from: Register,
}

impl ForwardingOp<HalfWave> for Move {
    const FORWARDED: usize = 1;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, half: &mut HalfWave, forwarded: &mut Forwarded) -> bool {
        let (new, active) = (forwarded.operand(self.from.of(half)), half.active);
        let old = self.to.of(half);
        *old = simd.select(active, &new, old);
        forwarded.result(old);
        true
    }
}
