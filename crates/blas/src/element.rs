//! The types of the numbers in a matrix, and which of them a product may combine.

use half::{bf16, f16};
use num_complex::Complex64;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    E4M3,
    E5M2,
    F16,
    BF16,
    F32,
    F64,
    /// A pair of `F32`.
    C32,
    C64,
    U8,
    I8,
    I32,
    I64,
}

use Element::*;

impl Element {
    /// From a `cudaDataType`.
    pub fn of(code: i32) -> Result<Element> {
        Ok(match code {
            0 => F32,
            1 => F64,
            2 => F16,
            3 => I8,
            4 => C32,
            5 => C64,
            10 => I32,
            14 => BF16,
            28 => E4M3,
            29 => E5M2,
            _ => return Err(Error::Refused(format!("the cudaDataType {code}"))),
        })
    }

    pub fn size(self) -> usize {
        match self {
            E4M3 | E5M2 | U8 | I8 => 1,
            F16 | BF16 => 2,
            F32 | I32 => 4,
            F64 | C32 | I64 => 8,
            C64 => 16,
        }
    }

    pub fn is_complex(self) -> bool {
        matches!(self, C32 | C64)
    }

    pub(crate) fn is_fp8(self) -> bool {
        matches!(self, E4M3 | E5M2)
    }

    /// The type of its real part.
    pub fn real(self) -> Element {
        match self {
            C32 => F32,
            C64 => F64,
            real => real,
        }
    }

    /// Reads the number that starts `bytes`.
    pub fn decode(self, bytes: &[u8]) -> Complex64 {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("there is a whole element")
        }
        Complex64::from(match self {
            E4M3 if bytes[0] & 0x7f == 0x7f => f64::NAN,
            // As a half's exponent, its own is 8 too low.
            E4M3 => {
                let bits = u16::from(bytes[0]);
                256.0 * f16::from_bits((bits & 0x80) << 8 | (bits & 0x7f) << 7).to_f64()
            }
            E5M2 => f16::from_le_bytes([0, bytes[0]]).to_f64(),
            F16 => f16::from_le_bytes(first(bytes)).to_f64(),
            BF16 => bf16::from_le_bytes(first(bytes)).to_f64(),
            F32 => f32::from_le_bytes(first(bytes)).into(),
            F64 => f64::from_le_bytes(first(bytes)),
            U8 => bytes[0].into(),
            I8 => bytes[0].cast_signed().into(),
            I32 => i32::from_le_bytes(first(bytes)).into(),
            I64 => i64::from_le_bytes(first(bytes)) as f64,
            C32 | C64 => {
                let part = self.real();
                return Complex64::new(
                    part.decode(bytes).re,
                    part.decode(&bytes[part.size()..]).re,
                );
            }
        })
    }

    /// Appends the nearest number of this type. Those of one byte saturate, and wider integers wrap.
    pub(crate) fn encode(self, number: Complex64, bytes: &mut Vec<u8>) {
        let real = number.re;
        match self {
            E4M3 => bytes.push(self.nearest_fp8(real, 0x7e)),
            E5M2 => bytes.push(self.nearest_fp8(real, 0x7b)),
            F16 => bytes.extend(f16::from_f64(real).to_le_bytes()),
            BF16 => bytes.extend(bf16::from_f64(real).to_le_bytes()),
            F32 => bytes.extend((real as f32).to_le_bytes()),
            F64 => bytes.extend(real.to_le_bytes()),
            U8 => bytes.push(real as u8),
            I8 => bytes.push((real.round_ties_even() as i8).cast_unsigned()),
            I32 => bytes.extend((real as i64 as i32).to_le_bytes()),
            I64 => bytes.extend((real as i64).to_le_bytes()),
            C32 | C64 => {
                self.real().encode(real.into(), bytes);
                self.real().encode(number.im.into(), bytes);
            }
        }
    }

    /// `largest` is the greatest finite code. A tie goes to the even one.
    fn nearest_fp8(self, real: f64, largest: u8) -> u8 {
        if real.is_nan() {
            return 0x7f;
        }
        let rounds_down_to = |&code: &u8| {
            let midpoint = (self.decode(&[code]).re + self.decode(&[code + 1]).re) / 2.0;
            real.abs() < midpoint || real.abs() == midpoint && code % 2 == 0
        };
        (0..largest).find(rounds_down_to).unwrap_or(largest)
            | u8::from(real.is_sign_negative()) << 7
    }
}

/// Those of a routine's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types {
    pub input: Element,
    pub output: Element,
    /// Of alpha and beta.
    pub scale: Element,
}

impl Types {
    pub const fn all(element: Element) -> Types {
        Types { input: element, output: element, scale: element }
    }

    /// For a product of `a` and `b` into `c`, with a `cublasComputeType_t`. Older programs give a
    /// `cudaDataType` for that.
    pub fn of_product([a, b, c]: [Element; 3], compute: i32) -> Result<Types> {
        let precision = match compute {
            64 | 65 => F16,
            68 | 69 | 74 | 75 | 77 | 78 => F32,
            70 | 71 | 79 => F64,
            72 | 73 => I32,
            code => Element::of(code).map_err(|_| Error::NotSupported)?.real(),
        };
        let scale = match (precision, a, c) {
            _ if a != b => None,
            (F16, F16, F16) | (F64, F64, F64) | (I32, I8, I32) => Some(precision),
            (F32, F16, F16) | (F32, BF16, BF16) | (F32, I8 | F16 | BF16 | F32, F32) => Some(F32),
            (F32, C32, C32) | (F64, C64, C64) => Some(c),
            _ => None,
        };
        Ok(Types { input: a, output: c, scale: scale.ok_or(Error::NotSupported)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(element: Element, real: f64) -> f64 {
        let mut bytes = Vec::new();
        element.encode(real.into(), &mut bytes);
        assert_eq!(bytes.len(), element.size());
        element.decode(&bytes).re
    }

    #[test]
    fn narrow_types_round_to_even_and_saturate() {
        for (element, real, expected) in [
            (E4M3, 17.0, 16.0),
            (E4M3, 19.0, 20.0),
            (E4M3, -1e9, -448.0),
            (E4M3, 0.002, 1.0 / 512.0),
            (E5M2, f64::INFINITY, 57344.0),
            (E5M2, 9.0, 8.0),
            (I8, 2.5, 2.0),
            (I8, -300.0, -128.0),
            (I32, 2147483648.0, -2147483648.0),
            (BF16, 257.0, 256.0),
        ] {
            assert_eq!(rounded(element, real), expected, "{real} as {element:?}");
        }
        assert!(rounded(E4M3, f64::NAN).is_nan() && rounded(E5M2, f64::NAN).is_nan());
    }
}
