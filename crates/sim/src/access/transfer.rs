//! Plain loads and stores.
//!
//! The fast path moves the data in the way that suits the pattern that the site remembers. The slow
//! path gathers or scatters, and failing that goes lane by lane. All give the same results and
//! counts.

use lanes::{ALL, Forwarded, ForwardingOp, Lanes, Mask, Simd, first_lane, racy, rows};

use super::paths::{Checked, Patterned};
use super::{Address, Site};
use crate::decode::{Decoder, Flag, OpKind, Output, Word, Writeback};
use crate::fault::Trap;
use crate::memory::{LOCAL_ROW_BYTES, Location};
use crate::registers::RegisterFile;
use crate::state::State;
use crate::traffic::Layout;
use crate::{AccessKind, Space};

impl Site {
    /// `registers` is as many as the width fills.
    pub fn load(self, d: &mut Decoder, registers: &[Word]) {
        assert_eq!(registers.len(), self.width.words());
        match (registers, self.width.bytes) {
            (&[a], ..4) => self.emit_load::<_, true>(d, [a]),
            (&[a], _) => self.emit_load::<_, false>(d, [a]),
            (&[a, b], _) => self.emit_load::<_, false>(d, [a, b]),
            (&[a, b, c, e], _) => self.emit_load::<_, false>(d, [a, b, c, e]),
            _ => {
                let registers: [Word; 8] = std::array::from_fn(|at| registers[at]);
                self.push_count(d, ALL);
                d.warp_wide(move |state, _| self.load_by_lane(state, &registers));
            }
        }
    }

    pub fn store(self, d: &mut Decoder, registers: &[Word]) {
        assert_eq!(registers.len(), self.width.words());
        assert_ne!(self.address.state_space.space(), Space::Constant);
        match (registers, self.width.bytes) {
            (&[a], ..4) => self.emit_store::<_, true>(d, [a]),
            (&[a], _) => self.emit_store::<_, false>(d, [a]),
            (&[a, b], _) => self.emit_store::<_, false>(d, [a, b]),
            (&[a, b, c, e], _) => self.emit_store::<_, false>(d, [a, b, c, e]),
            _ => {
                let registers: [Word; 8] = std::array::from_fn(|at| registers[at]);
                self.push_count(d, ALL);
                d.warp_wide(move |state, _| self.store_by_lane(state, &registers));
            }
        }
    }

    fn emit_load<const N: usize, const PART: bool>(self, d: &mut Decoder, into: [Word; N]) {
        let at = move |base| Site { address: Address { base, ..self.address }, ..self };
        let operands = (into, self.address.base);
        if self.address.state_space.space() == Space::Global {
            d.push_with_operands(
                OpKind::SideEffect,
                operands,
                move |writeback, into, base| Load::<true, N, PART> {
                    site: at(base),
                    writeback,
                    into,
                },
            );
        } else {
            d.push_with_operands(
                OpKind::SideEffect,
                operands,
                move |writeback, into, base| Load::<false, N, PART> {
                    site: at(base),
                    writeback,
                    into,
                },
            );
        }
    }

    fn emit_store<const N: usize, const PART: bool>(self, d: &mut Decoder, from: [Word; N]) {
        let at = move |base| Site { address: Address { base, ..self.address }, ..self };
        let operands = (Flag::DISCARD, (from, self.address.base));
        if self.address.state_space.space() == Space::Global {
            d.push_with_operands(OpKind::SideEffect, operands, move |_, _, (from, base)| Store::<
                true,
                N,
                PART,
            > {
                site: at(base),
                from,
            });
        } else {
            d.push_with_operands(OpKind::SideEffect, operands, move |_, _, (from, base)| Store::<
                false,
                N,
                PART,
            > {
                site: at(base),
                from,
            });
        }
    }

    #[inline(never)]
    pub(super) fn load_by_lane(&self, state: &mut State, into: &[Word]) -> Result<(), Trap> {
        self.each_lane(state, state.masks[self.on], AccessKind::Load, |file, lane, location| {
            for (register, word) in into.iter().zip(location.map_or([0; 8], Location::read)) {
                file[register.0][lane] = self.width.extend(word);
            }
        })
    }

