//! PTX's `mbarrier`: a word of shared memory that counts arrivals and bytes, phase after phase.
//!
//! Compiled code makes and reads these words itself, so their layouts are the hardware's.

use sass::{Arch, Operand, Register};

use super::load_store;
use crate::access::{Address, Site, Width};
use crate::decode::{Captured, Decoded, Decoder, Flag, Pair, Word};
use crate::memory::Location;
use crate::space::StateSpace;
use crate::{AccessKind, TimingKind};

/// Every count is held negated, and so runs up to zero.
#[derive(Clone, Copy)]
struct Count {
    start: u32,
    bits: u32,
}

impl Count {
    fn mask(self) -> u64 {
        ((1 << self.bits) - 1) << self.start
    }

    fn of(self, word: u64) -> u32 {
        (((word & self.mask()).wrapping_neg() & self.mask()) >> self.start) as u32
    }

    fn lowered(self, word: u64, by: u32) -> u64 {
        word & !self.mask() | word.wrapping_add(u64::from(by) << self.start) & self.mask()
    }
}

const PHASE: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The arrivals that each phase starts by expecting.
    expected: Count,
    pending: Count,
    bytes: Count,
}

impl Layout {
    pub fn of(arch: Arch) -> Layout {
        let layout = if arch < Arch::HOPPER {
            [(0, 30), (32, 31), (0, 0)]
        } else {
            [(1, 20), (43, 20), (21, 21)]
        };
        let [expected, pending, bytes] = layout.map(|(start, bits)| Count { start, bits });
        Layout { expected, pending, bytes }
    }

    /// Lowers the arrivals expected, those pending and the bytes awaited. Returns the old word.
    pub fn count(self, location: Location, [leaving, arrivals, bytes]: [u32; 3]) -> u64 {
        let old = location.update(|old| {
            let word = self.expected.lowered(old as u64, leaving);
            let word = self.bytes.lowered(self.pending.lowered(word, arrivals), bytes);
            if self.pending.of(word) != 0 || self.bytes.of(word) != 0 {
                return word.into();
            }
            self.pending.lowered(word ^ PHASE, self.expected.of(word).wrapping_neg()).into()
        });
        old as u64
    }
}

pub(super) fn site(d: &mut Decoder, address: Address) -> Site {
    Site::new(d, address, Width::of(8))
}

fn take_site(d: &mut Decoder) -> Decoded<Site> {
    let address = load_store::address(d, StateSpace::Shared)?;
    Ok(site(d, address))
}

/// `SYNCS`
pub(super) fn decode(d: &mut Decoder) -> Decoded {
    d.required::<fn(&mut Decoder) -> Decoded>(&[
        ("EXCH", exchange),
        ("ARRIVE", arrive),
        ("PHASECHK", |d| check_phase(d).map(drop)),
        ("CCTL", |d| {
            d.required(&[("IV", ()), ("IVALL", ())])?;
            d.optional(|operand| matches!(operand, Operand::Address(_)).then_some(()));
            Ok(())
        }),
    ])?(d)
}

fn exchange(d: &mut Decoder) -> Decoded {
    d.required(&[("64", ())])?;
    let (old, site, new) = (d.destination_pair::<u64>()?, take_site(d)?, d.source_pair::<u64>()?);
    d.warp_wide(move |state, on| {
        site.each_lane(state, on, AccessKind::Atomic, |file, lane, location| {
            let word = new.bits(file, lane);
            old.set_bits(
                file,
                lane,
                location.map_or(0, |location| location.update(|_| word.into()) as u64),
            );
        })
    });
    Ok(())
}

