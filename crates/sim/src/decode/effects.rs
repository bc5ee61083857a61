//! What the optimiser is told of a micro-op, and what it decides for its results.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OpKind {
    /// Its one result is its one read.
    Copy,
    /// It does nothing but compute its results.
    Pure,
    /// It also sets a predicate, or reaches memory.
    SideEffect,
    /// It may read or write any of its `reads`, which cannot be changed. Nothing is forwarded past
    /// it.
    Opaque,
    Removed,
}

/// What becomes of a result, besides being forwarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteMode {
    ForwardOnly,
    /// It replaces its virtual register, in idle lanes too.
    Whole,
    /// It changes only the lanes that are on, and the merged register is forwarded.
    Merged,
}