    #[inline(never)]
    pub(super) fn store_by_lane(&self, state: &mut State, from: &[Word]) -> Result<(), Trap> {
        self.each_lane(state, state.masks[self.on], AccessKind::Store, |file, lane, location| {
            let mut words = [0; 8];
            for (word, register) in words.iter_mut().zip(from) {
                *word = file[register.0][lane];
            }
            location.inspect(|location| location.write(&words));
        })
    }
}

/// Offsets in local memory, moved on to a later word of each lane.
#[inline(always)]
fn stack_word(offsets: &Lanes, word: usize) -> Lanes {
    Lanes::from_fn(|lane| offsets[lane].wrapping_sub((word * LOCAL_ROW_BYTES) as u32))
}

/// Loads `N` words for each lane, or `PART` of one. `WIDE` addresses have 64 bits.
#[derive(Clone, Copy)]
struct Load<const WIDE: bool, const N: usize, const PART: bool> {
    site: Site,
    writeback: Writeback,
    into: [Word; N],
}

impl<const WIDE: bool, const N: usize, const PART: bool> Load<WIDE, N, PART> {
    /// # Safety
    /// [`Site::by_pattern`] found it for these lanes.
    #[inline(always)]
    unsafe fn read(&self, simd: impl Simd, found: Patterned, on: Mask) -> [Lanes; N] {
        let mut words = [Lanes::splat(0); N];
        // SAFETY: each arm reads only what the pattern was checked for. The stack's size is a
        // multiple of any width, so an aligned access that starts within it ends within it.
        unsafe {
            let (origin, layout, distances) = match found {
                Patterned::Flat { origin, layout, distances } => (origin, layout, distances),
                Patterned::StackRow(row) => {
                    for word in 0..N {
                        words[word] = row.sub(word).read();
                    }
                    return words;
                }
            };
            if PART {
                let bytes = self.site.width.bytes.into();
                let parts = match layout {
                    Layout::Uniform => Lanes::splat(racy::load(origin, bytes) as u32),
                    Layout::Linear => rows::load_parts(simd, origin, bytes),
                    _ => simd.gather_parts(origin, bytes, distances, on),
                };
                return [self.extended(&parts); N];
            }
            match layout {
                Layout::Linear => rows::load_side_by_side(simd, origin),
                Layout::Uniform => {
                    let read: [u32; N] = lanes::load_lane(simd, origin);
                    for word in 0..N {
                        words[word] = Lanes::splat(read[word]);
                    }
                    words
                }
                Layout::UniformEights => rows::load_eights(simd, origin, distances),
                Layout::LinearFours if N == 1 => [rows::load_fours(simd, origin, distances); N],
                _ => simd.gather(origin, distances, on),
            }
        }
    }

    #[inline(always)]
    fn extended(&self, parts: &Lanes) -> Lanes {
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.site.width.extend(parts[lane]),
        )
    }

    /// # Safety
    /// [`Site::by_checking`] found it for these lanes.
    #[inline(always)]
    unsafe fn gather(&self, simd: impl Simd, checked: &Checked, on: Mask) -> [Lanes; N] {
        let Checked { start, ref offsets, on_stack } = *checked;
        let mut words = [Lanes::splat(0); N];
        // SAFETY: every lane that is on was checked.
        unsafe {
            if PART {
                let parts = simd.gather_parts(start, self.site.width.bytes.into(), offsets, on);
                words[0] = self.extended(&parts);
            } else if N > 1 && on_stack {
                for word in 0..N {
                    [words[word]] = simd.gather(start, &stack_word(offsets, word), on);
                }
            } else {
                words = simd.gather(start, offsets, on);
            }
        }
        words
    }
}

impl<const WIDE: bool, const N: usize, const PART: bool> ForwardingOp<State>
    for Load<WIDE, N, PART>
{
    const HAS_SLOW_PATH: bool = true;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let on = self.site.lanes_on(state);
        if on == 0 {
            self.into.pass_on(simd, state, forwarded);
            return true;
        }
        let bytes = if PART { self.site.width.bytes.into() } else { 4 * N as u32 };
        let Some((found, _)) = self.site.by_pattern::<WIDE>(simd, state, on, bytes) else {
            return false;
        };
        // SAFETY: it was just found.
        let words = unsafe { self.read(simd, found, on) };
        self.into.store(simd, state, forwarded, &mut { self.writeback }, &words);
        true
    }

    #[inline(always)]
    fn slow_path<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        if let Some(checked) = &self.site.by_checking(simd, state, AccessKind::Load) {
            // SAFETY: it was just found.
            let words = unsafe { self.gather(simd, checked, self.site.lanes_on(state)) };
            self.into.store(simd, state, forwarded, &mut { self.writeback }, &words);
            return true;
        }
        std::hint::cold_path();
        let outcome = self.site.load_by_lane(state, &self.into);
        self.into.pass_on(simd, state, forwarded);
        state.settle(outcome)
    }
}

