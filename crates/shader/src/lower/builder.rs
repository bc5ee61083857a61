//! Appending insts, with operators so that formulas read as formulas.

use std::cell::{Cell, RefCell};
use std::ops;

use crate::ir::{Builtin, Code, Inst, Op, Origin, Value, ValueKind};
use crate::operations::{Alu, wide};
use crate::types::Scalar;

#[derive(Debug, Default)]
pub(crate) struct Builder {
    /// Insts go to its last block.
    pub code: RefCell<Code>,
    pub origin: Cell<Origin>,
    /// Operands and results of all insts so far.
    pub size: Cell<usize>,
    /// An operation that was asked for on 64 bits, and has no such form.
    pub refused: Cell<Option<Alu>>,
    free: Cell<bool>,
}

/// A scalar in one word or two. The arithmetic operators treat it as a float.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Num<'a> {
    builder: &'a Builder,
    pub low: Value,
    pub high: Option<Value>,
    /// Its type, if that has under 32 bits and the word is known to be in that type's form.
    pub narrow: Option<Scalar>,
}

impl Builder {
    pub fn known(&self, kind: ValueKind) -> Num<'_> {
        Num { builder: self, low: self.code.borrow_mut().value(kind), high: None, narrow: None }
    }

    pub fn word(&self, word: u32) -> Num<'_> {
        self.known(ValueKind::Constant(word))
    }

    pub fn float(&self, number: f32) -> Num<'_> {
        self.word(number.to_bits())
    }

    pub fn builtin(&self, builtin: Builtin) -> Num<'_> {
        self.known(ValueKind::Builtin(builtin))
    }

    /// Appends an inst on the words of `operands`, and returns its result words.
    pub fn emit<'a>(&'a self, op: Op, operands: &[Num], results: usize) -> Vec<Num<'a>> {
        let results: Vec<_> = (0..results).map(|_| self.known(ValueKind::Computed)).collect();
        let inst = Inst {
            op,
            operands: words(operands).iter().map(|word| word.low).collect(),
            results: results.iter().map(|word| word.low).collect(),
            origin: self.origin.get(),
            free: self.free.get(),
        };
        self.size.set(self.size.get() + inst.operands.len() + inst.results.len());
        self.code.borrow_mut().blocks.last_mut().expect("a block is open").insts.push(inst);
        results
    }

    pub fn alu<'a>(&'a self, op: Alu, operands: &[Num<'a>]) -> Num<'a> {
        if operands.iter().any(|operand| operand.high.is_some()) {
            return self.wide(op, operands);
        }
        let extend =
            |&operand: &Num<'a>| if op.is_signed() { operand.sign_extended() } else { operand };
        let operands: &[_] = &operands.iter().map(extend).collect::<Vec<_>>();
        let values: Vec<_> = operands.iter().map(|operand| operand.low).collect();
        let folded = self.code.borrow_mut().fold(op, &values);
        match folded {
            Some(low) => Num { builder: self, low, high: None, narrow: None },
            None => self.emit(Op::Alu(op), operands, 1)[0],
        }
    }

    fn wide<'a>(&'a self, op: Alu, operands: &[Num<'a>]) -> Num<'a> {
        if let (Alu::Select, &[condition, a, b]) = (op, operands) {
            let [low, high] =
                [0, 1].map(|half| condition.half(0).select(a.half(half), b.half(half)));
            return low.with_high(high);
        }
        if wide::apply(op, [0; 3]).is_none() {
            self.refused.set(Some(op));
        }
        let pairs: Vec<_> = operands.iter().flat_map(|num| [num.half(0), num.half(1)]).collect();
        let result = self.emit(Op::Wide(op), &pairs, 2);
        let narrow = wide::is_comparison(op) || operands[0].high.is_none();
        if narrow { result[0] } else { result[0].with_high(result[1]) }
    }

    /// Builds insts that stand for the work of fixed hardware, and so cost nothing.
    pub fn for_free<T>(&self, build: impl FnOnce() -> T) -> T {
        let before = self.free.replace(true);
        let built = build();
        self.free.set(before);
        built
    }

    /// Builds insts that only keep a value in its form, and so belong to no instruction.
    fn unlisted<T>(&self, build: impl FnOnce() -> T) -> T {
        let before = self.origin.take();
        let built = self.for_free(build);
        self.origin.set(before);
        built
    }
}

/// Splits 64-bit scalars in two, low word first.
pub(crate) fn words<'a>(scalars: &[Num<'a>]) -> Vec<Num<'a>> {
    let halves = |num: &Num<'a>| [Some(num.half(0)), num.high.map(|_| num.half(1))];
    scalars.iter().flat_map(halves).flatten().collect()
}

