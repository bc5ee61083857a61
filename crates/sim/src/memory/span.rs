//! A stretch of contiguous memory that accesses are checked against.

/// Bytes that are there for as long as the spaces that hold the span.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: *mut u8,
    /// Below 2³¹, as gathers need.
    pub len: u32,
    /// The address of `start` in a space of 32 bits. Zero, but for shared memory in a cluster.
    pub base: u32,
}

impl Span {
    pub(super) const EMPTY: Span = Span { start: std::ptr::dangling_mut(), len: 0, base: 0 };

    pub(super) fn new(start: *mut u8, len: usize) -> Span {
        Span { start, len: len.min(i32::MAX as usize) as u32, base: 0 }
    }
}
