//! Operands, as the listing spells them.

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A register, immediate or constant. Destination registers are of this kind too.
    Value(Source),
    Predicate(Predicate),
    Address(Address),
    /// `gdesc[UR4].tnspB`: the descriptors of A and of B for `wgmma`, in four uniform registers.
    MatrixDescriptors {
        first: Register,
        options: Vec<String>,
    },
    /// A convergence barrier, `B0` to `B15`.
    Barrier(u8),
    /// A place in this section, in bytes from its start.
    Target(u32),
    /// A function in another section or outside the listing, such as `vprintf`.
    Function(String),
    /// Any other text: `SR_TID.X`, `SRZ`, `PR`, `SB0`, `2D`, or an operand that we cannot read.
    Word(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    General(u8),
    Uniform(u8),
    /// `RZ` or `URZ`.
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// 0 to 6, or 7 for `PT`.
    pub index: u8,
    pub uniform: bool,
    pub negated: bool,
}

impl Predicate {
    pub const TRUE: Predicate = Predicate { index: 7, uniform: false, negated: false };
    pub const FALSE: Predicate = Predicate { negated: true, ..Predicate::TRUE };

    /// `PT`, `UPT` or their negation.
    pub fn is_constant(self) -> bool {
        self.index == 7
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub value: Value,
    /// `-R0`. An immediate's sign is part of its value instead.
    pub negated: bool,
    /// `|R0|`
    pub absolute: bool,
    /// `~R0`
    pub inverted: bool,
    /// Dotted words such as `H0_H0` or `B1`. `reuse` changes no result and is kept apart.
    pub selectors: Vec<String>,
    pub reuse: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Register(Register),
    Immediate(Immediate),
    Constant(Constant),
    Symbol(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Immediate {
    /// Written in hexadecimal.
    Integer(i64),
    /// Written in decimal or as `+INF`. The instruction gives it its width.
    Real(f64),
    /// `QNAN` or `SNAN`. The name hides the payload, which matters when `FSEL` picks half of a
    /// double. `field` is the instruction's 32-bit immediate, known from the encoding column.
    Nan { negative: bool, field: Option<u32> },
}

/// `c[bank][index + offset]`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constant {
    pub bank: u8,
    pub index: Register,
    pub offset: i32,
}

/// An address that the loader fills in: `32@lo(name + addend)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    pub name: String,
    pub addend: i64,
    pub half: Half,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

/// `[base * scale + uniform + offset]`. A `desc[UR4]` before it holds only cache hints.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub base: Register,
    /// `Some(true)` for `R2.64`, `Some(false)` for `R2.U32`, `None` where the opcode decides.
    pub wide: Option<bool>,
    /// `R2.X4` scales by 4.
    pub scale: u8,
    pub uniform: Register,
    pub offset: i64,
    /// A shared variable's or other symbol's address, added in relocatable code.
    pub symbol: Option<Symbol>,
}

impl Operand {
    /// The register, if the operand is one, whatever its signs and selectors.
    pub fn register(&self) -> Option<Register> {
        match self {
            Operand::Value(Source { value: Value::Register(register), .. }) => Some(*register),
            _ => None,
        }
    }

    pub fn predicate(&self) -> Option<Predicate> {
        match self {
            Operand::Predicate(predicate) => Some(*predicate),
            _ => None,
        }
    }

    /// The value, if the operand is an integer immediate.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Operand::Value(Source { value: Value::Immediate(Immediate::Integer(n)), .. }) => {
                Some(*n)
            }
            _ => None,
        }
    }
}

impl Register {
    /// The register `count` places further on. Every part of a wide `RZ` is zero.
    pub fn plus(self, count: u8) -> Register {
        match self {
            Register::General(index) => Register::General(index.saturating_add(count)),
            Register::Uniform(index) => Register::Uniform(index.saturating_add(count)),
            Register::Zero => Register::Zero,
        }
    }
}

impl From<Value> for Source {
    fn from(value: Value) -> Source {
        Source {
            value,
            negated: false,
            absolute: false,
            inverted: false,
            selectors: Vec::new(),
            reuse: false,
        }
    }
}
