//! Finds how far a warp may run from a barrier before the block's other warps must catch up.
//!
//! A GPU's warps leave a barrier together. Many programs rely on that by mistake: every warp reads
//! a shared word just after the barrier, and one warp overwrites it a while later with no barrier in
//! between. Running each warp from barrier to barrier would give them a result that no GPU gives.
//!
//! A breadth-first search from each barrier, and from the kernel's start, finds the nearest access
//! to shared memory that comes well after one of the opposite kind. The distance to it is that
//! barrier's head start: each warp's first time slice ends there. Most barriers have no such
//! access, and cost no extra time slice.

use std::collections::{HashSet, VecDeque};

use sass::{Class, Instruction, Opcode::*};

/// Accesses closer than this, in about the time of one instruction, race on a GPU too.
const WELL_AFTER: u32 = 24;
/// The search ends here. One more time slice is cheap beside so many instructions.
const LONGEST: u32 = 256;

pub(super) struct HeadStart {
    /// The instruction that follows the barrier.
    pub from: usize,
    /// The access to stop at, which must start a basic block. `None` if the search lost its way.
    pub until: Option<usize>,
    pub instructions: u32,
}

#[derive(Clone, Copy, Default)]
struct Path {
    at: usize,
    instructions: u32,
    /// The time since the first load from shared memory, and since the first store.
    ages: [Option<u32>; 2],
    /// The warp may yet stall for that, between any two accesses.
    has_read_global: bool,
}

pub(super) fn find(code: &[Instruction], index_of: impl Fn(u32) -> usize) -> Vec<HeadStart> {
    let barriers = (0..code.len()).filter(|&at| is_barrier(&code[at]));
    let starts = barriers.map(|at| at + 1).chain([0]);
    starts.filter_map(|from| search(code, from, &index_of)).collect()
}

fn is_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, BAR | UCGABAR_WAIT) && !instruction.has_modifier("ARV")
}

fn search(code: &[Instruction], from: usize, index_of: impl Fn(u32) -> usize) -> Option<HeadStart> {
    let mut queue = VecDeque::from([Path { at: from, ..Path::default() }]);
    let mut visited = HashSet::new();
    while let Some(Path { at, instructions, mut ages, has_read_global }) = queue.pop_front() {
        let Some(instruction) = code.get(at).filter(|&it| !is_barrier(it)) else { continue };
        if !visited.insert((at, ages.map(|age| age.is_some()))) {
            continue;
        }
        let kind = match instruction.opcode {
            LDS | LDSM | ATOMS | LD | ATOM => Some(0),
            STS | STSM | ST => Some(1),
            _ => None,
        };
        if let Some(kind) = kind {
            if ages[1 - kind] >= Some(WELL_AFTER) {
                return Some(HeadStart { from, until: Some(at), instructions });
            }
            ages[kind].get_or_insert(if has_read_global { WELL_AFTER } else { 0 });
        }
        let is_lost = instructions == LONGEST || matches!(instruction.opcode, CALL | RET | BRX);
        if is_lost && ages != [None; 2] {
            return Some(HeadStart { from, until: None, instructions: instructions + WELL_AFTER });
        }
        // In a debug build, the barrier may be all that its function does.
        if instruction.opcode == RET && from > 0 {
            return Some(HeadStart { from, until: None, instructions: 2 * WELL_AFTER });
        }
        if instructions == LONGEST {
            continue;
        }
        let ages = ages.map(|age| age.map(|age| age + latency(instruction)));
        let has_read_global = has_read_global || latency(instruction) == WELL_AFTER;
        let is_certain = instruction.guard.is_constant()
            && instruction.operands.len() <= 1
            && matches!(instruction.opcode, BRA | EXIT);
        let falls_through = !is_certain && instruction.opcode != RET;
        let target = instruction.target().filter(|_| instruction.opcode == BRA).map(&index_of);
        for at in falls_through.then_some(at + 1).into_iter().chain(target) {
            queue.push_back(Path { at, instructions: instructions + 1, ages, has_read_global });
        }
    }
    None
}

fn latency(instruction: &Instruction) -> u32 {
    match (instruction.opcode, instruction.opcode.class()) {
        (LDG | ATOMG, _) | (_, Class::Texture) => WELL_AFTER,
        (_, Class::Warp | Class::Special) => WELL_AFTER / 4,
        _ => 1,
    }
}
