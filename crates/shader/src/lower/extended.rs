//! GLSL.std.450: the mathematical and geometric functions.

use std::f64::consts::{LN_2, LOG2_E, PI};

use rspirv::spirv::GlslStd450Op as Glsl;

use super::{Lowering, Num, Parts, dot};
use crate::error::Result;
use crate::hazard::Hazard;
use crate::module::Instruction;
use crate::operations::Alu;
use crate::types::Type;

/// Operands follow the instruction set and the number of the function.
pub(super) const FIRST: usize = 2;

/// The operation, and its number of operands.
fn direct(function: Glsl) -> Option<(Alu, usize)> {
    Some(match function {
        Glsl::Round | Glsl::RoundEven => (Alu::RoundEven, 1),
        Glsl::Trunc => (Alu::Trunc, 1),
        Glsl::Floor => (Alu::Floor, 1),
        Glsl::Ceil => (Alu::Ceil, 1),
        Glsl::Fract => (Alu::Fract, 1),
        Glsl::FAbs => (Alu::FAbs, 1),
        Glsl::SAbs => (Alu::SAbs, 1),
        Glsl::FSign => (Alu::FSign, 1),
        Glsl::Sin => (Alu::Sin, 1),
        Glsl::Cos => (Alu::Cos, 1),
        Glsl::Exp2 => (Alu::Exp2, 1),
        Glsl::Log2 => (Alu::Log2, 1),
        Glsl::Sqrt => (Alu::Sqrt, 1),
        Glsl::InverseSqrt => (Alu::InverseSqrt, 1),
        Glsl::FindILsb => (Alu::LowestBit, 1),
        Glsl::FindUMsb => (Alu::HighestBit, 1),
        Glsl::Atan2 => (Alu::Atan2, 2),
        Glsl::Pow => (Alu::Pow, 2),
        Glsl::FMin | Glsl::NMin => (Alu::FMin, 2),
        Glsl::FMax | Glsl::NMax => (Alu::FMax, 2),
        Glsl::UMin => (Alu::UMin, 2),
        Glsl::UMax => (Alu::UMax, 2),
        Glsl::SMin => (Alu::SMin, 2),
        Glsl::SMax => (Alu::SMax, 2),
        Glsl::Step => (Alu::Step, 2),
        Glsl::FClamp | Glsl::NClamp => (Alu::FClamp, 3),
        Glsl::FMix => (Alu::Mix, 3),
        Glsl::Fma => (Alu::Fma, 3),
        _ => return None,
    })
}

fn formula<'a>(function: Glsl) -> Option<fn(Num<'a>) -> Num<'a>> {
    Some(match function {
        Glsl::Radians => |x| x * (PI / 180.0),
        Glsl::Degrees => |x| x * (180.0 / PI),
        Glsl::Tan => |x| x.map(Alu::Sin) / x.map(Alu::Cos),
        Glsl::Asin => |x| x.with(Alu::Atan2, other_leg(x)),
        Glsl::Acos => |x| other_leg(x).with(Alu::Atan2, x),
        Glsl::Atan => |x| x.with(Alu::Atan2, x.like(1.0)),
        Glsl::Exp => exp as fn(_) -> _,
        Glsl::Log => log as fn(_) -> _,
        Glsl::Sinh => |x| (exp(x) - exp(-x)) * 0.5,
        Glsl::Cosh => |x| (exp(x) + exp(-x)) * 0.5,
        Glsl::Tanh => |x| {
            let grown = exp(x.clamp(-10.0, 10.0) * 2.0);
            (grown - 1.0) / (grown + 1.0)
        },
        Glsl::Asinh => |x| x.map(Alu::FSign) * log(x.map(Alu::FAbs) + (x * x + 1.0).map(Alu::Sqrt)),
        Glsl::Acosh => |x| log(x + (x * x - 1.0).map(Alu::Sqrt)),
        Glsl::Atanh => |x| log((1.0 + x) / (1.0 - x)) * 0.5,
        Glsl::SSign => |x| x.with(Alu::SMax, x.bits_like(u64::MAX)).with(Alu::SMin, x.bits_like(1)),
        Glsl::FindSMsb => {
            |x| x.with(Alu::Xor, x.with_word(Alu::ShiftRightSigned, 31)).map(Alu::HighestBit)
        }
        _ => return None,
    })
}

