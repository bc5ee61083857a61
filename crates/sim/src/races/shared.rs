//! Checks one access to shared memory against the block's shadow of it.

use lanes::{WIDTH, lanes_of};

use super::cell::{Cell, Record};
use super::clocks::IN_FLIGHT;
use super::findings::Findings;
use super::ordering::WarpOrder;
use super::request::Request;
use super::roles::{Roles, Semantics};
use super::shadow::SharedShadow;
use crate::AccessKind;

impl SharedShadow {
    pub fn access(
        &mut self,
        roles: &Roles,
        order: &mut WarpOrder,
        findings: &mut Findings,
        request: &Request,
    ) {
        let role = &roles.of[request.first.instruction as usize];
        let (now, size) = (order.clock.tick(), self.granule);
        let lands_later = role.semantics == Semantics::Asynchronous;
        let kind = request.kind(role);
        let releases = match kind {
            AccessKind::Load => false,
            AccessKind::Store => roles.has_flags && !lands_later,
            AccessKind::Atomic => roles.has_flags || !roles.shared_atomics.is_empty(),
        };
        let mut recent = [u64::MAX; 2];
        for lane in lanes_of(request.lanes) {
            let address = request.addresses[lane] & 0xffff_ffff;
            // Two lanes of a broadcast show all that the rest would.
            let is_repeat = kind != AccessKind::Store && recent == [address; 2];
            recent = [address, recent[0]];
            if is_repeat || address + u64::from(request.bytes) > self.bytes.into() {
                continue;
            }
            let record = request.record(lane, if lands_later { IN_FLIGHT } else { now });
            for offset in (0..request.bytes).step_by(size as usize) {
                let granule = (address as u32 + offset) >> size.trailing_zeros();
                let cell = self.cell(granule);
                if role.semantics == Semantics::Mbarrier {
                    use_mbarrier(cell, order, request.kind);
                    continue;
                }
                let is_fenced =
                    if kind == AccessKind::Load { cell.is_fenced } else { order.is_fenced };
                let has_seen =
                    |other: &Record| order.clock.has_seen(lane, other.thread.into(), other.time);
                let tell = &mut |conflict| {
                    findings.in_shared_memory(roles, conflict, granule * size, is_fenced)
                };
                match kind {
                    // Before sm_90, a plain load tests an mbarrier.
                    AccessKind::Load if cell.is_mbarrier => {}
                    AccessKind::Load => cell.load(record, &has_seen, tell),
                    AccessKind::Store => {
                        cell.store(record, request.value(lane, offset, size), &has_seen, tell)
                    }
                    AccessKind::Atomic => cell.atomic(record, &has_seen, tell),
                }
                if let Some(released) = &cell.released
                    && (role.acquires || cell.is_mbarrier || role.steers && cell.is_fenced)
                {
                    order.clock.acquire(released);
                }
                if releases {
                    release(cell, order);
                    cell.is_fenced = order.is_fenced;
                    self.work += 2;
                }
                if lands_later {
                    order.copies.push(granule);
                }
            }
        }
    }
}

/// Phases are not told apart: a wait learns of every arrival so far.
fn use_mbarrier(cell: &mut Cell, order: &mut WarpOrder, kind: AccessKind) {
    cell.is_mbarrier = true;
    match (kind, &cell.released) {
        (AccessKind::Load, Some(released)) => order.clock.acquire(released),
        (AccessKind::Load, None) => {}
        _ => release(cell, order),
    }
}

fn release(cell: &mut Cell, order: &WarpOrder) {
    order.clock.release(cell.released.get_or_insert_with(|| Box::new([0; WIDTH])));
}
