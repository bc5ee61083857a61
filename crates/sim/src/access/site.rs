//! An access site: one memory instruction, and the bounds checks of its addresses.
//!
//! Each site has an inline cache of the allocation that it last used, and a whole warp is checked
//! against that at once. On a miss the cache is refilled. Lanes that still do not fit go one by
//! one, which is the only place where faults are raised.

use lanes::next_to_store;
use lanes::{Lanes, Mask, Simd, WIDTH, first_lane, lanes_of};

use crate::decode::{Decoder, Input, Pair, Word};
use crate::fault::Trap;
use crate::memory::{AddressSpaces, INLINE_CACHES, LOCAL_ROW_BYTES, LOCAL_WINDOW, Location, Span};
use crate::registers::{MaskReg, RegisterFile};
use crate::space::StateSpace;
use crate::state::State;
use crate::{Access, AccessKind, Banking, FaultKind, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Width {
    pub bytes: u8,
    /// Whether a byte or half word is loaded with its sign.
    pub signed: bool,
}

/// Outside global and generic addressing, only the low word counts, and the sum wraps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub base: Pair,
    pub offset: i32,
    pub state_space: StateSpace,
}

/// The `meter` of a site whose traffic is not counted.
pub(super) const UNCOUNTED: u32 = u32::MAX;

/// One instruction's access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(super) address: Address,
    pub(super) width: Width,
    pub(super) instruction: u32,
    /// Among the sites of its program.
    pub(super) number: u32,
    pub(super) on: MaskReg,
    /// Its inline cache, or the span of its state space.
    pub(super) index: u8,
    /// The instruction whose traffic it adds to.
    pub(super) meter: u32,
    pub(super) banking: Banking,
}

impl Width {
    pub const fn of(bytes: u8) -> Width {
        Width { bytes, signed: false }
    }

    pub fn words(self) -> usize {
        usize::from(self.bytes).div_ceil(4)
    }

    /// Takes the value from the low end of a word.
    #[inline(always)]
    pub fn extend(self, word: u32) -> u32 {
        let spare = 32 - 8 * u32::from(self.bytes.min(4));
        let kept = if self.signed { !0 } else { !0 >> spare };
        ((word << spare) as i32 >> spare) as u32 & kept
    }
}

impl Address {
    #[inline(always)]
    pub fn of(&self, file: &RegisterFile, lane: usize) -> u64 {
        self.at(self.base.bits(file, lane), self.state_space.space() == Space::Global)
    }

    /// For one value of the base. A `wide` address has 64 bits.
    #[inline(always)]
    pub(super) fn at(&self, base: u64, wide: bool) -> u64 {
        let sum = base.wrapping_add_signed(self.offset.into());
        if wide { sum } else { sum & 0xffff_ffff }
    }
}

impl Site {
    pub fn new(d: &mut Decoder, address: Address, width: Width) -> Site {
        assert!(matches!(width.bytes, 1 | 2 | 4 | 8 | 16 | 32));
        let index = if address.state_space.space() == Space::Global {
            d.next_inline_cache()
        } else {
            address.state_space.span()
        };
        Site {
            address,
            width,
            instruction: d.index(),
            number: d.next_site(),
            on: d.on(),
            index,
            meter: UNCOUNTED,
            banking: Banking::Load,
        }
    }

    #[inline(always)]
    pub fn address_of(&self, file: &RegisterFile, lane: usize) -> u64 {
        self.address.of(file, lane)
    }

    #[inline(always)]
    pub fn space_of(&self, address: u64) -> Space {
        match self.address.state_space {
            StateSpace::Generic => AddressSpaces::resolve(address).0.space(),
            state_space => state_space.space(),
        }
    }

    #[inline(always)]
    pub fn lanes_on(&self, state: &State) -> Mask {
        state.masks[self.on]
    }

