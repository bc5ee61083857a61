//! Faults and warnings in words: what happened, in which kernel, on which line, and to whom.

use std::path::Path;

use profile::{Dim3, Notice, Severity};
use sass::{Arch, Instruction, SourceLine};
use sim::{
    AccessKind, BadAccess, Fault, FaultKind as Kind, Mask, Problem, Program, Race, Racer, Space,
    Wait, Waiter,
};

use crate::{Error, FaultKind, Kernel, services};

/// More waiters or callers than this are left out of a message.
const LONGEST_LIST: usize = 8;

pub struct Scene<'a> {
    pub kernel: &'a Kernel,
    pub program: &'a Program,
    pub block: Dim3,
}

impl Scene<'_> {
    pub fn error(&self, fault: &Fault) -> Error {
        Error::Fault { kind: kind_of(&fault.kind), message: self.message(fault, Severity::Fault) }
    }

    pub fn warning(&self, fault: &Fault) -> Notice {
        let message = self.message(fault, Severity::Warning);
        Notice { severity: Severity::Warning, message, instruction: Some(fault.instruction) }
    }

    fn message(&self, fault: &Fault, severity: Severity) -> String {
        let mut lines = vec![headline(&fault.kind), format!("in kernel {}", self.kernel.name())];
        if let Kind::Race(race) = &fault.kind {
            lines.extend([race.write, race.other].into_iter().flat_map(|racer| self.racer(racer)));
            let ([x, y, z], address) = (fault.block, race.address);
            lines.push(format!("block ({x}, {y}, {z}), at {address:#x} in its shared memory"));
            lines.extend(advice(&fault.kind, severity).map(String::from));
            return lines.join("\n  ");
        }
        if let Some(instruction) = self.instruction(fault.instruction) {
            lines.extend(self.inline_chain(instruction));
            lines.push(format!("instruction {:#06x}: {}", instruction.offset, instruction.text));
        }
        lines.push(self.culprits(fault));
        if let Kind::Deadlock(waiters) = &fault.kind {
            lines.extend(waiters.iter().take(LONGEST_LIST).map(|waiter| self.waiting(waiter)));
            if waiters.len() > LONGEST_LIST {
                lines.push(format!("and {} more", waiters.len() - LONGEST_LIST));
            }
        }
        if matches!(fault.kind, Kind::Unsupported(_)) && self.program.arch() > Arch::HOPPER {
            lines.push("Blackwell's own instructions are not simulated. Try --arch sm_90.".into());
        }
        lines.extend(advice(&fault.kind, severity).map(String::from));
        lines.join("\n  ")
    }

    fn instruction(&self, index: usize) -> Option<&Instruction> {
        self.program.instructions().nth(index)
    }

    /// `at` its line, and `from` each that it was inlined at.
    fn inline_chain(&self, instruction: &Instruction) -> Vec<String> {
        let words = std::iter::once("at").chain(std::iter::repeat("from"));
        let chain = words.zip(own_lines(instruction)).take(LONGEST_LIST);
        chain.map(|(word, position)| format!("{word} {}", quote(position, self.kernel))).collect()
    }

    fn racer(&self, Racer { instruction, thread, kind }: Racer) -> Vec<String> {
        let verb = match kind {
            AccessKind::Load => "reads",
            AccessKind::Store => "writes",
            AccessKind::Atomic => "updates atomically",
        };
        let mut lines =
            vec![format!("thread {} of warp {} {verb}", self.thread(thread), thread / 32)];
        if let Some(instruction) = self.instruction(instruction) {
            let mut place = self.inline_chain(instruction);
            if place.is_empty() {
                place.push(format!("at {:#06x}: {}", instruction.offset, instruction.text));
            }
            lines.extend(place.iter().map(|line| format!("  {line}")));
        }
        lines
    }

    /// The coordinates of a block's thread.
    fn thread(&self, number: u32) -> String {
        let [width, height, _] = self.block.0;
        format!("({}, {}, {})", number % width, number / width % height, number / width / height)
    }

    fn culprits(&self, &Fault { block: [x, y, z], warp, lanes, .. }: &Fault) -> String {
        let thread = self.thread(warp * 32 + lanes.trailing_zeros() % 32);
        let which = if lanes.count_ones() > 1 { "from thread" } else { "thread" };
        format!("block ({x}, {y}, {z}), warp {warp}, {} ({which} {thread})", list_of(lanes))
    }

    fn waiting(&self, waiter: &Waiter) -> String {
        let awaited = match waiter.wait {
            Wait::Barrier { id, arrived, expected } => {
                format!("at barrier {id}, which {arrived} of {expected} threads have reached")
            }
            Wait::ClusterBarrier => "at the cluster's barrier".to_owned(),
            Wait::LanesAtBarrier(lanes) => {
                format!("at a block barrier for {} of its warp", list_of(lanes))
            }
            Wait::Lanes(lanes) => format!("for {} of its warp", list_of(lanes)),
        };
        let place = self.instruction(waiter.instruction).map(|it| match own_lines(it).first() {
            Some(SourceLine { file, line }) => format!("{file}:{line}"),
            None => format!("instruction {:#06x}", it.offset),
        });
        let (warp, lanes, place) = (waiter.warp, list_of(waiter.lanes), place.unwrap_or_default());
        format!("warp {warp}, {lanes}: waits {awaited} ({place})")
    }
}

