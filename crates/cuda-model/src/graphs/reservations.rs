//! The addresses that allocation nodes hold, and which graphs may free them.
//!
//! An address stays reserved while a node, an instance or a live allocation refers to its buffer.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use sim::Buffer;

use crate::error::{Error, Status};
use crate::handle::Handle;

#[derive(Default)]
pub struct Reservations {
    by_address: BTreeMap<u64, Reservation>,
    /// How many were left when those without a buffer were last dropped.
    survivors: usize,
}

struct Reservation {
    buffer: Weak<Buffer>,
    graph: Handle,
    freer: Option<Freer>,
}

/// The graph that allocates may free once. Failing that, any number of others may.
#[derive(Clone, Copy)]
enum Freer {
    Owner,
    Others,
}

impl Reservations {
    pub(super) fn add(&mut self, buffer: &Arc<Buffer>, graph: Handle) {
        let (start, end) = (buffer.address(), buffer.address() + buffer.bytes());
        // Earlier buffers may have had these addresses.
        self.by_address.extract_if(start..end, |_, _| true).for_each(drop);
        if self.by_address.len() > 2 * self.survivors {
            self.by_address.retain(|_, reservation| reservation.buffer.strong_count() > 0);
            self.survivors = self.by_address.len();
        }
        let buffer = Arc::downgrade(buffer);
        self.by_address.insert(start, Reservation { buffer, graph, freer: None });
    }

    pub fn holding(&self, address: u64) -> Option<Arc<Buffer>> {
        let (_, before) = self.by_address.range(..=address).next_back()?;
        before.buffer.upgrade().filter(|buffer| address - buffer.address() < buffer.bytes())
    }

    /// For a new node in `graph` that frees `address`.
    pub(super) fn note_free(&mut self, address: u64, graph: Handle) -> Status {
        let found = self.by_address.get_mut(&address).filter(|it| it.buffer.strong_count() > 0);
        let reservation = found.ok_or(Error::INVALID_VALUE)?;
        reservation.freer = match (reservation.freer, reservation.graph == graph) {
            (None, true) => Some(Freer::Owner),
            (None | Some(Freer::Others), false) => Some(Freer::Others),
            _ => return Err(Error::INVALID_VALUE),
        };
        Ok(())
    }
}
