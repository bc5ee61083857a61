//! Loads and stores. A whole warp is checked at once against one window of memory; whatever does
//! not fit that goes lane by lane, which is also where faults are found.

use lanes::{Lanes, Mask, Simd, Span, Step, first_lane, lanes_of, next_to_store};

use super::spaces::{LOCAL_ROW_BYTES, SHARED_SPAN, WINDOWS};
use super::{LOCAL_WINDOW, Place, Spaces};
use crate::decode::{Decoder, Input, Pair, Word};
use crate::fault::Trap;
use crate::registers::MaskSlot;
use crate::state::State;
use crate::{Access, AccessKind, FaultKind, Space};

/// The address space that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Global,
    /// Whichever the address lies in.
    Generic,
    Shared,
    Local,
    Constant(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Width {
    pub bytes: u8,
    /// Whether a byte or half word is loaded with its sign.
    pub signed: bool,
}

/// Outside global and generic routes, only the low word counts, and the sum wraps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub base: Pair,
    pub offset: i32,
    pub route: Route,
}

/// One instruction's access.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub address: Address,
    pub width: Width,
    instruction: u32,
    on: MaskSlot,
    /// Its window, or the span of its route.
    index: u8,
}

impl Route {
    pub fn space(self) -> Space {
        match self {
            Route::Global | Route::Generic => Space::Global,
            Route::Shared => Space::Shared,
            Route::Local => Space::Local,
            Route::Constant(_) => Space::Constant,
        }
    }

    pub(super) fn span(self) -> u8 {
        match self {
            Route::Constant(bank) if bank < SHARED_SPAN => bank,
            Route::Shared => SHARED_SPAN,
            // An empty one.
            _ => SHARED_SPAN + 1,
        }
    }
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
        if self.signed { ((word << spare) as i32 >> spare) as u32 } else { word << spare >> spare }
    }
}

impl Address {
    #[inline(always)]
    pub fn of(&self, state: &State, lane: usize) -> u64 {
        let sum = self.base.get(state, lane).wrapping_add_signed(self.offset.into());
        if self.route.space() == Space::Global { sum } else { sum & 0xffff_ffff }
    }
}

impl Site {
    pub fn new(d: &mut Decoder, address: Address, width: Width) -> Site {
        let index = if address.route.space() == Space::Global {
            d.next_window()
        } else {
            address.route.span()
        };
        Site { address, width, instruction: d.index(), on: d.on(), index }
    }

