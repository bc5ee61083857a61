//! The GPU's memory spaces, and the kinds of access to them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// The space that an instruction names, in PTX's sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateSpace {
    Global,
    /// Whichever the address lies in.
    Generic,
    Shared,
    Local,
    Constant(u8),
}

impl StateSpace {
    pub fn space(self) -> Space {
        match self {
            StateSpace::Global | StateSpace::Generic => Space::Global,
            StateSpace::Shared => Space::Shared,
            StateSpace::Local => Space::Local,
            StateSpace::Constant(_) => Space::Constant,
        }
    }
}
