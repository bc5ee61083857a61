//! Scan conversion by edge functions with the top-left rule, the depth test, and the packing of
//! quads into waves.
//!
//! The packing is what subgroup ballots showed on a Hopper GPU. A wave's quads all lie in one bin of
//! the picture, and may come from several triangles. Each bin has one open wave, which starts once
//! it is full, or once too many triangles have passed the bin by. So the quads of any one pixel
//! stay in the mesh's order.

use super::triangle::{SUBPIXELS, edge};
use super::{DepthTest, Geometry};
use crate::buffer::Buffer;
use crate::error::{Error, Result};

/// The side of a bin, in pixels. Its four blocks, and each block's quads, come column by column.
const BIN: u32 = 16;
const BLOCK: u32 = 8;
/// Triangles for which an open wave waits.
const PATIENCE: u32 = 16;
const MAX_QUADS: usize = 1 << 23;
/// What a lane leaves behind: 1 unless it discarded, its colour as bytes, and its depth.
pub(crate) const RESULT_WORDS: usize = 3;

/// Four lanes. One without coverage only pads a wave.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quad {
    corner: [u16; 2],
    /// A bit for each lane whose pixel is shaded. The others are helpers.
    pub coverage: u8,
    pub(crate) triangle: u32,
}

impl Quad {
    pub fn pixel(&self, lane: usize) -> [u32; 2] {
        let [x, y] = self.corner.map(u32::from);
        [x + lane as u32 % 2, y + lane as u32 / 2 % 2]
    }

    pub fn covers(&self, lane: usize) -> bool {
        self.coverage >> (lane % 4) & 1 == 1
    }
}

struct DepthBuffer {
    test: DepthTest,
    width: usize,
    depths: Vec<f32>,
}

impl DepthBuffer {
    fn new(test: DepthTest, size: [u32; 2]) -> DepthBuffer {
        let [width, height] = size.map(|side| side as usize);
        let farthest = if test == DepthTest::Greater { 0.0 } else { 1.0 };
        DepthBuffer { test, width, depths: vec![farthest; width * height] }
    }

    /// Keeps the depth if it passes.
    fn passes(&mut self, [x, y]: [u32; 2], depth: f32) -> bool {
        let kept = &mut self.depths[y as usize * self.width + x as usize];
        let passes = match self.test {
            DepthTest::Less => depth <= *kept,
            DepthTest::Greater => depth >= *kept,
            DepthTest::Off => true,
        };
        if passes {
            *kept = depth;
        }
        passes
    }
}

/// The quads of wave after wave. Hidden pixels are left out if the depth test `is_early`.
pub(crate) fn scan(geometry: &Geometry, wave: u32, is_early: bool) -> Result<Vec<Quad>> {
    let Geometry { state, size, .. } = *geometry;
    let mut depths = DepthBuffer::new(if is_early { state.depth } else { DepthTest::Off }, size);
    let (per_wave, bins) = (wave as usize / 4, size.map(|side| side.div_ceil(BIN)));
    // For each bin, where its next quad goes, and the triangle of its last.
    let mut open = vec![(0usize, 0u32); bins[0] as usize * bins[1] as usize];
    let mut quads = Vec::new();
    for (triangle, number) in geometry.triangles.iter().zip(0..) {
        let is_culled =
            if triangle.is_front(geometry.upward) { state.culls_front } else { state.culls_back };
        for pair in triangle.outline.windows(2).skip(1).filter(|_| !is_culled) {
            for mut quad in quads_of([triangle.outline[0], pair[0], pair[1]], size) {
                for lane in 0..4 {
                    let pixel = quad.pixel(lane);
                    if quad.covers(lane) && !depths.passes(pixel, triangle.depth_at(pixel)) {
                        quad.coverage &= !(1 << lane);
                    }
                }
                if quad.coverage == 0 {
                    continue;
                }
                let [x, y] = quad.pixel(0).map(|at| at / BIN);
                let (next, last) = &mut open[(y * bins[0] + x) as usize];
                if next.is_multiple_of(per_wave) || number - *last > PATIENCE {
                    *next = quads.len();
                    quads.resize(quads.len() + per_wave, Quad::default());
                }
                quads[*next] = Quad { triangle: number, ..quad };
                (*next, *last) = (*next + 1, number);
            }
            if quads.len() > MAX_QUADS {
                return Err(Error::TooLarge(format!("the draw has over {MAX_QUADS} quads")));
            }
        }
    }
    Ok(quads)
}

