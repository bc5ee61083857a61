//! What each load and store remembers of how its lanes' addresses lay: an inline cache for shapes.
//!
//! An instruction mostly has one pattern in every warp, and only its origin moves. One vector
//! comparison then shows that the pattern still holds, one scalar check bounds all its lanes, and
//! its traffic is known. A pattern is only a hint: it is compared with the addresses on every use.

use lanes::{ALL, Lanes, Mask, Simd, first_lane, lanes_of};

use super::counts::Traffic;
use super::sectors::SECTOR_BYTES;

/// Sites share the patterns by their numbers, so that a large kernel does not take long to start.
const PATTERNS: usize = 256;
/// Lanes further apart than this make no pattern.
const LONGEST_DISTANCE: u32 = 1 << 28;
const MOST_PATIENCE: u16 = 256;

/// The best way to move a pattern's data.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Layout {
    /// All lanes have one address.
    Uniform,
    /// Each lane follows the one before.
    Linear,
    /// Each eight lanes have one address, as where a block is 8 or 16 threads wide.
    UniformEights,
    /// Each four lanes hold four consecutive words.
    LinearFours,
    Scattered,
}

#[derive(Clone, Copy)]
pub(crate) struct AccessPattern {
    /// Bytes from the origin to each lane of `lanes`: multiples of the access's width.
    pub distances: Lanes,
    /// Bytes from the origin to the end of the last lane's.
    pub extent: u32,
    pub layout: Layout,
    /// No two lanes share a sector, wherever the origin lies.
    pub is_sparse: bool,
    /// The low word of the last origin.
    last: u32,
    /// The traffic of one access, and all else that this depends on.
    pub traffic: (TrafficKey, Traffic),
    site: u32,
    /// All, unless the layout is `Scattered`.
    lanes: Mask,
    /// Whether it held at the last access.
    held: bool,
    /// Misses less hits, as in a majority vote. It is replaced when they reach `patience`.
    misses: u16,
    patience: u16,
}

/// The lanes that were on, and the origin's space and alignment.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct TrafficKey(u64);

/// The addresses of one access, less the instruction's offset.
#[derive(Clone, Copy)]
pub(crate) struct Bases<'a> {
    pub low: &'a Lanes,
    /// `None` in a space of 32 bits.
    pub high: Option<&'a Lanes>,
    /// Not empty.
    pub on: Mask,
}

/// One worker's.
#[derive(Default)]
pub(crate) struct AccessPatterns(Vec<AccessPattern>);

impl TrafficKey {
    /// Sectors repeat after 32 bytes, and banks only rotate when all lanes move by whole words.
    #[inline(always)]
    pub fn new(on: Mask, origin: u64, is_shared: bool) -> TrafficKey {
        let phase = if is_shared { 32 | (origin % 4) } else { origin % u64::from(SECTOR_BYTES) };
        TrafficKey(phase << 32 | u64::from(on))
    }
}

impl AccessPatterns {
    /// The site's pattern and the base at its origin, if the pattern holds.
    #[inline(always)]
    pub fn look_up(
        &mut self,
        simd: impl Simd,
        site: u32,
        bases: Bases,
    ) -> Option<(&mut AccessPattern, u64)> {
        let pattern = self.0.get_mut(site as usize % PATTERNS)?;
        let origin = pattern.origin(simd, site, bases);
        pattern.held = origin.is_some();
        pattern.misses = pattern.misses.saturating_sub(pattern.held.into());
        Some((pattern, origin?))
    }

    /// Follows a `look_up` of the same access, and replaces a pattern that keeps missing. One odd
    /// warp does not evict a pattern, and a site that has none tries ever less often.
    #[inline(always)]
    pub fn update(
        &mut self,
        simd: impl Simd,
        site: u32,
        bases: Bases,
        bytes: u32,
    ) -> Option<(&mut AccessPattern, u64)> {
        let index = site as usize % PATTERNS;
        if index >= self.0.len() {
            self.0.resize(index + 1, AccessPattern::none());
        }
        let pattern = &mut self.0[index];
        if !pattern.held {
            pattern.misses += 1;
            if pattern.misses < pattern.patience {
                return None;
            }
            (pattern.misses, pattern.patience) = (0, MOST_PATIENCE.min(2 * pattern.patience));
            pattern.learn(site, bases, bytes);
        }
        let origin = pattern.origin(simd, site, bases)?;
        Some((pattern, origin))
    }
}

impl AccessPattern {
    /// Bytes from the last access to this one, and so most likely from this one to the next.
    #[inline(always)]
    pub fn advance_to(&mut self, origin: u64) -> isize {
        (origin as u32).wrapping_sub(std::mem::replace(&mut self.last, origin as u32)) as i32
            as isize
    }

