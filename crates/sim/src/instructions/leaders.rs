//! Where basic blocks start and end.

use sass::{Instruction, Opcode, Operand, Section};

pub(crate) fn ends_basic_block(instruction: &Instruction) -> bool {
    use Opcode::*;
    let names_spaces = matches!(instruction.opcode, QSPC | FENCE | UBLKCP | UBLKRED);
    // Fermi's modifier for where lanes reconverge.
    let reconverges = instruction.has_modifier("S") && !names_spaces;
    instruction.opcode.is_flow()
        || reconverges
        || is_retried(instruction)
        || instruction.opcode == WARPGROUP && instruction.has_modifier("DEPBAR")
        || matches!(instruction.opcode, UCGABAR_ARV | UCGABAR_WAIT)
        || matches!(
            instruction.opcode,
            BSYNC | BREAK | WARPSYNC | ENDCOLLECTIVE | BAR | YIELD | NANOSLEEP
        )
}

/// Such an instruction is a basic block by itself, so that trying again repeats nothing else.
fn is_retried(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::SYNCS && instruction.has_modifier("TRYWAIT")
}

/// For each instruction, whether lanes may arrive there from anywhere but the one before.
pub(super) fn leaders(section: &Section, index_of: impl Fn(u32) -> usize) -> Vec<bool> {
    let has = |opcodes: &[Opcode]| {
        section.instructions.iter().any(|instruction| opcodes.contains(&instruction.opcode))
    };
    let mut starts = vec![false; section.instructions.len()];
    let mut mark = |index: usize| starts.get_mut(index).map(|start| *start = true);
    mark(0);
    for (index, instruction) in section.instructions.iter().enumerate() {
        if ends_basic_block(instruction) {
            mark(index + 1);
        }
        if is_retried(instruction) {
            mark(index);
        }
        // Nothing jumps to the place that `BSSY` names.
        for operand in instruction.operands.iter().filter(|_| instruction.opcode != Opcode::BSSY) {
            if let Operand::Target(offset) = operand {
                mark(index_of(*offset));
            }
        }
    }
    for function in &section.functions {
        mark(index_of(function.offset));
    }
    let jumps_anywhere = has(&[Opcode::BRX, Opcode::BRXU, Opcode::JMX, Opcode::JMXU]);
    let calls_by_pointer = section.instructions.iter().any(|instruction| {
        instruction.opcode == Opcode::CALL
            && instruction.operands.iter().any(|operand| operand.register().is_some())
    });
    if jumps_anywhere || calls_by_pointer {
        for &label in &section.labels {
            mark(index_of(label));
        }
        if section.labels.is_empty() {
            starts.fill(true);
        }
    }
    starts
}