/// Those in which the triangle covers a pixel of the picture, in the order that a GPU finds them.
fn quads_of([a, b, c]: [[i64; 2]; 3], size: [u32; 2]) -> impl Iterator<Item = Quad> {
    let edges = if edge(a, b, c) > 0 { [(a, b), (b, c), (c, a)] } else { [(a, c), (c, b), (b, a)] };
    let [columns, rows] = [0, 1].map(|axis| {
        let along = [a, b, c].map(|corner| corner[axis].div_euclid(SUBPIXELS));
        let within = |at: i64| at.clamp(0, size[axis].into()) as u32;
        within(along[0].min(along[1]).min(along[2]))
            ..within(along[0].max(along[1]).max(along[2]) + 1)
    });
    let is_covered = move |pixel: [u32; 2]| {
        let centre = pixel.map(|at| i64::from(at) * SUBPIXELS + SUBPIXELS / 2);
        let is_inside = |&(from, to): &([i64; 2], [i64; 2])| {
            let is_top_left = to[1] < from[1] || to[1] == from[1] && to[0] > from[0];
            edge(from, to, centre) + i64::from(is_top_left) > 0
        };
        pixel[0] < size[0] && pixel[1] < size[1] && edges.iter().all(is_inside)
    };
    let bounds = [columns.start, rows.start, columns.end, rows.end];
    let bins = squares([0, 0], size[0].max(size[1]), BIN, bounds);
    let blocks = bins.flat_map(move |bin| squares(bin, BIN, BLOCK, bounds));
    blocks.flat_map(move |block| squares(block, BLOCK, 2, bounds)).filter_map(move |corner| {
        let quad = Quad { corner: corner.map(|at| at as u16), ..Quad::default() };
        let lanes = (0..4).filter(|&lane| is_covered(quad.pixel(lane)));
        let coverage = lanes.fold(0, |coverage, lane| coverage | 1 << lane);
        (coverage != 0).then_some(Quad { coverage, ..quad })
    })
}

/// Column by column, the corners of the squares of `side` within a square of `whole` that meet the
/// bounds: left, top, right and bottom.
fn squares(
    corner: [u32; 2],
    whole: u32,
    side: u32,
    bounds: [u32; 4],
) -> impl Iterator<Item = [u32; 2]> {
    let along = move |axis: usize| {
        let first = corner[axis].max(bounds[axis] / side * side);
        (first..bounds[axis + 2].min(corner[axis] + whole)).step_by(side as usize)
    };
    along(0).flat_map(move |x| along(1).map(move |y| [x, y]))
}

/// A word of RGBA for each pixel, from the lanes' results.
pub(crate) fn resolve(
    geometry: &Geometry,
    quads: &[Quad],
    results: &Buffer,
    is_early: bool,
) -> Buffer {
    let [width, height] = geometry.size.map(|side| side as usize);
    let test = if is_early { DepthTest::Off } else { geometry.state.depth };
    let (pixels, mut depths) =
        (Buffer::zeroed(width * height), DepthBuffer::new(test, geometry.size));
    for lane in 0..4 * quads.len() {
        let [is_kept, colour, depth] =
            [0, 1, 2].map(|word| results.get(RESULT_WORDS * lane + word));
        let pixel @ [x, y] = quads[lane / 4].pixel(lane);
        if is_kept == 1 && depths.passes(pixel, f32::from_bits(depth).clamp(0.0, 1.0)) {
            pixels.set(y as usize * width + x as usize, colour);
        }
    }
    pixels
}