    /// Visits the lanes in the GPU's order, each with its place, or with none after a tolerated overrun.
    #[inline(always)]
    pub fn each_lane(
        &self,
        state: &mut State,
        on: Mask,
        kind: AccessKind,
        mut visit: impl FnMut(&mut State, usize, Option<Place>),
    ) -> Result<(), Trap> {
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
            let address = self.address.of(state, lane);
            match state.spaces.place(
                self.address.route,
                kind,
                address,
                self.width.bytes.into(),
                lane,
            ) {
                Ok(place) => visit(state, lane, Some(place)),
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
                    visit(state, lane, None);
                }
            }
        }
        match trap {
            Some(Trap { kind: FaultKind::BadAccess(access), lanes })
                if access.is_tolerable() && state.spaces.surroundings.tolerate_overruns =>
            {
                state.warn(FaultKind::BadAccess(access), lanes);
                Ok(())
            }
            trap => trap.map_or(Ok(()), Err),
        }
    }

    #[inline(always)]
    fn record(&self, state: &mut State, on: Mask, kind: AccessKind) {
        if state.accesses.is_some() && self.address.route.space() == Space::Global {
            self.record_watched(state, on, kind);
        }
    }

    #[cold]
    fn record_watched(&self, state: &mut State, on: Mask, kind: AccessKind) {
        let addresses = Lanes::from_fn(|lane| self.address.of(state, lane));
        let global =
            lanes_of(on).filter(|&lane| Spaces::route_of(addresses[lane]).0 == Route::Global);
        let lanes = global.fold(0, |mask, lane| mask | 1 << lane);
        if let Some(accesses) = state.accesses.as_mut().filter(|_| lanes != 0) {
            let (instruction, bytes) = (self.instruction as usize, self.width.bytes.into());
            accesses.push(Access {
                instruction,
                space: Space::Global,
                kind,
                lanes,
                bytes,
                addresses,
            });
        }
    }

    /// Each lane's offset in one span, if all that are on have `reach` bytes there, aligned.
    #[inline(always)]
    fn fit<const WIDE: bool>(
        &self,
        simd: impl Simd,
        state: &State,
        on: Mask,
        bytes: u32,
        reach: u32,
    ) -> Option<(Span, Lanes)> {
        let (start, span) = if WIDE {
            let window = &state.spaces.windows[usize::from(self.index) % WINDOWS];
            (window.address, window.span)
        } else {
            (0, state.spaces.spans[usize::from(self.index) % 32])
        };
        let origin = start.wrapping_sub_signed(self.address.offset.into());
        let (low, high) = (&state.file[self.address.base.0], &state.file[self.address.base.1]);
        let offsets = Lanes::from_fn(|lane| low[lane].wrapping_sub(origin as u32));
        // Rotating moves a misaligned offset's low bits to the top, past any limit.
        let limit = (span.len & !(reach - 1)) >> bytes.trailing_zeros();
        let fitting = simd.mask_where(
            #[inline(always)]
            |lane| {
                let carry = u32::from(low[lane] < origin as u32);
                (offsets[lane].rotate_right(bytes.trailing_zeros()) < limit)
                    & (!WIDE | (high[lane] == ((origin >> 32) as u32).wrapping_add(carry)))
            },
        );
        (on & !fitting == 0).then_some((span, offsets))
    }

    /// As `fit`, but a wide address that misses its window gets another aimed at it.
    #[inline(always)]
    fn fit_or_aim<const WIDE: bool>(
        &self,
        simd: impl Simd,
        state: &mut State,
        on: Mask,
        bytes: u32,
        reach: u32,
    ) -> Option<(Span, Lanes)> {
        let fitted = self.fit::<WIDE>(simd, state, on, bytes, reach);
        if !WIDE || fitted.is_some() {
            return fitted;
        }
        std::hint::cold_path();
        let address = self.address.of(state, first_lane(on));
        if !state.spaces.aim(self.index, self.address.route, address) {
            return None;
        }
        self.fit::<WIDE>(simd, state, on, bytes, reach)
    }

    /// The row of local memory that all lanes address, if they agree, as on a stack they do.
    #[inline(always)]
    fn local_row(
        &self,
        simd: impl Simd,
        state: &mut State,
        on: Mask,
        bytes: u32,
    ) -> Option<*mut Lanes> {
        let window = match self.address.route {
            Route::Local => 0,
            Route::Generic => LOCAL_WINDOW,
            _ => return None,
        };
        let first = first_lane(on);
        let offset = self.address.of(state, first).wrapping_sub(window);
        let (low, high) = (&state.file[self.address.base.0], &state.file[self.address.base.1]);
        let (first_low, first_high) = (low[first], high[first]);
        let agreeing =
            simd.mask_where(|lane| (low[lane] == first_low) & (high[lane] == first_high));
        let fits = offset < state.spaces.surroundings.stack_bytes.into()
            && offset.is_multiple_of(bytes.into());
        (fits && on & !agreeing == 0).then(|| state.spaces.local_row(offset as u32).cast())
    }

    #[inline(never)]
    fn load_singly(&self, state: &mut State, into: &[Word]) -> bool {
        state.instruction = self.instruction;
        let outcome =
            self.each_lane(state, state.masks[self.on], AccessKind::Load, |state, lane, place| {
                for (register, word) in into.iter().zip(place.map_or([0; 8], Place::read)) {
                    state.file[register.0][lane] = self.width.extend(word);
                }
            });
        state.settle(outcome)
    }

    #[inline(never)]
    fn store_singly(&self, state: &mut State, from: &[Word]) -> bool {
        state.instruction = self.instruction;
        let outcome =
            self.each_lane(state, state.masks[self.on], AccessKind::Store, |state, lane, place| {
                let mut words = [0; 8];
                for (word, register) in words.iter_mut().zip(from) {
                    *word = register.get(state, lane);
                }
                place.inspect(|place| place.write(&words));
            });
        state.settle(outcome)
    }

    /// `registers` is as many as the width fills.
    pub fn load(self, d: &mut Decoder, registers: &[Word]) {
        self.emit::<true>(d, registers);
    }

    pub fn store(self, d: &mut Decoder, registers: &[Word]) {
        self.emit::<false>(d, registers);
    }

    fn emit<const LOAD: bool>(self, d: &mut Decoder, registers: &[Word]) {
        let wide = self.address.route.space() == Space::Global;
        match (registers, self.width.bytes < 4, wide) {
            (&[a], true, true) => d.push(Part::<LOAD, true>(self, a)),
            (&[a], true, false) => d.push(Part::<LOAD, false>(self, a)),
            (&[a], ..) => self.emit_words::<LOAD, 1>(d, [a]),
            (&[a, b], ..) => self.emit_words::<LOAD, 2>(d, [a, b]),
            (&[a, b, c, e], ..) => self.emit_words::<LOAD, 4>(d, [a, b, c, e]),
            _ => {
                let registers: [Word; 8] = std::array::from_fn(|at| registers[at]);
                d.push(Singly::<LOAD>(self, registers));
            }
        }
    }

    fn emit_words<const LOAD: bool, const N: usize>(self, d: &mut Decoder, registers: [Word; N]) {
        match self.address.route {
            Route::Global => d.push(Words::<LOAD, true, N>(self, registers)),
            Route::Shared | Route::Constant(_) => d.push(Words::<LOAD, false, N>(self, registers)),
            Route::Generic | Route::Local => d.push(StackWords::<LOAD, N>(self, registers)),
        }
    }

    #[inline(always)]
    fn singly<const LOAD: bool>(&self, state: &mut State, registers: &[Word]) -> bool {
        if LOAD { self.load_singly(state, registers) } else { self.store_singly(state, registers) }
    }
}

