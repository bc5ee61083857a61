//! Whole runs of bytes, for the instructions that move tiles rather than one value for each lane.

use super::AddressSpaces;
use crate::space::StateSpace;
use crate::{AccessKind, BadAccess, FaultKind, Problem, Space};

impl AddressSpaces {
    /// All of the block's own shared memory.
    pub fn own_shared(&mut self) -> &[u8] {
        let span = self.shared().local_span();
        // SAFETY: `self` keeps the bytes alive. Only the running warp reaches them, and only through
        // the spaces that the result borrows.
        unsafe { std::slice::from_raw_parts(span.start, span.len as usize) }
    }

    /// Bytes of any block of the cluster.
    pub fn shared_bytes(
        &mut self,
        kind: AccessKind,
        address: u32,
        bytes: u32,
    ) -> Result<&mut [u8], FaultKind> {
        let span =
            self.shared().span_of(address).map_err(|problem| bad(kind, address, bytes, problem))?;
        let offset = address.wrapping_sub(span.base);
        if offset.saturating_add(bytes) > span.len {
            return Err(self.beyond_shared(kind, address, bytes));
        }
        // SAFETY: as for `own_shared`, and the range lies within the span.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(span.start.add(offset as usize), bytes as usize)
        })
    }

    pub fn beyond_shared(&self, kind: AccessKind, address: u32, bytes: u32) -> FaultKind {
        let problem = Problem::Beyond { size: self.shared().local_span().len, tolerable: false };
        bad(kind, address, bytes, problem)
    }

    pub fn read_global(&mut self, address: u64, into: &mut [u8]) -> Result<(), FaultKind> {
        if !self.context().memory.read(address, into) {
            // They may span two allocations. If not, this finds the byte at fault.
            for (at, byte) in (address..).zip(into) {
                *byte =
                    self.locate(StateSpace::Global, AccessKind::Load, at, 1, 0)?.read()[0] as u8;
            }
        }
        Ok(())
    }

    pub fn write_global(&mut self, address: u64, from: &[u8]) -> Result<(), FaultKind> {
        if !self.context().memory.write(address, from) {
            for (at, &byte) in (address..).zip(from) {
                self.locate(StateSpace::Global, AccessKind::Store, at, 1, 0)?.write(&[byte.into()]);
            }
        }
        Ok(())
    }
}

fn bad(kind: AccessKind, address: u32, bytes: u32, problem: Problem) -> FaultKind {
    let (space, address) = (Space::Shared, address.into());
    FaultKind::BadAccess(BadAccess { space, kind, address, bytes, problem })
}
