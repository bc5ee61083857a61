//! Bytes that several threads may read and write at once.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Past its end, reads give zeros and writes do nothing. Only a tolerated overrun gets there.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    pub words: Vec<AtomicU32>,
    /// The bytes of the last word that are not part of it.
    padding: usize,
}

impl Buffer {
    pub fn zeroed(words: usize) -> Buffer {
        std::iter::repeat_n(0, words).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Buffer {
        let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        let padding = bytes.len().next_multiple_of(4) - bytes.len();
        Buffer { padding, ..bytes.chunks(4).map(word).collect() }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        4 * self.words.len() - self.padding
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> u32 {
        self.words.get(index).map_or(0, |word| word.load(Relaxed))
    }

    #[inline(always)]
    pub fn set(&self, index: usize, value: u32) {
        if let Some(word) = self.words.get(index) {
            word.store(value, Relaxed);
        }
    }

    /// Up to four bytes from any address, zero-extended.
    #[inline(always)]
    pub fn read(&self, address: u32, size: u32) -> u32 {
        let (index, shift) = (address as usize / 4, address % 4 * 8);
        let next = if shift + 8 * size > 32 { self.get(index + 1) << (32 - shift) } else { 0 };
        (self.get(index) >> shift | next) & u32::MAX >> (32 - 8 * size)
    }

    /// Leaves the bytes around it alone, even if another thread is writing them.
    #[inline(always)]
    pub fn write(&self, address: u32, size: u32, value: u32) {
        let (index, shift) = (address as usize / 4, address % 4 * 8);
        if (size, shift) == (4, 0) {
            return self.set(index, value);
        }
        let (mask, bits) = (((1u64 << (8 * size)) - 1) << shift, u64::from(value) << shift);
        for (word, down) in self.words.iter().skip(index).zip([0, 32]) {
            let (mask, bits) = ((mask >> down) as u32, (bits >> down) as u32);
            if mask != 0 {
                word.update(Relaxed, Relaxed, |old| old & !mask | bits & mask);
            }
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let all = self.words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes());
        all.take(self.size()).collect()
    }
}

impl FromIterator<u32> for Buffer {
    fn from_iter<I: IntoIterator<Item = u32>>(words: I) -> Buffer {
        Buffer { words: words.into_iter().map(AtomicU32::new).collect(), padding: 0 }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Buffer {
        let words = self.words.iter().map(|word| word.load(Relaxed));
        Buffer { padding: self.padding, ..words.collect() }
    }
}
