//! The shapes of the tests that the compiler inlines. Each limit on a length has room over what
//! NVIDIA's compiler emits.

use profile::Position;
use sass::{Class, Immediate, Instruction, Opcode, Operand, Register, Value};

use super::Facts;
use crate::code::{Site, Use};
use crate::source::Attribution;
use crate::source::routines::routine_at;
use crate::{Fate, Inside};

/// `None` for a test that may be the user's.
pub fn recognise(facts: &Facts, site: &Site, place: &Attribution) -> Option<Inside> {
    let (comparison, remarks) =
        (&facts.code.instructions[site.anchor(facts.code)], facts.remarks(place));
    // A macro may hide a division.
    let may_divide = place.construct.is_none() || remarks.is_none_or(|remarks| remarks.divides);
    let calls_math = remarks.is_some_and(|remarks| remarks.calls_math);

    if site.definition.is_none() && comparison.guard.is_constant() && comparison.guard.negated {
        Some(Inside::Filler)
    } else if site.branches().any(|branch| checks_the_stack(facts, comparison, branch)) {
        Some(Inside::StackCheck)
    } else if comparison.opcode == Opcode::FCHK
        || may_divide && is_integer_division(facts, site, &place.chain)
    {
        Some(Inside::Division)
    } else if (may_divide || calls_math)
        && let Some(routine) = site.branches().find_map(|branch| slow_path(facts, branch))
    {
        Some(routine)
    } else {
        let written = &remarks.filter(|remarks| remarks.may_call_routine())?.numbers;
        let routine = if calls_math { Inside::MathLibrary } else { Inside::Division };
        tests_range(comparison, written).then_some(routine)
    }
}

/// A debug build compares the stack pointer with its limit, and traps.
fn checks_the_stack(facts: &Facts, comparison: &Instruction, branch: usize) -> bool {
    const STACK_POINTER: Register = Register::General(1);
    facts.code.instructions.get(branch + 1).is_some_and(|next| next.opcode == Opcode::BPT)
        && comparison.read_registers().contains(&STACK_POINTER)
}

/// The subroutine that a branch does no more than skip or call.
fn slow_path(facts: &Facts, branch: usize) -> Option<Inside> {
    /// The instructions that set up two 64-bit operands and a return address, and call.
    const CALL_LENGTH: usize = 12;
    let sets_up_a_call = |instruction: &&Instruction| {
        use Opcode::{IADD3, LOP3, MOV, ULDC, VIADD};
        matches!(instruction.opcode, MOV | LOP3 | IADD3 | VIADD | ULDC)
            || instruction.has_modifier("MOV")
            || instruction.opcode.class() == Class::Convergence
    };
    let after = facts.code.instructions[branch + 1..].iter().take(CALL_LENGTH - 1);
    let callee = facts.code.callee(branch + 1 + after.take_while(sets_up_a_call).count())?;
    // Other subroutines, such as `pow`, are called whatever the operands.
    let is_fallback = facts.kernel.function_of(callee)?.symbol.contains("__cuda_");
    routine_at(facts.kernel, callee).filter(|_| is_fallback)
}

/// An integer division takes a float reciprocal, corrects the quotient with a few comparisons, and
/// ends by complementing the divisor in case that is 0.
fn is_integer_division(facts: &Facts, site: &Site, chain: &[Position]) -> bool {
    /// From the reciprocal to the complement, in instructions of the division's line.
    const LENGTH: usize = 48;
    /// The same with those of other lines, as when eight unrolled copies are interleaved.
    const SPREAD: usize = 8 * LENGTH;
    /// The scheduler may put the last correction this far after the complement.
    const SLACK: usize = 2;
    /// A correction changes the quotient and the remainder.
    const CORRECTED: usize = 2;
    /// A debug build branches around them instead, on sides of this many instructions.
    const CORRECTION_LENGTH: usize = 4;
    /// `LOP3`'s truth table for the complement of its second operand.
    const NOT_B: i64 = 0x33;

    let (code, instructions) = (facts.code, &facts.code.instructions);
    let on_line = |&at: &usize| facts.chain_of(at) == chain;
    let is_reciprocal =
        |at: usize| instructions[at].opcode == Opcode::I2F && instructions[at].has_modifier("RP");
    let is_complement = |&at: &usize| {
        instructions[at].opcode == Opcode::LOP3
            && instructions[at].operands.iter().any(|operand| operand.integer() == Some(NOT_B))
    };
    // A quotient and a remainder on one line share the reciprocal.
    if !(0..site.start()).rev().take(SPREAD).filter(on_line).take(2 * LENGTH).any(is_reciprocal) {
        return false;
    }
    let later = (site.anchor(code)..code.len()).take(SPREAD).filter(on_line).take(LENGTH);
    let is_before_the_end = later.filter(is_complement).any(|at| site.start() <= at + SLACK);
    let corrects = |used: &Use| match used.fate {
        Fate::Predicated => matches!(
            instructions[used.instruction].opcode,
            Opcode::IADD3 | Opcode::IADD | Opcode::VIADD | Opcode::IMAD | Opcode::LOP3
        ),
        Fate::Branch => code.between(used.instruction).count() <= CORRECTION_LENGTH,
        fate => fate == Fate::Select,
    };
    let is_zero_case = site.uses.iter().all(|used| is_complement(&used.instruction));
    is_zero_case
        || is_before_the_end && site.uses.len() <= CORRECTED && site.uses.iter().all(corrects)
}

/// Whether it compares with a limit of floating point that the user's line does not mention.
fn tests_range(comparison: &Instruction, written: &[f64]) -> bool {
    /// Routines scale operands near the ends of single precision, which lie outside this.
    const ORDINARY: std::ops::Range<f64> = 1e-30..1e30;
    /// Below 2 to this power, `exp2` gives a subnormal.
    const SMALLEST_EXPONENT: f64 = -126.0;
    /// Above these, `sinf` and `sin` reduce their argument the slow way.
    const LARGE_ANGLES: [f64; 2] = [105_615.0, 2_147_483_648.0];
    /// A number in the source is rounded to single precision.
    const ROUNDING: f64 = 1e-6;
    let is_limit = |value: f64| {
        let is_written =
            written.iter().any(|number| (number - value.abs()).abs() <= number * ROUNDING);
        let is_extreme = value != 0.0 && !ORDINARY.contains(&value.abs());
        !is_written && (is_extreme || value == SMALLEST_EXPONENT || LARGE_ANGLES.contains(&value))
    };
    comparison.sources().iter().any(|operand| match operand {
        Operand::Value(source) => {
            matches!(source.value, Value::Immediate(Immediate::Real(value)) if is_limit(value))
        }
        _ => false,
    })
}
