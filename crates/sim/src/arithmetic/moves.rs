//! Moves and selects.

use sass::{Immediate, Operand, Predicate, Source, Value};

use super::source_modifiers::{PARTS, Real};
use crate::decode::{Decoded, Decoder, Flag, Word, refuse};

pub(super) fn mov(d: &mut Decoder) -> Decoded {
    if d.modifier("64") {
        let (to, from) = (d.destination_pair::<u64>()?, d.source_pair::<u64>()?);
        d.map((to.low(), to.high()), (from.low(), from.high()), |halves| halves);
        return Ok(());
    }
    let (to, from) = (d.destination()?, d.source()?);
    d.copy(to, from);
    Ok(())
}

pub(super) fn sel(d: &mut Decoder) -> Decoded {
    if d.modifier("64") {
        let (to, a, b) =
            (d.destination_pair::<u64>()?, d.source_pair::<u64>()?, d.source_pair::<u64>()?);
        let first = d.predicate()?;
        select(d, to.low(), a.low().into(), b.low().into(), first);
        select(d, to.high(), a.high().into(), b.high().into(), first);
        return Ok(());
    }
    let (to, a, b, first) = (d.destination()?, d.source()?, d.source()?, d.predicate()?);
    select(d, to, a.into(), b.into(), first);
    Ok(())
}

pub(super) fn fsel(d: &mut Decoder) -> Decoded {
    // The compiler selects each half of a double with FSEL, so a NaN's payload is data here.
    let hides_payload = |operand: &Operand| {
        matches!(
            operand,
            Operand::Value(Source {
                value: Value::Immediate(Immediate::Nan { field: None, .. }),
                ..
            })
        )
    };
    if d.unread().iter().any(hides_payload) {
        return refuse("a NaN whose bits only the encoding column (nvdisasm -hex) shows");
    }
    let (to, a, b, first) = (d.destination()?, d.real()?, d.real()?, d.predicate()?);
    select(d, to, a, b, first);
    Ok(())
}

pub(super) fn select(d: &mut Decoder, to: Word, a: Real, b: Real, first: Flag) {
    d.map_modified(
        to,
        (a, b, first),
        |(a, b, first)| if first { a.to_bits() } else { b.to_bits() },
    );
}

pub(super) fn p2r(d: &mut Decoder) -> Decoded {
    let start = d.choice(&PARTS[..4]).unwrap_or(0);
    let (to, uniform) = (d.destination()?, predicate_file(d)?);
    let rest = if d.unread().is_empty() { d.immediate(0) } else { d.source()? };
    let picked = picked_predicates(d, uniform)?;
    d.copy(to, rest);
    for predicate in picked {
        let bit = 1 << (start + u32::from(predicate.index));
        d.map(
            to,
            (to, d.readable(predicate)),
            move |(bits, set)| if set { bits | bit } else { bits & !bit },
        );
    }
    Ok(())
}

pub(super) fn r2p(d: &mut Decoder) -> Decoded {
    let (uniform, (bits, start)) = (predicate_file(d)?, d.integer_part()?);
    for predicate in picked_predicates(d, uniform)? {
        let (to, bit) =
            (d.writable(predicate), d.immediate(1 << (start + u32::from(predicate.index))));
        super::logic::any_common_bit(d, to, bits, bit);
    }
    Ok(())
}

/// Takes `PR` or `UPR`, and says whether it is the uniform one.
fn predicate_file(d: &mut Decoder) -> Decoded<bool> {
    match d.name()? {
        "PR" => Ok(false),
        "UPR" => Ok(true),
        other => refuse(other),
    }
}

fn picked_predicates(
    d: &mut Decoder,
    uniform: bool,
) -> Decoded<impl Iterator<Item = Predicate> + use<>> {
    let mask = if d.unread().is_empty() { 0x7f } else { d.integer()? };
    Ok((0..7).filter(move |index| mask >> index & 1 != 0).map(move |index| Predicate {
        index,
        uniform,
        negated: false,
    }))
}
