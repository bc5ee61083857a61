//! A warp as two 512-bit vectors.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::path::Kind;
use crate::simd::{permuted, scatter_singly};
use crate::{Lanes, Mask, Path, Simd, Span};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

impl Avx512 {
    /// # Safety
    /// The CPU has the features that [`crate::Path`] checks for this path.
    #[inline(always)]
    pub(crate) unsafe fn assume() -> Self {
        Avx512(())
    }

    #[inline(always)]
    unsafe fn gather_half<const N: usize>(
        self,
        span: Span,
        offsets: __m512i,
        mask: u16,
    ) -> [__m512i; N] {
        // SAFETY: `self` proves the features. A row is read only if it lies within the span.
        unsafe {
            let mut words = [_mm512_setzero_si512(); N];
            let first = _mm512_maskz_compress_epi32(mask, offsets);
            let row = _mm512_cvtsi512_si32(first) as usize;
            let within_row =
                _mm512_sub_epi32(offsets, _mm512_broadcastd_epi32(_mm512_castsi512_si128(first)));
            let strays = _mm512_mask_cmpge_epu32_mask(mask, within_row, _mm512_set1_epi32(128));
            if strays == 0 && row + 128 + 4 * (N - 1) <= span.len as usize {
                // Contiguous, broadcast and tiled reads all lie in one row of 32 words.
                let indices = _mm512_srli_epi32::<2>(within_row);
                for word in 0..N {
                    let at = span.start.add(row + 4 * word).cast::<__m512i>();
                    words[word] = _mm512_permutex2var_epi32(
                        at.read_unaligned(),
                        indices,
                        at.add(1).read_unaligned(),
                    );
                }
            } else {
                for word in 0..N {
                    let start = span.start.wrapping_add(4 * word).cast();
                    words[word] =
                        _mm512_mask_i32gather_epi32::<1>(words[word], mask, offsets, start);
                }
            }
            words
        }
    }
}

#[inline(always)]
fn halves(lanes: &Lanes) -> [__m512i; 2] {
    // SAFETY: both types are 128 bytes of plain integers.
    unsafe { transmute(*lanes) }
}

#[inline(always)]
fn whole(low: __m512i, high: __m512i) -> Lanes {
    // SAFETY: both types are 128 bytes of plain integers.
    unsafe { transmute([low, high]) }
}

impl Simd for Avx512 {
    const PATH: Path = Path(Kind::Avx512);

    #[inline(always)]
    fn select(self, mask: Mask, chosen: &Lanes, other: &Lanes) -> Lanes {
        let (chosen, other) = (halves(chosen), halves(other));
        // SAFETY: `self` proves the features.
        unsafe {
            whole(
                _mm512_mask_blend_epi32(mask as u16, other[0], chosen[0]),
                _mm512_mask_blend_epi32((mask >> 16) as u16, other[1], chosen[1]),
            )
        }
    }

    #[inline(always)]
    fn merge(self, mask: Mask, value: &mut Lanes, stored: &Lanes) {
        // A load cannot take its value from a masked store that is still under way, so vectors are
        // stored whole. The volatile read keeps the compiler from masking the store after all.
        let old = std::ptr::from_ref(stored).cast::<__m512i>();
        // SAFETY: both halves lie within `stored`, which is aligned for them.
        let old = unsafe { whole(old.read_volatile(), old.add(1).read_volatile()) };
        *value = self.select(mask, value, &old);
    }

    #[inline(always)]
    fn expand(self, mask: Mask) -> Lanes {
        // SAFETY: `self` proves the features.
        unsafe { whole(_mm512_movm_epi32(mask as u16), _mm512_movm_epi32((mask >> 16) as u16)) }
    }

    #[inline(always)]
    fn signs(self, values: &Lanes) -> Mask {
        let [low, high] = halves(values);
        // SAFETY: `self` proves the features.
        unsafe {
            _mm512_kunpackw(_mm512_movepi32_mask(high).into(), _mm512_movepi32_mask(low).into())
        }
    }

    #[inline(always)]
    fn any_nan(self, reals: &Lanes) -> bool {
        let [low, high] = halves(reals);
        // SAFETY: `self` proves the features.
        unsafe { _mm512_cmpunord_ps_mask(_mm512_castsi512_ps(low), _mm512_castsi512_ps(high)) != 0 }
    }

    #[inline(always)]
    fn permute(self, table: &Lanes, indices: &Lanes) -> Lanes {
        let ([low, high], indices) = (halves(table), halves(indices));
        // SAFETY: `self` proves the features.
        unsafe {
            whole(
                _mm512_permutex2var_epi32(low, indices[0], high),
                _mm512_permutex2var_epi32(low, indices[1], high),
            )
        }
    }

