//! Single-precision arithmetic.

use lanes::{Forwarded, Lanes, Simd};

use super::format::{Extreme, Format, Rounding, sticky_sum};
use super::source_modifiers::{Real, Unmodified};
use crate::decode::{Decoded, Decoder, Flag, Input, Output, Word, Writeback};
use crate::registers::VReg;
use crate::state::State;

const F32: Format = Format::F32;

/// Every NaN that the GPU computes has the same bits.
#[inline(always)]
pub(crate) fn result(real: f32) -> u32 {
    if real.is_nan() { F32.nan() } else { real.to_bits() }
}

/// A destination that applies [`result`] itself. It looks for NaN on the side, so that the next
/// instruction need not wait for that.
#[derive(Clone, Copy)]
struct Computed(Word<f32>);

impl Input for Computed {
    type Value = f32;
    type Vectors = Lanes;
    const VREGS: usize = 1;

    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
        self.0.each_vreg(visit);
    }

    #[inline(always)]
    fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> Lanes {
        self.0.load(simd, state, forwarded)
    }

    #[inline(always)]
    fn pick(vectors: &Lanes, lane: usize) -> f32 {
        Word::pick(vectors, lane)
    }

    fn get(self, state: &State, lane: usize) -> f32 {
        self.0.get(state, lane)
    }
}

impl Output for Computed {
    const EMPTY: Lanes = Word::<f32>::EMPTY;

    #[inline(always)]
    fn put(vectors: &mut Lanes, lane: usize, value: f32) {
        Word::put(vectors, lane, value);
    }

    #[inline(always)]
    fn store(
        self,
        simd: impl Simd,
        state: &mut State,
        forwarded: &mut Forwarded,
        writeback: &mut Writeback,
        reals: &Lanes,
    ) {
        let mut reals = *reals;
        if simd.any_nan(&reals) {
            std::hint::cold_path();
            let nans = simd.mask_where(
                #[inline(always)]
                |lane| f32::from_bits(reals[lane]).is_nan(),
            );
            reals = simd.select(nans, &Lanes::splat(F32.nan()), &reals);
        }
        self.0.store(simd, state, forwarded, writeback, &reals);
    }

    fn set(self, state: &mut State, lane: usize, value: f32) {
        self.0.cast().set(state, lane, result(value));
    }
}

#[inline(always)]
pub(crate) fn flush(real: f32) -> f32 {
    f32::from_bits(F32.flush(real.to_bits()))
}

#[inline(always)]
pub(crate) fn flushing_sum(a: f32, b: f32) -> u32 {
    result(flush(flush(a) + flush(b)))
}

pub(super) fn flushed(d: &mut Decoder, real: Real) -> Word {
    let to = d.temporary();
    d.map(to, real, |real| flush(real).to_bits());
    to
}

#[derive(Clone, Copy, PartialEq)]
struct Mode {
    rounding: Rounding,
    /// `.FTZ`: subnormal operands and results become zero.
    flush: bool,
}

const PLAIN: Mode = Mode { rounding: Rounding::Nearest, flush: false };
const FLUSHING: Mode = Mode { flush: true, ..PLAIN };

impl Mode {
    fn take(d: &mut Decoder) -> Mode {
        Mode { rounding: Rounding::take(d), flush: d.modifier("FTZ") }
    }

    #[inline(always)]
    fn read(self, real: f32) -> f64 {
        if self.flush { flush(real) } else { real }.into()
    }

    #[inline(always)]
    fn write(self, exact: f64) -> u32 {
        F32.encode(
            if self.flush { F32.flush_exact(exact, self.rounding) } else { exact },
            self.rounding,
        )
    }

    #[inline(always)]
    fn fused(self, (a, b, c): (f32, f32, f32)) -> u32 {
        self.write(sticky_sum(self.read(a) * self.read(b), self.read(c), self.rounding))
    }

    #[inline(always)]
    fn product(self, (a, b): (f32, f32), scale: f64) -> u32 {
        self.write(self.read(a) * self.read(b) * scale)
    }

    fn fuse(self, d: &mut Decoder, to: Word, inputs: (Real, Real, Real)) {
        d.map(to, inputs, move |inputs| self.fused(inputs));
    }
}

/// A CPU may have rounded up to the least normal number from what `.FTZ` flushes.
#[inline(always)]
fn is_least_normal(bits: u32) -> bool {
    f32::from_bits(bits).abs() == f32::MIN_POSITIVE
}

