//! What each instruction means to the check, worked out once for a kernel.

use std::ops::Range;

use sass::{Arch, Class, Instruction, Opcode::*, Operand, Section};

use super::dataflow::{DataFlow, Origin};
use super::flow_graph::Placed;
use crate::{AccessKind, parameter_base};

/// A branch further back than this is the way home from code that was moved out of line.
const LONGEST_POLLING_LOOP: usize = 2000;

/// How an instruction's accesses take part in races.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Semantics {
    /// Not modelled, as a bulk copy is not; or the first guess of a compare-and-swap loop.
    Unchecked,
    Plain,
    /// `cp.async`: its store to shared memory lands at some time before it is waited for.
    Asynchronous,
    /// An atomic, a strong load or store, or a load that polls a flag. These never race with one
    /// another, and order what comes before and after them.
    Synchronizing,
    /// An operation on an mbarrier.
    Mbarrier,
}

/// How an instruction orders accesses, other than by its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// The active lanes meet. ptxas leaves a `NOP` for a `__syncwarp()` whose lanes it knows to be
    /// converged.
    Collective,
    /// `WARPSYNC`: lanes wait for others, which may come later.
    AwaitLanes,
    Fence,
    CommitCopies,
    /// For all but this many of the latest groups.
    AwaitCopies(usize),
    /// An arrival at an mbarrier that counts once the copies have landed.
    AwaitAllCopies,
    ArriveAtCluster,
    AwaitCluster,
    /// It may wait for any warp of the block, through memory that is not followed.
    AwaitAnyone,
}

#[derive(Clone, Copy)]
pub(super) struct Role {
    pub semantics: Semantics,
    pub event: Option<Event>,
    /// What it reads reaches a branch, a guard or an address.
    pub steers: bool,
    /// It reads a flag, which is no race whatever writes that.
    pub polls: bool,
    /// It learns all that was released where it reads.
    pub acquires: bool,
    pub kind: AccessKind,
    pub origin: Origin,
}

pub(super) struct Roles {
    pub of: Vec<Role>,
    /// For each instruction, the first of its basic block.
    pub leaders: Vec<u32>,
    /// The bank and offset of the constant that each bit of an [`Origin`] stands for.
    pub constants: Vec<(u8, u32)>,
    pub parameter_base: u32,
    /// The loads and atomics that steer, and may read global memory that the kernel writes.
    pub global_readers: Vec<u32>,
    pub global_writers: Vec<u32>,
    /// Those of shared memory that steer.
    pub shared_atomics: Vec<u32>,
    pub names_shared_memory: bool,
    pub stores_generically: bool,
    /// Threads may hand over shared memory through flags, so each store may be a release.
    pub has_flags: bool,
    pub has_cluster_barrier: bool,
    /// False with `wmma`, whose loads and stores are collectives that look like any others.
    pub tells_lanes_apart: bool,
    /// The bytes of the narrowest store to shared and to global memory, but at most a word.
    pub shared_granule: u32,
    pub global_granule: u32,
}

impl Roles {
    pub fn new(
        arch: Arch,
        sections: &[Section],
        basic_blocks: impl Iterator<Item = Range<usize>>,
    ) -> Roles {
        let code: Vec<_> = sections.iter().flat_map(|section| &section.instructions).collect();
        let has = |test: fn(&Instruction) -> bool| code.iter().any(|it| test(it));
        let flow = DataFlow::new(sections, &code);
        let (steering, guesses) = (flow.steering(), flow.expected_by_swaps());
        let polls = polls(sections, &code, &flow, |at| steering[at]);
        let has_fence = has(|it| it.opcode == MEMBAR);

        let all = |test: &dyn Fn(usize, &Instruction) -> bool| -> Vec<u32> {
            (0..code.len()).filter(|&at| test(at, code[at])).map(|at| at as u32).collect()
        };
        let global_writers = all(&|_, it| matches!(it.opcode, ST | STG) || is_global_atomic(it));
        let global_readers = all(&|at, it| {
            let loads = matches!(it.opcode, LD | LDG | LDGSTS) && !it.has_modifier("CONSTANT");
            (loads || is_global_atomic(it)) && steering[at] && !global_writers.is_empty()
        });
        let origins = (!global_readers.is_empty()).then(|| flow.origins(parameter_base(arch)));

        let role = |(at, &instruction): (usize, &&Instruction)| {
            let is_atomic = instruction.opcode.class() == Class::Atomic;
            let is_strong = is_atomic || is_strong(instruction);
            let is_global = is_global_atomic(instruction) || matches!(instruction.opcode, LD | LDG);
            let awaits = is_global && is_strong && steering[at] && (polls[at] || has_fence);
            let semantics = match instruction.opcode {
                SYNCS | ARRIVES => Semantics::Mbarrier,
                ATOMS if instruction.has_modifier("ARRIVE") => Semantics::Mbarrier,
                LDS | LD if guesses.contains(at) => Semantics::Unchecked,
                LDS if polls[at] => Semantics::Synchronizing,
                _ if is_strong => Semantics::Synchronizing,
                LD | LDG | LDS | LDSM | ST | STG | STS | STSM => Semantics::Plain,
                LDGSTS => Semantics::Asynchronous,
                _ => Semantics::Unchecked,
            };
            let kind = match instruction.opcode.class() {
                Class::Atomic => AccessKind::Atomic,
                Class::Store => AccessKind::Store,
                _ => AccessKind::Load,
            };
            let polls = polls[at] || is_strong && kind == AccessKind::Load;
            Role {
                semantics,
                event: if awaits { Some(Event::AwaitAnyone) } else { event(instruction) },
                steers: steering[at],
                polls,
                acquires: polls || is_atomic && steering[at] && !instruction.has_modifier("SPIN"),
                kind,
                origin: origins.as_ref().map_or(Origin::default(), |it| it.addresses[at]),
            }
        };
        let granule = |store| {
            let stores = code.iter().filter(|it| it.opcode == store || it.opcode == ST);
            stores.map(|it| stored_bytes(it)).min().unwrap_or(4)
        };
        let polls_shared = |at: usize| match code[at].opcode {
            LDS => polls[at],
            LD => is_strong(code[at]),
            opcode => matches!(opcode, ATOMS | ATOM) && steering[at] && polls[at],
        };
        Roles {
            of: code.iter().enumerate().map(role).collect(),
            leaders: basic_blocks
                .flat_map(|block| std::iter::repeat_n(block.start as u32, block.len()))
                .collect(),
            parameter_base: parameter_base(arch),
            constants: origins.map(|it| it.constants).unwrap_or_default(),
            shared_atomics: all(&|at, it| {
                it.opcode == ATOMS && steering[at] && !it.has_modifier("ARRIVE")
            }),
            global_readers,
            global_writers,
            names_shared_memory: has(|it| matches!(it.opcode, STS | STSM | ATOMS | LDGSTS)),
            stores_generically: has(|it| matches!(it.opcode, ST | ATOM | RED)),
            has_flags: has_fence || (0..code.len()).any(polls_shared),
            has_cluster_barrier: has(|it| it.opcode == UCGABAR_WAIT),
            tells_lanes_apart: !has(|it| it.opcode.class() == Class::Tensor),
            shared_granule: granule(STS),
            global_granule: granule(STG),
        }
    }
}

