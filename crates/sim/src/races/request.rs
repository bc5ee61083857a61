//! One warp's access to one address space, as the shadows take it.

use lanes::{Lanes, Mask};

use super::cell::Record;
use super::roles::{Role, Semantics};
use crate::AccessKind;

pub(super) struct Request<'a> {
    /// For lane 0, without a time.
    pub first: Record,
    pub kind: AccessKind,
    pub lanes: Mask,
    pub bytes: u32,
    pub addresses: &'a Lanes<u64>,
    /// What each lane stores, word by word. Empty if that is not known.
    pub stored: &'a [Lanes],
}

impl Request<'_> {
    #[inline]
    pub fn record(&self, lane: usize, time: u32) -> Record {
        Record { time, thread: self.first.thread + lane as u16, ..self.first }
    }

    /// A strong store is an atomic.
    pub fn kind(&self, role: &Role) -> AccessKind {
        match (self.kind, role.semantics) {
            (AccessKind::Store, Semantics::Synchronizing) => AccessKind::Atomic,
            (kind, _) => kind,
        }
    }

    /// The `bytes` that a lane stores at `offset` from its address.
    #[inline]
    pub fn value(&self, lane: usize, offset: u32, bytes: u32) -> Option<u32> {
        let word = self.stored.get(offset as usize / 4)?[lane];
        Some(word >> (8 * (offset % 4)) & u32::MAX >> (32 - 8 * bytes))
    }
}