/// What [`Load`] is for loads.
#[derive(Clone, Copy)]
struct Store<const WIDE: bool, const N: usize, const PART: bool> {
    site: Site,
    from: [Word; N],
}

impl<const WIDE: bool, const N: usize, const PART: bool> Store<WIDE, N, PART> {
    /// # Safety
    /// [`Site::by_pattern`] found it for these lanes.
    #[inline(always)]
    unsafe fn write(&self, simd: impl Simd, found: Patterned, on: Mask, words: [&Lanes; N]) {
        // SAFETY: as for a load, and only lanes that are on are written.
        unsafe {
            let (origin, layout, distances) = match found {
                Patterned::Flat { origin, layout, distances } => (origin, layout, distances),
                Patterned::StackRow(row) => {
                    for word in 0..N {
                        simd.store(on, words[word], &mut *row.sub(word));
                    }
                    return;
                }
            };
            match layout {
                Layout::Linear if PART && on == ALL => {
                    rows::store_parts(simd, origin, self.site.width.bytes.into(), words[0])
                }
                Layout::Linear if !PART && N == 1 => simd.store_row(origin, on, words[0]),
                Layout::Linear if on == ALL => rows::store_side_by_side(simd, origin, words),
                Layout::LinearFours if N == 1 && on == ALL => {
                    rows::store_fours(simd, origin, distances, words[0])
                }
                _ => {
                    // The lowest lane would overwrite the rest.
                    let is_one = N == 1 && layout == Layout::Uniform;
                    let lanes = if is_one { 1 << first_lane(on) } else { on };
                    self.scatter(simd, origin, distances, lanes, words)
                }
            }
        }
    }

    /// # Safety
    /// As for [`Simd::scatter`].
    #[inline(always)]
    unsafe fn scatter(
        &self,
        simd: impl Simd,
        start: *mut u8,
        offsets: &Lanes,
        on: Mask,
        words: [&Lanes; N],
    ) {
        // SAFETY: the same contract.
        unsafe {
            if PART {
                rows::scatter_parts(start, self.site.width.bytes.into(), offsets, on, words[0]);
            } else {
                simd.scatter(start, offsets, on, words);
            }
        }
    }

    #[inline(always)]
    fn words<'a>(&self, file: &'a RegisterFile) -> [&'a Lanes; N] {
        let mut words = [&file[self.from[0].0]; N];
        for word in 1..N {
            words[word] = &file[self.from[word].0];
        }
        words
    }
}

impl<const WIDE: bool, const N: usize, const PART: bool> ForwardingOp<State>
    for Store<WIDE, N, PART>
{
    const HAS_SLOW_PATH: bool = true;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, _: &mut Forwarded) -> bool {
        let on = self.site.lanes_on(state);
        if on == 0 {
            return true;
        }
        let bytes = if PART { self.site.width.bytes.into() } else { 4 * N as u32 };
        let Some((found, file)) = self.site.by_pattern::<WIDE>(simd, state, on, bytes) else {
            return false;
        };
        // SAFETY: it was just found.
        unsafe { self.write(simd, found, on, self.words(file)) };
        true
    }

    #[inline(always)]
    fn slow_path<S: Simd>(&self, simd: S, state: &mut State, _: &mut Forwarded) -> bool {
        self.site.will_store(state, &self.from);
        let checked = &self.site.by_checking(simd, state, AccessKind::Store);
        let Some(Checked { start, offsets, on_stack }) = checked else {
            std::hint::cold_path();
            let outcome = self.site.store_by_lane(state, &self.from);
            return state.settle(outcome);
        };
        let (on, words) = (self.site.lanes_on(state), self.words(&state.file));
        // SAFETY: every lane that is on was checked.
        unsafe {
            if N > 1 && *on_stack {
                for word in 0..N {
                    simd.scatter(*start, &stack_word(offsets, word), on, [words[word]]);
                }
            } else {
                self.scatter(simd, *start, offsets, on, words);
            }
        }
        true
    }
}
