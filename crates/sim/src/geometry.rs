//! Sizes and coordinates of grids and blocks.

pub type Dim3 = [u32; 3];

/// The coordinates of the `index`th element, counted along x, then y, then z.
pub(crate) fn coordinates(index: u64, [x, y, _]: Dim3) -> Dim3 {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
}
