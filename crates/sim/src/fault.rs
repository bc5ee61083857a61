//! What a kernel can do wrong. A fault is an outcome of a launch, not an error of the simulator.

use lanes::Mask;

use crate::{AccessKind, Allocation, Dim3, Space};

/// A fault, or a warning of something that the launch went on past.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    /// Index in [`crate::Program::instructions`].
    pub instruction: usize,
    pub block: Dim3,
    /// The warp's number within its block.
    pub warp: u32,
    pub lanes: Mask,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FaultKind {
    /// What of the instruction is not implemented: a phrase such as "the modifier .FOO".
    Unsupported(String),
    BadAccess(BadAccess),
    StackOverflow {
        stack_bytes: u32,
    },
    /// A jump, call or return to where no instruction is known to be entered.
    BadJump {
        address: u64,
    },
    /// A GPU rejects the instruction with these operands, for this reason.
    IllegalInstruction(&'static str),
    /// The value names no texture or surface object.
    UnknownTexture {
        handle: u32,
    },
    /// A surface access that asked to trap there. The first coordinate and size are in bytes.
    OutsideSurface {
        at: [i32; 3],
        size: [u32; 3],
    },
    /// `__trap()` or a breakpoint.
    Trap,
    /// A block waits at the grid's barrier, and another has ended without reaching it.
    GridDeadlock,
    /// An external function ended the launch, with this message.
    External {
        function: String,
        message: String,
    },
    /// Every remaining lane of the block waits for another.
    Deadlock(Vec<Waiter>),
    /// A warp passed [`crate::Limits::max_steps`]. `polling` if it kept reading memory to no avail.
    Endless {
        issued: u64,
        polling: bool,
    },
    /// Only a warning: the lanes reached a warp intrinsic whose mask disagrees with them.
    MaskMismatch {
        mask: Mask,
        arrived: Mask,
    },
    /// Only a warning: a barrier for the whole block opened, though just some threads had reached
    /// it. Of the rest, some had reached another, and the others had exited.
    PartialBarrier {
        arrived: u32,
        elsewhere: u32,
        exited: u32,
    },
    /// Only a warning: nothing orders two threads' accesses to one place in shared memory.
    Race(Box<Race>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Race {
    pub address: u32,
    pub write: Racer,
    pub other: Racer,
    /// One of the two is a `cp.async` that was not waited for before the other.
    pub is_copy_in_flight: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Racer {
    /// Index in [`crate::Program::instructions`].
    pub instruction: usize,
    /// Its number within the block.
    pub thread: u32,
    pub kind: AccessKind,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BadAccess {
    pub space: Space,
    pub kind: AccessKind,
    /// Of the first lane at fault, within `space`.
    pub address: u64,
    pub bytes: u32,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Misaligned,
    /// Just outside this allocation. [`crate::Limits::tolerate_overruns`] lets it pass.
    Overrun(Allocation),
    /// Outside shared, local or constant memory of this size. `tolerable` as for `Overrun`.
    Beyond {
        size: u32,
        tolerable: bool,
    },
    /// In the shared memory of a block that a cluster of so many does not have.
    NoSuchBlock {
        rank: u32,
        blocks: u32,
    },
    /// Near no allocation: a null, host or freed pointer.
    Unmapped,
}

/// Lanes that cannot go on.
#[derive(Clone, Debug, PartialEq)]
pub struct Waiter {
    pub warp: u32,
    pub lanes: Mask,
    pub instruction: usize,
    pub wait: Wait,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    /// At a block barrier. Both counts are of threads, in whole warps.
    Barrier { id: u32, arrived: u32, expected: u32 },
    /// For the rest of their cluster.
    ClusterBarrier,
    /// For these lanes of their own warp.
    Lanes(Mask),
    /// For these lanes of their own warp to reach a block barrier too.
    LanesAtBarrier(Mask),
}

/// A fault as a micro-op sees it, before it is placed in the grid.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trap {
    pub kind: FaultKind,
    pub lanes: Mask,
}

impl BadAccess {
    pub fn is_tolerable(&self) -> bool {
        matches!(self.problem, Problem::Overrun(_) | Problem::Beyond { tolerable: true, .. })
    }
}
