//! Sources with modifiers: `-R0`, `|R0|`, `~R0` and `R0.H1`.

use lanes::{Forwarded, Lanes, Simd};
use sass::Source;

use crate::decode::{Captured, Decoded, Decoder, Flag, Input, Output, Pair, Refusal, Word, refuse};
use crate::registers::VReg;
use crate::state::State;

/// What a source modifier does to a word.
pub(super) trait SourceModifier: Captured + PartialEq {
    type Value: crate::decode::Narrow;
    const NONE: Self;

    fn apply(self, bits: u32) -> u32;
}

/// A float's `-` and `| |`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sign {
    keep: u32,
    flip: u32,
}

impl Sign {
    /// For floats whose sign bits within the word are `bits`.
    pub fn of(source: &Source, bits: u32) -> Decoded<Sign> {
        if source.inverted {
            return refuse("~ on a float");
        }
        Ok(Sign {
            keep: if source.absolute { !bits } else { !0 },
            flip: if source.negated { bits } else { 0 },
        })
    }

    #[inline(always)]
    pub fn apply_to_double(self, real: f64) -> f64 {
        let keep = u64::from(self.keep) << 32 | 0xffff_ffff;
        f64::from_bits(real.to_bits() & keep ^ u64::from(self.flip) << 32)
    }
}

impl SourceModifier for Sign {
    type Value = f32;
    const NONE: Sign = Sign { keep: !0, flip: 0 };

    #[inline(always)]
    fn apply(self, bits: u32) -> u32 {
        bits & self.keep ^ self.flip
    }
}

/// An integer's `~`, or its `-`, which is `~` and a carry into the sum.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Complement {
    pub flip: u32,
    pub carry: u32,
}

impl Complement {
    fn of(source: &Source) -> Decoded<Complement> {
        if source.absolute || source.negated && source.inverted {
            return refuse("this source modifier on an integer");
        }
        let flip = if source.negated || source.inverted { !0 } else { 0 };
        Ok(Complement { flip, carry: source.negated.into() })
    }

    /// The addend in full: `-0` is 2⁶⁴, and carries.
    #[inline(always)]
    pub fn apply_to_pair(self, bits: u64) -> (u64, bool) {
        (bits ^ self.flip as i32 as u64).overflowing_add(self.carry.into())
    }
}

impl SourceModifier for Complement {
    type Value = u32;
    const NONE: Complement = Complement { flip: 0, carry: 0 };

    #[inline(always)]
    fn apply(self, bits: u32) -> u32 {
        (bits ^ self.flip).wrapping_add(self.carry)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Modified<M> {
    pub word: Word,
    pub modifier: M,
}

pub(super) type Real = Modified<Sign>;
pub(super) type Term = Modified<Complement>;

impl<M: SourceModifier> From<Word> for Modified<M> {
    fn from(word: Word) -> Self {
        Modified { word, modifier: M::NONE }
    }
}

impl<M: SourceModifier> Input for Modified<M> {
    type Value = M::Value;
    type Vectors = Lanes;
    const VREGS: usize = 1;

    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
        self.word.each_vreg(visit);
    }

    #[inline(always)]
    fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> Lanes {
        let raw = self.word.load(simd, state, forwarded);
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.modifier.apply(raw[lane]),
        )
    }

    #[inline(always)]
    fn pick(vectors: &Lanes, lane: usize) -> M::Value {
        Word::<M::Value>::pick(vectors, lane)
    }

    #[inline(always)]
    fn get(self, state: &State, lane: usize) -> M::Value {
        crate::decode::Narrow::from_bits(self.modifier.apply(self.word.get(state, lane)))
    }
}

/// Inputs that are cheaper to read when they turn out to have no modifiers.
pub(super) trait Unmodified: Input {
    type Plain: Input<Value = Self::Value>;

    fn plain(self) -> Option<Self::Plain>;
}

impl<M: SourceModifier> Unmodified for Modified<M> {
    type Plain = Word<M::Value>;

    fn plain(self) -> Option<Self::Plain> {
        (self.modifier == M::NONE).then(|| self.word.cast())
    }
}

impl Unmodified for Flag {
    type Plain = Flag;

    fn plain(self) -> Option<Flag> {
        Some(self)
    }
}

impl<A: Unmodified, B: Unmodified> Unmodified for (A, B) {
    type Plain = (A::Plain, B::Plain);

    fn plain(self) -> Option<Self::Plain> {
        self.0.plain().zip(self.1.plain())
    }
}

impl<A: Unmodified, B: Unmodified, C: Unmodified> Unmodified for (A, B, C) {
    type Plain = (A::Plain, B::Plain, C::Plain);

    fn plain(self) -> Option<Self::Plain> {
        Some((self.0.plain()?, self.1.plain()?, self.2.plain()?))
    }
}

/// The selectors that pick a byte or half of a word, each with the bit at which it starts.
pub(super) const PARTS: [(&str, u32); 6] =
    [("B0", 0), ("B1", 8), ("B2", 16), ("B3", 24), ("H0", 0), ("H1", 16)];

pub(super) fn selector<T: Copy>(source: &Source, choices: &[(&str, T)]) -> Decoded<Option<T>> {
    let meaning = |word: &String| choices.iter().find(|(name, _)| name == word);
    match &source.selectors[..] {
        [] => Ok(None),
        [word] if let Some(&(_, meaning)) = meaning(word) => Ok(Some(meaning)),
        words => Err(Refusal(format!("the selector .{}", words.join(".")))),
    }
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn map_modified<O: Output, I: Unmodified>(
        &mut self,
        output: O,
        input: I,
        function: impl Fn(I::Value) -> O::Value + Captured,
    ) {
        match input.plain() {
            Some(plain) => self.map_common(output, plain, function),
            None => self.map_common(output, input, function),
        }
    }

    fn whole_source(&mut self) -> Decoded<&'a Source> {
        let source = self.source_with_modifiers()?;
        selector::<()>(source, &[]).map(|_| source)
    }

    pub(super) fn real(&mut self) -> Decoded<Real> {
        let source = self.whole_source()?;
        Ok(Modified { word: self.bind(&source.value)?, modifier: Sign::of(source, 1 << 31)? })
    }

    pub(super) fn real_pair(&mut self) -> Decoded<(Pair<f64>, Sign)> {
        let source = self.whole_source()?;
        Ok((self.bind_pair(&source.value)?, Sign::of(source, 1 << 31)?))
    }

    pub(super) fn term(&mut self) -> Decoded<Term> {
        let source = self.whole_source()?;
        Ok(Modified { word: self.bind(&source.value)?, modifier: Complement::of(source)? })
    }

    pub(super) fn term_pair(&mut self) -> Decoded<(Pair, Complement)> {
        let source = self.whole_source()?;
        Ok((self.bind_pair(&source.value)?, Complement::of(source)?))
    }

    /// Takes an integer with an optional selector, and gives the bit at which its part starts.
    pub(super) fn integer_part(&mut self) -> Decoded<(Word, u32)> {
        let source = self.source_with_modifiers()?;
        if Complement::of(source)? != Complement::NONE {
            return refuse("this source modifier on an integer");
        }
        Ok((self.bind(&source.value)?, selector(source, &PARTS)?.unwrap_or(0)))
    }

    /// The value of an immediate or `RZ` that has no modifier.
    pub(super) fn known_plain<M: SourceModifier>(&self, modified: Modified<M>) -> Option<u32> {
        self.known(modified.plain()?)
    }
}
