//! Typed operands: where a micro-op finds each lane's inputs, and where it leaves the results.

use std::marker::PhantomData;

use lanes::{ALL, Forwarded, Lanes, Mask, Simd};

use super::{OpKind, WriteMode};
use crate::registers::{MaskReg, RegisterFile, VReg};
use crate::state::State;

/// A number that fills one register.
pub(crate) trait Narrow: Copy + Send + Sync + 'static {
    fn from_bits(bits: u32) -> Self;
    fn to_bits(self) -> u32;
}

/// A number that fills two.
pub(crate) trait Wide: Copy + Send + Sync + 'static {
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! numbers {
    ($($family:ident $bits:ty: $($number:ty),*;)*) => {$($(
        impl $family for $number {
            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                Self::from_ne_bytes(bits.to_ne_bytes())
            }

            #[inline(always)]
            fn to_bits(self) -> $bits {
                <$bits>::from_ne_bytes(self.to_ne_bytes())
            }
        }
    )*)*};
}

numbers! {
    Narrow u32: u32, i32, f32;
    Wide u64: u64, i64, f64;
}

/// A register, immediate or constant, seen as a `T`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Word<T = u32>(pub VReg, PhantomData<T>);

/// Two of them, low then high.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair<T = u64>(pub VReg, pub VReg, PhantomData<T>);

/// A predicate, seen as a `bool`. As a destination it is never negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Flag {
    pub vreg: MaskReg,
    /// -1 to negate, which widens to a mask of all lanes.
    flip: i8,
}

impl<T> Word<T> {
    pub fn new(vreg: VReg) -> Self {
        Word(vreg, PhantomData)
    }

    /// The same bits as another type.
    pub fn cast<U>(self) -> Word<U> {
        Word::new(self.0)
    }
}

impl<T> Pair<T> {
    pub fn new(low: Word, high: Word) -> Self {
        Pair(low.0, high.0, PhantomData)
    }

    pub fn low(self) -> Word {
        Word::new(self.0)
    }

    pub fn high(self) -> Word {
        Word::new(self.1)
    }

    pub fn cast<U>(self) -> Pair<U> {
        Pair(self.0, self.1, PhantomData)
    }

    #[inline(always)]
    pub fn bits(self, file: &RegisterFile, lane: usize) -> u64 {
        u64::from(file[self.1][lane]) << 32 | u64::from(file[self.0][lane])
    }

    #[inline(always)]
    pub fn set_bits(self, file: &mut RegisterFile, lane: usize, bits: u64) {
        file[self.0][lane] = bits as u32;
        file[self.1][lane] = (bits >> 32) as u32;
    }
}

impl Flag {
    pub const TRUE: Flag = Flag::new(MaskReg::TRUE);
    pub const FALSE: Flag = Flag::TRUE.negated();
    /// What `PT` is as a destination.
    pub const DISCARD: Flag = Flag::new(MaskReg::DISCARD);

    pub const fn new(vreg: MaskReg) -> Flag {
        Flag { vreg, flip: 0 }
    }

    pub const fn negated(self) -> Flag {
        Flag { vreg: self.vreg, flip: !self.flip }
    }

    /// The lanes in which it holds, active or not.
    #[inline(always)]
    pub fn mask(self, state: &State) -> Mask {
        state.masks[self.vreg] ^ self.flip as Mask
    }
}

/// Operands that a micro-op reads: a word, pair or flag, or a tuple of them.
pub(crate) trait Input: Copy + Send + Sync + 'static {
    type Value;
    type Vectors;
    /// How many vectors of the register file it is.
    const VREGS: usize;

    /// In the order in which they are loaded and stored.
    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg));
    fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> Self::Vectors;
    fn pick(vectors: &Self::Vectors, lane: usize) -> Self::Value;
    /// One lane's value, without loading the rest.
    fn get(self, state: &State, lane: usize) -> Self::Value;
}

/// Where a micro-op's results go.
#[derive(Clone, Copy)]
pub(crate) struct Writeback {
    /// The lanes that change.
    pub on: MaskReg,
    /// For each vector not yet stored.
    modes: [WriteMode; 4],
}

impl Writeback {
    pub fn new(on: MaskReg, modes: &[WriteMode]) -> Writeback {
        let mut writeback = Writeback { on, modes: [WriteMode::Merged; 4] };
        writeback.modes[..modes.len()].copy_from_slice(modes);
        writeback
    }

    #[inline(always)]
    fn next_mode(&mut self) -> WriteMode {
        let [next, b, c, d] = self.modes;
        self.modes = [b, c, d, d];
        next
    }
}

