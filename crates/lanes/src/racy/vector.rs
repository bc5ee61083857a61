//! The vector accesses of x86-64. The compiler's intrinsics for them would be plain accesses.
//!
//! # Safety
//! Each needs its path's features, and the bytes that it touches to be readable or writable. Those
//! with a mask touch only the words that it selects. Offsets are signed, and in bytes.

use std::arch::asm;
use std::arch::x86_64::*;

use crate::path::with_features;

/// Declares a function that is one instruction, with the class of register for each operand.
macro_rules! instructions {
    ($path:ident: $(
        $name:ident($($operand:ident: $type:ty as $class:ident),*)
        $(-> $result:ident: $vector:ty as $result_class:ident)? = $code:literal;
    )*) => {$(
        with_features!(
            $path,
            #[inline]
            pub unsafe fn $name($($operand: $type),*) $(-> $vector)? {
                $(let $result;)?
                // SAFETY: the caller vouches for the bytes.
                unsafe {
                    asm!(
                        $code,
                        $($operand = in($class) $operand,)*
                        $($result = lateout($result_class) $result, options(readonly),)?
                        options(nostack, preserves_flags),
                    );
                }
                $($result)?
            }
        );
    )*};
}

instructions! { Avx2:
    // The portable encoding of these two is slow while wider vectors are in use.
    load_4(at: *const u8 as reg) -> to: __m128i as xmm_reg = "vmovdqu {to}, [{at}]";
    store_4(at: *mut u8 as reg, from: __m128i as xmm_reg) = "vmovdqu [{at}], {from}";
    load_8(at: *const u8 as reg) -> to: __m256i as ymm_reg = "vmovdqu {to}, [{at}]";
    store_8(at: *mut u8 as reg, from: __m256i as ymm_reg) = "vmovdqu [{at}], {from}";
    load_masked_8(at: *const u8 as reg, signs: __m256i as ymm_reg) -> to: __m256i as ymm_reg =
        "vpmaskmovd {to}, {signs}, [{at}]";
}

instructions! { Avx512:
    load_masked_16(at: *const u8 as reg, mask: u16 as kreg) -> to: __m512i as zmm_reg =
        "vmovdqu32 {to} {{{mask}}} {{z}}, [{at}]";
    store_masked_16(at: *mut u8 as reg, mask: u16 as kreg, from: __m512i as zmm_reg) =
        "vmovdqu32 [{at}] {{{mask}}}, {from}";
}

/// Declares a gather for four lanes, with zeros above what each reads. It takes their offsets from
/// memory. AVX2's own gather is slower than this on AMD's CPUs, and on many of Intel's.
macro_rules! gathers {
    ($($name:ident = $insert:literal, $stride:literal;)*) => {$(
        with_features!(
            Avx2,
            #[inline]
            pub unsafe fn $name(start: *const u8, offsets: &[u32; 4]) -> __m128i {
                let words;
                // SAFETY: the caller vouches for the bytes.
                unsafe {
                    asm!(
                        "vpxor {words}, {words}, {words}",
                        ".irp lane, 0, 1, 2, 3",
                        "mov {offset:e}, [{offsets} + 4 * \\lane]",
                        concat!($insert, " {words}, {words}, [{start} + {offset}], ", $stride, " * \\lane"),
                        ".endr",
                        words = out(xmm_reg) words,
                        offset = out(reg) _,
                        start = in(reg) start,
                        offsets = in(reg) offsets,
                        options(nostack, preserves_flags, readonly),
                    );
                }
                words
            }
        );
    )*};
}

gathers! {
    gather_bytes = "vpinsrb", 4;
    gather_halves = "vpinsrw", 2;
    gather_words = "vpinsrd", 1;
}

// Gathers and scatters use up their mask, and their vectors must be different registers.

with_features!(
    Avx512,
    #[inline]
    pub unsafe fn gather_16(start: *const u8, offsets: __m512i, mask: u16) -> __m512i {
        let words;
        // SAFETY: the caller vouches for the bytes.
        unsafe {
            asm!(
                "vpxord {0:x}, {0:x}, {0:x}",
                "vpgatherdd {0} {{{1}}}, [{2} + {3}]",
                out(zmm_reg) words, inout(kreg) mask => _, in(reg) start, in(zmm_reg) offsets,
                options(nostack, preserves_flags, readonly),
            );
        }
        words
    }
);

with_features!(
    Avx512,
    #[inline]
    pub unsafe fn scatter_16(start: *mut u8, offsets: __m512i, mask: u16, words: __m512i) {
        // SAFETY: the caller vouches for the bytes.
        unsafe {
            asm!(
                "vpscatterdd [{} + {}] {{{}}}, {}",
                in(reg) start, in(zmm_reg) offsets, inout(kreg) mask => _, in(zmm_reg) words,
                options(nostack, preserves_flags),
            );
        }
    }
);
