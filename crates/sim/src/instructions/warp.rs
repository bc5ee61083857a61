//! Instructions through which the lanes of a warp see one another.

use lanes::{ALL, Lanes, Mask, Simd, Step, first_lane, lanes_of};
use sass::Operand;

use crate::decode::{Decoded, Decoder, Flag, Input, Output, Pair, Word};
use crate::registers::MaskSlot;
use crate::state::State;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Index,
    Up,
    Down,
    Butterfly,
}

/// The lane to read, and whether it is in range. `bounds` has the last lane of a segment in its
/// low bits, and from bit 8 the bits of a lane's number that choose its segment.
#[inline(always)]
fn source_lane(direction: Direction, lane: i32, operand: u32, bounds: u32) -> (u32, bool) {
    let (operand, clamp, segment) =
        (operand as i32 & 31, bounds as i32 & 31, bounds as i32 >> 8 & 31);
    let limit = lane & segment | clamp & !segment;
    let source = match direction {
        Direction::Index => lane & segment | operand & !segment,
        Direction::Up => lane - operand,
        Direction::Down => lane + operand,
        Direction::Butterfly => lane ^ operand,
    };
    let in_range = if direction == Direction::Up { source >= limit } else { source <= limit };
    (if in_range { source } else { lane } as u32, in_range)
}

#[derive(Clone, Copy)]
struct Shuffle {
    on: MaskSlot,
    direction: Direction,
    in_range: Flag,
    into: Word,
    from: Word,
    operand: Word,
    bounds: Word,
}

impl Step<State> for Shuffle {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let (operands, bounds) = (&state.file[self.operand.0], &state.file[self.bounds.0]);
        macro_rules! sources {
            ($($direction:ident)*) => {
                match self.direction {
                    // The top bit is free to say whether the lane is in range.
                    $(Direction::$direction => Lanes::from_fn(|lane| {
                        let (source, in_range) = source_lane(Direction::$direction, lane as i32, operands[lane], bounds[lane]);
                        source | u32::from(in_range) << 31
                    }),)*
                }
            };
        }
        let sources = sources!(Index Up Down Butterfly);
        let on = state.masks[self.on];
        // A lane that is not taking part gives zero.
        let offered = simd.select(on, &state.file[self.from.0], &Lanes::splat(0));
        state.file.write(simd, self.into.0, on, &simd.permute(&offered, &sources));
        state.masks.write(self.in_range.slot, on, simd.signs(&sources));
        true
    }
}

pub(super) fn shuffle(d: &mut Decoder) -> Decoded {
    use Direction::*;
    let direction =
        d.required(&[("IDX", Index), ("UP", Up), ("DOWN", Down), ("BFLY", Butterfly)])?;
    let step = Shuffle {
        on: d.on(),
        direction,
        in_range: d.predicate_destination()?,
        into: d.destination()?,
        from: d.source()?,
        operand: d.source()?,
        bounds: d.source()?,
    };
    d.push(step);
    Ok(())
}

pub(super) fn vote(d: &mut Decoder) -> Decoded {
    // Whether it passes when no lane agrees, when some do, and when all do.
    let passes = d.required(&[
        ("ALL", [false, false, true]),
        ("ANY", [false, true, true]),
        ("EQ", [true, false, true]),
    ])?;
    let ballot =
        if let [Operand::Value(_), ..] = d.unread() { Some(d.destination::<u32>()?) } else { None };
    let (outcome, voted) = (d.predicate_destination()?, d.predicate()?);
    if let Some(ballot) = ballot {
        d.broadcast(ballot, move |state, on| voted.mask(state) & on);
    }
    if outcome != Flag::DISCARD {
        d.map_masks([outcome], [voted, Flag::new(d.on())], move |[voted, on]| {
            let passed = passes[usize::from(voted & on != 0) + usize::from(voted & on == on)];
            [if passed { ALL } else { 0 }]
        });
    }
    Ok(())
}

pub(super) fn match_values(d: &mut Decoder) -> Decoded {
    let all = d.required(&[("ALL", true), ("ANY", false)])?;
    let outputs =
        (d.optional_predicate_destination().unwrap_or(Flag::DISCARD), d.destination::<u32>()?);
    let value: Pair =
        if d.modifier("U64") { d.source_pair()? } else { Pair::new(d.source()?, d.immediate(0)) };
    d.warp_wide(move |state, on| {
        let values = Lanes::from_fn(|lane| value.get(state, lane));
        let mut unmatched = on;
        while unmatched != 0 {
            let wanted = values[first_lane(unmatched)];
            let same = lanes_of(unmatched)
                .fold(0, |same: Mask, lane| same | u32::from(values[lane] == wanted) << lane);
            let result = if all && same != on { 0 } else { same };
            lanes_of(same).for_each(|lane| outputs.set(state, lane, (same == on, result)));
            unmatched &= !same;
        }
        Ok(())
    });
    Ok(())
}

/// `REDUX`
pub(super) fn reduce(d: &mut Decoder) -> Decoded {
    let signed = d.modifier("S32");
    let combine = d.choice::<fn(u32, u32) -> u32>(&[
        ("SUM", u32::wrapping_add),
        ("MIN", if signed { |a, b| (a as i32).min(b as i32) as u32 } else { u32::min }),
        ("MAX", if signed { |a, b| (a as i32).max(b as i32) as u32 } else { u32::max }),
        ("OR", |a, b| a | b),
        ("XOR", |a, b| a ^ b),
    ]);
    // The listing leaves out `.AND`.
    let combine = combine.unwrap_or(|a, b| a & b);
    let (into, from) = (d.destination::<u32>()?, d.source::<u32>()?);
    d.broadcast(into, move |state, on| {
        lanes_of(on).map(|lane| from.get(state, lane)).reduce(combine).unwrap_or(0)
    });
    Ok(())
}

/// `R2UR`. Its predicate says whether the lanes disagreed.
pub(super) fn to_uniform(d: &mut Decoder) -> Decoded {
    let differs = d.optional_predicate_destination().filter(|&flag| flag != Flag::DISCARD);
    let accumulates = d.modifier("OR");
    let (into, from) = (d.destination::<u32>()?, d.source::<u32>()?);
    // Lanes that the guard leaves out read the register too.
    d.warp_wide(move |state, on| {
        state.file[into.0] = Lanes::splat(from.get(state, first_lane(on)));
        Ok(())
    });
    if let Some(differs) = differs {
        let before = if accumulates { differs } else { Flag::FALSE };
        d.map_singly(differs, (into, from, before), |(chosen, own, before)| {
            before || chosen != own
        });
    }
    Ok(())
}

pub(super) fn elect(d: &mut Decoder) -> Decoded {
    let (elected, leader) = (d.predicate_destination()?, d.destination::<u32>()?);
    let standing = d.optional_predicate().unwrap_or(Flag::TRUE);
    d.broadcast(leader, move |state, on| first_lane(on & standing.mask(state)) as u32);
    d.map_masks([elected], [standing, Flag::new(d.on())], |[standing, on]| {
        [standing & on & 1 << first_lane(standing & on)]
    });
    Ok(())
}