    /// Visits the lanes in the GPU's order, each with its location, or with none after a tolerated
    /// overrun.
    #[inline(always)]
    pub fn each_lane(
        &self,
        state: &mut State,
        on: Mask,
        kind: AccessKind,
        mut visit: impl FnMut(&mut RegisterFile, usize, Option<Location>),
    ) -> Result<(), Trap> {
        state.instruction = self.instruction;
        self.record(state, on, kind);
        let mut trap: Option<Trap> = None;
        let mut left = on;
        while left != 0 {
            let lane = if kind == AccessKind::Store {
                next_to_store(left, self.width.words())
            } else {
                first_lane(left)
            };
            left &= !(1 << lane);
            let address = self.address.of(&state.file, lane);
            match state.spaces.locate(
                self.address.state_space,
                kind,
                address,
                self.width.bytes.into(),
                lane,
            ) {
                Ok(location) => visit(&mut state.file, lane, Some(location)),
                Err(kind) => {
                    let tolerable = |kind: &FaultKind| matches!(kind, FaultKind::BadAccess(access) if access.is_tolerable());
                    let lanes = trap.as_ref().map_or(0, |trap| trap.lanes) | 1 << lane;
                    // The lowest lane's fault speaks for all, unless another's is worse.
                    let kind = match trap.take() {
                        Some(known)
                            if (tolerable(&known.kind), first_lane(known.lanes))
                                < (tolerable(&kind), lane) =>
                        {
                            known.kind
                        }
                        _ => kind,
                    };
                    trap = Some(Trap { kind, lanes });
                    visit(&mut state.file, lane, None);
                }
            }
        }
        match trap {
            Some(Trap { kind: FaultKind::BadAccess(access), lanes })
                if access.is_tolerable() && state.spaces.context().tolerate_overruns =>
            {
                state.warn(FaultKind::BadAccess(access), lanes);
                Ok(())
            }
            trap => trap.map_or(Ok(()), Err),
        }
    }

    #[inline(always)]
    pub(super) fn record(&self, state: &mut State, on: Mask, kind: AccessKind) {
        if self.is_watched(state) {
            self.record_watched(state, on, kind);
        }
    }

    #[inline(always)]
    pub(super) fn is_watched(&self, state: &State) -> bool {
        state.is_watched
            && (self.address.state_space != StateSpace::Shared || state.check.is_some())
    }

    /// Tells the race check what is about to be stored.
    #[inline(always)]
    pub(super) fn will_store(&self, state: &mut State, from: &[Word]) {
        if let Some(check) = &mut state.check {
            check.will_store(self.instruction, &mut from.iter().map(|word| state.file[word.0]));
        }
    }

    #[cold]
    fn record_watched(&self, state: &mut State, on: Mask, kind: AccessKind) {
        let mut addresses = Lanes::from_fn(|lane| self.address.of(&state.file, lane));
        let (instruction, bytes) = (self.instruction as usize, self.width.bytes.into());
        let mut on = on;
        // Watchers see a block's own shared memory as if the block were alone, and no other's.
        let shared = state.spaces.shared();
        for lane in lanes_of(if shared.blocks() > 1 { on } else { 0 }) {
            if self.space_of(addresses[lane]) == Space::Shared {
                on &= !(Mask::from(shared.is_remote(addresses[lane] as u32)) << lane);
                addresses[lane] = addresses[lane].wrapping_sub(shared.base().into());
            }
        }
        let mut tell = |space, lanes| {
            if lanes == 0 {
                return;
            }
            let access = Access { instruction, space, kind, lanes, bytes, addresses };
            if let Some(check) = &mut state.check {
                check.access(state.masks[MaskReg::ACTIVE], &access);
            }
            if let (Some(accesses), Space::Global | Space::Constant) = (&mut state.accesses, space)
            {
                accesses.push(access);
            }
        };
        if self.address.state_space != StateSpace::Generic {
            return tell(self.address.state_space.space(), on);
        }
        for space in [StateSpace::Global, StateSpace::Shared] {
            let inside =
                lanes_of(on).filter(|&lane| AddressSpaces::resolve(addresses[lane]).0 == space);
            tell(space.space(), inside.fold(0, |mask, lane| mask | 1 << lane));
        }
    }

