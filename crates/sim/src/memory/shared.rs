//! Shared memory. The top byte of a shared address is the rank, in its cluster, of the block that
//! owns it. The compiler puts a block's own rank there, and `mapa` replaces it.

use std::cell::UnsafeCell;
use std::rc::Rc;

use super::span::Span;
use crate::Problem;

pub(crate) const RANK_SHIFT: u32 = 24;

/// One block's view of its cluster's shared memory. All of a cluster's warps run on one thread.
pub(crate) struct SharedMemory {
    /// Block after block.
    words: Rc<[UnsafeCell<u128>]>,
    /// Of each block.
    bytes: u32,
    blocks: u32,
    rank: u32,
}

impl SharedMemory {
    pub fn empty() -> Rc<Self> {
        Rc::new(SharedMemory { words: Rc::new([]), bytes: 0, blocks: 1, rank: 0 })
    }

    /// By rank.
    pub fn of_cluster(bytes: u32, blocks: u32) -> impl Iterator<Item = Rc<Self>> {
        let words: Rc<[_]> = (0..bytes.div_ceil(16) * blocks).map(|_| 0.into()).collect();
        (0..blocks)
            .map(move |rank| Rc::new(SharedMemory { words: words.clone(), bytes, blocks, rank }))
    }

    /// A GPU leaves stale data, but that would make results depend on the order of blocks.
    pub fn clear(&self) {
        // SAFETY: nothing holds a reference into the cells.
        unsafe { self.local_span().start.write_bytes(0, self.bytes as usize) };
    }

    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The address at which this block's own memory starts.
    pub fn base(&self) -> u32 {
        self.rank << RANK_SHIFT
    }

    /// Blocks in the cluster.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// Whether a shared address is in another block of the cluster.
    #[inline]
    pub fn is_remote(&self, address: u32) -> bool {
        let rank = address >> RANK_SHIFT;
        rank != self.rank && rank < self.blocks
    }

    /// This block's own memory.
    pub(super) fn local_span(&self) -> Span {
        self.span_of_rank(self.rank)
    }

    /// The memory of the block that an address names. A wild address is taken to be this block's.
    #[inline]
    pub(super) fn span_of(&self, address: u32) -> Result<Span, Problem> {
        let (rank, blocks) = (address >> RANK_SHIFT, self.blocks);
        if rank >= blocks && blocks > 1 && address % (1 << RANK_SHIFT) < self.bytes {
            return Err(Problem::NoSuchBlock { rank, blocks });
        }
        Ok(self.span_of_rank(if rank < blocks { rank } else { self.rank }))
    }

    fn span_of_rank(&self, rank: u32) -> Span {
        let words = &self.words[(rank * self.bytes.div_ceil(16)) as usize..];
        let span = Span::new(UnsafeCell::raw_get(words.as_ptr()).cast(), self.bytes as usize);
        Span { base: rank << RANK_SHIFT, ..span }
    }
}
