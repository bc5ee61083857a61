//! Every path that this CPU has, against the plain meaning of each operation.

use lanes::next_to_store;
use lanes::rows;
use lanes::{ALL, Job, Lanes, Mask, Path, Simd, WIDTH, lanes_of};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const WORDS: usize = 512;

#[derive(Clone, Debug)]
struct Case {
    a: Lanes,
    b: Lanes,
    mask: Mask,
    /// Each lane's element of an array.
    places: Lanes,
}

fn lanes(word: impl Strategy<Value = u32>) -> impl Strategy<Value = Lanes> {
    prop::collection::vec(word, WIDTH).prop_map(|words| Lanes::from_fn(|lane| words[lane]))
}

fn cases() -> impl Strategy<Value = Case> {
    let word = || prop_oneof![any::<u32>(), Just(0), Just(!0), Just(1 << 31), Just(0x7f80_0000)];

    let strided = (0..20u32, 0..3u32, 1..33usize).prop_map(|(start, stride, period)| {
        Lanes::from_fn(|lane| start + stride * (lane % period) as u32)
    });
    let contiguous = (0..90u32).prop_map(|start| Lanes::from_fn(|lane| start + lane as u32));
    let places = prop_oneof![lanes(0..128u32), strided, contiguous];
    let mask =
        prop_oneof![any::<Mask>(), Just(ALL), Just(0), (0..32).prop_map(|lane| 1u32 << lane)];
    (lanes(word()), lanes(word()), mask, places).prop_map(|(a, b, mask, places)| Case {
        a,
        b,
        mask,
        places,
    })
}

impl Case {
    fn is_on(&self, lane: usize) -> bool {
        self.mask >> lane & 1 != 0
    }

    fn arithmetic(&self, simd: impl Simd) {
        let Case { a, b, mask, .. } = *self;
        let selected = Lanes::from_fn(|lane| if self.is_on(lane) { a[lane] } else { b[lane] });
        let mut stored = b;
        simd.store(mask, &a, &mut stored);
        assert_eq!((simd.select(mask, &a, &b), stored), (selected, selected));
        assert_eq!(simd.expand(mask), Lanes::from_fn(|lane| if self.is_on(lane) { !0 } else { 0 }));
        assert_eq!(simd.signs(&a), (0..WIDTH).map(|lane| a[lane] >> 31 << lane).sum::<Mask>());
        assert_eq!(simd.permute(&a, &b), Lanes::from_fn(|lane| a[b[lane] as usize % WIDTH]));
        let spaced = |op: u32| Lanes::from_fn(|lane| a[0].wrapping_add(op * self.places[lane]));
        for keys in [a, self.places, spaced(1 << 7), spaced(1 << 8), spaced(1 << 16)] {
            let repeats = (0..WIDTH).filter(|&lane| keys.0[..lane].contains(&keys[lane]));
            assert_eq!(simd.repeats(&keys), repeats.map(|lane| 1 << lane).sum::<Mask>());
        }
        let few = simd.select(mask, &a, &Lanes::splat(0));
        assert_eq!(simd.any_nan(&few), few.0.iter().any(|&bits| f32::from_bits(bits).is_nan()));
        let words =
            |whole: Lanes<u64>| [0, 32].map(|by| Lanes::from_fn(|lane| (whole[lane] >> by) as u32));
        let unsigned = Lanes::from_fn(|lane| u64::from(a[lane]) * u64::from(b[lane]));
        let signed = Lanes::from_fn(|lane| (a[lane] as i32 as i64 * b[lane] as i32 as i64) as u64);
        assert_eq!(simd.split(&signed), words(signed));
        assert_eq!(simd.join(&words(signed)[0], &words(signed)[1]), signed);
        assert_eq!(simd.multiply_wide::<false>(&a, &b), words(unsigned));
        assert!(simd.all(self.mask, |lane| self.is_on(lane)));
        assert_eq!(simd.all(self.mask, |lane| lane != 9), !self.is_on(9));
        assert_eq!(simd.split_unordered(&simd.join_unordered(&a, &b)), [a, b]);
        let in_bin =
            |bin| lanes_of(self.mask).filter(|&lane| a[lane] as usize % WIDTH == bin).count();
        assert_eq!(simd.histogram(&a, self.mask), std::array::from_fn(|bin| in_bin(bin) as u8));
        assert_eq!(simd.multiply_wide::<true>(&a, &b), words(signed));
    }

