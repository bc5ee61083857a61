//! Copies and fills, and which of them wait.
//!
//! The rules are those of "API synchronization behavior" in CUDA's reference. A call that takes no
//! stream waits, unless only device memory is involved. One that takes a stream waits only for a copy
//! that ends in pageable memory or stays on the host. A pageable source is read before the call returns.

use crate::command::Command;
use crate::error::{Error, Status, require, require_or};
use crate::handle::Handle;
use crate::memory::{Fill, MemoryKind, SourceOrder, Transfer};
use crate::session::Session;
use crate::work::Work;

/// A pageable source of more than this is not staged: the call waits for the copy.
const MOST_STAGED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Residence {
    Pageable,
    Pinned,
    /// Also device memory for which the program has asked that copies wait.
    Managed,
    Device,
}

impl Session {
    fn residence(&self, address: u64) -> Residence {
        match self.allocation_at(address) {
            None => Residence::Pageable,
            Some(found) if found.kind.is_on_host() => Residence::Pinned,
            Some(found) if found.kind == MemoryKind::Managed || found.syncs_copies => {
                Residence::Managed
            }
            Some(_) => Residence::Device,
        }
    }

    /// For a call that takes no stream.
    pub fn copy(&mut self, transfer: Transfer) -> Status {
        self.checked_transfer(transfer)?;
        let sides = [transfer.target, transfer.source].map(|side| self.residence(side.address));
        let status = self.submit_and_wait_if(
            sides != [Residence::Device; 2],
            Handle::NULL,
            Work::Copy(transfer),
        );
        self.catch_up().and(status)
    }

    pub fn copy_in_stream(&mut self, transfer: Transfer, stream: Handle) -> Status {
        use Residence::{Pageable, Pinned};
        self.make_room();
        let checked = self.checked_transfer(transfer)?;
        let is_captured = self.capture_of(stream)?.is_some();
        let waits =
            match [transfer.target, transfer.source].map(|side| self.residence(side.address)) {
                _ if is_captured || transfer.bytes() == 0 => false,
                [Pageable, _] | [Pinned, Pinned | Pageable] => true,
                [_, Pageable] if transfer.bytes() <= MOST_STAGED_BYTES => {
                    let command = Command::Copy(checked, Some(transfer.stage(self.host)));
                    let stream = self.stream(stream)?.id;
                    self.queue.append(stream, command, &[]);
                    return Ok(());
                }
                [_, source] => source == Pageable,
            };
        self.submit_and_wait_if(waits, stream, Work::Copy(transfer))
    }

    pub fn copy_batch(&mut self, copies: &[(Transfer, SourceOrder)], stream: Handle) -> Status {
        self.check_batch_stream(stream)?;
        copies.iter().try_for_each(|&(transfer, _)| self.checked_transfer(transfer).map(drop))?;
        copies.iter().try_for_each(|&(transfer, order)| self.copy_in_order(transfer, order, stream))
    }

    /// For a call that says when its source may be read.
    pub fn copy_in_order(
        &mut self,
        transfer: Transfer,
        order: SourceOrder,
        stream: Handle,
    ) -> Status {
        let sides = [transfer.target, transfer.source].map(|side| self.residence(side.address));
        let waits = match (order, sides) {
            (SourceOrder::InStream, _) => sides.contains(&Residence::Pageable),
            (SourceOrder::DuringCall, [_, Residence::Pinned | Residence::Managed]) => true,
            _ => return self.copy_in_stream(transfer, stream),
        };
        self.checked_transfer(transfer)?;
        self.submit_and_wait_if(waits, stream, Work::Copy(transfer))
    }

    /// Batches go neither in the legacy stream nor in a capture, which they leave valid.
    pub fn check_batch_stream(&mut self, stream: Handle) -> Status {
        let stream = self.stream(stream)?;
        require_or(stream.capture.is_none(), Error::CAPTURE_UNSUPPORTED)?;
        require(!stream.is_legacy())
    }

    /// `stream` is `None` for a call that takes none.
    pub fn fill(&mut self, fill: Fill, stream: Option<Handle>) -> Status {
        self.check_fill(&fill)?;
        let waits = stream.is_none() && self.residence(fill.region.address) != Residence::Device;
        self.submit_and_wait_if(waits, stream.unwrap_or(Handle::NULL), Work::Fill(fill))
    }

    fn submit_and_wait_if(&mut self, waits: bool, stream: Handle, work: Work) -> Status {
        // Refused before it is queued, or it would touch memory after the call has returned.
        if waits {
            self.wait(&[])?;
        }
        match self.queue_or_capture(stream, work)? {
            Some(id) if waits => self.wait(&[id]).and(self.check_fault()),
            _ => Ok(()),
        }
    }
}
