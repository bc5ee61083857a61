//! Fermi's instructions, rewritten as today's and then decoded like any others.

use sass::{Immediate, Instruction, Opcode, Operand, Predicate, Source, Value};

use super::convergence_barrier::Bssy;
use super::{CodeMap, Terminator};
use crate::decode::{Decoded, Decoder, Refusal};

/// The first row whose mnemonic starts an instruction's gives its replacement. There, `$1` is the
/// second operand, `$C` is where `.CC` puts the carry, and `*` stands for the modifiers left over.
/// Fermi has no uniform registers, so `UP0` is free to be its carry flag, and `UR0` to be scratch.
const LOWERINGS: &[(&str, &str)] = &[
    ("MOV32I", "MOV $0, $1"),
    ("IADD.X", "IADD3.X $0, $C, $1, $2, RZ, UP0, !PT"),
    ("IADD", "IADD3 $0, $C, $1, $2, RZ"),
    ("IADD32I", "IADD3 $0, $C, $1, $2, RZ"),
    ("ISUB.X", "IADD3.X $0, $C, $1, ~$2, RZ, UP0, !PT"),
    ("ISUB", "IADD3 $0, $C, $1, -$2, RZ"),
    ("ISCADD", "LEA $0, $C, $1, $2, $3"),
    ("IMUL.U32.U32.HI", "IMAD.HI.U32 $0, $1, $2, RZ"),
    ("IMUL.U32.U32", "IMAD $0, $1, $2, RZ"),
    ("IMUL.HI", "IMAD.HI $0, $1, $2, RZ"),
    ("IMUL", "IMAD $0, $1, $2, RZ"),
    ("IMUL32I.U32.U32.HI", "IMAD.HI.U32 $0, $1, $2, RZ"),
    ("IMUL32I.U32.U32", "IMAD $0, $1, $2, RZ"),
    ("IMUL32I.HI", "IMAD.HI $0, $1, $2, RZ"),
    ("IMUL32I", "IMAD $0, $1, $2, RZ"),
    ("IMAD.U32.U32.HI.X", "IMAD.HI.U32 UR0, $1, $2, RZ; IADD3.X $0, $C, UR0, $3, RZ, UP0, !PT"),
    ("IMAD.U32.U32.HI", "IMAD.HI.U32 UR0, $1, $2, RZ; IADD3 $0, $C, UR0, $3, RZ"),
    ("IMAD.U32.U32", "IMAD $0, $C, $1, $2, $3"),
    ("IMAD.HI.X", "IMAD.HI UR0, $1, $2, RZ; IADD3.X $0, $C, UR0, $3, RZ, UP0, !PT"),
    ("IMAD.HI", "IMAD.HI UR0, $1, $2, RZ; IADD3 $0, $C, UR0, $3, RZ"),
    ("IMAD", "IMAD $0, $C, $1, $2, $3"),
    ("SHL", "SHF.L.U32.* $0, $1, $2, RZ"),
    ("SHR.U32", "SHF.R.U32.HI.* $0, RZ, $2, $1"),
    ("SHR", "SHF.R.S32.HI.* $0, RZ, $2, $1"),
    ("LOP.AND", "IADD UR0, $1, RZ; IADD UR1, $2, RZ; LOP3.LUT $0, UR0, UR1, RZ, 0xc0"),
    ("LOP.OR", "IADD UR0, $1, RZ; IADD UR1, $2, RZ; LOP3.LUT $0, UR0, UR1, RZ, 0xfc"),
    ("LOP.XOR", "IADD UR0, $1, RZ; IADD UR1, $2, RZ; LOP3.LUT $0, UR0, UR1, RZ, 0x3c"),
    ("LOP.PASS_B", "MOV UR0, $1; IADD $0, $2, RZ"),
    ("LOP32I.AND", "LOP3.LUT $0, $1, $2, RZ, 0xc0"),
    ("LOP32I.OR", "LOP3.LUT $0, $1, $2, RZ, 0xfc"),
    ("LOP32I.XOR", "LOP3.LUT $0, $1, $2, RZ, 0x3c"),
    ("POPC", "LOP3.LUT UR0, $1, $2, RZ, 0xc0; POPC $0, UR0"),
    ("ISET", "ISETP.* UP1, PT, $1, $2, $3; SEL $0, -0x1, RZ, UP1"),
    ("ICMP", "ISETP.AND.* UP1, PT, $3, RZ, PT; SEL $0, $1, $2, UP1"),
    ("FCMP", "FSETP.AND.* UP1, PT, $3, RZ, PT; SEL $0, $1, $2, UP1"),
    ("PSETP.AND.AND", "PLOP3.LUT $0, $1, $2, $3, $4, 0x80, 0x2a"),
    ("PSETP.OR.AND", "PLOP3.LUT $0, $1, $2, $3, $4, 0xa8, 0x02"),
    ("PSETP.XOR.AND", "PLOP3.LUT $0, $1, $2, $3, $4, 0x28, 0x82"),
    ("PSETP.AND.OR", "PLOP3.LUT $0, $1, $2, $3, $4, 0xea, 0xbf"),
    ("PSETP.OR.OR", "PLOP3.LUT $0, $1, $2, $3, $4, 0xfe, 0xab"),
    ("FADD32I", "FADD.* $0, $1, $2"),
    ("FMUL32I", "FMUL.* $0, $1, $2"),
    ("FFMA32I", "FFMA.* $0, $1, $2, $3"),
    ("F2I", "F2I.NTZ.* $0, $1"),
    ("F2F.F32.F32.ROUND", "FRND $0, $1"),
    ("F2F.F32.F32.FLOOR", "FRND.FLOOR $0, $1"),
    ("F2F.F32.F32.CEIL", "FRND.CEIL $0, $1"),
    ("F2F.F32.F32.TRUNC", "FRND.TRUNC $0, $1"),
    ("F2F.F32.F32", "FADD.* $0, $1, -RZ"),
    ("I2I.S32.S32", "IADD $0, $1, RZ"),
];

