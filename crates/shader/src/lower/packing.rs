//! GLSL.std.450: the functions that take numbers apart, or pack several into one word.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::builder::words;
use super::extended::FIRST;
use super::{Lowering, Num, Parts};
use crate::error::{Result, unsupported};
use crate::module::Instruction;
use crate::operations::Alu;

/// A field of a packed word.
#[derive(Clone, Copy)]
enum Field {
    Half,
    Unorm(u32),
    Snorm(u32),
}

impl Field {
    fn bits(self) -> u32 {
        match self {
            Field::Half => 16,
            Field::Unorm(bits) | Field::Snorm(bits) => bits,
        }
    }

    fn encode(self, x: Num) -> Num {
        let all = (1u32 << self.bits()) - 1;
        let whole = |least, most: u32| {
            (x.clamp(least, 1.0) * f64::from(most)).map(Alu::RoundEven).map(Alu::FToS)
        };
        match self {
            Field::Half => x.map(Alu::ToHalf),
            Field::Unorm(_) => whole(0.0, all),
            Field::Snorm(_) => whole(-1.0, all / 2).with_word(Alu::And, all),
        }
    }

    /// From the highest bits of a word.
    fn decode(self, word: Num) -> Num {
        let (all, rest) = ((1u32 << self.bits()) - 1, 32 - self.bits());
        match self {
            Field::Half => word.with_word(Alu::ShiftRight, rest).map(Alu::FromHalf),
            Field::Unorm(_) => {
                word.with_word(Alu::ShiftRight, rest).map(Alu::UToF) / f64::from(all)
            }
            Field::Snorm(_) => {
                let whole = word.with_word(Alu::ShiftRightSigned, rest).map(Alu::SToF);
                (whole / f64::from(all / 2)).clamp(-1.0, 1.0)
            }
        }
    }
}

/// What is left of a float in an image of 8 or 16 bits a channel.
pub(super) fn as_stored<'a>(format: &str, x: Num<'a>) -> Num<'a> {
    let field = match format.trim_start_matches(['R', 'g', 'b', 'a']) {
        "8" => Field::Unorm(8),
        "16" => Field::Unorm(16),
        "8Snorm" => Field::Snorm(8),
        "16Snorm" => Field::Snorm(16),
        "16f" => Field::Half,
        _ => return x,
    };
    field.decode(field.encode(x).with_word(Alu::ShiftLeft, 32 - field.bits()))
}

/// Four channels as the bytes of one word.
pub(super) fn as_pixel<'a>(channels: [Num<'a>; 4]) -> Num<'a> {
    let [red, green, blue, alpha] = channels.map(|channel| Field::Unorm(8).encode(channel));
    let append = |word: Num<'a>, byte| word.with_word(Alu::ShiftLeft, 8).with(Alu::Or, byte);
    [blue, green, red].into_iter().fold(alpha, append)
}

impl<'a> Lowering<'a> {
    pub(super) fn packing(&self, instruction: &Instruction) -> Parts<'a> {
        let Some(function) = instruction.extended() else { return Ok(None) };
        let pack = |field: Field| {
            let fields =
                self.vector(instruction, FIRST)?.iter().zip((0..32).step_by(field.bits() as usize));
            let shifted = fields.map(|(&x, at)| field.encode(x).with_word(Alu::ShiftLeft, at));
            Ok(shifted.reduce(|word, field| word.with(Alu::Or, field)).into_iter().collect())
        };
        let unpack = |field: Field| {
            let word = self.scalar(instruction, FIRST)?;
            let shifts = (0..32).step_by(field.bits() as usize).map(|at| 32 - field.bits() - at);
            Ok(shifts.map(|by| field.decode(word.with_word(Alu::ShiftLeft, by))).collect())
        };
        match function {
            Glsl::PackHalf2x16 => pack(Field::Half),
            Glsl::PackUnorm4x8 => pack(Field::Unorm(8)),
            Glsl::PackSnorm4x8 => pack(Field::Snorm(8)),
            Glsl::PackUnorm2x16 => pack(Field::Unorm(16)),
            Glsl::PackSnorm2x16 => pack(Field::Snorm(16)),
            Glsl::UnpackHalf2x16 => unpack(Field::Half),
            Glsl::UnpackUnorm4x8 => unpack(Field::Unorm(8)),
            Glsl::UnpackSnorm4x8 => unpack(Field::Snorm(8)),
            Glsl::UnpackUnorm2x16 => unpack(Field::Unorm(16)),
            Glsl::UnpackSnorm2x16 => unpack(Field::Snorm(16)),
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => self.assemble(
                &*self.result_type(instruction)?,
                &words(self.vector(instruction, FIRST)?),
            ),
            Glsl::Frexp | Glsl::FrexpStruct | Glsl::Ldexp
                if self.vector(instruction, FIRST)?[0].high.is_some() =>
            {
                unsupported(format!("{function:?} on 64 bits"))
            }
            Glsl::Modf | Glsl::ModfStruct => self.split(instruction, modf),
            Glsl::Frexp | Glsl::FrexpStruct => self.split(instruction, frexp),
            Glsl::Ldexp => self.each(instruction, FIRST, |[x, exponent]| ldexp(x, exponent)),
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// The second part goes through a pointer if there is one, and else into the result.
    fn split(
        &self,
        instruction: &Instruction,
        f: fn(Num<'a>) -> (Num<'a>, Num<'a>),
    ) -> Result<Vec<Num<'a>>> {
        let (first, second): (Vec<_>, Vec<_>) =
            self.each(instruction, FIRST, |[x]| f(x))?.into_iter().unzip();
        if instruction.operands.len() == FIRST + 1 {
            return Ok([first, second].concat());
        }
        self.store(&self.pointer(instruction, FIRST + 1)?, &second)?;
        Ok(first)
    }
}

fn modf(x: Num) -> (Num, Num) {
    let whole = x.map(Alu::Trunc);
    (x - whole, whole)
}

/// Denormals count as zero.
fn frexp(x: Num) -> (Num, Num) {
    let biased = x.with_word(Alu::ShiftRight, 23).with_word(Alu::And, 0xff);
    let normal = biased.with_word(Alu::IUnequal, 0);
    let mantissa = x.with_word(Alu::And, 0x807f_ffff).with_word(Alu::Or, 0.5f32.to_bits());
    (mantissa.with(Alu::And, normal), biased.with_word(Alu::ISub, 126).with(Alu::And, normal))
}

/// In two factors, so that each is a normal float.
fn ldexp<'a>(x: Num<'a>, exponent: Num<'a>) -> Num<'a> {
    let exponent = exponent.with_word(Alu::SMax, -252i32 as u32).with_word(Alu::SMin, 254);
    let half = exponent.with_word(Alu::ShiftRightSigned, 1);
    let power =
        |exponent: Num<'a>| exponent.with_word(Alu::IAdd, 127).with_word(Alu::ShiftLeft, 23);
    x * power(half) * power(exponent.with(Alu::ISub, half))
}
