//! Decodes the barriers of a block and of a cluster.

use lanes::lanes_of;
use sass::{Opcode, Operand};

use crate::decode::{Decoded, Decoder, Flag, Output, Word};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Barrier {
    pub id: Word,
    /// Zero means the whole block.
    pub threads: Word,
    /// False for `BAR.ARV`.
    pub waits: bool,
    pub scope: Scope,
    pub reduction: Option<(Reduction, Flag)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    /// Four warps. The id is the number of the one that arrives.
    Warpgroup,
    Block,
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction {
    Count,
    All,
    Any,
}

/// `BAR`
pub(super) fn decode(d: &mut Decoder) -> Decoded<Barrier> {
    d.hints(&["DEFER_BLOCKING"]);
    let (waits, reduces) =
        d.required(&[("SYNC", (true, false)), ("ARV", (false, false)), ("RED", (true, true))])?;

    let is_register =
        |at: usize| d.unread().get(at).is_some_and(|operand| operand.register().is_some());
    let packed = is_register(0) && is_register(1);
    let id = d.source::<u32>()?;
    let mut threads =
        if let [Operand::Value(_), ..] = d.unread() { d.source::<u32>()? } else { d.immediate(0) };
    if packed {
        // One register holds both, with the number of threads in its high half.
        let unpacked = d.temporary();
        d.map_by_lane(unpacked, threads, |both| both >> 16);
        threads = unpacked;
    }
    let reduction = if reduces {
        let kind = d.required(&[
            ("POPC", Reduction::Count),
            ("AND", Reduction::All),
            ("OR", Reduction::Any),
        ])?;
        Some((kind, d.predicate()?))
    } else {
        None
    };
    Ok(Barrier { id, threads, waits, scope: Scope::Block, reduction })
}

/// `UCGABAR_ARV`, which only arrives, and `UCGABAR_WAIT`, which only waits.
pub(super) fn of_cluster(d: &mut Decoder) -> Barrier {
    let (zero, waits) = (d.immediate(0), d.opcode() == Opcode::UCGABAR_WAIT);
    Barrier { id: zero, threads: zero, waits, scope: Scope::Cluster, reduction: None }
}

/// `B2R.RESULT`
pub(super) fn result(d: &mut Decoder) -> Decoded {
    d.required(&[("RESULT", ())])?;
    let outputs =
        (d.destination::<u32>()?, d.optional_predicate_destination().unwrap_or(Flag::DISCARD));
    d.warp_wide(move |state, on| {
        let result = state.barrier_result;
        lanes_of(on).for_each(|lane| outputs.set(state, lane, (result, result != 0)));
        Ok(())
    });
    Ok(())
}