/// The user's own lines in an inline chain, or failing those its innermost.
fn own_lines(instruction: &Instruction) -> Vec<&SourceLine> {
    let own: Vec<_> =
        instruction.source.iter().filter(|it| !catalog::is_library(&it.file)).collect();
    if own.is_empty() { instruction.source.iter().take(1).collect() } else { own }
}

fn quote(SourceLine { file, line }: &SourceLine, kernel: &Kernel) -> String {
    let source = catalog::read_source(Path::new(&**file)).filter(|_| !kernel.is_edited(file));
    let source = source.unwrap_or_default();
    match source.lines().nth((*line as usize).wrapping_sub(1)) {
        Some(text) => format!("{file}:{line}: {}", text.trim()),
        None => format!("{file}:{line}"),
    }
}

/// As in `lanes 0-3, 7`.
fn list_of(lanes: Mask) -> String {
    let (mut ranges, mut rest) = (Vec::new(), u64::from(lanes));
    while rest != 0 {
        let first = rest.trailing_zeros();
        let last = first + (rest >> first).trailing_ones() - 1;
        ranges.push(if last == first { first.to_string() } else { format!("{first}-{last}") });
        rest &= !0 << (last + 1);
    }
    match lanes.count_ones() {
        0 => "no lanes".to_owned(),
        1 => format!("lane {}", ranges[0]),
        _ => format!("lanes {}", ranges.join(", ")),
    }
}

fn kind_of(kind: &Kind) -> FaultKind {
    match kind {
        Kind::BadAccess(BadAccess { problem: Problem::Misaligned, .. }) => {
            FaultKind::MisalignedAddress
        }
        Kind::BadAccess(_) | Kind::StackOverflow { .. } => FaultKind::IllegalAddress,
        Kind::UnknownTexture { .. } | Kind::OutsideSurface { .. } => FaultKind::IllegalAddress,
        Kind::BadJump { .. } => FaultKind::IllegalJump,
        Kind::Trap | Kind::MaskMismatch { .. } | Kind::PartialBarrier { .. } => FaultKind::Trap,
        Kind::Race(_) => FaultKind::Trap,
        Kind::IllegalInstruction(_) => FaultKind::IllegalInstruction,
        Kind::External { message, .. } => services::kind_of_failure(message),
        Kind::Deadlock(_) | Kind::GridDeadlock | Kind::Endless { .. } => FaultKind::Hang,
        Kind::Unsupported(_) => FaultKind::Unsupported,
    }
}

fn headline(kind: &Kind) -> String {
    match kind {
        Kind::Unsupported(what) => {
            format!("unsupported instruction: lanescope does not simulate {what}")
        }
        Kind::BadAccess(access) => bad_access(access),
        Kind::StackOverflow { stack_bytes } => {
            format!("stack overflow: a thread needs more than its {stack_bytes} bytes of stack")
        }
        Kind::IllegalInstruction(why) => format!("illegal instruction: {why}"),
        Kind::BadJump { address } => format!("illegal jump: there is no code at {address:#x}"),
        Kind::UnknownTexture { handle } => {
            format!(
                "invalid texture: {handle:#x} is no texture or surface object, or was destroyed"
            )
        }
        Kind::OutsideSurface { at: [x, y, z], size: [width, height, depth] } => format!(
            "out-of-bounds surface access: byte {x}, row {y}, slice {z} of a surface of {width} bytes by {height} by {depth}"
        ),
        Kind::Trap => "trap: the kernel aborted itself".to_owned(),
        Kind::External { message, .. } => message.clone(),
        Kind::Deadlock(_) => "deadlock: every thread of a block waits for another".to_owned(),
        Kind::GridDeadlock => {
            "deadlock: a block waits at the grid's barrier, and another has ended".to_owned()
        }
        Kind::Endless { issued: steps, polling: false } => {
            format!("endless loop: a warp has run {steps} instructions without finishing")
        }
        Kind::Endless { .. } => {
            "endless loop: a warp waits for memory that nothing changes".to_owned()
        }
        Kind::PartialBarrier { arrived, elsewhere, exited } => {
            let threads = arrived + elsewhere + exited;
            let others = match (elsewhere, exited) {
                (0, _) => "the others have exited".to_owned(),
                (_, 0) => "the others wait at another".to_owned(),
                _ => format!("{elsewhere} wait at another, and {exited} have exited"),
            };
            format!(
                "divergent barrier: only {arrived} of a block's {threads} threads reach this block barrier; {others}"
            )
        }
        Kind::Race(race) => match racers(race) {
            Racers::Warps => "race in shared memory, between warps",
            Racers::Lanes => "race in shared memory, between lanes of a warp",
            Racers::CopyAndThread => "race in shared memory, with an asynchronous copy",
        }
        .to_owned(),
        Kind::MaskMismatch { mask, arrived } => format!(
            "wrong mask: a warp intrinsic names {} ({mask:#010x}), and is reached by {}",
            list_of(*mask),
            list_of(*arrived)
        ),
    }
}

