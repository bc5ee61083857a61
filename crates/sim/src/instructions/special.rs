//! Special registers.

use lanes::{Lanes, lanes_of};
use sass::Opcode;

use crate::decode::{Content, Decoded, Decoder, Output, Pair, Refusal};
use crate::memory::{LOCAL_WINDOW, SHARED_WINDOW};
use crate::{Dim3, Launch};

/// One that does not change while a warp runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Special {
    Thread(usize),
    Block(usize),
    Lane,
    /// The lanes below, at and above a lane, as chosen.
    LaneMask([bool; 3]),
    Multiprocessor,
    /// The lane in bits 0 to 4, and the warp from bit 8.
    VirtualId,
    SharedBytes,
}

/// How often a special register must be filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vary {
    Never,
    ByWarp,
    ByBlock,
}

/// Cycles or nanoseconds from one reading of the clock to the next.
const CLOCK_TICK: u64 = 1000;

impl Special {
    pub fn varies(self) -> Vary {
        match self {
            Special::Thread(_) | Special::VirtualId => Vary::ByWarp,
            Special::Block(_) | Special::Multiprocessor => Vary::ByBlock,
            Special::Lane | Special::LaneMask(_) | Special::SharedBytes => Vary::Never,
        }
    }

    /// For those that do not vary by block.
    pub fn in_warp(self, launch: &Launch, warp: u32) -> Lanes {
        let [x, y, _] = launch.block;
        Lanes::from_fn(|lane| {
            let (lane, bit) = (lane as u32, 1u32 << lane);
            let thread = 32 * warp + lane;
            match self {
                Special::Thread(0) => thread % x,
                Special::Thread(1) => thread / x % y,
                Special::Thread(_) => thread / (x * y),
                Special::LaneMask(parts) => [bit - 1, bit, !(bit | (bit - 1))]
                    .into_iter()
                    .zip(parts)
                    .map(|(mask, on)| mask * u32::from(on))
                    .sum(),
                Special::VirtualId => warp << 8 | lane,
                Special::SharedBytes => launch.shared_bytes().next_multiple_of(128),
                _ => lane,
            }
        })
    }

    /// For those that do.
    #[inline]
    pub fn in_block(self, launch: &Launch, index: u64, coordinates: Dim3) -> u32 {
        match self {
            Special::Block(axis) => coordinates[axis],
            _ => (index % u64::from(launch.multiprocessors.max(1))) as u32,
        }
    }
}

pub(super) fn read(d: &mut Decoder) -> Decoded {
    let wide = matches!(d.opcode(), Opcode::CS2R | Opcode::CS2UR) && !d.modifier("32");
    let register = d.register()?;
    let high = if wide { register } else { sass::Register::Zero };
    let into = Pair::<u64>::new(d.writable_register(register, 0)?, d.writable_register(high, 1)?);
    let name = d.name()?;
    if let "SR_CLOCKLO" | "SR_GLOBALTIMERLO" | "SR_CLOCKHI" | "SR_GLOBALTIMERHI" = name {
        let shift = if name.ends_with("HI") { 32 } else { 0 };
        d.warp_wide(move |state, on| {
            state.clock += CLOCK_TICK;
            state.polls.timed = true;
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
        // A block is alone in its cluster.
        "SRZ" | "SR_CGACTAID" | "SR_CGASIZE" => return Some(Content::Immediate(0)),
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
