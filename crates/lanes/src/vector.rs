//! One value for each lane, and sets of lanes.

use std::ops::{Index, IndexMut};

pub const WIDTH: usize = 32;

/// A set of lanes: bit `i` is lane `i`.
pub type Mask = u32;

pub const ALL: Mask = !0;

/// Lanes 0 to `count - 1`, or all of them.
#[inline(always)]
pub fn lowest_lanes(count: u32) -> Mask {
    if count >= WIDTH as u32 { ALL } else { (1 << count) - 1 }
}

/// The lowest lane of a mask, or lane 0 of an empty one.
#[inline(always)]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WIDTH
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Lanes<T = u32>(pub [T; WIDTH]);

impl<T: Copy + Default> Lanes<T> {
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Lanes([value; WIDTH])
    }

    /// Unlike `array::from_fn`, this always inlines, so the loop takes its caller's CPU features.
    #[inline(always)]
    pub fn from_fn(mut value_of: impl FnMut(usize) -> T) -> Self {
        let mut lanes = Lanes::splat(T::default());
        let mut lane = 0;
        while lane < WIDTH {
            lanes.0[lane] = value_of(lane);
            lane += 1;
        }
        lanes
    }
}

impl<T> Index<usize> for Lanes<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, lane: usize) -> &T {
        &self.0[lane]
    }
}

impl<T> IndexMut<usize> for Lanes<T> {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut T {
        &mut self.0[lane]
    }
}
