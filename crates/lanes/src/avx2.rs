//! A warp as four 256-bit vectors.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::by_lane::{Quads, gather_by_lane, gather_parts_by_lane};
use crate::path::{Kind, with_features};
use crate::racy::{self, vector::*};
use crate::{ALL, Lanes, Mask, Path, Simd, first_lane, lanes_of};

/// Up to this many are quicker to load one by one.
const FEW_LANES: u32 = 6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    /// # Safety
    /// The CPU has the features that [`crate::Path`] checks for this path.
    #[inline(always)]
    pub(crate) unsafe fn assume() -> Self {
        Avx2(())
    }

    /// As [`Simd::repeats`] in half the operations, unless the low 15 bits of two keys may be
    /// equal by chance.
    #[inline(always)]
    fn repeats_by_low_bits(self, keys: &Lanes) -> Option<Mask> {
        // SAFETY: `self` proves the features.
        unsafe {
            let origin = _mm256_set1_epi32(keys[0].wrapping_sub(1 << 14) as i32);
            let [mut a, mut b, mut c, mut d] = quarters(keys);
            (a, b) = (_mm256_sub_epi32(a, origin), _mm256_sub_epi32(b, origin));
            (c, d) = (_mm256_sub_epi32(c, origin), _mm256_sub_epi32(d, origin));
            let all = _mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d));
            let low_bits = _mm256_set1_epi32(0x7fff);
            let are_near = _mm256_testc_si256(low_bits, all) != 0;
            (a, b) = (_mm256_and_si256(a, low_bits), _mm256_and_si256(b, low_bits));
            (c, d) = (_mm256_and_si256(c, low_bits), _mm256_and_si256(d, low_bits));
            // Each 128 bits hold a quarter. With its top bit set, no key equals what a shift brings
            // in.
            let top = _mm256_set1_epi16(i16::MIN);
            let low =
                _mm256_or_si256(_mm256_permute4x64_epi64::<0xd8>(_mm256_packs_epi32(a, b)), top);
            let high =
                _mm256_or_si256(_mm256_permute4x64_epi64::<0xd8>(_mm256_packs_epi32(c, d)), top);
            let even = _mm256_permute2x128_si256::<0x20>(low, high);
            let odd = _mm256_permute2x128_si256::<0x31>(low, high);
            let swapped_high = _mm256_permute4x64_epi64::<0x4e>(high);
            let zero = _mm256_setzero_si256();
            let (mut in_low, mut in_high) = (zero, _mm256_cmpeq_epi16(high, low));
            let mut in_odd = _mm256_cmpeq_epi16(odd, even);
            let mut in_swapped_high = _mm256_cmpeq_epi16(swapped_high, low);
            macro_rules! note {
                ($found:ident, $keys:expr, $lower:expr) => {
                    $found = _mm256_add_epi16($found, _mm256_cmpeq_epi16($keys, $lower))
                };
            }
            // Shifts meet the lower lanes of a lane's own quarter, and rotations those of others.
            macro_rules! move_by {
                ($($bytes:literal)*) => {$(
                    let rotated = _mm256_alignr_epi8::<$bytes>(low, low);
                    note!(in_low, low, _mm256_bslli_epi128::<$bytes>(low));
                    note!(in_high, high, _mm256_bslli_epi128::<$bytes>(high));
                    note!(in_high, high, rotated);
                    note!(in_odd, odd, _mm256_alignr_epi8::<$bytes>(even, even));
                    note!(in_swapped_high, swapped_high, rotated);
                )*};
            }
            move_by!(2 4 6 8 10 12 14);
            in_low = _mm256_or_si256(in_low, _mm256_permute2x128_si256::<0x08>(in_odd, zero));
            in_high = _mm256_or_si256(in_high, _mm256_blend_epi32::<0xf0>(zero, in_odd));
            in_high = _mm256_or_si256(in_high, _mm256_permute4x64_epi64::<0x4e>(in_swapped_high));
            let bytes = _mm256_permute4x64_epi64::<0xd8>(_mm256_packs_epi16(in_low, in_high));
            let repeated = _mm256_movemask_epi8(bytes) as Mask;
            (are_near || repeated & self.mask_where(|lane| keys[lane] != keys[0]) == 0)
                .then_some(repeated)
        }
    }

    /// Unpacking works within 128-bit halves, so the middle lanes of each quarter change places.
    #[inline(always)]
    fn swap_middles(self, lanes: &Lanes) -> Lanes {
        let mut swapped = quarters(lanes);
        for quarter in 0..4 {
            // SAFETY: `self` proves the features.
            swapped[quarter] = unsafe { _mm256_permute4x64_epi64::<0xd8>(swapped[quarter]) };
        }
        whole(swapped)
    }

    /// Lanes outside `mask` read what the first inside it does.
    ///
    /// # Safety
    /// `mask` is not empty, and `bytes` are readable at the offset of each of its lanes.
    #[inline(always)]
    unsafe fn gather_all(self, start: *const u8, bytes: u32, offsets: &Lanes, mask: Mask) -> Lanes {
        let mut offsets = offsets;
        let filled;
        if mask != ALL {
            filled = self.select(mask, offsets, &Lanes::splat(offsets[first_lane(mask)]));
            offsets = &filled;
        }
        let mut quads = [[0; 4]; 8];
        for quad in 0..8 {
            let offsets = &offsets.0.as_chunks().0[quad];
            // SAFETY: `self` proves the features, and each offset is that of a lane of the mask.
            quads[quad] = unsafe {
                transmute::<__m128i, [u32; 4]>(match bytes {
                    1 => gather_bytes(start, offsets),
                    2 => gather_halves(start, offsets),
                    _ => gather_words(start, offsets),
                })
            };
        }
        self.concatenate(quads)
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

with_features!(
    Avx2,
    /// Hides that the vectors are outcomes of comparisons, which the compiler would pack and unpack.
    #[inline]
    unsafe fn opaque([mut a, mut b, mut c, mut d]: [__m256i; 4]) -> [__m256i; 4] {
        // SAFETY: it is only a comment.
        unsafe {
            std::arch::asm!(
                "/* {} {} {} {} */",
                inout(ymm_reg) a, inout(ymm_reg) b, inout(ymm_reg) c, inout(ymm_reg) d,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        [a, b, c, d]
    }
);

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

impl Quads for Avx2 {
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
        // SAFETY: `self` proves the features, and both types are 128 bytes of plain numbers.
        unsafe {
            let [a, b, c, d] = transmute::<Lanes, [__m256; 4]>(*values);
            // Packing first would take fewer instructions, but twice as long to reach a branch.
            let low = _mm256_movemask_ps(a) | _mm256_movemask_ps(b) << 8;
            (low | _mm256_movemask_ps(c) << 16 | _mm256_movemask_ps(d) << 24) as Mask
        }
    }

    #[inline(always)]
    fn all(self, mask: Mask, mut holds: impl FnMut(usize) -> bool) -> bool {
        let outcomes = Lanes::from_fn(
            #[inline(always)]
            |lane| if holds(lane) { !0 } else { 0 },
        );
        // SAFETY: `self` proves the features.
        let [a, b, c, d] = unsafe { opaque(quarters(&outcomes)) };
        // SAFETY: `self` proves the features.
        let everywhere = unsafe {
            _mm256_movemask_epi8(_mm256_and_si256(_mm256_and_si256(a, b), _mm256_and_si256(c, d)))
                == -1
        };
        everywhere || mask & !self.signs(&whole([a, b, c, d])) == 0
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
    fn concatenate(self, quads: [[u32; 4]; 8]) -> Lanes {
        // SAFETY: `self` proves the features, and both types are plain integers.
        unsafe {
            let [a, b, c, d, e, f, g, h] = transmute::<[[u32; 4]; 8], [__m128i; 8]>(quads);
            whole([
                _mm256_set_m128i(b, a),
                _mm256_set_m128i(d, c),
                _mm256_set_m128i(f, e),
                _mm256_set_m128i(h, g),
            ])
        }
    }

    #[inline(always)]
    fn histogram(self, bins: &Lanes, mask: Mask) -> [u8; 32] {
        // The 32 bytes from `31 - bin` on have their 1 at `bin`, and those from 32 on have none.
        const ONE_HOT: &[u8; 64] = &{
            let mut bytes = [0; 64];
            bytes[31] = 1;
            bytes
        };
        let starts = self.select(mask, &Lanes::from_fn(|lane| !bins[lane] % 32), &Lanes::splat(32));
        // Loads fetch the starts sooner than extracting them from vectors would.
        let starts = std::hint::black_box(&starts);
        // SAFETY: `self` proves the features, and no start is past 32.
        unsafe {
            let mut counts = _mm256_setzero_si256();
            for lane in 0..32 {
                let one = _mm256_loadu_si256(ONE_HOT.as_ptr().add(starts[lane] as usize).cast());
                counts = _mm256_add_epi8(counts, one);
            }
            transmute(counts)
        }
    }

    #[inline(always)]
    fn repeats(self, keys: &Lanes) -> Mask {
        if let Some(repeated) = self.repeats_by_low_bits(keys) {
            return repeated;
        }
        let keys = quarters(keys);
        let mut repeated = quarters(&Lanes::splat(0));
        // SAFETY: `self` proves the features.
        unsafe {
            let numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            for lower in 0..8 {
                let index = _mm256_set1_epi32(lower);
                for from in 0..4 {
                    let key = _mm256_permutevar8x32_epi32(keys[from], index);
                    for quarter in from..4 {
                        let mut equal = _mm256_cmpeq_epi32(keys[quarter], key);
                        if quarter == from {
                            equal = _mm256_and_si256(equal, _mm256_cmpgt_epi32(numbers, index));
                        }
                        // A sum, as the compiler would pack and unpack the masks of an `or`.
                        repeated[quarter] = _mm256_add_epi32(repeated[quarter], equal);
                    }
                }
            }
        }
        self.signs(&whole(repeated))
    }

    #[inline(always)]
    fn join(self, low: &Lanes, high: &Lanes) -> Lanes<u64> {
        self.join_unordered(&self.swap_middles(low), &self.swap_middles(high))
    }

    #[inline(always)]
    fn split(self, pairs: &Lanes<u64>) -> [Lanes; 2] {
        let [low, high] = self.split_unordered(pairs);
        [self.swap_middles(&low), self.swap_middles(&high)]
    }

    #[inline(always)]
    fn join_unordered(self, low: &Lanes, high: &Lanes) -> Lanes<u64> {
        let (low, high) = (quarters(low), quarters(high));
        let mut pairs = [[low[0]; 2]; 4];
        // SAFETY: `self` proves the features, and both types are 256 bytes of plain numbers.
        unsafe {
            for quarter in 0..4 {
                let (low, high) = (low[quarter], high[quarter]);
                pairs[quarter] =
                    [_mm256_unpacklo_epi32(low, high), _mm256_unpackhi_epi32(low, high)];
            }
            transmute(pairs)
        }
    }

    #[inline(always)]
    fn split_unordered(self, pairs: &Lanes<u64>) -> [Lanes; 2] {
        let (mut low, mut high) = (quarters(&Lanes::splat(0)), quarters(&Lanes::splat(0)));
        // SAFETY: `self` proves the features, and both types are 256 bytes of plain numbers.
        unsafe {
            let pairs = transmute::<Lanes<u64>, [[__m256; 2]; 4]>(*pairs);
            for quarter in 0..4 {
                let [a, b] = pairs[quarter];
                low[quarter] = _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(a, b));
                high[quarter] = _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(a, b));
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
    unsafe fn load_row(self, row: *const u8, mask: Mask) -> Lanes {
        let mut words = quarters(&Lanes::splat(0));
        // SAFETY: `self` proves the features, and only the words of `mask` are read.
        unsafe {
            if mask == ALL {
                for quarter in 0..4 {
                    words[quarter] = load_8(row.add(32 * quarter));
                }
            } else {
                for quarter in 0..4 {
                    words[quarter] = load_masked_8(
                        row.wrapping_add(32 * quarter),
                        self.sign_bits(mask, quarter),
                    );
                }
            }
        }
        whole(words)
    }

    #[inline(always)]
    unsafe fn store_row(self, row: *mut u8, mask: Mask, words: &Lanes) {
        // SAFETY: `self` proves the features, and only the words of `mask` are written.
        unsafe {
            if mask == ALL {
                for quarter in 0..4 {
                    store_8(row.add(32 * quarter), quarters(words)[quarter]);
                }
            } else {
                let mut rest = mask;
                for quarter in 0..4 {
                    if (mask >> (8 * quarter)) as u8 == u8::MAX {
                        store_8(row.add(32 * quarter), quarters(words)[quarter]);
                        rest &= !(0xff << (8 * quarter));
                    }
                }
                // AMD's masked stores are slower than this.
                for lane in lanes_of(rest) {
                    racy::store(row.add(4 * lane), 4, words[lane].into());
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn gather<const N: usize>(
        self,
        start: *const u8,
        offsets: &Lanes,
        mask: Mask,
    ) -> [Lanes; N] {
        // SAFETY: the same contract.
        unsafe {
            // To gather a word at a time would tear a lane's value.
            if N > 1 || mask.count_ones() <= FEW_LANES {
                return gather_by_lane(self, start, offsets, mask);
            }
            [self.gather_all(start, 4, offsets, mask); N]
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
        // SAFETY: the same contract.
        unsafe {
            match bytes {
                _ if mask.count_ones() <= FEW_LANES => {
                    gather_parts_by_lane(start, bytes, offsets, mask)
                }
                1 => self.gather_all(start, 1, offsets, mask),
                _ => self.gather_all(start, 2, offsets, mask),
            }
        }
    }
}