impl<'a> Num<'a> {
    /// Its low or its high word, which for a 32-bit scalar is 0.
    pub fn half(self, half: usize) -> Num<'a> {
        let word = if half == 0 { Some(self.low) } else { self.high };
        word.map_or_else(|| self.builder.word(0), |low| Num { low, high: None, ..self })
    }

    pub fn with_high(self, high: Num) -> Num<'a> {
        Num { high: Some(high.low), ..self }
    }

    /// Says that it is in the form that `scalar` has in registers.
    pub fn known_as(self, scalar: Scalar) -> Num<'a> {
        Num { narrow: scalar.is_narrow().then_some(scalar), ..self }
    }

    /// Rounds or wraps the result of 32-bit arithmetic, for a narrower type.
    pub fn narrowed(self, scalar: Scalar) -> Num<'a> {
        if !scalar.is_narrow() || self.narrow == Some(scalar) {
            return self.known_as(scalar);
        }
        let narrowed = self.builder.unlisted(|| match scalar {
            Scalar::F16 => self.half(0).map(Alu::RoundToHalf),
            _ => self.half(0).with_word(Alu::And, (1 << (8 * scalar.bytes())) - 1),
        });
        narrowed.known_as(scalar)
    }

    /// An integer of 8 or 16 bits as a signed one of 32. Any other scalar stays as it is.
    pub fn sign_extended(self) -> Num<'a> {
        let Some(scalar) = self.narrow.filter(|scalar| !scalar.is_float()) else { return self };
        let rest = 32 - 8 * scalar.bytes();
        self.builder.unlisted(|| {
            self.with_word(Alu::ShiftLeft, rest).with_word(Alu::ShiftRightSigned, rest)
        })
    }

    /// The bits that it has in memory.
    pub fn encoded(self, scalar: Scalar) -> Num<'a> {
        if scalar == Scalar::F16 { self.builder.unlisted(|| self.map(Alu::ToHalf)) } else { self }
    }

    /// The scalar that these bits stand for in memory. Those above its width must be zeros.
    pub fn decoded(self, scalar: Scalar) -> Num<'a> {
        let is_half = scalar == Scalar::F16;
        let value = if is_half { self.builder.unlisted(|| self.map(Alu::FromHalf)) } else { self };
        value.known_as(scalar)
    }

    pub fn constant(self) -> Option<u32> {
        let code = self.builder.code.borrow();
        code.constant(self.low)
            .filter(|_| self.high.is_none_or(|high| code.constant(high) == Some(0)))
    }

    /// A float of the same width.
    pub fn like(self, number: f64) -> Num<'a> {
        match self.high {
            Some(_) => self.bits_like(number.to_bits()),
            None => self.builder.float(number as f32),
        }
    }

    /// An integer of the same width.
    pub fn bits_like(self, bits: u64) -> Num<'a> {
        let high = self.high.map(|_| self.builder.word((bits >> 32) as u32).low);
        Num { high, ..self.builder.word(bits as u32) }
    }

    pub fn map(self, op: Alu) -> Num<'a> {
        self.builder.alu(op, &[self])
    }

    pub fn with(self, op: Alu, other: Num<'a>) -> Num<'a> {
        self.builder.alu(op, &[self, other])
    }

    pub fn with_word(self, op: Alu, word: u32) -> Num<'a> {
        self.with(op, self.builder.word(word))
    }

    pub fn select(self, if_true: Num<'a>, if_false: Num<'a>) -> Num<'a> {
        self.builder.alu(Alu::Select, &[self, if_true, if_false])
    }

    pub fn clamp(self, low: f64, high: f64) -> Num<'a> {
        self.builder.alu(Alu::FClamp, &[self, self.like(low), self.like(high)])
    }

    pub fn is_negative(self) -> Num<'a> {
        self.with(Alu::FLess, self.like(0.0))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a> ops::$trait for Num<'a> {
            type Output = Num<'a>;

            fn $method(self, other: Num<'a>) -> Num<'a> {
                self.with(Alu::$op, other)
            }
        }

        impl<'a> ops::$trait<f64> for Num<'a> {
            type Output = Num<'a>;

            fn $method(self, other: f64) -> Num<'a> {
                self.with(Alu::$op, self.like(other))
            }
        }

        impl<'a> ops::$trait<Num<'a>> for f64 {
            type Output = Num<'a>;

            fn $method(self, other: Num<'a>) -> Num<'a> {
                other.like(self).with(Alu::$op, other)
            }
        }
    )*};
}

operators!(Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);

impl<'a> ops::Neg for Num<'a> {
    type Output = Num<'a>;

    fn neg(self) -> Num<'a> {
        self.map(Alu::FNeg)
    }
}
