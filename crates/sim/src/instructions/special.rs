//! `S2R` and `CS2R`, which read special registers and the clock.

use lanes::lanes_of;
use sass::Opcode;

use crate::TimingKind;
use crate::decode::{Content, Decoded, Decoder, Output, Pair, Refusal};
use crate::memory::{LOCAL_WINDOW, SHARED_WINDOW};
use crate::special_register::Special;

/// Cycles or nanoseconds from one reading of the clock to the next. It is not round, so that a
/// loop that waits for a round time overshoots it, as on a GPU.
const CLOCK_TICK: u64 = 1009;
/// While the clock is held. It still moves, or a delay within a wait would never end.
const HELD_TICK: u64 = 1;

pub(super) fn read(d: &mut Decoder) -> Decoded {
    let wide = matches!(d.opcode(), Opcode::CS2R | Opcode::CS2UR) && !d.modifier("32");
    let register = d.register()?;
    let high = if wide { register } else { sass::Register::Zero };
    let into = Pair::<u64>::new(d.writable_register(register, 0)?, d.writable_register(high, 1)?);
    let name = d.name()?;
    if let "SR_CLOCKLO" | "SR_GLOBALTIMERLO" | "SR_CLOCKHI" | "SR_GLOBALTIMERHI" = name {
        let instruction = d.index();
        let shift = if name.ends_with("HI") { 32 } else { 0 };
        d.warp_wide(move |state, on| {
            state.clock += if state.polls.holds_clock { HELD_TICK } else { CLOCK_TICK };
            state.polls.note_timing(TimingKind::Clock, instruction);
            lanes_of(on).for_each(|lane| into.set(state, lane, state.clock >> shift));
            Ok(())
        });
        return Ok(());
    }
    let content = content(name).ok_or_else(|| Refusal(format!("the special register {name}")))?;
    let (low, zero) = (d.word(content), d.immediate(0));
    d.copy(into.low(), low);
    if wide {
        d.copy(into.high(), zero);
    }
    Ok(())
}

fn content(name: &str) -> Option<Content> {
    // Older listings write `SR_Tid_X`.
    let special = match name.to_ascii_uppercase().replace('.', "_").as_str() {
        // Blackwell has the constants of two sizes of cluster, and this chooses the usual one.
        "SRZ" | "SR_CGASIZE" => return Some(Content::Immediate(0)),
        // The lowest address of the stack, which debug builds compare the stack pointer with.
        "SR_LMEMHIOFF" => return Some(Content::Immediate(0)),
        "SR_SWINHI" => return Some(Content::Immediate((SHARED_WINDOW >> 32) as u32)),
        "SR_LWINHI" => return Some(Content::Immediate((LOCAL_WINDOW >> 32) as u32)),
        // The warp's size, and from bit 8 the warps in a multiprocessor.
        "SR_VIRTCFG" => return Some(Content::Immediate(64 << 8 | 32)),
        "SR_TID_X" => Special::Thread(0),
        "SR_TID_Y" => Special::Thread(1),
        "SR_TID_Z" => Special::Thread(2),
        "SR_CTAID_X" => Special::Block(0),
        "SR_CTAID_Y" => Special::Block(1),
        "SR_CTAID_Z" => Special::Block(2),
        "SR_CGACTAID" => Special::RankInCluster,
        "SR_LANEID" => Special::Lane,
        "SR_LTMASK" => Special::LaneMask([true, false, false]),
        "SR_LEMASK" => Special::LaneMask([true, true, false]),
        "SR_EQMASK" => Special::LaneMask([false, true, false]),
        "SR_GEMASK" => Special::LaneMask([false, true, true]),
        "SR_GTMASK" => Special::LaneMask([false, false, true]),
        "SR_VIRTUALSMID" => Special::Multiprocessor,
        "SR_VIRTID" => Special::VirtualId,
        "SR_SMEMSZ" => Special::SharedBytes,
        _ => return None,
    };
    Some(Content::Special(special))
}
