//! Finds wait loops: those that do nothing but read memory until it changes.
//!
//! A loop is the range from a backward branch's target to that branch. It is a wait loop if it has
//! no effect beyond its polls and a little integer arithmetic, such as a count of tries or a time
//! limit, and if taint propagation leads from a poll to a branch. The scheduler may run such a loop
//! very slowly. A wrong answer here costs time, and changes no result of a race-free kernel.

use sass::{Class, Instruction, Opcode::*, Operand, Predicate, Register};

/// Instructions that a wait loop may have for each poll, as the compiler may have unrolled it.
const LENGTH_PER_POLL: usize = 16;
/// And those that it may have besides, if it works out a time limit or a time to sleep.
const LENGTH_OF_TIMING: usize = 80;
const LONGEST: usize = 1000;

/// The positions of the polls in `body`, which ends with its backward branch, if it is a wait loop.
pub(super) fn polls_of(body: &[Instruction]) -> Vec<usize> {
    // A plain load is a poll only where something keeps the compiler from hoisting it.
    let is_fenced = body.iter().any(|instruction| matches!(instruction.opcode, MEMBAR | NANOSLEEP));
    let is_written = |register| {
        body.iter().any(|instruction| instruction.written_registers().contains(&register))
    };
    let is_poll = |instruction: &Instruction| match instruction.opcode {
        LD | LDG => is_fenced || ["STRONG", "MMIO"].iter().any(|it| instruction.has_modifier(it)),
        // Nothing marks a volatile load of shared memory, but a search would not stay in one place.
        LDS => is_fenced || !instruction.read_registers().into_iter().any(is_written),
        ATOM | ATOMG | ATOMS => true,
        _ => false,
    };
    if body.len() > LONGEST
        || !body.iter().all(|instruction| is_bookkeeping(instruction) || is_poll(instruction))
    {
        return Vec::new();
    }
    let polls: Vec<_> = (0..body.len()).filter(|&at| is_poll(&body[at])).collect();
    let longest = LENGTH_PER_POLL * polls.len()
        + if body.iter().any(keeps_time) { LENGTH_OF_TIMING } else { LENGTH_PER_POLL / 2 };
    if body.len() <= longest && decides_a_branch(body, is_poll) { polls } else { Vec::new() }
}

fn is_bookkeeping(instruction: &Instruction) -> bool {
    use Class::*;
    match instruction.opcode {
        BAR | UCGABAR_ARV | UCGABAR_WAIT | CALL | RET | SYNCS => false,
        IMAD | FLO | POPC | S2R | CS2R | NOP => true,
        opcode => matches!(
            opcode.class(),
            Alu | Uniform | Constant | Warp | Flow | Convergence | Synchronization
        ),
    }
}

fn keeps_time(instruction: &Instruction) -> bool {
    let is_clock = |operand: &Operand| matches!(operand, Operand::Word(name) if name.contains("CLOCK") || name.contains("TIMER"));
    instruction.opcode == NANOSLEEP || instruction.operands.iter().any(is_clock)
}

/// Whether what a poll returns reaches the condition of a branch or an exit.
fn decides_a_branch(body: &[Instruction], is_poll: impl Fn(&Instruction) -> bool) -> bool {
    let (mut registers, mut predicates) = (Vec::<Register>::new(), Vec::new());
    let name = |predicate: &Predicate| (predicate.index, predicate.uniform);
    // The second pass follows values round the backward branch.
    for instruction in body.iter().chain(body) {
        let conditions = instruction.read_predicates().into_iter().chain([instruction.guard]);
        let is_tainted = is_poll(instruction)
            || conditions.into_iter().any(|predicate| predicates.contains(&name(&predicate)))
            || instruction.read_registers().iter().any(|register| registers.contains(register));
        if is_tainted && instruction.opcode.is_flow() {
            return true;
        }
        if is_tainted {
            registers.extend(instruction.written_registers());
            predicates.extend(instruction.written_predicates().iter().map(name));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use sass::{Arch, Listing};

    fn polls_of(body: &str) -> Vec<usize> {
        let listing = Listing::parse(&format!(".L_0:\n{body}\n@P0 BRA `(.L_0);"), Arch::HOPPER);
        super::polls_of(&listing.unwrap().sections[0].instructions)
    }

    #[test]
    fn a_wait_loop_tests_what_it_reads_and_does_no_work() {
        let (poll, test) = ("LDG.E.STRONG.SYS R0, [R2.64];", "ISETP.EQ.AND P0, PT, R0, RZ, PT;");
        assert_eq!(polls_of(&format!("{poll}\nIADD3 R4, R4, 0x1, RZ;\n{test}")), [0]);
        assert_eq!(polls_of(&format!("MEMBAR.SC.GPU;\nLDG.E R0, [R2.64];\n{test}")), [1]);
        for working in [
            format!("LDG.E R0, [R2.64];\n{test}"),
            format!("{poll}\nSTG.E [R4.64], R0;\n{test}"),
            format!("{poll}\nFFMA R4, R4, R4, R5;\n{test}"),
            format!("{poll}\nISETP.EQ.AND P0, PT, R4, RZ, PT;"),
        ] {
            assert_eq!(polls_of(&working), [0usize; 0], "{working}");
        }
    }
}
