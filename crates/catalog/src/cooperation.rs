//! Tells the programmer's warp and block operations from those that the compiler adds.

use sass::{Class, Instruction, Opcode};

/// Whether the program's meaning depends, through this instruction, on which threads share a warp or
/// a block. The compiler adds the same instructions to rejoin lanes and to merge their atomics, so
/// `file`, that of its innermost line, tells which of CUDA's functions it came from.
pub fn involves_other_threads(instruction: &Instruction, file: Option<&str>) -> bool {
    use Opcode::{ATOMS, BAR, LDGSTS, LDS, LDSM, STS, STSM, SYNCS, VOTEU, WARPSYNC};
    use Opcode::{REDAS, STAS, UCGABAR_WAIT};
    let is_in = |header| file.map(|path| path.contains(header));
    match (instruction.opcode, instruction.opcode.class()) {
        (REDAS | STAS | UCGABAR_WAIT, _) => true,
        (ATOMS | BAR | LDGSTS | LDS | LDSM | STS | STSM | SYNCS, _) | (_, Class::Tensor) => true,
        (WARPSYNC, _) => is_in("intrinsics") != Some(false),
        (VOTEU, _) | (_, Class::Warp) => is_in("atomic_functions") != Some(true),
        _ => false,
    }
}
