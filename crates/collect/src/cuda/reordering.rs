//! Tells from a kernel's code whether its blocks may run in another order.

use sass::{Class, Instruction, Opcode, Operand, Register};

use crate::order::Reordering;

pub(super) fn of(instructions: &[&Instruction]) -> Reordering {
    instructions.iter().copied().map(of_instruction).max().unwrap_or(Reordering::Harmless)
}

fn of_instruction(instruction: &Instruction) -> Reordering {
    use Opcode::{ATOMS, MEMBAR, RED, REDG};
    let has = |modifiers: &[&str]| modifiers.iter().any(|it| instruction.has_modifier(it));
    let is_float =
        |modifier: &String| modifier.starts_with(['F', 'B']) && modifier.contains(char::is_numeric);
    let value = instruction.sources().last().and_then(Operand::register);
    match (instruction.opcode, instruction.opcode.class()) {
        (ATOMS, _) => Reordering::Harmless,
        (MEMBAR, _) if !has(&["CTA"]) => Reordering::MayHang,
        (_, Class::Load) if has(&["STRONG", "MMIO"]) && !has(&["SM", "CTA"]) => Reordering::MayHang,
        // Sums of whole numbers, minima and the like come out the same in any order.
        (RED | REDG, _) if !instruction.modifiers.iter().any(is_float) => Reordering::Harmless,
        // Locks, and reads that add or set nothing.
        (_, Class::Atomic) if has(&["CAS", "EXCH"]) || value == Some(Register::Zero) => {
            Reordering::MayHang
        }
        (_, Class::Atomic) => Reordering::ChangesResults,
        _ => Reordering::Harmless,
    }
}

#[cfg(test)]
mod tests {
    use super::Reordering::{ChangesResults, Harmless, MayHang};
    use super::*;

    #[test]
    fn only_what_blocks_can_see_of_one_another_restricts_their_order() {
        for (text, expected) in [
            ("LDG.E R0, desc[UR4][R2.64]", Harmless),
            ("ATOMS.CAST.SPIN R1, [R0], R2, R3", Harmless),
            ("REDG.E.ADD.STRONG.GPU desc[UR4][R2.64], R5", Harmless),
            ("REDG.E.ADD.F32.FTZ.RN.STRONG.GPU desc[UR4][R2.64], R5", ChangesResults),
            ("ATOMG.E.ADD.STRONG.GPU PT, R3, desc[UR4][R2.64], R5", ChangesResults),
            ("ATOMG.E.ADD.STRONG.GPU PT, R3, desc[UR4][R2.64], RZ", MayHang),
            ("ATOMG.E.CAS.STRONG.GPU PT, R3, [R2], R4, R5", MayHang),
            ("LDG.E.STRONG.SYS R0, desc[UR4][R2.64]", MayHang),
            ("MEMBAR.SC.GPU", MayHang),
        ] {
            assert_eq!(of(&[&Instruction::parse(text).unwrap()]), expected, "{text}");
        }
    }
}
