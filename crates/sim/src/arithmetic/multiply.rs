//! Integer multiplication and dot products.

use lanes::{Forwarded, Lanes, Simd};

use super::add::{Carries, carrying_sum, sum};
use super::source_modifiers::{Complement, SourceModifier};
use super::video::Integer;
use crate::decode::{Content, Decoded, Decoder, Flag, Input, Pair, Word};
use crate::registers::VReg;
use crate::state::State;

pub(super) fn imad(d: &mut Decoder) -> Decoded {
    // The disassembler's names for what the operands show anyway.
    d.hints(&["MOV", "IADD", "SHL"]);
    let signed = !d.modifier("U32");
    if d.modifier("WIDE") {
        let to = d.destination_pair()?;
        return wide(d, to, signed);
    }
    if d.modifier("HI") {
        let to = Pair::new(d.word(Content::Discard), d.destination()?);
        return wide(d, to, signed);
    }
    let (to, carries) = (d.destination()?, Carries::take_outputs(d));
    let (a, b, c) = (d.term()?, d.term()?, d.term()?);
    let carries = carries.take_inputs(d)?;
    let zero = d.immediate(0).into();
    let product = match (d.known_plain(a), d.known_plain(b)) {
        (Some(0), _) | (_, Some(0)) => zero,
        (_, Some(1)) => a,
        _ => {
            let plain = carries == Carries::NONE;
            let (product, addend) = if plain { (to, c) } else { (d.temporary(), zero) };
            d.map_modified(product, (a, b, addend), |(a, b, c)| a.wrapping_mul(b).wrapping_add(c));
            if plain {
                return Ok(());
            }
            product.into()
        }
    };
    sum(d, to, [product, c, zero], carries);
    Ok(())
}

/// The addend is a pair even for `.HI`.
fn wide(d: &mut Decoder, to: Pair, signed: bool) -> Decoded {
    let carries = Carries::take_outputs(d);
    let (a, b, (c, modifier)) = (d.source::<u32>()?, d.source::<u32>()?, d.term_pair()?);
    let carries = carries.take_inputs(d)?;
    match (carries == Carries::NONE && modifier == Complement::NONE, signed) {
        (true, true) => plain_wide::<true>(d, to, (a, b, c)),
        (true, false) => plain_wide::<false>(d, to, (a, b, c)),
        (false, _) => {
            let (outputs, carry): (_, Flag) = ((to, carries.out[0]), carries.into[0]);
            d.map(outputs, (a, b, c, carry), move |(a, b, c, carry)| {
                let (addend, carried) = modifier.apply_to_pair(c);
                let partial = product(a, b, signed).wrapping_add(addend);
                let total = partial.wrapping_add(carry.into());
                (total, carried | (partial < addend) | (total < partial))
            });
        }
    }
    Ok(())
}

/// Word by word, which spares the vectors a change of width.
fn plain_wide<const SIGNED: bool>(d: &mut Decoder, to: Pair, (a, b, c): (Word, Word, Pair)) {
    let (c_low, c_high) = (c.low(), c.high());
    let add = |(low, high): (u32, u32), c_low: u32, c_high: u32| {
        let (low, carry) = carrying_sum(low, c_low);
        (low, high.wrapping_add(c_high).wrapping_add(carry.into()))
    };
    let inputs = (Product::<SIGNED>(a, b), c_low, c_high);
    if d.is_discarded(to.low()) {
        return d
            .map_after(to.high(), inputs, move |(product, low, high)| add(product, low, high).1);
    }
    let to = (to.low(), to.high());
    // An index times the size of an element.
    if let Some(size @ 2..0x8000_0000) = d.known(b).filter(|size| size.is_power_of_two()) {
        let by = size.trailing_zeros();
        return d.map_after(to, (a, c_low, c_high), move |(a, c_low, c_high)| {
            let back = by.wrapping_neg();
            let high =
                if SIGNED { (a as i32).wrapping_shr(back) as u32 } else { a.wrapping_shr(back) };
            add((a.wrapping_shl(by), high), c_low, c_high)
        });
    }
    d.map_after(to, inputs, move |(product, low, high)| add(product, low, high));
}

/// Two words, read as the low and high words of their product.
#[derive(Clone, Copy)]
struct Product<const SIGNED: bool>(Word, Word);

impl<const SIGNED: bool> Input for Product<SIGNED> {
    type Value = (u32, u32);
    type Vectors = [Lanes; 2];
    const VREGS: usize = 2;

    fn each_vreg(&mut self, visit: &mut dyn FnMut(&mut VReg)) {
        self.0.each_vreg(visit);
        self.1.each_vreg(visit);
    }

    #[inline(always)]
    fn load(self, simd: impl Simd, state: &State, forwarded: &mut Forwarded) -> [Lanes; 2] {
        let (a, b) = (self.0, self.1).load(simd, state, forwarded);
        simd.multiply_wide::<SIGNED>(&a, &b)
    }

    #[inline(always)]
    fn pick([low, high]: &[Lanes; 2], lane: usize) -> (u32, u32) {
        (low[lane], high[lane])
    }

    fn get(self, state: &State, lane: usize) -> (u32, u32) {
        let whole = product(self.0.get(state, lane), self.1.get(state, lane), SIGNED);
        (whole as u32, (whole >> 32) as u32)
    }
}

#[inline(always)]
fn product(a: u32, b: u32, signed: bool) -> u64 {
    if signed {
        (i64::from(a as i32) * i64::from(b as i32)) as u64
    } else {
        u64::from(a) * u64::from(b)
    }
}

/// Four bytes by four bytes, or two halves by two of the bytes.
pub(super) fn idp(d: &mut Decoder) -> Decoded {
    let four = d.required(&[("4A", true), ("2A", false)])?;
    let start = if four { 0 } else { d.required(&[("LO", 0), ("HI", 16)])? };
    let (left, right) = (d.required(&Integer::NAMES[..4])?, d.required(&Integer::NAMES[..2])?);
    let (to, inputs) =
        (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?, d.source::<u32>()?));
    d.map(to, inputs, move |(a, b, c)| {
        let part = |at: u32| {
            left.extend(a.wrapping_shr(at * left.bits))
                .wrapping_mul(right.extend(b.wrapping_shr(start + at * 8)))
        };
        let upper = if four { part(2).wrapping_add(part(3)) } else { 0 };
        c.wrapping_add(part(0)).wrapping_add(part(1)).wrapping_add(upper)
    });
    Ok(())
}
