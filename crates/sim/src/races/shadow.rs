//! The cells that shadow one block's shared memory.

use super::cell::Cell;

const CELLS_IN_PAGE: usize = 32;

pub(super) struct SharedShadow {
    /// Made when first touched.
    pages: Vec<Option<Box<[Cell; CELLS_IN_PAGE]>>>,
    pub bytes: u32,
    pub granule: u32,
    /// Cells visited or made, since the checker last took it.
    pub work: u64,
}

impl SharedShadow {
    pub fn new(bytes: u32, granule: u32) -> SharedShadow {
        let pages = vec![None; (bytes.div_ceil(granule) as usize).div_ceil(CELLS_IN_PAGE)];
        SharedShadow { pages, bytes, granule, work: 0 }
    }

    #[inline]
    pub fn cell(&mut self, granule: u32) -> &mut Cell {
        let (page, cell) = (granule as usize / CELLS_IN_PAGE, granule as usize % CELLS_IN_PAGE);
        self.work += 1;
        let make = || {
            self.work += CELLS_IN_PAGE as u64;
            Box::default()
        };
        &mut self.pages[page].get_or_insert_with(make)[cell]
    }
}