fn arrive(d: &mut Decoder) -> Decoded {
    d.required(&[("TRANS64", ())])?;
    d.hints(&["RED"]);
    // Arrivals, and bytes that came: each a constant plus a multiple of the operand.
    let amounts = d.choice(&[
        ("A1T0", [(1, 0), (0, 0)]),
        ("ART0", [(0, 1), (0, 0)]),
        ("A0T1", [(0, 0), (-1, 0)]),
        ("A0TR", [(0, 0), (0, -1)]),
        ("A0TX", [(0, 0), (0, 1)]),
    ]);
    let amounts = amounts.unwrap_or([(1, 0), (0, -1)]);
    let (leaves, with_mask) = (d.modifier("OPTOUT"), d.modifier("TMASK"));
    let (token, site, operand) = (d.destination_pair()?, take_site(d)?, d.source()?);
    count(d, site, token, operand, move |operand| {
        let [arrivals, bytes] = amounts
            .map(|(constant, times): (i32, i32)| operand.wrapping_mul(times) + constant)
            .map(i32::cast_unsigned);
        [if leaves { arrivals } else { 0 }, arrivals, bytes]
    });
    // The code adds the arrivals of the lower lanes in this mask, which each token already holds.
    if with_mask {
        let none = d.immediate(0);
        d.copy(token.low(), none);
    }
    Ok(())
}

fn count(
    d: &mut Decoder,
    site: Site,
    token: Pair,
    operand: Word<i32>,
    amounts: impl Fn(i32) -> [u32; 3] + Captured,
) {
    let layout = Layout::of(d.arch());
    d.warp_wide(move |state, on| {
        site.each_lane(state, on, AccessKind::Atomic, |file, lane, location| {
            let amounts = amounts(file[operand.0][lane].cast_signed());
            token.set_bits(
                file,
                lane,
                location.map_or(0, |location| layout.count(location, amounts)),
            );
        })
    });
}

/// `ATOMS.ARRIVE`, from before `SYNCS`.
pub(super) fn arrive_by_atomic(d: &mut Decoder) -> Decoded {
    d.required(&[("64", ())])?;
    let (token, site, unused) = (d.destination_pair()?, take_site(d)?, d.immediate(0));
    count(d, site, token, unused, |_| [0, 1, 0]);
    Ok(())
}

/// `ARRIVES`, which counts once the lane's copies are over. Here they always are.
pub(super) fn arrive_after_copies(d: &mut Decoder) -> Decoded {
    d.required(&[("LDGSTSBAR", ())])?;
    d.required(&[("64", ())])?;
    let amounts = d.choice(&[("ARVCNT", [0, 1, 0]), ("TRANSCNT", [0, 0, 1])]).unwrap_or([0, 1, 0]);
    let discard = d.writable_register(Register::Zero, 0)?;
    let (site, unused) = (take_site(d)?, d.immediate(0));
    count(d, site, Pair::new(discard, discard), unused, move |_| amounts);
    Ok(())
}

pub(super) fn try_waiting(d: &mut Decoder) -> Decoded<Flag> {
    d.required(&[("PHASECHK", ())])?;
    d.hints(&["TRYWAIT"]);
    d.probe_guard();
    check_phase(d)
}

/// Returns the predicate that says whether the phase in the operand's top bit is over.
fn check_phase(d: &mut Decoder) -> Decoded<Flag> {
    d.required(&[("TRANS64", ())])?;
    let (over, site, awaited) = (d.predicate_destination()?, take_site(d)?, d.source::<u32>()?);
    d.warp_wide(move |state, on| {
        let mut lanes_over = 0;
        site.each_lane(state, on, AccessKind::Load, |file, lane, location| {
            let current = location.map_or(0, |location| location.read()[1]);
            lanes_over |= (current ^ file[awaited.0][lane]) >> 31 << lane;
        })?;
        state.masks.write(over.vreg, on, lanes_over);
        state.polls.note_mbarrier_test(on & !lanes_over != 0);
        // Copies take no time here, so a GPU may test again even where the first test passes.
        state.polls.note_timing(TimingKind::Wait, state.instruction);
        Ok(())
    });
    Ok(over)
}
