//! Matrix multiplication by a whole warp: D = A × B + C, where B has eight columns.
//!
//! Lane `4g + t` holds parts of rows `g` and `g + 8` of A, C and D, and of column `g` of B.

use lanes::{Lanes, lanes_of};
use sass::{Opcode, Operand, Register, Source, Value};

use crate::arithmetic::{Format, Integer, Rounding, power_of_two, with_nan};
use crate::decode::{Captured, Decoded, Decoder, Word};
use crate::state::State;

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
    match d.opcode() {
        Opcode::DMMA => multiply(d, shape, [64; 2], [f64::from_bits; 2], |row, column, c| {
            let fuse = |sum, (&a, &b): (&f64, &f64)| with_nan((a, b, sum), a.mul_add(b, sum));
            row.iter().zip(column).fold(f64::from_bits(c), fuse).to_bits()
        }),
        Opcode::BMMA => {
            let differ = d.required(&[("AND", false), ("XOR", true)])?;
            d.required(&[("POPC", ())])?;
            multiply(
                d,
                (shape.0, shape.1 / 32),
                [32; 2],
                [|bits| bits; 2],
                move |row, column, c| {
                    let ones = |(a, b): (&u64, &u64)| {
                        u64::from(if differ { a ^ b } else { a & b }.count_ones())
                    };
                    c + row.iter().zip(column).map(ones).sum::<u64>()
                },
            )
        }
        Opcode::IMMA => {
            let names = [
                Integer::NAMES[0],
                Integer::NAMES[1],
                ("S4", Integer::signed(4)),
                ("U4", Integer::unsigned(4)),
            ];
            let (types, saturate) = ([d.required(&names)?, d.required(&names)?], d.modifier("SAT"));
            let read = types.map(|own| move |bits| own.read(bits as u32));
            multiply(d, shape, [types[0].bits, 32], read, move |row, column, c| {
                let sum =
                    i64::from(c as i32) + row.iter().zip(column).map(|(a, b)| a * b).sum::<i64>();
                (if saturate { Integer::S32.clamp(sum) } else { sum }) as u64
            })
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
            let (right, bits) =
                (d.choice(&names).unwrap_or(left), left.width().next_power_of_two());
            let read = [left, right]
                .map(|format| move |word| Term::new(format, word as u32 >> (bits - left.width())));
            multiply(d, shape, [bits, sum.width()], read, move |row, column, c| {
                dot(sum, row, column, Term::new(sum, c as u32)).into()
            })
        }
    }
}

/// A float with the exponent that its bits show, or the lowest of all for a zero.
#[derive(Clone, Copy)]
struct Term {
    value: f64,
    exponent: i64,
}

impl Term {
    fn new(format: Format, bits: u32) -> Term {
        let value = format.decode(bits);
        let exponent = ((value.abs().to_bits() >> 52) as i64 - 1023).max(format.least_exponent());
        Term { value, exponent: if value == 0.0 { -400 } else { exponent } }
    }
}

/// Hopper cuts every term to 25 bits after the point of the largest, and adds them exactly.
fn dot(format: Format, row: &[Term], column: &[Term], c: Term) -> u32 {
    let product = |(a, b): (&Term, &Term)| Term {
        value: a.value * b.value,
        exponent: a.exponent + b.exponent,
    };
    let terms = || row.iter().zip(column).map(product).chain([c]);
    let rough: f64 = terms().map(|term| term.value).sum();
    if !rough.is_finite() {
        return format.encode(rough, Rounding::Nearest);
    }
    let unit = terms().map(|term| term.exponent).fold(-133, i64::max) - 25;
    let sum = terms().map(|term| (term.value * power_of_two(-unit)) as i64).sum::<i64>() as f64
        * power_of_two(unit);
    let truncates = format == Format::F32 && sum.abs() < power_of_two(128);
    let bits = format.encode(sum, if truncates { Rounding::Zero } else { Rounding::Nearest });
    if bits == format.sign() { 0 } else { bits }
}

/// The registers that hold a matrix, with elements of `bits` each.
#[derive(Clone, Copy)]
struct Fragment {
    registers: [Option<Word>; 16],
    bits: usize,
}

impl Fragment {
    fn take(d: &mut Decoder, elements: usize, bits: u32, written: bool) -> Decoded<Fragment> {
        let (first, bits) = (d.operand(first_register)?, bits as usize);
        let mut registers = [None; 16];
        let count = elements * bits / (32 * 32);
        if !(1..=registers.len()).contains(&count) {
            return Err(crate::decode::Refusal("this shape with this type".into()));
        }
        for (register, after) in registers[..count].iter_mut().zip(0..) {
            *register = Some(if written {
                d.writable_register(first, after)?
            } else {
                d.readable_register(first, after)?
            });
        }
        Ok(Fragment { registers, bits })
    }

    /// A lane's `nth` element.
    fn get(&self, state: &State, lane: usize, nth: usize) -> u64 {
        let start = nth * self.bits;
        let word =
            |at: usize| self.registers[at].map_or(0, |word| u64::from(state.file[word.0][lane]));
        if self.bits == 64 {
            word(2 * nth) | word(2 * nth + 1) << 32
        } else {
            word(start / 32) >> (start % 32) & ((1 << self.bits) - 1)
        }
    }

    /// A's rows or B's columns, one after another.
    fn lines<T>(
        &self,
        state: &State,
        (lines, length): (usize, usize),
        read: impl Fn(u64) -> T,
    ) -> Vec<T> {
        let together = (32 / self.bits).max(1);
        let element = |line: usize, k: usize| {
            let (lane, group) =
                (4 * (line % 8) + k / together % 4, k / (4 * together) * (lines / 8) + line / 8);
            read(self.get(state, lane, group * together + k % together))
        };
        (0..lines * length).map(|index| element(index / length, index % length)).collect()
    }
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

fn multiply<T>(
    d: &mut Decoder,
    (rows, depth): (usize, usize),
    [factor_bits, sum_bits]: [u32; 2],
    [read_a, read_b]: [impl Fn(u64) -> T + Captured; 2],
    dot: impl Fn(&[T], &[T], u64) -> u64 + Captured,
) -> Decoded {
    let to = Fragment::take(d, rows * 8, sum_bits, true)?;
    let (a, b) = (
        Fragment::take(d, rows * depth, factor_bits, false)?,
        Fragment::take(d, depth * 8, factor_bits, false)?,
    );
    let c = Fragment::take(d, rows * 8, sum_bits, false)?;
    d.warp_wide(move |state, on| {
        let (a, b) = (a.lines(state, (rows, depth), read_a), b.lines(state, (8, depth), read_b));
        let mut results = [Lanes::splat(0u32); 8];
        for lane in lanes_of(on) {
            for nth in 0..rows / 4 {
                let (row, column) = (lane / 4 + nth / 2 * 8, lane % 4 * 2 + nth % 2);
                let sum = dot(
                    &a[row * depth..][..depth],
                    &b[column * depth..][..depth],
                    c.get(state, lane, nth),
                );
                let start = nth * to.bits;
                for word in 0..to.bits.div_ceil(32) {
                    results[start / 32 + word][lane] |=
                        ((sum >> (32 * word)) as u32) << (start % 32);
                }
            }
        }
        for (register, result) in to.registers.iter().flatten().zip(results) {
            lanes_of(on).for_each(|lane| state.file[register.0][lane] = result[lane]);
        }
        Ok(())
    });
    Ok(())
}