#[inline(always)]
const fn kind(load: bool) -> AccessKind {
    if load { AccessKind::Load } else { AccessKind::Store }
}

/// Moves `N` whole words for each lane. `WIDE` addresses have 64 bits.
#[derive(Clone, Copy)]
struct Words<const LOAD: bool, const WIDE: bool, const N: usize>(Site, [Word; N]);

impl<const LOAD: bool, const WIDE: bool, const N: usize> Step<State> for Words<LOAD, WIDE, N> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let Words(site, registers) = self;
        let (on, bytes) = (state.masks[site.on], 4 * N as u32);
        if on == 0 {
            return true;
        }
        let Some((span, offsets)) = site.fit_or_aim::<WIDE>(simd, state, on, bytes, bytes) else {
            std::hint::cold_path();
            return site.singly::<LOAD>(state, registers);
        };
        if WIDE {
            site.record(state, on, kind(LOAD));
        }
        if LOAD {
            // SAFETY: `fit` checked every lane that is on.
            let words = unsafe { simd.gather::<N>(span, &offsets, on) };
            for word in 0..N {
                state.file.write(simd, registers[word].0, on, &words[word]);
            }
        } else {
            // SAFETY: as above, and no store's route is a constant bank.
            unsafe {
                simd.scatter::<N>(
                    span,
                    &offsets,
                    on,
                    registers.map(|register| &state.file[register.0]),
                )
            };
        }
        true
    }
}

/// Moves `N` words that may well be on the stack.
#[derive(Clone, Copy)]
struct StackWords<const LOAD: bool, const N: usize>(Site, [Word; N]);

impl<const LOAD: bool, const N: usize> Step<State> for StackWords<LOAD, N> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let &StackWords(ref site, registers) = self;
        let on = state.masks[site.on];
        let Some(row) = site.local_row(simd, state, on, 4 * N as u32) else {
            return match site.address.route {
                Route::Generic => Words::<LOAD, true, N>(*site, registers).run(simd, state),
                _ => site.singly::<LOAD>(state, &registers),
            };
        };
        for word in 0..N {
            // SAFETY: the stack's size is a multiple of any width, so an aligned access that
            // starts within it ends within it, and the rows of higher words are there already.
            let row = unsafe { &mut *row.byte_sub(word * LOCAL_ROW_BYTES) };
            if LOAD {
                state.file.write(simd, registers[word].0, on, row);
            } else {
                *row = simd.select(on, &state.file[registers[word].0], row);
            }
        }
        true
    }
}

/// Moves one or two bytes for each lane.
#[derive(Clone, Copy)]
struct Part<const LOAD: bool, const WIDE: bool>(Site, Word);

impl<const LOAD: bool, const WIDE: bool> Step<State> for Part<LOAD, WIDE> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let &Part(ref site, register) = self;
        let (on, bytes) = (state.masks[site.on], site.width.bytes.into());
        if on == 0 {
            return true;
        }
        let Some((span, offsets)) = site.fit_or_aim::<WIDE>(simd, state, on, bytes, 4) else {
            return site.singly::<LOAD>(state, &[register]);
        };
        site.record(state, on, kind(LOAD));
        if LOAD {
            // SAFETY: `fit` checked the whole word around each lane's bytes.
            let [words] =
                unsafe { simd.gather::<1>(span, &Lanes::from_fn(|lane| offsets[lane] & !3), on) };
            let values =
                Lanes::from_fn(|lane| site.width.extend(words[lane] >> (8 * (offsets[lane] & 3))));
            state.file.write(simd, register.0, on, &values);
        } else {
            for lane in lanes_of(on.reverse_bits()).map(|lane| lanes::WIDTH - 1 - lane) {
                let start = span.start.wrapping_add(offsets[lane] as usize);
                Place { start, stride: 4, space: site.address.route.space(), bytes }
                    .write(&[register.get(state, lane)]);
            }
        }
        true
    }
}

#[derive(Clone, Copy)]
struct Singly<const LOAD: bool>(Site, [Word; 8]);

impl<const LOAD: bool> Step<State> for Singly<LOAD> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, state: &mut State) -> bool {
        self.0.singly::<LOAD>(state, &self.1)
    }
}
