//! A warp as two 512-bit vectors.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::by_lane::{Quads, gather_by_lane, scatter_by_lane};
use crate::path::Kind;
use crate::racy::vector::*;
use crate::{Lanes, Mask, Path, Simd};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

impl Avx512 {
    /// # Safety
    /// The CPU has the features that [`crate::Path`] checks for this path.
    #[inline(always)]
    pub(crate) unsafe fn assume() -> Self {
        Avx512(())
    }

    /// # Safety
    /// As for [`Simd::gather`].
    #[inline(always)]
    unsafe fn gather_half(self, start: *const u8, offsets: __m512i, mask: u16) -> __m512i {
        // SAFETY: `self` proves the features, and only words that the lanes name are read.
        unsafe {
            let first = _mm512_maskz_compress_epi32(mask, offsets);
            let within_row =
                _mm512_sub_epi32(offsets, _mm512_broadcastd_epi32(_mm512_castsi512_si128(first)));
            if _mm512_mask_cmpge_epu32_mask(mask, within_row, _mm512_set1_epi32(128)) != 0 {
                return gather_16(start, offsets, mask);
            }
            // Contiguous, broadcast and tiled reads all lie in one row of 32 words.
            let indices = _mm512_srli_epi32::<2>(within_row);
            let named = _mm512_reduce_or_epi32(_mm512_maskz_sllv_epi32(
                mask,
                _mm512_set1_epi32(1),
                indices,
            ));
            let row = start.wrapping_add(_mm512_cvtsi512_si32(first) as usize);
            let [low, high] = halves(&self.load_row(row, named as Mask));
            _mm512_permutex2var_epi32(low, indices, high)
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

impl Quads for Avx512 {
    #[inline(always)]
    unsafe fn load_quad(self, at: *const u8) -> [u32; 4] {
        // SAFETY: `self` proves the features, and both types are plain integers.
        unsafe { transmute(load_4(at)) }
    }

    #[inline(always)]
    unsafe fn store_quad(self, at: *mut u8, words: [u32; 4]) {
        // SAFETY: as for `load_quad`.
        unsafe { store_4(at, transmute::<[u32; 4], __m128i>(words)) }
    }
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
    fn repeats(self, keys: &Lanes) -> Mask {
        // SAFETY: this path's features include those of AVX2.
        unsafe { crate::avx2::Avx2::assume() }.repeats(keys)
    }

    #[inline(always)]
    fn histogram(self, bins: &Lanes, mask: Mask) -> [u8; 32] {
        // SAFETY: this path's features include those of AVX2.
        unsafe { crate::avx2::Avx2::assume() }.histogram(bins, mask)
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
    unsafe fn load_row(self, row: *const u8, mask: Mask) -> Lanes {
        // SAFETY: `self` proves the features, and only the words of `mask` are read.
        unsafe {
            whole(
                load_masked_16(row, mask as u16),
                load_masked_16(row.wrapping_add(64), (mask >> 16) as u16),
            )
        }
    }

    #[inline(always)]
    unsafe fn store_row(self, row: *mut u8, mask: Mask, words: &Lanes) {
        let [low, high] = halves(words);
        // SAFETY: `self` proves the features, and only the words of `mask` are written.
        unsafe {
            store_masked_16(row, mask as u16, low);
            store_masked_16(row.wrapping_add(64), (mask >> 16) as u16, high);
        }
    }

    #[inline(always)]
    unsafe fn gather<const N: usize>(
        self,
        start: *const u8,
        offsets: &Lanes,
        mask: Mask,
    ) -> [Lanes; N] {
        // SAFETY: the caller's contract covers each half.
        unsafe {
            // To gather a word at a time would tear a lane's value.
            if N > 1 {
                return gather_by_lane(self, start, offsets, mask);
            }
            let [low, high] = halves(offsets);
            let low = self.gather_half(start, low, mask as u16);
            [whole(low, self.gather_half(start, high, (mask >> 16) as u16)); N]
        }
    }

    #[inline(always)]
    unsafe fn gather_parts(
        self,
        start: *const u8,
        bytes: u32,
        offsets: &Lanes,
        mask: Mask,
    ) -> Lanes {
        // SAFETY: the same contract, and this path's features include those of AVX2.
        unsafe { crate::avx2::Avx2::assume().gather_parts(start, bytes, offsets, mask) }
    }

    #[inline(always)]
    unsafe fn scatter<const N: usize>(
        self,
        start: *mut u8,
        offsets: &Lanes,
        mask: Mask,
        words: [&Lanes; N],
    ) {
        // SAFETY: `self` proves the features, and only the lanes of `mask` are written.
        unsafe {
            if N > 1 {
                return scatter_by_lane(self, start, offsets, mask, words);
            }
            let strides =
                _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60);
            for half in [1, 0] {
                let on = (mask >> (16 * half)) as u16;
                let origins = _mm512_sub_epi32(halves(offsets)[half], strides);
                let origin = _mm512_cvtsi512_si32(_mm512_maskz_compress_epi32(on, origins));
                if _mm512_mask_cmpneq_epi32_mask(on, origins, _mm512_set1_epi32(origin)) == 0 {
                    let row = start.wrapping_offset(origin as isize);
                    store_masked_16(row, on, halves(words[0])[half]);
                } else {
                    // A scatter writes its highest lane last.
                    let back =
                        _mm512_setr_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
                    scatter_16(
                        start,
                        _mm512_permutexvar_epi32(back, halves(offsets)[half]),
                        on.reverse_bits(),
                        _mm512_permutexvar_epi32(back, halves(words[0])[half]),
                    );
                }
            }
        }
    }
}