    fn reads<const N: usize>(&self, simd: impl Simd) {
        let memory: [u32; WORDS] = std::array::from_fn(|at| at as u32);
        let start = memory.as_ptr().cast();
        let offsets = Lanes::from_fn(|lane| 4 * N as u32 * self.places[lane]);
        let in_eights = Lanes::from_fn(|lane| offsets[lane & !7]);
        let in_fours = Lanes::from_fn(|lane| offsets[lane & !3] % 128 + 4 * (lane as u32 % 4));
        // SAFETY: every offset lies within the memory.
        let (gathered, eights, fours, side_by_side) = unsafe {
            (
                simd.gather::<N>(start, &offsets, self.mask),
                rows::load_eights::<N>(simd, start, &in_eights),
                rows::load_fours(simd, start, &in_fours),
                rows::load_side_by_side::<N>(simd, start),
            )
        };
        for (lane, word) in
            lanes_of(self.mask).flat_map(|lane| (0..N).map(move |word| (lane, word)))
        {
            assert_eq!(gathered[word][lane], offsets[lane] / 4 + word as u32);
            assert_eq!(eights[word][lane], in_eights[lane] / 4 + word as u32);
            assert_eq!(fours[lane], in_fours[lane] / 4);
            assert_eq!(side_by_side[word][lane] as usize, N * lane + word);
        }
    }

    fn scatters<const N: usize>(&self, simd: impl Simd) {
        let words: [Lanes; N] =
            std::array::from_fn(|word| Lanes::from_fn(|lane| (4 * lane + word + 1) as u32));
        let (mut expected, mut memory, mut left) = ([0; WORDS], [0; WORDS], self.mask);
        while left != 0 {
            let lane = next_to_store(left, N);
            left &= !(1 << lane);
            expected[N * self.places[lane] as usize..][..N]
                .copy_from_slice(&words.map(|word| word[lane]));
        }
        let offsets = Lanes::from_fn(|lane| 4 * N as u32 * self.places[lane]);
        // SAFETY: every offset lies within the memory.
        unsafe { simd.scatter(memory.as_mut_ptr().cast(), &offsets, self.mask, words.each_ref()) };
        assert_eq!(memory, expected);
        // SAFETY: the memory has four rows.
        unsafe { rows::store_side_by_side(simd, memory.as_mut_ptr().cast(), words.each_ref()) };
        assert!((0..N * WIDTH).all(|at| memory[at] == words[at % N][at / N]));
    }

    fn moves_a_row(&self, simd: impl Simd) {
        let mut row = self.b;
        // SAFETY: the row has 32 words.
        let read = unsafe {
            simd.store_row(row.0.as_mut_ptr().cast(), self.mask, &self.a);
            simd.load_row(row.0.as_ptr().cast(), self.mask)
        };
        assert_eq!(row, simd.select(self.mask, &self.a, &self.b));
        assert_eq!(read, simd.select(self.mask, &self.a, &Lanes::splat(0)));
    }

    fn moves_parts(&self, simd: impl Simd, bytes: usize) {
        let mut memory = [0u8; 2 * WIDTH];
        // SAFETY: the memory has two bytes for each lane.
        let read = unsafe {
            rows::store_parts(simd, memory.as_mut_ptr(), bytes as u32, &self.a);
            rows::load_parts(simd, memory.as_ptr(), bytes as u32)
        };
        let reversed = Lanes::from_fn(|lane| (bytes * (WIDTH - 1 - lane)) as u32);
        // SAFETY: as above.
        let gathered =
            unsafe { simd.gather_parts(memory.as_ptr(), bytes as u32, &reversed, self.mask) };
        assert!(lanes_of(self.mask).all(|lane| gathered[lane] == read[WIDTH - 1 - lane]));
        for lane in 0..WIDTH {
            assert_eq!(memory[bytes * lane..][..bytes], self.a[lane].to_le_bytes()[..bytes]);
            assert_eq!(read[lane], self.a[lane] % (1 << (8 * bytes)));
        }
    }
}

impl Job for &Case {
    type Output = ();

    fn run<S: Simd>(self, simd: S) {
        self.arithmetic(simd);
        self.reads::<1>(simd);
        self.reads::<2>(simd);
        self.reads::<4>(simd);
        self.scatters::<1>(simd);
        self.scatters::<2>(simd);
        self.scatters::<4>(simd);
        self.moves_a_row(simd);
        self.moves_parts(simd, 1);
        self.moves_parts(simd, 2);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn each_path_gives_the_plain_results(case in cases()) {
        Path::available().into_iter().for_each(|path| path.run(&case));
    }
}