/// Operands that a micro-op writes.
pub(crate) trait Output: Input {
    const EMPTY: Self::Vectors;
    /// That of a micro-op which does nothing but write it.
    const KIND: OpKind = OpKind::Pure;

    fn put(vectors: &mut Self::Vectors, lane: usize, value: Self::Value);
    fn store(
        self,
        simd: impl Simd,
        state: &mut State,
        forwarded: &mut Forwarded,
        writeback: &mut Writeback,
        vectors: &Self::Vectors,
    );
    fn set(self, state: &mut State, lane: usize, value: Self::Value);

    /// Forwards what was written to its virtual registers by other means than `store`.
    #[inline(always)]
    fn pass_on(self, simd: impl Simd, state: &mut State, forwarded: &mut Forwarded) {
        let vectors = self.load(simd, state, &mut Forwarded::default());
        let nowhere = &mut Writeback { on: MaskReg::ACTIVE, modes: [WriteMode::ForwardOnly; 4] };
        self.store(simd, state, forwarded, nowhere, &vectors);
    }
}

const ZEROS: Lanes = Lanes([0; lanes::WIDTH]);

impl<T: Narrow> Input for Word<T> {
    type Value = T;
    type Vectors = Lanes;
    const VREGS: usize = 1;

    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
        visit(&mut self.0);
    }

    #[inline(always)]
    fn load(self, _: impl Simd, state: &State, forwarded: &mut Forwarded) -> Lanes {
        forwarded.operand(&state.file[self.0])
    }

    #[inline(always)]
    fn pick(vectors: &Lanes, lane: usize) -> T {
        T::from_bits(vectors[lane])
    }

    #[inline(always)]
    fn get(self, state: &State, lane: usize) -> T {
        T::from_bits(state.file[self.0][lane])
    }
}

impl<T: Narrow> Output for Word<T> {
    const EMPTY: Lanes = ZEROS;

    #[inline(always)]
    fn put(vectors: &mut Lanes, lane: usize, value: T) {
        vectors[lane] = value.to_bits();
    }

    #[inline(always)]
    fn store(
        self,
        simd: impl Simd,
        state: &mut State,
        forwarded: &mut Forwarded,
        writeback: &mut Writeback,
        vectors: &Lanes,
    ) {
        let (keep, mut value) = (writeback.next_mode(), *vectors);
        if keep != WriteMode::ForwardOnly {
            if keep == WriteMode::Merged {
                simd.merge(state.masks[writeback.on], &mut value, &state.file[self.0]);
            }
            state.file[self.0] = value;
        }
        forwarded.result(&value);
    }

    #[inline(always)]
    fn set(self, state: &mut State, lane: usize, value: T) {
        state.file[self.0][lane] = value.to_bits();
    }
}

impl<T: Wide> Input for Pair<T> {
    type Value = T;
    type Vectors = Lanes<u64>;
    const VREGS: usize = 2;

    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
        visit(&mut self.0);
        visit(&mut self.1);
    }

    #[inline(always)]
    fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> Lanes<u64> {
        simd.join(&forwarded.operand(&state.file[self.0]), &forwarded.operand(&state.file[self.1]))
    }

    #[inline(always)]
    fn pick(vectors: &Lanes<u64>, lane: usize) -> T {
        T::from_bits(vectors[lane])
    }

    #[inline(always)]
    fn get(self, state: &State, lane: usize) -> T {
        T::from_bits(self.bits(&state.file, lane))
    }
}

impl<T: Wide> Output for Pair<T> {
    const EMPTY: Lanes<u64> = Lanes([0; lanes::WIDTH]);

    #[inline(always)]
    fn put(vectors: &mut Lanes<u64>, lane: usize, value: T) {
        vectors[lane] = value.to_bits();
    }

    #[inline(always)]
    fn store(
        self,
        simd: impl Simd,
        state: &mut State,
        forwarded: &mut Forwarded,
        writeback: &mut Writeback,
        vectors: &Lanes<u64>,
    ) {
        [self.low(), self.high()].store(simd, state, forwarded, writeback, &simd.split(vectors));
    }

    #[inline(always)]
    fn set(self, state: &mut State, lane: usize, value: T) {
        self.set_bits(&mut state.file, lane, value.to_bits());
    }
}

impl Input for Flag {
    type Value = bool;
    type Vectors = Lanes;
    const VREGS: usize = 0;

    fn each_vreg(&mut self, _: &mut dyn FnMut(&mut VReg)) {}