    fn none() -> AccessPattern {
        AccessPattern {
            distances: Lanes::splat(0),
            extent: 0,
            layout: Layout::Scattered,
            is_sparse: false,
            last: 0,
            traffic: Default::default(),
            site: 0,
            lanes: 0,
            held: false,
            misses: 0,
            patience: 2,
        }
    }

    #[inline(always)]
    fn origin(&self, simd: impl Simd, site: u32, Bases { low, high, on }: Bases) -> Option<u64> {
        if (self.site != site) | (on & !self.lanes != 0) {
            return None;
        }
        let first = first_lane(on);
        let origin = low[first].wrapping_sub(self.distances[first]);
        let upper = high.map_or(0, |high| high[first]);
        let holds = simd.all(
            on,
            #[inline(always)]
            |lane| {
                let same_upper = if let Some(high) = high { high[lane] == upper } else { true };
                (low[lane].wrapping_sub(self.distances[lane]) == origin) & same_upper
            },
        );
        // Low words that had wrapped would seem near, with the same high word.
        let wraps = high.is_some() & (origin > !self.extent);
        (holds && !wraps).then_some(u64::from(upper) << 32 | u64::from(origin))
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, site: u32, Bases { low, on, .. }: Bases, bytes: u32) {
        let least = lanes_of(on).map(|lane| low[lane]).min().unwrap_or(0);
        let actual = Lanes::from_fn(|lane| if on >> lane & 1 == 0 { 0 } else { low[lane] - least });
        let all = |holds: &dyn Fn(usize) -> bool| lanes_of(on).all(holds);
        if !all(&|lane| actual[lane] < LONGEST_DISTANCE && actual[lane].is_multiple_of(bytes)) {
            return;
        }
        let linear = Lanes::from_fn(|lane| bytes * lane as u32);
        let (layout, distances, lanes) = if all(&|lane| actual[lane] == 0) {
            (Layout::Uniform, actual, ALL)
        } else if all(&|lane| actual[lane] + linear[first_lane(on)] == linear[lane]) {
            (Layout::Linear, linear, ALL)
        } else if on != ALL || bytes < 4 {
            (Layout::Scattered, actual, on)
        } else if all(&|lane| actual[lane] == actual[lane & !7]) {
            (Layout::UniformEights, actual, ALL)
        } else if bytes == 4 && all(&|lane| actual[lane] == actual[lane & !3] + linear[lane % 4]) {
            (Layout::LinearFours, actual, ALL)
        } else {
            (Layout::Scattered, actual, ALL)
        };
        let extent = distances.0.into_iter().max().unwrap_or(0) + bytes;
        let ascending = lanes_of(lanes).map(|lane| distances[lane]);
        let is_sparse = ascending.is_sorted_by(|lower, higher| lower + SECTOR_BYTES <= *higher);
        let traffic = Default::default();
        *self =
            AccessPattern { distances, extent, layout, is_sparse, traffic, site, lanes, ..*self };
    }
}

#[cfg(test)]
mod tests {
    use lanes::Portable;

    use super::*;

    /// Plays one access of words, and returns the layout and origin that were known for it.
    fn access(
        patterns: &mut AccessPatterns,
        on: Mask,
        address: impl Fn(u32) -> u32,
    ) -> Option<(Layout, u64)> {
        let (low, high) = (Lanes::from_fn(|lane| address(lane as u32)), Lanes::splat(0));
        let bases = Bases { low: &low, high: Some(&high), on };
        let known = patterns.look_up(Portable, 3, bases).map(|(it, origin)| (it.layout, origin));
        patterns.update(Portable, 3, bases, 4);
        known
    }

    #[test]
    fn a_pattern_is_learnt_and_follows_its_origin() {
        type Distance = fn(u32) -> u32;
        let cases: [(Distance, _); 5] = [
            (|_| 0, Layout::Uniform),
            (|lane| 4 * lane, Layout::Linear),
            (|lane| 64 * (lane / 16), Layout::UniformEights),
            (|lane| 4 * (lane % 16) + 4000 * (lane / 16), Layout::LinearFours),
            (|lane| 132 * (31 - lane), Layout::Scattered),
        ];
        for (distance, layout) in cases {
            let patterns = &mut AccessPatterns::default();
            let known = [64, 128, 1024].map(|at| access(patterns, ALL, |lane| at + distance(lane)));
            assert_eq!(known, [None, None, Some((layout, 1024))]);
        }
    }

    #[test]
    fn an_odd_warp_misses_and_evicts_nothing() {
        let patterns = &mut AccessPatterns::default();
        for _ in 0..3 {
            access(patterns, 0xff00, |lane| 4 * lane);
        }
        assert_eq!(access(patterns, ALL, |lane| 4 * lane.min(30)), None);
        assert_eq!(access(patterns, 0b110, |lane| 40 + 4 * lane), Some((Layout::Linear, 40)));
        assert_eq!(access(patterns, ALL, |lane| (4 * lane).wrapping_sub(8)), None);
    }
}
