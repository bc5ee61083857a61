//! Instructions that compute a lane's results from that lane's registers alone.

use sass::Opcode;

use crate::decode::{Decoded, Decoder, Refusal};

pub(crate) fn decode(d: &mut Decoder) -> Decoded {
    match d.opcode() {
        Opcode::SEL => select(d),
        _ => Err(Refusal("the opcode".into())),
    }
}

fn select(d: &mut Decoder) -> Decoded {
    let (result, inputs) =
        (d.destination::<u32>()?, (d.source::<u32>()?, d.source::<u32>()?, d.predicate()?));
    d.map(result, inputs, |(a, b, first)| if first { a } else { b });
    Ok(())
}
