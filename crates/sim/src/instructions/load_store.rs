//! Decodes loads, stores and what orders them.

use std::sync::atomic::{Ordering, fence};

use lanes::lanes_of;
use sass::{Constant, Opcode::*, Operand, Register, Value};

use super::code::Looping;
use super::polls;
use crate::access::{Address, Site, Width};
use crate::constant_banks::is_known_in_bank_0;
use crate::decode::{Content, Decoded, Decoder, Flag, Input, Output, Pair, Refusal, Word};
use crate::memory::AddressSpaces;
use crate::space::StateSpace;
use crate::{AccessKind, Banking};

/// Where to keep a line, and for how long.
#[rustfmt::skip]
pub(super) const CACHE_HINTS: &[&str] = &[
    "EF", "EL", "LU", "EU", "NA", "EN", "ENL2", "EFL2", "ELL2", "LTC64B", "LTC128B", "LTC256B", "CONSTANT",
    "PRIVATE", "BYPASS", "U", "CA", "CG", "CS", "CV", "WB", "WT",
];

/// Memory here is coherent at every scope.
pub(super) const SCOPES: &[&str] = &["CTA", "SM", "GPU", "SYS", "VC"];

const WIDTHS: &[(&str, Width)] = &[
    ("U8", Width::of(1)),
    ("S8", Width { bytes: 1, signed: true }),
    ("U16", Width::of(2)),
    ("S16", Width { bytes: 2, signed: true }),
    ("32", Width::of(4)),
    ("64", Width::of(8)),
    ("128", Width::of(16)),
];

pub(super) fn width(d: &mut Decoder) -> Width {
    d.choice(WIDTHS).unwrap_or(Width::of(4))
}

pub(super) fn state_space(d: &Decoder) -> StateSpace {
    match d.opcode() {
        LDG | STG | ATOMG | REDG => StateSpace::Global,
        LDS | STS | ATOMS => StateSpace::Shared,
        LDL | STL => StateSpace::Local,
        _ => StateSpace::Generic,
    }
}

/// Takes an operand in brackets, and emits what it takes to make it a base and an offset.
pub(super) fn address(d: &mut Decoder, state_space: StateSpace) -> Decoded<Address> {
    let written =
        d.operand(
            |operand| if let Operand::Address(address) = operand { Some(address) } else { None },
        )?;
    let extended =
        matches!(state_space, StateSpace::Global | StateSpace::Generic) && d.modifier("E");
    let zero = d.immediate::<u32>(0);
    let mut pair = |register, wide: bool| -> Decoded<Pair> {
        Ok(Pair::new(
            d.readable_register(register, 0)?,
            if wide { d.readable_register(register, 1)? } else { zero },
        ))
    };
    let (base, uniform) =
        (pair(written.base, written.wide.unwrap_or(extended))?, pair(written.uniform, extended)?);
    let scale = u32::from(written.scale);
    let base = match (written.base, written.uniform, scale) {
        (_, Register::Zero, 1) => base,
        (Register::Zero, ..) => uniform,
        _ if extended => {
            let sum = Pair::new(d.temporary(), d.temporary());
            d.map(sum, (base, uniform), move |(base, uniform): (u64, u64)| {
                (base << scale.trailing_zeros()).wrapping_add(uniform)
            });
            sum
        }
        _ => {
            let sum = d.temporary();
            d.map(sum, (base.low(), uniform.low()), move |(base, uniform)| {
                (base << scale.trailing_zeros()).wrapping_add(uniform)
            });
            Pair::new(sum, zero)
        }
    };
    let symbol = written.symbol.as_ref().map_or(Ok(0), |symbol| d.resolve(symbol))?;
    Ok(Address { base, offset: (written.offset as i32).wrapping_add(symbol as i32), state_space })
}

fn destinations(d: &mut Decoder, count: usize) -> Decoded<Vec<Word>> {
    let first = d.register()?;
    (0..count as u8).map(|after| d.writable_register(first, after)).collect()
}

pub(super) fn sources(d: &mut Decoder, count: usize) -> Decoded<Vec<Word>> {
    let first = d.register()?;
    (0..count as u8).map(|after| d.readable_register(first, after)).collect()
}

/// Takes the hints and the scope. Returns whether the access is meant for other threads to see.
fn is_strong(d: &mut Decoder) -> bool {
    d.hints(CACHE_HINTS);
    d.hints(SCOPES);
    d.choice(&[("STRONG", ()), ("MMIO", ())]).is_some()
}

pub(super) fn load(d: &mut Decoder, looping: Looping) -> Decoded {
    let strong = is_strong(d);
    let (width, into) = if d.modifier("256") {
        // The upper four registers are named first.
        let (high, low) = (destinations(d, 4)?, destinations(d, 4)?);
        (Width::of(32), [low, high].concat())
    } else {
        let width = width(d);
        (width, destinations(d, width.words())?)
    };
    let address = address(d, state_space(d))?;
    let site = Site::new(d, address, width).counted(Banking::Load);
    if strong {
        site.transfer_strongly(d, AccessKind::Load, &into);
    } else {
        site.load(d, &into);
    }
    // Nothing marks a volatile load of shared memory but the loop around it.
    let polls = if address.state_space == StateSpace::Shared {
        looping >= Looping::Yielding
    } else {
        strong && looping > Looping::Not || looping.only_waits()
    };
    if polls {
        polls::watch(d, site, into[0], looping);
    }
    let yields = matches!(looping, Looping::Yielding | Looping::Waiting { yields: true });
    if polls && (strong && yields || looping == Looping::Spinning) {
        polls::mark_timed(d);
    }
    Ok(())
}