pub(super) fn saturate(d: &mut Decoder, to: Word) {
    if d.modifier("SAT") {
        d.map(to, to, |bits| F32.saturate(bits));
    }
}

pub(super) fn fadd(d: &mut Decoder) -> Decoded {
    let (to, a, b) = (d.destination()?, d.real()?, d.real()?);
    match Mode::take(d) {
        PLAIN => d.map_modified(Computed(to.cast()), (a, b), |(a, b)| a + b),
        FLUSHING => d.map(to, (a, b), |(a, b)| flushing_sum(a, b)),
        mode => {
            let one = d.immediate(F32.one()).into();
            mode.fuse(d, to, (a, one, b));
        }
    }
    saturate(d, to);
    Ok(())
}

pub(super) fn fmul(d: &mut Decoder) -> Decoded {
    let scale = d.choice(&[
        ("D8", 0.125),
        ("D4", 0.25),
        ("D2", 0.5),
        ("M2", 2.0),
        ("M4", 4.0),
        ("M8", 8.0),
    ]);
    let (to, inputs) = (d.destination()?, (d.real()?, d.real()?));
    match (Mode::take(d), scale) {
        (PLAIN, None) => d.map_modified(Computed(to.cast()), inputs, |(a, b)| a * b),
        (FLUSHING, None) => {
            let quick = |(a, b)| result(flush(flush(a) * flush(b)));
            d.map_checked(to, inputs, quick, is_least_normal, |inputs| {
                FLUSHING.product(inputs, 1.0)
            });
        }
        (mode, _) => {
            let scale = scale.unwrap_or(1.0);
            d.map(to, inputs, move |inputs| mode.product(inputs, scale));
        }
    }
    saturate(d, to);
    Ok(())
}

pub(super) fn ffma(d: &mut Decoder) -> Decoded {
    let (to, inputs) = (d.destination()?, (d.real()?, d.real()?, d.real()?));
    match Mode::take(d) {
        PLAIN => d.map_modified(Computed(to.cast()), inputs, |(a, b, c)| a.mul_add(b, c)),
        FLUSHING => {
            let quick = |(a, b, c)| result(flush(flush(a).mul_add(flush(b), flush(c))));
            d.map_checked(to, inputs, quick, is_least_normal, |inputs| FLUSHING.fused(inputs));
        }
        mode => mode.fuse(d, to, inputs),
    }
    saturate(d, to);
    Ok(())
}

pub(super) fn fmnmx(d: &mut Decoder) -> Decoded {
    let (how, to, inputs) =
        (Extreme::take(d), d.destination()?, (d.real()?, d.real()?, d.predicate()?));
    extreme(d, how, to, inputs);
    Ok(())
}

pub(super) fn fmnmx3(d: &mut Decoder) -> Decoded {
    let (how, to, first) = (Extreme::take(d), d.destination()?, d.temporary());
    let (a, b, c, least) = (d.real()?, d.real()?, d.real()?, d.predicate()?);
    extreme(d, how, first, (a, b, least));
    extreme(d, how, to, (first.into(), c, least));
    Ok(())
}

fn extreme(d: &mut Decoder, how: Extreme, to: Word, (a, b, least): (Real, Real, Flag)) {
    let inputs = if how.xor_sign { (a.word.into(), b.word.into(), least) } else { (a, b, least) };
    match inputs.plain() {
        Some(plain) if how == Extreme::PLAIN => {
            d.map(to, plain, |(a, b, least)| {
                Extreme::PLAIN.choose(F32, a.to_bits(), b.to_bits(), least)
            });
        }
        _ => {
            d.map(to, inputs, move |(a, b, least)| how.choose(F32, a.to_bits(), b.to_bits(), least))
        }
    }
}

/// Whether a division needs its slow path. The limits were found by timing every pair of exponents.
pub(super) fn fchk(d: &mut Decoder) -> Decoded {
    d.hints(&["DIVIDE"]);
    let (to, inputs) = (d.predicate_destination()?, (d.real()?.word, d.real()?.word));
    d.test(to.negated(), inputs, |(dividend, divisor)| {
        let (a, b) = ((dividend >> 23 & 0xff) as i32, (divisor >> 23 & 0xff) as i32);
        (25..=254).contains(&a) & (2..=251).contains(&b) & (-124..=126).contains(&(a - b))
    });
    Ok(())
}
