//! Every pure operation on scalars, declared once: its meaning on 32-bit words, and its cost.

mod transcendental;
pub(crate) mod wide;

use half::f16;
use profile::Work;

/// One operation as a type, so that a loop over lanes can be compiled for it.
pub(crate) trait Pure: Copy + Send + Sync + 'static {
    const ARITY: usize;
    const OP: Alu;

    fn apply(words: [u32; 3]) -> u32;
}

pub(crate) trait Visitor {
    type Output;

    fn visit<F: Pure>(self) -> Self::Output;
}

trait Word: Copy {
    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

macro_rules! words {
    ($($type:ty: |$word:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn from_word($word: u32) -> $type {
                $from
            }

            #[inline(always)]
            fn to_word(self) -> u32 {
                let $value = self;
                $to
            }
        }
    )*};
}

words! {
    u32: |word| word, |value| value;
    i32: |word| word as i32, |value| value as u32;
    f32: |word| f32::from_bits(word), |value| value.to_bits();
    bool: |word| word != 0, |value| if value { !0 } else { 0 };
}

/// In brackets: the instructions that a GPU needs for it, and how many of them are special.
macro_rules! operations {
    ($($name:ident [$all:literal, $special:literal] ($($operand:ident: $type:ty),*) => $body:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Alu {
            $($name),*
        }

        impl Alu {
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self {$(
                    Alu::$name => {
                        #[derive(Clone, Copy)]
                        struct $name;
                        impl Pure for $name {
                            const ARITY: usize = [$(stringify!($operand)),*].len();
                            const OP: Alu = Alu::$name;

                            #[inline(always)]
                            fn apply([$($operand,)* ..]: [u32; 3]) -> u32 {
                                $(let $operand = <$type>::from_word($operand);)*
                                Word::to_word($body)
                            }
                        }
                        visitor.visit::<$name>()
                    }
                )*}
            }

            pub fn work(self) -> Work {
                let (all, special): (u8, u8) = match self {
                    $(Alu::$name => ($all, $special)),*
                };
                let conversions = special - self.transcendentals();
                let [operations, special, conversions] = [all, special, conversions].map(f64::from);
                Work { operations, special, conversions, ..Work::default() }
            }
        }
    };
}

impl Alu {
    /// Of its special instructions, those that no GPU runs at the full rate.
    fn transcendentals(self) -> u8 {
        use Alu::*;
        match self {
            FDiv | FMod | FRem | Sqrt | InverseSqrt | Sin | Cos | Exp2 | Log2 | Atan2 => 1,
            UDiv | SDiv | UMod | SRem | SMod => 1,
            Pow => 2,
            _ => 0,
        }
    }
}

