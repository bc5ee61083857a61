//! Binds registers, immediates, constants and symbols to virtual registers of the register file.

use sass::{Half, Immediate, Operand, Register, Source, Symbol, Value};

use super::{Content, Decoded, Decoder, Pair, Refusal, Word};

impl<'a> Decoder<'a, '_> {
    /// Takes a value as written. The caller must honour or refuse its signs and selectors.
    pub fn source_with_modifiers(&mut self) -> Decoded<&'a Source> {
        self.operand(
            |operand| if let Operand::Value(source) = operand { Some(source) } else { None },
        )
    }

    /// Takes a value that has no sign or selector.
    pub fn plain_value(&mut self) -> Decoded<&'a Value> {
        self.operand(plain)
    }

    pub fn source<T>(&mut self) -> Decoded<Word<T>> {
        let value = self.plain_value()?;
        self.bind(value)
    }

    pub fn source_pair<T>(&mut self) -> Decoded<Pair<T>> {
        let value = self.plain_value()?;
        self.bind_pair(value)
    }

    /// Takes an immediate that the instruction needs now, such as a truth table.
    pub fn integer(&mut self) -> Decoded<i64> {
        self.operand(|operand| match plain(operand)? {
            Value::Immediate(Immediate::Integer(integer)) => Some(*integer),
            _ => None,
        })
    }

    pub fn register(&mut self) -> Decoded<Register> {
        self.operand(|operand| {
            if let Value::Register(register) = plain(operand)? { Some(*register) } else { None }
        })
    }

    pub fn destination<T>(&mut self) -> Decoded<Word<T>> {
        let register = self.register()?;
        Ok(self.writable_register(register, 0)?.cast())
    }

    pub fn destination_pair<T>(&mut self) -> Decoded<Pair<T>> {
        let [low, high] = self.destinations()?;
        Ok(Pair::new(low, high))
    }

    /// Takes a register, and gives it with those after it.
    pub fn destinations<const N: usize>(&mut self) -> Decoded<[Word; N]> {
        let first = self.register()?;
        collect(|after| self.writable_register(first, after))
    }

    /// The register `after` places after `first`.
    pub fn readable_register(&mut self, first: Register, after: u8) -> Decoded<Word> {
        Ok(self.word(content(first, after)?.unwrap_or(Content::Immediate(0))))
    }

    /// `count` registers from `first` on, and then zeros.
    pub fn readable_registers<const N: usize>(
        &mut self,
        first: Register,
        count: usize,
    ) -> Decoded<[Word; N]> {
        let mut registers = [self.immediate(0); N];
        for after in 0..count {
            registers[after] = self.readable_register(first, after as u8)?;
        }
        Ok(registers)
    }

    pub fn writable_register(&mut self, first: Register, after: u8) -> Decoded<Word> {
        Ok(self.word(content(first, after)?.unwrap_or(Content::Discard)))
    }

    /// A decimal immediate becomes an `f32`.
    pub fn bind<T>(&mut self, value: &Value) -> Decoded<Word<T>> {
        Ok(match value {
            Value::Immediate(Immediate::Integer(integer)) => self.immediate(*integer as u32),
            Value::Immediate(Immediate::Real(real)) => self.immediate((*real as f32).to_bits()),
            Value::Immediate(Immediate::Nan { negative, field }) => {
                self.immediate(field.unwrap_or(u32::from(*negative) << 31 | f32::NAN.to_bits()))
            }
            Value::Symbol(symbol) => {
                let bits = self.resolve(symbol)?;
                self.immediate(bits)
            }
            Value::Register(_) | Value::Constant(_) => self.part(value, 0)?.cast(),
        })
    }

    /// A decimal immediate becomes an `f64`, and a hexadecimal one keeps its sign.
    pub fn bind_pair<T>(&mut self, value: &Value) -> Decoded<Pair<T>> {
        Ok(match value {
            Value::Immediate(Immediate::Integer(integer)) => self.immediate_pair(*integer as u64),
            Value::Immediate(Immediate::Real(real)) => self.immediate_pair(real.to_bits()),
            Value::Immediate(Immediate::Nan { negative, field }) => {
                let quiet = u64::from(*negative) << 63 | f64::NAN.to_bits();
                self.immediate_pair(field.map_or(quiet, |high| u64::from(high) << 32))
            }
            _ => Pair::new(self.part(value, 0)?, self.part(value, 1)?),
        })
    }

    pub fn immediate<T>(&mut self, bits: u32) -> Word<T> {
        self.word(Content::Immediate(bits))
    }

    pub fn immediate_pair<T>(&mut self, bits: u64) -> Pair<T> {
        Pair::new(self.immediate(bits as u32), self.immediate((bits >> 32) as u32))
    }

    /// The bits of an immediate or `RZ`, for choosing a simpler micro-op.
    pub fn known<T>(&self, word: Word<T>) -> Option<u32> {
        self.builder.immediate_in(word.0)
    }

    /// Whether the destination is `RZ`.
    pub fn is_discarded<T>(&mut self, destination: Word<T>) -> bool {
        destination.0 == self.builder.vreg(Content::Discard)
    }

    pub fn address_of(&self, name: &str) -> Decoded<u64> {
        (self.builder.linkage.address_of)(name)
            .ok_or_else(|| Refusal(format!("the undefined symbol {name}")))
    }

    pub fn resolve(&self, symbol: &Symbol) -> Decoded<u32> {
        let address = self.address_of(&symbol.name)?.wrapping_add_signed(symbol.addend);
        Ok(if symbol.half == Half::High { (address >> 32) as u32 } else { address as u32 })
    }

    /// One word of a register or constant of several.
    pub fn part(&mut self, value: &Value, after: u8) -> Decoded<Word> {
        match *value {
            Value::Register(register) => self.readable_register(register, after),
            Value::Constant(constant) => self.constant_word(constant, after),
            _ => Err(Refusal("a symbol as a wide operand".into())),
        }
    }
}

fn plain(operand: &Operand) -> Option<&Value> {
    match operand {
        Operand::Value(Source {
            value,
            negated: false,
            absolute: false,
            inverted: false,
            selectors,
            ..
        }) if selectors.is_empty() => Some(value),
        _ => None,
    }
}

fn content(first: Register, after: u8) -> Decoded<Option<Content>> {
    let advance = |number: u8| {
        number.checked_add(after).ok_or_else(|| Refusal("a register past the last".into()))
    };
    Ok(match first {
        Register::General(number) => Some(Content::General(advance(number)?)),
        Register::Uniform(number) => Some(Content::Uniform(advance(number)?)),
        Register::Zero => None,
    })
}

fn collect<const N: usize>(word_at: impl FnMut(u8) -> Decoded<Word>) -> Decoded<[Word; N]> {
    let words = (0..N as u8).map(word_at).collect::<Decoded<Vec<_>>>()?;
    Ok(std::array::from_fn(|at| words[at]))
}
