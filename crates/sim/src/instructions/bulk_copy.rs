//! `cp.async.bulk` and `cp.reduce.async.bulk`: one run of bytes for the whole warp. Each is done at
//! once, which any wait for it then finds true.

use lanes::{Mask, first_lane, lanes_of};
use sass::{Opcode, Operand, Register};

use super::mbarrier::Layout;
use super::update::Update;
use crate::decode::{Captured, Decoded, Decoder, Word, refuse};
use crate::fault::Trap;
use crate::memory::{AddressSpaces, RANK_SHIFT};
use crate::space::StateSpace;
use crate::{AccessKind, BadAccess, FaultKind, Problem};

/// `UBLKCP` and `UBLKRED`
pub(super) fn decode(d: &mut Decoder) -> Decoded {
    let spaces = [("S", StateSpace::Shared), ("G", StateSpace::Global)];
    let (into, out_of) = (d.required(&spaces)?, d.required(&spaces)?);
    let multicasts = d.modifier("MULTICAST");
    let update = (d.opcode() == Opcode::UBLKRED).then(|| Update::take_bulk(d)).transpose()?;
    if multicasts && (into != StateSpace::Shared || update.is_some()) {
        return refuse("the modifier .MULTICAST with these operands");
    }
    let ([to, to_high], [from, from_high]) = (uniform_registers(d, 2)?, uniform_registers(d, 2)?);
    let (size, layout) = (d.source()?, Layout::of(d.arch()));
    d.optional(cache_policy);
    push_uniform(d, [to, to_high, from, from_high, size], move |spaces, operands| {
        let [to, to_high, from, from_high, size] = operands;
        let mut data = vec![0; 16 * usize::from(size as u16)];
        let bytes = data.len() as u32;
        check_alignment(out_of, AccessKind::Load, [from, from_high], 16)?;
        check_alignment(into, AccessKind::Store, [to, to_high], 16)?;
        match out_of {
            StateSpace::Shared => {
                data.copy_from_slice(spaces.shared_bytes(AccessKind::Load, from, bytes)?)
            }
            _ => spaces.read_global(join(from, from_high), &mut data)?,
        }
        if into == StateSpace::Global {
            return write_global(spaces, join(to, to_high), &data, update);
        }
        let delivery = Delivery { to, barrier: to_high, blocks: multicasts.then_some(size >> 16) };
        delivery.make(spaces, layout, bytes, |spaces, to| match update {
            Some(update) => reduce(spaces, StateSpace::Shared, to.into(), &data, update),
            None => spaces
                .shared_bytes(AccessKind::Store, to, bytes)
                .map(|it| it.copy_from_slice(&data)),
        })
    });
    Ok(())
}

/// `UBLKPF`, `UTMAPF` and `UTMACCTL`, which only fill or empty caches.
pub(super) fn control_cache(d: &mut Decoder) -> Decoded {
    d.hints(&["L2", "PF", "IV", "IVALL", "1D", "2D", "3D", "4D", "5D", "IM2COL"]);
    while d.optional(Some).is_some() {}
    Ok(())
}

/// Where a copy into shared memory goes, and the mbarrier that counts its bytes.
pub(super) struct Delivery {
    pub to: u32,
    pub barrier: u32,
    /// For a multicast, a bit for each block of the cluster that gets it.
    pub blocks: Option<u32>,
}

impl Delivery {
    pub fn make(
        self,
        spaces: &mut AddressSpaces,
        layout: Layout,
        bytes: u32,
        write: impl Fn(&mut AddressSpaces, u32) -> Result<(), FaultKind>,
    ) -> Result<(), FaultKind> {
        if self.blocks.is_some_and(|blocks| blocks >> spaces.shared().blocks() != 0) {
            let why = "a multicast names a block that its cluster lacks";
            return Err(FaultKind::IllegalInstruction(why));
        }
        for rank in lanes_of(self.blocks.unwrap_or(1)) {
            let [to, barrier] = [self.to, self.barrier].map(|address| match self.blocks {
                Some(_) => (address % (1 << RANK_SHIFT)) | ((rank as u32) << RANK_SHIFT),
                None => address,
            });
            write(spaces, to)?;
            let word =
                spaces.locate(StateSpace::Shared, AccessKind::Atomic, barrier.into(), 8, 0)?;
            layout.count(word, [0, 0, bytes]);
        }
        Ok(())
    }
}

pub(super) fn write_global(
    spaces: &mut AddressSpaces,
    address: u64,
    data: &[u8],
    update: Option<Update>,
) -> Result<(), FaultKind> {
    match update {
        Some(update) => reduce(spaces, StateSpace::Global, address, data, update),
        None => spaces.write_global(address, data),
    }
}

/// Each element is updated atomically.
fn reduce(
    spaces: &mut AddressSpaces,
    state_space: StateSpace,
    address: u64,
    data: &[u8],
    update: Update,
) -> Result<(), FaultKind> {
    let pieces = data.chunks(update.bytes.into());
    for (at, piece) in (address..).step_by(update.bytes.into()).zip(pieces) {
        let operand = piece.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte));
        let location =
            spaces.locate(state_space, AccessKind::Atomic, at, update.bytes.into(), 0)?;
        location.update(|old| update.apply(old, operand, 0));
    }
    Ok(())
}

pub(super) fn check_alignment(
    state_space: StateSpace,
    kind: AccessKind,
    [low, high]: [u32; 2],
    bytes: u32,
) -> Result<(), FaultKind> {
    let address = if state_space == StateSpace::Shared { low.into() } else { join(low, high) };
    let (space, problem) = (state_space.space(), Problem::Misaligned);
    let fault = || FaultKind::BadAccess(BadAccess { space, kind, address, bytes, problem });
    low.is_multiple_of(bytes).then_some(()).ok_or_else(fault)
}

pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Takes `[UR4]`, which stands for `count` registers from that one on. The rest are zeros.
pub(super) fn uniform_registers<const N: usize>(
    d: &mut Decoder,
    count: usize,
) -> Decoded<[Word; N]> {
    let first = d.operand(|operand| match operand {
        Operand::Address(sass::Address {
            base: Register::Zero,
            uniform,
            offset: 0,
            symbol: None,
            ..
        }) => Some(*uniform),
        _ => None,
    })?;
    d.readable_registers(first, count)
}

pub(super) fn cache_policy(operand: &Operand) -> Option<()> {
    matches!(operand, Operand::Word(word) if word.starts_with("desc[")).then_some(())
}

/// Runs `copy` once for the warp, on the values of uniform registers.
pub(super) fn push_uniform<const N: usize>(
    d: &mut Decoder,
    operands: [Word; N],
    copy: impl Fn(&mut AddressSpaces, [u32; N]) -> Result<(), FaultKind> + Captured,
) {
    d.warp_wide(move |state, on: Mask| {
        let lane = first_lane(on);
        let values = operands.map(|operand| state.file[operand.0][lane]);
        copy(&mut state.spaces, values).map_err(|kind| Trap { kind, lanes: 1 << lane })
    });
}
