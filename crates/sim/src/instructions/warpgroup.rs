//! `wgmma`: D = A × B + C by four warps, with B, and perhaps A, in shared memory.
//!
//! Each warp works out its own 16 of the 64 rows as it issues the instruction, so the product is
//! over before any wait for it. That wait is a barrier of the four warps, since one thread may then
//! hand back the shared memory that all of them read.

use lanes::ALL;
use sass::{Opcode, Operand, Register, Source, Value};

use super::barrier::{Barrier, Scope};
use super::matrix_product::{Arithmetic, Factor, Product};
use super::polls;
use crate::arithmetic::{DotProduct, Format, Integer};
use crate::decode::{Content, Decoded, Decoder, Flag, Pair, Word, refuse};
use crate::special_register::Special;

/// `HGMMA`, `QGMMA`, `IGMMA` and `BGMMA`
pub(super) fn multiply(d: &mut Decoder) -> Decoded {
    let Some([64, columns @ 8..=256, depth]) = d.instruction.matrix_shape() else {
        return refuse("this shape");
    };
    d.modifier(&format!("64x{columns}x{depth}"));
    let (arithmetic, bits) = arithmetic(d)?;
    if depth * bits != 256 || columns % 8 != 0 {
        return refuse("this shape with this type");
    }
    let first_of_d = d.register()?;
    let held = d.optional(negatable_register);
    let (first_descriptor, options) = d.operand(|operand| match operand {
        Operand::MatrixDescriptors { first, options } => Some((*first, options)),
        _ => None,
    })?;
    let (first_of_c, adds) = (d.register()?, d.optional_predicate().unwrap_or(Flag::TRUE));
    d.optional(scoreboard);

    let known = ["negA", "negB", "tnspA", "tnspB"];
    let is_float = matches!(arithmetic, Arithmetic::Float(_));
    let allowed = &known[..if bits == 16 { 4 } else { 2 * usize::from(is_float) }];
    if let Some(option) = options.iter().find(|option| !allowed.contains(&option.as_str())) {
        return refuse(&format!("the option .{option}"));
    }
    let [negates_a, negates_b, transposes_a, transposes_b] =
        known.map(|name| options.iter().any(|option| option == name));
    let [a_low, a_high, b_low, b_high] = d.readable_registers(first_descriptor, 4)?;
    let in_shared = |low, high, is_transposed| Factor::Shared {
        descriptor: Pair::new(low, high),
        is_transposed,
    };
    let a = match held {
        Some((first, _)) => Factor::Registers(d.readable_registers(first, 4)?),
        None => in_shared(a_low, a_high, transposes_a),
    };
    let factors = [a, in_shared(b_low, b_high, transposes_b)];
    let product =
        Product::new(d, arithmetic, factors, [16, columns as usize], [first_of_c, first_of_d])?;
    let negates = negates_a ^ negates_b ^ held.is_some_and(|(_, negated)| negated);
    let warp = warp_number(d);
    d.push(Product { negates, adds, warp, ..product });
    Ok(())
}

fn warp_number(d: &mut Decoder) -> Word {
    let (number, virtual_id) = (d.temporary(), d.word::<u32>(Content::Special(Special::VirtualId)));
    d.map(number, virtual_id, |id| id >> 8);
    number
}

/// `WARPGROUP.DEPBAR`
pub(super) fn wait(d: &mut Decoder) -> Decoded<Barrier> {
    d.required(&[("DEPBAR", ())])?;
    d.required(&[("LE", ())])?;
    d.operand(scoreboard)?;
    d.operand(Operand::integer)?;
    let (id, threads) = (warp_number(d), d.immediate(128));
    Ok(Barrier { id, threads, waits: true, scope: Scope::Warpgroup, reduction: None })
}

/// Also gives the bits in an element of A or B.
fn arithmetic(d: &mut Decoder) -> Decoded<(Arithmetic, u32)> {
    let sums = [("F32", Format::F32), ("F16", Format::F16)];
    Ok(match d.opcode() {
        Opcode::HGMMA => {
            let sum = d.required(&sums)?;
            let factors = [("BF16", (Format::BF16, 16)), ("TF32", (Format::TF32, 32))];
            let (format, bits) = d.choice(&factors).unwrap_or((Format::F16, 16));
            (
                Arithmetic::Float(DotProduct {
                    left: format,
                    right: format,
                    sum,
                    is_coarse: false,
                }),
                bits,
            )
        }
        Opcode::QGMMA => {
            let factors = [("E4M3", Format::E4M3), ("E5M2", Format::E5M2)];
            let (left, right) = (d.required(&factors)?, d.required(&factors)?);
            let sum = d.required(&sums)?;
            (Arithmetic::Float(DotProduct { left, right, sum, is_coarse: true }), 8)
        }
        Opcode::IGMMA => {
            let types = [d.required(&Integer::NAMES[..2])?, d.required(&Integer::NAMES[..2])?];
            (Arithmetic::Integer { types, saturates: d.modifier("SAT") }, 8)
        }
        _ => {
            d.required(&[("AND", ())])?;
            d.required(&[("POPC", ())])?;
            (Arithmetic::Bits { differing: false }, 1)
        }
    })
}

fn negatable_register(operand: &Operand) -> Option<(Register, bool)> {
    let Operand::Value(source @ Source { value: Value::Register(first), negated, .. }) = operand
    else {
        return None;
    };
    let is_plain = !source.absolute && !source.inverted && source.selectors.is_empty();
    is_plain.then_some((*first, *negated))
}

/// `gsb0`, which counts the groups of products that are under way.
fn scoreboard(operand: &Operand) -> Option<()> {
    matches!(operand, Operand::Word(word) if word == "gsb0").then_some(())
}

/// `USETMAXREG`. Every warp has all its registers here, so a request for more always succeeds.
/// On a GPU it is tried again until other warps have given theirs up.
pub(super) fn set_register_limit(d: &mut Decoder) -> Decoded {
    d.required(&[("CTAPOOL", ())])?;
    if d.required(&[("TRY_ALLOC", true), ("DEALLOC", false)])? {
        let granted = d.predicate_destination()?;
        d.map_masks([granted], [], |[]| [ALL]);
        polls::mark_timed(d);
    }
    d.operand(Operand::integer).map(drop)
}
