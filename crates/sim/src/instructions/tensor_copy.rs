//! `cp.async.bulk.tensor` and its reductions: a box of a tensor, to or from shared memory, as a
//! tensor map describes it. Each is done at once, which any wait for it then finds true.

use std::ops::Range;

use sass::Opcode;

use super::bulk_copy::{
    Delivery, cache_policy, check_alignment, join, push_uniform, uniform_registers, write_global,
};
use super::mbarrier::Layout;
use super::update::{Number, Operation, Update};
use crate::arithmetic::{Format, Rounding};
use crate::decode::{Decoded, Decoder};
use crate::memory::AddressSpaces;
use crate::space::StateSpace;
use crate::tensor_map::{BoxShape, Element, MAP_BYTES, TensorMap, swizzled};
use crate::{AccessKind, FaultKind};

const RANKS: [(&str, usize); 5] = [("1D", 1), ("2D", 2), ("3D", 3), ("4D", 4), ("5D", 5)];

/// These bytes over and over are a NaN in every format.
const NAN: [u8; 2] = [0xf7, 0x7f];

/// `UTMALDG`
pub(super) fn load(d: &mut Decoder) -> Decoded {
    let (form, multicasts) = (Form::take(d)?, d.modifier("MULTICAST"));
    let [to, barrier, x, y, z, w, v] = uniform_registers(d, 2 + form.rank)?;
    let [map, map_high] = uniform_registers(d, 2)?;
    // The offsets of im2col in its low half, and the blocks of a multicast in its high half.
    let extra = if form.is_im2col || multicasts { d.source()? } else { d.immediate(0) };
    d.optional(cache_policy);
    let layout = Layout::of(d.arch());
    push_uniform(d, [to, barrier, map, map_high, extra, x, y, z, w, v], move |spaces, operands| {
        let [to, barrier, map, map_high, extra, start @ ..] = operands;
        check_alignment(StateSpace::Shared, AccessKind::Store, [to, 0], 128)?;
        let tile = form.tile(spaces, join(map, map_high), start)?;
        let data = tile.read_global(spaces, extra as u16)?;
        let delivery = Delivery { to, barrier, blocks: multicasts.then_some(extra >> 16) };
        delivery.make(spaces, layout, data.len() as u32, |spaces, to| {
            let shared = spaces.shared_bytes(AccessKind::Store, to, tile.shared_bytes())?;
            for (at, chunk) in tile.chunk_offsets(to).zip(data.chunks_exact(16)) {
                shared[at..at + 16].copy_from_slice(chunk);
            }
            Ok(())
        })
    });
    Ok(())
}

/// `UTMASTG` and `UTMAREDG`
pub(super) fn store(d: &mut Decoder) -> Decoded {
    let form = Form::take(d)?;
    let operation =
        (d.opcode() == Opcode::UTMAREDG).then(|| Operation::take_bulk(d)).transpose()?;
    let [from, x, y, z, w, v] = uniform_registers(d, 1 + form.rank)?;
    let [map, map_high] = uniform_registers(d, 2)?;
    d.optional(cache_policy);
    push_uniform(d, [from, map, map_high, x, y, z, w, v], move |spaces, operands| {
        let [from, map, map_high, start @ ..] = operands;
        check_alignment(StateSpace::Shared, AccessKind::Load, [from, 0], 128)?;
        let tile = form.tile(spaces, join(map, map_high), start)?;
        if tile.start.iter().any(|&coordinate| coordinate < 0) {
            return illegal("a tensor copy to global memory has a negative coordinate");
        }
        let update =
            operation.map(|operation| reduction(operation, tile.map.element)).transpose()?;
        let shared = spaces.shared_bytes(AccessKind::Load, from, tile.shared_bytes())?;
        let mut data = Vec::with_capacity(shared.len());
        tile.chunk_offsets(from).for_each(|at| data.extend_from_slice(&shared[at..at + 16]));
        // A GPU writes whole chunks, even past the end of the tensor's rows.
        let (skipped, inside) = tile.inside_of_row();
        let inside = inside.start..inside.end.next_multiple_of(16);
        let rows = data.chunks_exact(tile.map.row_bytes() as usize);
        for (address, row) in tile.map.rows(tile.start, 0).zip(rows) {
            if let Some(address) = address {
                write_global(spaces, address.wrapping_add(skipped), &row[inside.clone()], update)?;
            }
        }
        Ok(())
    });
    Ok(())
}

fn illegal<T>(why: &'static str) -> Result<T, FaultKind> {
    Err(FaultKind::IllegalInstruction(why))
}

