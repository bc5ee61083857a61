//! A warp's register file: virtual registers of one word for each lane, and mask registers.
//!
//! Everything that an instruction can read is a virtual register: immediates, constants and special
//! registers too, so a micro-op needs no variant for each kind of operand. Uniform registers are
//! vectors like the rest, since a lane only ever reads one that it was active to write.

use std::ops::{Index, IndexMut};

use lanes::{ALL, Lanes, Mask, Simd};

/// A vector's index in the file of the program that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VReg {
    /// A multiple of a vector's size, so that no micro-op has to multiply.
    bytes: u32,
}

impl VReg {
    fn at(index: usize) -> VReg {
        VReg { bytes: (index * size_of::<Lanes>()).try_into().expect("a file is far below 4 GiB") }
    }

    pub fn index(self) -> usize {
        self.bytes as usize / size_of::<Lanes>()
    }
}

/// Hands out the virtual registers of one program.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    vregs: u32,
}

impl Layout {
    pub fn len(&self) -> usize {
        self.vregs as usize
    }

    pub fn add(&mut self) -> VReg {
        self.vregs += 1;
        VReg::at(self.len() - 1)
    }
}

/// It must be indexed only by registers of the layout that made it. The executor sees to that, by
/// making each warp's state from the program whose micro-ops it then runs.
#[derive(Clone, PartialEq)]
pub(crate) struct RegisterFile {
    vectors: Box<[Lanes]>,
}

impl RegisterFile {
    pub fn new(layout: &Layout) -> RegisterFile {
        RegisterFile { vectors: vec![Lanes::splat(0); layout.len()].into() }
    }

    /// A bounds check here would be a fifth of a simple micro-op.
    #[inline(always)]
    fn offset(&self, vreg: VReg) -> usize {
        debug_assert!(vreg.index() < self.vectors.len());
        vreg.bytes as usize
    }

    /// Changes only the lanes of `mask`.
    #[inline(always)]
    pub fn write(&mut self, simd: impl Simd, vreg: VReg, mask: Mask, value: &Lanes) {
        simd.store(mask, value, &mut self[vreg]);
    }
}

impl Index<VReg> for RegisterFile {
    type Output = Lanes;

    #[inline(always)]
    fn index(&self, vreg: VReg) -> &Lanes {
        // SAFETY: the offset is that of a vector in the file.
        unsafe { &*self.vectors.as_ptr().byte_add(self.offset(vreg)) }
    }
}

impl IndexMut<VReg> for RegisterFile {
    #[inline(always)]
    fn index_mut(&mut self, vreg: VReg) -> &mut Lanes {
        // SAFETY: as for `index`.
        unsafe { &mut *self.vectors.as_mut_ptr().byte_add(self.offset(vreg)) }
    }
}

/// A mask's index among a warp's [`Masks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MaskReg(pub u8);

impl MaskReg {
    pub const TRUE: MaskReg = MaskReg(7);
    pub const FIRST_UNIFORM: u8 = 8;
    /// Takes what is written to `PT`.
    pub const DISCARD: MaskReg = MaskReg(15);
    /// The lanes that are running.
    pub const ACTIVE: MaskReg = MaskReg(16);
    pub const FIRST_TEMPORARY: u8 = 17;
    pub const FIRST_PROBE: u8 = 32;
    /// The other active lanes, for as many of the first probes as there is room for.
    pub const FIRST_OPPOSITE: u8 = 232;
}

/// Predicates, then the active lanes, then the probes of the current basic block.
pub(crate) struct Masks([Mask; 256]);

impl Masks {
    pub fn new() -> Masks {
        let mut masks = Masks([0; 256]);
        masks[MaskReg::TRUE] = ALL;
        masks
    }

    #[inline(always)]
    pub fn probes(&self, count: u8) -> &[Mask] {
        &self.0[MaskReg::FIRST_PROBE as usize..][..count as usize]
    }

    /// Changes only the lanes of `mask`.
    #[inline(always)]
    pub fn write(&mut self, vreg: MaskReg, mask: Mask, value: Mask) {
        self[vreg] = self[vreg] & !mask | value & mask;
    }
}

impl Index<MaskReg> for Masks {
    type Output = Mask;

    #[inline(always)]
    fn index(&self, vreg: MaskReg) -> &Mask {
        &self.0[vreg.0 as usize]
    }
}

impl IndexMut<MaskReg> for Masks {
    #[inline(always)]
    fn index_mut(&mut self, vreg: MaskReg) -> &mut Mask {
        &mut self.0[vreg.0 as usize]
    }
}
