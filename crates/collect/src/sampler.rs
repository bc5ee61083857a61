//! Which warps are looked at closely: a stratified sample, one from each stride of consecutive
//! numbers. It never depends on time or on worker threads.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    CountsOnly,
    /// With traces, a grid map and what-ifs, for a sample of launches and warps.
    Full,
}

/// Picks one number in each stride, at a scattered offset so as not to fall in step with the data.
#[derive(Clone, Copy)]
pub(crate) struct Sampler {
    pub stride: u64,
}

impl Sampler {
    /// Picks about `wanted` of the numbers below `all`.
    pub fn new(all: u64, wanted: u64) -> Sampler {
        Sampler { stride: all.div_ceil(wanted) }
    }

    pub fn picks(self, number: u64) -> bool {
        self.pick_near(number) == number
    }

    /// Those below `all`.
    pub fn all_picks(self, all: u64) -> impl Iterator<Item = u64> {
        let strides = (0..all).step_by(self.stride as usize);
        strides.map(move |first| self.pick_near(first)).filter(move |&pick| pick < all)
    }

    /// The pick of `number`'s stride if that is still to come, and otherwise the start of the next.
    pub fn next_candidate(self, number: u64) -> u64 {
        Some(self.pick_near(number))
            .filter(|&pick| pick > number)
            .unwrap_or((number / self.stride + 1) * self.stride)
    }

    fn pick_near(self, number: u64) -> u64 {
        let hash = (number / self.stride).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        number - number % self.stride + ((u128::from(hash) * u128::from(self.stride)) >> 32) as u64
    }
}

/// The warps that are traced: a sample, the first two, and the last, where a bounds check splits.
#[derive(Clone, Copy)]
pub(crate) struct TracedWarps {
    sampler: Sampler,
    last: u64,
}

impl TracedWarps {
    pub fn new(warps: u64, wanted: u64) -> TracedWarps {
        TracedWarps { sampler: Sampler::new(warps, wanted), last: warps - 1 }
    }

    pub fn contains(self, warp: u64) -> bool {
        warp < 2 || warp == self.last || self.sampler.picks(warp)
    }

    /// Only those of the sample.
    pub fn picks(self) -> impl Iterator<Item = u64> {
        self.sampler.all_picks(self.last + 1)
    }

    /// No warp after `warp` and before this one is traced.
    pub fn next_candidate(self, warp: u64) -> u64 {
        if warp == 0 { 1 } else { self.sampler.next_candidate(warp).min(self.last) }
    }
}
