//! Hints about managed memory. It has nowhere to move to, so they are only checked and remembered.

use std::collections::BTreeMap;
use std::ops::Range;

use super::location::{Location, NO_DEVICE};
use crate::error::{Error, Result, Status};

const ACCESSED_BY: u32 = 3;

#[derive(Clone, Copy, Default)]
struct Advice {
    is_read_mostly: bool,
    preferred: Option<Location>,
    prefetched: Option<Location>,
    /// By the device, and by the host.
    is_accessed: [bool; 2],
}

/// Each entry holds from its address to that of the next.
#[derive(Default)]
pub struct AdviceMap(BTreeMap<u64, Advice>);

impl AdviceMap {
    /// By its number in `cudaMemoryAdvise`. Each odd one sets what the next unsets.
    pub fn advise(&mut self, range: Range<u64>, advice: u32, location: Location) -> Status {
        let location = location.checked().map_err(|_| Error::INVALID_VALUE);
        let is_set = advice % 2 == 1;
        match advice {
            1 | 2 => self.change(range, |advice| advice.is_read_mostly = is_set),
            3 | 4 => {
                let preferred = is_set.then_some(location).transpose()?;
                self.change(range, |advice| advice.preferred = preferred);
            }
            5 | 6 => {
                let side = usize::from(location? != Location::DEVICE);
                self.change(range, |advice| advice.is_accessed[side] = is_set);
            }
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    }

    pub fn prefetch(&mut self, range: Range<u64>, location: Location) -> Status {
        let location = Some(location.checked()?);
        self.change(range, |advice| advice.prefetched = location);
        Ok(())
    }

    fn at(&self, address: u64) -> Advice {
        self.0.range(..=address).next_back().map(|(_, &advice)| advice).unwrap_or_default()
    }

    fn change(&mut self, range: Range<u64>, change: impl Fn(&mut Advice)) {
        for edge in [range.start, range.end] {
            self.0.insert(edge, self.at(edge));
        }
        self.0.range_mut(range).for_each(|(_, advice)| change(advice));
    }

    /// For a whole allocation, which touches no other.
    pub fn forget(&mut self, range: Range<u64>) {
        self.0.extract_if(range.start..=range.end, |_, _| true).for_each(drop);
    }

    /// `None` unless it is the same throughout.
    fn common<T: PartialEq>(&self, range: &Range<u64>, part: impl Fn(Advice) -> T) -> Option<T> {
        let first = part(self.at(range.start));
        self.0.range(range.clone()).all(|(_, &advice)| part(advice) == first).then_some(first)
    }

    /// By its number in `cudaMemRangeAttribute`.
    pub fn attribute(&self, range: &Range<u64>, attribute: u32) -> Result<Vec<i32>> {
        let preferred = self.common(range, |advice| advice.preferred).flatten();
        let prefetched = self.common(range, |advice| advice.prefetched).flatten();
        let ordinal = |it: Location| if it == Location::DEVICE { it.id } else { Location::HOST.id };
        let is_accessed = |side: usize| self.common(range, |it| it.is_accessed[side]) == Some(true);
        Ok(vec![match attribute {
            1 => (self.common(range, |advice| advice.is_read_mostly) == Some(true)).into(),
            2 => preferred.map_or(NO_DEVICE, ordinal),
            ACCESSED_BY => {
                let users = [Location::DEVICE.id, Location::HOST.id].into_iter().enumerate();
                return Ok(users.filter(|&(side, _)| is_accessed(side)).map(|it| it.1).collect());
            }
            4 => prefetched.map_or(NO_DEVICE, ordinal),
            5 => preferred.map_or(0, |location| location.kind as i32),
            6 => preferred.map_or(NO_DEVICE, |location| location.id),
            7 => prefetched.map_or(0, |location| location.kind as i32),
            8 => prefetched.map_or(NO_DEVICE, |location| location.id),
            _ => return Err(Error::INVALID_VALUE),
        }])
    }
}