/// Emits the micro-ops of an instruction that is not flow control.
pub(super) fn decode(d: &mut Decoder, code: &CodeMap, section: usize) -> Decoded<Terminator> {
    let instruction = d.instruction;
    // Lanes rejoin, at the place that an `SSY` named, after an instruction marked `.S`.
    let open = code.open_ssy_regions(section, instruction.offset);
    let barrier = |depth: usize| match depth {
        ..16 => Ok(depth as u8),
        _ => Err(Refusal("SSY nested more than 15 deep".into())),
    };
    if instruction.opcode == Opcode::SSY {
        d.operand(|operand| matches!(operand, Operand::Target(_)).then_some(()))?;
        d.push_on_masks(Bssy { on: d.on(), barrier: barrier(open.len() + 1)? });
        return Ok(Terminator::Next);
    }
    let reconverges = d.modifier("S");
    if reconverges {
        d.probe_guard();
    }
    d.replace(&lower(instruction)?, |d| super::straight(d, code, section))?;
    if !reconverges {
        return Ok(Terminator::Next);
    }
    let target = open.last().and_then(|&offset| code.basic_block_at(code.address(section, offset)));
    let target = target.ok_or_else(|| Refusal(".S outside the reach of an SSY".into()))?;
    Ok(Terminator::BsyncAt { barrier: barrier(open.len())?, target })
}

fn lower(instruction: &Instruction) -> Decoded<Vec<Instruction>> {
    use Opcode::*;
    let mut fermi = instruction.clone();
    fermi.modifiers.retain(|modifier| modifier != "S");
    let is_float = matches!(fermi.opcode, FADD | FMUL | FFMA | FMNMX | FSETP | FSET);
    if is_float
        && fermi
            .operands
            .iter()
            .filter_map(Operand::integer)
            .any(|bits| (1..1 << 20).contains(&bits))
    {
        return Err(Refusal("a float written as 20 bits, as the oldest disassemblers did".into()));
    }
    if let (I2I, [_, Operand::Value(source)]) = (fermi.opcode, &mut fermi.operands[..])
        && source.absolute
    {
        source.absolute = false;
        return expand(&fermi, "I2I.S32.S32", "IABS $0, $1")
            .unwrap_or_else(|| Err(Refusal("this conversion".into())));
    }
    let lowered =
        LOWERINGS.iter().find_map(|(pattern, template)| expand(&fermi, pattern, template));
    lowered.unwrap_or_else(|| match fermi.opcode {
        MOV | SEL | S2R | NOP | ISETP | IMNMX | FLO | I2F | F2F | MUFU | FADD | FMUL | FFMA
        | FMNMX | FSETP | FSET | DADD | DMUL | DFMA | DSETP | LD | ST | LDS | STS | LDL | STL
        | LDC => Ok(vec![fermi]),
        _ => Err(Refusal(format!("the opcode {} on sm_21", fermi.mnemonic()))),
    })
}

/// `None` if the pattern does not match.
fn expand(fermi: &Instruction, pattern: &str, template: &str) -> Option<Decoded<Vec<Instruction>>> {
    let pattern: Vec<&str> = pattern.split('.').collect();
    let (matched, rest) = fermi.modifiers.split_at_checked(pattern.len() - 1)?;
    (fermi.opcode.name() == pattern[0] && matched == &pattern[1..]).then(|| {
        if let Some(modifier) = rest.first().filter(|_| !template.contains('*')) {
            return Err(Refusal(format!("the modifier .{modifier}")));
        }
        if template.contains(&format!("${}", fermi.operands.len()))
            || !template.contains(&format!("${}", fermi.operands.len().max(1) - 1))
        {
            return Err(Refusal(format!("a form with {} operands", fermi.operands.len())));
        }
        let rest: String = rest.iter().map(|modifier| format!(".{modifier}")).collect();
        let fill = |line: &str| {
            let mut lowered = Instruction::parse(&line.replace(".*", &rest))
                .map_err(|problem| Refusal(problem.to_string()))?;
            for operand in &mut lowered.operands {
                if let Operand::Word(word) = operand {
                    *operand = substitute(fermi, word, template.contains("$C"))?;
                }
            }
            Ok(lowered)
        };
        template.split(';').map(fill).collect()
    })
}

fn substitute(fermi: &Instruction, placeholder: &str, may_carry: bool) -> Decoded<Operand> {
    let mut operands = fermi.operands.clone();
    let carries = match operands.first_mut() {
        Some(Operand::Value(first)) if may_carry => {
            first.selectors.pop_if(|word| word == "CC").is_some()
        }
        _ => false,
    };
    let (prefix, name) = placeholder.split_once('$').unwrap_or_default();
    let Some(mut operand) = name.parse().ok().and_then(|at: usize| operands.get(at).cloned())
    else {
        return Ok(Operand::Predicate(if carries {
            Predicate { index: 0, uniform: true, negated: false }
        } else {
            Predicate::TRUE
        }));
    };
    if let Operand::Value(Source { value, negated, inverted, .. }) = &mut operand {
        (*negated, *inverted) = (*negated ^ (prefix == "-"), *inverted ^ (prefix == "~"));
        // With a carry coming in, subtracting is adding the complement.
        if fermi.has_modifier("X") && !matches!(value, Value::Immediate(Immediate::Integer(_))) {
            *inverted ^= std::mem::take(negated);
        }
    }
    Ok(operand)
}