operations! {
    Copy [0, 0] (a: u32) => a;
    Select [1, 0] (condition: u32, a: u32, b: u32) => a & condition | b & !condition;

    FAdd [1, 0] (a: f32, b: f32) => a + b;
    FSub [1, 0] (a: f32, b: f32) => a - b;
    FMul [1, 0] (a: f32, b: f32) => a * b;
    FDiv [2, 1] (a: f32, b: f32) => a / b;
    FNeg [0, 0] (a: f32) => -a;
    FAbs [0, 0] (a: f32) => a.abs();
    FMin [1, 0] (a: f32, b: f32) => a.min(b);
    FMax [1, 0] (a: f32, b: f32) => a.max(b);
    FClamp [1, 0] (x: f32, low: f32, high: f32) => x.max(low).min(high);
    FMod [4, 2] (a: f32, b: f32) => a - b * (a / b).floor();
    FRem [4, 2] (a: f32, b: f32) => a - b * (a / b).trunc();
    Fma [1, 0] (a: f32, b: f32, c: f32) => a.mul_add(b, c);
    // These three round twice, like the two operations that they replace.
    MulAdd [1, 0] (a: f32, b: f32, c: f32) => a * b + c;
    MulSub [1, 0] (a: f32, b: f32, c: f32) => a * b - c;
    SubMul [1, 0] (a: f32, b: f32, c: f32) => c - a * b;
    Floor [1, 1] (a: f32) => a.floor();
    Ceil [1, 1] (a: f32) => a.ceil();
    Trunc [1, 1] (a: f32) => a.trunc();
    RoundEven [1, 1] (a: f32) => a.round_ties_even();
    Fract [2, 1] (a: f32) => a - a.floor();
    FSign [2, 0] (a: f32) => if a > 0.0 { 1.0 } else if a < 0.0 { -1.0 } else { 0.0f32 };
    Step [1, 0] (edge: f32, x: f32) => if x >= edge { 1.0 } else { 0.0f32 };
    Mix [2, 0] (a: f32, b: f32, weight: f32) => a * (1.0 - weight) + b * weight;

    Sqrt [1, 1] (a: f32) => a.sqrt();
    InverseSqrt [1, 1] (a: f32) => 1.0 / a.sqrt();
    Sin [2, 1] (a: f32) => transcendental::sine(a, 0);
    Cos [2, 1] (a: f32) => transcendental::sine(a, 1);
    Exp2 [1, 1] (a: f32) => transcendental::exp2(a);
    Log2 [1, 1] (a: f32) => transcendental::log2(a);
    Pow [3, 2] (a: f32, b: f32) => transcendental::pow(a, b);
    Atan2 [20, 1] (y: f32, x: f32) => transcendental::atan2(y, x);

    FEqual [1, 0] (a: f32, b: f32) => a == b;
    FUnequal [1, 0] (a: f32, b: f32) => a != b;
    FApart [1, 0] (a: f32, b: f32) => (a < b) | (a > b);
    FLess [1, 0] (a: f32, b: f32) => a < b;
    FAtMost [1, 0] (a: f32, b: f32) => a <= b;

    IAdd [1, 0] (a: u32, b: u32) => a.wrapping_add(b);
    ISub [1, 0] (a: u32, b: u32) => a.wrapping_sub(b);
    SAddSaturated [1, 0] (a: i32, b: i32) => a.saturating_add(b);
    UAddSaturated [1, 0] (a: u32, b: u32) => a.saturating_add(b);
    IMul [1, 0] (a: u32, b: u32) => a.wrapping_mul(b);
    UMulHigh [1, 0] (a: u32, b: u32) => ((u64::from(a) * u64::from(b)) >> 32) as u32;
    SMulHigh [1, 0] (a: i32, b: i32) => ((i64::from(a) * i64::from(b)) >> 32) as i32;
    UDiv [18, 3] (a: u32, b: u32) => quotient(a.into(), b.into());
    SDiv [22, 3] (a: i32, b: i32) => quotient(a.into(), b.into());
    UMod [18, 3] (a: u32, b: u32) => a.wrapping_sub(quotient(a.into(), b.into()).wrapping_mul(b));
    SRem [22, 3] (a: i32, b: i32) => remainder(a, b);
    SMod [24, 3] (a: i32, b: i32) => {
        let remainder = remainder(a, b);
        if remainder != 0 && (remainder ^ b) < 0 { remainder.wrapping_add(b) } else { remainder }
    };
    UMin [1, 0] (a: u32, b: u32) => if a < b { a } else { b };
    UMax [1, 0] (a: u32, b: u32) => if a > b { a } else { b };
    SMin [1, 0] (a: i32, b: i32) => if a < b { a } else { b };
    SMax [1, 0] (a: i32, b: i32) => if a > b { a } else { b };
    SAbs [1, 0] (a: i32) => a.wrapping_abs();
    IEqual [1, 0] (a: u32, b: u32) => a == b;
    IUnequal [1, 0] (a: u32, b: u32) => a != b;
    ULess [1, 0] (a: u32, b: u32) => a < b;
    UAtMost [1, 0] (a: u32, b: u32) => a <= b;
    SLess [1, 0] (a: i32, b: i32) => a < b;
    SAtMost [1, 0] (a: i32, b: i32) => a <= b;

    And [1, 0] (a: u32, b: u32) => a & b;
    Or [1, 0] (a: u32, b: u32) => a | b;
    Xor [1, 0] (a: u32, b: u32) => a ^ b;
    Not [0, 0] (a: u32) => !a;
    ShiftLeft [1, 0] (a: u32, by: u32) => a.wrapping_shl(by);
    ShiftRight [1, 0] (a: u32, by: u32) => a.wrapping_shr(by);
    ShiftRightSigned [1, 0] (a: i32, by: u32) => a.wrapping_shr(by);
    // The lowest `count` bits, which may be all of them.
    LowBits [1, 0] (count: i32) => if count >= 32 { !0 } else if count <= 0 { 0 } else { (1u32 << count) - 1 };
    BitCount [1, 1] (a: u32) => a.count_ones();
    BitReverse [1, 1] (a: u32) => a.reverse_bits();
    LowestBit [2, 2] (a: u32) => if a == 0 { !0 } else { a.trailing_zeros() };
    HighestBit [1, 1] (a: u32) => 31u32.wrapping_sub(a.leading_zeros());

    FToS [1, 1] (a: f32) => saturated(a, i32::MIN.into(), i32::MAX.into());
    FToU [1, 1] (a: f32) => saturated(a, 0.0, u32::MAX.into());
    SToF [1, 0] (a: i32) => a as f32;
    UToF [1, 0] (a: u32) => a as f32;
    ToHalf [1, 0] (a: f32) => u32::from(f16::from_f32(a).to_bits());
    FromHalf [1, 0] (a: u32) => f16::from_bits(a as u16).to_f32();
    RoundToHalf [1, 0] (a: f32) => f16::from_f32(a).to_f32();

    // For atomics, whose first operand is the word in memory.
    Exchange [1, 0] (_old: u32, new: u32) => new;
    CompareExchange [1, 0] (old: u32, new: u32, expected: u32) => if old == expected { new } else { old };
}