    #[inline(always)]
    fn load(self, simd: impl Simd, state: &State, _: &mut Forwarded) -> Lanes {
        simd.expand(self.mask(state))
    }

    #[inline(always)]
    fn pick(vectors: &Lanes, lane: usize) -> bool {
        (vectors[lane] as i32) < 0
    }

    #[inline(always)]
    fn get(self, state: &State, lane: usize) -> bool {
        self.mask(state) >> lane & 1 != 0
    }
}

impl Output for Flag {
    const EMPTY: Lanes = ZEROS;
    const KIND: OpKind = OpKind::SideEffect;

    #[inline(always)]
    fn put(vectors: &mut Lanes, lane: usize, value: bool) {
        vectors[lane] = if value { !0 } else { 0 };
    }

    #[inline(always)]
    fn store(
        self,
        simd: impl Simd,
        state: &mut State,
        _: &mut Forwarded,
        writeback: &mut Writeback,
        vectors: &Lanes,
    ) {
        state.masks.write(self.vreg, state.masks[writeback.on], simd.signs(vectors));
    }

    #[inline(always)]
    fn set(self, state: &mut State, lane: usize, value: bool) {
        state.masks.write(self.vreg, 1 << lane, if value { ALL } else { 0 });
    }
}

impl<const N: usize> Input for [Word; N] {
    type Value = [u32; N];
    type Vectors = [Lanes; N];
    const VREGS: usize = N;

    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
        self.iter_mut().for_each(|word| word.each_vreg(visit));
    }

    #[inline(always)]
    fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> [Lanes; N] {
        let mut vectors = [ZEROS; N];
        for at in 0..N {
            vectors[at] = self[at].load(simd, state, forwarded);
        }
        vectors
    }

    #[inline(always)]
    fn pick(vectors: &[Lanes; N], lane: usize) -> [u32; N] {
        vectors.each_ref().map(|vector| vector[lane])
    }

    #[inline(always)]
    fn get(self, state: &State, lane: usize) -> [u32; N] {
        self.map(|word| word.get(state, lane))
    }
}

impl<const N: usize> Output for [Word; N] {
    const EMPTY: [Lanes; N] = [ZEROS; N];

    #[inline(always)]
    fn put(vectors: &mut [Lanes; N], lane: usize, value: [u32; N]) {
        for at in 0..N {
            vectors[at][lane] = value[at];
        }
    }

    #[inline(always)]
    fn store(
        self,
        simd: impl Simd,
        state: &mut State,
        forwarded: &mut Forwarded,
        writeback: &mut Writeback,
        vectors: &[Lanes; N],
    ) {
        for at in 0..N {
            self[at].store(simd, state, forwarded, writeback, &vectors[at]);
        }
    }

    #[inline(always)]
    fn set(self, state: &mut State, lane: usize, value: [u32; N]) {
        for at in 0..N {
            self[at].set(state, lane, value[at]);
        }
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: Input),*> Input for ($($part,)*) {
            type Value = ($($part::Value,)*);
            type Vectors = ($($part::Vectors,)*);
            const VREGS: usize = 0 $(+ $part::VREGS)*;

            fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
                $(self.$at.each_vreg(visit);)*
            }

            #[inline(always)]
            fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> Self::Vectors {
                ($(self.$at.load(simd, state, forwarded),)*)
            }

            #[inline(always)]
            fn pick(vectors: &Self::Vectors, lane: usize) -> Self::Value {
                ($($part::pick(&vectors.$at, lane),)*)
            }

            #[inline(always)]
            fn get(self, state: &State, lane: usize) -> Self::Value {
                ($(self.$at.get(state, lane),)*)
            }
        }

        impl<$($part: Output),*> Output for ($($part,)*) {
            const EMPTY: Self::Vectors = ($($part::EMPTY,)*);
            const KIND: OpKind =
                if $(matches!($part::KIND, OpKind::Pure))&&* { OpKind::Pure } else { OpKind::SideEffect };

            #[inline(always)]
            fn put(vectors: &mut Self::Vectors, lane: usize, value: Self::Value) {
                $($part::put(&mut vectors.$at, lane, value.$at);)*
            }

            #[inline(always)]
            fn store(self, simd: impl Simd, state: &mut State, forwarded: &mut Forwarded, writeback: &mut Writeback, vectors: &Self::Vectors) {
                $(self.$at.store(simd, state, forwarded, writeback, &vectors.$at);)*
            }

            #[inline(always)]
            fn set(self, state: &mut State, lane: usize, value: Self::Value) {
                $(self.$at.set(state, lane, value.$at);)*
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