enum Racers {
    Warps,
    Lanes,
    CopyAndThread,
}

fn racers(race: &Race) -> Racers {
    match race {
        Race { is_copy_in_flight: true, .. } => Racers::CopyAndThread,
        Race { write, other, .. } if write.thread / 32 == other.thread / 32 => Racers::Lanes,
        _ => Racers::Warps,
    }
}

fn bad_access(&BadAccess { space, kind, address, bytes, ref problem }: &BadAccess) -> String {
    let space = match space {
        Space::Global => "global",
        Space::Shared => "shared",
        Space::Local => "local",
        Space::Constant => "constant",
    };
    let verb = match kind {
        AccessKind::Load => "load",
        AccessKind::Store => "store",
        AccessKind::Atomic => "atomic",
    };
    let access = format!("a {space} {verb} of {bytes} bytes at {address:#x}");
    match problem {
        Problem::Misaligned => {
            format!("misaligned address: {access}, which is no multiple of {bytes}")
        }
        Problem::Overrun(allocation) => {
            let (offset, size) =
                (address.wrapping_sub(allocation.address) as i64, allocation.bytes);
            let side = if offset < 0 { "before the start" } else { "past the end" };
            format!(
                "out of bounds: {access} is {side} of an allocation of {size} bytes, at offset {offset}"
            )
        }
        Problem::Beyond { size, .. } => {
            format!("out of bounds: {access} is past the end of {space} memory, at {size:#x}")
        }
        Problem::NoSuchBlock { rank, blocks } => {
            format!("illegal address: {access} is in block {rank} of a cluster of {blocks}")
        }
        Problem::Unmapped if address < 1 << 16 => {
            format!("illegal address: {access}, through a null pointer")
        }
        Problem::Unmapped if sim::is_host_memory(address) => format!(
            "illegal address: {access} is in ordinary host memory, which a kernel cannot reach"
        ),
        Problem::Unmapped => {
            format!("illegal address: {access} is in no allocation; was it freed?")
        }
    }
}

fn advice(kind: &Kind, severity: Severity) -> Option<&'static str> {
    Some(match kind {
        Kind::BadAccess(_) if severity == Severity::Warning => {
            "The kernel went on: such a load reads zero, and such a store writes nothing."
        }
        Kind::BadAccess(access) if access.is_tolerable() => {
            "A GPU often lets this pass. To go on with a warning, use --tolerate-overruns."
        }
        Kind::Deadlock(waiters) if waiters.iter().any(|it| matches!(it.wait, Wait::Lanes(_))) => {
            "Does the mask of a warp intrinsic name lanes that never reach it?"
        }
        Kind::Deadlock(waiters)
            if waiters
                .iter()
                .all(|it| matches!(it.wait, Wait::Barrier { .. } | Wait::ClusterBarrier)) =>
        {
            "Is a block barrier under a condition that only some threads meet?"
        }
        // Lanes on their way to a barrier can stand in for those that an earlier intrinsic named.
        Kind::Deadlock(_) => {
            "Is a block barrier under a condition that only some threads meet, or does the mask of an earlier warp intrinsic name lanes that never reach it?"
        }
        Kind::PartialBarrier { .. } => {
            "CUDA leaves that undefined, and it can hang a GPU. Let every thread reach each __syncthreads(), and guard only the work."
        }
        Kind::Race(race) => match racers(race) {
            Racers::Warps => "Either may come first. Is a __syncthreads() missing between them?",
            Racers::Lanes => {
                "Either may come first, as lanes need not run in step. Is a __syncwarp() missing between them?"
            }
            Racers::CopyAndThread => {
                "The copy may not have landed. Wait for it first, and then for the threads that made it."
            }
        },
        Kind::StackOverflow { .. } => {
            "If the recursion does end, raise cudaLimitStackSize with cudaDeviceSetLimit."
        }
        Kind::Endless { polling: false, .. } => "If the loop does end, raise --max-steps.",
        Kind::Endless { .. } => {
            "Is what should change it queued behind this kernel, or does the host wait for the kernel first?"
        }
        Kind::Unsupported(_) => "With a GPU, `lanescope run --device gpu` profiles it.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_are_listed_in_ranges() {
        assert_eq!(list_of(1 << 31), "lane 31");
        assert_eq!(list_of(!0), "lanes 0-31");
        assert_eq!(list_of(0x8000_008f), "lanes 0-3, 7, 31");
    }
}