pub(super) fn store(d: &mut Decoder) -> Decoded {
    let strong = is_strong(d);
    let address = address(d, state_space(d))?;
    let (width, from) = if d.modifier("256") {
        (Width::of(32), [sources(d, 4)?, sources(d, 4)?].concat())
    } else {
        let width = width(d);
        (width, sources(d, width.words())?)
    };
    let site = Site::new(d, address, width).counted(Banking::Store);
    if strong {
        site.transfer_strongly(d, AccessKind::Store, &from);
    } else {
        site.store(d, &from);
    }
    Ok(())
}

pub(super) fn load_constant(d: &mut Decoder) -> Decoded {
    let width = width(d);
    let into = destinations(d, width.words())?;
    let &Value::Constant(constant) = d.plain_value()? else {
        return Err(Refusal("operand 2".into()));
    };
    if constant.index == Register::Zero && width.bytes >= 4 {
        for (after, &register) in (0..).zip(&into) {
            let word = d.constant_word(constant, after)?;
            d.copy(register, word);
        }
        return Ok(());
    }
    d.constant_site(constant, width)?.load(d, &into);
    Ok(())
}

impl Decoder<'_, '_> {
    /// The word `after` words past a constant operand.
    pub fn constant_word(&mut self, constant: Constant, after: u8) -> Decoded<Word> {
        let constant =
            Constant { offset: constant.offset.wrapping_add(4 * i32::from(after)), ..constant };
        let Constant { bank, index, offset } = constant;
        if index != Register::Zero {
            let word = self.temporary();
            self.constant_site(constant, Width::of(4))?.load(self, &[word]);
            return Ok(word);
        }
        if bank == 0 && !is_known_in_bank_0(self.arch(), offset as u32) {
            return Err(Refusal(format!("the driver's constant c[0x0][{offset:#x}]")));
        }
        Ok(self.word(Content::Constant { bank, offset: offset as u32 }))
    }

    fn constant_site(&mut self, constant: Constant, width: Width) -> Decoded<Site> {
        let base = Pair::new(self.readable_register(constant.index, 0)?, self.immediate(0));
        Ok(Site::new(
            self,
            Address {
                base,
                offset: constant.offset,
                state_space: StateSpace::Constant(constant.bank),
            },
            width,
        ))
    }
}

/// `QSPC`: whether a generic address lies in a given space.
pub(super) fn query_space(d: &mut Decoder) -> Decoded {
    // With whether the shared memory of the cluster's other blocks counts.
    let (asked, is_distributed) = d.required(&[
        ("G", (StateSpace::Global, true)),
        ("S", (StateSpace::Shared, false)),
        ("D", (StateSpace::Shared, true)),
        ("L", (StateSpace::Local, true)),
    ])?;
    let (flag, word) =
        (d.optional_predicate_destination().unwrap_or(Flag::DISCARD), d.destination::<u32>()?);
    let Address { base, offset, .. } = address(d, StateSpace::Generic)?;
    d.warp_wide(move |state, on| {
        for lane in lanes_of(on) {
            let address = base.get(state, lane).wrapping_add_signed(offset.into());
            let inside = AddressSpaces::resolve(address).0 == asked
                && (is_distributed || !state.spaces.shared().is_remote(address as u32));
            (flag, word).set(state, lane, (inside, if inside { !0 } else { 0 }));
        }
        Ok(())
    });
    Ok(())
}

/// Fences, cache control and waits for earlier instructions. Each of those is over before the
/// next begins, so only other host threads can tell.
pub(super) fn order(d: &mut Decoder) -> Decoded {
    match d.opcode() {
        MEMBAR => {
            d.hints(&["SC", "ALL", "MMIO"]);
            // A block's warps run on one host thread.
            if !d.modifier("CTA") {
                d.hints(SCOPES);
                push_fence(d, Ordering::SeqCst);
            }
        }
        FENCE => d.hints(&["VIEW", "ASYNC", "S", "G"]),
        CCTL => {
            // A GPU acquires by emptying its first-level cache.
            if d.modifier("IVALL") {
                push_fence(d, Ordering::Acquire);
            }
            d.hints(&["E", "IV", "PF1", "PF2", "WB", "WBALL", "RML2", "DML2"]);
            d.optional(|operand| matches!(operand, Operand::Address(_)).then_some(()));
        }
        DEPBAR => {
            d.hints(&["LE"]);
            while d.optional(Some).is_some() {}
        }
        _ => {}
    }
    Ok(())
}

fn push_fence(d: &mut Decoder, ordering: Ordering) {
    d.warp_wide(move |_, _| {
        fence(ordering);
        Ok(())
    });
}