    /// The start of one span and each lane's offset in it, if all that are on have `bytes` there,
    /// aligned.
    #[inline(always)]
    fn fit<const WIDE: bool>(
        &self,
        simd: impl Simd,
        state: &State,
        on: Mask,
        bytes: u32,
    ) -> Option<(*mut u8, Lanes)> {
        let (start, span) = self.cached_span::<WIDE>(&state.spaces);
        let origin = start.wrapping_sub_signed(self.address.offset.into());
        let (low, high) = (&state.file[self.address.base.0], &state.file[self.address.base.1]);
        let offsets = Lanes::from_fn(|lane| low[lane].wrapping_sub(origin as u32));
        let (misaligned, limit) = (bytes - 1, span.len & !(bytes - 1));
        let fits = simd.all(
            on,
            #[inline(always)]
            |lane| {
                let carry = u32::from(low[lane] < origin as u32);
                (offsets[lane] & misaligned == 0)
                    & (offsets[lane] < limit)
                    & (!WIDE | (high[lane] == ((origin >> 32) as u32).wrapping_add(carry)))
            },
        );
        fits.then_some((span.start, offsets))
    }

    /// As `fit`, but a wide address that misses the inline cache refills it.
    #[inline(always)]
    pub(super) fn fit_or_refill<const WIDE: bool>(
        &self,
        simd: impl Simd,
        state: &mut State,
        on: Mask,
        bytes: u32,
    ) -> Option<(*mut u8, Lanes)> {
        let fitted = self.fit::<WIDE>(simd, state, on, bytes);
        if !WIDE || fitted.is_some() {
            return fitted;
        }
        std::hint::cold_path();
        let address = self.address.of(&state.file, first_lane(on));
        if !state.spaces.refill(self.index, self.address.state_space, address) {
            return None;
        }
        self.fit::<WIDE>(simd, state, on, bytes)
    }

    /// The host's pointer to `address`, if it is aligned to `bytes` and the site's inline cache has
    /// `reach` bytes there.
    #[inline(always)]
    pub(super) fn host_pointer<const WIDE: bool>(
        &self,
        spaces: &AddressSpaces,
        address: u64,
        bytes: u32,
        reach: u32,
    ) -> Option<*mut u8> {
        let (start, span) = self.cached_span::<WIDE>(spaces);
        let offset = address.wrapping_sub(start);
        let fits = offset < span.len.into() && offset + u64::from(reach) <= span.len.into();
        (fits && offset.is_multiple_of(bytes.into()))
            .then(|| span.start.wrapping_add(offset as usize))
    }

    #[inline(always)]
    pub(super) fn cached_span<const WIDE: bool>(&self, spaces: &AddressSpaces) -> (u64, Span) {
        if WIDE {
            let cache = &spaces.inline_caches[usize::from(self.index) % INLINE_CACHES];
            (cache.address, cache.span)
        } else {
            let span = spaces.spans[usize::from(self.index) % 32];
            (span.base.into(), span)
        }
    }

    /// As `fit`, for the rows of local memory in use. A lane's next word is a row before.
    #[inline(always)]
    pub(super) fn fit_stack(
        &self,
        simd: impl Simd,
        state: &mut State,
        on: Mask,
        bytes: u32,
    ) -> Option<(*mut u8, Lanes)> {
        let window = match self.address.state_space {
            StateSpace::Local => 0,
            StateSpace::Generic => LOCAL_WINDOW,
            _ => return None,
        };
        let (span, top) = (state.spaces.local_span(), state.spaces.stack_bytes);
        let depths = Lanes::from_fn(|lane| {
            let base = self.address.base.get(state, lane);
            let depth = (window + u64::from(top))
                .wrapping_sub(base)
                .wrapping_sub_signed(i64::from(self.address.offset) + 1);
            depth.min(u32::MAX.into()) as u32
        });
        let fitting = simd.mask_where(|lane| {
            (depths[lane] < span.len / WIDTH as u32) & (!depths[lane] & (bytes - 1) == 0)
        });
        let offsets = Lanes::from_fn(|lane| {
            (depths[lane] / 4).wrapping_mul(LOCAL_ROW_BYTES as u32)
                + 4 * lane as u32
                + !depths[lane] % 4
        });
        (on & !fitting == 0).then_some((span.start, offsets))
    }
}