fn reduction(operation: Operation, element: Element) -> Result<Update, FaultKind> {
    use {Element::*, Operation::*};
    let number = match (element, operation) {
        (U32, _) | (U64, Add | Min | Max | And | Or | Xor) => Number::Unsigned,
        (S32, Add) | (S32 | S64, Min | Max | And | Or | Xor) => Number::Signed,
        (F16, Add | Min | Max) => Number::Float(Format::F16),
        (BF16, Add | Min | Max) => Number::Float(Format::BF16),
        (F32 | F32Ftz | TF32 | TF32Ftz, Add) => Number::Float(Format::F32),
        (F64, Add) => Number::Double,
        _ => return illegal("the type of a tensor map does not have this reduction"),
    };
    let (bytes, flushes) = (element.bytes().max(4) as u8, matches!(element, F32Ftz | TF32Ftz));
    Ok(Update { operation, number, bytes, flushes })
}

#[derive(Clone, Copy)]
struct Form {
    rank: usize,
    is_im2col: bool,
}

impl Form {
    fn take(d: &mut Decoder) -> Decoded<Form> {
        Ok(Form { rank: d.required(&RANKS)?, is_im2col: d.modifier("IM2COL") })
    }

    fn tile(
        self,
        spaces: &mut AddressSpaces,
        map: u64,
        start: [u32; 5],
    ) -> Result<Tile, FaultKind> {
        let mut bytes = [0; MAP_BYTES];
        for (at, chunk) in (map..).step_by(16).zip(bytes.as_chunks_mut::<16>().0) {
            let words = spaces.locate(StateSpace::Generic, AccessKind::Load, at, 16, 0)?.read();
            chunk.copy_from_slice(&words.map(u32::to_le_bytes).as_flattened()[..16]);
        }
        let map = TensorMap::decode(&bytes)?;
        let start = start.map(u32::cast_signed);
        if map.rank != self.rank || self.is_im2col == matches!(map.shape, BoxShape::Tiled(_)) {
            illegal("a tensor copy differs from its tensor map in rank or in mode")
        } else if start[0].wrapping_mul(map.element.bytes() as i32) % 16 != 0 {
            illegal("the first coordinate of a tensor copy is no multiple of 16 bytes")
        } else if !map.may_start_at(start) {
            illegal("an im2col copy starts outside the bounds of its tensor map")
        } else {
            Ok(Tile { map, start })
        }
    }
}

/// A tensor map's box at one place.
struct Tile {
    map: TensorMap,
    start: [i32; 5],
}

impl Tile {
    /// The bytes of the tensor's row before the box, and those of the box's row that lie in it.
    fn inside_of_row(&self) -> (u64, Range<usize>) {
        let bytes = i64::from(self.map.element.bytes());
        let start = i64::from(self.start[0]) * bytes;
        let clamp = |edge: i64| (edge - start).clamp(0, self.map.row_bytes().into()) as usize;
        (start.max(0) as u64, clamp(0)..clamp(self.map.sizes[0] as i64 * bytes))
    }

    /// Its rows, one after another.
    fn read_global(&self, spaces: &mut AddressSpaces, offsets: u16) -> Result<Vec<u8>, FaultKind> {
        let (map, (skipped, inside)) = (&self.map, self.inside_of_row());
        let fill = if map.fills_with_nan { NAN } else { [0; 2] };
        let mut data = fill.repeat(map.row_count() as usize * map.row_bytes() as usize / 2);
        let rows = data.chunks_exact_mut(map.row_bytes() as usize);
        for (address, row) in map.rows(self.start, offsets).zip(rows) {
            let (Some(address), row) = (address, &mut row[inside.clone()]) else { continue };
            spaces.read_global(address.wrapping_add(skipped), row)?;
            if let Element::TF32 | Element::TF32Ftz = map.element {
                for word in row.as_chunks_mut().0 {
                    let real = Format::F32.decode(u32::from_le_bytes(*word));
                    *word = (Format::TF32.encode(real, Rounding::Nearest) << 13).to_le_bytes();
                }
            }
        }
        Ok(data)
    }

    fn shared_bytes(&self) -> u32 {
        self.map.row_count() as u32 * self.map.pitch()
    }

    /// Where each 16 bytes of its rows lie, if they start at `address` of shared memory.
    fn chunk_offsets(&self, address: u32) -> impl Iterator<Item = usize> {
        let (row_bytes, swizzle) = (self.map.row_bytes(), self.map.swizzle);
        let rows = (address..address + self.shared_bytes()).step_by(self.map.pitch() as usize);
        let chunks = rows.flat_map(move |row| (row..row + row_bytes).step_by(16));
        chunks.map(move |chunk| (swizzled(chunk, swizzle) - address) as usize)
    }
}
