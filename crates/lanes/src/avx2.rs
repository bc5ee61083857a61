//! A warp as four 256-bit vectors.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::path::Kind;
use crate::simd::scatter_singly;
use crate::{ALL, Lanes, Mask, Path, Simd, Span};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    /// # Safety
    /// The CPU has the features that [`crate::Path`] checks for this path.
    #[inline(always)]
    pub(crate) unsafe fn assume() -> Self {
        Avx2(())
    }

    /// One quarter of a mask, in the lanes' sign bits. The other bits are arbitrary.
    #[inline(always)]
    fn sign_bits(self, mask: Mask, quarter: usize) -> __m256i {
        let top = 31 - 8 * quarter as i32;
        // SAFETY: `self` proves the features.
        unsafe {
            let shifts =
                _mm256_sub_epi32(_mm256_set1_epi32(top), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
            _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), shifts)
        }
    }
}

#[inline(always)]
fn quarters(lanes: &Lanes) -> [__m256i; 4] {
    // SAFETY: both types are 128 bytes of plain integers.
    unsafe { transmute(*lanes) }
}

#[inline(always)]
fn whole(quarters: [__m256i; 4]) -> Lanes {
    // SAFETY: both types are 128 bytes of plain integers.
    unsafe { transmute(quarters) }
}

impl Simd for Avx2 {
    const PATH: Path = Path(Kind::Avx2);

    #[inline(always)]
    fn select(self, mask: Mask, chosen: &Lanes, other: &Lanes) -> Lanes {
        let (chosen, mut result) = (quarters(chosen), quarters(other));
        for quarter in 0..4 {
            // SAFETY: `self` proves the features.
            result[quarter] = unsafe {
                _mm256_castps_si256(_mm256_blendv_ps(
                    _mm256_castsi256_ps(result[quarter]),
                    _mm256_castsi256_ps(chosen[quarter]),
                    _mm256_castsi256_ps(self.sign_bits(mask, quarter)),
                ))
            };
        }
        whole(result)
    }

    #[inline(always)]
    fn expand(self, mask: Mask) -> Lanes {
        let mut result = quarters(&Lanes::splat(0));
        for quarter in 0..4 {
            // SAFETY: `self` proves the features.
            result[quarter] = unsafe { _mm256_srai_epi32::<31>(self.sign_bits(mask, quarter)) };
        }
        whole(result)
    }

    #[inline(always)]
    fn signs(self, values: &Lanes) -> Mask {
        let [a, b, c, d] = quarters(values);
        // SAFETY: `self` proves the features.
        unsafe {
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            // Packing works within 128-bit halves, which leaves groups of four lanes out of order.
            let in_order =
                _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            _mm256_movemask_epi8(in_order) as Mask
        }
    }

    #[inline(always)]
    fn any_nan(self, reals: &Lanes) -> bool {
        // SAFETY: `self` proves the features, and both types are 128 bytes of plain numbers.
        unsafe {
            let [a, b, c, d] = transmute::<Lanes, [__m256; 4]>(*reals);
            let (low, high) =
                (_mm256_cmp_ps::<_CMP_UNORD_Q>(a, b), _mm256_cmp_ps::<_CMP_UNORD_Q>(c, d));
            _mm256_movemask_ps(_mm256_or_ps(low, high)) != 0
        }
    }