impl Alu {
    /// Whether it reads its operands as signed integers.
    pub fn is_signed(self) -> bool {
        use Alu::*;
        matches!(
            self,
            SDiv | SRem | SMod | SMin | SMax | SAbs | SLess | SAtMost | SToF | ShiftRightSigned
        )
    }

    pub fn apply(self, words: [u32; 3]) -> u32 {
        struct Apply([u32; 3]);
        impl Visitor for Apply {
            type Output = u32;

            fn visit<F: Pure>(self) -> u32 {
                F::apply(self.0)
            }
        }
        self.visit(Apply(words))
    }
}

/// The low 32 bits of a whole number. Unlike `as`, this compiles to vector instructions.
#[inline(always)]
fn low_word(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

#[inline(always)]
fn saturated(value: f32, least: f64, most: f64) -> u32 {
    let whole = f64::from(value.trunc());
    let capped = if whole > most { most } else { whole };
    if value.is_nan() { 0 } else { low_word(if capped < least { least } else { capped }) }
}

/// Doubles divide 32-bit integers exactly. Dividing by zero gives all ones, as on NVIDIA's GPUs.
#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    if b == 0.0 { !0 } else { low_word((a / b).trunc()) }
}

#[inline(always)]
fn remainder(a: i32, b: i32) -> i32 {
    a.wrapping_sub((quotient(a.into(), b.into()) as i32).wrapping_mul(b))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Alu;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn division_is_exact(a: u32, b in 1u32.., shift in 0..32u32) {
            let b = (b >> shift).max(1);
            prop_assert_eq!(Alu::UDiv.apply([a, b, 0]), a / b);
            prop_assert_eq!(Alu::UMod.apply([a, b, 0]), a % b);
            let (x, y) = (a as i32, (b as i32).wrapping_neg());
            prop_assert_eq!(Alu::SDiv.apply([a, y as u32, 0]) as i32, x.wrapping_div(y));
            prop_assert_eq!(Alu::SRem.apply([a, y as u32, 0]) as i32, x.wrapping_rem(y));
        }

        #[test]
        fn conversion_saturates(bits: u32) {
            let value = f32::from_bits(bits);
            prop_assert_eq!(Alu::FToS.apply([bits, 0, 0]) as i32, value as i32);
            prop_assert_eq!(Alu::FToU.apply([bits, 0, 0]), value as u32);
        }
    }
}
