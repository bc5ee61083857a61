//! The two ways in which a plain load or store finds its bytes: by the pattern that its site
//! remembers, or by checking every lane. Both count its traffic.

use lanes::rows::prefetch;
use lanes::{Job, Lanes, Mask, Simd, WIDTH};

use super::Site;
use crate::memory::LOCAL_WINDOW;
use crate::registers::RegisterFile;
use crate::space::StateSpace;
use crate::state::State;
use crate::traffic::{Bases, Layout};
use crate::{AccessKind, Space};

/// What the fast path found.
pub(super) enum Patterned<'a> {
    /// Each lane's `bytes` are at its distance from `origin`. So are those of lanes that are off,
    /// unless the layout is `Scattered`.
    Flat { origin: *mut u8, layout: Layout, distances: &'a Lanes },
    /// The row of local memory that all lanes address. The rows of higher words lie before it.
    StackRow(*mut Lanes),
}

/// What the slow path found: each lane that is on has its bytes at its offset from `start`.
pub(super) struct Checked {
    pub start: *mut u8,
    pub offsets: Lanes,
    /// A lane's next word is a row before.
    pub on_stack: bool,
}

impl Site {
    /// Has no effect on the warp or its counts unless it succeeds. `on` is not empty.
    #[inline(always)]
    pub(super) fn by_pattern<'a, const WIDE: bool>(
        &self,
        simd: impl Simd,
        state: &'a mut State,
        on: Mask,
        bytes: u32,
    ) -> Option<(Patterned<'a>, &'a RegisterFile)> {
        let is_watched = self.is_watched(state);
        let State { file, meter, spaces, .. } = state;
        let bases = self.bases(file, on, WIDE);
        let (pattern, base) = meter.patterns.look_up(simd, self.number, bases)?;
        let address = self.address.at(base, WIDE);
        let total = meter.totals.get_mut(self.meter as usize);
        if let Some(origin) = self.host_pointer::<WIDE>(spaces, address, bytes, pattern.extent) {
            if is_watched {
                return None;
            }
            if let Some(total) = total {
                *total += Site::traffic_of::<WIDE>(pattern, address, on, bytes)?;
            }
            if WIDE && pattern.layout != Layout::Scattered {
                // Between two accesses lies too much work for the CPU to overlap their misses.
                let next = origin.wrapping_offset(pattern.advance_to(address));
                prefetch(next);
                prefetch(next.wrapping_add(pattern.extent as usize - 1));
                prefetch(origin.wrapping_add(pattern.extent as usize + 64));
            }
            let (layout, distances) = (pattern.layout, &pattern.distances);
            return Some((Patterned::Flat { origin, layout, distances }, file));
        }
        let (local, window) =
            if WIDE { (StateSpace::Generic, LOCAL_WINDOW) } else { (StateSpace::Local, 0) };
        let (span, top) = (spaces.local_span(), window + u64::from(spaces.stack_bytes));
        let depth = top.wrapping_sub(address).wrapping_sub(1);
        let is_row = (pattern.layout, self.address.state_space) == (Layout::Uniform, local)
            && bytes >= 4
            && depth < u64::from(span.len) / WIDTH as u64
            && address.is_multiple_of(bytes.into());
        is_row.then(|| {
            total.into_iter().for_each(|total| *total += crate::Traffic::on_stack(on, bytes));
            let row = span.start.cast::<Lanes>().wrapping_add(depth as usize / 4);
            (Patterned::StackRow(row), &*file)
        })
    }

    /// Follows a `by_pattern` that failed. `None` leaves the access to be made lane by lane.
    #[inline(always)]
    pub(super) fn by_checking<S: Simd>(
        &self,
        _: S,
        state: &mut State,
        kind: AccessKind,
    ) -> Option<Checked> {
        S::PATH.run(Check { site: self, state, kind })
    }

    #[inline(always)]
    fn bases<'a>(&self, file: &'a RegisterFile, on: Mask, wide: bool) -> Bases<'a> {
        let base = self.address.base;
        Bases { low: &file[base.0], high: wide.then_some(&file[base.1]), on }
    }

    #[inline(always)]
    fn check<const WIDE: bool>(
        &self,
        simd: impl Simd,
        state: &mut State,
        kind: AccessKind,
    ) -> Option<Checked> {
        let (on, bytes) = (self.lanes_on(state), u32::from(self.width.bytes));
        let fitted = self.fit_or_refill::<WIDE>(simd, state, on, bytes);
        let State { file, meter, spaces, .. } = state;
        let pattern = meter.patterns.update(simd, self.number, self.bases(file, on, WIDE), bytes);
        if let Some((start, offsets)) = fitted {
            if let Some(total) = meter.totals.get_mut(self.meter as usize) {
                let traffic =
                    self.traffic_at::<WIDE>(simd, self.cached_span::<WIDE>(spaces).0, &offsets, on);
                *total += traffic;
                if let Some((pattern, base)) = pattern {
                    pattern.traffic =
                        (Site::traffic_key::<WIDE>(on, self.address.at(base, WIDE)), traffic);
                }
            }
            self.record(state, on, kind);
            return Some(Checked { start, offsets, on_stack: false });
        }
        self.count(simd, state, on);
        let (start, offsets) = self.fit_stack(simd, state, on, bytes)?;
        Some(Checked { start, offsets, on_stack: true })
    }
}

/// As a job, the check is compiled once and not into every load and store.
struct Check<'a> {
    site: &'a Site,
    state: &'a mut State,
    kind: AccessKind,
}

impl Job for Check<'_> {
    type Output = Option<Checked>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<Checked> {
        let Check { site, state, kind } = self;
        if site.address.state_space.space() == Space::Global {
            site.check::<true>(simd, state, kind)
        } else {
            site.check::<false>(simd, state, kind)
        }
    }
}