    #[inline(always)]
    fn permute(self, table: &Lanes, indices: &Lanes) -> Lanes {
        let mut result = quarters(indices);
        // SAFETY: `self` proves the features, and both types are 128 bytes of plain numbers.
        unsafe {
            let [a, b, c, d] = transmute::<Lanes, [__m256; 4]>(*table);
            for quarter in 0..4 {
                let index = result[quarter];
                let odd = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(index));
                let upper = _mm256_castsi256_ps(_mm256_slli_epi32::<27>(index));
                let low = _mm256_blendv_ps(
                    _mm256_permutevar8x32_ps(a, index),
                    _mm256_permutevar8x32_ps(b, index),
                    odd,
                );
                let high = _mm256_blendv_ps(
                    _mm256_permutevar8x32_ps(c, index),
                    _mm256_permutevar8x32_ps(d, index),
                    odd,
                );
                result[quarter] = _mm256_castps_si256(_mm256_blendv_ps(low, high, upper));
            }
        }
        whole(result)
    }

    #[inline(always)]
    fn join(self, low: &Lanes, high: &Lanes) -> Lanes<u64> {
        let (low, high) = (quarters(low), quarters(high));
        let mut pairs = [[low[0]; 2]; 4];
        // SAFETY: `self` proves the features, and both types are 256 bytes of plain integers.
        unsafe {
            for quarter in 0..4 {
                // Unpacking works within 128-bit halves, so the middle lanes change places first.
                let low = _mm256_permute4x64_epi64::<0xd8>(low[quarter]);
                let high = _mm256_permute4x64_epi64::<0xd8>(high[quarter]);
                pairs[quarter] =
                    [_mm256_unpacklo_epi32(low, high), _mm256_unpackhi_epi32(low, high)];
            }
            transmute(pairs)
        }
    }

    #[inline(always)]
    fn split(self, pairs: &Lanes<u64>) -> [Lanes; 2] {
        let (mut low, mut high) = (quarters(&Lanes::splat(0)), quarters(&Lanes::splat(0)));
        // SAFETY: as for `join`.
        unsafe {
            let pairs = transmute::<Lanes<u64>, [[__m256; 2]; 4]>(*pairs);
            for quarter in 0..4 {
                let [a, b] = pairs[quarter];
                low[quarter] = _mm256_permute4x64_epi64::<0xd8>(_mm256_castps_si256(
                    _mm256_shuffle_ps::<0x88>(a, b),
                ));
                high[quarter] = _mm256_permute4x64_epi64::<0xd8>(_mm256_castps_si256(
                    _mm256_shuffle_ps::<0xdd>(a, b),
                ));
            }
        }
        [whole(low), whole(high)]
    }

    #[inline(always)]
    fn multiply_wide<const SIGNED: bool>(self, a: &Lanes, b: &Lanes) -> [Lanes; 2] {
        let (mut low, mut high) = (quarters(a), quarters(b));
        for quarter in 0..4 {
            // SAFETY: `self` proves the features.
            unsafe {
                let (a, b) = (low[quarter], high[quarter]);
                let (c, d) = (_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
                let (even, odd) = if SIGNED {
                    (_mm256_mul_epi32(a, b), _mm256_mul_epi32(c, d))
                } else {
                    (_mm256_mul_epu32(a, b), _mm256_mul_epu32(c, d))
                };
                low[quarter] = _mm256_blend_epi32::<0xaa>(even, _mm256_slli_epi64::<32>(odd));
                high[quarter] = _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(even), odd);
            }
        }
        [whole(low), whole(high)]
    }

    #[inline(always)]
    unsafe fn gather<const N: usize>(self, span: Span, offsets: &Lanes, mask: Mask) -> [Lanes; N] {
        let mut words = [quarters(&Lanes::splat(0)); N];
        for quarter in 0..4 {
            let on = (mask >> (8 * quarter)) as u8;
            if on == 0 {
                continue;
            }
            let row = offsets[8 * quarter + on.trailing_zeros() as usize] as usize;
            // SAFETY: `self` proves the features. A row is read only if it lies within the span.
            unsafe {
                let offsets = quarters(offsets)[quarter];
                let indices = _mm256_srli_epi32::<2>(_mm256_sub_epi32(
                    offsets,
                    _mm256_set1_epi32(row as i32),
                ));
                let strays = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(
                    indices,
                    _mm256_set1_epi32(7),
                )));
                let in_one_row =
                    strays as u8 & on == 0 && row + 32 + 4 * (N - 1) <= span.len as usize;
                for word in 0..N {
                    let start = span.start.wrapping_add(4 * word);
                    words[word][quarter] = if in_one_row {
                        _mm256_permutevar8x32_epi32(
                            start.add(row).cast::<__m256i>().read_unaligned(),
                            indices,
                        )
                    } else {
                        _mm256_mask_i32gather_epi32::<1>(
                            _mm256_setzero_si256(),
                            start.cast(),
                            offsets,
                            self.sign_bits(mask, quarter),
                        )
                    };
                }
            }
        }
        let mut lanes = [Lanes::splat(0); N];
        for word in 0..N {
            lanes[word] = whole(words[word]);
        }
        lanes
    }

    #[inline(always)]
    unsafe fn scatter<const N: usize>(
        self,
        span: Span,
        offsets: &Lanes,
        mask: Mask,
        words: [&Lanes; N],
    ) {
        let contiguous = |lane: usize| {
            offsets[lane] == offsets[lane / 16 * 16].wrapping_add(4 * (lane % 16) as u32)
        };
        // SAFETY: the caller vouches for every lane that is written.
        unsafe {
            if N == 1 && mask == ALL && self.mask_where(contiguous) == ALL {
                for first in [16, 0] {
                    let row = span.start.add(offsets[first] as usize);
                    row.copy_from_nonoverlapping(words[0].0[first..].as_ptr().cast(), 64);
                }
            } else {
                scatter_singly(span, offsets, mask, words);
            }
        }
    }
}
