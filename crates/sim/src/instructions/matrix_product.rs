//! One warp's matrix product, D = A × B + C, as `mma` and `wgmma` share it.
//!
//! A has 16 rows, and B any number of groups of 8 columns. A *line*, which is a row of A or a column
//! of B, holds 32 bytes. Smaller shapes are padded with zeros, which change no sum. Columns of D are
//! worked out one at a time, in loops over their rows that vectorise.
//!
//! In registers, lane `4g + t` holds words `t` and `t + 4` of lines `g` and `g + 8`. Of C and D it
//! holds columns `2t` and `2t + 1` of rows `g` and `g + 8`, for each group of columns.

use lanes::{Job, Lanes, Mask, MicroOp, Simd, WIDTH, first_lane};
use sass::Register;

use super::matrix_descriptor::{Descriptor, Line};
use crate::AccessKind;
use crate::arithmetic::{DotProduct, Format, Integer, ROWS};
use crate::decode::{Decoded, Decoder, Flag, Input, Pair, Word};
use crate::fault::Trap;
use crate::registers::{MaskReg, RegisterFile};
use crate::state::State;

/// For 256 columns.
const MOST_SUM_REGISTERS: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Float(DotProduct),
    Integer {
        types: [Integer; 2],
        saturates: bool,
    },
    /// Counts the bits that are set in both factors, or those that differ.
    Bits {
        differing: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Factor {
    /// For A: the first half of its upper lines, that of its lower lines, and then the second
    /// halves. B has no lower lines.
    Registers([Word; 4]),
    Shared {
        descriptor: Pair<u64>,
        is_transposed: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Product {
    pub arithmetic: Arithmetic,
    pub factors: [Factor; 2],
    pub groups: usize,
    pub negates: bool,
    /// Whether C is added.
    pub adds: Flag,
    /// The warp's number, which chooses its rows of an A in shared memory.
    pub warp: Word,
    pub on: MaskReg,
    pub instruction: u32,
    pub c: [Word; MOST_SUM_REGISTERS],
    pub d: [Word; MOST_SUM_REGISTERS],
}

impl Arithmetic {
    /// The elements of C or D in one register.
    fn sums_in_word(self) -> usize {
        1 + usize::from(matches!(self, Arithmetic::Float(dot) if dot.sum == Format::F16))
    }
}

impl Product {
    pub fn new(
        d: &mut Decoder,
        arithmetic: Arithmetic,
        factors: [Factor; 2],
        [rows, columns]: [usize; 2],
        [first_of_c, first_of_d]: [Register; 2],
    ) -> Decoded<Product> {
        let registers = rows * columns / WIDTH / arithmetic.sums_in_word();
        let mut results = [d.writable_register(Register::Zero, 0)?; _];
        for after in 0..registers {
            results[after] = d.writable_register(first_of_d, after as u8)?;
        }
        Ok(Product {
            arithmetic,
            factors,
            groups: columns / 8,
            negates: false,
            adds: Flag::TRUE,
            warp: d.immediate(0),
            on: d.on(),
            instruction: d.index(),
            c: d.readable_registers(first_of_c, registers)?,
            d: results,
        })
    }

    /// A warp's share of those of its warpgroup, which reads each line of shared memory once and,
    /// as Nsight Compute counts, without conflicts.
    fn wavefronts(&self, warp: usize) -> u64 {
        let [a, b] =
            self.factors.map(|factor| usize::from(matches!(factor, Factor::Shared { .. })));
        let of_warpgroup = (a * 4 * ROWS + b * 8 * self.groups) * size_of::<Line>() / 128;
        ((of_warpgroup + warp) / 4) as u64
    }
}

impl MicroOp<State> for Product {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State) -> bool {
        state.masks[self.on] == 0 || S::PATH.run(Multiply { product: self, state })
    }
}

struct Multiply<'a> {
    product: &'a Product,
    state: &'a mut State,
}

impl Job for Multiply<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Multiply { product, state } = self;
        let on = state.masks[product.on];
        let descriptors = product.factors.map(|factor| match factor {
            Factor::Shared { descriptor, is_transposed } => {
                Descriptor::new(descriptor.get(state, first_lane(on)), is_transposed)
            }
            Factor::Registers(_) => Descriptor::new(0, false),
        });
        let adds = product.adds.mask(state) & on != 0;
        let warp = product.warp.get(state, first_lane(on)) as usize % 4;
        if let Some(traffic) = state.meter.total(product.instruction) {
            traffic.wavefronts += product.wavefronts(warp);
            traffic.ideal_wavefronts += product.wavefronts(warp);
        }
        let (file, shared) = (&mut state.file, state.spaces.own_shared());
        let mut tile = Tile { simd, product, on, warp, descriptors, adds, file, shared };
        let outcome = match product.arithmetic {
            Arithmetic::Float(dot) if dot.left == Format::TF32 => tile.of_floats::<8>(dot),
            Arithmetic::Float(dot) if dot.left.width() == 16 => tile.of_floats::<16>(dot),
            Arithmetic::Float(dot) => tile.of_floats::<32>(dot),
            Arithmetic::Integer { types, saturates } if types[0].bits == 8 => {
                tile.of_integers::<32>(types, saturates)
            }
            Arithmetic::Integer { types, saturates } => tile.of_nibbles(types, saturates),
            Arithmetic::Bits { differing } => tile.of_bits(differing),
        };
        let Err(address) = outcome else { return true };
        state.instruction = product.instruction;
        let kind = state.spaces.beyond_shared(AccessKind::Load, address, 16);
        state.settle(Err(Trap { kind, lanes: on }))
    }
}

