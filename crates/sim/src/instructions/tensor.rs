//! `mma`: D = A × B + C by one warp, all in registers, where B has eight columns.

use lanes::{Lanes, lanes_of};
use sass::{Opcode, Operand, Register, Source, Value};

use super::matrix_product::{Arithmetic, Factor, Product};
use crate::arithmetic::{DotProduct, Format, Integer, with_nan};
use crate::decode::{Decoded, Decoder, Word, refuse};

/// The rows of A and its columns, by the names of the shapes.
const SHAPES: [(&str, (usize, usize)); 15] = [
    ("884", (8, 4)),
    ("8x8x4", (8, 4)),
    ("8816", (8, 16)),
    ("8832", (8, 32)),
    ("88128", (8, 128)),
    ("1684", (16, 4)),
    ("16x8x4", (16, 4)),
    ("1688", (16, 8)),
    ("16x8x8", (16, 8)),
    ("16816", (16, 16)),
    ("16x8x16", (16, 16)),
    ("16832", (16, 32)),
    ("16864", (16, 64)),
    ("168128", (16, 128)),
    ("168256", (16, 256)),
];

pub(super) fn decode(d: &mut Decoder) -> Decoded {
    // HMMA.884 is an older design, with four small products to a warp.
    let shape = d.required(if d.opcode() == Opcode::HMMA { &SHAPES[2..] } else { &SHAPES })?;
    if d.opcode() == Opcode::DMMA {
        return of_doubles(d, shape);
    }
    let ((rows, depth), (arithmetic, bits)) = (shape, arithmetic(d)?);
    // Each register holds 16 bytes of eight lines.
    let halves @ 1..=2 = depth * bits as usize / 128 else { return refuse(MISFIT) };
    if rows == 8 && halves == 2 {
        return refuse(MISFIT);
    }
    let [first_of_d, a, b, first_of_c] = operands(d)?;
    let [front, back, zero] = d.readable_registers(b, halves)?;
    let factors = [d.readable_registers(a, rows / 8 * halves)?, [front, zero, back, zero]];
    let sums = [first_of_c, first_of_d];
    let product = Product::new(d, arithmetic, factors.map(Factor::Registers), [rows, 8], sums)?;
    d.push(product);
    Ok(())
}

const MISFIT: &str = "this shape with this type";

/// Also gives the bits in an element of A or B.
fn arithmetic(d: &mut Decoder) -> Decoded<(Arithmetic, u32)> {
    Ok(match d.opcode() {
        Opcode::BMMA => {
            let differing = d.required(&[("AND", false), ("XOR", true)])?;
            d.required(&[("POPC", ())])?;
            (Arithmetic::Bits { differing }, 1)
        }
        Opcode::IMMA => {
            let names = [
                Integer::NAMES[0],
                Integer::NAMES[1],
                ("S4", Integer::signed(4)),
                ("U4", Integer::unsigned(4)),
            ];
            let types = [d.required(&names)?, d.required(&names)?];
            (Arithmetic::Integer { types, saturates: d.modifier("SAT") }, types[0].bits)
        }
        _ => {
            let sum = d.required(&[("F32", Format::F32), ("F16", Format::F16)])?;
            let names = [
                ("BF16", Format::BF16),
                ("TF32", Format::TF32),
                ("E4M3", Format::E4M3),
                ("E5M2", Format::E5M2),
            ];
            let left = d.choice(&names).unwrap_or(Format::F16);
            let right = d.choice(&names).unwrap_or(left);
            let dot = DotProduct { left, right, sum, is_coarse: false };
            (Arithmetic::Float(dot), left.width().next_power_of_two())
        }
    })
}

/// The first registers of D, A, B and C.
fn operands(d: &mut Decoder) -> Decoded<[Register; 4]> {
    let mut next = || d.operand(first_register);
    Ok([next()?, next()?, next()?, next()?])
}

fn first_register(operand: &Operand) -> Option<Register> {
    match operand {
        Operand::Value(Source {
            value: Value::Register(first),
            negated: false,
            absolute: false,
            inverted: false,
            selectors,
            ..
        }) if selectors.iter().all(|word| word == "ROW" || word == "COL") => Some(*first),
        _ => None,
    }
}

/// `DMMA`, a chain of fused multiply-adds. Lane `4g + t` holds every fourth element from `t` on of
/// rows `g` and `g + 8` of A and of column `g` of B, and columns `2t` and `2t + 1` of C and D.
fn of_doubles(d: &mut Decoder, (rows, depth): (usize, usize)) -> Decoded {
    if depth > 16 {
        return refuse(MISFIT);
    }
    let [first_of_d, a, b, c] = operands(d)?;
    let a: [Word; 16] = d.readable_registers(a, rows * depth / 16)?;
    let b: [Word; 8] = d.readable_registers(b, depth / 2)?;
    let c: [Word; 8] = d.readable_registers(c, rows / 2)?;
    let mut into = c;
    for after in 0..rows / 2 {
        into[after] = d.writable_register(first_of_d, after as u8)?;
    }
    d.warp_wide(move |state, on| {
        let double = |registers: &[Word], lane: usize, nth: usize| {
            let [low, high] =
                [0, 1].map(|part| u64::from(state.file[registers[2 * nth + part].0][lane]));
            f64::from_bits(high << 32 | low)
        };
        let mut results = [Lanes::splat(0); 8];
        for lane in lanes_of(on) {
            for nth in 0..rows / 4 {
                let column = lane % 4 * 2 + nth % 2;
                let sum = (0..depth).fold(double(&c, lane, nth), |sum, k| {
                    let left = double(&a, lane / 4 * 4 + k % 4, k / 4 * (rows / 8) + nth / 2);
                    let right = double(&b, 4 * column + k % 4, k / 4);
                    with_nan((left, right, sum), left.mul_add(right, sum))
                });
                results[2 * nth][lane] = sum.to_bits() as u32;
                results[2 * nth + 1][lane] = (sum.to_bits() >> 32) as u32;
            }
        }
        for (register, result) in into[..rows / 2].iter().zip(results) {
            lanes_of(on).for_each(|lane| state.file[register.0][lane] = result[lane]);
        }
        Ok(())
    });
    Ok(())
}
