//! Which of a kernel's launches keep their traces and map: the first few, and each later one that
//! splits somewhere new or wastes far more there. That is known only afterwards, so every launch is
//! mapped.

use super::sampling::Sampling;
use crate::site::Site;
use crate::trace::Triggers;

/// A launch is kept for wasting this many times as much at a site as any that was kept before.
const GROWTH: u64 = 4;
/// That site must have a part in so many of the launch's waste.
const NOTABLE_PART: u64 = 16;
/// The most launches that are kept: for growth, and in all.
const MOST_FOR_GROWTH: u32 = 32;
const MOST: u32 = 64;

pub(super) struct Album {
    launches: u32,
    /// For each site, the most that it wasted in a launch that was kept.
    shown: Vec<u64>,
}

impl Album {
    pub fn new(sites: usize) -> Album {
        Album { launches: 0, shown: vec![0; sites] }
    }

    fn has_room(&self, sampling: &Sampling) -> bool {
        sampling.is_mapped && self.launches < MOST
    }

    /// Whether a site that was shown already may be shown again.
    fn may_repeat(&self, sampling: &Sampling) -> bool {
        sampling.follows_any() && self.launches < MOST_FOR_GROWTH
    }

    /// Tracing would double the time of a small launch, so a site that was shown already is traced
    /// only in launches that the sampling budget pays for.
    pub fn triggers(&self, sampling: &Sampling) -> Triggers {
        let (has_room, may_repeat) = (self.has_room(sampling), self.may_repeat(sampling));
        Triggers::new(self.shown.iter().map(|&shown| has_room && (may_repeat || shown == 0)))
    }

    pub fn admit(&mut self, sampling: &Sampling, sites: &[Site]) -> bool {
        let notable = sites.iter().map(|site| site.waste).sum::<u64>() / NOTABLE_PART;
        let may_repeat = self.may_repeat(sampling);
        let is_news = |(site, &shown): (&Site, &u64)| {
            site.waste > GROWTH * shown && (shown == 0 || may_repeat && site.waste >= notable)
        };
        let is_kept = sampling.is_traced
            || self.has_room(sampling) && sites.iter().zip(&self.shown).any(is_news);
        if is_kept {
            self.launches += 1;
            let each = self.shown.iter_mut().zip(sites);
            each.for_each(|(shown, site)| *shown = site.waste.max(*shown));
        }
        is_kept
    }
}
