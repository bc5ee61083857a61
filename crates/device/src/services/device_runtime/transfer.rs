//! Copies and fills that kernels ask for.

use sim::Memory;

use crate::{Error, FaultKind};

/// Bytes that are moved at once.
const CHUNK_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub start: u64,
    pub pitch: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Rows(Rows),
    Byte(u8),
}

pub struct Transfer {
    pub(super) into: Rows,
    pub(super) source: Source,
    /// In bytes.
    pub(super) width: u64,
    pub(super) height: u64,
}

impl Transfer {
    /// Whether each side lies in one allocation, in rows that do not overlap.
    pub(super) fn fits(&self, memory: &Memory) -> bool {
        let &Transfer { into, source, width, height } = self;
        let fits = |Rows { start, pitch }| {
            let bytes = pitch.saturating_mul(height - 1).saturating_add(width);
            (height == 1 || width <= pitch) && memory.host_pointer(start, bytes).is_some()
        };
        width == 0
            || height == 0
            || fits(into) && !matches!(source, Source::Rows(rows) if !fits(rows))
    }

    pub fn perform(&self, memory: &Memory) -> crate::Result<()> {
        let filler = if let Source::Byte(byte) = self.source { byte } else { 0 };
        let mut chunk = vec![filler; self.width.min(CHUNK_BYTES) as usize];
        for row in 0..if self.width == 0 { 0 } else { self.height } {
            for offset in (0..self.width).step_by(CHUNK_BYTES as usize) {
                let chunk = &mut chunk[..(self.width - offset).min(CHUNK_BYTES) as usize];
                let at = |rows: Rows| rows.start + row * rows.pitch + offset;
                let is_read = match self.source {
                    Source::Rows(rows) => memory.read(at(rows), chunk),
                    Source::Byte(_) => true,
                };
                if !is_read || !memory.write(at(self.into), chunk) {
                    let message =
                        "illegal address: memory was freed before a kernel's copy or fill";
                    let kind = FaultKind::IllegalAddress;
                    return Err(Error::Fault { kind, message: message.into() });
                }
            }
        }
        Ok(())
    }
}