fn is_strong(instruction: &Instruction) -> bool {
    instruction.has_modifier("STRONG") || instruction.has_modifier("MMIO")
}

fn is_global_atomic(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, ATOM | ATOMG | RED | REDG)
}

fn stored_bytes(instruction: &Instruction) -> u32 {
    let widths = [("U8", 1), ("S8", 1), ("U16", 2), ("S16", 2)];
    widths.into_iter().find(|(name, _)| instruction.has_modifier(name)).map_or(4, |it| it.1)
}

fn event(instruction: &Instruction) -> Option<Event> {
    Some(match instruction.opcode {
        WARPSYNC => Event::AwaitLanes,
        NOP | VOTEU | LDSM | STSM | WARPGROUP => Event::Collective,
        MEMBAR => Event::Fence,
        LDGDEPBAR => Event::CommitCopies,
        DEPBAR => {
            let left = instruction.operands.iter().find_map(Operand::integer);
            Event::AwaitCopies(left.unwrap_or(0) as usize)
        }
        ARRIVES => Event::AwaitAllCopies,
        UCGABAR_ARV => Event::ArriveAtCluster,
        UCGABAR_WAIT => Event::AwaitCluster,
        opcode if opcode.class() == Class::Warp => Event::Collective,
        _ => return None,
    })
}

/// For each instruction, whether it reads memory that a loop waits on.
///
/// Machine code does not say that a load of shared memory is volatile. But the compiler puts a
/// `YIELD` in a loop that has one, and would hoist any other load of a fixed place out of a loop
/// that stores nothing.
fn polls(
    sections: &[Section],
    code: &[&Instruction],
    flow: &DataFlow,
    steers: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let reads = |&at: &usize| {
        matches!(code[at].opcode, LD | LDG | LDS | ATOM | ATOMG | ATOMS)
            && !code[at].has_modifier("SPIN")
            && steers(at)
    };
    let mut polls = vec![false; code.len()];
    for body in loops(sections).filter(|body| body.len() <= LONGEST_POLLING_LOOP) {
        let opcodes = || code[body.clone()].iter().map(|instruction| instruction.opcode);
        if opcodes().any(|opcode| opcode == BAR) {
            continue;
        }
        let yields = opcodes().any(|opcode| matches!(opcode, YIELD | NANOSLEEP));
        if yields || !opcodes().any(|opcode| opcode.class() == Class::Store) {
            for at in body.clone().filter(reads) {
                polls[at] |= yields || !flow.moves_address(at, body.clone());
            }
        }
    }
    // The compiler may put a copy of a loop's test before the loop.
    let in_loops: Vec<_> = (0..code.len()).filter(|&at| polls[at]).map(|at| code[at]).collect();
    for at in (0..code.len()).filter(reads) {
        polls[at] |= in_loops.iter().any(|poll| match poll.source.is_empty() {
            true => poll.sources() == code[at].sources(),
            false => poll.source == code[at].source,
        });
    }
    polls
}

/// From the target of each backward branch to that branch.
fn loops(sections: &[Section]) -> impl Iterator<Item = Range<usize>> {
    Placed::all(sections).into_iter().flat_map(|placed| {
        let branches = placed.instructions().filter(|(_, it)| it.opcode == BRA);
        branches.filter_map(move |(end, branch)| {
            Some(placed.index_of(branch.target()?).filter(|&start| start < end)?..end)
        })
    })
}
