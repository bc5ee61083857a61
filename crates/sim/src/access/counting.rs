//! Hands a site's addresses to the [`crate::traffic`] meter.
//!
//! A plain load or store counts within its own micro-op, where it has already compared its lanes'
//! addresses. Any other access is counted by a micro-op before it.

use lanes::{Lanes, Mask, MicroOp, Simd, first_lane, lanes_of};

use super::site::UNCOUNTED;
use super::{Address, Site};
use crate::Space;
use crate::decode::{Decoder, Flag};
use crate::memory::SHARED_WINDOW;
use crate::state::State;
use crate::traffic::{AccessPattern, Banking, Copying, Layout, Request, Traffic, TrafficKey};

impl Site {
    /// The site, with its loads and stores counted as its instruction's.
    pub fn counted(self, banking: Banking) -> Site {
        Site { meter: self.instruction, banking, ..self }
    }

    /// Emits a micro-op that counts an access by those of `lanes` that are on.
    pub fn push_count(self, d: &mut Decoder, lanes: Mask) {
        if self.meter != UNCOUNTED {
            d.push(Count { site: self, lanes });
        }
    }

    #[inline(always)]
    pub(super) fn traffic_key<const WIDE: bool>(on: Mask, origin: u64) -> TrafficKey {
        TrafficKey::new(on, origin, is_shared::<WIDE>(origin))
    }

    /// For an access that follows `pattern`. `None` if its traffic is not known.
    #[inline(always)]
    pub(super) fn traffic_of<const WIDE: bool>(
        pattern: &AccessPattern,
        origin: u64,
        on: Mask,
        bytes: u32,
    ) -> Option<Traffic> {
        let (key, traffic) = pattern.traffic;
        if key == Site::traffic_key::<WIDE>(on, origin) {
            return Some(traffic);
        }
        match (pattern.layout, is_shared::<WIDE>(origin)) {
            (Layout::Uniform, false) => Some(Traffic::of_sectors(1, on, bytes)),
            (Layout::Linear, false) => Some(Traffic::linear(origin as u32, on, bytes)),
            (_, false) if pattern.is_sparse => {
                Some(Traffic::of_sectors(on.count_ones(), on, bytes))
            }
            (Layout::Uniform | Layout::Linear, true) if bytes <= 4 => {
                Some(Traffic::of_wavefronts(1, on, bytes))
            }
            _ => None,
        }
    }

    /// For lanes at `offsets` from `start`, which is a global or shared address.
    #[inline(always)]
    pub(super) fn traffic_at<const WIDE: bool>(
        &self,
        simd: impl Simd,
        start: u64,
        offsets: &Lanes,
        on: Mask,
    ) -> Traffic {
        let bytes = self.width.bytes.into();
        if is_shared::<WIDE>(start) {
            return Traffic::shared(simd, offsets, on, bytes, self.banking);
        }
        let from_sector = Lanes::from_fn(|lane| offsets[lane].wrapping_add(start as u32 % 32));
        Traffic::nearby(simd, &from_sector, on, bytes)
    }

    /// For any access.
    #[inline(always)]
    pub(super) fn count(&self, simd: impl Simd, state: &mut State, on: Mask) {
        if on == 0 || state.meter.total(self.meter).is_none() {
            return;
        }
        let Address { base, offset, state_space } = self.address;
        let (low, high, first) = (&state.file[base.0], &state.file[base.1], first_lane(on));
        let mut space = state_space.space();
        if space == Space::Global {
            let is_far = |lane: usize| (high[lane] ^ high[first]) | (low[lane] ^ low[first]) >> 31;
            if on & simd.mask_where(|lane| is_far(lane) != 0) != 0 {
                return self.count_far(state, on);
            }
            space = self.space_of(self.address.of(&state.file, first));
            if space == Space::Shared && state.spaces.shared().blocks() > 1 {
                return self.count_far(state, on);
            }
        }
        let request = Request { on, bytes: self.width.bytes, space, banking: self.banking };
        state.meter.count(simd, self.meter, request, low, offset);
    }

    /// For lanes that lie far apart, and perhaps in several spaces, each of which counts its own.
    /// Those in another block's shared memory count only in a compare-and-store loop.
    #[cold]
    #[inline(never)]
    fn count_far(&self, state: &mut State, on: Mask) {
        let addresses = Lanes::from_fn(|lane| self.address.of(&state.file, lane));
        let offsets = Lanes::from_fn(|lane| addresses[lane] as u32);
        let lanes_in = |space| {
            let lanes = lanes_of(on).filter(|&lane| self.space_of(addresses[lane]) == space);
            lanes.fold(0, |mask, lane| mask | 1 << lane)
        };
        let (simd, bytes) = (lanes::Portable, self.width.bytes.into());
        let remote = simd.mask_where(|lane| state.spaces.shared().is_remote(offsets[lane]));
        let shared =
            lanes_in(Space::Shared) & if self.banking == Banking::Spin { !0 } else { !remote };
        if let Some(total) = state.meter.total(self.meter) {
            *total += Traffic::global(simd, &addresses, lanes_in(Space::Global), bytes)
                + Traffic::shared(simd, &offsets, shared, bytes, self.banking)
                + Traffic::local(simd, &offsets, lanes_in(Space::Local), bytes);
        }
    }
}

#[inline(always)]
fn is_shared<const WIDE: bool>(address: u64) -> bool {
    !WIDE || address >> 32 == SHARED_WINDOW >> 32
}

#[derive(Clone, Copy)]
struct Count {
    site: Site,
    lanes: Mask,
}

impl MicroOp<State> for Count {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        self.site.count(simd, state, self.site.lanes_on(state) & self.lanes);
        true
    }
}

/// A micro-op that counts an `LDGSTS`.
#[derive(Clone, Copy)]
pub(crate) struct CountCopy {
    pub from: Address,
    pub to: Site,
    pub reads: Flag,
    /// `BYPASS`
    pub past_cache: bool,
    /// `ZFILL`
    pub pads: bool,
}

impl MicroOp<State> for CountCopy {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let CountCopy { from, to, .. } = self;
        let on = to.lanes_on(state);
        let read = on & self.reads.mask(state);
        let Some(total) = state.meter.total(to.instruction).filter(|_| on != 0) else {
            return true;
        };
        let bases = simd.join(&state.file[from.base.0], &state.file[from.base.1]);
        let sources = &Lanes::from_fn(|lane| bases[lane].wrapping_add_signed(from.offset.into()));
        let bases = &state.file[to.address.base.0];
        let offsets = &Lanes::from_fn(|lane| bases[lane].wrapping_add_signed(to.address.offset));
        let copying = Copying { sources, offsets, on, read };
        *total += if self.past_cache {
            copying.past_cache(simd, self.pads)
        } else {
            copying.through_cache(simd, to.width.bytes.into())
        };
        true
    }
}
