//! The bytes that one lane's access was checked for, and the ways to read and change them.
//!
//! A location borrows the spaces that gave it, so it cannot outlive its bytes. In global memory,
//! its accesses are single-copy atomic up to 16 bytes, as PTX asks of strong ones.

use std::marker::PhantomData;

use lanes::racy;

use crate::Space;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Location<'a> {
    start: *mut u8,
    /// Bytes from one word to the next.
    stride: isize,
    space: Space,
    bytes: u32,
    spaces: PhantomData<&'a ()>,
}

impl Location<'_> {
    /// # Safety
    /// While the location lives, its bytes are readable and, unless constant, writable. In global
    /// memory they are contiguous, and aligned to their width or to 16.
    #[inline(always)]
    pub unsafe fn new(start: *mut u8, stride: isize, space: Space, bytes: u32) -> Self {
        Location { start, stride, space, bytes, spaces: PhantomData }
    }

    pub fn space(self) -> Space {
        self.space
    }

    /// Reads the bytes into as many words as they fill, with zeros above them.
    #[inline]
    pub fn read(self) -> [u32; 8] {
        let mut words = [0; 8];
        // SAFETY: each access lies within the location, and one of 16 bytes is aligned.
        unsafe {
            match (self.bytes, self.space) {
                (1 | 2 | 4, _) | (8, Space::Global) => {
                    let pair = racy::load(self.start, self.bytes);
                    [words[0], words[1]] = [pair as u32, (pair >> 32) as u32];
                }
                (16 | 32, Space::Global) => {
                    for (index, quad) in (0..self.bytes as usize / 16).zip(words.as_chunks_mut().0)
                    {
                        *quad = split(racy::load_128(self.start.add(16 * index)));
                    }
                }
                _ => {
                    for (index, word) in (0..self.bytes as isize / 4).zip(&mut words) {
                        *word = racy::load(self.start.offset(index * self.stride), 4) as u32;
                    }
                }
            }
        }
        words
    }

    #[inline]
    pub fn write(self, words: &[u32]) {
        assert!(self.space != Space::Constant);
        // SAFETY: as for `read`, and the location is not constant.
        unsafe {
            match (self.bytes, self.space) {
                (1 | 2 | 4, _) => racy::store(self.start, self.bytes, words[0].into()),
                (8, Space::Global) => racy::store(self.start, 8, join(&words[..2]) as u64),
                (16 | 32, Space::Global) => {
                    for (index, quad) in (0..self.bytes as usize / 16).zip(words.chunks(4)) {
                        racy::store_128(self.start.add(16 * index), join(quad));
                    }
                }
                _ => {
                    for (index, &word) in (0..self.bytes as isize / 4).zip(words) {
                        racy::store(self.start.offset(index * self.stride), 4, word.into());
                    }
                }
            }
        }
    }

    /// Replaces 4, 8 or 16 bytes by `change` of them, and returns what was there.
    #[inline]
    pub fn update(self, change: impl Fn(u128) -> u128) -> u128 {
        let narrow = |old: u64| change(old.into()) as u64;
        match (self.bytes, self.space) {
            (4, _) => self.update_narrow::<1>(narrow).into(),
            (8, _) => self.update_narrow::<2>(narrow).into(),
            // SAFETY: the location is global, and so writable and aligned.
            (16, Space::Global) => unsafe { racy::update_128(self.start, change) },
            _ => {
                let old = join(&self.read()[..4]);
                self.write(&split(change(old)));
                old
            }
        }
    }

    /// As `update`, for a location of one or two `WORDS`.
    #[inline(always)]
    fn update_narrow<const WORDS: usize>(self, change: impl Fn(u64) -> u64) -> u64 {
        assert!(matches!(WORDS, 1 | 2) && self.bytes as usize == 4 * WORDS);
        if self.space == Space::Global {
            // SAFETY: the location is global, and so writable and aligned.
            return unsafe { racy::update(self.start, self.bytes, change) };
        }
        // No other thread sees the other spaces.
        let [low, high, ..] = self.read();
        let old = u64::from(high) << 32 | u64::from(low);
        let new = change(old);
        self.write(&[new as u32, (new >> 32) as u32]);
        old
    }
}

#[inline(always)]
fn split(quad: u128) -> [u32; 4] {
    [quad as u32, (quad >> 32) as u32, (quad >> 64) as u32, (quad >> 96) as u32]
}

#[inline(always)]
fn join(words: &[u32]) -> u128 {
    words.iter().rfold(0, |high, &word| high << 32 | u128::from(word))
}
