//! Atomic operations and reductions in memory.

use lanes::{ALL, Lanes, Mask, MicroOp, Simd, lanes_of};
use sass::Opcode::*;

use super::code::Looping;
use super::load_store::{self, CACHE_HINTS, SCOPES};
use super::polls;
use super::update::{F32, Number::*, Operation::*, Update};
use crate::arithmetic::single;

use crate::access::{Locations, Site, Width};
use crate::decode::{Decoded, Decoder, Flag, Word};
use crate::registers::RegisterFile;
use crate::state::State;
use crate::{AccessKind, Banking, Space};

#[derive(Clone, Copy)]
struct Atomic {
    site: Site,
    update: Update,
    operand: [Word; 4],
    replacement: [Word; 4],
    result: [Word; 4],
    has_result: bool,
    /// False where `CAST` did not store, or where the operation does not exist in the lane's
    /// space, for the code to do it by hand.
    done: Flag,
    /// `SPIN`: of the lanes that address one bank of shared memory, only the first tries. With
    /// 64 bits, the halves of the warp go one after the other.
    one_per_bank: bool,
}

pub(super) fn decode(d: &mut Decoder, looping: Looping) -> Decoded {
    d.hints(CACHE_HINTS);
    d.hints(SCOPES);
    d.hints(&["STRONG", "MMIO", "RN"]);
    let update = Update::take(d)?;
    let (operation, compares) = (update.operation, update.compares());
    let (width, one_per_bank) = (Width::of(update.bytes), d.modifier("SPIN"));
    let returns = !matches!(d.opcode(), RED | REDG);
    let done = d.optional_predicate_destination().unwrap_or(Flag::DISCARD);
    let has_result =
        returns && d.unread().first().is_some_and(|operand| operand.register().is_some());
    let first = if has_result { d.register()? } else { sass::Register::Zero };

    let mut result = [d.writable_register(sass::Register::Zero, 0)?; 4];
    for after in 0..width.words() as u8 {
        result[usize::from(after)] = d.writable_register(first, after)?;
    }
    let address = load_store::address(d, load_store::state_space(d))?;
    let mut value = |present: bool| -> Decoded<[Word; 4]> {
        let words = if present { load_store::sources(d, width.words())? } else { Vec::new() };
        let zero = d.immediate(0);
        Ok(std::array::from_fn(|at| words.get(at).copied().unwrap_or(zero)))
    };

    let (operand, replacement) = (value(operation != Count)?, value(compares)?);
    let site = Site::new(d, address, width);
    let banking = match operation {
        // One on 64-bit integers takes its wavefronts even where it does nothing.
        _ if done != Flag::DISCARD && !update.is_integer() => Banking::Absent,
        _ if one_per_bank => Banking::Spin,
        Count => Banking::Store,
        _ if compares => Banking::CompareAndSwap,
        _ => Banking::Atomic,
    };
    site.counted(banking).push_count(d, ALL);
    let has_result = !d.is_discarded(result[0]);
    let atomic =
        Atomic { site, update, operand, replacement, result, has_result, done, one_per_bank };
    d.push(atomic);
    if !d.is_discarded(result[0]) && looping > Looping::Not && operation != CompareAndStore {
        polls::watch(d, site, result[0], looping);
    }
    if looping >= Looping::Plain
        && (compares || operation == Exchange && !d.is_discarded(result[0]))
    {
        polls::mark_timed(d);
    }
    Ok(())
}

impl MicroOp<State> for Atomic {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let on = self.site.lanes_on(state);
        if on == 0 {
            return true;
        }
        let is_quick = self.update.bytes <= 8
            && self.update.operation != CompareAndStore
            && !self.one_per_bank;
        match if is_quick {
            self.site.locate_all(simd, state, on, AccessKind::Atomic)
        } else {
            None
        } {
            Some((locations, file)) if self.exists_in(locations.space()) => {
                self.run_together(file, on, &locations);
                state.masks.write(self.done.vreg, on, ALL);
                true
            }
            _ => {
                let outcome = self.run_by_lane(state, on);
                state.settle(outcome)
            }
        }
    }
}

