//! Triangle setup. Coverage comes from the triangle clipped by Sutherland and Hodgman's algorithm,
//! with its corners snapped to a grid. Interpolation comes from the unclipped one, in homogeneous
//! coordinates (Olano and Greer), so that clipping makes no new vertices.

/// Steps of the grid in a pixel, as on NVIDIA's and AMD's GPUs.
pub(super) const SUBPIXELS: i64 = 256;
/// In pictures. It keeps the products of snapped coordinates within 64 bits.
const GUARD_BAND: f64 = 32.0;
/// Of [`Triangle::planes`].
pub(crate) const PLANE_WORDS: usize = 17;

type Clip = [f64; 4];

#[derive(Debug)]
pub(crate) struct Triangle {
    pub vertices: [u32; 3],
    /// The convex polygon that is left after clipping, in steps of the grid.
    pub(super) outline: Vec<[i64; 2]>,
    /// The pixel coordinates that the planes are relative to, for the sake of precision.
    origin: [f32; 2],
    /// Each is `a * x + b * y + c`: each vertex's weight over its w, and then the depth.
    planes: [[f32; 3]; 4],
    ws: [f32; 3],
}

impl Triangle {
    /// Positions are as in Vulkan: y grows with the row, and z runs from 0 to w.
    pub fn new(vertices: [u32; 3], positions: [Clip; 3], size: [u32; 2]) -> Triangle {
        let half = size.map(|side| f64::from(side) / 2.0);
        let pixel =
            |corner: &Clip| [0, 1].map(|axis| (corner[axis] / corner[3] + 1.0) * half[axis]);
        let corners: Vec<_> = clipped(positions).iter().map(pixel).collect();
        let origin = [0, 1].map(|axis| {
            corners.first().map_or(0.0, |first| first[axis].clamp(0.0, 2.0 * half[axis]).floor())
        });
        let rows = positions.map(|[x, y, _, w]| {
            [(x + w) * half[0] - origin[0] * w, (y + w) * half[1] - origin[1] * w, w]
        });
        let adjugate = [0, 1, 2].map(|row| cross(rows[(row + 1) % 3], rows[(row + 2) % 3]));
        let determinant: f64 = (0..3).map(|at| rows[0][at] * adjugate[0][at]).sum();
        let [a, b, c] = adjugate.map(|row| row.map(|entry| entry / determinant));
        let [za, zb, zc] = positions.map(|position| position[2]);
        let depth = [0, 1, 2].map(|at| a[at] * za + b[at] * zb + c[at] * zc);
        // Rounding may leave a corner far outside the guard band where w is nearly 0.
        let reach = 2.0 * GUARD_BAND * half[0].max(half[1]);
        let is_sound = corners.iter().flatten().all(|at| at.abs() <= reach)
            && depth.iter().all(|entry| entry.is_finite());
        let snap = |corner: &[f64; 2]| corner.map(|at| (at * SUBPIXELS as f64).round() as i64);
        Triangle {
            vertices,
            outline: corners.iter().filter(|_| is_sound).map(snap).collect(),
            origin: origin.map(|at| at as f32),
            planes: [a, b, c, depth].map(|plane| plane.map(|entry| entry as f32)),
            ws: positions.map(|position| position[3] as f32),
        }
    }

    /// Whether it runs counter-clockwise in the picture.
    pub fn is_front(&self, upward: bool) -> bool {
        let fan = self.outline.windows(2).map(|pair| edge(self.outline[0], pair[0], pair[1]));
        (fan.sum::<i64>() > 0) == upward
    }

    /// The origin, the four planes and the three ws, for a fragment shader to read.
    pub fn planes(&self) -> impl Iterator<Item = u32> {
        let all = self.origin.iter().chain(self.planes.as_flattened()).chain(&self.ws);
        all.map(|number| number.to_bits())
    }

    pub(super) fn depth_at(&self, pixel: [u32; 2]) -> f32 {
        let [x, y] = [0, 1].map(|axis| pixel[axis] as f32 + 0.5 - self.origin[axis]);
        let [a, b, c] = self.planes[3];
        (a * x + b * y + c).clamp(0.0, 1.0)
    }
}

/// Twice the signed area between an edge and a point.
pub(super) fn edge(from: [i64; 2], to: [i64; 2], point: [i64; 2]) -> i64 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn clipped(positions: [Clip; 3]) -> Vec<Clip> {
    const PLANES: [Clip; 6] = [
        [0.0, 0.0, 1.0, 0.0],
        [0.0, 0.0, -1.0, 1.0],
        [1.0, 0.0, 0.0, GUARD_BAND],
        [-1.0, 0.0, 0.0, GUARD_BAND],
        [0.0, 1.0, 0.0, GUARD_BAND],
        [0.0, -1.0, 0.0, GUARD_BAND],
    ];
    PLANES.iter().fold(positions.to_vec(), |polygon, plane| {
        let height = |corner: Clip| (0..4).map(|at| corner[at] * plane[at]).sum::<f64>();
        let mut kept = Vec::new();
        for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let is_inside = [from, to].map(|corner| height(corner) >= 0.0);
            kept.extend(is_inside[0].then_some(from));
            if is_inside[0] != is_inside[1] {
                // From the inside out, so that neighbours cut their shared edge at the same point.
                let (inner, outer) = if is_inside[0] { (from, to) } else { (to, from) };
                let share = height(inner) / (height(inner) - height(outer));
                kept.push([0, 1, 2, 3].map(|at| inner[at] + share * (outer[at] - inner[at])));
            }
        }

        kept
    })
}