fn exp(x: Num) -> Num {
    (x * LOG2_E).map(Alu::Exp2)
}

fn log(x: Num) -> Num {
    x.map(Alu::Log2) * LN_2
}

/// Of a right triangle whose hypotenuse is 1.
fn other_leg(x: Num) -> Num {
    ((1.0 - x) * (1.0 + x)).map(Alu::Sqrt)
}

fn length<'a>(vector: &[Num<'a>]) -> Num<'a> {
    match vector {
        [only] => only.map(Alu::FAbs),
        _ => dot(vector, vector).map(Alu::Sqrt),
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn extended(&self, instruction: &Instruction) -> Parts<'a> {
        let Some(function) = instruction.extended() else { return Ok(None) };
        let is_integer = |of: &Type| of.scalar().is_some_and(|scalar| !scalar.is_float());
        if function == Glsl::Fma && is_integer(&*self.result_type(instruction)?) {
            // Slang writes HLSL's `mad` so, even for integers.
            let mad = |[a, b, c]: [Num<'a>; 3]| a.with(Alu::IMul, b).with(Alu::IAdd, c);
            return self.each(instruction, FIRST, mad).map(Some);
        } else if let Some(operation) = direct(function) {
            return self.directly(instruction, FIRST, operation).map(Some);
        } else if let Some(formula) = formula(function) {
            return self.each(instruction, FIRST, |[x]| formula(x)).map(Some);
        }
        let vector = |index| self.vector(instruction, FIRST + index);
        let clamp = |most, least| {
            self.each(instruction, FIRST, |[x, low, high]| x.with(most, low).with(least, high))
        };
        match function {
            Glsl::UClamp => clamp(Alu::UMax, Alu::UMin),
            Glsl::SClamp => clamp(Alu::SMax, Alu::SMin),
            Glsl::SmoothStep => self.each(instruction, FIRST, |[from, to, x]| {
                let along = (x - from) / (to - from);
                let t = self.builder.for_free(|| along.clamp(0.0, 1.0));
                t * (t * (3.0 - 2.0 * t))
            }),
            Glsl::Length => Ok(vec![length(vector(0)?)]),
            Glsl::Distance => Ok(vec![length(&self.each(instruction, FIRST, |[a, b]| a - b)?)]),
            Glsl::Normalize => {
                let scale = dot(vector(0)?, vector(0)?).map(Alu::InverseSqrt);
                self.each(instruction, FIRST, |[x]| x * scale)
            }
            Glsl::Cross => {
                let [a, b] =
                    [self.fixed::<3>(instruction, FIRST)?, self.fixed(instruction, FIRST + 1)?];
                Ok([(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]).to_vec())
            }
            Glsl::FaceForward => {
                let facing = dot(vector(2)?, vector(1)?).is_negative();
                self.each(instruction, FIRST, |[normal]| facing.select(normal, -normal))
            }
            Glsl::Reflect => {
                let twice = dot(vector(0)?, vector(1)?) * 2.0;
                self.each(instruction, FIRST, |[incident, normal]| incident - twice * normal)
            }
            Glsl::Refract => self.refract(instruction),
            // With one sample in a pixel, these are all its centre.
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample => {
                self.load(&self.pointer(instruction, FIRST)?)
            }
            Glsl::InterpolateAtOffset => {
                let centre = self.load(&self.pointer(instruction, FIRST)?)?;
                let [x, y] = self.fixed(instruction, FIRST + 1)?;
                let [across, down] = self.derivatives(&centre, false, Hazard::Derivative);
                Ok((0..centre.len()).map(|at| centre[at] + x * across[at] + y * down[at]).collect())
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn refract(&self, instruction: &Instruction) -> Result<Vec<Num<'a>>> {
        let cosine = dot(self.vector(instruction, FIRST)?, self.vector(instruction, FIRST + 1)?);
        let ratio = self.scalar(instruction, FIRST + 2)?;
        let square = 1.0 - ratio * (ratio * (1.0 - cosine * cosine));
        let (reflected, along_normal) =
            (square.is_negative(), ratio * cosine + square.map(Alu::Sqrt));
        self.each(instruction, FIRST, |[incident, normal]| {
            reflected.select(incident.like(0.0), ratio * incident - along_normal * normal)
        })
    }
}
