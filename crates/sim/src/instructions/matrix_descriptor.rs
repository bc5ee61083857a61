//! PTX's matrix descriptor: how an operand of `wgmma` is laid out in shared memory.
//!
//! A *line* is a row of A or a column of B, and always holds 32 bytes. Lines come in groups of
//! eight, and memory is read in chunks of 16 bytes. A chunk holds half of one line or, in a
//! transposed matrix, one element of each line of a group.

use crate::tensor_map::swizzled;

const CHUNK: u32 = 16;

pub(super) type Line = [u8; 32];

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    start: u32,
    leading: u32,
    stride: u32,
    /// The bytes within which chunks are swizzled: one chunk if they are not.
    span: u32,
    /// Where the pattern of swizzling starts, within 1,024 bytes.
    base: u32,
    is_transposed: bool,
}

impl Descriptor {
    pub fn new(bits: u64, is_transposed: bool) -> Descriptor {
        let bytes = |at: u32| (bits >> at & 0x3fff) as u32 * CHUNK;
        Descriptor {
            start: bytes(0),
            leading: bytes(16),
            stride: bytes(32),
            span: [CHUNK, 128, 64, 32][(bits >> 62) as usize],
            base: (bits >> 49 & 7) as u32 * 128,
            is_transposed,
        }
    }

    /// The address of one of a group's sixteen chunks, which are two halves of eight rows.
    #[inline(always)]
    fn chunk(self, group: u32, half: u32, row: u32) -> u32 {
        let Descriptor { leading, stride, span, .. } = self;
        let offset = match (span, self.is_transposed) {
            (CHUNK, _) => group * stride + half * leading,
            (_, false) => group * stride + half * CHUNK,
            (_, true) => group * CHUNK / span * leading + group * CHUNK % span + half * stride,
        };
        let address = (self.start + offset + row * span) % (1 << 18);
        swizzled(address.wrapping_sub(self.base), span).wrapping_add(self.base)
    }

    /// The lines of a group, or the first address that is outside `shared`.
    #[inline(always)]
    pub fn lines(self, shared: &[u8], group: usize) -> Result<[Line; 8], u32> {
        let mut stored = [[0; 32]; 8];
        for row in 0..8 {
            for half in 0..2 {
                let address = self.chunk(group as u32, half as u32, row as u32);
                let chunk = shared.get(address as usize..).and_then(<[u8]>::first_chunk::<16>);
                stored[row][16 * half..][..16].copy_from_slice(chunk.ok_or(address)?);
            }
        }
        let mut lines = stored;
        // Only 16-bit types can be transposed.
        if self.is_transposed {
            for line in 0..8 {
                for k in 0..16 {
                    lines[line].as_chunks_mut::<2>().0[k] =
                        stored[k % 8].as_chunks().0[k / 8 * 8 + line];
                }
            }
        }
        Ok(lines)
    }
}