impl Atomic {
    #[inline(never)]
    fn run_together(&self, file: &mut RegisterFile, on: Mask, locations: &Locations) {
        let whole = |old: u64, operand: u64, replacement: u64| {
            self.update.apply(old.into(), operand.into(), replacement.into()) as u64
        };
        match (self.update.operation, self.update.number, self.update.bytes) {
            (Add, Unsigned | Signed, 4) => {
                self.change::<1>(file, on, locations, |old, by, _| old + by)
            }
            (Count, _, 4) => self.change::<1>(file, on, locations, |old, _, _| old + 1),
            (Add, F32, 4) => self.change::<1>(file, on, locations, |old, by, _| {
                single::flushing_sum(f32::from_bits(old as u32), f32::from_bits(by as u32)).into()
            }),
            (.., 4) => self.change::<1>(file, on, locations, whole),
            _ => self.change::<2>(file, on, locations, whole),
        }
    }

    #[inline(always)]
    fn change<const WORDS: usize>(
        &self,
        file: &mut RegisterFile,
        on: Mask,
        locations: &Locations,
        change: impl Fn(u64, u64, u64) -> u64,
    ) {
        let value = |words: &[Word; 4], lane: usize| {
            words[..WORDS].iter().rfold(0, |high, word| high << 32 | u64::from(file[word.0][lane]))
        };
        let mut olds = [Lanes::splat(0); WORDS];
        locations.update::<WORDS>(
            #[inline(always)]
            |lane, old| {
                for word in 0..WORDS {
                    olds[word][lane] = (old >> (32 * word)) as u32;
                }
                change(old, value(&self.operand, lane), value(&self.replacement, lane))
            },
        );
        for (register, olds) in self.result.iter().zip(olds).filter(|_| self.has_result) {
            lanes_of(on).for_each(|lane| file[register.0][lane] = olds[lane]);
        }
    }

    #[inline(never)]
    fn run_by_lane(&self, state: &mut State, on: Mask) -> Result<(), crate::fault::Trap> {
        let (mut banks_tried, mut lanes_done) = (0u64, 0);
        let words = usize::from(self.update.bytes / 4);
        let outcome = self.site.each_lane(state, on, AccessKind::Atomic, |file, lane, location| {
            let value = |registers: &[Word; 4]| {
                registers[..words]
                    .iter()
                    .rfold(0, |high, word| high << 32 | u128::from(file[word.0][lane]))
            };
            let (operand, replacement) = (value(&self.operand), value(&self.replacement));
            let bank = if self.one_per_bank {
                let second_pass = words > 1 && lane >= 16;
                1 << (self.site.address_of(file, lane) / 4 % 32) << (32 * u32::from(second_pass))
            } else {
                0
            };
            let exists = location.is_none_or(|location| self.exists_in(location.space()));
            let location = location.filter(|_| exists && banks_tried & bank == 0);
            banks_tried |= bank;
            let old = location.map(|location| {
                location.update(|old| self.update.apply(old, operand, replacement))
            });

            let (result, done) = match self.update.operation {
                CompareAndStore => ((old == Some(operand)).into(), old == Some(operand)),
                _ => (old.unwrap_or(0), exists),
            };
            for (register, shift) in self.result[..words].iter().zip([0, 32, 64, 96]) {
                file[register.0][lane] = (result >> shift) as u32;
            }
            lanes_done |= u32::from(done) << lane;
        });
        state.masks.write(self.done.vreg, on, lanes_done);
        outcome
    }

    fn exists_in(&self, space: Space) -> bool {
        self.done == Flag::DISCARD
            || space == Space::Global
            || space == Space::Shared && self.update.exists_in_shared_memory()
    }
}
