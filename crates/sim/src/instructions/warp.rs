//! Instructions through which the lanes of a warp see one another.

use lanes::{ALL, Forwarded, ForwardingOp, Lanes, Mask, Simd, first_lane, lanes_of};
use sass::Operand;

use crate::decode::{
    Content, Decoded, Decoder, Flag, Input, OpKind, Output, Pair, Word, Writeback,
};
use crate::special_register::Special;
use crate::state::State;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Index,
    Up,
    Down,
    Butterfly,
}

/// The lane to read, with all higher bits set if it is in range. `bounds` has the last lane of a
/// segment in its low bits, and from bit 8 the bits of a lane's number that choose its segment.
#[inline(always)]
fn source_lane(direction: Direction, lane: u32, operand: u32, bounds: u32) -> u32 {
    let lane = lane as i32;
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
    (if in_range { source | !31 } else { lane }) as u32
}

pub(super) fn shuffle(d: &mut Decoder) -> Decoded {
    use Direction::*;
    let direction =
        d.required(&[("IDX", Index), ("UP", Up), ("DOWN", Down), ("BFLY", Butterfly)])?;
    let (in_range, into, from) = (d.predicate_destination()?, d.destination()?, d.source()?);
    let (operand, bounds) = (d.source::<u32>()?, d.source::<u32>()?);
    let sources = if let (Some(operand), Some(bounds)) = (d.known(operand), d.known(bounds)) {
        d.word(Content::ByLane(std::array::from_fn(|lane| {
            source_lane(direction, lane as u32, operand, bounds) as i8
        })))
    } else {
        let (sources, lane) = (d.temporary(), d.word::<u32>(Content::Special(Special::Lane)));
        // A loop that tested the direction would not vectorise.
        let inputs = (lane, operand, bounds);
        match direction {
            Index => d.map(sources, inputs, |(a, b, c)| source_lane(Index, a, b, c)),
            Up => d.map(sources, inputs, |(a, b, c)| source_lane(Up, a, b, c)),
            Down => d.map(sources, inputs, |(a, b, c)| source_lane(Down, a, b, c)),
            Butterfly => d.map(sources, inputs, |(a, b, c)| source_lane(Butterfly, a, b, c)),
        }
        sources
    };
    d.push_with_operands(
        OpKind::SideEffect,
        (into, (from, sources)),
        move |writeback, into, inputs| Shuffle { writeback, in_range, into, inputs },
    );
    Ok(())
}

#[derive(Clone, Copy)]
struct Shuffle {
    writeback: Writeback,
    in_range: Flag,
    into: Word,
    /// The values, and each lane's [`source_lane`].
    inputs: (Word, Word),
}

impl ForwardingOp<State> for Shuffle {
    const FORWARDED: usize = 1;

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let (mut offered, sources) = self.inputs.load(simd, state, forwarded);
        let on = state.masks[self.writeback.on];
        // A lane that is not taking part gives zero.
        simd.merge(on, &mut offered, &Lanes::splat(0));
        let taken = simd.permute(&offered, &sources);
        self.into.store(simd, state, forwarded, &mut { self.writeback }, &taken);
        if self.in_range != Flag::DISCARD {
            state.masks.write(self.in_range.vreg, on, simd.signs(&sources));
        }
        true
    }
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
        d.map_by_lane(differs, (into, from, before), |(chosen, in_lane, before)| {
            before || chosen != in_lane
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
