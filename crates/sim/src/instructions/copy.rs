//! `cp.async`. Each copy is done at once, which any wait for it then finds true.

use lanes::lanes_of;

use super::load_store::{CACHE_HINTS, address, width};
use crate::AccessKind;
use crate::access::{Address, CountCopy, Site, Width};
use crate::decode::{Decoded, Decoder, Flag, Output, Pair, Word};
use crate::space::StateSpace;

/// `LDGSTS`
pub(super) fn to_shared(d: &mut Decoder) -> Decoded {
    let past_cache = d.modifier("BYPASS");
    d.hints(CACHE_HINTS);
    let (width, pads) = (width(d), d.modifier("ZFILL"));
    let to = address(d, StateSpace::Shared)?;
    let from = address(d, StateSpace::Global)?;
    let reads = d.optional_predicate().unwrap_or(Flag::TRUE);
    let to = Site::new(d, to, width);
    d.push(CountCopy { from, to, reads, past_cache, pads });
    let words: Vec<Word> = (0..width.words()).map(|_| d.temporary()).collect();
    let zero = d.immediate(0);
    if reads != Flag::TRUE || pads {
        words.iter().for_each(|&word| d.copy(word, zero));
    }
    if pads {
        // The low bits of the address say how many bytes to leave out at the end.
        let staged: [Word; 4] = std::array::from_fn(|at| words[at % words.len()]);
        let (size, bytewise) = (u64::from(width.bytes), Pair::new(d.temporary(), d.temporary()));
        let site = Site::new(
            d,
            Address { base: bytewise, offset: 0, state_space: StateSpace::Global },
            Width::of(1),
        );
        d.warp_wide(move |state, on| {
            let on = on & reads.mask(state);
            for byte in 0..size {
                let mut wanted = 0;
                for lane in lanes_of(on) {
                    let tagged = from.of(&state.file, lane);
                    wanted |= u32::from(byte < size - tagged % size) << lane;
                    bytewise.set(state, lane, tagged - tagged % size + byte);
                }
                site.each_lane(state, wanted, AccessKind::Load, |file, lane, location| {
                    file[staged[byte as usize / 4].0][lane] |=
                        location.map_or(0, |location| location.read()[0]) << (byte % 4 * 8);
                })?;
            }
            Ok(())
        });
    } else {
        d.only_where(reads, |d| Site::new(d, from, width).load(d, &words));
    }
    to.store(d, &words);
    Ok(())
}
