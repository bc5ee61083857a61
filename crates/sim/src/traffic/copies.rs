//! `LDGSTS`, which copies from global `sources` to `offsets` in shared memory. The lanes that are
//! on but do not read write zeros.

use lanes::{Lanes, Mask, Simd, WIDTH, first_lane, lanes_of};

use super::banks::ROW_BYTES;
use super::counts::{Traffic, distinct};
use super::sectors::SECTOR_BYTES;

/// What each lane moves past the cache: half a sector.
const PIECE_BYTES: u32 = 16;

/// One issue's lanes.
#[derive(Clone, Copy)]
pub struct Copying<'a> {
    pub sources: &'a Lanes<u64>,
    pub offsets: &'a Lanes,
    pub on: Mask,
    /// Of those that are on.
    pub read: Mask,
}

impl Copying<'_> {
    #[inline(always)]
    pub fn through_cache(self, simd: impl Simd, bytes: u32) -> Traffic {
        Traffic::global(simd, self.sources, self.read, bytes) + self.over_banks(bytes)
    }

    /// With `BYPASS`. A sector is fetched once for each place that it goes to. A wavefront takes
    /// sectors from one line to one row, if it fills the same halves of each and keeps their order
    /// round the row, forwards or backwards. Zeros, as with `ZFILL`, take a second pass.
    #[inline(always)]
    pub fn past_cache(self, simd: impl Simd, pads: bool) -> Traffic {
        // Of the lanes that write one place, the lowest is served.
        let lowest = 1 << first_lane(self.read);
        let served = self.read & (distinct(simd, self.offsets, self.read).0 | lowest);
        let (sectors, wavefronts) = self.deliveries(served);
        let fetching = Traffic::of_sectors(sectors, served, PIECE_BYTES)
            + Traffic::of_wavefronts(wavefronts, served, PIECE_BYTES);
        if pads || self.read != self.on {
            fetching + self.over_banks(PIECE_BYTES)
        } else {
            fetching
        }
    }

    /// Data passes through the banks at both ends, so a lane waits for each of its group that has
    /// its column at either.
    #[inline(never)]
    fn over_banks(self, bytes: u32) -> Traffic {
        let Copying { sources, offsets, on, read } = self;
        let shift = bytes.max(4).ilog2();
        let within_group = (ROW_BYTES >> shift) as usize - 1;
        let column = |lane: usize, address: u32| {
            (lane & !within_group | (address >> shift) as usize & within_group) % WIDTH
        };
        let (mut readers, mut writers) = ([0; WIDTH], [0; WIDTH]);
        for lane in 0..WIDTH {
            readers[column(lane, sources[lane] as u32)] |= read & 1 << lane;
            writers[column(lane, offsets[lane])] |= on & 1 << lane;
        }
        let mut depths = [0; WIDTH];
        for lane in lanes_of(on) {
            let reading = readers[column(lane, sources[lane] as u32)] * (read >> lane & 1);
            let depth = &mut depths[lane & !within_group];
            *depth = (reading | writers[column(lane, offsets[lane])]).count_ones().max(*depth);
        }
        Traffic::of_wavefronts(depths.iter().sum(), on, bytes)
    }

    /// The sectors and the wavefronts that bring the pieces of the lanes that are `served`.
    #[inline(never)]
    fn deliveries(self, served: Mask) -> (u32, u32) {
        let (mut sectors, mut wavefronts, mut left) = (0, 0, served);
        // The line, the row, and whether the halves of a sector change places.
        let state_space = |lane: usize| {
            let (source, offset) = (self.sources[lane], self.offsets[lane]);
            let swaps = (source as u32 ^ offset) & PIECE_BYTES;
            (source / u64::from(ROW_BYTES), offset / ROW_BYTES, swaps)
        };
        let sector = |address: u32| (address % ROW_BYTES / SECTOR_BYTES) as usize;
        while left != 0 {
            let taken = state_space(first_lane(left));
            // By the sector of the line and that of the row: a bit for each half.
            let mut halves = [[0; 4]; 4];
            for lane in lanes_of(left).filter(|&lane| state_space(lane) == taken) {
                let source = self.sources[lane] as u32;
                halves[sector(source)][sector(self.offsets[lane])] |=
                    1 << (source / PIECE_BYTES % 2);
                left &= !(1 << lane);
            }
            // By those bits: a bit for each turn of the row that is needed.
            let (mut forwards, mut backwards) = ([0u8; 4], [0u8; 4]);
            for from in 0..4 {
                for to in 0..4 {
                    let halves = halves[from][to];
                    sectors += u32::from(halves != 0);
                    forwards[halves] |= 1 << ((4 + to - from) % 4);
                    backwards[halves] |= 1 << ((to + from) % 4);
                }
            }
            for halves in 1..4 {
                wavefronts += forwards[halves].count_ones().min(backwards[halves].count_ones());
            }
        }
        (sectors, wavefronts)
    }
}
