//! Byte permutes, bit fields and bit counts.

use crate::decode::{Decoded, Decoder};

/// Each of `PRMT`'s modes as the four selectors that the low two bits choose among.
const MODES: [(&str, [u16; 4]); 6] = [
    ("F4E", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("B4E", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("RC8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ECL", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ECR", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("RC16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

pub(super) fn prmt(d: &mut Decoder) -> Decoded {
    let (to, inputs) =
        (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?, d.source::<u32>()?));
    match d.choice(&MODES) {
        Some(mode) => d.map_by_lane(to, inputs, move |(a, which, b)| {
            permute(a, mode[which as usize % 4].into(), b)
        }),
        None if let Some((start, bits)) = d.known(inputs.1).and_then(extension) => {
            let (up, down) = (32 - start - bits, 32 - bits);
            d.map_after(to, inputs.0, move |a| {
                (a.wrapping_shl(up) as i32).wrapping_shr(down) as u32
            });
        }
        None => d.map(to, inputs, |(a, selectors, b)| permute(a, selectors, b)),
    }
    Ok(())
}

/// The first bit and the width of a part of the first operand, if the selectors extend its sign.
fn extension(selectors: u32) -> Option<(u32, u32)> {
    let parts = [
        (0x8880, (0, 8)),
        (0x9991, (8, 8)),
        (0xaaa2, (16, 8)),
        (0xbbb3, (24, 8)),
        (0x9910, (0, 16)),
        (0xbb32, (16, 16)),
    ];
    parts.into_iter().find(|&(known, _)| known == selectors).map(|(_, part)| part)
}

/// Each nibble picks one of eight bytes, or with its high bit that byte's sign.
#[inline(always)]
fn permute(a: u32, selectors: u32, b: u32) -> u32 {
    let byte = |at: u32| {
        let nibble = selectors >> (4 * at);
        let on_top = if nibble & 4 == 0 { a } else { b } << (8 * (!nibble & 3));
        (if nibble & 8 == 0 { on_top } else { (on_top as i32 >> 31) as u32 }) >> 24 << (8 * at)
    };
    byte(0) | byte(1) | byte(2) | byte(3)
}

pub(super) fn bmsk(d: &mut Decoder) -> Decoded {
    let within = amount_mask(d);
    let (to, inputs) = (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?));
    d.map(to, inputs, move |(start, width)| {
        lowest_bits(width & within).unbounded_shl(start & within)
    });
    Ok(())
}

/// Extends a field that starts at bit 0.
pub(super) fn sgxt(d: &mut Decoder) -> Decoded {
    let (within, signed) = (amount_mask(d), !d.modifier("U32"));
    let (to, inputs) = (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?));
    d.map(to, inputs, move |(bits, width)| {
        let field = lowest_bits(width & within);
        let sign = if signed { field ^ field >> 1 } else { 0 };
        (bits & field ^ sign).wrapping_sub(sign)
    });
    Ok(())
}

/// `.W` wraps amounts at 32, where otherwise they clamp.
fn amount_mask(d: &mut Decoder) -> u32 {
    if d.modifier("W") { 31 } else { !0 }
}

#[inline(always)]
fn lowest_bits(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

pub(super) fn brev(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.source::<u32>()?);
    d.map(to, from, u32::reverse_bits);
    Ok(())
}

pub(super) fn popc(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.destination::<u32>()?, d.term()?);
    d.map(to, from, u32::count_ones);
    Ok(())
}

/// The place of the highest bit that differs from the sign, from the top with `.SH`; or all ones.
pub(super) fn flo(d: &mut Decoder) -> Decoded {
    let (signed, from_top) = (!d.modifier("U32"), d.modifier("SH"));
    let (to, from) = (d.destination::<u32>()?, d.term()?);
    d.map(to, from, move |bits| {
        let zeros = if signed { bits ^ (bits as i32 >> 31) as u32 } else { bits }.leading_zeros();
        if from_top & (zeros < 32) { zeros } else { 31u32.wrapping_sub(zeros) }
    });
    Ok(())
}