    #[inline(always)]
    fn join(self, low: &Lanes, high: &Lanes) -> Lanes<u64> {
        let ([a, b], [c, d]) = (halves(low), halves(high));
        let [first, second] = halves(&Lanes::from_fn(|word| (word / 2 + word % 2 * 16) as u32));
        // SAFETY: `self` proves the features, and both types are 256 bytes of plain integers.
        unsafe {
            transmute([
                _mm512_permutex2var_epi32(a, first, c),
                _mm512_permutex2var_epi32(a, second, c),
                _mm512_permutex2var_epi32(b, first, d),
                _mm512_permutex2var_epi32(b, second, d),
            ])
        }
    }

    #[inline(always)]
    fn split(self, pairs: &Lanes<u64>) -> [Lanes; 2] {
        let [even, odd] = halves(&Lanes::from_fn(|word| (word % 16 * 2 + word / 16) as u32));
        // SAFETY: as for `join`.
        unsafe {
            let [a, b, c, d] = transmute::<Lanes<u64>, [__m512i; 4]>(*pairs);
            [
                whole(_mm512_permutex2var_epi32(a, even, b), _mm512_permutex2var_epi32(c, even, d)),
                whole(_mm512_permutex2var_epi32(a, odd, b), _mm512_permutex2var_epi32(c, odd, d)),
            ]
        }
    }

    #[inline(always)]
    fn multiply_wide<const SIGNED: bool>(self, a: &Lanes, b: &Lanes) -> [Lanes; 2] {
        let (mut low, mut high) = (halves(a), halves(b));
        for half in 0..2 {
            // SAFETY: `self` proves the features.
            unsafe {
                let (a, b) = (low[half], high[half]);
                let (c, d) = (_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b));
                let (even, odd) = if SIGNED {
                    (_mm512_mul_epi32(a, b), _mm512_mul_epi32(c, d))
                } else {
                    (_mm512_mul_epu32(a, b), _mm512_mul_epu32(c, d))
                };
                low[half] = _mm512_mask_shuffle_epi32::<0xa0>(even, 0xaaaa, odd);
                high[half] = _mm512_mask_shuffle_epi32::<0xf5>(odd, 0x5555, even);
            }
        }
        [whole(low[0], low[1]), whole(high[0], high[1])]
    }

    #[inline(always)]
    unsafe fn read_row<const N: usize>(self, row: *mut u8, offsets: &Lanes, _: Mask) -> [Lanes; N] {
        // SAFETY: the same contract.
        unsafe { permuted(self, row, offsets) }
    }

    #[inline(always)]
    unsafe fn write_row(self, row: *mut u8, mask: Mask, words: &Lanes) {
        let [low, high] = halves(words);
        // SAFETY: `self` proves the features, and only the words of `mask` are written.
        unsafe {
            _mm512_mask_storeu_epi32(row.cast(), mask as u16, low);
            _mm512_mask_storeu_epi32(row.wrapping_add(64).cast(), (mask >> 16) as u16, high);
        }
    }

    #[inline(always)]
    unsafe fn gather<const N: usize>(self, span: Span, offsets: &Lanes, mask: Mask) -> [Lanes; N] {
        let offsets = halves(offsets);
        // SAFETY: the caller's contract covers each half.
        let (low, high) = unsafe {
            (
                self.gather_half::<N>(span, offsets[0], mask as u16),
                self.gather_half::<N>(span, offsets[1], (mask >> 16) as u16),
            )
        };
        let mut words = [Lanes::splat(0); N];
        for word in 0..N {
            words[word] = whole(low[word], high[word]);
        }
        words
    }

    #[inline(always)]
    unsafe fn scatter<const N: usize>(
        self,
        span: Span,
        offsets: &Lanes,
        mask: Mask,
        words: [&Lanes; N],
    ) {
        // SAFETY: `self` proves the features, and only the lanes of `mask` are written.
        unsafe {
            if N > 1 {
                return scatter_singly(span, offsets, mask, words);
            }
            let steps =
                _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60);
            for half in [1, 0] {
                let on = (mask >> (16 * half)) as u16;
                let origins = _mm512_sub_epi32(halves(offsets)[half], steps);
                let origin = _mm512_cvtsi512_si32(_mm512_maskz_compress_epi32(on, origins));
                if _mm512_mask_cmpneq_epi32_mask(on, origins, _mm512_set1_epi32(origin)) == 0 {
                    let row = span.start.wrapping_offset(origin as isize);
                    _mm512_mask_storeu_epi32(row.cast(), on, halves(words[0])[half]);
                } else {
                    // A scatter writes its highest lane last.
                    let back =
                        _mm512_setr_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
                    _mm512_mask_i32scatter_epi32::<1>(
                        span.start.cast(),
                        on.reverse_bits(),
                        _mm512_permutexvar_epi32(back, halves(offsets)[half]),
                        _mm512_permutexvar_epi32(back, halves(words[0])[half]),
                    );
                }
            }
        }
    }
}