/// A product at work. `K` is the number of elements in a line. Its methods fail with an address
/// that is outside `shared`.
struct Tile<'a, S> {
    simd: S,
    product: &'a Product,
    on: Mask,
    /// Within its warpgroup.
    warp: usize,
    descriptors: [Descriptor; 2],
    adds: bool,
    file: &'a mut RegisterFile,
    shared: &'a [u8],
}

impl<S: Simd> Tile<'_, S> {
    #[inline(always)]
    fn of_floats<const K: usize>(&mut self, dot: DotProduct) -> Result<(), u32> {
        // A TF32 number lies at the top of its word.
        let unused_bits = if K == 8 { 32 - Format::TF32.width() } else { 0 };
        let sign = if self.product.negates { dot.left.sign() } else { 0 };
        let columns = self.columns_of_a::<K>()?;
        let mut a = [dot.unpack_left([0; ROWS]); K];
        for k in 0..K {
            a[k] = dot.unpack_left(each(columns[k], |bits| (bits >> unused_bits) ^ sign));
        }
        self.each_column(
            #[inline(always)]
            |b, c| dot.of(&a, each(b, |bits| bits >> unused_bits), c),
        )
    }

    #[inline(always)]
    fn of_integers<const K: usize>(
        &mut self,
        types: [Integer; 2],
        saturates: bool,
    ) -> Result<(), u32> {
        let [left, right] = types.map(|integer| {
            let sign = u32::from(integer.signed) << (integer.bits - 1);
            move |bits: u32| (bits ^ sign).wrapping_sub(sign)
        });
        let mut a = self.columns_of_a::<K>()?;
        for k in 0..K {
            a[k] = each(a[k], left);
        }
        self.each_column::<K>(
            #[inline(always)]
            |b, mut c| {
                let (b, mut sums) = (each(b, right), [0u32; ROWS]);
                for k in 0..K {
                    for row in 0..ROWS {
                        sums[row] = sums[row].wrapping_add(a[k][row].wrapping_mul(b[k]));
                    }
                }
                for row in 0..ROWS {
                    let clamped = (c[row] as i32).saturating_add(sums[row] as i32) as u32;
                    c[row] = if saturates { clamped } else { c[row].wrapping_add(sums[row]) };
                }
                c
            },
        )
    }

    #[inline(never)]
    fn of_nibbles(&mut self, types: [Integer; 2], saturates: bool) -> Result<(), u32> {
        self.of_integers::<64>(types, saturates)
    }

    #[inline(never)]
    fn of_bits(&mut self, differing: bool) -> Result<(), u32> {
        let a = self.columns_of_a::<8>()?;
        let ones = |a: u32, b: u32| if differing { a ^ b } else { a & b }.count_ones();
        self.each_column::<8>(|b, c| {
            std::array::from_fn(|row| {
                c[row].wrapping_add((0..8).map(|k| ones(a[k][row], b[k])).sum())
            })
        })
    }

    /// Eight lines of A (`side` 0) or of B. Registers hold only the first groups.
    #[inline(always)]
    fn lines(&self, side: usize, group: usize) -> Result<[Line; 8], u32> {
        let Factor::Registers(registers) = self.product.factors[side] else {
            return self.descriptors[side].lines(self.shared, group);
        };
        let mut lines = [[0; 32]; 8];
        for half in 0..2 {
            let words = &self.file[registers[2 * half + group % 2].0];
            for lane in 0..WIDTH {
                lines[lane / 4].as_chunks_mut().0[4 * half + lane % 4] = words[lane].to_le_bytes();
            }
        }
        Ok(lines)
    }

    #[inline(always)]
    fn columns_of_a<const K: usize>(&self) -> Result<[[u32; ROWS]; K], u32> {
        let mut columns = [[0; ROWS]; K];
        // Words change places before they are taken apart, as there are fewer of them.
        let mut words = [[0; ROWS]; 8];
        for half in 0..2 {
            let lines = self.lines(0, 2 * self.warp + half)?;
            for row in 0..8 {
                for at in 0..8 {
                    words[at][8 * half + row] = u32::from_le_bytes(lines[row].as_chunks().0[at]);
                }
            }
        }
        for k in 0..K {
            columns[k] = each(words[k * 8 / K], |word| element::<K>(word, k));
        }
        Ok(columns)
    }

    /// Makes each column of D from that of B and that of C.
    #[inline(always)]
    fn each_column<const K: usize>(
        &mut self,
        column_of_d: impl Fn([u32; K], [u32; ROWS]) -> [u32; ROWS],
    ) -> Result<(), u32> {
        let Product { arithmetic, groups, c, d, .. } = self.product;
        let in_word = arithmetic.sums_in_word();
        let place = |lane: usize, nth: usize| (lane % 4 * 2 + nth % 2, lane / 4 + nth / 2 * 8);
        for group in 0..*groups {
            let (b, first) = (self.lines(1, group)?, 4 * group / in_word);
            let mut sums = [[0; ROWS]; 8];
            for nth in 0..if self.adds { 4 } else { 0 } {
                let (words, shift) = (&self.file[c[first + nth / in_word].0], nth % in_word * 16);
                for lane in 0..WIDTH {
                    let (column, row) = place(lane, nth);
                    sums[column][row] = words[lane] >> shift;
                }
            }
            for column in 0..8 {
                sums[column] = column_of_d(elements(&b[column]), sums[column]);
            }
            let mut results = [Lanes::splat(0); 4];
            for nth in 0..4 {
                let (words, shift) = (&mut results[nth / in_word], nth % in_word * 16);
                for lane in 0..WIDTH {
                    let (column, row) = place(lane, nth);
                    words[lane] |= sums[column][row] << shift;
                }
            }
            for nth in 0..4 / in_word {
                self.file.write(self.simd, d[first + nth].0, self.on, &results[nth]);
            }
        }
        Ok(())
    }
}

/// Element `k` of a line, from the word that holds it.
#[inline(always)]
fn element<const K: usize>(word: u32, k: usize) -> u32 {
    let bits = 256 / K;
    (word >> (k * bits % 32)) & (u32::MAX >> (32 - bits))
}

#[inline(always)]
fn elements<const K: usize>(line: &Line) -> [u32; K] {
    let mut elements = [0; K];
    for k in 0..K {
        elements[k] = match K {
            32 => line[k].into(),
            16 => u16::from_le_bytes(line.as_chunks().0[k]).into(),
            _ => element::<K>(u32::from_le_bytes(line.as_chunks().0[k * 8 / K]), k),
        };
    }
    elements
}

/// As an array's `map`, which may not inline in time to vectorise.
#[inline(always)]
fn each<const N: usize>(mut words: [u32; N], change: impl Fn(u32) -> u32) -> [u32; N] {
    for at in 0..N {
        words[at] = change(words[at]);
    }
    words
}
