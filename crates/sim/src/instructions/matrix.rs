//! Moves 8x8 matrices of 16-bit elements. A lane holds two neighbouring elements of a row.

use lanes::{Lanes, Mask, MicroOp, Simd, lanes_of, lowest_lanes};
use sass::Opcode;

use super::load_store;
use crate::access::{Site, Width};
use crate::decode::{Decoded, Decoder, Word};
use crate::memory::Location;
use crate::registers::MaskReg;
use crate::space::StateSpace;
use crate::state::State;
use crate::{AccessKind, Banking};

#[inline(always)]
fn transposed(simd: impl Simd, matrix: &Lanes) -> Lanes {
    // The lane that holds the first of a lane's two elements. The second is in the next row.
    let source = |lane: usize| (8 * (lane % 4) + lane / 8) as u32;
    let first = simd.permute(matrix, &Lanes::from_fn(source));
    let second = simd.permute(matrix, &Lanes::from_fn(|lane| source(lane) + 4));
    Lanes::from_fn(|lane| {
        let shift = 16 * (lane / 4 % 2);
        first[lane] >> shift & 0xffff | second[lane] >> shift << 16
    })
}

#[derive(Clone, Copy)]
struct Transpose {
    on: MaskReg,
    into: Word,
    from: Word,
}

impl MicroOp<State> for Transpose {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let matrix = transposed(simd, &state.file[self.from.0]);
        state.file.write(simd, self.into.0, state.masks[self.on], &matrix);
        true
    }
}

/// `LDSM`, less its transposing.
#[derive(Clone, Copy)]
struct LoadMatrices {
    site: Site,
    rows: Mask,
    into: [Word; 4],
}

impl MicroOp<State> for LoadMatrices {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let on = self.site.lanes_on(state);
        let (rows, mut read) = (on & self.rows, [[[0; 4]; 8]; 4]);
        if on == 0 {
            return true;
        }
        if let Some((locations, _)) = self.site.locate_all(simd, state, rows, AccessKind::Load) {
            lanes_of(rows).for_each(|lane| read[lane / 8][lane % 8] = locations.quad(simd, lane));
        } else {
            let outcome =
                self.site.each_lane(state, rows, AccessKind::Load, |_, lane, location| {
                    read[lane / 8][lane % 8]
                        .copy_from_slice(&location.map_or([0; 8], Location::read)[..4]);
                });
            if !state.settle(outcome) {
                return false;
            }
        }
        for (register, rows) in self.into.iter().zip(read).take(self.rows.count_ones() as usize / 8)
        {
            state.file.write(simd, register.0, on, &simd.concatenate(rows));
        }
        true
    }
}

/// `LDSM` and `STSM`. Each run of eight lanes gives the addresses of one matrix's rows.
pub(super) fn transfer(d: &mut Decoder) -> Decoded {
    d.required(&[("16", ())])?;
    let transposes = d.required(&[("M88", false), ("MT88", true)])?;
    let count = d.choice(&[("2", 2), ("4", 4)]).unwrap_or(1);
    let loads = d.opcode() == Opcode::LDSM;
    let (first, address) = if loads {
        (d.register()?, load_store::address(d, StateSpace::Shared)?)
    } else {
        let address = load_store::address(d, StateSpace::Shared)?;
        (d.register()?, address)
    };
    let mut registers = [d.immediate::<u32>(0); 4];
    for (after, register) in (0..count).zip(&mut registers) {
        *register = if loads {
            d.writable_register(first, after)?
        } else {
            d.readable_register(first, after)?
        };
    }
    let site = Site::new(d, address, Width::of(16));
    let rows = lowest_lanes(8 * u32::from(count));
    site.counted(Banking::Store).push_count(d, rows);
    if loads {
        d.push(LoadMatrices { site, rows, into: registers });
    }
    for register in registers.iter_mut().take(count.into()).filter(|_| transposes) {
        let (from, into) = (*register, if loads { *register } else { d.temporary() });
        d.push(Transpose { on: d.on(), into, from });
        *register = into;
    }
    if !loads {
        d.warp_wide(move |state, on| {
            site.each_lane(state, on & rows, AccessKind::Store, |file, lane, location| {
                let matrix = &file[registers[lane / 8].0];
                location.inspect(|location| location.write(&matrix.0[4 * (lane % 8)..][..4]));
            })
        });
    }
    Ok(())
}

/// `MOVM`
pub(super) fn transpose(d: &mut Decoder) -> Decoded {
    if !(d.modifier("16") && d.modifier("MT88")) {
        return Err(d.unexpected_operand());
    }
    let (into, from): (Word, Word) = (d.destination()?, d.source()?);
    d.push(Transpose { on: d.on(), into, from });
    Ok(())
}
